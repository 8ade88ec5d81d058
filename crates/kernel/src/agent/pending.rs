//! Batches that wait in the ledger, for a signal or for a person. Each is judged again when it fires.

use super::agenda::Ready;
use super::batch::{Batch, Judged};
use super::deferred::Deferred;
use super::fate::Fate;
use super::{Met, is_under, refusal};
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Effect, Gate, Unmet};
use std::fmt;
use std::sync::Arc;

const MOST_PENDING: usize = 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub effects: Vec<Effect>,
    pub task: String,
    pub cycle: u64,
    pub since: Millis,
    pub until: Condition,
    /// The tickets by which a task may be waiting to hear of it.
    pub(super) awaited: Vec<String>,
}

impl Row for Pending {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "pending";
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Signalled(Deferred),
    /// Its tickets.
    Approved(Vec<String>),
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Deferred { context, signalled, strength, threshold, .. } = match self {
            Self::Approved(tickets) => return write!(f, "approval of {}", tickets.join(", ")),
            Self::Signalled(deferred) => deferred,
        };
        let signal = context.as_ref().map(|context| match signalled {
            None => format!("the signal {context:?}"),
            Some(at) => format!("{context:?}, signalled at {}", sprout::Value::Time(at / 1000 * 1000)),
        });
        let more = (strength < threshold)
            .then(|| format!("a strength of {} (it has {})", threshold.normalize(), strength.normalize()));
        f.write_str(&signal.into_iter().chain(more).collect::<Vec<_>>().join(", and "))
    }
}

/// Identical batches are one row. `kind` keeps apart those that wait for different things.
pub(super) fn identity(kind: &[&str], effects: &[Effect]) -> String {
    let calls = effects.iter().flat_map(|effect| [effect.tool.as_str(), &effect.arguments]);
    format!("p{}", crate::digest(&kind.iter().copied().chain(calls).collect::<Vec<_>>()))
}

impl Step<'_> {
    pub fn pending(&self) -> Result<Vec<(String, Arc<Pending>)>, Halt> {
        self.rows.all("")
    }

    /// The row under `id`, joined by an identical batch, or else a new one that waits for `until`.
    pub(super) fn join_pending(
        &mut self,
        id: &str,
        task: &str,
        effects: &[Effect],
        until: Condition,
    ) -> Result<Met<Pending>, Halt> {
        let (task, cycle) = (task.to_owned(), self.cycle_number()?);
        let Some(earlier) = self.rows.get::<Pending>(id)? else {
            if self.pending()?.len() >= MOST_PENDING {
                return Ok(refusal(
                    Gate::Limit,
                    "pending-batches",
                    format!("At most {MOST_PENDING} batches may wait at once"),
                ));
            }
            return Ok(Ok(Pending {
                effects: effects.to_vec(),
                task,
                cycle,
                since: self.now,
                until,
                awaited: Vec::new(),
            }));
        };
        let mut pending = Pending { task, cycle, ..Pending::clone(&earlier) };
        pending.effects.iter_mut().zip(effects).for_each(|(kept, again)| kept.enacted |= again.enacted);
        Ok(Ok(pending))
    }

    pub(super) fn pending_ready(&mut self, pending: &Pending) -> Result<Ready, Halt> {
        let ready = match &pending.until {
            Condition::Signalled(deferred) if self.now >= deferred.expires => return Ok(Ready::Now),
            Condition::Signalled(deferred) => deferred.ready(self.now),
            Condition::Approved(tickets) => self.tickets_ready(tickets)?,
        };
        if ready == Ready::Now { self.unless_stopped(&pending.effects) } else { Ok(ready) }
    }

    /// Fires or drops a pending batch whose time has come.
    pub(super) fn attend_pending(&mut self, id: &str) -> Result<(), Halt> {
        let Some(pending) = self.rows.get::<Pending>(id)? else { return Ok(()) };
        if self.pending_ready(&pending)? != Ready::Now {
            return Ok(());
        }
        let expired = match &pending.until {
            Condition::Signalled(deferred) => self.now >= deferred.expires,
            Condition::Approved(tickets) => self.has_lapsed(&pending, tickets)?,
        };
        if expired {
            return self.drop_pending(id, &pending, Fate::Expired, &[]);
        }
        let Pending { effects, task, awaited, .. } = Pending::clone(&pending);
        let batch = Batch { effects, task, parks: true, awaited };
        match self.judge_batch(&batch.effects, self.seq())? {
            Judged::Released(turn) => {
                self.rows.remove::<Pending>(id);
                self.launch(batch, turn);
                Ok(())
            }
            Judged::Held(tickets, _) => {
                self.rows.remove::<Pending>(id);
                self.park(&batch, tickets).map(drop)
            }
            Judged::Refused(fate, unmet) => self.drop_pending(id, &pending, fate, &unmet),
        }
    }

    /// A cancelled task leaves nothing that could fire later.
    pub(super) fn withdraw_pending(&mut self, task: &str) -> Result<(), Halt> {
        let mut own = self.pending()?.into_iter().filter(|(_, pending)| is_under(&pending.task, task));
        own.try_for_each(|(id, pending)| self.drop_pending(&id, &pending, Fate::Withdrawn, &[]))
    }

    pub(super) fn drop_pending(
        &mut self,
        id: &str,
        pending: &Pending,
        fate: Fate,
        unmet: &[Unmet],
    ) -> Result<(), Halt> {
        self.rows.remove::<Pending>(id);
        if let Condition::Approved(tickets) = &pending.until {
            tickets.iter().try_for_each(|ticket| self.withdraw_ticket(ticket))?;
        }
        self.tell_fate(&pending.awaited, fate, unmet)?;
        self.record_fate(&pending.task, &pending.effects, fate)
    }
}
