//! What doors hand to the kernel.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// One conversation of one caller. Its text form, `caller/name`, names its stream in the ledger.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Conversation(Arc<str>);

impl Conversation {
    /// A slash in `caller` is escaped, so that no caller can name another's conversation.
    pub fn new(caller: &str, name: &str) -> Self {
        Self([&caller.replace('%', "%25").replace('/', "%2F"), "/", name].concat().into())
    }

    /// Where stops and deployments are recorded.
    pub fn control() -> Self {
        Self::new("operator", "control")
    }

    pub fn from_stream(stream: impl Into<Arc<str>>) -> Self {
        Self(stream.into())
    }

    pub fn stream(&self) -> &Arc<str> {
        &self.0
    }

    pub fn caller(&self) -> &str {
        self.0.split_once('/').map_or("", |(caller, _)| caller)
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(_, name)| name)
    }
}

impl fmt::Display for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A tool call that a model proposed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// JSON text, exactly as proposed. Free-text input is wrapped as `{"input": text}`.
    pub arguments: String,
}

impl Call {
    pub fn new(id: impl Into<String>, tool: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: id.into(), tool: tool.into(), arguments: arguments.into() }
    }
}

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Operator,
    User,
    Model,
}

/// How a call ended, as far as its door knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Failed,
    Unknown,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}
