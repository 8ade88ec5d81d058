//! Which of a conversation's events lie on the branch that is being continued.

use crate::event::Event;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Past this the two oldest gaps are joined, which can only make more facts stale.
const MOST_GAPS: usize = 64;

/// Ranges of events, each `after < seq <= upto`, that belong to other branches.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Gaps(Vec<(u64, u64)>);

impl Gaps {
    pub(crate) fn hide(&self, seq: u64) -> bool {
        self.0.iter().any(|&(after, upto)| after < seq && seq <= upto)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn with(&self, after: u64, upto: u64) -> Self {
        let mut gaps = self.0.clone();
        gaps.push((after, upto));
        if gaps.len() > MOST_GAPS {
            gaps[1].0 = gaps[0].0;
            gaps.remove(0);
        }
        Self(gaps)
    }
}

/// A point in a conversation that a later request may continue from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    seq: u64,
    #[serde(default, skip_serializing_if = "Gaps::is_empty")]
    gaps: Gaps,
}

impl Position {
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// Whether an event lies on the way to this point.
    pub fn includes(&self, seq: u64) -> bool {
        seq <= self.seq && !self.gaps.hide(seq)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Lineage {
    /// The [`Rules::derivation`](crate::Rules) that the conversation's facts were made under.
    pub(crate) derivation: String,
    pub(crate) gaps: Gaps,
}

impl Row for Lineage {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "lineage";
}

/// The history went back to an earlier point, as on a regenerate or an edit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forked {
    pub from: Position,
}

impl Event for Forked {
    const KIND: &'static str = "fork";
}

impl Step<'_> {
    pub fn position(&mut self) -> Result<Position, Halt> {
        let gaps = self.catch_up()?.gaps.clone();
        Ok(Position { seq: self.seq(), gaps })
    }

    /// Continues from an earlier point. Limits and tickets carry over, because what ran did run; facts written since
    /// are stale on this branch.
    pub fn fork(&mut self, from: &Position) -> Result<(), Halt> {
        self.catch_up()?;
        let seq = self.record(Forked { from: from.clone() })?;
        self.enter_branch(from, seq);
        self.govern_fork()
    }

    pub(crate) fn enter_branch(&mut self, from: &Position, seq: u64) {
        self.set_gaps(from.gaps.with(from.seq, seq));
    }

    pub(crate) fn set_gaps(&mut self, gaps: Gaps) {
        let lineage = Lineage { derivation: self.rules.derivation.clone(), gaps };
        self.rows.put("", lineage.clone());
        self.lineage = Some(Arc::new(lineage));
    }
}
