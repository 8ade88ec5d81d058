//! Tickets: a person's answer to a hold. One binds a conversation, a tool, canonical arguments and the holds that
//! raised it. It expires, and is spent by the one call that it lets out.

use crate::decision::{Mode, Subject, plain_name};
use crate::event::Event;
use crate::gates::{Case, Findings};
use crate::input::{Call, Conversation, Millis};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use crate::verdict::Ruling;
use serde::{Deserialize, Serialize};
use sprout::Unmet;
use std::collections::BTreeMap;
use std::sync::Arc;

const ID_DIGITS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketState {
    Pending,
    Approved,
    Denied,
    Spent,
    /// The call came back held by further rules, and a new ticket covers them all.
    Replaced,
    /// Never stored: see [`Ticket::state_at`].
    Expired,
}

impl TicketState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Spent => "spent",
            Self::Replaced => "replaced",
            Self::Expired => "expired",
        }
    }
}

/// The call itself is in the event `decision` of `conversation`, where it can be erased.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    pub conversation: Conversation,
    pub decision: u64,
    pub tool: String,
    /// The rules that approving it waives.
    pub holds: Vec<String>,
    pub raised: Millis,
    pub expires: Millis,
    state: TicketState,
    pub answer: Option<Answer>,
}

impl Row for Ticket {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "ticket";
}

impl Ticket {
    pub fn state_at(&self, now: Millis) -> TicketState {
        let open = matches!(self.state, TicketState::Pending | TicketState::Approved);
        if open && now >= self.expires { TicketState::Expired } else { self.state }
    }

    /// Its id among the [`Waiting`] rows, which therefore lie in order of expiry.
    fn waiting_id(&self) -> String {
        format!("{}/{}", Waiting::id_from(self.expires), self.id)
    }
}

/// Who answered a ticket, and the event that records it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub by: String,
    pub at: Millis,
    pub event: u64,
}

/// Lists an unanswered ticket, so that the inbox need not read every ticket there has ever been.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiting {
    pub ticket: String,
}

impl Waiting {
    /// Rows after this id have not expired at `now`.
    pub fn id_from(now: Millis) -> String {
        format!("{now:020}")
    }
}

impl Row for Waiting {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "waiting";
}

/// The latest ticket for one exact call of a conversation.
#[derive(Serialize, Deserialize)]
struct Held(String);

impl Row for Held {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "held";
}

/// The reason given with a ticket's answer. It may quote the user, so it is erased with the conversation.
#[derive(Serialize, Deserialize)]
struct Reason(String);

impl Row for Reason {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "reason";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answered {
    pub ticket: String,
    pub approved: bool,
    pub by: String,
    #[serde(skip)]
    pub reason: String,
}

impl Event for Answered {
    const KIND: &'static str = "answer";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.reason]
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unanswerable {
    #[error("there is no such ticket")]
    Unknown,
    #[error("the ticket is already {}", .0.as_str())]
    Closed(TicketState),
}

/// Names one exact call, whatever the order of its keys or the spelling of its numbers.
pub fn fingerprint(call: &Call) -> String {
    let canonical = sprout::canonical_json(&call.arguments);
    crate::digest(&[&call.tool, canonical.as_deref().unwrap_or(&call.arguments)])
}

/// Equal calls in one turn would run once each, so each needs a ticket of its own.
#[derive(Default)]
pub(crate) struct Bindings(BTreeMap<String, usize>);

pub(crate) struct Binding {
    id: String,
    /// The ticket that the call already has, if it is still pending or approved.
    open: Option<Arc<Ticket>>,
}

impl Bindings {
    pub(crate) fn next(&mut self, subject: Subject, call: &Call) -> Binding {
        let exact = match subject {
            Subject::Call => fingerprint(call),
            Subject::Reply | Subject::Model => format!("{}-{}", call.tool, crate::digest(&[&call.arguments])),
        };
        let count = self.0.entry(exact.clone()).or_default();
        *count += 1;
        Binding { id: format!("{exact}/{count}"), open: None }
    }
}

impl Step<'_> {
    /// Run this on the ticket's own conversation. An approval may be withdrawn, by denying it, until it is spent.
    pub fn answer(&mut self, answered: Answered) -> Result<Result<Ticket, Unanswerable>, Halt> {
        let ticket = self.rows.get::<Ticket>(&answered.ticket)?;
        let Some(ticket) = ticket.filter(|ticket| ticket.conversation == *self.conversation) else {
            return Ok(Err(Unanswerable::Unknown));
        };
        let state = match (ticket.state_at(self.now), answered.approved) {
            (TicketState::Pending, true) => TicketState::Approved,
            (TicketState::Pending | TicketState::Approved, false) => TicketState::Denied,
            (closed, _) => return Ok(Err(Unanswerable::Closed(closed))),
        };
        self.rows.put(&ticket.id, Reason(answered.reason.clone()));
        self.tally("answer", state.as_str(), 1);
        let answer = Answer { by: answered.by.clone(), at: self.now, event: self.record(answered)? };
        self.wake()?;
        Ok(Ok(self.move_ticket(Ticket { answer: Some(answer), ..Ticket::clone(&ticket) }, state)))
    }

