//! Brings a conversation under the rules in force, deriving its facts again if a deployment changed their meaning.

use crate::decision::{Decision, Subject};
use crate::deployment::Deployed;
use crate::event::{Event, Recorded};
use crate::facts;
use crate::governing::Levels;
use crate::input::{Call, Outcome, Role};
use crate::lineage::{Forked, Gaps, Lineage};
use crate::messages::Message;
use crate::origin::Origin;
use crate::reader::{Occasion, Together};
use crate::results::{Finished, Received};
use crate::rows::Halt;
use crate::step::Step;
use crate::workspace::{Located, Whereabouts};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

static UNDERIVED: LazyLock<Arc<Lineage>> = LazyLock::new(Arc::default);

/// The conversation's facts were derived again from its history, under this program.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rebuilt {
    pub program: String,
}

impl Event for Rebuilt {
    const KIND: &'static str = "rebuilt";
}

impl Step<'_> {
    /// Everything that reads the rules starts here. Operator acts do not, so they work under any rules.
    pub(crate) fn catch_up(&mut self) -> Result<&Lineage, Halt> {
        if self.lineage.is_none() {
            self.check_deployment()?;
            let stored = self.rows.get::<Lineage>("")?;
            if stored.as_ref().map_or("", |lineage| &lineage.derivation) == self.rules.derivation {
                self.lineage = Some(stored.unwrap_or_else(|| UNDERIVED.clone()));
            } else {
                self.rebuild()?;
            }
        }
        Ok(self.lineage.as_deref().unwrap_or(&UNDERIVED))
    }

    fn check_deployment(&mut self) -> Result<(), Halt> {
        let Some(id) = self.rules.deployment() else { return Ok(()) };
        match self.rows.get::<Deployed>(id)? {
            Some(deployed) if deployed.program != self.rules.operators().hash() => Err(Halt::Superseded),
            _ => Ok(()),
        }
    }

    fn rebuild(&mut self) -> Result<(), Halt> {
        self.set_gaps(Gaps::default());
        let base = self.rows.base;
        if base.seq() == 0 {
            return Ok(());
        }
        let history = base.history().ok_or(Halt::NeedsHistory)?;
        facts::forget(&mut self.rows)?;
        self.forget_origins()?;
        self.rows.remove::<Whereabouts>("");
        self.recall_posture(Some(Levels::AT_REST.posture))?;
        let mut released = BTreeMap::new();
        for turn in history.chunk_by(|_, next| Decision::continues_turn(next)) {
            self.derive_from(turn, &mut released)?;
        }
        self.recall_posture(None)?;
        self.record(Rebuilt { program: self.rules.operators().hash().to_owned() }).map(drop)
    }

    /// `events` is the decisions of one turn, or a single other event.
    fn derive_from(&mut self, events: &[Recorded], released: &mut BTreeMap<u64, Call>) -> Result<(), Halt> {
        let Some(first) = events.first() else { return Ok(()) };
        if events.iter().any(Recorded::is_erased) {
            self.trace_erasure()?;
            self.spoil_all(first.seq, "part of this conversation was erased")
        } else if let Some(message) = first.read::<Message>()? {
            self.remember_said(message.role, &message.text, first.seq);
            self.trace_message(&message, first.seq)?;
            if message.reminder || message.role == Role::Operator {
                return Ok(());
            }
            self.recall_posture(Some(message.levels.unwrap_or(Levels::AT_REST).posture))
        } else if let Some(forked) = first.read::<Forked>()? {
            self.enter_branch(&forked.from, first.seq);
            Ok(())
        } else if let Some(received) = first.read::<Received>()? {
            self.trace(Origin::Tool, &received.text, first.seq)
        } else if let Some(located) = first.read::<Located>()? {
            self.settle_in(located.workspace()?, first.seq);
            Ok(())
        } else if let Some(finished) = first.read::<Finished>()? {
            // An unknown outcome may be settled by a later result.
            let open = finished.reported == Outcome::Unknown;
            let call = if open { released.get(&finished.call).cloned() } else { released.remove(&finished.call) };
            let Some(call) = call else { return Ok(()) };
            let occasion = Occasion { tool: &call.tool, turn: None, now: first.at, seq: first.seq };
            let outcome = self.classify(occasion, finished.reported, &finished.text)?;
            self.learn_from(occasion, &call, outcome, &finished.text)?;
            self.trace_result(&call.tool, outcome, &finished.text, first.seq)?;
            self.recall_posture(Some(finished.levels.unwrap_or(Levels::AT_REST).posture))
        } else {
            self.derive_from_turn(events, released)
        }
    }

    fn derive_from_turn(&mut self, events: &[Recorded], released: &mut BTreeMap<u64, Call>) -> Result<(), Halt> {
        let mut turn = Vec::new();
        for event in events {
            let Some(decision) = event.read::<Decision>()?.filter(|decision| !decision.repeat) else { return Ok(()) };
            self.trace(Origin::Model, &decision.arguments, event.seq)?;
            if decision.released && decision.subject == Subject::Call {
                turn.push(decision.call()?.into());
            }
        }
        let together = Together::new(&turn);
        for (event, proposal) in events.iter().zip(&turn) {
            let crate::Proposal { call, .. } = proposal;
            self.run_on_allow(
                Occasion { tool: &call.tool, turn: Some(&together), now: event.at, seq: event.seq },
                call,
            )?;
            released.insert(event.seq, call.clone());
        }
        Ok(())
    }
}
