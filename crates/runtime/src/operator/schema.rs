//! How the kernel's records look as JSON, for the OpenAPI document. The pure crates know nothing of HTTP.

use serde::Serialize;
use utoipa::ToSchema;

#[derive(ToSchema)]
pub struct Verdict {
    pub verdict: Ruling,
    pub tool: String,
    pub unmet: Vec<Unmet>,
    /// For a hold. Send the call again once a person has answered.
    pub ticket: Option<String>,
    /// True if this id was already decided, so that the call must not run again.
    pub repeat: Option<bool>,
}

/// A rule that a call did not meet.
#[derive(ToSchema)]
pub struct Unmet {
    /// `stop`, `declared`, `arguments`, `value`, `limit`, `fault`, `loop` or `regulation`.
    pub gate: String,
    pub rule: String,
    pub message: String,
    pub at: Option<Place>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub help: Option<String>,
}

/// A place in a rule file, counted from 1.
#[derive(ToSchema)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Something that an unmet rule read.
#[derive(ToSchema)]
pub struct Saw {
    pub rule: String,
    pub name: String,
    /// Null if there was no such entry.
    pub value: Option<String>,
    /// The number of the event that wrote it.
    pub from: Option<u64>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allow,
    Hold,
    Refuse,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TicketState {
    Pending,
    Approved,
    Denied,
    Spent,
    Replaced,
    Expired,
}

/// What a stop covers.
#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Target {
    Everything,
    Conversation(String),
    Caller(String),
    Tool(String),
}

#[derive(ToSchema)]
pub struct Stop {
    pub target: Target,
    pub by: String,
    pub reason: String,
    pub at: i64,
}

#[derive(ToSchema)]
pub struct Source {
    pub name: String,
    pub text: String,
}
