//! The `regulation` gate. Protected targets and the circuit breaker bind at every door; a hosted agent adds what its
//! own state has against a call.

mod clauses;
mod forecast;
mod objections;
mod slide;

pub use forecast::{Forecast, Tolerances};
pub(crate) use objections::Objected;
pub use objections::{HOSTED, Objection, is_protected};
pub use slide::{LEAST_CALLS, PROFILE_DRIFT};

use crate::gates::{Case, Findings};
use crate::rows::Halt;
use crate::step::Step;
use crate::verdict::Ruling;
use serde::{Deserialize, Serialize};
use sprout::{Gate, Polarity, Tool, Unmet};

/// What a call can do to the world.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    #[default]
    Read,
    Write,
    Irreversible,
}

impl Effect {
    pub fn of(tool: &Tool) -> Self {
        match tool.polarity {
            Polarity::Neutral => Self::Read,
            Polarity::Destructive if tool.undo.is_none() => Self::Irreversible,
            Polarity::Constructive | Polarity::Destructive => Self::Write,
        }
    }
}

impl Step<'_> {
    /// It can only make a verdict stricter.
    pub(crate) fn regulate(&mut self, case: Case<'_>, found: &mut Findings) -> Result<(), Halt> {
        let call = &case.proposal.call;
        if found.unmet.iter().any(|unmet| matches!(unmet.gate, Gate::Declared | Gate::Arguments)) {
            return Ok(());
        }
        let mut objections = self.objected(case.occasion.seq)?;
        objections.extend(self.guard_targets(call)?);
        objections.extend(self.break_circuit(call)?);
        for Objection { ruling, rule, message } in objections {
            // Nobody is asked to approve what is refused anyway.
            if ruling == Ruling::Refuse || !(found.ruling == Ruling::Refuse || case.waived.contains(&rule)) {
                found.ruling = found.ruling.max(ruling);
                found.unmet.push(Unmet::new(Gate::Regulation, rule, message));
            }
        }
        Ok(())
    }

    /// Runs `work` and keeps nothing that it did.
    pub fn rehearse<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<T, Halt> {
        self.catch_up()?;
        let start = self.rehearsal();
        let answer = work(self)?;
        self.take_back(start);
        Ok(answer)
    }
}
