//! The routes under `/operator/`. Each is a thin wrapper over [`runtime::operator`].

use super::openapi::document;
use super::{Acting, Reading};
use crate::app::App;
use crate::decide::parse;
use crate::failure::Failure;
use axum::extract::rejection::BytesRejection;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use kernel::{Conversation, Ruling, Stop, Target};
use runtime::operator::{
    Approval, Approvals, Conversations, DecisionFilter, Decisions, Matches, Operator, OperatorError, Overview, Period,
    Release, RuleSet, Timeline, schema,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/openapi.json", get(async || Json(document())))
        .route("/operator/approvals", get(list_approvals))
        .route("/operator/approvals/{ticket}", get(get_approval))
        .route("/operator/approvals/{ticket}/approve", post(approve))
        .route("/operator/approvals/{ticket}/deny", post(deny))
        .route("/operator/events", post(crate::events::send))
        .route("/operator/stops", get(list_stops))
        .route("/operator/stop", post(stop))
        .route("/operator/resume", post(resume))
        .route("/operator/overview", get(overview))
        .route("/operator/conversations", get(list_conversations))
        .route("/operator/search", get(search))
        .route("/operator/timeline", get(timeline))
        .route("/operator/decisions", get(list_decisions))
        .route("/operator/deployments", get(list_deployments))
        .route("/operator/rules", get(rules))
}

type Answer<T> = Result<Json<T>, Failure>;
type Body = Result<Bytes, BytesRejection>;

impl From<OperatorError> for Failure {
    fn from(error: OperatorError) -> Self {
        match error {
            OperatorError::Unknown { .. } => Self::new(StatusCode::NOT_FOUND, "not_found", error),
            OperatorError::Closed { .. } => Self::new(StatusCode::CONFLICT, "ticket_closed", error),
            OperatorError::Invalid(_) => Self::bad_request(error),
            OperatorError::Runtime(error) => error.into(),
        }
    }
}

/// A query string, whose faults are reported like every other.
pub(super) struct Asked<T>(T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        Query::try_from_uri(&request.uri).map(|Query(asked)| Self(asked)).map_err(Failure::bad_request)
    }
}

fn usual_limit() -> usize {
    100
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ApprovalsQuery {
    /// List the tickets that were answered, latest first, instead.
    #[serde(default)]
    answered: bool,
    cursor: Option<String>,
    #[serde(default = "usual_limit")]
    limit: usize,
}

/// The calls that await an answer, soonest to expire first
#[utoipa::path(get, path = "/operator/approvals", params(ApprovalsQuery), responses((status = 200, body = Approvals)))]
pub(super) async fn list_approvals(
    Reading(operator): Reading,
    Asked(query): Asked<ApprovalsQuery>,
) -> Answer<Approvals> {
    let (cursor, limit) = (query.cursor.as_deref(), query.limit);
    Ok(Json(if query.answered {
        operator.answered(cursor, limit).await?
    } else {
        operator.approvals(cursor, limit).await?
    }))
}

/// One ticket, in any state
#[utoipa::path(get, path = "/operator/approvals/{ticket}", params(("ticket" = String, Path)),
    responses((status = 200, body = Approval)))]
pub(super) async fn get_approval(Reading(operator): Reading, Path(ticket): Path<String>) -> Answer<Approval> {
    Ok(Json(operator.approval(&ticket).await?))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Reason {
    /// The model is told the reason for a denial.
    #[serde(default)]
    reason: String,
}

fn reason(body: Body) -> Result<String, Failure> {
    let body = body?;
    Ok(if body.is_empty() { Reason::default() } else { parse(&body)? }.reason)
}

/// Let the call out once, if it still passes every other rule when it is sent again
#[utoipa::path(post, path = "/operator/approvals/{ticket}/approve", params(("ticket" = String, Path)),
    request_body = Option<Reason>, responses((status = 200, body = Approval)))]
pub(super) async fn approve(Acting(operator): Acting, Path(ticket): Path<String>, body: Body) -> Answer<Approval> {
    Ok(Json(operator.approve(&ticket, &reason(body)?).await?))
}

/// Refuse the call, or withdraw an approval that is not yet spent
#[utoipa::path(post, path = "/operator/approvals/{ticket}/deny", params(("ticket" = String, Path)),
    request_body = Option<Reason>, responses((status = 200, body = Approval)))]
pub(super) async fn deny(Acting(operator): Acting, Path(ticket): Path<String>, body: Body) -> Answer<Approval> {
    Ok(Json(operator.deny(&ticket, &reason(body)?).await?))
}

/// At most one of `conversation`, `caller` and `tool`. With none, everything.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StopRequest {
    conversation: Option<String>,
    caller: Option<String>,
    tool: Option<String>,
    /// For other operators. The model is not told it, and resuming ignores it.
    #[serde(default)]
    reason: String,
}

