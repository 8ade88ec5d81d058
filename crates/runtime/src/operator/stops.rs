//! Stopping and resuming.

use super::{DecisionFilter, Operator, OperatorError, Result, check_name, page_size};
use crate::recorded;
use kernel::{Conversation, Event, Millis, Resumed, Stop, Stops, Target};
use ledger::{Order, Scan};

/// Every decision reads them all. Stopping everything is always possible.
const MOST_STOPS: usize = 1000;
const RECENT_CONVERSATIONS: usize = 10_000;

/// What a stop covers, from at most one name. With none, everything.
pub fn target(conversation: Option<String>, caller: Option<String>, tool: Option<String>) -> Result<Target> {
    match (conversation, caller, tool) {
        (None, None, None) => Ok(Target::Everything),
        (Some(name), None, None) => Ok(Target::Conversation(name)),
        (None, Some(name), None) => Ok(Target::Caller(name)),
        (None, None, Some(name)) => Ok(Target::Tool(name)),
        _ => Err(OperatorError::Invalid("name only one of a conversation, a caller and a tool".into())),
    }
}

/// A stop that was made or lifted.
#[derive(Debug, Clone)]
pub struct StopChange {
    pub stopped: bool,
    pub target: Target,
    pub by: String,
    pub reason: String,
    pub at: Millis,
}

impl Operator {
    /// The stops in force, oldest first.
    pub async fn stops(&self) -> Result<Vec<Stop>> {
        Ok(self.runtime.shared::<Stops>("").await?.map(|stops| stops.0.clone()).unwrap_or_default())
    }

    /// Binds every decision that commits after this returns. Gives false if the target was already stopped.
    pub async fn stop(&self, target: &Target, reason: &str) -> Result<bool> {
        let reason = self.sign(reason)?;
        if let Target::Conversation(name) | Target::Caller(name) | Target::Tool(name) = target {
            check_name("what is stopped", name)?;
            if self.stops().await?.len() >= MOST_STOPS {
                let advice = "resume some, or stop everything";
                return Err(OperatorError::Invalid(format!("{MOST_STOPS} stops are in force already; {advice}")));
            }
        }
        let control = Conversation::control();
        let changed = self.runtime.transact(&control, |step| step.stop(target, &self.name, reason)).await?;
        tracing::info!(stopped = target.to_string(), by = self.name, changed, "stop");
        Ok(changed)
    }

    /// Whether recent traffic has the target's name. A mistyped one would stop nothing, and still read as a stop.
    pub async fn has_seen(&self, target: &Target) -> Result<bool> {
        Ok(match target {
            Target::Everything => true,
            Target::Tool(name) => {
                let filter = DecisionFilter { tool: Some(name.clone()), ..DecisionFilter::default() };
                !self.decisions(&filter, None, 1).await?.decisions.is_empty()
            }
            Target::Conversation(_) | Target::Caller(_) => {
                self.recent(RECENT_CONVERSATIONS).await?.iter().any(|recent| target.covers(recent, None))
            }
        })
    }

    /// Lifts exactly that stop, and no narrower one. Gives false if there was none.
    pub async fn resume(&self, target: &Target) -> Result<bool> {
        self.sign("")?;
        let changed = self.runtime.transact(&Conversation::control(), |step| step.resume(target, &self.name)).await?;
        tracing::info!(resumed = target.to_string(), by = self.name, changed, "resume");
        Ok(changed)
    }

    /// The latest stops and resumptions, newest first.
    pub async fn stop_history(&self, limit: usize) -> Result<Vec<StopChange>> {
        let kinds = vec![Stop::KIND.to_owned(), Resumed::KIND.to_owned()];
        let scan = Scan { order: Order::NewestFirst, kinds, limit: page_size(limit), ..Scan::default() };
        let mut changes = Vec::new();
        for event in self.runtime.ledger().scan(&scan).await?.events.into_iter().map(recorded) {
            if let Some(Stop { target, by, reason, at }) = event.read()? {
                changes.push(StopChange { stopped: true, target, by, reason, at });
            } else if let Some(Resumed { target, by }) = event.read()? {
                changes.push(StopChange { stopped: false, target, by, reason: String::new(), at: event.at });
            }
        }
        Ok(changes)
    }
}
