//! The tools that Seamgate runs itself. They are judged and recorded like any other, and take effect in the same commit.

use super::agenda::Ready;
use super::batch::Cursor;
use super::{Met, refusal};
use crate::effects::Firing;
use crate::input::Millis;
use crate::rows::Halt;
use crate::step::Step;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;
use sprout::{Effect, Gate, Type, Value};

pub(super) const NIL: &str = "null";

pub(super) enum Performed {
    Done(Met<String>),
    Fire(Firing),
    Wait,
}

/// The store's tools, and those that `std/workflow` declares.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Hosted {
    CapStoreGet {
        key: String,
    },
    CapStorePut {
        key: String,
        value: String,
    },
    CapStoreDelete {
        key: String,
    },
    CapRestore {
        name: Option<String>,
    },
    Input {},
    AnsweredBy {},
    Sleep {
        #[serde(deserialize_with = "span")]
        length: Millis,
    },
    SleepUntil {
        #[serde(deserialize_with = "time")]
        until: Millis,
    },
    Spawn {
        work: sprout::Task,
    },
    Restart {
        task: String,
    },
    Cancel {
        task: String,
    },
    Heartbeat {},
    Wait {
        tasks: Vec<String>,
        ended: i64,
        #[serde(deserialize_with = "time")]
        until: Millis,
    },
    Compensate {
        tasks: Vec<String>,
        waive: Option<bool>,
    },
    NextEvent {
        topics: Vec<String>,
        #[serde(deserialize_with = "time")]
        until: Millis,
        consumer: Option<String>,
    },
    Events {
        topic: String,
    },
    AwaitApproval {
        ticket: String,
        #[serde(deserialize_with = "time")]
        until: Millis,
    },
    Person {},
    Pace {},
}

fn millis<'d, D: Deserializer<'d>>(ty: &Type, from: D) -> Result<Millis, D::Error> {
    match Value::decode(ty, <Box<RawValue>>::deserialize(from)?.get()) {
        Ok(Value::Span(millis) | Value::Time(millis)) => Ok(millis),
        _ => Err(D::Error::custom(format!("expected a {ty}"))),
    }
}

fn span<'d, D: Deserializer<'d>>(from: D) -> Result<Millis, D::Error> {
    millis(&Type::Span, from)
}

fn time<'d, D: Deserializer<'d>>(from: D) -> Result<Millis, D::Error> {
    millis(&Type::Time, from)
}

/// A time as Sprout reads it from JSON.
pub(super) fn time_json(at: Millis) -> String {
    Value::Time(at).to_json(&Type::Time)
}

impl Hosted {
    fn of(effect: &Effect) -> Met<Self> {
        let tagged = format!("{{{}:{}}}", json!(effect.tool), effect.arguments);
        serde_json::from_str(&tagged).or_else(|_| {
            refusal(Gate::Declared, "hosted", format!("Seamgate hosts no tool `{}` with these arguments", effect.tool))
        })
    }
}

impl Step<'_> {
    pub(super) fn is_hosted(&self, effect: &Effect) -> bool {
        self.rules.program().tool(&effect.tool).is_some_and(|tool| tool.hosted)
    }

    /// Whether a hosted call, released at `since`, has anything left to wait for.
    pub(super) fn hosted_ready(&mut self, task: &str, effect: &Effect, since: Millis) -> Result<Ready, Halt> {
        let (happened, deadline) = match Hosted::of(effect) {
            Ok(Hosted::Sleep { length }) => (false, since.saturating_add(length)),
            Ok(Hosted::SleepUntil { until }) => (false, until),
            Ok(Hosted::Wait { tasks, ended, until }) => (self.have_ended(&tasks, ended)?, until),
            Ok(Hosted::NextEvent { topics, until, consumer }) => {
                (self.unread(&topics, consumer.as_deref())?.is_some(), until)
            }
            Ok(Hosted::AwaitApproval { ticket, until }) => return self.approval_ready(&ticket, until),
            Ok(Hosted::Compensate { tasks, .. }) if self.check_children(task, &tasks)?.is_ok() => {
                (!self.has_batch_under(&tasks)?, Millis::MAX)
            }
            _ => return Ok(Ready::Now),
        };
        Ok(if happened { Ready::Now } else { Ready::by(deadline, self.now) })
    }

    pub(super) fn perform(
        &mut self,
        batch: &str,
        task: &str,
        effect: &Effect,
        cursor: &mut Cursor,
    ) -> Result<Performed, Halt> {
        if let Some(done) = self.use_machine(task, effect)? {
            return Ok(Performed::Done(done));
        }
        let hosted = match Hosted::of(effect) {
            Ok(hosted) => hosted,
            Err(unmet) => return Ok(Performed::Done(Err(unmet))),
        };
        let nil = |met: Met<()>| met.map(|()| NIL.to_owned());
        Ok(Performed::Done(match hosted {
            Hosted::CapStoreGet { key } => Ok(json!(self.store_get(&key)?).to_string()),
            Hosted::CapStorePut { key, value } => nil(self.store_set(task, key, Some(value))?),
            Hosted::CapStoreDelete { key } => nil(self.store_set(task, key, None)?),
            Hosted::CapRestore { name } => return self.restore(batch, effect, name.as_deref(), cursor),
            Hosted::Compensate { tasks, waive } => match self.check_children(task, &tasks)? {
                Ok(()) => return self.compensate((batch, task), effect, &tasks, waive == Some(true), cursor),
                Err(unmet) => Err(unmet),
            },
            Hosted::Input {} => Ok(self.cycle()?.map_or_else(|| NIL.to_owned(), |cycle| cycle.input.clone())),
            Hosted::AnsweredBy {} => {
                Ok(json!(self.latest_answer(task)?.map(|answer| answer.model.clone())).to_string())
            }
            Hosted::Sleep { .. } | Hosted::SleepUntil { .. } | Hosted::Person {} | Hosted::Pace {} => nil(Ok(())),
            Hosted::Spawn { work } => self.spawn(task, work, effect)?,
            Hosted::Restart { task: child } => self.restart(task, &child, effect)?,
            Hosted::Cancel { task: child } => nil(self.cancel(task, child)?),
            Hosted::Heartbeat {} => nil(self.heartbeat(task).map(Ok)?),
            Hosted::Wait { tasks, .. } => self.children(task, &tasks)?,
            Hosted::NextEvent { topics, consumer, .. } => Ok(self.take_mail(&topics, consumer.as_deref())?),
            Hosted::Events { topic } => Ok(self.all_mail(&topic)?),
            Hosted::AwaitApproval { ticket, .. } => self.approval(&ticket)?,
        }))
    }
}
