//! Talking to a hosted agent, reading its state and giving it orders.

use crate::app::App;
use crate::decide::parse;
use crate::failure::Failure;
use crate::operator::{Acting, Reading};
use crate::tokens::Agent as Client;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use runtime::Runtime;
use runtime::hosted::{Agent, Error, Order, Reply, Report};
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use utoipa::ToSchema;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/agents/{agent}/{person}/{conversation}", post(say).get(later))
        .route("/operator/agents/{agent}", get(show))
        .route("/operator/agents/{agent}/orders", post(order))
}

type Body = Result<Bytes, BytesRejection>;
type Place = Path<(String, String, String)>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) => Self::bad_request(error),
            Error::Busy => Self::new(StatusCode::CONFLICT, "busy", error),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, "undecided", error),
        }
    }
}

fn found(agent: Option<Arc<Agent>>) -> Result<Arc<Agent>, Failure> {
    agent.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "not_found", "no agent of that name is hosted here"))
}

pub(crate) async fn overseen(runtime: &Runtime, name: &str) -> Result<Arc<Agent>, Failure> {
    found(runtime.overseen(name).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Say {
    text: String,
}

/// Send a person's message to a hosted agent
#[utoipa::path(post, path = "/v1/agents/{agent}/{person}/{conversation}", request_body = Say,
    params(("agent" = String, Path), ("person" = String, Path), ("conversation" = String, Path)),
    responses((status = 200, body = Object)))]
pub(crate) async fn say(
    _: Client,
    State(app): State<Arc<App>>,
    Path((agent, person, conversation)): Place,
    body: Body,
) -> Result<Json<Reply>, Failure> {
    let (Say { text }, agent) = (parse(&body?)?, found(app.runtime.hosted(&agent).await)?);
    // A client that hangs up must not cut a task off between a call and its result.
    let heard = tokio::spawn(async move { agent.hear(&person, &conversation, &text).await });
    Ok(Json(heard.await.map_err(|_| runtime::Error::Panicked)??))
}

/// The latest replies that no request was waiting for
#[utoipa::path(get, path = "/v1/agents/{agent}/{person}/{conversation}",
    params(("agent" = String, Path), ("person" = String, Path), ("conversation" = String, Path)),
    responses((status = 200, body = Vec<Object>)))]
pub(crate) async fn later(
    _: Client,
    State(app): State<Arc<App>>,
    Path((agent, person, conversation)): Place,
) -> Result<Json<Vec<Reply>>, Failure> {
    Ok(Json(found(app.runtime.hosted(&agent).await)?.later(&person, &conversation).await?))
}

/// A hosted agent's stage, goals, beliefs, skills and changes
#[utoipa::path(get, path = "/operator/agents/{agent}", params(("agent" = String, Path)), responses((status = 200, body = Object)))]
pub(crate) async fn show(Reading(operator): Reading, Path(agent): Path<String>) -> Result<Json<Report>, Failure> {
    let runtime = operator.runtime();
    Ok(Json(overseen(runtime, &agent).await?.read(|journal| journal.report(runtime.now()))))
}

/// Give a hosted agent an order
#[utoipa::path(post, path = "/operator/agents/{agent}/orders", params(("agent" = String, Path)), request_body = Object,
    responses((status = 200, body = Object)))]
pub(crate) async fn order(
    Acting(operator): Acting,
    Path(agent): Path<String>,
    body: Body,
) -> Result<Json<Report>, Failure> {
    let mut order: Value = parse(&body?)?;
    if let Some(arguments) = order.get_mut("arguments").filter(|arguments| arguments.is_object()) {
        *arguments = arguments.to_string().into();
    }
    let order = Order::deserialize(order).map_err(Failure::bad_request)?;
    overseen(operator.runtime(), &agent).await?.order(order, operator.name()).await?;
    show(Reading(operator), Path(agent)).await
}
