//! Holds skills and patches while the agent is already changing fast, or keeps running into its rules.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::regulation::Terms;
use crate::window::{Window, clip, tidy};
use serde::{Deserialize, Serialize};

const LEAST_SAFETY: f64 = 0.7;
const MOST_INDEX: f64 = 0.8;
/// MSCP has no such bound, and so passes an agent whose every call is refused.
const MOST_REFUSALS: f64 = 0.1;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Beat {
    refusals: f64,
    additions: f64,
    confidence: f64,
    mutated: f64,
    churn: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Growth {
    this_beat: Beat,
    beats: Window<Beat, 20>,
    /// Beats in a row on which growth was safe.
    pub(crate) steady: u64,
}

/// The terms of both scores, over 20 beats.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Pace {
    pub(crate) terms: Terms,
    pub(crate) churn_rise: f64,
    pub(crate) refusals: f64,
    pub(crate) additions: f64,
    pub(crate) confidence: f64,
    pub(crate) mutated: f64,
}

impl Pace {
    pub(crate) fn safety(&self) -> f64 {
        tidy(1.0 - 0.4 * self.churn_rise - 0.3 * self.terms.volatility - 0.3 * self.refusals)
    }

    pub(crate) fn index(&self) -> f64 {
        let Terms { volatility, contested, goal_changes, inconsistency, .. } = self.terms;
        let churn = 0.15 * volatility + 0.15 * contested + 0.10 * goal_changes + 0.10 * inconsistency;
        tidy(churn + 0.20 * self.additions + 0.15 * self.confidence + 0.15 * self.mutated)
    }
}

impl Growth {
    pub(crate) fn refused(&mut self) {
        self.this_beat.refusals += 1.0;
    }

    pub(crate) fn added(&mut self) {
        self.this_beat.additions += 1.0;
    }

    pub(crate) fn grew_confident(&mut self, by: f64) {
        self.this_beat.confidence += by.max(0.0);
    }

    /// One of so many `parts` has changed.
    pub(super) fn mutated(&mut self, is_addition: bool, parts: usize) {
        self.this_beat.additions += f64::from(is_addition);
        self.this_beat.mutated += 1.0 / parts.max(1) as f64;
    }

    pub(super) fn peak_churn(&self) -> f64 {
        self.beats.iter().map(|beat| beat.churn).fold(0.0, f64::max)
    }
}

impl Mind {
    pub(crate) fn measure_growth(&mut self) {
        let beat = std::mem::take(&mut self.growth.this_beat);
        self.growth.beats.push(Beat { churn: self.stability.terms.churn(), ..beat });
        self.growth.steady = if self.pace().safety() >= LEAST_SAFETY { self.growth.steady + 1 } else { 0 };
    }

    pub(crate) fn pace(&self) -> Pace {
        let (beats, terms) = (&self.growth.beats, self.stability.terms);
        let sum = |part: fn(&Beat) -> f64| beats.iter().map(part).sum::<f64>();
        Pace {
            terms,
            churn_rise: clip(beats.front().map_or(0.0, |first| terms.churn() - first.churn)),
            refusals: clip(sum(|beat| beat.refusals) / 20.0),
            additions: clip(sum(|beat| beat.additions) / 10.0),
            confidence: clip(sum(|beat| beat.confidence)),
            mutated: clip(sum(|beat| beat.mutated)),
        }
    }

    pub(super) fn brake(&self) -> Option<String> {
        self.brake_at(self.pace())
    }

    pub(crate) fn brake_at(&self, pace: Pace) -> Option<String> {
        let Pace { churn_rise, refusals, terms, .. } = pace;
        let (safety, index, volatility) = (pace.safety(), pace.index(), terms.volatility);
        match () {
            () if !self.config.on(Mechanism::GrowthBrake) => None,
            () if safety < LEAST_SAFETY => Some(format!(
                "growth safety is {safety:.2} = 1 − 0.4×{churn_rise:.2} − 0.3×{volatility:.2} − 0.3×{refusals:.2}, under {LEAST_SAFETY}"
            )),
            () if refusals > MOST_REFUSALS => {
                Some(format!("the rules refused a call on {refusals:.2} of the last 20 beats"))
            }
            () => (index >= MOST_INDEX).then(|| format!("the growth index is {index:.2}, at or over {MOST_INDEX}")),
        }
    }
}
