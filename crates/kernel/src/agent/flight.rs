//! The one outside effect that a batch has under way.

use super::Met;
use super::batch::Cursor;
use super::hosted::Performed;
use crate::effects::{EffectEnded, Firing, OpenEffect};
use crate::input::{Call, Millis, Outcome};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use crate::verdict::shorten;
use serde::{Deserialize, Serialize};
use sprout::{Effect, Gate, Unmet};

const CAUSE_BYTES: usize = 2000;

/// An outside effect that was started.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Flight {
    key: String,
    tool: String,
    ended: Option<(Outcome, String)>,
}

impl Flight {
    pub(super) fn outcome(self, effect: &Effect) -> Met<String> {
        let Self { key, tool, ended } = self;
        let unmet = match ended {
            Some((Outcome::Ok, text)) => return Ok(text),
            Some((Outcome::Failed, text)) => {
                Unmet::new(Gate::Fault, "failed", shorten(format!("The call to `{tool}` failed: {text}"), CAUSE_BYTES))
            }
            unknown => {
                let cause = unknown.map(|(_, text)| text).unwrap_or_default();
                let message =
                    shorten(format!("It is unknown whether the call to `{tool}` took effect: {cause}"), CAUSE_BYTES);
                let help = format!("find out, then record it with `seamgate effects settle {key}`");
                Unmet::new(Gate::Fault, "unknown", message).mismatch("an outcome", key).help(help)
            }
        };
        Err(vec![unmet.at(effect.at.clone())])
    }
}

/// The batch that started an open effect.
#[derive(Serialize, Deserialize)]
struct StartedBy(String);

impl Row for StartedBy {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "started-by";
}

impl Step<'_> {
    pub(super) fn take_off(&mut self, id: &str, call: &Call, cursor: &mut Cursor) -> Result<Performed, Halt> {
        let lease = self.lease_on(&call.tool)?;
        let Ok(firing) = self.start_effect(call, lease)? else { return Ok(Performed::Wait) };
        self.rows.put(&firing.key, StartedBy(id.to_owned()));
        cursor.flight = Some(Flight { key: firing.key.clone(), tool: call.tool.clone(), ended: None });
        Ok(Performed::Fire(firing))
    }

    /// An effect's lease is void and no answer was recorded: fire it again if that is safe, or else call it unknown.
    pub(super) fn recover(&mut self, cursor: &mut Cursor) -> Result<Option<Firing>, Halt> {
        let Some(flight) = cursor.flight.as_mut().filter(|flight| flight.ended.is_none()) else { return Ok(None) };
        let attempts = self.rows.get::<OpenEffect>(&flight.key)?.map_or(0, |effect| effect.attempts);
        let lease = self.lease_on(&flight.tool)?;
        let again = self.retry_effect(&flight.key, attempts, lease)?;
        if again.is_none() {
            let text = "the process that fired it ended before it answered".to_owned();
            flight.ended = Some((Outcome::Unknown, text.clone()));
            self.end_effect(EffectEnded { key: flight.key.clone(), outcome: Outcome::Unknown, by: None, text })
                .map(drop)?;
        }
        Ok(again)
    }

    /// Called for every effect that ends, by whomever. `outcome` is what it was taken for.
    pub(crate) fn effect_landed(&mut self, ended: &EffectEnded, outcome: Outcome) -> Result<(), Halt> {
        let Some(batch) = self.rows.get::<StartedBy>(&ended.key)? else { return Ok(()) };
        if ended.outcome != Outcome::Unknown {
            self.rows.remove::<StartedBy>(&ended.key);
        }
        if let Some(mut cursor) = self.rows.get::<Cursor>(&batch.0)?.as_deref().cloned()
            && let Some(flight) = cursor.flight.as_mut().filter(|flight| flight.key == ended.key)
        {
            flight.ended = Some((outcome, ended.text.clone()));
            self.rows.put(&batch.0, cursor);
        }
        self.log_outcome(&ended.key, outcome)?;
        self.wake()
    }

    /// The end of the lease, while whoever started the effect may still be waiting for its answer.
    pub(super) fn in_flight_until(&mut self, cursor: &Cursor) -> Result<Option<Millis>, Halt> {
        let Some(Flight { key, ended: None, .. }) = &cursor.flight else { return Ok(None) };
        let lease = self.rows.get::<OpenEffect>(key)?.and_then(|effect| effect.lease.clone());
        let asker = self.claimant()?.map(|(_, holder)| holder);
        let void = |lease: &crate::Lease| {
            asker.as_ref().map_or(self.now >= lease.until, |asker| lease.is_void(self.now, asker))
        };
        Ok(lease.filter(|lease| !void(lease)).map(|lease| lease.until))
    }
}
