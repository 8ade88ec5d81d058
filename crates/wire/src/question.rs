//! What Seamgate itself asks a model and hears back, in the form of no one API.

use kernel::{Call, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Question {
    pub system: String,
    pub messages: Vec<Said>,
    pub tools: Vec<ToolOffer>,
    /// The JSON Schema of the answer, with an object at its root. Providers may ignore it, so check what comes back.
    pub schema: Option<Value>,
    /// Sent only if set, since newer models reject it.
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
}

impl Question {
    pub fn new(system: impl Into<String>, user: impl Into<String>) -> Self {
        Self { system: system.into(), messages: vec![Said::User(user.into())], ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    User(String),
    /// From Seamgate to the model, such as the governor's steering.
    Note(String),
    Model {
        text: String,
        calls: Vec<Call>,
    },
    Result {
        id: String,
        text: String,
        failed: bool,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolOffer {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    /// Its `model` is the version that answered, as the provider names it.
    pub usage: Usage,
}

impl Answer {
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The answer as a message of a later question.
    pub fn said(&self) -> Said {
        Said::Model { text: self.text.clone(), calls: self.calls.clone() }
    }
}
