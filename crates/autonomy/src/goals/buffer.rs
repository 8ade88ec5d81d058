//! The latest events that bear on a goal: the only evidence that detectors see.

use crate::percept::Source;
use kernel::Millis;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const MOST_DEADLINES: usize = 200;

/// What an event is evidence of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Sign {
    /// This exact call failed.
    Failure {
        print: String,
    },
    /// A call on this entity failed.
    Trouble {
        name: String,
    },
    Topic(String),
    Signal {
        detector: String,
        goal: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub(crate) owner: String,
    pub(crate) source: Source,
    /// Whether the agent brought it about itself, in pursuit of a goal.
    pub(crate) own: bool,
    pub(crate) signs: Vec<Sign>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Due {
    pub(crate) owner: String,
    pub(crate) source: Source,
    pub(crate) what: String,
    pub(crate) at: Millis,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Buffer {
    events: VecDeque<Seen>,
    /// A deadline is kept until it is near, however much happens first.
    pub(crate) deadlines: Vec<Due>,
}

impl Buffer {
    pub(crate) fn push(&mut self, seen: Seen, capacity: usize) {
        self.events.push_back(seen);
        self.events.drain(..self.events.len().saturating_sub(capacity));
    }

    pub(crate) fn evidence<'b>(&'b self, owner: &'b str, sign: &'b Sign) -> impl Iterator<Item = &'b Seen> {
        self.events.iter().filter(move |seen| seen.owner == owner && seen.signs.contains(sign))
    }

    /// Evidence that has raised a goal, or that a later event has overtaken, counts no more.
    pub(crate) fn spend(&mut self, owner: &str, sign: &Sign) {
        let events = self.events.iter_mut().filter(|seen| seen.owner == owner);
        events.for_each(|seen| seen.signs.retain(|kept| kept != sign));
    }

    pub(crate) fn expect(&mut self, due: Due) {
        self.deadlines.retain(|known| (&known.owner, &known.what) != (&due.owner, &due.what));
        self.deadlines.insert(self.deadlines.partition_point(|known| known.at <= due.at), due);
        self.deadlines.truncate(MOST_DEADLINES);
    }
}
