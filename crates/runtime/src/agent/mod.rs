//! Runs Sprout programs durably. The kernel's `agent` module decides and remembers; this runs the VM, fires effects and
//! asks the model.

mod asking;
mod driver;
mod overseeing;
mod task;
mod worker;

pub use kernel::agent::{Delivery, Ended, Mail, named};
pub use overseeing::{AgentState, Event, InvalidInput, StateCount};

use crate::error::Error;
use crate::model::Model;
use crate::outbox::{Bindings, Outbox};
use crate::runtime::Runtime;
use driver::Driver;
use kernel::agent::{Agenda, Begin, Claim, Claimed, Cycle, DEFAULT_DESTRUCTION_LIMIT, Reach, Start};
use kernel::{Conversation, Deployed, Millis, Step};
use quick_cache::sync::Cache;
use sprout::{Gate, Program, Unmet};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// How often a waiting process looks for what another has done.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const PROGRAMS: usize = 16;

/// Clones share everything.
#[derive(Clone)]
pub struct Host {
    outbox: Outbox,
    bindings: Arc<Bindings>,
    model: Option<Arc<dyn Model>>,
    destruction: u32,
    closing: CancellationToken,
    /// The programs of earlier deployments, by event, for the cycles that began under them.
    programs: Arc<Cache<u64, Arc<Program>>>,
}

/// Where a cycle stood when this process let go of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Left {
    Ended(Ended),
    /// It goes on at this time, or when what it waits for happens.
    Waiting(Millis),
    /// It goes on once the stop is lifted.
    Stopped(Box<Unmet>),
}

/// Whether to stay with a cycle while it waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stay {
    UntilItEnds,
    UntilItWaits,
}

/// An agent, as it was let go.
struct Rested {
    cycle: Option<Arc<Cycle>>,
    agenda: Agenda,
}

impl Host {
    pub fn new(outbox: Outbox, bindings: Bindings, model: Option<Arc<dyn Model>>) -> Self {
        let (closing, programs) = (CancellationToken::new(), Arc::new(Cache::new(PROGRAMS)));
        Self { outbox, bindings: Arc::new(bindings), model, destruction: DEFAULT_DESTRUCTION_LIMIT, closing, programs }
    }

    /// The most destructive effects that each agent's enacted code may have in an hour.
    #[must_use]
    pub fn with_destruction_limit(self, destruction: u32) -> Self {
        Self { destruction, ..self }
    }

    pub fn runtime(&self) -> &Runtime {
        self.outbox.runtime()
    }

    /// Cancel it to have batches under way finish, and every cycle left where another process can take it up.
    pub fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    /// Runs the agent's next cycle or, if one is open, the rest of that. `input` is JSON text.
    pub async fn cycle(&self, agent: &Conversation, input: &str, stay: Stay) -> Result<Left, Error> {
        self.follow(agent, self.begin(Start::TopLevel, input).await?, stay).await
    }

    /// Enacts `code` as a cycle of `conversation`, in place of any that was left open.
    pub async fn plan(&self, conversation: &Conversation, code: &str) -> Result<Ended, Error> {
        let begin = self.begin(Start::Plan(code.to_owned()), "null").await?;
        let unmet = match self.follow(conversation, begin, Stay::UntilItEnds).await? {
            Left::Ended(ended) => return Ok(ended),
            Left::Stopped(stop) => *stop,
            Left::Waiting(_) => cancelled(),
        };
        // Whoever sent the plan is told that it ended here, so the rest of it must never run.
        self.runtime().transact(conversation, |step| step.cancel_cycle(None)).await?;
        Ok(Ended::Unmet(vec![unmet]))
    }

    /// Begins an agent's first cycle, for a worker to run. Gives false if it has had one.
    pub async fn start(&self, agent: &Conversation, input: &str) -> Result<bool, Error> {
        let begin = self.begin(Start::TopLevel, input).await?;
        let first = |step: &mut Step<'_>| if step.cycle()?.is_some() { Ok(false) } else { step.begin_cycle(&begin) };
        self.runtime().transact(agent, first).await
    }

    /// Does all that the agent can do now, such as firing a batch that was approved. It begins no cycle.
    pub async fn attend(&self, agent: &Conversation) -> Result<(), Error> {
        self.visit(agent, None, None).await.map(drop)
    }

    async fn begin(&self, start: Start, input: &str) -> Result<Begin, Error> {
        let deployment = match self.runtime().rules().deployment() {
            Some(id) => self.runtime().shared::<Deployed>(id).await?.as_deref().cloned(),
            None => None,
        };
        Ok(Begin { start, input: input.to_owned(), deployment, queue: self.queue() })
    }

