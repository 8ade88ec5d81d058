//! What an operator, or the world outside, sees of agents and does to them.

use crate::error::Error;
use crate::runtime::Runtime;
use crate::stored::recorded;
use kernel::agent::{Addition, Cycle, Delivery, Listed, Mail, Pending, Rewritten, TaskView, named};
use kernel::{Conversation, Event as _, Millis, Step};
use ledger::{Order, Scan};
use serde::Serialize;
use sprout::{Definition, Unmet};
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_NAME_BYTES: usize = 256;
const MOST_PAYLOAD_BYTES: usize = 1 << 20;
const PAGE: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct AgentState {
    pub cycle: Arc<Cycle>,
    pub due: Option<Millis>,
    pub tasks: Vec<TaskView>,
    pub pending: Vec<Arc<Pending>>,
    pub additions: Vec<Addition>,
    /// Additions that do not check beside the operator's present program. If one is a rule, the agent is stopped.
    pub dormant: Vec<(Definition, Vec<Unmet>)>,
    /// How edits to the program since the latest cycle began may have weakened the agent's own rules.
    pub weakened: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct StateCount {
    pub machine: String,
    pub state: String,
    pub keys: u64,
}

/// An event from outside, checked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event(Mail);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidInput(String);

impl InvalidInput {
    pub fn check_name<'n>(what: &str, name: &'n str) -> Result<&'n str, Self> {
        if name.is_empty() || name.len() > MOST_NAME_BYTES || name.contains(char::is_control) {
            return Err(Self(format!("{what} must be 1 to {MOST_NAME_BYTES} bytes, with no control characters")));
        }
        Ok(name)
    }

    /// Gives the JSON in its one spelling.
    pub fn check_json(what: &str, json: &str) -> Result<String, Self> {
        if json.len() > MOST_PAYLOAD_BYTES {
            return Err(Self(format!("{what} may be at most 1 MiB")));
        }
        sprout::canonical_json(json).map_err(|cause| Self(format!("{what} is not JSON: {cause}")))
    }
}

impl Event {
    pub fn new(topic: &str, id: &str, at: Option<Millis>, payload: &str) -> Result<Self, InvalidInput> {
        let (topic, id) = (InvalidInput::check_name("the topic", topic)?, InvalidInput::check_name("the id", id)?);
        Ok(Self(Mail {
            topic: topic.to_owned(),
            id: id.to_owned(),
            at,
            payload: InvalidInput::check_json("the payload", payload)?,
        }))
    }
}

impl Runtime {
    /// Up to `limit` agents, by name.
    pub async fn agents(&self, after: Option<&str>, limit: usize) -> Result<Vec<(String, Arc<Listed>)>, Error> {
        self.shared_page(after, limit).await
    }

    /// Under the deployment that last ran it.
    pub async fn agent_state(&self, agent: &Conversation) -> Result<Option<AgentState>, Error> {
        self.as_deployed_for(agent).await?.agent_state_here(agent).await
    }

