//! Judges the calls of one turn in order on scratch state, and keeps their effects only if the whole turn leaves.

use crate::decision::{Mode, Settled, Subject};
use crate::gates::{Case, Findings};
use crate::origin::Origin;
use crate::reader::{Occasion, Together};
use crate::rows::Halt;
use crate::schema::Proposal;
use crate::step::Step;
use crate::tickets::{Binding, Bindings};
use crate::verdict::{Ruling, Turn, Verdict};
use sprout::{Gate, Unmet};

/// A turn with more calls than this is refused whole.
pub(crate) const MOST_CALLS_IN_A_TURN: usize = 1024;

impl Step<'_> {
    /// Decides the calls that a model proposed together, and records a decision for each.
    pub fn propose(&mut self, proposals: &[Proposal], mode: Mode) -> Result<Turn, Halt> {
        self.settle(Subject::Call, proposals, mode)
    }

    /// What the gates say of one call by itself. Nothing is charged, ticketed or recorded.
    pub fn judge(&mut self, proposal: &Proposal) -> Result<Verdict, Halt> {
        self.catch_up()?;
        let turn = Together::new(std::slice::from_ref(proposal));
        let Findings { ruling, unmet, .. } = self.try_gates(self.case(Subject::Call, Mode::Enforce, &turn, 0))?;
        Ok(Verdict { ruling, tool: proposal.call.tool.clone(), unmet, ticket: None, repeat: false, event: 0 })
    }

    /// Decides a turn about any subject. Replay comes in here.
    pub fn settle(&mut self, subject: Subject, turn: &[Proposal], mode: Mode) -> Result<Turn, Halt> {
        self.settle_turn(subject, turn, mode, false)
    }

    pub(crate) fn settle_turn(
        &mut self,
        subject: Subject,
        turn: &[Proposal],
        mode: Mode,
        by_id: bool,
    ) -> Result<Turn, Halt> {
        self.catch_up()?;
        let mark = self.rows.mark();
        let mut bindings = Bindings::default();
        let mut judged = Vec::with_capacity(turn.len());
        let mut released = true;
        let together = Together::new(turn);
        for nth in 0..turn.len() {
            let case = self.case(subject, mode, &together, nth);
            let (mut found, binding) = self.try_with_tickets(case, &mut bindings)?;
            let leaves = match mode {
                Mode::Enforce => found.ruling == Ruling::Allow,
                Mode::Observe | Mode::Recorded => !found.is_stopped(),
            };
            if leaves {
                self.let_out(case, &mut found)?;
            }
            released &= leaves;
            judged.push((found, binding));
        }
        if !released {
            self.rows.roll_back(mark);
        } else if subject == Subject::Call && !turn.is_empty() {
            self.govern_release(turn)?;
        }

        let settled = Settled { subject, mode, of: turn.len(), released, by_id, repeat: false };
        let mut verdicts = Vec::with_capacity(turn.len());
        for (nth, (mut found, binding)) in judged.into_iter().enumerate() {
            if let Some(binding) = binding.filter(|_| found.ruling == Ruling::Hold) {
                found.ticket = Some(self.hold(binding, &turn[nth].call, &found.unmet, mode)?);
            }
            verdicts.push(self.record_decision(settled, nth, &turn[nth], found)?);
            self.trace(Origin::Model, &turn[nth].call.arguments, self.seq())?;
        }
        Ok(Turn { verdicts, released })
    }

    fn case<'c>(&self, subject: Subject, mode: Mode, turn: &'c Together<'c>, nth: usize) -> Case<'c> {
        let proposal = &turn.proposals[nth];
        let occasion =
            Occasion { tool: &proposal.call.tool, turn: Some(turn), now: self.now, seq: self.seq() + 1 + nth as u64 };
        Case { subject, mode, proposal, occasion, waived: &[] }
    }

    /// Tickets are looked at only once a call is held, so an ordinary call pays nothing for them.
    fn try_with_tickets(
        &mut self,
        case: Case<'_>,
        bindings: &mut Bindings,
    ) -> Result<(Findings, Option<Binding>), Halt> {
        if case.occasion.turn.is_some_and(|turn| turn.proposals.len() > MOST_CALLS_IN_A_TURN) {
            let message = format!("A turn may hold at most {MOST_CALLS_IN_A_TURN} calls");
            return Ok((Findings::refusing(vec![Unmet::new(Gate::Limit, "calls-in-a-turn", message)]), None));
        }
        let found = self.try_gates(case)?;
        if found.ruling != Ruling::Hold {
            return Ok((found, None));
        }
        let mut binding = bindings.next(case.subject, &case.proposal.call);
        let found = if case.mode == Mode::Enforce { self.apply_ticket(case, &mut binding, found)? } else { found };
        Ok((found, Some(binding)))
    }

    fn let_out(&mut self, case: Case<'_>, found: &mut Findings) -> Result<(), Halt> {
        let costs = found.costs.drain(..).filter(|(_, amount)| !amount.is_zero());
        let receipts = costs.map(|(budget, amount)| budget.charge(&mut self.rows, amount, self.now)).collect();
        if let Some(ticket) = &found.ticket {
            self.spend_ticket(ticket)?;
        }
        if case.subject == Subject::Call {
            found.chance = self.predict(&case.proposal.call)?;
            self.run_on_allow(case.occasion, &case.proposal.call)?;
            self.await_result(&case.proposal.call, self.seq() + 1, case.occasion.seq, receipts)?;
        }
        Ok(())
    }
}
