//! A held batch waits whole for its tickets, and a task may wait with it.

use super::agenda::Ready;
use super::batch::Batch;
use super::fate::Fate;
use super::pending::{Condition, Pending, identity};
use super::{Met, refusal};
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use crate::tickets::{Ticket, TicketState};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sprout::{Effect, Gate, Unmet};

/// What became of the batch that a ticket held. It is kept until the cycle ends.
#[derive(Clone, Serialize, Deserialize)]
struct Awaited {
    batch: String,
    /// The tickets that it last waited for. One that expires while a task waits is raised again.
    tickets: Vec<String>,
    ended: Option<(Fate, Vec<Unmet>)>,
}

impl Row for Awaited {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "awaited";
}

fn parked_id(effects: &[Effect]) -> String {
    identity(&["held"], effects)
}

impl Step<'_> {
    pub(super) fn park(&mut self, batch: &Batch, tickets: Vec<String>) -> Result<Met<()>, Halt> {
        let id = parked_id(&batch.effects);
        let until = Condition::Approved(tickets.clone());
        let mut pending = match self.join_pending(&id, &batch.task, &batch.effects, until.clone())? {
            Ok(pending) => Pending { until, ..pending },
            Err(unmet) => return Ok(Err(unmet)),
        };
        pending.awaited.extend(batch.awaited.iter().chain(&tickets).cloned());
        pending.awaited.sort();
        pending.awaited.dedup();
        if self.is_live(&batch.task)? || !batch.awaited.is_empty() {
            for ticket in &pending.awaited {
                self.rows.put(ticket, Awaited { batch: id.clone(), tickets: tickets.clone(), ended: None });
            }
        }
        self.rows.put(&id, pending);
        Ok(Ok(()))
    }

    /// A batch was released. If it is one that was parked, this is its one firing.
    pub(super) fn unpark(&mut self, batch: &Batch) -> Result<Option<Vec<String>>, Halt> {
        if !batch.parks {
            return Ok(None);
        }
        let id = parked_id(&batch.effects);
        let Some(parked) = self.rows.get::<Pending>(&id)? else { return Ok(None) };
        self.rows.remove::<Pending>(&id);
        Ok(Some(parked.awaited.clone()))
    }

    pub(super) fn tickets_ready(&mut self, tickets: &[String]) -> Result<Ready, Halt> {
        let (mut unanswered, mut expires) = (false, Millis::MAX);
        for id in tickets {
            match self.rows.get::<Ticket>(id)?.map(|ticket| (ticket.state_at(self.now), ticket.expires)) {
                Some((state @ (TicketState::Pending | TicketState::Approved), at)) => {
                    unanswered |= state == TicketState::Pending;
                    expires = expires.min(at);
                }
                _ => return Ok(Ready::Now),
            }
        }
        Ok(if unanswered { Ready::At(expires) } else { Ready::Now })
    }

    /// Whether a ticket expired with no task left to want the answer.
    pub(super) fn has_lapsed(&mut self, pending: &Pending, tickets: &[String]) -> Result<bool, Halt> {
        let mut expired = false;
        for id in tickets {
            expired |= self.rows.get::<Ticket>(id)?.is_none_or(|ticket| self.now >= ticket.expires);
        }
        let calling = self.calling(&pending.task)?;
        let names_it = |arguments: &str| pending.awaited.iter().any(|ticket| arguments.contains(ticket));
        Ok(expired && !calling.is_some_and(|call| names_it(&call.arguments)))
    }

    pub(super) fn tell_fate(&mut self, tickets: &[String], fate: Fate, unmet: &[Unmet]) -> Result<(), Halt> {
        for ticket in tickets {
            if let Some(awaited) = self.rows.get::<Awaited>(ticket)? {
                self.rows.put(ticket, Awaited { ended: Some((fate, unmet.to_vec())), ..Awaited::clone(&awaited) });
            }
        }
        Ok(())
    }

    /// An answer that came in time counts, even if the agent wakes after the deadline.
    pub(super) fn approval_ready(&mut self, ticket: &str, deadline: Millis) -> Result<Ready, Halt> {
        let Some(awaited) = self.rows.get::<Awaited>(ticket)?.filter(|awaited| awaited.ended.is_none()) else {
            return Ok(Ready::Now);
        };
        let parked = self.rows.get::<Pending>(&awaited.batch)?.is_some();
        let unanswered = parked && self.tickets_ready(&awaited.tickets)? != Ready::Now;
        Ok(if unanswered { Ready::by(deadline, self.now) } else { Ready::At(Millis::MAX) })
    }

    /// Past its deadline the batch is withdrawn, so that a late approval cannot fire it beside the fallback.
    pub(super) fn approval(&mut self, ticket: &str) -> Result<Met<String>, Halt> {
        let Some(awaited) = self.rows.get::<Awaited>(ticket)? else {
            return Ok(refusal(Gate::Arguments, "ticket", "No batch of this cycle was held under that ticket"));
        };
        if let Some(parked) = self.rows.get::<Pending>(&awaited.batch)?.filter(|_| awaited.ended.is_none()) {
            self.drop_pending(&awaited.batch, &parked, Fate::Withdrawn, &[])?;
        }
        let (fate, unmet) = awaited.ended.clone().unwrap_or((Fate::Expired, Vec::new()));
        let mut reason = String::new();
        for ticket in &awaited.tickets {
            reason += &self.reason_for(ticket)?;
        }
        let answer = json!({"fate": fate, "reason": reason, "unmet": super::children::unmet_json(&unmet)});
        Ok(Ok(answer.to_string()))
    }

    pub(super) fn forget_fates(&mut self) -> Result<(), Halt> {
        self.rows.remove_all::<Awaited>("")
    }
}
