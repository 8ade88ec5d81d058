//! A tool behind an HTTP endpoint.

use super::{Binding, Fired, Firing};
use crate::http;
use futures_util::future::BoxFuture;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Url};
use std::time::Duration;

pub(super) struct Endpoint {
    pub(super) client: Client,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) timeout: Duration,
}

impl Binding for Endpoint {
    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn fire<'a>(&'a self, Firing { key, call, .. }: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(async move {
            let tool: String = url::form_urlencoded::byte_serialize(call.tool.as_bytes()).collect();
            let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
            let request =
                request.headers(self.headers.clone()).header("idempotency-key", key).header("x-seamgate-tool", tool);
            let response = match request.body(call.arguments.clone()).send().await {
                Ok(response) => response,
                Err(cause) if cause.is_connect() => {
                    return Fired::failed(format!("it was not reached: {}", http::explain(cause)));
                }
                Err(cause) => return Fired::unknown(http::explain(cause)),
            };
            let status = response.status();
            let text = match http::body(response).await {
                Ok(body) => String::from_utf8_lossy(&body).into_owned(),
                Err(cause) => return Fired::unknown(cause),
            };
            match status.as_u16() {
                200..300 => Fired::ok(text),
                // A proxy that lost the tool's answer says one of these, and a redirect may follow work that was done.
                300..400 | 502 | 504 => Fired::unknown(format!("{status} {text}")),
                _ => Fired::failed(format!("{status} {text}")),
            }
        })
    }
}
