//! Finds the vectors nearest to a query, at a cost that does not grow with their number.

use crate::vector::Vector;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A feature that more entries have says little, so it nominates only the newest of them.
const NOMINEES_OF_A_FEATURE: usize = 24;

#[derive(Debug, Clone, Default)]
pub(crate) struct Index {
    vectors: BTreeMap<u64, Arc<Vector>>,
    holders: BTreeSet<(u64, u64)>,
}

impl Index {
    pub(crate) fn insert(&mut self, id: u64, vector: Vector) {
        self.holders.extend(vector.features().map(|feature| (feature, id)));
        self.vectors.insert(id, Arc::new(vector));
    }

    pub(crate) fn remove(&mut self, id: u64) {
        for feature in self.vectors.remove(&id).iter().flat_map(|vector| vector.features()) {
            self.holders.remove(&(feature, id));
        }
    }

    /// The eligible entries that share a feature with `query`, nearest first, ties by id.
    pub(crate) fn nearest(&self, query: &Vector, eligible: impl Fn(u64) -> bool) -> Vec<(u64, f64)> {
        let nominees = query.features().flat_map(|feature| {
            let holders = self.holders.range((feature, 0)..=(feature, u64::MAX)).rev().map(|(_, id)| *id);
            holders.filter(|id| eligible(*id)).take(NOMINEES_OF_A_FEATURE)
        });
        let nominees: BTreeSet<u64> = nominees.collect();
        let mut found: Vec<_> = nominees.into_iter().map(|id| (id, query.similarity(&self.vectors[&id]))).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        found
    }
}
