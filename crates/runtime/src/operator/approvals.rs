//! Held calls, and a person's answer to them.

use super::{Judged, Operator, OperatorError, Result, page_size, schema};
use crate::recorded;
use kernel::{Answered, Event, Halt, Millis, Ticket, TicketState, Unanswerable, Waiting};
use ledger::{Order, Scan};
use serde::Serialize;
use std::sync::Arc;
use utoipa::ToSchema;

/// A ticket, with the held call that raised it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Approval {
    pub ticket: String,
    #[schema(value_type = schema::TicketState)]
    pub state: TicketState,
    #[schema(value_type = i64)]
    pub expires: Millis,
    /// The rules that approving it waives.
    pub holds: Vec<String>,
    pub call: Judged,
    pub answer: Option<Answer>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Answer {
    pub approved: bool,
    pub by: String,
    #[schema(value_type = i64)]
    pub at: Millis,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Approvals {
    pub approvals: Vec<Approval>,
    /// The cursor for the next page, or null at the end.
    pub next: Option<String>,
}

impl Operator {
    /// The ids of tickets that await an answer, soonest to expire first, and the cursor for more.
    pub async fn waiting(&self, cursor: Option<&str>, limit: usize) -> Result<(Vec<String>, Option<String>)> {
        let unexpired = Waiting::id_from(self.runtime.now().saturating_add(1));
        let after = cursor.unwrap_or_default().max(&unexpired);
        let mut rows = self.runtime.shared_page::<Waiting>(Some(after), limit.saturating_add(1)).await?;
        let more = rows.len() > limit;
        rows.truncate(limit);
        let next = rows.last().filter(|_| more).map(|(id, _)| id.clone());
        Ok((rows.into_iter().map(|(_, waiting)| waiting.ticket.clone()).collect(), next))
    }

    /// The calls that await an answer, soonest to expire first.
    pub async fn approvals(&self, cursor: Option<&str>, limit: usize) -> Result<Approvals> {
        let (tickets, next) = self.waiting(cursor, page_size(limit)).await?;
        let mut approvals = Vec::with_capacity(tickets.len());
        for ticket in tickets {
            approvals.push(self.approval(&ticket).await?);
        }
        Ok(Approvals { approvals, next })
    }

    /// The tickets that were answered, latest answer first.
    pub async fn answered(&self, cursor: Option<&str>, limit: usize) -> Result<Approvals> {
        let cursor = cursor.map(str::parse).transpose();
        let cursor = cursor.map_err(|_| OperatorError::Invalid("the cursor is not one of this list's".into()))?;
        let kinds = vec![Answered::KIND.to_owned()];
        let scan = Scan { order: Order::NewestFirst, cursor, kinds, limit: page_size(limit), ..Scan::default() };
        let page = self.runtime.ledger().scan(&scan).await?;
        let mut approvals = Vec::new();
        for event in page.events.into_iter().map(recorded) {
            let Some(Answered { ticket, .. }) = event.read()? else { continue };
            let ticket = self.ticket(&ticket).await?;
            // An approval that was withdrawn has two answers, and only the later one stands.
            if ticket.answer.as_ref().is_some_and(|answer| answer.event == event.seq) {
                approvals.push(self.describe(&ticket).await?);
            }
        }
        Ok(Approvals { approvals, next: page.next.map(|position| position.to_string()) })
    }

    /// One ticket, in any state.
    pub async fn approval(&self, ticket: &str) -> Result<Approval> {
        self.describe(&*self.ticket(ticket).await?).await
    }

    /// Lets the call out once, when it is next sent, if it still passes every other rule.
    pub async fn approve(&self, ticket: &str, reason: &str) -> Result<Approval> {
        self.answer(ticket, true, reason).await
    }

    /// Refuses the call, and tells the model `reason`. This also withdraws an approval that is not yet spent.
    pub async fn deny(&self, ticket: &str, reason: &str) -> Result<Approval> {
        self.answer(ticket, false, reason).await
    }

    async fn answer(&self, id: &str, approved: bool, reason: &str) -> Result<Approval> {
        let reason = self.sign(reason)?.to_owned();
        let ticket = self.ticket(id).await?;
        let answered = Answered { ticket: ticket.id.clone(), approved, by: self.name.clone(), reason };
        match self.runtime.transact(&ticket.conversation, |step| step.answer(answered.clone())).await? {
            Ok(ticket) => {
                tracing::info!(ticket = ticket.id, by = self.name, approved, "ticket answered");
                self.describe(&ticket).await
            }
            Err(Unanswerable::Unknown) => Err(OperatorError::unknown("ticket", id)),
            Err(Unanswerable::Closed(state)) => Err(OperatorError::Closed { ticket: id.to_owned(), state }),
        }
    }

    async fn ticket(&self, id: &str) -> Result<Arc<Ticket>> {
        self.runtime.shared(id).await?.ok_or_else(|| OperatorError::unknown("ticket", id))
    }

    async fn describe(&self, ticket: &Ticket) -> Result<Approval> {
        let answer = match &ticket.answer {
            Some(answer) => {
                let answered = self.event(&ticket.conversation, answer.event).await?.read()?;
                let Answered { approved, by, reason, .. } =
                    answered.ok_or_else(|| Halt::corrupt(Answered::KIND, "another kind of event is in its place"))?;
                Some(Answer { approved, by, at: answer.at, reason })
            }
            None => None,
        };
        Ok(Approval {
            ticket: ticket.id.clone(),
            state: ticket.state_at(self.runtime.now()),
            expires: ticket.expires,
            holds: ticket.holds.clone(),
            call: self.decision(&ticket.conversation, ticket.decision).await?,
            answer,
        })
    }
}
