//! The outbox. An effect that Seamgate fires is durably `started`, under a lease, before it leaves. If no answer is
//! recorded it is fired again only when its tool is `idempotent`; otherwise it is unknown until a person settles it.

use crate::decision::plain_name;
use crate::event::Event;
use crate::input::{Call, Conversation, Millis, Outcome};
use crate::lease::Lease;
use crate::results::Outstanding;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::Unmet;

/// How often an idempotent effect is fired before its outcome is left to a person.
pub(crate) const MOST_ATTEMPTS: u32 = 3;
const KEY_DIGITS: usize = 24;

/// Leave to fire one attempt of an effect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Firing {
    /// Names the effect. It is the idempotency key, the same at every attempt.
    pub key: String,
    pub call: Call,
    /// From 1.
    pub attempt: u32,
}

/// An effect that was started and has no known outcome. Its call is in the event `started` of `conversation`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenEffect {
    pub key: String,
    pub conversation: Conversation,
    pub tool: String,
    /// The [`Deployed`](crate::Deployed) rules that let it out, whose handlers read its result.
    pub deployment: Option<String>,
    pub started: u64,
    pub at: Millis,
    pub attempts: u32,
    /// `None` once it was given up as unknown.
    pub lease: Option<Lease>,
}

impl Row for OpenEffect {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "effect";
}

impl OpenEffect {
    pub fn is_unknown(&self, now: Millis) -> bool {
        self.lease.as_ref().is_none_or(|lease| now >= lease.until)
    }
}

/// The call of an open effect, where it can be erased.
#[derive(Serialize, Deserialize)]
struct Sent(Call);

impl Row for Sent {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "sent";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EffectStarted {
    pub key: String,
    pub tool: String,
    pub attempt: u32,
    pub lease: Lease,
    #[serde(skip)]
    pub call: Call,
}

impl Event for EffectStarted {
    const KIND: &'static str = "effect-started";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.call.arguments, &mut self.call.id, &mut self.call.tool]
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EffectEnded {
    pub key: String,
    pub outcome: Outcome,
    /// The operator who settled it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip)]
    pub text: String,
}

impl Event for EffectEnded {
    const KIND: &'static str = "effect-ended";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.text]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unsettleable {
    #[error("no effect with that key awaits an outcome")]
    NotOpen,
    #[error("the effect is still running")]
    Running,
}

impl Step<'_> {
    /// Starts a call that was let out, unless it has been stopped since. It may leave once this is committed.
    pub fn start_effect(&mut self, call: &Call, lease: Lease) -> Result<Result<Firing, Unmet>, Halt> {
        if let Some(stop) = self.stopped(Some(&call.tool))? {
            return Ok(Err(stop));
        }
        let started = self.seq() + 1;
        // The holder's life is random, so that two ledgers never give a tool the same key.
        let digest = crate::digest(&[self.conversation.stream(), &started.to_string(), &lease.holder.life]);
        let effect = OpenEffect {
            key: format!("ef_{}", &digest[..KEY_DIGITS]),
            conversation: self.conversation.clone(),
            tool: plain_name(&call.tool).into_owned(),
            deployment: self.rules.deployment.clone(),
            started,
            at: self.now,
            attempts: 0,
            lease: None,
        };
        self.rows.put(&effect.key, Sent(call.clone()));
        self.attempt(effect, call.clone(), lease).map(Ok)
    }

    /// Starts the attempt after number `attempt`, whose answer was lost. Gives `None` if there may not be another.
    pub fn retry_effect(&mut self, key: &str, attempt: u32, lease: Lease) -> Result<Option<Firing>, Halt> {
        let (Some(effect), Some(sent)) = (self.rows.get::<OpenEffect>(key)?, self.rows.get::<Sent>(key)?) else {
            return Ok(None);
        };
        let idempotent = self.rules.program().tool(&sent.0.tool).is_some_and(|tool| tool.idempotent);
        let due = effect.lease.is_some() && effect.attempts == attempt && attempt < MOST_ATTEMPTS;
        if !(idempotent && due) || self.stopped(Some(&sent.0.tool))?.is_some() {
            return Ok(None);
        }
        self.attempt(OpenEffect::clone(&effect), sent.0.clone(), lease).map(Some)
    }

    fn attempt(&mut self, effect: OpenEffect, call: Call, lease: Lease) -> Result<Firing, Halt> {
        let (key, tool, attempt) = (effect.key.clone(), effect.tool.clone(), effect.attempts + 1);
        self.rows.put(&key, OpenEffect { attempts: attempt, lease: Some(lease.clone()), ..effect });
        self.record(EffectStarted { key: key.clone(), tool, attempt, lease, call: call.clone() })?;
        Ok(Firing { key, call, attempt })
    }

    /// Records how an effect ended, and gives what that was taken for. An unknown one stays open, so a late answer or
    /// an operator can still settle it.
    pub fn end_effect(&mut self, ended: EffectEnded) -> Result<Result<Outcome, Unsettleable>, Halt> {
        let effect = self.rows.get::<OpenEffect>(&ended.key)?;
        let Some(effect) = effect.filter(|effect| effect.conversation == *self.conversation) else {
            return Ok(Err(Unsettleable::NotOpen));
        };
        if ended.by.is_some() && !effect.is_unknown(self.now) {
            return Ok(Err(Unsettleable::Running));
        }
        self.record(ended.clone())?;
        self.tally("effect", ended.outcome.as_str(), 1);
        let mut outcome = ended.outcome;
        if let Some(sent) = self.rows.get::<Sent>(&ended.key)? {
            let awaited = self.rows.get::<Outstanding>(&sent.0.id)?;
            outcome = self.result(&sent.0.id, ended.outcome, &ended.text)?.unwrap_or(outcome);
            if let Some(awaited) = awaited.filter(|_| ended.outcome == Outcome::Unknown) {
                self.rows.put(&sent.0.id, Outstanding::clone(&awaited));
            }
        }
        if ended.outcome == Outcome::Unknown {
            self.rows.put(&ended.key, OpenEffect { lease: None, ..OpenEffect::clone(&effect) });
        } else {
            self.rows.remove::<OpenEffect>(&ended.key);
            self.rows.remove::<Sent>(&ended.key);
        }
        self.effect_landed(&ended, outcome).map(|()| Ok(outcome))
    }
}
