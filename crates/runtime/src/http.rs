//! HTTP for requests that Seamgate makes itself: to models and to bound tools.

use reqwest::{Client, Response, Url, redirect, retry};
use std::error::Error;
use std::time::Duration;
use url::Host;

/// The most that a model's answer or a tool's result may hold.
pub(crate) const MOST_ANSWER_BYTES: usize = 8 << 20;
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Shorter than any common server's keep-alive, so that a request is not lost on a connection as it closes.
const KEEP_IDLE: Duration = Duration::from_secs(1);

/// A client for one address. It follows no redirect and repeats nothing, so a request goes once, to where it was sent.
pub(crate) fn client_for(address: &str) -> Result<(Client, Url), String> {
    let url = Url::parse(address).map_err(|cause| format!("it is not a URL: {cause}"))?;
    let builder = Client::builder().redirect(redirect::Policy::none()).retry(retry::never());
    let builder = builder.connect_timeout(CONNECT_WITHIN).pool_idle_timeout(KEEP_IDLE);
    let builder = match url.scheme() {
        "https" => builder,
        "http" => builder.tls_certs_only([]),
        _ => return Err("it must start with http:// or https://".to_owned()),
    };
    let builder = if is_loopback(&url) { builder.no_proxy() } else { builder };
    Ok((builder.build().map_err(explain)?, url))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub(crate) async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        if body.len() + chunk.len() > MOST_ANSWER_BYTES {
            return Err(too_long());
        }
        body.extend(chunk);
    }
    Ok(body)
}

pub(crate) fn too_long() -> String {
    format!("the answer is longer than {} MiB", MOST_ANSWER_BYTES >> 20)
}

/// The root cause, without the URL, which may hold a key.
pub(crate) fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
