//! The last so many of something, and the arithmetic that scores share.

use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Window<T, const N: usize>(VecDeque<T>);

impl<T, const N: usize> Default for Window<T, N> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T, const N: usize> Window<T, N> {
    /// Gives the item that fell out.
    pub(crate) fn push(&mut self, item: T) -> Option<T> {
        let oldest = if self.0.len() == N { self.0.pop_front() } else { None };
        self.0.push_back(item);
        oldest
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    pub(crate) fn edit_each(&mut self, edit: impl FnMut(&mut T)) {
        self.0.iter_mut().for_each(edit);
    }
}

impl<T, const N: usize> std::ops::Deref for Window<T, N> {
    type Target = VecDeque<T>;

    fn deref(&self) -> &VecDeque<T> {
        &self.0
    }
}

impl<const N: usize> Window<f64, N> {
    pub(crate) fn sum(&self) -> f64 {
        self.iter().sum()
    }

    pub(crate) fn variance(&self) -> f64 {
        let count = self.len().max(1) as f64;
        let mean = self.sum() / count;
        self.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / count
    }
}

impl<const N: usize> Window<bool, N> {
    pub(crate) fn tally(&self) -> Tally {
        self.iter().copied().collect()
    }
}

/// So many good outcomes of so many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub good: usize,
    pub of: usize,
}

impl Tally {
    pub(crate) fn add(&mut self, good: bool) {
        self.good += usize::from(good);
        self.of += 1;
    }

    /// The chance of a good outcome, which one lucky run cannot make certain.
    pub(crate) fn smoothed(self) -> f64 {
        tidy((self.good + 1) as f64 / (self.of + 2) as f64)
    }

    /// Unknown below `least` outcomes.
    pub fn rate(self, least: usize) -> Option<f64> {
        (self.of >= least.max(1)).then(|| self.good as f64 / self.of as f64)
    }
}

impl FromIterator<bool> for Tally {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|good| tally.add(good));
        tally
    }
}

/// Rounds away the error of binary fractions, so that six steps of 0.05 do not exceed 0.3.
pub(crate) fn tidy(value: f64) -> f64 {
    (value * 1e9).round() / 1e9 + 0.0
}

pub(crate) fn clip(value: f64) -> f64 {
    tidy(value).clamp(0.0, 1.0)
}

pub(crate) fn length(parts: impl IntoIterator<Item = f64>) -> f64 {
    tidy(parts.into_iter().map(|part| part * part).sum::<f64>().sqrt())
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| tidy(sum / count))
}

pub(crate) fn cosine<const N: usize>(one: &[f64; N], other: &[f64; N]) -> f64 {
    clip(one.iter().zip(other).map(|(a, b)| a * b).sum::<f64>() / (length(*one) * length(*other)).max(f64::EPSILON))
}
