//! What an agent can do now, and when it must look again.

use super::pending::Condition;
use super::task::Next;
use crate::input::Millis;
use crate::rows::Halt;
use crate::step::Step;
use sprout::{Effect, Unmet};

/// Lifting a stop wakes nobody, so a stopped agent looks again this often.
const STOPPED_FOR: Millis = 60_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Job {
    Task(String),
    /// A batch that no task waits for.
    Batch(String),
}

impl Job {
    pub fn id(&self) -> &str {
        let (Self::Task(id) | Self::Batch(id)) = self;
        id
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Agenda {
    pub jobs: Vec<Job>,
    /// When something else will be ready, if nothing happens first.
    pub next: Option<Millis>,
    /// The stop that holds something up. A stop pauses an agent, and so costs it no work.
    pub stopped: Option<Unmet>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Ready {
    Now,
    /// At that time, or when the agent is woken.
    At(Millis),
    Stopped(Box<Unmet>),
}

impl Ready {
    pub(super) fn by(deadline: Millis, now: Millis) -> Self {
        if now >= deadline { Self::Now } else { Self::At(deadline) }
    }
}

impl Agenda {
    fn add(&mut self, job: Job, ready: Ready, now: Millis) {
        let at = match ready {
            Ready::Now => return self.jobs.push(job),
            Ready::At(at) => at,
            Ready::Stopped(stop) => {
                self.stopped = Some(*stop);
                now.saturating_add(STOPPED_FOR)
            }
        };
        self.next = Some(self.next.map_or(at, |next| next.min(at)));
    }
}

impl Step<'_> {
    pub fn agenda(&mut self) -> Result<Agenda, Halt> {
        let (mut agenda, now) = (Agenda::default(), self.now);
        let cycle = self.open_cycle()?;
        // A cycle's code starts once earlier batches have fired, so that it sees what they did.
        let mut earlier = false;
        for id in self.batch_ids()? {
            if !self.is_live(&id)? {
                let ready = self.batch_ready(&id)?;
                earlier |= !matches!(ready, Ready::Stopped(_));
                agenda.add(Job::Batch(id), ready, now);
            }
        }
        let (held, deferred): (Vec<_>, Vec<_>) =
            self.pending()?.into_iter().partition(|(_, pending)| matches!(pending.until, Condition::Approved(_)));
        for (id, pending) in deferred {
            let ready = self.pending_ready(&pending)?;
            earlier |= ready == Ready::Now;
            agenda.add(Job::Batch(id), ready, now);
        }
        let mut root_is_busy = false;
        for (id, _) in self.live()? {
            let ready = if self.has_batch(&id)? { self.batch_ready(&id)? } else { self.unless_stopped(&[])? };
            let is_root = cycle.as_ref().is_some_and(|cycle| cycle.root() == id);
            root_is_busy |= is_root && (ready == Ready::Now || self.is_firing(&id)?);
            if !(is_root && earlier && !self.has_stepped(&id)?) {
                agenda.add(Job::Task(id), ready, now);
            }
        }
        // A batch that an earlier cycle left for approval goes last: this cycle may make it again, and then it fires once.
        for (id, pending) in held {
            if !(root_is_busy && cycle.as_ref().is_some_and(|cycle| pending.cycle < cycle.number)) {
                agenda.add(Job::Batch(id), self.pending_ready(&pending)?, now);
            }
        }
        Ok(agenda)
    }

    pub(super) fn rest(&mut self) -> Result<Next, Halt> {
        let agenda = self.agenda()?;
        if !agenda.jobs.is_empty() {
            return Ok(Next::Wait);
        }
        self.rest_until(agenda.next).map(|()| Next::Over)
    }

    pub(super) fn unless_stopped(&mut self, effects: &[Effect]) -> Result<Ready, Halt> {
        for tool in effects.iter().map(|effect| Some(effect.tool.as_str())).chain([None]) {
            if let Some(stop) = self.stopped(tool)? {
                return Ok(Ready::Stopped(Box::new(stop)));
            }
        }
        Ok(Ready::Now)
    }
}
