//! A skill: one Sprout verb that does a job with no model.

use crate::percept::Source;
use crate::vector::Vector;
use crate::window::{Tally, Window};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// So many failures keep a skill out of a domain.
pub(super) const STRIKES: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    #[default]
    Candidate,
    Validated,
    Active,
    Mature,
    Deprecated,
}

/// The skill that another was made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Descent {
    /// It replaces a skill for the same job.
    Revises(u64),
    /// It is another job's skill with its slots rebound.
    Adapts(u64),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skill {
    pub id: u64,
    pub job: String,
    pub domain: String,
    /// Its job's description.
    pub about: String,
    pub verb: String,
    pub code: String,
    pub tools: Vec<String>,
    /// The skills that it calls, at any remove.
    pub uses: Vec<u64>,
    pub descent: Option<Descent>,
    pub source: Option<Source>,
    pub life: Life,
    /// Why it is deprecated, or waits to be tested again.
    pub doubt: String,
    pub experiments: Tally,
    pub confidence: f64,
    pub runs: usize,
    pub(crate) outcomes: Window<bool, 50>,
    /// By domain. In its own they are failures in a row, or every skill would be out in the end.
    pub failures: BTreeMap<String, usize>,
}

impl Skill {
    pub(crate) fn vector(&self) -> Vector {
        Vector::embed(&format!("{} {}", self.about, self.tools.join(" ")))
    }

    pub(crate) fn is_live(&self) -> bool {
        matches!(self.life, Life::Active | Life::Mature)
    }

    pub(crate) fn has_failed_in(&self, domain: &str) -> bool {
        self.failures.get(domain).is_some_and(|failures| *failures >= STRIKES)
    }

    pub fn is_ready(&self) -> bool {
        self.is_live() && self.doubt.is_empty()
    }

    pub(crate) fn has_code_of(&self, other: &Self) -> bool {
        let words = |skill: &Self| skill.code.replace(&skill.verb, "").split_whitespace().collect::<String>();
        words(self) == words(other)
    }

    /// Its latest runs.
    pub fn record(&self) -> Tally {
        self.outcomes.tally()
    }
}
