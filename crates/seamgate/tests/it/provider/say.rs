//! What the mock model says, in no particular protocol.

use super::ToolCall;
use serde_json::Value;
use std::sync::Arc;
use tokio::sync::Notify;

#[derive(Debug, Clone)]
pub(crate) struct Say {
    pub(crate) text: String,
    /// A call without an id gets a fresh one.
    pub(crate) calls: Vec<ToolCall>,
    /// Further items in the protocol's own form: blocks, output items, or fields of a Chat message.
    pub(crate) items: Vec<Value>,
    pub(crate) signs: bool,
    /// Each byte is sent by itself.
    pub(crate) dribbles: bool,
    /// The body ends in the middle of the first call.
    pub(crate) is_cut: bool,
    /// The reply waits for this before its first call or, if it has none, before its ending.
    pub(crate) pause: Option<Arc<Notify>>,
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) raw: Option<String>,
}

impl Say {
    pub(crate) fn text(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            calls: Vec::new(),
            items: Vec::new(),
            signs: false,
            dribbles: false,
            is_cut: false,
            pause: None,
            status: 200,
            headers: Vec::new(),
            raw: None,
        }
    }

    /// `arguments` is a JSON value, or text that need not be well formed.
    pub(crate) fn call(name: &str, arguments: impl ToString) -> Self {
        Self::text("").and_call(name, arguments)
    }

    pub(crate) fn item(item: Value) -> Self {
        Self { items: vec![item], ..Self::text("") }
    }

    /// Exactly this body, whatever was asked.
    pub(crate) fn raw(status: u16, body: impl ToString) -> Self {
        Self { status, raw: Some(body.to_string()), ..Self::text("") }
    }

    pub(crate) fn and_call(mut self, name: &str, arguments: impl ToString) -> Self {
        self.calls.push(ToolCall { id: String::new(), name: name.to_owned(), arguments: arguments.to_string() });
        self
    }

    /// With signed thinking, encrypted reasoning or a thought signature, which covers all that came before.
    pub(crate) fn signed(self) -> Self {
        Self { signs: true, ..self }
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Gives the reply, and what lets it go on.
    pub(crate) fn paused(self) -> (Self, Arc<Notify>) {
        let go = Arc::new(Notify::new());
        (Self { pause: Some(go.clone()), ..self }, go)
    }
}
