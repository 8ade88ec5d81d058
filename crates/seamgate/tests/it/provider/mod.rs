//! A strict mock of all three model APIs. Like the real ones, it rejects a history with an unanswered call, or with
//! any change to what a signature covers. A rejection also fails the test.

mod history;
mod render;
mod say;

pub(crate) use history::{Said, ToolCall, read_history};
pub(crate) use say::Say;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use tokio::net::TcpListener;
use wire::Api;

/// A request that the provider got.
#[derive(Debug, Clone)]
pub(crate) struct Asked {
    /// With its query.
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
    /// All that the model reads, stored messages included.
    pub(crate) messages: Vec<Value>,
    pub(crate) history: Vec<Said>,
}

impl Asked {
    /// The tool results at the end of the history.
    pub(crate) fn results(&self) -> Vec<&Said> {
        let last_reply = self.history.iter().rposition(|said| said.role == "assistant").unwrap_or_default();
        self.history[last_reply..].iter().filter(|said| said.role == "tool").collect()
    }
}

type Model = Box<dyn FnMut(&Asked) -> Say + Send>;

#[derive(Default)]
struct State {
    script: VecDeque<Say>,
    model: Option<Model>,
    asked: Vec<Asked>,
    rejected: Vec<String>,
    replies: usize,
    /// The histories behind the ids of replies and conversations.
    stored: HashMap<String, Vec<Value>>,
    /// The signature that each signed call must come back with.
    signed_calls: HashMap<String, String>,
}

pub(crate) struct Provider {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl Provider {
    /// A provider that says what [`Self::will`] lines up.
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = provider.state.clone();
        let handler = move |parts: Parts, body: Bytes| async move { respond(&state, parts, &body).await };
        let routes = Router::new().fallback(handler).layer(axum::extract::DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), routes).into_future());
        provider
    }

    /// A provider that asks `model` whenever nothing is lined up.
    pub(crate) async fn with(model: impl FnMut(&Asked) -> Say + Send + 'static) -> Self {
        let provider = Self::start().await;
        provider.state().model = Some(Box::new(model));
        provider
    }

    /// Lines up the next replies, in place of any that are left.
    pub(crate) fn will(&self, replies: impl IntoIterator<Item = Say>) {
        self.state().script = replies.into_iter().collect();
    }

    /// Takes the requests that have come so far.
    pub(crate) fn asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.state().asked)
    }

    /// Takes the reasons for which requests were rejected, for a test that expects some.
    pub(crate) fn rejected(&self) -> Vec<String> {
        std::mem::take(&mut self.state().rejected)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let rejected = self.rejected();
        assert!(rejected.is_empty() || std::thread::panicking(), "the provider rejected requests: {rejected:#?}");
    }
}

async fn respond(state: &Mutex<State>, parts: Parts, body: &[u8]) -> Response {
    let answered = state.lock().unwrap().answer(parts, serde_json::from_slice(body).unwrap_or_default());
    let (say, [before_calls, rest]) = match answered {
        Ok(answer) => answer,
        Err(reason) => {
            state.lock().unwrap().rejected.push(reason.clone());
            return (StatusCode::BAD_REQUEST, json!({"error": {"message": reason}}).to_string()).into_response();
        }
    };
    let kind = if before_calls.is_empty() { "application/json" } else { "text/event-stream" };
    let chunks = |text: String| {
        let size = if say.dribbles { 1 } else { text.len().max(1) };
        stream::iter(text.as_bytes().chunks(size).map(Bytes::copy_from_slice).collect::<Vec<_>>())
    };
    let pause = stream::iter(say.pause.clone()).then(async |go| go.notified().await).flat_map(|()| stream::empty());
    let body = chunks(before_calls).chain(pause).chain(chunks(rest)).map(Ok::<_, Infallible>);
    let mut response = Response::builder().status(say.status).header("content-type", kind);
    for (name, value) in &say.headers {
        response = response.header(name, value);
    }
    response.body(Body::from_stream(body)).unwrap()
}

impl State {
    /// Gives the reply, and its body before and after the point where it may pause.
    fn answer(&mut self, parts: Parts, body: Value) -> Result<(Say, [String; 2]), String> {
        let endings = [("/chat/completions", Api::Chat), ("/messages", Api::Messages), ("/responses", Api::Responses)];
        let api = endings.into_iter().find(|(ending, _)| parts.uri.path().ends_with(ending)).map(|(_, api)| api);
        let messages = self.messages(&body)?;
        let history = read_history(&messages);
        let asked = Asked { path: parts.uri.to_string(), headers: parts.headers, body, messages, history };
        self.asked.push(asked.clone());
        if api.is_some() {
            history::check(&asked, &self.signed_calls)?;
        }
        let say = self.script.pop_front().or_else(|| self.model.as_mut().map(|model| model(&asked)));
        let mut say = say.ok_or_else(|| format!("nothing is lined up for {}", asked.body))?;
        let Some(api) = api.filter(|_| say.raw.is_none()) else {
            let raw = say.raw.take().unwrap_or_default();
            return Ok((say, [String::new(), raw]));
        };

        self.replies += 1;
        let signature = say.signs.then(|| history::signature(&asked.body, &asked.messages));
        for (nth, call) in say.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{:08}_{nth}", self.replies);
            self.signed_calls.extend(signature.clone().map(|signature| (call.id.clone(), signature)));
        }
        let reply = render::reply(api, &say, self.replies, signature.as_deref());
        if api == Api::Responses && asked.body["store"] != false {
            let id = asked.body["conversation"].as_str().or(reply["id"].as_str()).unwrap().to_owned();
            self.stored.insert(id, [&asked.messages[..], reply["output"].as_array().unwrap()].concat());
        }
        let text = render::text(api, &say, &reply, &asked.body);
        Ok((say, text))
    }

    fn messages(&self, body: &Value) -> Result<Vec<Value>, String> {
        let mut messages = match (body["previous_response_id"].as_str(), body["conversation"].as_str()) {
            (Some(id), _) => self.stored.get(id).cloned().ok_or_else(|| format!("no response has the id {id}"))?,
            (_, Some(id)) => self.stored.get(id).cloned().unwrap_or_default(),
            _ => Vec::new(),
        };
        match body.get("messages").or(body.get("input")) {
            Some(Value::Array(given)) => messages.extend_from_slice(given),
            Some(text) => messages.push(json!({"role": "user", "content": text})),
            None => {}
        }
        Ok(messages)
    }
}