    /// The reason that came with the answer to one of this conversation's tickets.
    pub fn reason_for(&mut self, ticket: &str) -> Result<String, Halt> {
        Ok(self.rows.get::<Reason>(ticket)?.map(|reason| reason.0.clone()).unwrap_or_default())
    }

    /// Takes a held call's ticket into account. An approved one reruns every gate and waives only its own holds.
    pub(crate) fn apply_ticket(
        &mut self,
        case: Case<'_>,
        binding: &mut Binding,
        held: Findings,
    ) -> Result<Findings, Halt> {
        let latest = self.rows.get::<Held>(&binding.id)?;
        let ticket = latest.map(|latest| self.rows.get::<Ticket>(&latest.0)).transpose()?.flatten();
        let Some(ticket) = ticket.filter(|ticket| self.now < ticket.expires) else { return Ok(held) };
        match ticket.state {
            TicketState::Pending => {
                binding.open = Some(ticket);
                Ok(held)
            }
            TicketState::Approved => {
                let mut found = self.try_gates(Case { waived: &ticket.holds, ..case })?;
                found.ticket = (found.ruling == Ruling::Allow).then(|| ticket.id.clone());
                binding.open = Some(ticket);
                Ok(found)
            }
            TicketState::Denied => {
                let reason = self.reason_for(&ticket.id)?;
                let denial = format!("A person was asked, and denied it. {reason}");
                let denied =
                    |unmet: Unmet| Unmet { message: format!("{} {}", unmet.message, denial.trim_end()), ..unmet };
                Ok(Findings { saw: held.saw, ..Findings::refusing(held.unmet.into_iter().map(denied).collect()) })
            }
            TicketState::Spent | TicketState::Replaced | TicketState::Expired => Ok(held),
        }
    }

    /// Gives the held call its ticket. The decision that records the hold must be the next event.
    pub(crate) fn hold(&mut self, binding: Binding, call: &Call, unmet: &[Unmet], mode: Mode) -> Result<String, Halt> {
        let mut holds: Vec<String> = unmet.iter().map(|unmet| unmet.rule.clone()).collect();
        if let Some(open) = binding.open {
            if open.state == TicketState::Pending && holds.iter().all(|rule| open.holds.contains(rule)) {
                return Ok(open.id.clone());
            }
            holds.extend(open.holds.iter().cloned());
            self.move_ticket(Ticket::clone(&open), TicketState::Replaced);
        }
        holds.sort();
        holds.dedup();
        let decision = self.seq() + 1;
        let digest = crate::digest(&[self.conversation.stream(), &decision.to_string(), &binding.id]);
        let id = format!("tk_{}", &digest[..ID_DIGITS]);
        // Where verdicts are not enforced the call has left, and there is nothing to ask a person.
        if mode == Mode::Enforce {
            let ticket = Ticket {
                id: id.clone(),
                conversation: self.conversation.clone(),
                decision,
                tool: plain_name(&call.tool).into_owned(),
                holds,
                raised: self.now,
                expires: self.now.saturating_add(self.rules.ticket_lifetime),
                state: TicketState::Pending,
                answer: None,
            };
            self.rows.put(&binding.id, Held(id.clone()));
            self.rows.put(&ticket.waiting_id(), Waiting { ticket: id.clone() });
            self.rows.put(&id, ticket);
        }
        Ok(id)
    }

    pub(crate) fn spend_ticket(&mut self, id: &str) -> Result<(), Halt> {
        if let Some(ticket) = self.rows.get::<Ticket>(id)? {
            self.move_ticket(Ticket::clone(&ticket), TicketState::Spent);
        }
        Ok(())
    }

    /// Nothing waits for the ticket any longer, so it expires now.
    pub(crate) fn withdraw_ticket(&mut self, id: &str) -> Result<(), Halt> {
        let is_open =
            |ticket: &Arc<Ticket>| matches!(ticket.state_at(self.now), TicketState::Pending | TicketState::Approved);
        if let Some(ticket) = self.rows.get::<Ticket>(id)?.filter(is_open) {
            self.rows.remove::<Waiting>(&ticket.waiting_id());
            self.rows.put(id, Ticket { expires: self.now, ..Ticket::clone(&ticket) });
        }
        Ok(())
    }

    fn move_ticket(&mut self, ticket: Ticket, state: TicketState) -> Ticket {
        if ticket.state == TicketState::Pending {
            self.rows.remove::<Waiting>(&ticket.waiting_id());
        }
        let moved = Ticket { state, ..ticket };
        self.rows.put(&moved.id, moved.clone());
        moved
    }
}
