//! Events from outside, for programs that wait for them.

use crate::app::App;
use crate::decide::parse;
use crate::failure::Failure;
use crate::operator::Acting;
use axum::Json;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use bytes::Bytes;
use kernel::Millis;
use runtime::agent::{Delivery, Event, InvalidInput, named};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sent<'b> {
    /// The agent or, with `all`, what the agents' names start with.
    agent: String,
    #[serde(default)]
    all: bool,
    /// It also signals the context of this name.
    topic: String,
    /// Unique in its topic. An event that is sent again is taken once.
    id: String,
    /// When it happened, if not on arrival.
    #[schema(value_type = Option<i64>)]
    at: Option<Millis>,
    #[serde(borrow, default)]
    #[schema(value_type = serde_json::Value)]
    payload: Option<&'b RawValue>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Taken {
    delivered: u64,
    /// Agents that already had it.
    duplicate: u64,
}

/// Send an event to a program's agent. It is durable once this answers
#[utoipa::path(post, path = "/operator/events", request_body = Sent, responses((status = 200, body = Taken)))]
pub(crate) async fn send(
    _: Acting,
    State(app): State<Arc<App>>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Taken>, Failure> {
    let body = body?;
    let Sent { agent, all, topic, id, at, payload } = parse(&body)?;
    let event = Event::new(&topic, &id, at, payload.map_or("null", RawValue::get)).map_err(Failure::bad_request)?;
    let counts = if all {
        app.runtime.broadcast(&agent, &event).await?
    } else {
        let agent = named(InvalidInput::check_name("`agent`", &agent).map_err(Failure::bad_request)?);
        [(app.runtime.send(&agent, &event).await?, 1)].into()
    };
    let of = |delivery| counts.get(&delivery).copied().unwrap_or_default();
    match (of(Delivery::Delivered), of(Delivery::Duplicate), of(Delivery::Conflict)) {
        (_, _, 1..) => {
            Err(Failure::new(StatusCode::CONFLICT, "id_reused", "this id already came with another payload"))
        }
        (0, 0, _) => Err(Failure::new(StatusCode::NOT_FOUND, "not_found", "there is no such agent")),
        (delivered, duplicate, _) => Ok(Json(Taken { delivered, duplicate })),
    }
}
