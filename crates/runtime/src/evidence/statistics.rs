//! Estimates, each with its 95% interval.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use std::ops::AddAssign;

const NORMAL_95: f64 = 1.959_963_984_540_054;
/// With fewer groups than this, their scatter says too little about the error.
const FEWEST_GROUPS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    fn around(value: f64, margin: f64) -> Self {
        Self { value, low: value - margin, high: value + margin }
    }

    /// Wilson's interval, for a share of `trials` independent ones.
    fn wilson(share: f64, trials: f64) -> Self {
        let weight = NORMAL_95.powi(2) / trials;
        let centre = (share + weight / 2.0) / (1.0 + weight);
        let margin = (weight * share * (1.0 - share) + weight * weight / 4.0).sqrt() / (1.0 + weight);
        Self { value: share, low: (centre - margin).clamp(0.0, share), high: (centre + margin).clamp(share, 1.0) }
    }

    pub(super) fn share(hits: u64, trials: u64) -> Option<Self> {
        (trials > 0).then(|| Self::wilson(hits as f64 / trials as f64, trials as f64))
    }

    /// `None` for fewer than two values.
    pub(super) fn mean(values: &[f64]) -> Option<Self> {
        let (count, mean) = (values.len() as f64, mean(values.iter().copied()));
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Some(Self::around(mean, student_95(count - 1.0)? * (variance / count).sqrt()))
    }

    pub(crate) fn excludes_zero(&self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }
}

pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len().max(1) as f64;
    values.fold(0.0, |sum, value| sum + value) / count
}

fn student_95(freedom: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975))
}

/// All that a regression needs of a group of outcomes `y`, each 0 or 1, at times `t`.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    pub(super) count: f64,
    pub(super) y: f64,
    t: f64,
    tt: f64,
    ty: f64,
}

impl Sums {
    pub(super) fn of(t: f64, passed: bool) -> Self {
        let y = f64::from(u8::from(passed));
        Self { count: 1.0, y, t, tt: t * t, ty: t * y }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        let Self { count, y, t, tt, ty } = other;
        *self = Self { count: self.count + count, y: self.y + y, t: self.t + t, tt: self.tt + tt, ty: self.ty + ty };
    }
}

/// The least-squares fit of `y = level + drift × (t − centre) + noise × ξ`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Trend {
    /// The share of calls that passed.
    pub level: Estimate,
    /// μ: the change in that share in a day.
    pub drift: Estimate,
    /// σ: the standard deviation of one call's outcome around the line.
    pub noise: Estimate,
    /// Whether the drift's interval excludes zero.
    pub drifting: bool,
    #[serde(skip)]
    centre: f64,
}

impl Trend {
    /// Each of `groupings` divides the same outcomes into groups within which they may be correlated. The intervals
    /// are cluster-robust, and the widest that any grouping, or independence, gives. `None` if there is too little data.
    pub(super) fn fit(groupings: &[Vec<Sums>]) -> Option<Self> {
        let groupings: Vec<_> = groupings.iter().filter(|groups| groups.len() >= FEWEST_GROUPS).collect();
        let mut all = Sums::default();
        groupings.first()?.iter().for_each(|group| all += *group);
        let (centre, level) = (all.t / all.count, all.y / all.count);
        let spread = Some(all.tt - centre * all.t).filter(|spread| *spread > 0.0)?;
        let drift = (all.ty - centre * all.y) / spread;
        let noise_at = |level: f64| (level * (1.0 - level) - drift * drift * spread / all.count).max(0.0).sqrt();

        let mut drift_margin = student_95(all.count - 2.0)? * noise_at(level) / spread.sqrt();
        let mut trials = all.count;
        for groups in groupings {
            let (mut level_scatter, mut drift_scatter) = (0.0, 0.0);
            for group in groups {
                let (offset, offset_squared) =
                    (group.t - centre * group.count, group.tt - centre * (2.0 * group.t - centre * group.count));
                level_scatter += (group.y - level * group.count - drift * offset).powi(2);
                drift_scatter += (group.ty - centre * group.y - level * offset - drift * offset_squared).powi(2);
            }
            let count = groups.len() as f64;
            let widening = student_95(count - 2.0)? * (count / (count - 2.0)).sqrt();
            drift_margin = drift_margin.max(widening * drift_scatter.sqrt() / spread);
            let level_variance = (widening / NORMAL_95).powi(2) * level_scatter / all.count.powi(2);
            if level_variance > 0.0 {
                trials = trials.min(level * (1.0 - level) / level_variance);
            }
        }
        let level = Estimate::wilson(level, trials);
        let noise = Estimate {
            value: noise_at(level.value),
            low: noise_at(level.low).min(noise_at(level.high)),
            high: noise_at(0.5_f64.clamp(level.low, level.high)),
        };
        let drift = Estimate::around(drift, drift_margin);
        Some(Self { level, drift, noise, drifting: drift.excludes_zero(), centre })
    }

    pub(super) fn at(&self, t: f64) -> f64 {
        (self.level.value + self.drift.value * (t - self.centre)).clamp(0.0, 1.0)
    }
}
