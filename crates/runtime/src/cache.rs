//! What is remembered of the ledger between steps. It may be out of date: every commit validates what was read.

use crate::error::Error;
use crate::stored::recorded;
use kernel::{Key, Need, Recorded, Rows, Stored, Versioned, Writes, under};
use ledger::{Head, Ledger};
use quick_cache::sync::Cache;
use std::collections::BTreeMap;

/// Most conversations fit in one read. The rest of a larger one is read a row at a time, as steps ask.
const FIRST_READ_ROWS: usize = 256;
/// A conversation that outgrows this starts again from the ledger, so no conversation's memory grows without bound.
const MOST_BYTES: usize = 8 << 20;
const BYTES_BESIDE_A_ROW: usize = 160;

pub(crate) type SharedRows = Cache<Key, Versioned>;

/// One conversation's head and rows.
#[derive(Default)]
pub(crate) struct Loaded {
    pub(crate) head: Option<Head>,
    /// `None` is a row known to be absent.
    rows: BTreeMap<Key, Option<(Stored, usize)>>,
    /// Under these prefixes, a row that is not in `rows` does not exist.
    complete: Vec<String>,
    bytes: usize,
}

impl Loaded {
    /// A conversation that is known to have no events.
    pub(crate) fn empty() -> Self {
        Self { complete: vec![String::new()], ..Self::default() }
    }

    pub(crate) async fn read(ledger: &Ledger, stream: &str) -> Result<Self, Error> {
        let Some((head, rows)) = ledger.load(stream, FIRST_READ_ROWS).await? else { return Ok(Self::empty()) };
        let mut loaded = if rows.len() < FIRST_READ_ROWS { Self::empty() } else { Self::default() };
        loaded.head = Some(head);
        rows.into_iter().for_each(|(key, bytes)| loaded.take_bytes(key.into(), Some(bytes)));
        Ok(loaded)
    }

    pub(crate) async fn read_row(&mut self, ledger: &Ledger, stream: &str, key: Key) -> Result<(), Error> {
        let bytes = ledger.row(stream, &key).await?;
        self.take_bytes(key, bytes);
        Ok(())
    }

    pub(crate) async fn read_prefix(&mut self, ledger: &Ledger, stream: &str, prefix: String) -> Result<(), Error> {
        ledger
            .rows(stream, &prefix)
            .await?
            .into_iter()
            .for_each(|(key, bytes)| self.take_bytes(key.into(), Some(bytes)));
        self.complete.push(prefix);
        Ok(())
    }

    pub(crate) async fn read_history(&self, ledger: &Ledger, stream: &str) -> Result<Vec<Recorded>, Error> {
        Ok(ledger.events(stream, 1..=self.seq()).await?.into_iter().map(recorded).collect())
    }

    pub(crate) fn seq(&self) -> u64 {
        self.head.as_ref().map_or(0, Head::seq)
    }

    /// Takes in a committed change. `sizes` gives the encoded size of each of `rows`.
    pub(crate) fn advance(&mut self, head: Head, rows: Writes, sizes: Vec<usize>) {
        self.head = Some(head);
        for ((key, row), size) in rows.into_iter().zip(sizes) {
            self.take(key, row.map(|row| (row, size)));
        }
        if self.bytes > MOST_BYTES {
            *self = Self { head: self.head.take(), ..Self::default() };
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    fn take_bytes(&mut self, key: Key, bytes: Option<Vec<u8>>) {
        let size = bytes.as_ref().map_or(0, Vec::len);
        self.take(key, bytes.map(|bytes| (Stored::from_bytes(bytes), size)));
    }

    fn take(&mut self, key: Key, row: Option<(Stored, usize)>) {
        let weigh =
            |row: &Option<(Stored, usize)>| BYTES_BESIDE_A_ROW + key.len() + row.as_ref().map_or(0, |row| row.1);
        self.bytes -= self.rows.remove(&key).as_ref().map_or(0, weigh);
        if row.is_some() || !self.is_complete(&key) {
            self.bytes += weigh(&row);
            self.rows.insert(key, row);
        }
    }

    fn is_complete(&self, key: &str) -> bool {
        self.complete.iter().any(|prefix| key.starts_with(prefix))
    }
}

/// The state that one attempt at a step runs on.
pub(crate) struct View<'v> {
    pub(crate) loaded: &'v Loaded,
    pub(crate) shared: &'v SharedRows,
    /// Shared rows read for this very step. They are kept here, since the cache may drop any row at any time.
    pub(crate) fetched: &'v BTreeMap<Key, Versioned>,
    pub(crate) history: Option<&'v [Recorded]>,
}

impl Rows for View<'_> {
    fn seq(&self) -> u64 {
        self.loaded.seq()
    }

    fn was_erased(&self) -> bool {
        self.loaded.head.as_ref().is_some_and(|head| head.erased() > 0)
    }

    fn own(&self, key: &Key) -> Result<Option<Stored>, Need> {
        match self.loaded.rows.get(key) {
            Some(row) => Ok(row.as_ref().map(|(row, _)| row.clone())),
            None if self.loaded.is_complete(key) => Ok(None),
            None => Err(Need::Row(kernel::Scope::Conversation, key.clone())),
        }
    }

    fn own_under(&self, prefix: &str) -> Result<Vec<(Key, Stored)>, Need> {
        if !self.loaded.is_complete(prefix) {
            return Err(Need::Prefix(prefix.to_owned()));
        }
        let rows = under(&self.loaded.rows, prefix);
        Ok(rows.filter_map(|(key, row)| Some((key.clone(), row.as_ref()?.0.clone()))).collect())
    }

    fn shared(&self, key: &Key) -> Result<Versioned, Need> {
        let known = self.fetched.get(key).cloned().or_else(|| self.shared.get(key));
        known.ok_or_else(|| Need::Row(kernel::Scope::Shared, key.clone()))
    }

    fn history(&self) -> Result<&[Recorded], Need> {
        self.history.ok_or(Need::History)
    }
}
