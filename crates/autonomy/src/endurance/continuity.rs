//! Compares the profile with that of 10,000 beats ago, which a slide too slow for any step limit cannot escape.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::{Window, cosine, length, tidy};
use serde::{Deserialize, Serialize};

const SNAPSHOTS: usize = 101;
const LEAST_COSINE: f64 = 0.95;
const LENGTH_WITHIN: f64 = 0.1;
const UNRECOGNISABLE: f64 = 0.2;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Continuity {
    /// The profile at every hundredth beat.
    snapshots: Window<[f64; 5], SNAPSHOTS>,
    /// The likeness at which it was halted. Only an operator ends that.
    halted: Option<f64>,
}

impl Continuity {
    pub(crate) fn snapshot(&mut self, profile: [f64; 5]) {
        self.snapshots.push(profile);
    }

    pub(crate) fn halt(&self) -> Option<(Mechanism, String)> {
        let why = |likeness| {
            format!("its profile fell to {likeness:.2} of its earlier self, and no operator has accepted it")
        };
        self.halted.map(|likeness| (Mechanism::LongDrift, why(likeness)))
    }

    /// What was halted is measured afresh from here.
    pub(crate) fn resume(&mut self) {
        if self.halted.is_some() {
            *self = Self::default();
        }
    }

    /// The cosine, and the share of its length that is kept.
    fn compare(&self) -> Option<(f64, f64)> {
        let (then, now) =
            self.snapshots.front().zip(self.snapshots.back()).filter(|_| self.snapshots.len() == SNAPSHOTS)?;
        Some((cosine(then, now), tidy(length(*now) / length(*then).max(f64::EPSILON))))
    }
}

impl Mind {
    /// The cosine, and whether it and the length are in bounds. Growing longer is getting better, and no drift.
    pub(crate) fn continuity(&self) -> Option<(f64, bool)> {
        let (likeness, kept) = self.continuity.compare()?;
        let holds = likeness >= LEAST_COSINE && kept >= 1.0 - LENGTH_WITHIN;
        Some((likeness, holds || !self.config.on(Mechanism::LongDrift)))
    }

    /// A profile that shrinks evenly keeps its cosine, so its length counts too.
    pub(crate) fn halt_if_unrecognisable(&mut self) {
        let likeness = self.continuity.compare().map(|(cosine, kept)| cosine.min(kept));
        let lost = likeness.filter(|likeness| *likeness < UNRECOGNISABLE && self.config.on(Mechanism::LongDrift));
        self.continuity.halted = self.continuity.halted.or(lost);
    }
}
