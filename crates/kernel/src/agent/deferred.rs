//! A deferred batch fires once its context is signalled and identical batches have brought it enough strength.

use super::act::Act;
use super::agenda::Ready;
use super::batch::{Advanced, unmet_of};
use super::pending::{Condition, Pending, identity};
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use crate::verdict::Ruling;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use sprout::{Deferral, Type, Value};
use std::collections::BTreeSet;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deferred {
    pub context: Option<String>,
    /// When the context is or was signalled. Only a timer's is known beforehand.
    pub signalled: Option<Millis>,
    pub strength: Decimal,
    pub threshold: Decimal,
    pub expires: Millis,
    /// The cycles and model answers that have counted towards its strength.
    counted: BTreeSet<String>,
}

impl Deferred {
    fn new(deferral: &Deferral, now: Millis) -> Self {
        let signalled = deferral.context.as_deref().map_or(Some(0), timer).map(|wait| now.saturating_add(wait));
        Self {
            context: deferral.context.clone(),
            signalled,
            strength: Decimal::ZERO,
            threshold: deferral.threshold,
            expires: signalled.unwrap_or(now).saturating_add(deferral.expires),
            counted: BTreeSet::new(),
        }
    }

    pub(super) fn ready(&self, now: Millis) -> Ready {
        Ready::by(self.signalled.filter(|_| self.strength >= self.threshold).unwrap_or(self.expires), now)
    }
}

/// The context `after 5d` is signalled by the clock. A program can signal no other.
fn timer(context: &str) -> Option<Millis> {
    let span = serde_json::to_string(context.strip_prefix("after ")?).ok()?;
    if let Ok(Value::Span(wait)) = Value::decode(&Type::Span, &span) { Some(wait.max(0)) } else { None }
}

/// A deferred batch that reached its threshold in this cycle. Further votes for it must not fire it again.
#[derive(Serialize, Deserialize)]
struct Fired;

impl Row for Fired {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "fired";
}

impl Step<'_> {
    pub(super) fn defer(&mut self, task: &str, deferral: &Deferral) -> Result<Advanced, Halt> {
        let Deferral { effects, context, .. } = deferral;
        let id = identity(
            &[if context.is_some() { "when" } else { "now" }, context.as_deref().unwrap_or_default()],
            effects,
        );
        if self.rows.get::<Fired>(&id)?.is_some() {
            return Ok(Advanced::Done(Ok(Vec::new())));
        }
        let expired =
            |pending: &Pending| matches!(&pending.until, Condition::Signalled(old) if self.now >= old.expires);
        if self.rows.get::<Pending>(&id)?.is_some_and(|pending| expired(&pending)) {
            self.attend_pending(&id)?;
        }
        let fresh = Condition::Signalled(Deferred::new(deferral, self.now));
        let mut pending = match self.join_pending(&id, task, effects, fresh)? {
            Ok(pending) => pending,
            Err(unmet) => return Ok(Advanced::Done(Err(unmet))),
        };
        if let Condition::Signalled(deferred) = &mut pending.until {
            let voice = self.latest_answer(task)?.map(|answer| format!("a{}", answer.event));
            if deferred.counted.insert(voice.unwrap_or_else(|| format!("c{}", pending.cycle))) {
                deferred.strength = deferred.strength.saturating_add(deferral.strength);
            }
            deferred.threshold = deferred.threshold.max(deferral.threshold);
            if deferred.ready(self.now) == Ready::Now && self.now < deferred.expires {
                self.rows.remove::<Pending>(&id);
                self.rows.put(&id, Fired);
                return self.submit(task, pending.effects, true);
            }
        }
        // What the rules refuse today is not kept. Anything else costs nothing until it fires.
        let rehearsal = self.rehearsal();
        let turn = self.propose_effects(&pending.effects, self.seq())?;
        if turn.strictest() == Ruling::Refuse && self.unless_stopped(effects)? == Ready::Now {
            return Ok(Advanced::Done(Err(unmet_of(&turn, effects))));
        }
        self.take_back(rehearsal);
        self.rows.put(&id, pending);
        Ok(Advanced::Done(Ok(Vec::new())))
    }

    /// An operator signals a context. Gives the number of batches that were waiting for it.
    pub fn signal(&mut self, context: &str, by: &str) -> Result<usize, Halt> {
        self.note(Act::Signal, Some(by), &context)?;
        self.signal_context(context)
    }

    pub(super) fn signal_context(&mut self, context: &str) -> Result<usize, Halt> {
        let mut signalled = 0;
        for (id, pending) in self.pending()? {
            if let Condition::Signalled(deferred) = &pending.until
                && deferred.context.as_deref() == Some(context)
                && self.now < deferred.expires
            {
                let until = Condition::Signalled(Deferred { signalled: Some(self.now), ..deferred.clone() });
                self.rows.put(&id, Pending { until, ..Pending::clone(&pending) });
                signalled += 1;
            }
        }
        self.wake().map(|()| signalled)
    }

    pub(super) fn forget_fired(&mut self) -> Result<(), Halt> {
        self.rows.remove_all::<Fired>("")
    }
}
