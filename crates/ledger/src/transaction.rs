//! What a caller commits, and how it is sealed into the chain.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::bodies::Bodies;
use crate::chain::{self, Hash, Line};
use crate::error::{LedgerError, Result};
use crate::store::Append;

/// The most that one transaction may hold. Checked up front, so that an oversized one cannot fail its whole group.
const MAX_TRANSACTION_BYTES: usize = 256 << 20;
const MAX_STREAM_NAME_BYTES: usize = 1024;
/// Kinds that only the ledger itself records.
const RESERVED_KINDS: &str = "ledger.";

/// The end of a stream as it was last seen.
#[derive(Clone, PartialEq, Eq)]
pub struct Head {
    /// The position of the stream's first commit.
    pub(crate) id: u64,
    pub(crate) seq: u64,
    pub(crate) hash: Hash,
    pub(crate) key: Hash,
    pub(crate) erased: u64,
}

impl Head {
    /// The number of events so far. Events are numbered from 1.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The number of leading events whose content was erased, along with the rows derived from it.
    pub fn erased(&self) -> u64 {
        self.erased
    }
}

impl fmt::Debug for Head {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Head").field("seq", &self.seq).field("hash", &hex::encode(self.hash)).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewEvent {
    /// Unix milliseconds.
    pub at: i64,
    /// One word of printable ASCII.
    pub kind: &'static str,
    /// JSON without user text: it is in the chain, and cannot be erased.
    pub data: String,
    /// User text. The chain holds only keyed hashes of it.
    pub bodies: Vec<Bytes>,
}

/// An amount to add to a counter, at the time of the transaction's last event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    pub name: &'static str,
    pub label: String,
    pub amount: i64,
}

/// Events for one stream and the rows that move with them: all of it is stored, or none.
#[derive(Debug, Clone, Default)]
pub struct Transaction {
    pub stream: Arc<str>,
    /// The head as last seen. `None` means that the stream must not exist yet.
    pub head: Option<Head>,
    /// At least one.
    pub events: Vec<NewEvent>,
    /// The stream's own rows, guarded by the head. `None` deletes.
    pub rows: Vec<(String, Option<Vec<u8>>)>,
    /// Shared rows and the versions seen, 0 for an absent row.
    pub reads: Vec<(String, u64)>,
    /// Shared rows. `None` deletes.
    pub writes: Vec<(String, Option<Vec<u8>>)>,
    pub tallies: Vec<Tally>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Committed {
    pub head: Head,
    /// The new version of every shared row written: the position of the last event, so never reused.
    pub version: u64,
}

impl Transaction {
    pub(crate) fn check(&self) -> Result<()> {
        let invalid = |why: String| Err(LedgerError::Invalid(why));
        if self.stream.is_empty() || self.stream.len() > MAX_STREAM_NAME_BYTES {
            return invalid(format!("a stream's name must have 1 to {MAX_STREAM_NAME_BYTES} bytes"));
        }
        if self.events.is_empty() {
            return invalid("a transaction needs at least one event".into());
        }
        if let Some(event) = self.events.iter().find(|event| !is_kind(event.kind)) {
            return invalid(format!("{:?} cannot be the kind of an event", event.kind));
        }
        if self.size() > MAX_TRANSACTION_BYTES {
            return invalid(format!("a transaction may hold at most {} MiB", MAX_TRANSACTION_BYTES >> 20));
        }
        Ok(())
    }

    pub(crate) fn size(&self) -> usize {
        let bodies = self.events.iter().flat_map(|event| &event.bodies).map(|body| body.len() + size_of::<Hash>());
        let data = self.events.iter().map(|event| event.data.len());
        let rows = self.rows.iter().chain(&self.writes).map(|(key, row)| key.len() + row.as_ref().map_or(0, Vec::len));
        bodies.chain(data).chain(rows).sum()
    }

    /// Does all the hashing, so that a store only has to compare and write.
    pub(crate) fn seal(mut self) -> Result<Append> {
        let mut after = match &self.head {
            Some(head) => head.clone(),
            None => Head { id: 0, seq: 0, hash: chain::origin(&self.stream), key: chain::random()?, erased: 0 },
        };
        let room = |event: &NewEvent| 48 + event.data.len() + 65 * event.bodies.len();
        let mut lines = String::with_capacity(self.events.iter().map(room).sum());
        let mut bodies = Bodies::with_room_for(self.events.iter().flat_map(|event| &event.bodies));
        for event in &mut self.events {
            let hashes = event.bodies.drain(..).map(|body| {
                let hash = chain::body_hash(&after.key, &body);
                bodies.push(hash, body);
                hash
            });
            Line::write(&mut lines, event.at, event.kind, hashes, &event.data);
        }
        after.seq += self.events.len() as u64;
        after.hash = chain::link(&after.hash, lines.as_bytes());
        let at = self.events.last().map_or(0, |event| event.at);
        Ok(Append { transaction: self, after, at, lines, bodies, removal: None })
    }
}

fn is_kind(kind: &str) -> bool {
    !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_graphic()) && !kind.starts_with(RESERVED_KINDS)
}