fn target(body: Body) -> Result<(Target, String), Failure> {
    let body = body?;
    let StopRequest { conversation, caller, tool, reason } =
        if body.is_empty() { StopRequest::default() } else { parse(&body)? };
    Ok((runtime::operator::target(conversation, caller, tool)?, reason))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Stops {
    /// After `stop` or `resume`: false if things already stood so.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<bool>,
    /// Every stop in force.
    #[schema(value_type = Vec<schema::Stop>)]
    stops: Vec<Stop>,
}

async fn stops(operator: &Operator, changed: Option<bool>) -> Answer<Stops> {
    Ok(Json(Stops { changed, stops: operator.stops().await? }))
}

/// The stops in force
#[utoipa::path(get, path = "/operator/stops", responses((status = 200, body = Stops)))]
pub(super) async fn list_stops(Reading(operator): Reading) -> Answer<Stops> {
    stops(&operator, None).await
}

/// Stop a conversation, a caller, a tool or everything
#[utoipa::path(post, path = "/operator/stop", request_body = Option<StopRequest>, responses((status = 200, body = Stops)))]
pub(super) async fn stop(Acting(operator): Acting, body: Body) -> Answer<Stops> {
    let (target, reason) = target(body)?;
    stops(&operator, Some(operator.stop(&target, &reason).await?)).await
}

/// Lift exactly that stop
#[utoipa::path(post, path = "/operator/resume", request_body = Option<StopRequest>, responses((status = 200, body = Stops)))]
pub(super) async fn resume(Acting(operator): Acting, body: Body) -> Answer<Stops> {
    stops(&operator, Some(operator.resume(&target(body)?.0).await?)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct OverviewQuery {
    #[serde(default)]
    period: Period,
}

/// Verdicts, answers, repairs and tokens over time
#[utoipa::path(get, path = "/operator/overview", params(OverviewQuery), responses((status = 200, body = Overview)))]
pub(super) async fn overview(Reading(operator): Reading, Asked(query): Asked<OverviewQuery>) -> Answer<Overview> {
    Ok(Json(operator.overview(query.period).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ConversationsQuery {
    cursor: Option<u64>,
    #[serde(default = "usual_limit")]
    limit: usize,
}

/// Conversations by latest activity
#[utoipa::path(get, path = "/operator/conversations", params(ConversationsQuery),
    responses((status = 200, body = Conversations)))]
pub(super) async fn list_conversations(
    Reading(operator): Reading,
    Asked(query): Asked<ConversationsQuery>,
) -> Answer<Conversations> {
    Ok(Json(operator.conversations(query.cursor, query.limit).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SearchQuery {
    text: String,
    cursor: Option<u64>,
    #[serde(default = "usual_limit")]
    limit: usize,
}

/// Find text in names, messages, arguments and results
#[utoipa::path(get, path = "/operator/search", params(SearchQuery), responses((status = 200, body = Matches)))]
pub(super) async fn search(Reading(operator): Reading, Asked(query): Asked<SearchQuery>) -> Answer<Matches> {
    Ok(Json(operator.search(&query.text, query.cursor, query.limit).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct TimelineQuery {
    /// `caller/name`.
    #[param(value_type = String)]
    conversation: Conversation,
    /// The number of the first event. Without it, the latest events.
    from: Option<u64>,
    #[serde(default = "usual_limit")]
    limit: usize,
}

/// A conversation's events
#[utoipa::path(get, path = "/operator/timeline", params(TimelineQuery), responses((status = 200, body = Timeline)))]
pub(super) async fn timeline(Reading(operator): Reading, Asked(query): Asked<TimelineQuery>) -> Answer<Timeline> {
    Ok(Json(operator.timeline(&query.conversation, query.from, query.limit).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct DecisionsQuery {
    #[param(value_type = Option<schema::Ruling>)]
    verdict: Option<Ruling>,
    rule: Option<String>,
    tool: Option<String>,
    cursor: Option<u64>,
    #[serde(default = "usual_limit")]
    limit: usize,
}

/// Decisions of all conversations, newest first
#[utoipa::path(get, path = "/operator/decisions", params(DecisionsQuery), responses((status = 200, body = Decisions)))]
pub(super) async fn list_decisions(
    Reading(operator): Reading,
    Asked(query): Asked<DecisionsQuery>,
) -> Answer<Decisions> {
    let DecisionsQuery { verdict, rule, tool, cursor, limit } = query;
    Ok(Json(operator.decisions(&DecisionFilter { verdict, rule, tool }, cursor, limit).await?))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Deployments {
    deployments: Vec<Release>,
}

/// The latest deployments, newest first
#[utoipa::path(get, path = "/operator/deployments", responses((status = 200, body = Deployments)))]
pub(super) async fn list_deployments(Reading(operator): Reading) -> Answer<Deployments> {
    Ok(Json(Deployments { deployments: operator.deployments().await? }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct RulesQuery {
    /// A deployment's id. Without it, the one that this server judges by.
    deployment: Option<u64>,
    #[serde(default)]
    period: Period,
}

/// Rules with their source and hit counts
#[utoipa::path(get, path = "/operator/rules", params(RulesQuery), responses((status = 200, body = RuleSet)))]
pub(super) async fn rules(Reading(operator): Reading, Asked(query): Asked<RulesQuery>) -> Answer<RuleSet> {
    let id = query.deployment.or(operator.current_deployment().await?).unwrap_or_default();
    Ok(Json(operator.rule_set(id, query.period).await?))
}
