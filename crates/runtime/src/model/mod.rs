//! Asking a model, for everything in Seamgate that asks one itself. It records nothing and decides nothing.

mod client;
mod request;

pub use client::{Client, Endpoint};

use futures_util::future::{BoxFuture, ready};
use kernel::{Call, Usage};
use serde_json::Value;

pub trait Model: Send + Sync {
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Answer, ModelError>>;
}

/// A function is a scripted model.
impl<F: Fn(&Question) -> Result<Answer, ModelError> + Send + Sync> Model for F {
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Answer, ModelError>> {
        Box::pin(ready(self(question)))
    }
}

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

#[derive(Debug, Clone, PartialEq)]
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

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the model's address cannot be used: {0}")]
    Address(String),
    #[error("the model gave no answer: {0}")]
    Unreachable(String),
    #[error("the model's provider answered {status}: {message}")]
    Provider { status: u16, message: String },
    #[error("the model's answer cannot be read: {0}")]
    Unreadable(String),
}

/// The inside of the first Markdown fence, or else the whole text. Models fence code and JSON even when told not to.
pub fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let opened = text.strip_prefix("```").or_else(|| Some(text.split_once("\n```")?.1));
    let inside = opened.and_then(|rest| Some(rest.split_once('\n')?.1));
    inside
        .map_or(text, |inside| inside.split_once("\n```").map_or(inside.trim_end_matches('`'), |split| split.0).trim())
}
