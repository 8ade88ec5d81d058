//! A model behind an HTTP endpoint.

use super::{Answer, Model, ModelError, Question, request};
use crate::http;
use futures_util::future::BoxFuture;
use kernel::Usage;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use std::time::Duration;
use wire::{Api, Problem};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// The pause before each retry.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// The newest version that accepts a temperature.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const MESSAGE_CHARACTERS: usize = 500;

#[derive(Clone)]
pub struct Endpoint {
    /// The provider's origin, or the base URL that its SDK takes.
    pub url: String,
    pub api: Api,
    pub model: String,
    pub key: Option<String>,
    /// For each attempt.
    pub timeout: Duration,
}

impl Endpoint {
    /// Chat Completions, without a key.
    pub fn new(url: impl Into<String>, model: impl Into<String>) -> Self {
        Self { url: url.into(), api: Api::Chat, model: model.into(), key: None, timeout: DEFAULT_TIMEOUT }
    }
}

#[derive(Clone)]
pub struct Client {
    endpoint: Endpoint,
    url: Url,
    http: reqwest::Client,
    most_tokens: Option<u32>,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Result<Self, ModelError> {
        let (http, mut url) = http::client_for(&endpoint.url).map_err(ModelError::Address)?;
        let route = match endpoint.api {
            Api::Chat => "chat/completions",
            Api::Messages => "messages",
            Api::Responses => "responses",
        };
        let base = url.path().trim_end_matches('/').trim_end_matches(route).trim_end_matches('/');
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let version = if base.split('/').any(is_version) { "" } else { "/v1" };
        url.set_path(&format!("{base}{version}/{route}"));
        Ok(Self { endpoint, url, http, most_tokens: None })
    }

    /// Caps every answer to a question.
    pub fn with_most_tokens(self, most_tokens: Option<u32>) -> Self {
        Self { most_tokens, ..self }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Sends a whole request of the endpoint's API, which must not ask for a stream.
    pub async fn send(&self, body: String) -> Result<Answer, ModelError> {
        for pause in PAUSES {
            match self.attempt(body.clone()).await {
                Err(ModelError::Unreachable(_) | ModelError::Provider { status: 408 | 429 | 500.., .. }) => {
                    tokio::time::sleep(pause).await;
                }
                settled => return settled,
            }
        }
        self.attempt(body).await
    }

    async fn attempt(&self, body: String) -> Result<Answer, ModelError> {
        let Endpoint { api, key, timeout, .. } = &self.endpoint;
        let mut request = self.http.post(self.url.clone()).timeout(*timeout).header(CONTENT_TYPE, "application/json");
        if *api == Api::Messages {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some(key) = key {
            request = if *api == Api::Messages { request.header("x-api-key", key) } else { request.bearer_auth(key) };
        }
        let response =
            request.body(body).send().await.map_err(|cause| ModelError::Unreachable(http::explain(cause)))?;
        let status = response.status();
        let body = http::body(response).await.map_err(ModelError::Unreadable)?;
        if !status.is_success() {
            return Err(self.refusal(Problem::from_provider(status.as_u16(), &String::from_utf8_lossy(&body))));
        }
        self.read(&body)
    }

    fn read(&self, body: &[u8]) -> Result<Answer, ModelError> {
        #[derive(Deserialize)]
        struct Version {
            model: String,
        }
        let reply = self.endpoint.api.reply(body).map_err(|error| match error {
            wire::Error::Provider(problem) => self.refusal(problem),
            other => ModelError::Unreadable(other.to_string()),
        })?;
        if !reply.unknown.is_empty() {
            return Err(ModelError::Unreadable("it holds a kind of call that is not known".to_owned()));
        }
        let model =
            serde_json::from_slice(body).map_or_else(|_| self.endpoint.model.clone(), |Version { model }| model);
        let (used, narrow) = (reply.usage.unwrap_or_default(), |tokens| u32::try_from(tokens).unwrap_or(u32::MAX));
        Ok(Answer {
            text: reply.text,
            calls: reply.calls.into_iter().map(|proposal| proposal.call).collect(),
            usage: Usage { model, input: narrow(used.input), output: narrow(used.output) },
        })
    }

    /// Providers quote a key that they reject.
    fn refusal(&self, Problem { status, mut message, .. }: Problem) -> ModelError {
        if let Some(key) = self.endpoint.key.as_deref().filter(|key| !key.is_empty()) {
            message = message.replace(key, "[key]");
        }
        ModelError::Provider { status, message: message.chars().take(MESSAGE_CHARACTERS).collect() }
    }
}

impl Model for Client {
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Answer, ModelError>> {
        let max_tokens = question.max_tokens.into_iter().chain(self.most_tokens).min();
        let question = Question { max_tokens, ..question.clone() };
        Box::pin(self.send(request::body(self.endpoint.api, &self.endpoint.model, &question)))
    }
}
