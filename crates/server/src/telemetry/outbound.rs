//! Posting JSON to an address that the operator chose. The address may hold a secret, so no message repeats it.

use crate::tokens::TokenError;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use ledger::LedgerError;
use reqwest::redirect::Policy;
use std::error::Error;
use std::time::Duration;
use url::Url;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the address of {0} must be an http or https URL")]
    Address(&'static str),
    #[error("the webhook secret in {0} must be `whsec_` and then at least {1} bytes in base64")]
    Secret(String, usize),
    #[error("OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE pairs with commas between them")]
    Headers,
    #[error("cannot make an HTTP client")]
    Client(#[from] reqwest::Error),
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

pub(super) struct Endpoint {
    name: &'static str,
    url: Url,
    client: reqwest::Client,
}

impl Endpoint {
    pub(super) fn new(name: &'static str, url: &str, headers: HeaderMap) -> Result<Self, SetupError> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(SetupError::Address(name))?;
        // A redirect would turn the POST into a GET, and its success would pass for a delivery.
        let client = reqwest::Client::builder().redirect(Policy::none()).timeout(PATIENCE).default_headers(headers);
        let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
        Ok(Self { name, url, client: client.build()? })
    }

    /// Any status but 2xx is a failure.
    pub(super) async fn post(&self, headers: &[(&str, String)], json: String) -> Result<(), String> {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(json);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        match request.send().await.map_err(reqwest::Error::without_url) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("{} answered {}", self.name, response.status())),
            Err(error) => {
                let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
                Err(format!("cannot reach {}: {}", self.name, causes.last().unwrap_or(&error)))
            }
        }
    }
}
