//! The few statistics that the report needs.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, OrderStatistics, Statistics};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const RESAMPLES: u64 = 10_000;

/// `None` if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// What paired differences say about their mean.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Paired {
    pub pairs: usize,
    pub mean: f64,
    /// 95% percentile bootstrap. The draws are fixed, so the same scores give the same report.
    pub interval: [f64; 2],
    /// Two-sided, by Student's t.
    pub p: f64,
}

impl Paired {
    /// `None` for fewer than two pairs.
    pub fn test(differences: &[f64]) -> Option<Self> {
        let pairs = differences.len();
        let distribution = StudentsT::new(0.0, 1.0, pairs as f64 - 1.0).ok()?;
        let centre = mean(differences.iter().copied())?;
        let t = centre / (differences.std_dev() / (pairs as f64).sqrt());
        let p = if t.is_nan() { 1.0 } else { 2.0 * distribution.sf(t.abs()) };
        let draw = |seed, nth: u64| differences[(xxh3_64_with_seed(&nth.to_le_bytes(), seed) % pairs as u64) as usize];
        let resample = |seed| mean((0..pairs as u64).map(|nth| draw(seed, nth)));
        let mut means = Data::new((0..RESAMPLES).filter_map(resample).collect::<Vec<_>>());
        Some(Self { pairs, mean: centre, interval: [means.quantile(0.025), means.quantile(0.975)], p })
    }
}

/// Krippendorff's alpha for interval data, given the ratings of each unit: 1 is full agreement and 0 is chance.
/// `None` if no unit was rated twice, or no rating differs from another.
pub fn agreement(units: impl IntoIterator<Item = Vec<f64>>) -> Option<f64> {
    let units: Vec<_> = units.into_iter().filter(|ratings| ratings.len() > 1).collect();
    let all = units.concat();
    let within = units.iter().map(|ratings| ratings.len() as f64 * ratings.variance()).sum::<f64>() / all.len() as f64;
    Some(1.0 - within / all.variance()).filter(|alpha| alpha.is_finite())
}