    /// Under this handle's own rules.
    pub async fn agent_state_here(&self, agent: &Conversation) -> Result<Option<AgentState>, Error> {
        let (cycle, code) = self.transact(agent, |step| Ok((step.cycle()?, step.code()?))).await?;
        let Some(cycle) = cycle else { return Ok(None) };
        let earlier = match cycle.deployment.as_ref().filter(|it| it.program != self.rules().program().hash()) {
            Some(deployed) if !code.additions.is_empty() => Some(self.deployment(deployed).await?.compile()?),
            _ => None,
        };
        let read = |step: &mut Step<'_>| {
            Ok(Some(AgentState {
                cycle: step.cycle()?.unwrap_or_else(|| cycle.clone()),
                due: step.due()?,
                tasks: step.live_tasks()?,
                pending: step.pending()?.into_iter().map(|(_, pending)| pending).collect(),
                additions: step.code()?.additions.clone(),
                dormant: step.dormant()?,
                weakened: earlier.as_ref().map(|earlier| step.weakened(earlier)).transpose()?.unwrap_or_default(),
            }))
        };
        self.transact(agent, read).await
    }

    /// The latest changes to the code of every agent, or of one, newest first.
    pub async fn rewrites(
        &self,
        agent: Option<&Conversation>,
        limit: usize,
    ) -> Result<Vec<(Conversation, u64, Millis, Rewritten)>, Error> {
        let scan =
            Scan { kinds: vec![Rewritten::KIND.into()], order: Order::NewestFirst, limit: PAGE, ..Scan::default() };
        let events = self.ledger().scan(&scan).await?.events.into_iter();
        let mut found = Vec::new();
        for event in events.filter(|event| agent.is_none_or(|agent| *agent.stream() == event.stream)).take(limit) {
            let (stream, seq, at) = (event.stream.clone(), event.seq, event.at);
            let whole = self.ledger().events(&stream, seq..=seq).await?.pop();
            let rewritten = whole.map(|event| recorded(event).read()).transpose()?.flatten();
            found.extend(rewritten.map(|rewritten| (Conversation::from_stream(stream), seq, at, rewritten)));
        }
        Ok(found)
    }

    /// How many keys are in each state of each machine. A key that has never moved is in none.
    pub async fn state_counts(&self) -> Result<Vec<StateCount>, Error> {
        let mut totals = self.ledger().totals("state", 0..i64::MAX).await?;
        totals.sort();
        let count = |(label, keys): &(String, i64)| {
            let ((machine, state), keys) = label.split_once('/').zip(u64::try_from(*keys).ok())?;
            (keys > 0).then(|| StateCount { machine: machine.to_owned(), state: state.to_owned(), keys })
        };
        Ok(totals.iter().filter_map(count).collect())
    }

    pub async fn send(&self, agent: &Conversation, Event(mail): &Event) -> Result<Delivery, Error> {
        self.transact(agent, |step| step.deliver(mail)).await
    }

    /// Sends an event to every agent whose name starts with `prefix`. If it is cut short, send the same event again.
    pub async fn broadcast(&self, prefix: &str, event: &Event) -> Result<BTreeMap<Delivery, u64>, Error> {
        const AT_ONCE: usize = 64;
        let (mut counts, mut after) = (BTreeMap::new(), None);
        let (table, wanted) = (<Listed as kernel::Row>::TABLE, format!("{}/{prefix}", <Listed as kernel::Row>::TABLE));
        loop {
            let mut page = self.ledger().shared_rows(&wanted, after.as_deref(), AT_ONCE).await?;
            let send = page.iter().map(async |(key, _)| self.send(&named(&key[table.len() + 1..]), event).await);
            for delivery in futures_util::future::join_all(send).await {
                *counts.entry(delivery?).or_default() += 1;
            }
            let Some((last, _)) = page.pop() else { return Ok(counts) };
            after = Some(last);
        }
    }

    /// Gives the number of batches that were waiting for `context`, or `None` if there is no such agent.
    pub async fn signal(&self, agent: &Conversation, context: &str, by: &str) -> Result<Option<usize>, Error> {
        self.transact(agent, |step| step.cycle()?.map(|_| step.signal(context, by)).transpose()).await
    }

    /// Gives false if the agent has no open cycle.
    pub async fn cancel_cycle(&self, agent: &Conversation, by: &str) -> Result<bool, Error> {
        self.as_deployed_for(agent).await?.transact(agent, |step| step.cancel_cycle(Some(by))).await
    }

    /// Takes out what the agent enacted under `name`. Gives false if there is nothing.
    pub async fn discard(&self, agent: &Conversation, name: &str, by: &str) -> Result<bool, Error> {
        self.as_deployed_for(agent).await?.transact(agent, |step| step.discard(name, by)).await
    }

    async fn as_deployed_for(&self, agent: &Conversation) -> Result<Self, Error> {
        let queue = self.transact(agent, |step| step.queue()).await?;
        self.under_deployment(Some(queue.as_str()).filter(|queue| !queue.is_empty())).await
    }
}
