//! The operator's stop. It is the first gate, and no rule can block it.

use crate::event::Event;
use crate::input::{Conversation, Millis};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Gate, Unmet};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Target {
    Everything,
    /// `caller/name`, or just the name, for every caller that uses it.
    Conversation(String),
    Caller(String),
    Tool(String),
}

impl Target {
    pub fn covers(&self, conversation: &Conversation, tool: Option<&str>) -> bool {
        match self {
            Self::Everything => true,
            Self::Conversation(name) => name == conversation.name() || **name == **conversation.stream(),
            Self::Caller(name) => name == conversation.caller(),
            Self::Tool(name) => Some(name.as_str()) == tool,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => f.write_str("everything"),
            Self::Conversation(name) => write!(f, "conversation {name}"),
            Self::Caller(name) => write!(f, "caller {name}"),
            Self::Tool(name) => write!(f, "tool {name}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub target: Target,
    pub by: String,
    pub reason: String,
    pub at: Millis,
}

impl Event for Stop {
    const KIND: &'static str = "stop";
}

impl Stop {
    /// The operator's reason is for other operators, so the model is not told it.
    pub fn unmet(&self) -> Unmet {
        Unmet::new(Gate::Stop, "stop", format!("An operator has stopped {}", self.target))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resumed {
    pub target: Target,
    pub by: String,
}

impl Event for Resumed {
    const KIND: &'static str = "resume";
}

/// Every stop in force, in one row, so that a commit validates them all with one read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stops(pub Vec<Stop>);

impl Row for Stops {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "stops";
}

impl Stops {
    /// Without a tool, only a stop of the whole conversation counts.
    pub fn covering(&self, conversation: &Conversation, tool: Option<&str>) -> Option<&Stop> {
        self.0.iter().find(|stop| stop.target.covers(conversation, tool))
    }
}

impl Step<'_> {
    /// Run this on [`Conversation::control`]. Gives false if the target was already stopped.
    pub fn stop(&mut self, target: &Target, by: &str, reason: &str) -> Result<bool, Halt> {
        let stops = self.rows.get::<Stops>("")?.unwrap_or_default();
        if stops.0.iter().any(|stop| stop.target == *target) {
            return Ok(false);
        }
        let stop = Stop { target: target.clone(), by: by.to_owned(), reason: reason.to_owned(), at: self.now };
        self.rows.put("", Stops(stops.0.iter().chain([&stop]).cloned().collect()));
        self.record(stop).map(|_| true)
    }

    /// Lifts exactly that stop. Gives false if there was none.
    pub fn resume(&mut self, target: &Target, by: &str) -> Result<bool, Halt> {
        let stops = self.rows.get::<Stops>("")?.unwrap_or_default();
        let kept: Vec<Stop> = stops.0.iter().filter(|stop| stop.target != *target).cloned().collect();
        if kept.len() == stops.0.len() {
            return Ok(false);
        }
        self.rows.put("", Stops(kept));
        self.record(Resumed { target: target.clone(), by: by.to_owned() }).map(|_| true)
    }

    /// The refusal, if this conversation or that tool is stopped.
    pub fn stopped(&mut self, tool: Option<&str>) -> Result<Option<Unmet>, Halt> {
        let stop =
            self.rows.get::<Stops>("")?.and_then(|stops| stops.covering(self.conversation, tool).map(Stop::unmet));
        Ok(stop.or_else(|| self.rules.misfit.as_deref().cloned()))
    }
}
