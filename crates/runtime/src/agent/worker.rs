//! Runs the agents of one deployment as they fall due. Any number of workers may share a ledger.

use super::Host;
use crate::error::Error;
use kernel::agent::Due;
use kernel::{Conversation, Millis, Row, Stored};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use tokio::task::JoinSet;

/// An idle worker makes one indexed read this often, however many agents are asleep.
const IDLE_LOOK: Duration = Duration::from_millis(500);
/// An agent that could not be run is left alone this long, so that it holds up no other.
const AFTER_AN_ERROR: Millis = 5_000;
const PAGE: usize = 128;

#[derive(Default)]
struct Shift {
    visits: JoinSet<(Conversation, Result<(), Error>)>,
    busy: BTreeSet<Conversation>,
    /// Until when.
    shunned: BTreeMap<Conversation, Millis>,
}

impl Shift {
    /// Waits for a visit to end, and takes any others that have. Never resolves if there is none.
    async fn ended(&mut self, now: impl Fn() -> Millis) -> Result<(), Error> {
        let Some(first) = self.visits.join_next().await else { return std::future::pending().await };
        let mut outcome = Ok(());
        for ended in std::iter::once(first).chain(std::iter::from_fn(|| self.visits.try_join_next())) {
            let (agent, visited) = ended.map_err(|_| Error::Panicked)?;
            self.busy.remove(&agent);
            if visited.is_err() {
                self.shunned.insert(agent, now() + AFTER_AN_ERROR);
                outcome = visited;
            }
        }
        outcome
    }
}

impl Host {
    /// Works until the host closes, on at most `at_once` agents at a time. It outlasts errors of the ledger.
    pub async fn work(&self, at_once: usize) {
        let mut shift = Shift::default();
        while !self.closing.is_cancelled() {
            let next = self.fill(&mut shift, at_once).await.unwrap_or_else(|error| {
                tracing::error!(%error, "cannot look for agents that are due");
                None
            });
            let wait =
                next.map(|at| Duration::from_millis(at.saturating_sub(self.runtime().now()).max(1).unsigned_abs()));
            tokio::select! {
                biased;
                ended = shift.ended(|| self.runtime().now()) => {
                    ended.unwrap_or_else(|error| tracing::error!(%error, "an agent could not be run, and will be tried again"));
                }
                () = self.pause(wait.map_or(IDLE_LOOK, |wait| wait.min(IDLE_LOOK))) => {}
            }
        }
        shift.visits.join_all().await;
    }

    /// Works until no agent is due, and gives the time at which the next one is.
    pub async fn work_due(&self, at_once: usize) -> Result<Option<Millis>, Error> {
        let mut shift = Shift::default();
        let outcome = loop {
            match self.fill(&mut shift, at_once).await {
                Ok(_) if !shift.busy.is_empty() => {}
                idle => break idle,
            }
            if let Err(error) = shift.ended(|| self.runtime().now()).await {
                break Err(error);
            }
        };
        shift.visits.join_all().await;
        outcome
    }

    /// Visits agents that are due, as far as there is room. Gives the time of the first that is not yet.
    async fn fill(&self, shift: &mut Shift, at_once: usize) -> Result<Option<Millis>, Error> {
        let (now, prefix) = (self.runtime().now(), format!("{}/{}/", Due::TABLE, self.queue()));
        shift.shunned.retain(|_, until| *until > now);
        let mut after = None;
        while shift.busy.len() < at_once && !self.closing.is_cancelled() {
            let wanted = if after.is_some() { PAGE } else { (at_once - shift.busy.len()).min(PAGE) };
            let page = self.runtime().ledger().shared_rows(&prefix, after.as_deref(), wanted).await?;
            let is_last = page.len() < wanted;
            for (key, row) in page {
                let Due { agent, at } = Due::clone(&*Stored::from_bytes(row.bytes).read::<Due>()?);
                if at > now {
                    return Ok(Some(at));
                }
                if shift.busy.len() < at_once && !shift.shunned.contains_key(&agent) && shift.busy.insert(agent.clone())
                {
                    let host = self.clone();
                    shift.visits.spawn(async move {
                        let visited = host.visit(&agent, Some(at), None).await.map(drop);
                        (agent, visited)
                    });
                }
                after = Some(key);
            }
            if is_last {
                break;
            }
        }
        Ok(None)
    }
}
