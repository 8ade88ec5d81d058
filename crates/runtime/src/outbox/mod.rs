//! Fires effects at most once: a leased `started` row is durable before the call leaves.

mod bindings;
mod command;
mod endpoint;
mod seat;
mod unsettled;

pub use bindings::{Bindings, BindingsError};
pub use kernel::Firing;
pub use seat::Seat;
pub use unsettled::Unsettled;

use crate::error::Error;
use crate::runtime::Runtime;
use futures_util::future::BoxFuture;
use kernel::{
    Call, Conversation, EffectEnded, Halt, Holder, Lease, Millis, Mode, Outcome, Proposal, Ruling, Step, Verdict,
};
use std::sync::Arc;
use std::time::Duration;

/// A lease outlasts its tool's timeout by this much, to cover the commits and the difference between clocks.
const GRACE: Millis = 10_000;

/// The pause before each further try at recording an outcome, which would otherwise be lost to a passing fault.
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];

/// How time is waited out. A simulation brings its own, with its [`Clock`](crate::Clock).
pub type Timer = Arc<dyn Fn(Duration) -> BoxFuture<'static, ()> + Send + Sync>;

/// How a tool is run.
pub trait Binding: Send + Sync {
    /// After this the call is dropped, and its outcome is unknown.
    fn timeout(&self) -> Duration;

    /// Must give `failed` only if the tool said so or was never reached.
    fn fire<'a>(&'a self, firing: &'a Firing) -> BoxFuture<'a, Fired>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fired {
    pub outcome: Outcome,
    /// The result, or else what went wrong.
    pub text: String,
}

impl Fired {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { outcome: Outcome::Ok, text: text.into() }
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self { outcome: Outcome::Failed, text: text.into() }
    }

    pub fn unknown(text: impl Into<String>) -> Self {
        Self { outcome: Outcome::Unknown, text: text.into() }
    }

    pub(crate) fn ending(&self, key: &str) -> EffectEnded {
        EffectEnded { key: key.to_owned(), outcome: self.outcome, by: None, text: self.text.clone() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Called {
    Withheld(Verdict),
    /// `fired` has the outcome after the program's `failure`.
    Ran {
        key: String,
        fired: Fired,
    },
}

/// Clones share everything.
#[derive(Clone)]
pub struct Outbox {
    runtime: Runtime,
    seat: Arc<Seat>,
    timer: Timer,
}

impl Outbox {
    pub fn new(runtime: Runtime, seat: Seat) -> Self {
        Self { runtime, seat: Arc::new(seat), timer: Arc::new(|length| Box::pin(tokio::time::sleep(length))) }
    }

    #[must_use]
    pub fn with_timer(self, timer: Timer) -> Self {
        Self { timer, ..self }
    }

    /// The same outbox, judging by another runtime's rules.
    pub fn under(&self, runtime: Runtime) -> Self {
        Self { runtime, ..self.clone() }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Judges one call and, if it is allowed, fires it and records its result.
    pub async fn call(
        &self,
        conversation: &Conversation,
        proposal: &Proposal,
        binding: &dyn Binding,
    ) -> Result<Called, Error> {
        let judge =
            |step: &mut Step<'_>| Ok(step.propose(std::slice::from_ref(proposal), Mode::Enforce)?.verdicts.remove(0));
        self.call_with(conversation, &proposal.call, binding, judge).await
    }

    /// As [`Outbox::call`], where `judge` proposes the call, in the commit that starts it.
    pub(crate) async fn call_with(
        &self,
        conversation: &Conversation,
        call: &Call,
        binding: &dyn Binding,
        mut judge: impl FnMut(&mut Step<'_>) -> Result<Verdict, Halt>,
    ) -> Result<Called, Error> {
        let start = |step: &mut Step<'_>| {
            let verdict = judge(step)?;
            if !verdict.is_allowed() || verdict.repeat {
                return Ok(Err(verdict));
            }
            let started = step.start_effect(call, self.lease(step.now(), binding.timeout()))?;
            Ok(started.map_err(|stop| Verdict { ruling: Ruling::Refuse, unmet: vec![stop], ..verdict }))
        };
        let firing = match self.runtime.transact(conversation, start).await? {
            Ok(firing) => firing,
            Err(verdict) => return Ok(Called::Withheld(verdict)),
        };
        let key = firing.key.clone();
        let fired = self.fire(conversation, firing, binding).await?;
        let (taken, ()) = self.land(conversation, fired.ending(&key), |_| Ok(())).await?;
        Ok(Called::Ran { key, fired: Fired { outcome: taken.unwrap_or(fired.outcome), ..fired } })
    }

    /// Fires a started effect, and again while its answer is lost and the kernel allows that.
    pub(crate) async fn fire(
        &self,
        conversation: &Conversation,
        mut firing: Firing,
        binding: &dyn Binding,
    ) -> Result<Fired, Error> {
        loop {
            let timeout = binding.timeout();
            let fired = tokio::select! {
                biased;
                fired = binding.fire(&firing) => fired,
                () = self.sleep(timeout) => Fired::unknown(format!("it did not answer within {timeout:?}")),
            };
            // A repeat that fails says nothing of the attempt whose answer was lost.
            let fired =
                if firing.attempt > 1 && fired.outcome == Outcome::Failed { Fired::unknown(fired.text) } else { fired };
            if fired.outcome != Outcome::Unknown {
                return Ok(fired);
            }
            let retry =
                |step: &mut Step<'_>| step.retry_effect(&firing.key, firing.attempt, self.lease(step.now(), timeout));
            match self.runtime.transact(conversation, retry).await? {
                Some(again) => firing = again,
                None => return Ok(fired),
            }
        }
    }

    /// Records an effect's outcome, and runs `then` in the same commit. If that fails, the outcome alone is tried again.
    pub(crate) async fn land<T>(
        &self,
        conversation: &Conversation,
        ended: EffectEnded,
        mut then: impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<(Option<Outcome>, T), Error> {
        let landed =
            self.runtime.transact(conversation, |step| Ok((step.end_effect(ended.clone())?.ok(), then(step)?))).await;
        for pause in PAUSES.into_iter().filter(|_| landed.is_err() && ended.outcome != Outcome::Unknown) {
            self.sleep(pause).await;
            if self.runtime.transact(conversation, |step| step.end_effect(ended.clone())).await.is_ok() {
                break;
            }
        }
        landed
    }

    pub(crate) fn sleep(&self, length: Duration) -> BoxFuture<'static, ()> {
        (self.timer)(length)
    }

    pub(crate) fn holder(&self) -> &Holder {
        self.seat.holder()
    }

    fn lease(&self, now: Millis, timeout: Duration) -> Lease {
        Lease { holder: self.holder().clone(), until: now.saturating_add(lease_span(timeout)) }
    }
}

fn lease_span(timeout: Duration) -> Millis {
    Millis::try_from(timeout.as_millis()).unwrap_or(Millis::MAX).saturating_add(GRACE)
}
