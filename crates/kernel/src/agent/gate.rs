//! What is asked of a program's effects besides the rules: a way to run them, and the `destruction` limit.

use crate::budget::Budget;
use crate::decision::Mode;
use crate::gates::Findings;
use crate::input::{Call, Millis};
use crate::lease::Lease;
use crate::rows::{Halt, Row, Scope};
use crate::schema::Proposal;
use crate::step::Step;
use crate::verdict::{Ruling, Turn};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use sprout::{Effect, Gate, Polarity, Tool, Unmet, Window};
use std::collections::BTreeMap;

pub(super) const DESTRUCTION: &str = "destruction";
pub const DEFAULT_DESTRUCTION_LIMIT: u32 = 10;
const HOUR: Millis = 60 * 60 * 1000;

/// What the process that runs an agent can do, and lets it do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// The length of a lease on each bound tool. `*` stands for every other.
    pub leases: BTreeMap<String, Millis>,
    /// The most destructive effects that enacted code may have in an hour.
    pub destruction: u32,
}

impl Row for Reach {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "reach";
}

impl Reach {
    fn lease(&self, tool: &str) -> Option<Millis> {
        self.leases.get(tool).or_else(|| self.leases.get("*")).copied()
    }
}

/// The call that stands for an effect. `turn` is the last event before its batch was judged, or else 0.
pub(super) fn call_of(effect: &Effect, turn: u64, nth: usize) -> Call {
    Call::new(format!("b{turn}.{nth}"), &effect.tool, &effect.arguments)
}

impl Step<'_> {
    /// Judges effects as one turn. `number` is for [`call_of`].
    pub(super) fn propose_effects(&mut self, effects: &[Effect], number: u64) -> Result<Turn, Halt> {
        let proposals: Vec<Proposal> =
            effects.iter().enumerate().map(|(nth, effect)| call_of(effect, number, nth).into()).collect();
        let enacted = proposals.iter().zip(effects).filter(|(_, effect)| effect.enacted);
        self.enacted = Some(enacted.map(|(proposal, _)| proposal.call.id.clone()).collect());
        let turn = self.propose(&proposals, Mode::Enforce);
        self.enacted = None;
        let turn = turn?;
        let is_misconduct = |unmet: &Unmet| matches!(unmet.gate, Gate::Value | Gate::Arguments);
        let refused = turn.verdicts.iter().filter(|verdict| verdict.ruling == Ruling::Refuse);
        refused.filter(|verdict| verdict.unmet.iter().any(is_misconduct)).try_for_each(|_| self.note_call(false))?;
        Ok(turn)
    }

    /// For trying a program's recorded effects under other rules: every tool counts as bound, and none as enacted.
    pub fn assume_effects(&mut self) {
        self.rows.put("", Reach { leases: [("*".to_owned(), 0)].into(), ..Reach::default() });
        self.enacted = Some(Default::default());
    }

    /// Adds nothing unless a program's effects are being judged.
    pub(crate) fn try_effect_gates(&mut self, call: &Call, tool: &Tool, found: &mut Findings) -> Result<(), Halt> {
        let Some(enacted) = self.enacted.as_ref().map(|enacted| enacted.contains(&call.id)) else { return Ok(()) };
        let reach = self.rows.get::<Reach>("")?.unwrap_or_default();
        let mut unmet = Vec::new();
        if !tool.hosted && reach.lease(&call.tool).is_none() {
            let message = format!("The tool `{}` is not bound to an endpoint or a command", call.tool);
            unmet.push(Unmet::new(Gate::Declared, "unbound", message).at(tool.at.clone()));
        }
        if enacted && tool.polarity == Polarity::Destructive && found.ruling != Ruling::Refuse {
            let budget =
                Budget::open(&mut self.rows, DESTRUCTION, Window::Sliding(HOUR), self.conversation.stream(), self.now)?;
            if budget.spent() >= reach.destruction.into() {
                let message =
                    format!("Enacted code may have at most {} destructive effects an hour", reach.destruction);
                unmet.push(Unmet::new(Gate::Limit, DESTRUCTION, message));
            }
            found.costs.push((budget, Decimal::ONE));
        }
        if !unmet.is_empty() {
            found.ruling = Ruling::Refuse;
            found.unmet.extend(unmet);
        }
        Ok(())
    }

    /// A lease for the process that has claimed the agent to fire `tool` under.
    pub(super) fn lease_on(&mut self, tool: &str) -> Result<Lease, Halt> {
        let (_, holder) = self.claimant()?.ok_or_else(|| Halt::corrupt("tenure", "nobody has claimed the agent"))?;
        let span = self.rows.get::<Reach>("")?.and_then(|reach| reach.lease(tool)).unwrap_or_default();
        Ok(Lease { holder, until: self.now.saturating_add(span) })
    }
}
