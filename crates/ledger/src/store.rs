//! What a database must do to hold a ledger. It compares and stores; it never hashes.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;

use crate::bodies::Bodies;
use crate::chain::Hash;
use crate::error::{CommitError, LedgerError, Result};
use crate::{Committed, Head, Order, Stream, Sum, Transaction, Usage, Versioned};

pub(crate) type Reply<'a, T, E = LedgerError> = Pin<Box<dyn Future<Output = Result<T, E>> + Send + 'a>>;
/// Keys and values, in key order.
pub type Rows = Vec<(String, Vec<u8>)>;

/// What a row counts for against the limit of a read: one, and one more for each whole KiB. A read stops once its rows
/// reach the limit, so if they weigh less it has them all.
pub fn weight(row: &[u8]) -> usize {
    1 + row.len() / 1024
}

/// The version of the tables, the chain and the export.
pub(crate) const FORMAT: i64 = 1;
/// The largest position or sequence number: databases count in signed integers.
pub(crate) const END: u64 = i64::MAX as u64;
pub(crate) const MINUTE_MS: i64 = 60_000;
pub(crate) const HOUR_MS: i64 = 60 * MINUTE_MS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// A sealed transaction.
pub(crate) struct Append {
    pub transaction: Transaction,
    /// The new head. The store fills in the id of a new stream.
    pub after: Head,
    pub at: i64,
    pub lines: String,
    pub bodies: Bodies,
    pub removal: Option<Removal>,
}

/// What to take out of a stream before appending to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    /// Its bodies, its rows and its body key.
    Content,
    /// Its content and its events.
    Events,
}

/// The events of one transaction, as stored. `position` and `seq` are those of the last one.
pub(crate) struct Commit {
    pub position: u64,
    pub stream_id: u64,
    /// Empty if the stream's record is gone.
    pub stream: Arc<str>,
    pub seq: u64,
    pub hash: Hash,
    pub lines: Vec<u8>,
    pub short_bodies: Bytes,
}

/// A table of the format. Its rows are what an export holds, with columns in the order of the SQLite schema.
pub(crate) struct Table {
    pub name: &'static str,
    pub columns: &'static [Column],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Column {
    Integer,
    Text,
    Bytes,
}

impl Table {
    pub(crate) const ALL: [Self; 9] = {
        use Column::{Bytes, Integer, Text};
        [
            Self {
                name: "streams",
                columns: &[Integer, Text, Integer, Bytes, Bytes, Integer, Integer, Integer, Integer],
            },
            Self { name: "commits", columns: &[Integer, Integer, Integer, Bytes, Text, Bytes] },
            Self { name: "bodies", columns: &[Integer, Bytes, Bytes] },
            Self { name: "stream_rows", columns: &[Integer, Text, Bytes] },
            Self { name: "shared_rows", columns: &[Text, Integer, Bytes] },
            Self { name: "tallies", columns: &[Integer, Integer, Text, Text, Integer] },
            Self { name: "kinds", columns: &[Text, Integer] },
            Self { name: "checkpoints", columns: &[Integer, Text] },
            Self { name: "secrets", columns: &[Text, Bytes] },
        ]
    };
}

pub(crate) enum Value {
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

impl Value {
    pub(crate) fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            Self::Text(_) | Self::Bytes(_) => None,
        }
    }

    pub(crate) fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Integer(_) => None,
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
        }
    }
}

pub(crate) fn not_empty() -> LedgerError {
    LedgerError::Invalid("cannot import into a ledger that already holds events".into())
}

