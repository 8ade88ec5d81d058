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
use kernel::{Call, Outcome, Role, Verdict};
use runtime::DialogueError;
use runtime::operator::schema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use utoipa::ToSchema;

const MOST_BODY_BYTES: usize = 16 << 20;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/decide", post(decide))
        .route("/v1/result", post(result))
        .route("/v1/observe", post(observe))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
}

type Body = Result<Bytes, BytesRejection>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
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
    let arguments =
        serde_json::from_str(request.arguments.get()).unwrap_or_else(|_| request.arguments.get().to_owned());
    let (call, schema) = (Call::new(request.id, request.tool, arguments), request.schema.map(RawValue::get));
    Ok(Json(app.runtime.dialogue(&request.conversation)?.decide_offered(call, schema).await?))
}

// A misspelt `failed` must not pass for a success.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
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
    let counted = app.runtime.dialogue(&report.conversation)?.result(&report.id, outcome, &report.text).await?;
    Ok(Json(Receipt { counted }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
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
    app.runtime.dialogue(&said.conversation)?.observe(said.role, &said.text).await?;
    Ok(Json(Receipt { counted: true }))
}

pub(crate) fn parse<'b, T: Deserialize<'b>>(body: &'b [u8]) -> Result<T, Failure> {
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
        .map_err(|cause| Failure::bad_request(format!("the body is not the JSON expected: {cause}")))
}

impl From<DialogueError> for Failure {
    fn from(error: DialogueError) -> Self {
        match error {
            DialogueError::Name(_) => Self::bad_request(error),
            DialogueError::IdReused(reused) => Self::new(StatusCode::CONFLICT, "id_reused", reused),
            DialogueError::Runtime(error) => error.into(),
        }
    }
}
