//! A cycle: one run of an agent's top level, or of one plan, ended by the audit of its provisional rules.

use super::act::Act;
use super::task::Start;
use super::{CALLER, refusal};
use crate::deployment::Deployed;
use crate::event::Event;
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Gate, Unmet};
use std::sync::Arc;

/// How a task or a cycle ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ended {
    /// JSON text.
    Value(String),
    Unmet(Vec<Unmet>),
}

impl From<super::Met<String>> for Ended {
    fn from(met: super::Met<String>) -> Self {
        met.map_or_else(Self::Unmet, Self::Value)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Begin {
    pub start: Start,
    /// JSON text, for `cap-input`.
    pub input: String,
    /// The deployment whose code the cycle runs to its end. Rules bind as soon as they are deployed.
    pub deployment: Option<Deployed>,
    pub queue: String,
}

/// The agent's latest cycle.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cycle {
    /// From 1.
    pub number: u64,
    pub began: Millis,
    pub input: String,
    pub deployment: Option<Deployed>,
    pub ended: Option<Ended>,
}

impl Row for Cycle {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "cycle";
}

impl Cycle {
    /// The id of its first task.
    pub fn root(&self) -> String {
        self.number.to_string()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Done,
    Refused,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Done => "done",
            Self::Refused => "refused",
        }
    }
}

/// A named agent in the list of them all, by name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub cycle: u64,
    pub status: Status,
    pub since: Millis,
}

impl Row for Listed {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "agents";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CycleEnded {
    pub cycle: u64,
    pub status: Status,
    /// [`Ended`], as JSON.
    #[serde(skip)]
    ended: String,
}

impl Event for CycleEnded {
    const KIND: &'static str = "cycle-ended";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.ended]
    }
}

impl CycleEnded {
    /// `None` if the conversation was erased.
    pub fn ended(&self) -> Option<Ended> {
        serde_json::from_str(&self.ended).ok()
    }
}

impl Step<'_> {
    pub fn cycle(&mut self) -> Result<Option<Arc<Cycle>>, Halt> {
        self.rows.get("")
    }

    pub(crate) fn open_cycle(&mut self) -> Result<Option<Arc<Cycle>>, Halt> {
        Ok(self.cycle()?.filter(|cycle| cycle.ended.is_none()))
    }

    pub(super) fn cycle_number(&mut self) -> Result<u64, Halt> {
        Ok(self.cycle()?.map_or(0, |cycle| cycle.number))
    }

    /// Gives false if one is open, or if the agent was erased: its rules are gone, and so is the record of what it did.
    pub fn begin_cycle(&mut self, begin: &Begin) -> Result<bool, Halt> {
        if self.open_cycle()?.is_some() || self.rows.base.was_erased() {
            return Ok(false);
        }
        self.note(Act::Begin, None, begin)?;
        self.catch_up()?;
        if begin.start == Start::TopLevel {
            // The loop gate is for a model that is stuck. A program repeats and retries on purpose.
            self.set_governed(false)?;
        }
        let number = self.cycle_number()? + 1;
        let cycle = Cycle {
            number,
            began: self.now,
            input: begin.input.clone(),
            deployment: begin.deployment.clone(),
            ended: None,
        };
        self.drop_promoted()?;
        self.start_task(&cycle.root(), begin.start.clone())?;
        self.rows.put("", cycle);
        self.list(number, Status::Open);
        self.enqueue(&begin.queue).map(|()| true)
    }

    /// Ends the open cycle in a refusal. A batch that is already firing still finishes. Gives false if none was open.
    pub fn cancel_cycle(&mut self, by: Option<&str>) -> Result<bool, Halt> {
        let Some(cycle) = self.open_cycle()? else { return Ok(false) };
        self.note(Act::Cancel, by, &())?;
        self.withdraw_pending(&cycle.root())?;
        self.end_task(&cycle.root(), refusal(Gate::Stop, "cancelled", "The cycle was cancelled").into())?;
        self.wake().map(|()| true)
    }

    pub(super) fn end_cycle(&mut self, cycle: &Cycle, ended: Ended) -> Result<(), Halt> {
        self.audit(cycle.number)?;
        self.forget_tasks()?;
        self.forget_fates()?;
        self.forget_fired()?;
        self.trim_undo()?;
        let status = if matches!(ended, Ended::Value(_)) { Status::Done } else { Status::Refused };
        let text = serde_json::to_string(&ended).map_err(|cause| Halt::corrupt(CycleEnded::KIND, cause))?;
        self.rows.put("", Cycle { ended: Some(ended), ..cycle.clone() });
        self.list(cycle.number, status);
        self.tally("cycle", status.as_str(), 1);
        self.record(CycleEnded { cycle: cycle.number, status, ended: text }).map(drop)
    }

    /// Takes an erased agent off the list. Its row there is shared, so erasure does not reach it.
    pub fn unlist(&mut self) -> Result<(), Halt> {
        if self.conversation.caller() == CALLER {
            self.note(Act::Unlist, None, &())?;
            self.rows.remove::<Listed>(self.conversation.name());
        }
        Ok(())
    }

    fn list(&mut self, cycle: u64, status: Status) {
        if self.conversation.caller() == CALLER {
            self.rows.put(self.conversation.name(), Listed { cycle, status, since: self.now });
        }
    }
}
