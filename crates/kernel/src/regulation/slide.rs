//! The freeze of a program that `run` hosts. It has no goals or beliefs, so its calls are all that there is to go by.

use super::forecast::STAGE;
use crate::agent::CALLER;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Gate, SettingValue, Unmet};

/// How far behaviour may slide before self-change freezes.
pub const PROFILE_DRIFT: f64 = 0.3;
/// Fewer calls say nothing of how an agent behaves.
pub const LEAST_CALLS: u32 = 20;
const WINDOW: u32 = 100;
const PROFILE: &str = "behaviour-profile";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Slide {
    /// The operator's program. An edit of it starts the count afresh.
    program: String,
    /// A bit for each of the latest calls, set if it was refused or failed.
    bad: u128,
    count: u32,
}

impl Row for Slide {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "slide";
}

impl Step<'_> {
    /// `None` where it is not measured.
    fn slide(&mut self) -> Result<Option<Slide>, Halt> {
        if self.rules.program().stage() != STAGE || self.conversation.caller() != CALLER || !self.uses(PROFILE) {
            return Ok(None);
        }
        let program = self.rules.operators().hash();
        let kept = self.rows.get::<Slide>("")?.filter(|slide| slide.program == program);
        Ok(Some(kept.as_deref().cloned().unwrap_or_else(|| Slide { program: program.to_owned(), ..Slide::default() })))
    }

    pub(crate) fn note_call(&mut self, went_well: bool) -> Result<(), Halt> {
        let Some(before) = self.slide()? else { return Ok(()) };
        let bad = (before.bad << 1 | u128::from(!went_well)) & ((1 << WINDOW) - 1);
        let slide = Slide { bad, count: (before.count + 1).min(WINDOW), program: before.program.clone() };
        if slide != before {
            self.rows.put("", slide);
        }
        Ok(())
    }

    /// Why the program may not change its own code now.
    pub(crate) fn freeze(&mut self) -> Result<Option<Unmet>, Halt> {
        let Some(Slide { bad, count, .. }) = self.slide()? else { return Ok(None) };
        let limit = self.rules.program().setting("profile-drift").and_then(SettingValue::number);
        let (bad, limit) = (bad.count_ones(), limit.unwrap_or(PROFILE_DRIFT));
        Ok((count >= LEAST_CALLS && f64::from(bad) / f64::from(count) > limit).then(|| {
            let message = format!(
                "The agent's code is frozen: {bad} of its last {count} calls were refused or failed. \
                 It thaws once that share is {limit} or less, or the operator edits its file"
            );
            Unmet::new(Gate::Regulation, PROFILE, message)
        }))
    }
}
