//! A client application of any of the three model APIs. It keeps its history as real ones do.

mod stream;

use crate::provider::{ToolCall, read_history};
use crate::support::Server;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};
use wire::Api;

/// Each protocol, whole and streamed.
pub(crate) const MODES: [(Api, bool); 6] = [
    (Api::Chat, false),
    (Api::Chat, true),
    (Api::Messages, false),
    (Api::Messages, true),
    (Api::Responses, false),
    (Api::Responses, true),
];

#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) api: Api,
    pub(crate) url: String,
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    /// The request, without its messages.
    pub(crate) fields: Value,
    pub(crate) history: Vec<Value>,
    /// The provider keeps the history, behind `previous_response_id` or `conversation`.
    pub(crate) forgets: bool,
    pending: Vec<ToolCall>,
    client: reqwest::Client,
}

/// What came back.
#[derive(Debug)]
pub(crate) struct Heard {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) raw: String,
    /// The reply or the error, put together if it was streamed.
    pub(crate) body: Value,
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
}

impl Heard {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| std::str::from_utf8(value.as_bytes()).unwrap())
    }

    pub(crate) fn conversation(&self) -> &str {
        self.header("x-seamgate-conversation")
    }

    pub(crate) fn tools(&self) -> Vec<&str> {
        self.calls.iter().map(|call| call.name.as_str()).collect()
    }

    pub(crate) fn error(&self) -> &str {
        self.body["error"]["message"].as_str().unwrap_or_else(|| panic!("not an error: {}", self.raw))
    }
}

impl Agent {
    pub(crate) fn new(server: &Server, api: Api, streamed: bool) -> Self {
        let path = match api {
            Api::Chat => "/v1/chat/completions",
            Api::Messages => "/v1/messages",
            Api::Responses => "/v1/responses",
        };
        let agent = Self {
            api,
            url: server.url.clone(),
            path: path.to_owned(),
            headers: HeaderMap::new(),
            fields: json!({"model": "mock", "stream": streamed}),
            history: Vec::new(),
            forgets: false,
            pending: Vec::new(),
            client: server.client.clone(),
        };
        agent.header("authorization", "Bearer provider-key").header("content-type", "application/json")
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.as_bytes().try_into().unwrap());
        self
    }

    pub(crate) fn field(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields[name] = value.into();
        self
    }

    /// Declares functions, each with the JSON Schema of its arguments.
    pub(crate) fn tools<'t>(self, tools: impl IntoIterator<Item = (&'t str, Value)>) -> Self {
        let declare = |(name, schema): (&str, Value)| match self.api {
            Api::Chat => json!({"type": "function", "function": {"name": name, "parameters": schema}}),
            Api::Messages => json!({"name": name, "input_schema": schema}),
            Api::Responses => json!({"type": "function", "name": name, "parameters": schema}),
        };
        let tools: Value = tools.into_iter().map(declare).collect();
        self.field("tools", tools)
    }

    pub(crate) async fn say(&mut self, text: &str) -> Heard {
        self.add_user(text).send().await
    }

    /// Answers the last reply's calls, in order.
    pub(crate) async fn answer(&mut self, results: &[&str]) -> Heard {
        self.add_results(results).send().await
    }

    pub(crate) fn add_user(&mut self, text: &str) -> &mut Self {
        self.history.push(json!({"role": "user", "content": text}));
        self
    }

    pub(crate) fn add_results(&mut self, results: &[&str]) -> &mut Self {
        assert_eq!(results.len(), self.pending.len(), "each call needs a result");
        let results = self.pending.drain(..).zip(results).map(|(call, text)| match self.api {
            Api::Chat => json!({"role": "tool", "tool_call_id": call.id, "content": text}),
            Api::Messages => json!({"type": "tool_result", "tool_use_id": call.id, "content": text}),
            Api::Responses => json!({"type": "function_call_output", "call_id": call.id, "output": text}),
        });
        match self.api {
            Api::Messages => self.history.push(json!({"role": "user", "content": results.collect::<Value>()})),
            _ => self.history.extend(results),
        }
        self
    }

    pub(crate) fn body(&self) -> Value {
        let mut body = self.fields.clone();
        body[if self.api == Api::Responses { "input" } else { "messages" }] = self.history.clone().into();
        body
    }

    pub(crate) fn request(&self) -> reqwest::RequestBuilder {
        let request = self.client.post(format!("{}{}", self.url, self.path));
        request.headers(self.headers.clone()).body(self.body().to_string())
    }

    pub(crate) async fn send(&mut self) -> Heard {
        self.try_send(self.request()).await.unwrap()
    }

    pub(crate) async fn try_send(&mut self, request: reqwest::RequestBuilder) -> reqwest::Result<Heard> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(self.hear(status, headers, response.text().await?))
    }

    /// Reads a response, and adds it to the history unless it is an error.
    pub(crate) fn hear(&mut self, status: u16, headers: HeaderMap, raw: String) -> Heard {
        let body = match headers.get("content-type").is_some_and(|kind| kind == "text/event-stream") {
            true => stream::assemble(self.api, &raw),
            false => serde_json::from_str(&raw).unwrap_or_default(),
        };
        let mut heard = Heard { status, headers, raw, body, text: String::new(), calls: Vec::new() };
        if status != 200 || heard.body["error"].is_object() {
            return heard;
        }
        let items = match self.api {
            Api::Chat => vec![heard.body["choices"][0]["message"].clone()],
            Api::Messages => vec![json!({"role": "assistant", "content": heard.body["content"]})],
            Api::Responses => heard.body["output"].as_array().unwrap().clone(),
        };
        let reply = read_history(&items).pop().unwrap_or_default();
        (heard.text, heard.calls, self.pending) = (reply.text, reply.calls.clone(), reply.calls);
        self.history.extend(items);
        if self.forgets {
            self.history.clear();
            if self.fields.get("conversation").is_none() {
                self.fields["previous_response_id"] = heard.body["id"].clone();
            }
        }
        heard
    }
}
