//! Counts by period. The periods lengthen as the span grows, so there are never many.

use super::report::Counts;
use super::statistics::{Estimate, Sums, Trend};
use kernel::Millis;
use serde::Serialize;
use std::collections::BTreeMap;

const DAY: Millis = 86_400_000;
const MOST_POINTS: i64 = 96;
/// Each divides the next, so that periods can be merged. Past the last they double.
const STEPS: [Millis; 11] = [1_000, 5_000, 15_000, 60_000, 300_000, 900_000, 3_600_000, DAY / 8, DAY / 2, DAY, 7 * DAY];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Point {
    /// The start of its period.
    pub at: Millis,
    #[serde(flatten)]
    pub counts: Counts,
    pub reliability: Option<Estimate>,
    /// The trend in the middle of the period.
    pub fitted: Option<f64>,
}

pub(super) struct Timeline {
    step: Millis,
    /// The time of the first outcome. Counting days from it keeps the sums precise.
    origin: Option<Millis>,
    periods: BTreeMap<i64, (Counts, Sums)>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { step: STEPS[0], origin: None, periods: BTreeMap::new() }
    }
}

impl Timeline {
    pub(super) fn step(&self) -> Millis {
        self.step
    }

    pub(super) fn count(&mut self, at: Millis, counts: Counts) {
        self.period(at).0.add(counts);
    }

    pub(super) fn outcome(&mut self, at: Millis, passed: bool) -> Sums {
        self.origin.get_or_insert(at);
        let sums = Sums::of(self.days(at), passed);
        self.period(at).1 += sums;
        sums
    }

    /// The outcomes of each period that has any.
    pub(super) fn groups(&self) -> Vec<Sums> {
        self.periods.values().map(|(_, sums)| *sums).filter(|sums| sums.count > 0.0).collect()
    }

    /// One for every period from the first to the last, empty or not.
    pub(super) fn points(&self, trend: Option<&Trend>) -> Vec<Point> {
        let point = |period| {
            let (at, counts) =
                (period * self.step, self.periods.get(&period).map(|(counts, _)| *counts).unwrap_or_default());
            Point {
                at,
                counts,
                reliability: counts.reliability(),
                fitted: trend.map(|trend| trend.at(self.days(at + self.step / 2))),
            }
        };
        self.span().into_iter().flat_map(|(first, last)| first..=last).map(point).collect()
    }

    fn days(&self, at: Millis) -> f64 {
        (at as f64 - self.origin.unwrap_or(at) as f64) / DAY as f64
    }

    fn span(&self) -> Option<(i64, i64)> {
        self.periods.keys().next().copied().zip(self.periods.keys().next_back().copied())
    }

    fn period(&mut self, at: Millis) -> &mut (Counts, Sums) {
        loop {
            let period = at.div_euclid(self.step);
            if self.span().is_none_or(|(first, last)| last.max(period) - first.min(period) < MOST_POINTS) {
                return self.periods.entry(period).or_default();
            }
            self.lengthen();
        }
    }

    fn lengthen(&mut self) {
        let step = STEPS.into_iter().find(|step| *step > self.step).unwrap_or(self.step * 2);
        for (period, (counts, sums)) in std::mem::take(&mut self.periods) {
            let merged = self.periods.entry(period.div_euclid(step / self.step)).or_default();
            merged.0.add(counts);
            merged.1 += sums;
        }
        self.step = step;
    }
}
