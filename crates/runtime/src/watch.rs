//! Waiting for an operator's act. One made in this process is seen at once; one made elsewhere, at the next look.

use crate::error::Error;
use crate::runtime::Runtime;
use kernel::{Conversation, Key, Row, Stop, Stops, Stored, Ticket, TicketState, Waiting};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::timeout;

const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Watch {
    stops: Notify,
    tickets: Notify,
    /// When stops were last read from the ledger, so that a thousand waiters make one read between them.
    stops_read: AtomicI64,
}

impl Watch {
    pub(crate) fn moved(&self, key: &Key) {
        match key.split('/').next() {
            Some(Stops::TABLE) => self.stops.notify_waiters(),
            Some(Ticket::TABLE | Waiting::TABLE) => self.tickets.notify_waiters(),
            _ => {}
        }
    }
}

impl Runtime {
    /// Resolves once the conversation is stopped. Race it against work in flight.
    pub async fn until_stopped(&self, conversation: &Conversation) -> Stop {
        loop {
            let _woken_or_due = timeout(LOOK_EVERY, self.watch().stops.notified()).await;
            // If the ledger cannot be read, the commit that ends the work will fail and say why.
            let stops = self.recent_stops().await.unwrap_or_default().unwrap_or_default();
            if let Some(stop) = stops.covering(conversation, None) {
                return stop.clone();
            }
        }
    }

    async fn recent_stops(&self) -> Result<Option<Arc<Stops>>, Error> {
        let (now, read) = (self.now(), &self.watch().stops_read);
        let recent = now.abs_diff(read.load(Ordering::Relaxed)) < LOOK_EVERY.as_millis() as u64;
        match self.shared_rows().get(&Stops::key("")).filter(|_| recent) {
            Some(cached) => Ok(cached.row.map(Stored::read).transpose()?),
            None => {
                read.store(now, Ordering::Relaxed);
                self.shared("").await
            }
        }
    }

    /// Resolves once the ticket is no longer pending, or at once if there is none. Put a timeout around it.
    pub async fn until_answered(&self, ticket: &str) -> Result<Option<Arc<Ticket>>, Error> {
        loop {
            match self.shared::<Ticket>(ticket).await? {
                Some(ticket) if ticket.state_at(self.now()) == TicketState::Pending => {
                    self.until_tickets_may_move().await
                }
                settled => return Ok(settled),
            }
        }
    }

    /// Resolves when this process moves a ticket, or when it is time to look for another's move.
    pub async fn until_tickets_may_move(&self) {
        let _woken_or_due = timeout(LOOK_EVERY, self.watch().tickets.notified()).await;
    }
}