    async fn follow(&self, agent: &Conversation, begin: Begin, stay: Stay) -> Result<Left, Error> {
        let (mut own, is_plan) = (None, matches!(begin.start, Start::Plan(_)));
        let outcome = |cycle: &Cycle, own: Option<u64>| match &cycle.ended {
            _ if is_plan && own != Some(cycle.number) => Some(Left::Ended(Ended::Unmet(vec![cancelled()]))),
            ended => ended.clone().map(Left::Ended),
        };
        let mut begin = Some(begin);
        while !self.closing.is_cancelled() {
            let Some(Rested { cycle, agenda }) = self.visit(agent, None, Some(&mut begin)).await? else {
                self.pause(LOOK_EVERY).await;
                continue;
            };
            let Some(cycle) = cycle else {
                let message =
                    "This agent was erased, and with it the rules that it had added. Start one of another name";
                return Ok(Left::Stopped(Box::new(Unmet::new(Gate::Stop, "erased", message))));
            };
            own.get_or_insert(cycle.number);
            match (outcome(&cycle, own), agenda.stopped) {
                (Some(ended), _) => return Ok(ended),
                (None, Some(stop)) => return Ok(Left::Stopped(Box::new(stop))),
                (None, None) if stay == Stay::UntilItWaits => {
                    return Ok(Left::Waiting(agenda.next.unwrap_or(Millis::MAX)));
                }
                (None, None) => {}
            }
            let mut due = agenda.next;
            while let Some(at) = due.filter(|at| *at > self.runtime().now() && !self.closing.is_cancelled()) {
                self.pause(self.until(Some(at))).await;
                let (cycle, now_due) = self.runtime().transact(agent, |step| Ok((step.cycle()?, step.due()?))).await?;
                if let Some(ended) = cycle.and_then(|cycle| outcome(&cycle, own)) {
                    return Ok(ended);
                }
                due = now_due;
            }
        }
        Ok(Left::Waiting(self.runtime().now()))
    }

    /// Claims the agent, takes `begin` if it can, and works until the agent rests. Gives `None` if another process
    /// has the agent, or this one is closing.
    async fn visit(
        &self,
        agent: &Conversation,
        due: Option<Millis>,
        begin: Option<&mut Option<Begin>>,
    ) -> Result<Option<Rested>, Error> {
        let reach = Reach { leases: self.bindings.leases(), destruction: self.destruction };
        let claim = Claim { holder: self.outbox.holder().clone(), queue: self.queue(), due, reach };
        let wanted = begin.as_deref().and_then(Option::as_ref);
        let enter = |step: &mut Step<'_>| {
            let claimed = step.claim(&claim)?;
            if let Some(begin) = wanted.filter(|_| claimed != Claimed::Busy) {
                if matches!(begin.start, Start::Plan(_)) {
                    step.cancel_cycle(None)?;
                }
                step.begin_cycle(begin)?;
            }
            Ok(claimed)
        };
        let Claimed::As(number) = self.runtime().transact(agent, enter).await? else { return Ok(None) };
        begin.into_iter().for_each(|begin| *begin = None);
        Driver::new(self, agent, number).drive().await
    }

    /// The operator's program that a cycle runs.
    async fn program_of(&self, cycle: &Cycle) -> Result<Arc<Program>, Error> {
        let present = self.runtime().rules().program().clone();
        let Some(earlier) = cycle.deployment.as_ref().filter(|deployed| deployed.program != present.hash()) else {
            return Ok(present);
        };
        let load = async { Ok::<_, Error>(Arc::new(self.runtime().deployment(earlier).await?.compile()?)) };
        self.programs.get_or_insert_async(&earlier.event, load).await
    }

    fn queue(&self) -> String {
        self.runtime().rules().deployment().unwrap_or_default().to_owned()
    }

    /// The time to wait for `at`, but no longer than until the next look.
    fn until(&self, at: Option<Millis>) -> Duration {
        let wait = at.map(|at| at.saturating_sub(self.runtime().now()).max(1).unsigned_abs());
        wait.map_or(LOOK_EVERY, Duration::from_millis).min(LOOK_EVERY)
    }

    async fn pause(&self, length: Duration) {
        self.closing.run_until_cancelled(self.outbox.sleep(length)).await;
    }
}

fn cancelled() -> Unmet {
    Unmet::new(Gate::Stop, "cancelled", "The plan was cancelled before it ended")
}