pub(crate) type TableRow = (&'static Table, Vec<Value>);
pub(crate) type Consumer = Box<dyn FnOnce(&mut dyn Iterator<Item = Result<TableRow>>) -> Result<u64> + Send>;

pub(crate) trait Store: Send + Sync {
    /// Starts at once, and resolves once durable. Gives the events the next positions.
    fn append(&self, append: Append) -> Reply<'_, Committed, CommitError>;
    /// The stored secret, which is `fresh` if there was none.
    fn secret<'a>(&'a self, name: &'a str, fresh: [u8; 32]) -> Reply<'a, [u8; 32]>;
    fn close(&self) -> Reply<'_, ()>;

    /// A stream and its first rows, from one snapshot.
    fn load<'a>(&'a self, stream: &'a str, limit: usize) -> Reply<'a, Option<(Stream, Rows)>>;
    fn row<'a>(&'a self, stream: &'a str, key: &'a str) -> Reply<'a, Option<Vec<u8>>>;
    fn rows<'a>(&'a self, stream: &'a str, prefix: &'a str, limit: usize) -> Reply<'a, Rows>;
    fn shared<'a>(&'a self, key: &'a str) -> Reply<'a, Option<Versioned>>;
    fn shared_rows<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Reply<'a, Vec<(String, Versioned)>>;

    /// The position of the newest event. No commit may appear at or below it later.
    fn position(&self) -> Reply<'_, u64>;
    /// Commits whose position is in the range. With `kinds`, those that hold none of them may be left out.
    fn commits(&self, at: RangeInclusive<u64>, order: Order, kinds: &[String], limit: usize) -> Reply<'_, Vec<Commit>>;
    /// Commits in order of stream id and sequence number, within those bounds.
    fn chains(&self, within: RangeInclusive<(u64, u64)>, limit: usize) -> Reply<'_, Vec<Commit>>;
    /// Long bodies by stream id and hash. Stops after the one that takes the total past `budget` bytes.
    fn bodies(&self, wanted: Vec<(u64, Hash)>, budget: usize) -> Reply<'_, Vec<Option<Bytes>>>;
    /// Any streams whose names start with `prefix`.
    fn named_streams<'a>(&'a self, prefix: &'a str, limit: usize) -> Reply<'a, Vec<Stream>>;
    /// Streams whose newest event is in the range, newest first. It walks the commits backwards and keeps each
    /// that is its stream's newest, which spares every commit an index.
    fn recent_streams<'a>(&'a self, prefix: &'a str, at: Range<u64>, limit: usize) -> Reply<'a, Vec<Stream>>;
    /// Sums the counters kept per `span` into buckets of `step`, counted from the start of `during`.
    fn tallies<'a>(&'a self, name: &'a str, span: i64, during: Range<i64>, step: i64) -> Reply<'a, Vec<Sum>>;

    /// For each stream name and sequence number, the stream's rows if it ends there.
    fn final_rows(&self, ends: Vec<(Arc<str>, u64)>) -> Reply<'_, Vec<Option<Rows>>>;
    /// Streams in order of id.
    fn streams(&self, after: u64, limit: usize) -> Reply<'_, Vec<Stream>>;
    /// For each stream name and sequence number, the stream's first commit at or after it.
    fn holders(&self, wanted: Vec<(Arc<str>, u64)>) -> Reply<'_, Vec<Option<Commit>>>;
    /// The number and JSON of the first checkpoint after the one given, or else of the newest.
    fn checkpoint(&self, after: Option<u64>) -> Reply<'_, Option<(u64, Vec<u8>)>>;
    /// `false` if the number is taken.
    fn add_checkpoint(&self, number: u64, json: String) -> Reply<'_, bool>;

    fn usage(&self) -> Reply<'_, Usage>;
    /// Leaves no trace of deleted records in the store's files.
    fn compact(&self) -> Reply<'_, ()>;
    fn backup(&self, to: PathBuf) -> Reply<'_, ()>;
    /// Gives `consume`, which may block, every row of one snapshot.
    fn dump(&self, consume: Consumer) -> Reply<'_, u64>;
    /// Fills an empty store with all the rows, which may block, or with none if any is an error.
    fn restore(&self, rows: Box<dyn Iterator<Item = Result<TableRow>> + Send>) -> Reply<'_, u64>;
}
