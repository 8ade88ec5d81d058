//! How a batch ended.

use crate::event::Event;
use crate::rows::Halt;
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::Effect;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Fired,
    /// An effect failed or its outcome is unknown, and those after it were not run.
    Halted,
    Refused,
    /// It moves a state that has moved on.
    Stale,
    Expired,
    /// Its task was cancelled, or stopped waiting for its approval.
    Withdrawn,
}

impl Fate {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fired => "fired",
            Self::Halted => "halted",
            Self::Refused => "refused",
            Self::Stale => "stale",
            Self::Expired => "expired",
            Self::Withdrawn => "withdrawn",
        }
    }
}

/// The end of a batch that no task was waiting for, so that none is lost silently.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BatchEnded {
    pub task: String,
    pub fate: Fate,
    pub tools: Vec<String>,
}

impl Event for BatchEnded {
    const KIND: &'static str = "batch-ended";
}

impl Step<'_> {
    pub(super) fn record_fate(&mut self, task: &str, effects: &[Effect], fate: Fate) -> Result<(), Halt> {
        let tools = effects.iter().map(|effect| crate::decision::plain_name(&effect.tool).into_owned()).collect();
        self.tally("batch", fate.as_str(), 1);
        self.record(BatchEnded { task: task.to_owned(), fate, tools }).map(drop)
    }
}
