//! The OpenAPI document. Handlers describe themselves; what they all share is added here.

use super::routes;
use crate::decide;
use runtime::operator::{Period, schema};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};

const OPERATOR_TOKEN: &str = "operator_token";
const AGENT_KEY: &str = "agent_key";

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Seamgate",
        description = "Decisions for agents, and control for the people in charge of them. \
        Times are milliseconds since the Unix epoch. A page has at most 500 items."
    ),
    paths(
        decide::decide,
        decide::result,
        decide::observe,
        routes::list_approvals,
        routes::get_approval,
        routes::approve,
        routes::deny,
        crate::events::send,
        crate::hosted::say,
        crate::hosted::later,
        crate::hosted::show,
        crate::hosted::order,
        routes::list_stops,
        routes::stop,
        routes::resume,
        routes::overview,
        routes::list_conversations,
        routes::search,
        routes::timeline,
        routes::list_decisions,
        routes::list_deployments,
        routes::rules,
    ),
    components(schemas(Failure, Period, schema::Ruling))
)]
struct Api;

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `failure::Failure` writes")]
struct Failure {
    error: Cause,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `failure::Failure` writes")]
struct Cause {
    /// Such as `bad_request`, `unauthorized`, `read_only`, `not_found`, `ticket_closed`, `id_reused` or `undecided`.
    code: String,
    message: String,
}

pub(super) fn document() -> utoipa::openapi::OpenApi {
    let mut document = Api::openapi();
    for name in [OPERATOR_TOKEN, AGENT_KEY] {
        let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme(name, scheme);
    }
    let failure = ResponseBuilder::new()
        .description("The request was not carried out")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Failure"))))
        .build();
    for (path, item) in &mut document.paths.paths {
        let (tag, token) =
            if path.starts_with("/operator/") { ("operator", OPERATOR_TOKEN) } else { ("agent", AGENT_KEY) };
        for operation in item.get.iter_mut().chain(&mut item.post) {
            operation.tags = Some(vec![tag.to_owned()]);
            operation.security = Some(vec![SecurityRequirement::new(token, [""; 0])]);
            operation.responses.responses.insert("default".to_owned(), failure.clone().into());
        }
    }
    document
}
