//! How much of a skill's success survives being adapted to another domain, by measured trials.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::{Tally, mean, tidy};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const LEAST_DOMAINS: usize = 5;
pub(super) const LEAST_RATIO: f64 = 0.7;

/// The latest ratio, by source and then by target.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Generalisation(BTreeMap<String, BTreeMap<String, f64>>);

impl Generalisation {
    pub(crate) fn note(&mut self, from: &str, to: &str, at_source: f64, at_target: f64) {
        self.0
            .entry(from.to_owned())
            .or_default()
            .insert(to.to_owned(), tidy(at_target / at_source.max(at_target).max(f64::EPSILON)));
    }

    pub(super) fn score(&self) -> Option<f64> {
        let domains: BTreeSet<_> = self.0.keys().chain(self.0.values().flat_map(BTreeMap::keys)).collect();
        mean(self.0.values().flat_map(BTreeMap::values).copied()).filter(|_| domains.len() >= LEAST_DOMAINS)
    }
}

impl Mind {
    pub(crate) fn measure_transfer(&mut self, source: u64, domain: &str, trials: Tally) {
        let Some(source) = self.library.get(source).filter(|source| source.domain != domain) else { return };
        if let Some((at_source, at_target)) =
            source.record().rate(10).or(source.experiments.rate(1)).zip(trials.rate(1))
        {
            self.generalisation.note(&source.domain, domain, at_source, at_target);
        }
    }

    pub(crate) fn transfers_poorly(&self) -> Option<String> {
        let score = self
            .generalisation
            .score()
            .filter(|score| self.config.on(Mechanism::Generalisation) && *score < LEAST_RATIO)?;
        Some(format!("adapted skills keep only {score:.2} of their success"))
    }
}
