//! What a model is shown of one conversation, and what its person is told.

use crate::dispatch::Status;
use crate::window::Window;
use kernel::{Halt, Millis, Row, Scope, Step};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use wire::question::Said;

/// Older exchanges are dropped, whole, to stay under this.
const KEPT_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// The model's words, or a template's.
    pub text: String,
    pub status: Status,
    /// A line for each call, from the ledger.
    pub steps: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
}

impl Reply {
    pub(crate) fn new(status: Status, text: impl Into<String>) -> Self {
        Self { text: text.into(), status, steps: Vec::new(), ticket: None }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.trim())?;
        if !self.steps.is_empty() {
            write!(f, "\n[{}] {}", self.status, self.steps.join("; "))?;
        }
        Ok(())
    }
}

/// Which tools a task's model may call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    #[default]
    Reads,
    /// Every tool of this domain as well.
    Domain(String),
    All,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Dialogue {
    pub(crate) said: Vec<Said>,
    /// By the latest message that asked for a write.
    pub(crate) reach: Reach,
    /// Tools beyond that reach, to which the person has said yes.
    pub(crate) agreed: BTreeSet<String>,
    /// The tool that the person was last asked to say yes to.
    pub(crate) unasked: Option<String>,
    /// When the latest message came.
    pub(crate) heard: Millis,
    /// The tools that the person was last asked to choose from.
    pub(crate) choices: Vec<String>,
    /// Replies that came after their request had been answered.
    pub(crate) later: Window<Reply, 20>,
}

impl Row for Dialogue {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "dialogue";
}

impl Dialogue {
    pub(crate) fn of(step: &mut Step<'_>) -> Result<Self, Halt> {
        Ok(step.get::<Self>("")?.as_deref().cloned().unwrap_or_default())
    }

    /// The latest thing that was asked.
    pub(crate) fn cue(&self) -> Option<(usize, &str)> {
        self.said.iter().enumerate().rev().find_map(|(place, said)| match said {
            Said::User(text) => Some((place, text.as_str())),
            _ => None,
        })
    }

    pub(crate) fn keep(mut self, step: &mut Step<'_>) {
        let mut bytes = 0;
        let fits = |said: &&Said| {
            bytes += size(said);
            bytes <= KEPT_BYTES
        };
        let first_that_fits = self.said.len() - self.said.iter().rev().take_while(fits).count();
        let start = (first_that_fits..self.said.len()).find(|&place| matches!(self.said[place], Said::User(_)));
        self.said.drain(..start.or(self.cue().map(|(place, _)| place)).unwrap_or(0));
        step.put("", self);
    }
}

fn size(said: &Said) -> usize {
    match said {
        Said::User(text) | Said::Note(text) | Said::Result { text, .. } => text.len(),
        Said::Model { text, calls } => text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>(),
    }
}
