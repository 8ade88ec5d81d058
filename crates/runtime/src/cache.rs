//! What is remembered of the ledger between steps. It may be out of date: every commit validates what was read.

use crate::error::Error;
use crate::stored::recorded;
use kernel::{Key, Recorded, Stored, Versioned, Writes, under};
use ledger::{Head, Ledger};
use quick_cache::sync::Cache;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering};

/// Most conversations fit in one read of this [`ledger::weight`]. The rest of a larger one is read as steps ask.
const FIRST_READ: usize = 256;
/// Each time that a conversation has grown by this much, or doubled, the rows that its steps do not read are dropped.
const SWEEP_BYTES: usize = 1 << 20;
const BYTES_BESIDE_A_ROW: usize = 160;

pub(crate) type SharedRows = Cache<Key, Versioned>;

struct Kept {
    /// `None` is a row known to be absent.
    row: Option<Stored>,
    bytes: usize,
    /// Since the last sweep.
    was_read: AtomicBool,
}

impl Kept {
    fn read(&self) -> Option<Stored> {
        self.was_read.store(true, Ordering::Relaxed);
        self.row.clone()
    }
}

/// One conversation's head and rows.
#[derive(Default)]
pub(crate) struct Loaded {
    pub(crate) head: Option<Head>,
    rows: BTreeMap<Key, Kept>,
    /// Under these prefixes, a row that is not in `rows` does not exist. None of them starts with another.
    complete: BTreeSet<String>,
    bytes: usize,
    bytes_after_sweep: usize,
}

impl Loaded {
    /// A conversation that is known to have no events.
    pub(crate) fn empty() -> Self {
        Self { complete: [String::new()].into(), ..Self::default() }
    }

    pub(crate) async fn read(ledger: &Ledger, stream: &str) -> Result<Self, Error> {
        let Some((head, rows)) = ledger.load(stream, FIRST_READ).await? else { return Ok(Self::empty()) };
        let mut loaded = Self { head: Some(head), ..Self::default() };
        loaded.learn(rows, String::new(), FIRST_READ);
        Ok(loaded)
    }

    /// Reads a row unless it is known, and gives whether that found one.
    pub(crate) async fn read_row(&mut self, ledger: &Ledger, stream: &str, key: Key) -> Result<bool, Error> {
        if self.rows.contains_key(&key) || self.is_complete(&key) {
            return Ok(false);
        }
        let bytes = ledger.row(stream, &key).await?;
        let (found, size) = (bytes.is_some(), bytes.as_ref().map_or(0, Vec::len));
        self.take(key, bytes.map(Stored::from_bytes), size);
        Ok(found)
    }

    /// Reads the rows under a prefix, up to a [`ledger::weight`] of `limit`, and gives whether any was not known.
    pub(crate) async fn read_prefix(
        &mut self,
        ledger: &Ledger,
        stream: &str,
        prefix: String,
        limit: usize,
    ) -> Result<bool, Error> {
        Ok(!self.is_complete(&prefix) && self.learn(ledger.rows(stream, &prefix, limit).await?, prefix, limit))
    }

    pub(crate) async fn read_history(&self, ledger: &Ledger, stream: &str) -> Result<Vec<Recorded>, Error> {
        Ok(ledger.events(stream, 1..=self.seq()).await?.into_iter().map(recorded).collect())
    }

    pub(crate) fn seq(&self) -> u64 {
        self.head.as_ref().map_or(0, Head::seq)
    }

    /// The outer `None` is a row of which nothing is known.
    pub(crate) fn row(&self, key: &str) -> Option<Option<Stored>> {
        self.rows.get(key).map(Kept::read).or_else(|| self.is_complete(key).then_some(None))
    }

    /// Those that are known.
    pub(crate) fn rows_under(&self, prefix: &str) -> Vec<(Key, Stored)> {
        under(&self.rows, prefix).filter_map(|(key, kept)| kept.read().map(|row| (key.clone(), row))).collect()
    }

    pub(crate) fn is_complete(&self, key: &str) -> bool {
        covering(&self.complete, key).is_some()
    }

    /// Takes in a committed change. `sizes` gives the encoded size of each of `rows`.
    pub(crate) fn advance(&mut self, head: Head, rows: Writes, sizes: Vec<usize>) {
        self.head = Some(head);
        rows.into_iter().zip(sizes).for_each(|((key, row), size)| self.take(key, row, size));
        if self.bytes > self.bytes_after_sweep + self.bytes_after_sweep.max(SWEEP_BYTES) {
            self.sweep();
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    fn sweep(&mut self) {
        for (key, kept) in self.rows.extract_if(.., |_, kept| !std::mem::take(kept.was_read.get_mut())) {
            self.bytes -= kept.bytes;
            if let Some(prefix) = covering(&self.complete, &key).filter(|_| kept.row.is_some()).cloned() {
                self.complete.remove(&prefix);
            }
        }
        // Without this, prefixes that hold no rows would gather for ever.
        self.complete.retain(|prefix| under(&self.rows, prefix).next().is_some());
        self.bytes_after_sweep = self.bytes;
    }

    /// Takes what a read of `prefix` up to `limit` gave. Gives whether any of it was new.
    fn learn(&mut self, rows: ledger::Rows, prefix: String, limit: usize) -> bool {
        let (known, weight) = (self.rows.len(), rows.iter().map(|(_, bytes)| ledger::weight(bytes)).sum::<usize>());
        for (key, bytes) in rows {
            if !self.rows.contains_key(key.as_str()) {
                let size = bytes.len();
                self.take(key.into(), Some(Stored::from_bytes(bytes)), size);
            }
        }
        if weight < limit {
            let narrower = self.complete.range(prefix.clone()..).take_while(|other| other.starts_with(&prefix));
            for other in narrower.cloned().collect::<Vec<_>>() {
                self.complete.remove(&other);
            }
            self.complete.insert(prefix);
        }
        self.rows.len() > known
    }

    fn take(&mut self, key: Key, row: Option<Stored>, size: usize) {
        self.bytes -= self.rows.remove(&key).map_or(0, |kept| kept.bytes);
        if row.is_some() || !self.is_complete(&key) {
            let bytes = BYTES_BESIDE_A_ROW + key.len() + size;
            self.bytes += bytes;
            self.rows.insert(key, Kept { row, bytes, was_read: false.into() });
        }
    }
}

fn covering<'p>(prefixes: &'p BTreeSet<String>, key: &str) -> Option<&'p String> {
    let nearest = prefixes.range::<str, _>((Bound::Unbounded, Bound::Included(key))).next_back();
    nearest.filter(|prefix| key.starts_with(*prefix))
}
