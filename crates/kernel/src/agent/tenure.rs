//! Who is running an agent, and when it next needs running. A resting agent is one shared row and nothing else.

use super::act::Act;
use super::gate::Reach;
use crate::input::{Conversation, Millis};
use crate::lease::{Holder, Lease};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};

/// How long a claim lasts after its latest work.
pub const TENURE: Millis = 30_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub holder: Holder,
    /// The workers that serve this agent from now on: those of one deployment.
    pub queue: String,
    /// The time of the [`Due`] row that led the worker here. One whose agent was erased is dropped this way.
    pub due: Option<Millis>,
    pub reach: Reach,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Claimed {
    /// The number that all work under this claim must carry.
    As(u64),
    Busy,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tenure {
    claim: Option<(u64, Lease)>,
    queue: String,
    due: Option<Millis>,
}

impl Row for Tenure {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "tenure";
}

/// An agent that needs running at a time. The rows of one queue lie in order of that time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Due {
    pub agent: Conversation,
    pub at: Millis,
}

impl Row for Due {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "due";
}

fn due_id(queue: &str, at: Millis, agent: &Conversation) -> String {
    format!("{queue}/{:020}/{agent}", at.max(0))
}

impl Step<'_> {
    /// Takes the agent, unless another process is at work on it. If this one dies, the agent falls due by itself.
    pub fn claim(&mut self, claim: &Claim) -> Result<Claimed, Halt> {
        let tenure = self.tenure()?;
        if let Some((_, lease)) = tenure.claim.clone().filter(|(_, lease)| !lease.is_void(self.now, &claim.holder)) {
            if tenure.due.is_some_and(|due| due <= self.now) {
                self.note(Act::Claim, None, claim)?;
                self.set_due(tenure.clone(), &tenure.queue, Some(lease.until));
            }
            return Ok(Claimed::Busy);
        }
        let number = self.note(Act::Claim, None, claim)?;
        claim.due.into_iter().for_each(|at| self.rows.remove::<Due>(&due_id(&claim.queue, at, self.conversation)));
        if self.rows.get::<Reach>("")?.as_deref() != Some(&claim.reach) {
            self.rows.put("", claim.reach.clone());
        }
        let until = self.now.saturating_add(TENURE);
        let claimed = Some((number, Lease { holder: claim.holder.clone(), until }));
        self.set_due(Tenure { claim: claimed, ..tenure }, &claim.queue, Some(until));
        Ok(Claimed::As(number))
    }

    /// When the agent next needs running.
    pub fn due(&mut self) -> Result<Option<Millis>, Halt> {
        Ok(self.tenure()?.due)
    }

    /// The id of the deployment that last ran the agent.
    pub fn queue(&mut self) -> Result<String, Halt> {
        Ok(self.tenure()?.queue)
    }

    /// The process that has claimed the agent, under that claim's number.
    pub(super) fn claimant(&mut self) -> Result<Option<(u64, Holder)>, Halt> {
        Ok(self.tenure()?.claim.map(|(number, lease)| (number, lease.holder)))
    }

    pub(super) fn renew(&mut self) -> Result<(), Halt> {
        let mut tenure = self.tenure()?;
        if let Some((_, lease)) = tenure.claim.as_mut().filter(|(_, lease)| lease.until - self.now < TENURE * 9 / 10) {
            lease.until = self.now.saturating_add(TENURE);
            self.rows.put("", tenure);
        }
        Ok(())
    }

    pub(super) fn rest_until(&mut self, due: Option<Millis>) -> Result<(), Halt> {
        let tenure = self.tenure()?;
        let queue = tenure.queue.clone();
        self.set_due(Tenure { claim: None, ..tenure }, &queue, due);
        Ok(())
    }

    pub(super) fn enqueue(&mut self, queue: &str) -> Result<(), Halt> {
        let tenure = self.tenure()?;
        if tenure.claim.is_none() {
            self.set_due(tenure, queue, Some(self.now));
        }
        Ok(())
    }

    /// Something happened that a resting agent may be waiting for. A claimed one looks for itself before it rests.
    pub(crate) fn wake(&mut self) -> Result<(), Halt> {
        match self.rows.get::<Tenure>("")? {
            Some(tenure) if tenure.due.is_some_and(|due| due > self.now) => self.enqueue(&tenure.queue),
            _ => Ok(()),
        }
    }

    fn tenure(&mut self) -> Result<Tenure, Halt> {
        Ok(self.rows.get::<Tenure>("")?.as_deref().cloned().unwrap_or_default())
    }

    fn set_due(&mut self, tenure: Tenure, queue: &str, due: Option<Millis>) {
        if let Some(was) = tenure.due {
            self.rows.remove::<Due>(&due_id(&tenure.queue, was, self.conversation));
        }
        if let Some(at) = due {
            self.rows.put(&due_id(queue, at, self.conversation), Due { agent: self.conversation.clone(), at });
        }
        self.rows.put("", Tenure { queue: queue.to_owned(), due, ..tenure });
    }
}
