//! Every way that a request can end without a reply. None of them releases a call.

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use kernel::{Ruling, Verdict};
use wire::{Api, Problem};

pub(super) enum Failure {
    Own(Problem),
    /// The provider's error response, which the client gets unchanged.
    Provider(Box<Response<Bytes>>),
    /// An error that the provider sent inside a reply.
    Reported(Problem),
    ClientGone,
}

impl Failure {
    pub(super) fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self::Own(Problem::new(status, code, message))
    }

    pub(super) fn bad_request(cause: wire::Error) -> Self {
        // On this code Anthropic's SDK sends the whole history by itself.
        let code = if matches!(cause, wire::Error::Threaded) { "thread_not_found" } else { "invalid_request" };
        Self::new(400, code, format!("Seamgate cannot take this request: {cause}"))
    }

    pub(super) fn bad_reply(cause: wire::Error) -> Self {
        match cause {
            wire::Error::Provider(problem) => Self::Reported(problem),
            cause => Self::upstream(format!("Seamgate cannot read the provider's reply: {cause}")),
        }
    }

    pub(super) fn upstream(message: String) -> Self {
        Self::new(502, "upstream_failed", message)
    }

    /// The rules do not let the request go to the provider.
    pub(super) fn forbidden(what: &str, verdict: &Verdict) -> Self {
        let ticket =
            verdict.ticket.as_ref().map(|id| format!(" It awaits approval as ticket {id}.")).unwrap_or_default();
        let code = if verdict.ruling == Ruling::Hold { "held" } else { "refused" };
        Self::new(403, code, format!("Seamgate did not send {what} to the provider. {}{ticket}", verdict.reasons()))
    }

    pub(super) fn problem(&self) -> Problem {
        match self {
            Self::Own(problem) | Self::Reported(problem) => problem.clone(),
            Self::Provider(response) => {
                Problem::from_provider(response.status().as_u16(), &String::from_utf8_lossy(response.body()))
            }
            Self::ClientGone => Problem::new(499, "client_gone", "the client hung up"),
        }
    }

    pub(super) fn into_response(self, api: Api) -> Response {
        if let Self::Provider(response) = self {
            return response.map(Body::from);
        }
        let problem = self.problem();
        let mut response = Response::new(Body::from(api.problem(&problem)));
        *response.status_mut() = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::BAD_GATEWAY);
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if problem.status < 500 && response.status() != StatusCode::REQUEST_TIMEOUT {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }
}

impl From<runtime::Error> for Failure {
    fn from(cause: runtime::Error) -> Self {
        tracing::error!(%cause, "a model request could not be decided");
        Self::new(
            503,
            "checker_failed",
            format!("Seamgate could not record a verdict, so it released nothing: {cause}"),
        )
    }
}
