//! What every route shares, and the routes themselves.

use crate::decide;
use crate::failure::Failure;
use crate::gateway::{self, Gateway};
use crate::operator::{self, Access};
use crate::tokens::Tokens;
use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use kernel::Stops;
use runtime::Runtime;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct App {
    pub runtime: Runtime,
    pub tokens: Tokens,
    pub access: Access,
    pub gateway: Arc<Gateway>,
    /// Cancelled when the server begins to shut down. Endless responses and background work end on it.
    pub closing: CancellationToken,
}

/// The gateway takes every other path, and refuses those that it cannot judge: nothing is relayed unread.
pub(crate) fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .merge(decide::routes())
        .merge(crate::hosted::routes())
        .merge(operator::routes())
        .merge(crate::console::routes())
        .fallback(gateway::door)
        .with_state(app)
}

/// Healthy means that the ledger answers.
async fn health(State(app): State<Arc<App>>) -> Result<Json<Value>, Failure> {
    app.runtime.shared::<Stops>("").await?;
    Ok(Json(json!({"status": "ok"})))
}
