//! Standard input and output, and streamable HTTP. On both, a JSON-RPC batch is answered with -32600 and reported.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::extract::rejection::BytesRejection;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use futures_util::future::BoxFuture;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::Front;
use super::calls::Written;
use super::handler::Handler;
use super::stdio::Stdio;
use crate::{Error, MOST_MESSAGE_BYTES, Session};

pub(super) fn session_of(headers: &HeaderMap) -> Session {
    let named = ["x-seamgate-conversation", "mcp-session-id"].into_iter().find_map(|name| headers.get(name));
    named.map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned())
}

impl Front {
    /// Serves one client until it closes its end or `closing` is cancelled.
    pub fn serve_stdio(&self, closing: CancellationToken) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            match Handler::new(self.clone()).serve_with_ct(Stdio::new(self.clone()), closing).await {
                Ok(session) => session.waiting().await.map(drop).map_err(|cause| Error::Handshake(cause.to_string())),
                Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => Ok(()),
                Err(cause) => Err(Error::Handshake(cause.to_string())),
            }
        })
    }

    /// The endpoint. It turns web pages away and takes any `Host`, so put it behind a key.
    pub fn http(&self, closing: CancellationToken) -> MethodRouter {
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts().enforce_origin_validation();
        let config = config
            .with_json_response(true)
            .with_max_request_body_bytes(MOST_MESSAGE_BYTES)
            .with_cancellation_token(closing);
        let (front, guard) = (self.clone(), self.guard.clone());
        let service = StreamableHttpService::new(
            move || Ok(Handler::new(front.clone())),
            Arc::<LocalSessionManager>::default(),
            config,
        );
        let handle = async move |mut request: Parts, body: Result<Bytes, BytesRejection>| {
            let body = match body {
                Ok(body) => body,
                Err(cause) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                    return (cause.status(), crate::too_large()).into_response();
                }
                Err(cause) => return cause.into_response(),
            };
            if body.trim_ascii_start().starts_with(b"[") {
                guard.rejected_batch(&session_of(&request.headers)).await;
            }
            request.extensions.insert(Written::of(&body));
            service.handle(Request::from_parts(request, Body::from(body))).await.into_response()
        };
        any(handle).layer(DefaultBodyLimit::max(MOST_MESSAGE_BYTES))
    }
}
