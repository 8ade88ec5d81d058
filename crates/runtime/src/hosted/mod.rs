//! Hosted agents on a real ledger, with real tools and a real model. The `autonomy` crate decides; this does the I/O.

mod fixtures;
pub mod simulation;
mod snapshots;
mod world;

pub use autonomy::*;
pub use snapshots::discard_stale_snapshots;
pub use world::{Surroundings, Told};

use crate::outbox::{Outbox, Seat};
use crate::runtime::Runtime;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

/// How soon an idle agent notices that a goal has fallen due.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// The most percepts that a start must read after a crash.
const SNAPSHOT_EVERY: u64 = 5000;
const LISTED: usize = 1000;

/// The agents that this process has opened, and whether it runs each.
pub(crate) type Opened = Mutex<BTreeMap<String, (Arc<Agent>, bool)>>;

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self::World(Box::new(error))
    }
}

impl Runtime {
    /// Rebuilds an agent from its snapshot and the percepts that came after.
    pub async fn open_agent(&self, name: &str, surroundings: Surroundings) -> Result<Arc<Agent>, Error> {
        let journal = snapshots::latest(self.ledger(), name).await?;
        Ok(Arc::new(Agent::open_from(journal, Arc::new(surroundings)).await?))
    }

    /// Opens an agent, to be run by this process.
    pub async fn host(&self, name: &str, surroundings: Surroundings) -> Result<Arc<Agent>, Error> {
        let agent = self.open_agent(name, surroundings).await?;
        agent.start().await?;
        self.opened().lock().await.insert(name.to_owned(), (agent.clone(), true));
        Ok(agent)
    }

    /// An agent that this process runs.
    pub async fn hosted(&self, name: &str) -> Option<Arc<Agent>> {
        self.opened().lock().await.get(name).filter(|(_, runs)| *runs).map(|(agent, _)| agent.clone())
    }

    /// Any agent of the ledger, up to date, to be read and given orders.
    pub async fn overseen(&self, name: &str) -> Result<Option<Arc<Agent>>, Error> {
        let mut opened = self.opened().lock().await;
        if !opened.contains_key(name) {
            let Some(head) = self.shared::<Head>(name).await?.filter(|head| head.deployment.is_some()) else {
                return Ok(None);
            };
            let seat = Seat::anonymous().map_err(|cause| Error::World(cause.into()))?;
            let outbox = Outbox::new(self.under_deployment(head.deployment.as_deref()).await?, seat);
            opened.insert(name.to_owned(), (self.open_agent(name, Surroundings::new(outbox)).await?, false));
        }
        let agent = opened[name].0.clone();
        agent.catch_up().await?;
        Ok(Some(agent))
    }

    pub async fn hosted_names(&self) -> Result<Vec<String>, Error> {
        let heads = self.shared_page::<Head>(None, LISTED).await?.into_iter();
        Ok(heads.filter(|(_, head)| head.deployment.is_some()).map(|(name, _)| name).collect())
    }

    /// Ticks and pursues goals until `closing`, and lets the work under way finish. It outlasts errors of the ledger.
    pub async fn live(&self, agent: &Agent, tick: Duration, closing: &CancellationToken) {
        let report = |error: Error| tracing::error!(%error, agent = agent.name(), "the agent could not go on, and will try again");
        let ticking = async {
            let mut ticks = tokio::time::interval(tick);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut kept = (0, 0);
            while closing.run_until_cancelled(ticks.tick()).await.is_some() {
                agent.tick().await.unwrap_or_else(report);
                let (read, erased) = agent.read(Journal::progress);
                if read >= kept.0 + SNAPSHOT_EVERY || erased != kept.1 {
                    kept = (read, erased);
                    self.snapshot(agent).await.unwrap_or_else(report);
                }
            }
        };
        let pursuing = async {
            while !closing.is_cancelled() {
                let pause = match agent.pursue().await.map_err(report) {
                    Ok(true) => Duration::ZERO,
                    Ok(false) => LOOK_EVERY.min(tick),
                    Err(()) => tick,
                };
                closing.run_until_cancelled(tokio::time::sleep(pause)).await;
            }
        };
        tokio::join!(ticking, pursuing);
        self.snapshot(agent).await.unwrap_or_else(report);
    }
}
