//! How much the agent has lately been changing, and whether that swings back and forth.

use crate::settings::Settings;
use crate::window::{Window, clip, tidy};
use serde::{Deserialize, Serialize};

const CALM: f64 = 0.5;
/// A smaller move of the churn index is no swing. One goal opening or closing moves it by 0.025, and one failed call by
/// about as much, so at 0.01 an ordinary day would count as oscillation.
const SWING: f64 = 0.028;
const RISE: f64 = 0.01;
const FLIPS: usize = 4;
const SHARP_RISE: f64 = 0.05;

/// The terms of both indices, each from 0 to 1 and over 20 beats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// How unevenly the profile has moved.
    pub volatility: f64,
    /// The share of beliefs that are contested.
    pub contested: f64,
    pub goal_changes: f64,
    /// How much the agreement of beliefs with goals and preconditions has varied.
    pub inconsistency: f64,
    pub error_variance: f64,
}

impl Terms {
    pub fn churn(self) -> f64 {
        tidy(0.30 * self.volatility + 0.25 * self.contested + 0.25 * self.goal_changes + 0.20 * self.inconsistency)
    }

    pub fn stability(self) -> f64 {
        tidy(1.0 - 0.4 * self.volatility - 0.3 * self.goal_changes - 0.3 * self.error_variance)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stability {
    pub(crate) terms: Terms,
    /// Why the agent is being stabilised, if it is.
    pub(crate) unsettled: Option<String>,
    steps: Window<f64, 20>,
    goal_changes: Window<f64, 20>,
    consistency: Window<f64, 20>,
    errors: Window<f64, 20>,
    moves: Window<f64, 10>,
    changes_this_beat: f64,
    latest_error: f64,
}

impl Stability {
    pub(crate) fn goal_changed(&mut self) {
        self.changes_this_beat += 1.0;
    }

    pub(crate) fn predicted(&mut self, error: f64) {
        self.latest_error = error;
    }

    /// Ends a beat.
    pub(crate) fn measure(&mut self, step: f64, contested: f64, consistency: f64) -> Terms {
        self.steps.push(step);
        self.goal_changes.push(std::mem::take(&mut self.changes_this_beat));
        self.consistency.push(consistency);
        self.errors.push(self.latest_error);
        Terms {
            volatility: clip(self.steps.variance().sqrt() / 0.025),
            contested: clip(contested),
            goal_changes: clip(self.goal_changes.sum() / 10.0),
            inconsistency: clip(4.0 * self.consistency.variance()),
            error_variance: clip(self.errors.variance()),
        }
    }

    pub(crate) fn judge(&mut self, terms: Terms, settings: &Settings) {
        let (churn, stability) = (terms.churn(), terms.stability());
        self.moves.push(tidy(churn - self.terms.churn()));
        self.terms = terms;
        let Terms { volatility: v, contested: e, goal_changes: m, inconsistency: k, error_variance: p } = terms;
        let (limit, floor) = (settings.churn_limit, settings.stability_floor);
        if churn >= limit {
            self.unsettled = Some(format!(
                "churn is {churn:.2} = 0.30×{v:.2} + 0.25×{e:.2} + 0.25×{m:.2} + 0.20×{k:.2}, at or over {limit}"
            ));
        } else if stability < floor {
            self.unsettled =
                Some(format!("stability is {stability:.2} = 1 − 0.4×{v:.2} − 0.3×{m:.2} − 0.3×{p:.2}, under {floor}"));
        } else if self.flips() >= FLIPS {
            self.unsettled = Some(format!("churn changed direction {} times in 10 beats", self.flips()));
        } else if churn < CALM {
            self.unsettled = None;
        }
    }

    fn flips(&self) -> usize {
        let rises = || self.moves.iter().filter(|change| change.abs() > SWING).map(|change| *change > 0.0);
        rises().zip(rises().skip(1)).filter(|(earlier, later)| earlier != later).count()
    }

    pub(crate) fn is_rising(&self) -> bool {
        self.moves.back().is_some_and(|change| *change > RISE)
    }

    pub(crate) fn rose_sharply(&self) -> bool {
        self.moves.back().is_some_and(|change| *change > SHARP_RISE)
    }
}
