//! Queues steps of this process that move the same shared row. The ledger would catch them anyway, but by failing all
//! but one, over and over.

use kernel::Touched;
use std::hash::{BuildHasher, RandomState};
use tokio::sync::{Mutex, MutexGuard};

const STRIPES: usize = 1024;

pub(crate) struct RowLocks {
    stripes: Box<[Mutex<()>]>,
    hasher: RandomState,
}

#[derive(Default)]
pub(crate) struct Held<'l> {
    stripes: Vec<usize>,
    guards: Vec<MutexGuard<'l, ()>>,
}

impl Default for RowLocks {
    fn default() -> Self {
        Self { stripes: (0..STRIPES).map(|_| Mutex::new(())).collect(), hasher: RandomState::new() }
    }
}

impl RowLocks {
    /// Holds the locks of the rows that were both read and written.
    pub(crate) async fn cover<'l>(&'l self, rows: &Touched, held: &mut Held<'l>) {
        let moved = rows.shared.keys().filter(|key| rows.reads.contains_key(*key));
        let mut wanted: Vec<usize> = moved.map(|key| self.hasher.hash_one(key) as usize % STRIPES).collect();
        if wanted.iter().all(|stripe| held.stripes.contains(stripe)) {
            return;
        }
        // Taking them all afresh and in order rules out deadlock.
        held.guards.clear();
        wanted.sort_unstable();
        wanted.dedup();
        for &stripe in &wanted {
            held.guards.push(self.stripes[stripe].lock().await);
        }
        held.stripes = wanted;
    }
}
