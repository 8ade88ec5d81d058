//! What an operator can choose about the gateway.

use std::str::FromStr;
use std::time::Duration;

use http::Uri;
use http::uri::{Authority, Scheme};
use kernel::Mode;
use wire::Api;

#[derive(Debug, Clone)]
pub struct Settings {
    pub chat: Option<Origin>,
    pub messages: Option<Origin>,
    pub responses: Option<Origin>,
    /// Callers must send the agent key, as they must off loopback.
    pub needs_agent_key: bool,
    /// How often the model is asked again after a reply is withheld.
    pub retries: u32,
    /// How long a held call waits for a person before the model is told.
    pub hold_wait: Duration,
    /// Record verdicts without enforcing them.
    pub observe: bool,
    /// The role of Seamgate's notes to the model, where the protocol's usual one will not do.
    pub note_role: Option<String>,
    /// The longest silence from a provider.
    pub timeout: Duration,
    /// The most bytes in a request, once decompressed.
    pub max_body: usize,
}

impl Settings {
    pub(super) fn origin(&self, api: Api) -> Option<&Origin> {
        match api {
            Api::Chat => self.chat.as_ref(),
            Api::Messages => self.messages.as_ref(),
            Api::Responses => self.responses.as_ref(),
        }
    }

    pub(super) fn mode(&self) -> Mode {
        if self.observe { Mode::Observe } else { Mode::Enforce }
    }

    /// A note to the model, as a message. Only the newest Anthropic models take a system message among the others.
    pub(super) fn note(&self, api: Api, text: &str) -> String {
        let role = match (api, self.note_role.as_deref()) {
            (Api::Messages, Some("developer")) | (Api::Chat, None) => "system",
            (_, Some(role)) => role,
            (Api::Messages, None) => "user",
            (Api::Responses, None) => "developer",
        };
        api.message(role, text)
    }
}

/// Where a provider is. A request's path is appended to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub(super) scheme: Scheme,
    pub(super) authority: Authority,
    prefix: String,
}

impl Origin {
    pub(super) fn join(&self, path_and_query: &str) -> Result<Uri, http::Error> {
        // People paste their SDK's base URL, which already ends in the version.
        let doubled = self.prefix.strip_suffix("/v1").filter(|_| path_and_query.starts_with("/v1/"));
        let path = [doubled.unwrap_or(&self.prefix), path_and_query].concat();
        Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone()).path_and_query(path).build()
    }
}

impl FromStr for Origin {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        let uri: Uri = text.parse().map_err(|_| SetupError::Origin)?;
        let scheme = uri.scheme().filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme));
        let authority = uri.authority().filter(|authority| !authority.as_str().contains('@'));
        match (scheme, authority, uri.query()) {
            (Some(scheme), Some(authority), None) => Ok(Self {
                scheme: scheme.clone(),
                authority: authority.clone(),
                prefix: uri.path().trim_end_matches('/').to_owned(),
            }),
            _ => Err(SetupError::Origin),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("an upstream is an http or https URL without a query or a password, such as https://api.openai.com")]
    Origin,
    #[error("cannot load the system's root certificates: {0}")]
    Certificates(std::io::Error),
    #[error(transparent)]
    Runtime(#[from] runtime::Error),
}
