//! One process's turn with one agent: runs the jobs on its agenda side by side, until it can rest.

use super::task::Task;
use super::{Host, Rested};
use crate::error::Error;
use crate::outbox::{Fired, Firing};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use kernel::agent::{Agenda, Deed, Job, Next, Slot, TENURE, Work};
use kernel::{Conversation, Step};
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use tokio::sync::Notify;

pub(super) struct Driver<'h> {
    pub(super) host: &'h Host,
    pub(super) agent: &'h Conversation,
    claim: u64,
    /// A job has done something that may have changed the agenda.
    pub(super) stirred: Notify,
    /// The claim is lost or the ledger has failed, so jobs start nothing more.
    quitting: AtomicBool,
    renewed: AtomicI64,
}

/// A job that has stopped, and its task's VM if that only waits.
type Stopped = (String, Option<Box<Task>>);
type Jobs<'d> = FuturesUnordered<BoxFuture<'d, Result<Stopped, Error>>>;

impl<'h> Driver<'h> {
    pub(super) fn new(host: &'h Host, agent: &'h Conversation, claim: u64) -> Self {
        let renewed = host.runtime().now().into();
        Self { host, agent, claim, stirred: Notify::new(), quitting: false.into(), renewed }
    }

    pub(super) async fn drive(&self) -> Result<Option<Rested>, Error> {
        let mut jobs = Jobs::new();
        let rested = self.schedule(&mut jobs).await;
        if !matches!(rested, Ok(Some(_))) {
            // An effect that has left is waited for, so that its outcome is known.
            self.quitting.store(true, Ordering::Relaxed);
            while jobs.next().await.is_some() {}
            let _or_the_claim_runs_out = self.work("", Deed::Leave).await;
        }
        rested
    }

    async fn schedule<'d>(&'d self, jobs: &mut Jobs<'d>) -> Result<Option<Rested>, Error> {
        let (mut busy, mut waiting) = (BTreeSet::new(), BTreeMap::new());
        while !self.is_quitting() {
            // A job may hold the conversation's lock, so jobs are kept going while the agenda is read.
            let (mut stopped, mut look) = (Vec::new(), pin!(self.look()));
            let (agenda, live) = loop {
                tokio::select! {
                    biased;
                    agenda = &mut look => break agenda?,
                    Some(job) = jobs.next() => stopped.push(job?),
                }
            };
            waiting.retain(|id, _| live.contains(id));
            for job in agenda.jobs.into_iter().filter(|job| busy.insert(job.id().to_owned())) {
                let task = waiting.remove(job.id());
                jobs.push(Box::pin(self.run(job, task)));
            }
            if stopped.is_empty() && jobs.is_empty() {
                match self.rest().await? {
                    None => continue,
                    rested => return Ok(rested),
                }
            } else if stopped.is_empty() {
                tokio::select! {
                    biased;
                    () = self.stirred.notified() => {}
                    () = self.host.outbox.sleep(self.host.until(agenda.next)) => {}
                    Some(job) = jobs.next() => stopped.push(job?),
                }
            }
            for (id, task) in stopped {
                busy.remove(&id);
                waiting.extend(task.map(|task| (id, task)));
            }
        }
        Ok(None)
    }

    async fn look(&self) -> Result<(Agenda, BTreeSet<String>), Error> {
        if self.host.runtime().now() - self.renewed.load(Ordering::Relaxed) > TENURE / 3 {
            self.work("", Deed::Renew).await?;
        }
        self.host.runtime().transact(self.agent, |step| Ok((step.agenda()?, step.live_ids()?))).await
    }

    async fn rest(&self) -> Result<Option<Rested>, Error> {
        let work = Work { claim: self.claim, job: String::new(), deed: Deed::Rest };
        let rest =
            |step: &mut Step<'_>| Ok((step.work(&work)?, Rested { cycle: step.cycle()?, agenda: step.agenda()? }));
        let (next, rested) = self.host.runtime().transact(self.agent, rest).await?;
        Ok((self.heed(next) == Next::Over).then_some(rested))
    }

    async fn run(&self, job: Job, task: Option<Box<Task>>) -> Result<Stopped, Error> {
        match job {
            Job::Task(id) => self.run_task(&id, task).await.map(|task| (id, task)),
            Job::Batch(id) => {
                let mut next = self.work(&id, Deed::Advance(None)).await?;
                while let Next::Fire(firing) = next {
                    next = self.fire(&id, None, firing).await?;
                }
                Ok((id, None))
            }
        }
    }

    pub(super) async fn work(&self, job: &str, deed: Deed) -> Result<Next, Error> {
        let work = Work { claim: self.claim, job: job.to_owned(), deed };
        Ok(self.heed(self.host.runtime().transact(self.agent, |step| step.work(&work)).await?))
    }

    /// Fires an effect. Its outcome and the batch's next move share a commit.
    pub(super) async fn fire(&self, job: &str, slot: Option<&Slot>, firing: Firing) -> Result<Next, Error> {
        let key = firing.key.clone();
        let fired = match self.host.bindings.get(&firing.call.tool) {
            Some(binding) => self.host.outbox.fire(self.agent, firing, &**binding).await?,
            None if firing.attempt > 1 => Fired::unknown("the tool is no longer bound"),
            None => Fired::failed("the tool is no longer bound"),
        };
        let work = Work { claim: self.claim, job: job.to_owned(), deed: Deed::Advance(slot.cloned()) };
        Ok(self.heed(self.host.outbox.land(self.agent, fired.ending(&key), |step| step.work(&work)).await?.1))
    }

    fn heed(&self, next: Next) -> Next {
        self.renewed.store(self.host.runtime().now(), Ordering::Relaxed);
        self.quitting.fetch_or(next == Next::Lost, Ordering::Relaxed);
        next
    }

    pub(super) fn is_quitting(&self) -> bool {
        self.quitting.load(Ordering::Relaxed) || self.host.closing.is_cancelled()
    }
}
