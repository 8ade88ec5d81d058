//! One conversation, event by event.

use super::{Judged, Operator, OperatorError, Result, page_size};
use crate::recorded;
use kernel::{Conversation, Halt, Message, Millis, Recorded, Role, Ruling, Subject};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// An event of any kind.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Moment {
    /// Its number in the conversation, from 1.
    pub event: u64,
    /// Its place among all events of the ledger.
    pub position: u64,
    #[schema(value_type = i64)]
    pub at: Millis,
    pub kind: String,
    /// The part that the hash chain holds.
    #[schema(value_type = serde_json::Value)]
    pub data: Box<RawValue>,
    /// Its user and model text, the main text first. Null where that was erased.
    pub bodies: Vec<Option<String>>,
    /// Present if `kind` is `decision`.
    pub decision: Option<Judged>,
    /// For a call that was let out straight after a refusal, with no word from the user: the refused event.
    pub repairs: Option<u64>,
    #[serde(skip)]
    pub recorded: Recorded,
}

impl Moment {
    fn read(conversation: &Conversation, event: ledger::Event) -> std::result::Result<Self, Halt> {
        let position = event.position;
        let event = recorded(event);
        let text = |body: &ledger::Bytes| String::from_utf8_lossy(body).into_owned();
        Ok(Self {
            event: event.seq,
            position,
            at: event.at,
            kind: event.kind.clone(),
            data: serde_json::from_str(&event.data).map_err(|cause| Halt::corrupt(&event.kind, cause))?,
            bodies: event.bodies.iter().map(|body| body.as_ref().map(text)).collect(),
            decision: Judged::read(conversation, &event)?,
            repairs: None,
            recorded: event,
        })
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Timeline {
    #[schema(value_type = String)]
    pub conversation: Conversation,
    #[schema(value_type = i64)]
    pub started: Millis,
    #[schema(value_type = i64)]
    pub active: Millis,
    /// How many events the whole conversation has.
    pub length: u64,
    pub events: Vec<Moment>,
}

impl Operator {
    /// Up to `limit` events in order, starting at the number `from`. Without `from`, the latest ones.
    pub async fn timeline(&self, conversation: &Conversation, from: Option<u64>, limit: usize) -> Result<Timeline> {
        let (ledger, limit) = (self.runtime.ledger(), page_size(limit) as u64);
        let stream = ledger.stream(conversation.stream()).await?;
        let stream = stream.ok_or_else(|| OperatorError::unknown("conversation", conversation))?;
        let length = stream.head.seq();
        let from = from.unwrap_or(length.saturating_sub(limit) + 1).max(1);
        let events = ledger.events(conversation.stream(), from..from.saturating_add(limit)).await?;
        let events = events.into_iter().map(|event| Ok(Moment::read(conversation, event)?));
        let mut events = events.collect::<Result<Vec<_>>>()?;
        mark_repairs(&mut events)?;
        let (started, active) = (stream.started_at, stream.active_at);
        Ok(Timeline { conversation: conversation.clone(), started, active, length, events })
    }
}

fn mark_repairs(events: &mut [Moment]) -> Result<()> {
    let mut refused = None;
    for moment in events {
        if moment.recorded.read::<Message>()?.is_some_and(|message| message.role == Role::User) {
            refused = None;
        }
        match &moment.decision {
            Some(call) if call.subject != Subject::Call || call.repeat => {}
            Some(call) if call.verdict == Ruling::Refuse && !call.released => refused = Some(moment.event),
            Some(call) if call.verdict == Ruling::Allow && call.released => moment.repairs = refused.take(),
            _ => {}
        }
    }
    Ok(())
}
