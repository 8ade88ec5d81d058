//! Takes in a recording with one thing changed: its rules, for `backtest`, or its proposer, for a skill's shadow run.

use crate::decision::{Mode, Subject};
use crate::event::Recorded;
use crate::redo::{Input, Needs, RecordedTurn};
use crate::rows::Halt;
use crate::schema::Proposal;
use crate::step::Step;
use crate::verdict::Turn;

/// A turn to judge, and whether the recording shows it to have run.
#[derive(Clone, Copy)]
pub struct Retried<'r> {
    pub subject: Subject,
    pub proposals: &'r [Proposal],
    pub mode: Mode,
    pub ran: bool,
}

impl<'r> From<&'r RecordedTurn> for Retried<'r> {
    fn from(turn: &'r RecordedTurn) -> Self {
        let first = turn.first();
        Self { subject: first.subject, proposals: turn.proposals(), mode: first.mode, ran: first.released }
    }
}

impl Input {
    /// How an event other than a decision is taken in by rules that need not be its own, if it can be.
    pub fn to_follow(event: &Recorded) -> Option<&'static Self> {
        Self::of_kind(&event.kind).filter(|input| input.needs != Needs::ItsRules)
    }
}

impl Step<'_> {
    /// Judges a turn, and then follows the recording whatever the verdict: calls that ran count, and no others.
    pub fn retry(&mut self, Retried { subject, proposals, mode, ran }: Retried<'_>) -> Result<Turn, Halt> {
        self.catch_up()?;
        let (mark, events, tallies) = self.rehearsal();
        let retried = self.settle(subject, proposals, mode)?;
        if retried.released && !ran {
            self.rows.roll_back(mark);
        } else if ran && !retried.released {
            // The calls keep their numbers, by which later events name them.
            self.take_back((self.rows.mark(), events, tallies));
            self.settle(subject, proposals, Mode::Recorded)?;
        }
        Ok(retried)
    }
}
