//! The `loop` gate.

use super::cycles::Stall;
use super::fingerprint::CallPrint;
use super::governed::Governed;
use crate::input::{Call, Millis};
use crate::rows::Halt;
use crate::step::Step;
use sprout::{Gate, Unmet};

/// Some doors never hear from a user, so a stop lets one more try out after this long.
const STOP_LASTS: Millis = 5 * 60 * 1000;

impl Step<'_> {
    /// Why a call, or given none a model request, would only go round a loop again.
    pub(crate) fn looping(&mut self, call: Option<&Call>) -> Result<Option<Unmet>, Halt> {
        let is_troubled =
            |governed: &Governed| governed.troubled_at.is_some_and(|at| self.now < at.saturating_add(STOP_LASTS));
        let Some(governed) =
            self.rows.get::<Governed>("")?.filter(|governed| !governed.only_watched && is_troubled(governed))
        else {
            return Ok(None);
        };
        Ok(match call {
            Some(call) => governed
                .cycles
                .bars(CallPrint::of(call))
                .map(|stall| refusal(stall, "Try something different, or say what is in the way")),
            None => governed.cycles.stall().map(|stall| refusal(stall, "Send a message to go on")),
        })
    }
}

fn refusal(stall: Stall, next: &str) -> Unmet {
    let (rule, cause) = match stall {
        Stall::Failing { failures } => {
            ("repeated-failure", format!("{failures} tool calls failed without any progress"))
        }
        Stall::Unchanged { times } => ("no-progress", format!("the same step gave the same result {times} times")),
    };
    Unmet::new(Gate::Loop, rule, format!("A loop was stopped: {cause}. {next}."))
}
