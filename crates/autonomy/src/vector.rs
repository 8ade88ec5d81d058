//! The pinned embedder: hashed words and word parts, in a sparse vector.

use std::collections::BTreeMap;
use xxhash_rust::xxh3::xxh3_64;

/// A long text is embedded by its beginning.
const MOST_WORDS: usize = 200;
/// Stands in for a stemmer: `restart` and `restarting` share their first letters.
const STEM: usize = 4;
const FILLERS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "could", "for", "from", "i", "if", "in", "is", "it", "me",
    "my", "of", "on", "or", "please", "that", "the", "this", "to", "will", "with", "would",
];

/// Sorted by feature.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Vector(Vec<(u64, f64)>);

impl FromIterator<(u64, f64)> for Vector {
    /// Weights of one feature add up.
    fn from_iter<I: IntoIterator<Item = (u64, f64)>>(weights: I) -> Self {
        let mut sums = BTreeMap::new();
        weights.into_iter().for_each(|(feature, weight)| *sums.entry(feature).or_default() += weight);
        Self(sums.into_iter().collect())
    }
}

impl Vector {
    pub(crate) fn embed(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MOST_WORDS);
        let mut features = Vec::new();
        for word in words.map(str::to_lowercase).filter(|word| !FILLERS.contains(&word.as_str())) {
            features.push(xxh3_64(word.as_bytes()));
            if word.is_ascii() {
                features.push(!xxh3_64(&word.as_bytes()[..word.len().min(STEM)]));
            } else {
                // Many scripts write no spaces, or join particles to their words.
                let letters: Vec<char> = word.chars().take(MOST_WORDS).collect();
                features.extend(letters.windows(2).map(|pair| xxh3_64(String::from_iter(pair).as_bytes())));
            }
        }
        features.sort_unstable();
        features.dedup();
        Self(features.into_iter().map(|feature| (feature, 1.0)).collect())
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|(feature, _)| *feature)
    }

    pub(crate) fn weighed(&self, by: impl Fn(u64) -> f64) -> Self {
        Self(self.0.iter().map(|&(feature, weight)| (feature, weight * by(feature))).collect())
    }

    pub(crate) fn centroid(vectors: &[Self]) -> Self {
        let shares = vectors.iter().flat_map(|vector| {
            let scale = vector.dot(vector).sqrt() * vectors.len() as f64;
            vector.0.iter().map(move |&(feature, weight)| (feature, weight / scale))
        });
        shares.collect()
    }

    /// The sum of the two, less what they share.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        let shared = self.0.iter().filter_map(|&(feature, weight)| {
            let place = other.0.binary_search_by_key(&feature, |(theirs, _)| *theirs).ok()?;
            Some((feature, -weight.min(other.0[place].1)))
        });
        self.0.iter().chain(&other.0).copied().chain(shared).collect()
    }

    /// What is left without its projection on `other`.
    pub(crate) fn residual(&self, other: &Self) -> Self {
        let share = self.dot(other) / other.dot(other).max(f64::EPSILON);
        self.0.iter().copied().chain(other.weighed(|_| -share).0).collect()
    }

    fn dot(&self, other: &Self) -> f64 {
        let mut theirs = other.0.iter().peekable();
        let products = self.0.iter().filter_map(|(feature, weight)| {
            while theirs.next_if(|(other, _)| other < feature).is_some() {}
            theirs.next_if(|(other, _)| other == feature).map(|(_, other)| weight * other)
        });
        products.sum()
    }

    pub(crate) fn similarity(&self, other: &Self) -> f64 {
        let lengths = (self.dot(self) * other.dot(other)).sqrt();
        if lengths == 0.0 { 0.0 } else { crate::window::tidy(self.dot(other) / lengths) }
    }
}
