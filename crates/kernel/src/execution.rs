//! Deciding by id, for callers that may send the same request twice.

use crate::decision::{Mode, Settled, Subject};
use crate::gates::Findings;
use crate::rows::{Halt, Row, Scope};
use crate::schema::Proposal;
use crate::step::Step;
use crate::tickets::fingerprint;
use crate::verdict::{Ruling, Verdict};
use serde::{Deserialize, Serialize};
use sprout::{Gate, Unmet};

#[derive(Serialize, Deserialize)]
struct Execution {
    call: String,
    /// `None` while it is held or stopped, since a person can change either.
    settled: Option<Settlement>,
}

#[derive(Serialize, Deserialize)]
struct Settlement {
    ruling: Ruling,
    unmet: Vec<Unmet>,
}

impl Row for Execution {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "execution";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("this id was already used for another tool or other arguments")]
pub struct IdReused;

impl Step<'_> {
    /// Decides a call whose id names one execution. A repeat charges nothing, obeys stop and rejudges a hold.
    /// Exactly one answer for an id allows the call without being marked `repeat`: that is the one to run it on.
    pub fn decide(&mut self, proposal: &Proposal) -> Result<Result<Verdict, IdReused>, Halt> {
        self.catch_up()?;
        let call = fingerprint(&proposal.call);
        let earlier = self.rows.get::<Execution>(&proposal.call.id)?;
        match earlier.as_deref() {
            Some(earlier) if earlier.call != call => return Ok(Err(IdReused)),
            Some(Execution { settled: Some(settlement), .. }) => return self.repeat(proposal, settlement).map(Ok),
            _ => {}
        }
        let mut verdict =
            self.settle_turn(Subject::Call, std::slice::from_ref(proposal), Mode::Enforce, true)?.verdicts.remove(0);
        let open = verdict.ruling == Ruling::Hold || verdict.unmet.iter().any(|unmet| unmet.gate == Gate::Stop);
        let settled = (!open).then(|| Settlement { ruling: verdict.ruling, unmet: verdict.unmet.clone() });
        self.rows.put(&proposal.call.id, Execution { call, settled });
        verdict.repeat = earlier.is_some() && !verdict.is_allowed();
        Ok(Ok(verdict))
    }

    fn repeat(&mut self, proposal: &Proposal, settlement: &Settlement) -> Result<Verdict, Halt> {
        let found = match self.stopped(Some(&proposal.call.tool))? {
            Some(stop) => Findings::refusing(vec![stop]),
            None => Findings { ruling: settlement.ruling, unmet: settlement.unmet.clone(), ..Findings::default() },
        };
        let settled =
            Settled { subject: Subject::Call, mode: Mode::Enforce, of: 1, released: false, by_id: true, repeat: true };
        self.record_decision(settled, 0, proposal, found)
    }
}
