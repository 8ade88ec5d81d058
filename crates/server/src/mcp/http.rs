//! The gateway over streamable HTTP, at `/mcp`. Its tools act on the world, so it needs the agent key even on loopback.

use crate::failure::Failure;
use crate::listen::accept;
use crate::tokens::Tokens;
use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use hyper_util::service::TowerToHyperService;
use mcp::Front;
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// Serves until `closing` is cancelled.
pub async fn serve(listener: TcpListener, front: &Front, tokens: Tokens, closing: CancellationToken) {
    let tokens = Arc::new(tokens);
    let keyed = from_fn(move |request: Request, next: Next| {
        let admitted = tokens.admit_agent(request.headers());
        let refusal =
            || Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", "MCP needs the agent key as a bearer token");
        async move { if admitted { Ok(next.run(request).await) } else { Err(refusal()) } }
    });
    let routes = Router::new().route("/mcp", front.http(closing.clone()).layer(keyed));
    accept(listener, TowerToHyperService::new(routes), &closing).await;
}
