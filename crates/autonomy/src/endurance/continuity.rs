//! Compares the profile with that of 10,000 beats ago, which a slide too slow for any step limit cannot escape.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::{Window, cosine, length, tidy};
use serde::{Deserialize, Serialize};

const SNAPSHOTS: usize = 101;
const LEAST_COSINE: f64 = 0.95;
const LENGTH_WITHIN: f64 = 0.1;

/// The profile at every hundredth beat.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Continuity(Window<[f64; 5], SNAPSHOTS>);

impl Continuity {
    pub(crate) fn snapshot(&mut self, profile: [f64; 5]) {
        self.0.push(profile);
    }
}

impl Mind {
    /// The cosine, and whether it and the length are in bounds. Growing longer is getting better, and no drift.
    pub(crate) fn continuity(&self) -> Option<(f64, bool)> {
        let snapshots = &self.continuity.0;
        let (then, now) = snapshots.front().zip(snapshots.back()).filter(|_| snapshots.len() == SNAPSHOTS)?;
        let (likeness, kept) = (cosine(then, now), tidy(length(*now) / length(*then).max(f64::EPSILON)));
        Some((
            likeness,
            !self.config.on(Mechanism::LongDrift) || (likeness >= LEAST_COSINE && kept >= 1.0 - LENGTH_WITHIN),
        ))
    }
}
