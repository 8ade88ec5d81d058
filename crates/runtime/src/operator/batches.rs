//! What else an approval lets out, when the held call is part of a program's batch.

use super::{Approval, Operator, Result};
use crate::recorded;
use kernel::Conversation;
use kernel::agent::{Act, Acted, Begin, Condition, Start};
use sprout::Effect;

/// How far back from a held call its plan is looked for.
const EVENTS_SEARCHED: u64 = 2000;

#[derive(Debug, Clone)]
pub struct HeldBatch {
    /// All of them run once the last ticket among them is approved.
    pub effects: Vec<Effect>,
    /// The source of the plan that queued them.
    pub plan: Option<String>,
}

impl Operator {
    /// `None` unless a batch waits for this ticket.
    pub async fn held_batch(&self, Approval { ticket, call, .. }: &Approval) -> Result<Option<HeldBatch>> {
        let pending = self.runtime.transact(&call.conversation, |step| step.pending()).await?;
        let waits = |until: &Condition| matches!(until, Condition::Approved(tickets) if tickets.contains(ticket));
        let Some((_, batch)) = pending.iter().find(|(_, batch)| waits(&batch.until)) else { return Ok(None) };
        let is_enacted = batch.effects.iter().any(|effect| effect.enacted);
        let plan = if is_enacted { self.plan_before(&call.conversation, call.event).await? } else { None };
        Ok(Some(HeldBatch { effects: batch.effects.clone(), plan }))
    }

    async fn plan_before(&self, conversation: &Conversation, event: u64) -> Result<Option<String>> {
        let range = event.saturating_sub(EVENTS_SEARCHED)..=event;
        for event in self.runtime.ledger().events(conversation.stream(), range).await?.into_iter().rev() {
            if let Some(acted) = recorded(event).read::<Acted>()?.filter(|acted| acted.act == Act::Begin) {
                let begin: Begin = acted.input()?;
                return Ok(if let Start::Plan(source) = begin.start { Some(source) } else { None });
            }
        }
        Ok(None)
    }
}
