//! What a run asks of its host, and what it is told.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Definition, Place, Polarity, Unmet};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// With its value as JSON.
    Done(String),
    Refused(Vec<Unmet>),
    Asks(Request),
}

/// Any of these may be answered with [`Answer::Refused`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// A read, answered with [`Answer::Text`].
    Call(Effect),
    /// To be judged whole and fired in order. Answered with [`Answer::Results`].
    Batch(Vec<Effect>),
    Defer(Deferral),
    Checkpoint(Option<String>),
    /// Answered with the model's [`Answer::Text`].
    Ask(Question),
    /// These passed the checker and the lock, and bind once the host has kept them.
    Install(Vec<Definition>),
    /// Answered with [`Answer::Time`].
    Now,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Done,
    Text(String),
    Results(Vec<String>),
    Time(i64),
    Refused(Vec<Unmet>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    pub tool: String,
    /// A JSON object.
    pub arguments: String,
    pub polarity: Polarity,
    /// Whether any frame that queued it was enacted.
    pub enacted: bool,
    pub at: Place,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deferral {
    pub effects: Vec<Effect>,
    pub context: Option<String>,
    pub strength: Decimal,
    pub threshold: Decimal,
    /// Milliseconds.
    pub expires: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub prompt: String,
    pub wants: Wants,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wants {
    Text,
    Code,
    Value { schema: String },
}

/// A verb's call, to be run by [`Run::task`](crate::Run::task).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub verb: String,
    /// A JSON array.
    pub arguments: String,
    pub enacted: bool,
}
