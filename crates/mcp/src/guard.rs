//! What the protocol asks of whoever decides.

use futures_util::future::BoxFuture;
use rmcp::model::{JsonObject, Tool};

use crate::{Line, Reply};

/// The name that an HTTP client gave its conversation, or its session's id. Other clients have neither.
pub type Session = Option<String>;

/// An error is text for the client, which then gets nothing else.
pub trait Guard: Send + Sync + 'static {
    /// The tools that clients may see.
    fn tools(&self) -> BoxFuture<'_, Result<Vec<Definition>, String>>;

    /// What a client is told about the servers when it connects.
    fn instructions(&self) -> Option<String>;

    /// Judges a call and, if it may run, runs it. The future is always driven to its end.
    fn call(&self, request: Request) -> BoxFuture<'_, Reply>;

    /// Fails if work must not go on: a read of a resource or prompt, or a call to `tool` that paused for a question.
    fn proceed<'a>(&'a self, session: &'a Session, tool: Option<&'a str>) -> BoxFuture<'a, Result<(), String>>;

    /// The text of a resource or a prompt, before the client gets it.
    fn received<'a>(&'a self, session: &'a Session, text: String) -> BoxFuture<'a, Result<(), String>>;

    /// A JSON-RPC batch was turned away unread.
    fn rejected_batch<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, ()>;
}

pub struct Request {
    pub session: Session,
    pub tool: String,
    /// A JSON object.
    pub arguments: String,
    pub line: Line,
}

/// A tool as a model is told of it.
#[derive(Debug, Clone)]
pub struct Definition(pub(crate) Tool);

impl Definition {
    pub fn new(name: &str, description: String, input_schema: JsonObject) -> Self {
        Self(Tool::new(name.to_owned(), description, input_schema))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn description(&self) -> &str {
        self.0.description.as_deref().unwrap_or_default()
    }

    pub fn input_schema(&self) -> &JsonObject {
        &self.0.input_schema
    }

    /// The whole definition.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(&self.0).unwrap_or_default()
    }
}
