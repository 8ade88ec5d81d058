//! Checkpoints, and the log of what has changed since the oldest of them.

use super::gate::DESTRUCTION;
use super::ordinal;
use super::store::Write;
use crate::budget::Receipt;
use crate::effects::Firing;
use crate::input::Outcome;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Definition, Effect, Polarity};
use std::sync::Arc;

/// Past this the oldest is forgotten.
const MOST_CHECKPOINTS: usize = 64;

/// An agent's checkpoints, oldest first: the name of each, and the event at which it was made.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Checkpoints(Vec<(Option<String>, u64)>);

impl Row for Checkpoints {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "checkpoints";
}

/// The agent's own code at a checkpoint, unless it had none.
#[derive(Serialize, Deserialize)]
struct CodeThen(Vec<Definition>);

impl Row for CodeThen {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "code-then";
}

/// One change, under the number of the event before it. Every effect records an event, so no two share one.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Logged {
    Write(Write),
    Outside(Box<Outside>),
}

impl Row for Logged {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "log";
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Outside {
    pub(super) effect: Effect,
    pub(super) task: String,
    /// The key of the effect, or of its undo, while the outcome of that is not known.
    pub(super) in_doubt: Option<String>,
    /// Its undo was tried, and a saga went no further.
    pub(super) stuck: bool,
    /// Its charge to the `destruction` limit.
    pub(super) charge: Option<Receipt>,
}

/// The entry that an open effect made, or is undoing.
#[derive(Serialize, Deserialize)]
struct Concerns {
    entry: String,
    undoes: bool,
}

impl Row for Concerns {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "concerns";
}

pub(super) fn is_child(task: &str) -> bool {
    task.contains('.')
}

impl Step<'_> {
    /// A checkpoint replaces an earlier one of the same name.
    pub(super) fn checkpoint(&mut self, name: Option<&str>) -> Result<(), Halt> {
        let earlier = self.checkpoints()?;
        let (mut dropped, mut kept): (Vec<_>, Vec<_>) =
            earlier.0.iter().cloned().partition(|(old, _)| old.as_deref() == name);
        kept.push((name.map(str::to_owned), self.seq()));
        dropped.extend(kept.drain(..kept.len().saturating_sub(MOST_CHECKPOINTS)));
        dropped.iter().for_each(|(_, event)| self.rows.remove::<CodeThen>(&ordinal(*event)));
        self.rows.put("", Checkpoints(kept));
        let code = self.code()?.definitions();
        if !code.is_empty() {
            self.rows.put(&ordinal(self.seq()), CodeThen(code));
        }
        Ok(())
    }

    fn checkpoints(&mut self) -> Result<Arc<Checkpoints>, Halt> {
        Ok(self.rows.get("")?.unwrap_or_default())
    }

    pub(super) fn latest_checkpoint(&mut self) -> Result<Option<u64>, Halt> {
        Ok(self.checkpoints()?.0.last().map(|(_, event)| *event))
    }

    /// Finds the named checkpoint, or else the latest, and forgets those after it. Gives its event and code.
    pub(super) fn return_to(&mut self, name: Option<&str>) -> Result<Option<(u64, Vec<Definition>)>, Halt> {
        let mut checkpoints = self.checkpoints()?.0.clone();
        let Some(place) = checkpoints.iter().rposition(|(known, _)| name.is_none() || known.as_deref() == name) else {
            return Ok(None);
        };
        checkpoints.drain(place + 1..).for_each(|(_, later)| self.rows.remove::<CodeThen>(&ordinal(later)));
        let event = checkpoints[place].1;
        self.rows.put("", Checkpoints(checkpoints));
        Ok(Some((event, self.rows.get::<CodeThen>(&ordinal(event))?.map(|code| code.0.clone()).unwrap_or_default())))
    }

