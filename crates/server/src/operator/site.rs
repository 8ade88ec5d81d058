//! Host and Origin checks, which keep a web page that someone has open from using their server.

use crate::failure::Failure;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use std::net::IpAddr;
use url::Url;

/// The names under which this server is reached, besides `localhost` and its addresses.
#[derive(Debug, Clone, Default)]
pub struct Site {
    /// Where people open the console, if a proxy stands in front.
    pub public_url: Option<Url>,
    pub hosts: Vec<String>,
}

impl Site {
    /// Another site can point its own name at this address, but cannot make a browser send one of ours.
    pub(crate) fn check_host(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let Some(host) = headers.get(HOST) else { return Ok(()) };
        let text = host.to_str().unwrap_or_default();
        if text.starts_with("127.0.0.1:") || text.parse().is_ok_and(|given: Authority| self.is_own(given.host())) {
            return Ok(());
        }
        let message = format!("this server does not answer to {host:?}; start it with --allow-host if it should");
        Err(Failure::new(StatusCode::FORBIDDEN, "unknown_host", message))
    }

    fn is_own(&self, host: &str) -> bool {
        let mut names = self.hosts.iter().map(String::as_str).chain(self.public_url.iter().filter_map(Url::host_str));
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || host.eq_ignore_ascii_case("localhost")
            || names.any(|name| name.eq_ignore_ascii_case(host))
    }

    /// Browsers name the page that a request comes from. It must be one of this server's own.
    pub(crate) fn check_origin(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
        let text = origin.to_str().unwrap_or_default();
        let authority = text.strip_prefix("http://").or_else(|| text.strip_prefix("https://"));
        let same = authority
            .is_some_and(|authority| headers.get(HOST).map(HeaderValue::as_bytes) == Some(authority.as_bytes()));
        if same || self.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == text) {
            return Ok(());
        }
        let message = format!("pages from {origin:?} may not use this server; behind a proxy, set --public-url");
        Err(Failure::new(StatusCode::FORBIDDEN, "foreign_origin", message))
    }
}
