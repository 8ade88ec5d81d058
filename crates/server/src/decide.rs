//! The plain HTTP door, for applications that call their own model and tools.

use crate::app::App;
use crate::failure::Failure;
use crate::tokens::Agent;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use bytes::Bytes;
use kernel::{Call, Conversation, Message, Offer, Outcome, Proposal, Role, Step, Verdict};
use runtime::operator::schema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use utoipa::ToSchema;

const MOST_BODY_BYTES: usize = 16 << 20;
const MOST_NAME_BYTES: usize = 256;
/// Everyone who holds the agent key is one caller.
const CALLER: &str = "agent";

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/decide", post(decide))
        .route("/v1/result", post(result))
        .route("/v1/observe", post(observe))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
}

type Body = Result<Bytes, BytesRejection>;

#[derive(Deserialize, ToSchema)]
struct Decide<'b> {
    conversation: String,
    id: String,
    tool: String,
    /// An object, or a string that holds one, as model APIs give it.
    #[serde(borrow)]
    #[schema(value_type = serde_json::Value)]
    arguments: &'b RawValue,
    /// The JSON Schema that the model was given for this tool.
    #[serde(borrow, default)]
    #[schema(value_type = Option<Object>)]
    schema: Option<&'b RawValue>,
}

/// Judge a call before it runs
#[utoipa::path(post, path = "/v1/decide", request_body = Decide, responses((status = 200, body = schema::Verdict)))]
async fn decide(_: Agent, State(app): State<Arc<App>>, body: Body) -> Result<Json<Verdict>, Failure> {
    let body = body?;
    let request: Decide = parse(&body)?;
    let conversation = conversation(&request.conversation)?;
    let arguments =
        serde_json::from_str(request.arguments.get()).unwrap_or_else(|_| request.arguments.get().to_owned());
    let proposal = Proposal {
        call: Call::new(name("id", &request.id)?, request.tool, arguments),
        offer: request.schema.map_or(Offer::Unknown, |schema| Offer::Schema(app.runtime.schema(schema.get()))),
    };
    let governed = app.runtime.governor().on;
    let decide = |step: &mut Step<'_>| step.set_governed(governed).and_then(|()| step.decide(&proposal));
    let verdict = app.runtime.transact(&conversation, decide).await?;
    verdict.map(Json).map_err(|reused| Failure::new(StatusCode::CONFLICT, "id_reused", reused))
}

#[derive(Deserialize, ToSchema)]
struct Report {
    conversation: String,
    id: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    failed: bool,
    /// The call may or may not have taken effect, as after a timeout.
    #[serde(default)]
    unknown: bool,
}

#[derive(Serialize, ToSchema)]
struct Receipt {
    /// False if the call was not let out, or already has its result.
    counted: bool,
}

/// Report how a call ended
#[utoipa::path(post, path = "/v1/result", request_body = Report, responses((status = 200, body = Receipt)))]
async fn result(_: Agent, State(app): State<Arc<App>>, body: Body) -> Result<Json<Receipt>, Failure> {
    let report: Report = parse(&body?)?;
    let outcome = match report {
        Report { unknown: true, .. } => Outcome::Unknown,
        Report { failed: true, .. } => Outcome::Failed,
        Report { .. } => Outcome::Ok,
    };
    let (conversation, id) = (conversation(&report.conversation)?, name("id", &report.id)?);
    let counted = app.runtime.transact(&conversation, |step| step.result(id, outcome, &report.text)).await?;
    Ok(Json(Receipt { counted: counted.is_some() }))
}

#[derive(Deserialize, ToSchema)]
struct Said {
    conversation: String,
    /// `operator`, `user` or `model`.
    #[schema(value_type = String)]
    role: Role,
    text: String,
}

/// Tells the rules what was said, which at this door they cannot otherwise know.
#[utoipa::path(post, path = "/v1/observe", request_body = Said, responses((status = 200, body = Receipt)))]
async fn observe(_: Agent, State(app): State<Arc<App>>, body: Body) -> Result<Json<Receipt>, Failure> {
    let said: Said = parse(&body?)?;
    let (conversation, mut message) = (conversation(&said.conversation)?, Message::new(said.role, said.text));
    app.runtime.governor().appraise(&mut message).await;
    app.runtime.transact(&conversation, |step| step.observe(message.clone())).await?;
    Ok(Json(Receipt { counted: true }))
}

pub(crate) fn parse<'b, T: Deserialize<'b>>(body: &'b [u8]) -> Result<T, Failure> {
    serde_json::from_slice(body)
        .map_err(|cause| Failure::bad_request(format!("the body is not the JSON expected: {cause}")))
}

fn conversation(given: &str) -> Result<Conversation, Failure> {
    Ok(Conversation::new(CALLER, name("conversation", given)?))
}

fn name<'n>(field: &str, given: &'n str) -> Result<&'n str, Failure> {
    if given.is_empty() || given.len() > MOST_NAME_BYTES || given.contains(char::is_control) {
        return Err(Failure::bad_request(format!(
            "`{field}` must be 1 to {MOST_NAME_BYTES} bytes, with no control characters"
        )));
    }
    Ok(given)
}