    /// The changes after `event`, newest first.
    pub(super) fn log_since(&self, event: u64) -> Result<Vec<(String, Arc<Logged>)>, Halt> {
        let from = ordinal(event);
        Ok(self.rows.all::<Logged>("")?.into_iter().rev().take_while(|(id, _)| *id > from).collect())
    }

    /// Only a checkpoint or a parent's saga can want an effect undone.
    fn may_be_undone(&mut self, task: &str) -> Result<bool, Halt> {
        Ok(self.latest_checkpoint()?.is_some() || is_child(task))
    }

    /// Other agents may have acted on a machine's move, so it has no undo, and is reported as such.
    pub(super) fn log_move(&mut self, task: &str, effect: &Effect) -> Result<(), Halt> {
        if self.may_be_undone(task)? {
            let moved =
                Outside { effect: effect.clone(), task: task.to_owned(), in_doubt: None, stuck: false, charge: None };
            self.rows.put(&ordinal(self.seq()), Logged::Outside(Box::new(moved)));
        }
        Ok(())
    }

    pub(super) fn log_effect(&mut self, task: &str, effect: &Effect, firing: &Firing) -> Result<(), Halt> {
        if effect.polarity == Polarity::Neutral || !self.may_be_undone(task)? {
            return Ok(());
        }
        let (entry, charge) = (ordinal(self.seq()), self.receipt(&firing.call.id, DESTRUCTION)?);
        let outside = Outside {
            effect: effect.clone(),
            task: task.to_owned(),
            in_doubt: Some(firing.key.clone()),
            stuck: false,
            charge,
        };
        self.rows.put(&entry, Logged::Outside(Box::new(outside)));
        self.rows.put(&firing.key, Concerns { entry, undoes: false });
        Ok(())
    }

    pub(super) fn log_undo(&mut self, entry: &str, outside: &Outside, key: &str) {
        self.rows.put(entry, Logged::Outside(Box::new(Outside { in_doubt: Some(key.to_owned()), ..outside.clone() })));
        self.rows.put(key, Concerns { entry: entry.to_owned(), undoes: true });
    }

    /// An entry stays for as long as its effect stands. So it is undone, and refunded, once.
    pub(super) fn log_outcome(&mut self, key: &str, outcome: Outcome) -> Result<(), Halt> {
        let Some(concerns) = self.rows.get::<Concerns>(key)?.filter(|_| outcome != Outcome::Unknown) else {
            return Ok(());
        };
        self.rows.remove::<Concerns>(key);
        let logged = self.rows.get::<Logged>(&concerns.entry)?;
        let Some(Logged::Outside(outside)) = logged.as_deref() else { return Ok(()) };
        if (outcome == Outcome::Ok) != concerns.undoes {
            self.rows
                .put(&concerns.entry, Logged::Outside(Box::new(Outside { in_doubt: None, ..Outside::clone(outside) })));
            return Ok(());
        }
        self.rows.remove::<Logged>(&concerns.entry);
        outside.charge.iter().filter(|_| concerns.undoes).try_for_each(|charge| charge.refund(&mut self.rows))
    }

    /// At the end of a cycle no saga is left, so only what follows a checkpoint is kept.
    pub(super) fn trim_undo(&mut self) -> Result<(), Halt> {
        let oldest = self.checkpoints()?.0.first().map(|(_, event)| *event);
        let trimmed = self.rows.get::<Trimmed>("")?.map(|trimmed| trimmed.0);
        // Reading the log costs its length, so a checkpoint that has not moved is not trimmed to again.
        if oldest.is_some() && oldest == trimmed {
            return Ok(());
        }
        let upto = ordinal(oldest.unwrap_or(self.seq()));
        self.rows
            .all::<Logged>("")?
            .iter()
            .take_while(|(id, _)| *id <= upto)
            .for_each(|(id, _)| self.rows.remove::<Logged>(id));
        oldest.into_iter().for_each(|event| self.rows.put("", Trimmed(event)));
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Trimmed(u64);

impl Row for Trimmed {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "trimmed";
}
