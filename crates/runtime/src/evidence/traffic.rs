//! Reads the whole ledger in commit order, which is an order that its decisions could have been made in one by one.

use crate::error::Error;
use crate::stored::recorded;
use kernel::{Conversation, Decision, Event as _, Millis, Recorded};
use ledger::{Event, Ledger, Scan};

const PAGE_EVENTS: usize = 4096;

/// Which traffic to look at.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub caller: Option<String>,
    pub since: Option<Millis>,
}

impl Selection {
    pub(super) fn covers(&self, conversation: &Conversation) -> bool {
        self.caller
            .as_ref()
            .is_none_or(|caller| caller == conversation.caller() || *conversation == Conversation::control())
    }

    pub(super) fn reports(&self, event: &Recorded) -> bool {
        self.since.is_none_or(|since| event.at >= since)
    }
}

/// The events of one transaction.
pub(super) struct Commit {
    pub(super) conversation: Conversation,
    pub(super) events: Vec<Recorded>,
}

/// Splits events into the decisions of one turn, or single other events.
pub(super) fn acts(events: &[Recorded]) -> impl Iterator<Item = &[Recorded]> {
    events.chunk_by(|before, next| before.kind == Decision::KIND && Decision::continues_turn(next))
}

pub(super) struct Traffic<'l> {
    ledger: &'l Ledger,
    /// What is committed after the reading began is left out.
    pub(super) until: u64,
    pub(super) read: u64,
    bodies: bool,
    /// The start of a transaction that the last page cut.
    partial: Vec<Recorded>,
}

impl<'l> Traffic<'l> {
    pub(super) async fn new(ledger: &'l Ledger) -> Result<Self, Error> {
        Ok(Self { ledger, until: ledger.position().await?, read: 0, bodies: true, partial: Vec::new() })
    }

    /// Without bodies, and from about the time `since`, which it finds by bisection.
    pub(super) async fn outline(ledger: &'l Ledger, since: Option<Millis>) -> Result<Self, Error> {
        /// Clocks differ a little, and an event is stamped a while before it is committed.
        const DISORDER: Millis = 3_600_000;
        let mut traffic = Self { bodies: false, ..Self::new(ledger).await? };
        let mut late = traffic.until;
        while let Some(since) = since.filter(|_| late.saturating_sub(traffic.read) > PAGE_EVENTS as u64) {
            let middle = traffic.read.midpoint(late);
            match ledger.scan(&Scan { cursor: Some(middle), limit: 1, ..Scan::default() }).await?.events.first() {
                Some(event) if event.at < since.saturating_sub(DISORDER) => traffic.read = event.commit,
                _ => late = middle,
            }
        }
        Ok(traffic)
    }

    pub(super) async fn next_page(&mut self) -> Result<Option<Vec<Commit>>, Error> {
        if self.read >= self.until {
            return Ok(None);
        }
        let page = self
            .ledger
            .scan(&Scan { cursor: Some(self.read), bodies: self.bodies, limit: PAGE_EVENTS, ..Scan::default() })
            .await?;
        self.read = page.next.unwrap_or(self.until);
        let until = self.until;
        Ok(Some(
            page.events
                .into_iter()
                .filter(|event| event.commit <= until)
                .filter_map(|event| self.gather(event))
                .collect(),
        ))
    }

    fn gather(&mut self, event: Event) -> Option<Commit> {
        let ends = (event.position == event.commit).then(|| Conversation::from_stream(event.stream.clone()));
        self.partial.push(recorded(event));
        ends.map(|conversation| Commit { conversation, events: std::mem::take(&mut self.partial) })
    }
}
