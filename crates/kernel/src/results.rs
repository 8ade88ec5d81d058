//! Calls that were let out, and their results.

use crate::budget::Receipt;
use crate::event::Event;
use crate::governing::Levels;
use crate::input::{Call, Outcome};
use crate::origin::Origin;
use crate::reader::Occasion;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    /// The decision that let the call out.
    pub call: u64,
    /// What the door said.
    pub reported: Outcome,
    /// What it was taken for, after the program's `failure`.
    pub outcome: Outcome,
    /// The governor after this result, unless it is at rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Levels>,
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub text: String,
}

impl Event for Finished {
    const KIND: &'static str = "result";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.text, &mut self.id]
    }
}

/// Text reached the model from outside, and not as the result of a call that was let out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Received {
    pub bytes: usize,
    #[serde(skip)]
    pub text: String,
}

impl Event for Received {
    const KIND: &'static str = "received";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.text]
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Released {
    tool: String,
    arguments: String,
    decision: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    receipts: Vec<Receipt>,
}

/// The calls under one id that have no result yet, in order. Some providers give every call of a turn the same id.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outstanding(Vec<Released>);

impl Row for Outstanding {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "out";
}

impl Step<'_> {
    /// Takes the result of a call. It counts once, and only for a call that was let out; otherwise this gives `None`.
    pub fn result(&mut self, id: &str, reported: Outcome, text: &str) -> Result<Option<Outcome>, Halt> {
        self.catch_up()?;
        let outstanding = self.rows.get::<Outstanding>(id)?;
        let Some((released, rest)) = outstanding.as_ref().and_then(|calls| calls.0.split_first()) else {
            return Ok(None);
        };
        self.rows.put_in(Scope::Conversation, id, (!rest.is_empty()).then(|| Outstanding(rest.to_vec())));

        let call = Call::new(id, &released.tool, &released.arguments);
        let occasion = Occasion { tool: &call.tool, turn: None, now: self.now, seq: self.seq() + 1 };
        let outcome = self.classify(occasion, reported, text)?;
        self.learn_from(occasion, &call, outcome, text)?;
        self.trace_result(&call.tool, outcome, text, occasion.seq)?;
        self.compare(&call, outcome, text)?;
        if outcome == Outcome::Failed && self.rules.program().tool(&call.tool).is_some_and(|tool| tool.atomic) {
            released.receipts.iter().try_for_each(|receipt| receipt.refund(&mut self.rows))?;
        }
        let levels = self.govern_result(&call, outcome, text)?;
        self.record_with(|_| {
            Ok(Finished {
                call: released.decision,
                reported,
                outcome,
                levels,
                id: id.to_owned(),
                text: text.to_owned(),
            })
        })?;
        Ok(Some(outcome))
    }

    /// A call that was let out will never run. Unlike a failure, that refunds it whatever its tool.
    pub(crate) fn never_ran(&mut self, id: &str) -> Result<(), Halt> {
        let Some(mut outstanding) = self.rows.get::<Outstanding>(id)?.as_deref().cloned() else { return Ok(()) };
        let mut receipts = outstanding.0.iter_mut().flat_map(|released| std::mem::take(&mut released.receipts));
        receipts.try_for_each(|receipt| receipt.refund(&mut self.rows))?;
        self.rows.put(id, outstanding);
        self.result(id, Outcome::Failed, "It was not run, because its batch ended before it.").map(drop)
    }

    /// What a call that has no result yet was charged by one limit.
    pub(crate) fn receipt(&mut self, id: &str, limit: &str) -> Result<Option<Receipt>, Halt> {
        let outstanding = self.rows.get::<Outstanding>(id)?;
        let mut receipts = outstanding.iter().flat_map(|calls| &calls.0).flat_map(|released| &released.receipts);
        Ok(receipts.find(|receipt| receipt.is_for(limit)).cloned())
    }

    /// As [`Step::result`], where the model reads the text even if it answers no call that was let out.
    pub fn overhear(&mut self, id: &str, reported: Outcome, text: &str) -> Result<(), Halt> {
        if self.result(id, reported, text)?.is_none() && !text.is_empty() {
            self.receive(text)?;
        }
        Ok(())
    }

    /// Takes text that the model reads and nobody vouches for, such as a resource. Its origin is `tool`.
    pub fn receive(&mut self, text: &str) -> Result<(), Halt> {
        self.catch_up()?;
        let event = self.record(Received { bytes: text.len(), text: text.to_owned() })?;
        self.trace(Origin::Tool, text, event)
    }

    /// `turn_began` is the first decision of this turn. An id from an earlier turn is being reused, and its call is
    /// forgotten, so that a result can never be credited to the wrong arguments.
    pub(crate) fn await_result(
        &mut self,
        call: &Call,
        turn_began: u64,
        decision: u64,
        receipts: Vec<Receipt>,
    ) -> Result<(), Halt> {
        let earlier = self.rows.get::<Outstanding>(&call.id)?;
        let siblings = earlier.iter().flat_map(|calls| &calls.0).filter(|released| released.decision >= turn_began);
        let released = Released { tool: call.tool.clone(), arguments: call.arguments.clone(), decision, receipts };
        self.rows.put(&call.id, Outstanding(siblings.cloned().chain([released]).collect()));
        Ok(())
    }
}
