//! Joins the governor to a conversation. The appraiser and the loop detector read text and give numbers; the
//! controller turns those into a posture. Both readers can be fooled, so all that they can do is restrict.

mod cycles;
mod dialogue;
mod failure;
mod fingerprint;
mod governed;
mod levels;
mod loop_gate;
mod sketch;
mod steering;

pub use levels::Levels;
pub use steering::{Steered, Steering, Temperature, note};

use crate::event::Event;
use crate::input::{Call, Outcome, Role};
use crate::messages::Message;
use crate::rows::Halt;
use crate::schema::Proposal;
use crate::scratch::Scratch;
use crate::step::Step;
use fingerprint::{CallPrint, Print, mix, text_hash};
use governed::Governed;
use governor::Posture;
use serde::{Deserialize, Serialize};
use sprout::Ambient;
use std::sync::Arc;

/// The governor began or ceased to steer and stop this conversation. It measures it either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Governing {
    pub on: bool,
}

impl Event for Governing {
    const KIND: &'static str = "governing";
}

/// What a rule reads as `posture`.
pub(crate) fn posture(rows: &mut Scratch<'_>) -> Result<Posture, Halt> {
    Ok(rows
        .get::<Governed>("")?
        .map(|governed| governed.recalled.unwrap_or(governed.state.posture()))
        .unwrap_or_default())
}

impl Step<'_> {
    /// The posture for the next model call.
    pub fn posture(&mut self) -> Result<Posture, Halt> {
        posture(&mut self.rows)
    }

    pub fn levels(&mut self) -> Result<Levels, Halt> {
        Ok(Levels::of(&*self.governed()?))
    }

    /// The governor is on unless this turns it off. Only a change is recorded.
    pub fn set_governed(&mut self, on: bool) -> Result<(), Halt> {
        if self.governed()?.only_watched == on {
            self.govern(|governed| {
                governed.only_watched = !on;
                Ok(())
            })?;
            self.record(Governing { on })?;
        }
        Ok(())
    }

    fn governed(&mut self) -> Result<Arc<Governed>, Halt> {
        Ok(self.rows.get("")?.unwrap_or_default())
    }

    /// Gives the levels that follow, for the event's record.
    fn govern(&mut self, change: impl FnOnce(&mut Governed) -> Result<(), Halt>) -> Result<Option<Levels>, Halt> {
        let mut governed = Arc::unwrap_or_clone(self.governed()?);
        change(&mut governed)?;
        let levels = Levels::of(&governed);
        self.rows.put("", governed);
        Ok(Some(levels).filter(|levels| *levels != Levels::AT_REST))
    }

    /// Fills in the levels that follow a message, and a user's appraisal unless the message came with one.
    pub(crate) fn govern_message(&mut self, message: &mut Message) -> Result<(), Halt> {
        let now = self.now;
        // Tone and wording move only the posture, which no verdict depends on unless a rule reads it.
        let wording = if self.is_kept || self.rules.program().reads(Ambient::Posture) { &message.text[..] } else { "" };
        message.levels = match message.role {
            _ if message.reminder => None,
            Role::Operator => None,
            // A host's reminder comes beside results, and must not end a stop.
            Role::User if appraiser::is_from_host(&message.text) => self.govern(|_| Ok(()))?,
            Role::User => {
                let appraisal = *message.appraisal.get_or_insert_with(|| appraiser::appraise(wording));
                self.govern(|governed| governed.user_spoke(wording, appraisal))?
            }
            Role::Model => self.govern(|governed| governed.model_spoke(text_hash(&message.text), wording, now))?,
        };
        Ok(())
    }

    pub(crate) fn govern_release(&mut self, turn: &[Proposal]) -> Result<(), Halt> {
        let output = turn.iter().map(|proposal| CallPrint::as_written(&proposal.call)).fold(0, mix);
        self.govern(|governed| {
            governed.produced(output);
            Ok(())
        })
        .map(drop)
    }

    pub(crate) fn govern_result(&mut self, call: &Call, outcome: Outcome, text: &str) -> Result<Option<Levels>, Halt> {
        let (now, polls) = (self.now, self.rules.program().tool(&call.tool).is_some_and(|tool| tool.polls));
        self.govern(|governed| match outcome {
            Outcome::Unknown if text.is_empty() => Ok(()),
            _ => governed.tool_answered(Print::of(call, text, outcome == Outcome::Failed), polls, now),
        })
    }

    pub(crate) fn govern_fork(&mut self) -> Result<(), Halt> {
        let now = self.now;
        self.govern(|governed| governed.asked_again(now)).map(drop)
    }

    /// While facts are derived again, handlers must read the posture that held then. `None` returns to the present.
    pub(crate) fn recall_posture(&mut self, posture: Option<Posture>) -> Result<(), Halt> {
        if self.rules.program().reads(Ambient::Posture) {
            self.govern(|governed| {
                governed.recalled = posture;
                Ok(())
            })?;
        }
        Ok(())
    }
}
