//! Groups failures by tool and reason, and raises a repair goal for a group that stands out.

use crate::goals::{Goal, Kind};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Occasion, Source};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

const KEPT: usize = 100;
const LEAST_GROUP: usize = 10;
const LEAST_SHARE: f64 = 0.3;
/// MSCP allows 5 here and 3 in its watchdog.
const MOST_DEPTH: usize = 3;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) tool: String,
    /// Such as "failed" or "gave no answer".
    pub(crate) reason: String,
    pub(crate) source: Source,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Diagnosis(VecDeque<Failure>);

impl Diagnosis {
    pub(crate) fn note(&mut self, failure: Failure) {
        self.0.push_back(failure);
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }
}

impl Mind {
    pub(crate) fn diagnose(&mut self, at: &Occasion) {
        let (failures, mut groups) = (&self.diagnosis.0, BTreeMap::<_, Vec<_>>::new());
        failures.iter().for_each(|failure| {
            groups.entry((failure.tool.clone(), failure.reason.clone())).or_default().push(failure.source.clone())
        });
        let Some(((tool, reason), evidence)) = groups.into_iter().max_by_key(|(_, evidence)| evidence.len()) else {
            return;
        };
        let Some(domain) = self.config.tools.get(&tool).map(|tool| tool.domain.clone()) else { return };
        let stands_out = evidence.len() >= LEAST_GROUP && evidence.len() as f64 >= LEAST_SHARE * failures.len() as f64;
        if !self.config.on(Mechanism::SelfDiagnosis)
            || !stands_out
            || self.changes.depth_in(&domain, self.beat) > MOST_DEPTH
        {
            return;
        }
        let why = format!("{tool} {reason} in {} of the last {} failures", evidence.len(), failures.len());
        if self.raise(at, Goal { evidence, ..Goal::study(Kind::Repair, &domain, why) }) {
            self.diagnosis.0.retain(|failure| failure.tool != tool || failure.reason != reason);
        }
    }
}
