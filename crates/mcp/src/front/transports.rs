//! Standard input and output, and streamable HTTP. On both, a JSON-RPC batch is answered with -32600 and reported.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request};
use axum::routing::{MethodRouter, any};
use futures_util::future::BoxFuture;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, stdio_pipes};
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use super::Front;
use super::handler::Handler;
use crate::{Error, MOST_MESSAGE_BYTES, Session};

pub(super) fn session_of(headers: &HeaderMap) -> Session {
    let named = ["x-seamgate-conversation", "mcp-session-id"].into_iter().find_map(|name| headers.get(name));
    named.map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned())
}

impl Front {
    /// Serves one client until it closes its end or `closing` is cancelled.
    pub fn serve_stdio(&self, closing: CancellationToken) -> BoxFuture<'_, Result<(), Error>> {
        let (input, output) = stdio_pipes();
        let (front, mut at_line_start) = (self.clone(), true);
        let input = InspectReader::new(input, move |bytes: &[u8]| {
            for &byte in bytes {
                if at_line_start && byte == b'[' {
                    let guard = front.guard.clone();
                    front.calls.tasks.spawn(async move { guard.rejected_batch(&None).await });
                }
                at_line_start = byte == b'\n' || at_line_start && byte.is_ascii_whitespace();
            }
        });
        Box::pin(async move {
            match Handler::new(self.clone()).serve_with_ct((input, output), closing).await {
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
        let handle = async move |request: Parts, body: Bytes| {
            if body.trim_ascii_start().starts_with(b"[") {
                guard.rejected_batch(&session_of(&request.headers)).await;
            }
            service.handle(Request::from_parts(request, Body::from(body))).await
        };
        any(handle).layer(DefaultBodyLimit::max(MOST_MESSAGE_BYTES))
    }
}
