//! A group of transactions that do not depend on one another, sent as one statement.

use std::collections::{BTreeMap, BTreeSet};

use super::database::Database;
use super::read::signed;
use crate::error::Result;
use crate::store::{Append, Removal};
use crate::{Committed, Head, Transaction};

/// The server's table of locks has room for 6,400 by default, between all its clients.
const MOST_LOCKS: usize = 256;
const MOST_BYTES: usize = 16 << 20;

const APPEND: &str = "SELECT append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16,
    $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32)";

#[derive(Default)]
pub(super) struct Group {
    appends: Vec<Append>,
    /// Whether each is taken alone, for a write, or shared, for a read.
    locks: BTreeMap<i64, bool>,
    bytes: usize,
}

/// Nodes must agree on these. Two names that share a lock only wait for each other.
fn lock(kind: u8, name: &str) -> i64 {
    let hash = blake3::Hasher::new().update(&[kind]).update(name.as_bytes()).finalize();
    i64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

fn locks(transaction: &Transaction) -> BTreeMap<i64, bool> {
    let reads = transaction.reads.iter().map(|(key, _)| (lock(b'r', key), false));
    let writes = transaction.writes.iter().map(|(key, _)| (lock(b'r', key), true));
    reads.chain(writes).chain([(lock(b's', &transaction.stream), true)]).collect()
}

impl Group {
    /// Gives the append back if it touches what the group writes, or if the group is full.
    pub(super) fn join(&mut self, append: Append) -> Option<Append> {
        let wanted = locks(&append.transaction);
        let bytes = append.transaction.size() + append.bodies.size();
        let fits = self.locks.len() + wanted.len() <= MOST_LOCKS && self.bytes + bytes <= MOST_BYTES;
        if !self.appends.is_empty() && (!fits || wanted.keys().any(|lock| self.locks.get(lock) == Some(&true))) {
            return Some(append);
        }
        self.locks.extend(wanted);
        self.bytes += bytes;
        self.appends.push(append);
        None
    }

    /// One outcome for each append, `None` for a conflict.
    pub(super) async fn commit(&self, database: &Database) -> Result<Vec<Option<Committed>>> {
        let few_enough = self.locks.iter().filter(|_| self.locks.len() <= MOST_LOCKS);
        let (locks, lock_alone): (Vec<i64>, Vec<bool>) = few_enough.unzip();
        let seen = self.column(|append| append.transaction.head.as_ref().map(|head| &head.hash[..]));
        let (read_keys, read_versions, [read_by, read_of]) = self.reads();
        let (body_by, body_hashes, body_bytes) =
            self.table(|append| append.bodies.long.iter().map(|(hash, body)| (&hash[..], &body[..])));
        let (row_by, row_keys, row_bytes) = self.table(|append| latest(&append.transaction.rows));
        let (write_by, write_keys, write_bytes) = self.table(|append| latest(&append.transaction.writes));
        let tallies = self.numbered().flat_map(|(by, append)| {
            append
                .transaction
                .tallies
                .iter()
                .map(move |tally| (by, tally.name.as_bytes(), tally.label.as_bytes(), tally.amount))
        });
        let (tally_by, tally_names, tally_labels, tally_amounts): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = tallies.collect();
        let events = self.appends.iter().flat_map(|append| &append.transaction.events);
        let kinds = Vec::from_iter(events.map(|event| event.kind.as_bytes()).collect::<BTreeSet<_>>());
        #[rustfmt::skip]
        let arguments: super::database::Params = &[
            &locks, &lock_alone,
            &self.column(|append| append.transaction.stream.as_bytes()),
            &self.column(|append| append.transaction.head.as_ref().map(|head| signed(head.id))),
            &seen,
            &self.column(|append| append.transaction.events.len() as i64),
            &self.column(|append| append.at),
            &self.column(|append| append.removal.map_or(0, |removal| if removal == Removal::Content { 1 } else { 2 })),
            &self.column(|append| signed(append.after.seq)),
            &self.column(|append| &append.after.hash[..]),
            &self.column(|append| &append.after.key[..]),
            &self.column(|append| signed(append.after.erased)),
            &self.column(|append| append.lines.as_bytes()),
            &self.column(|append| &append.bodies.short[..]),
            &read_keys, &read_versions, &read_by, &read_of,
            &body_by, &body_hashes, &body_bytes,
            &row_by, &row_keys, &row_bytes,
            &write_by, &write_keys, &write_bytes,
            &tally_by, &tally_names, &tally_labels, &tally_amounts,
            &kinds,
        ];
        let placed = database.one(APPEND, arguments, |row| row.try_get::<_, Vec<Option<i64>>>(0)).await?;
        let outcome = |(append, position): (&Append, Option<i64>)| {
            let version = position?.cast_unsigned();
            let id = append.transaction.head.as_ref().map_or(version, |head| head.id);
            Some(Committed { head: Head { id, ..append.after }, version })
        };
        Ok(self.appends.iter().zip(placed.unwrap_or_default()).map(outcome).collect())
    }

    fn numbered(&self) -> impl Iterator<Item = (i32, &Append)> {
        (1..).zip(&self.appends)
    }

    fn column<'g, T>(&'g self, value: impl Fn(&'g Append) -> T) -> Vec<T> {
        self.appends.iter().map(value).collect()
    }

    fn table<'g, K, V, I>(&'g self, rows: impl Fn(&'g Append) -> I) -> (Vec<i32>, Vec<K>, Vec<V>)
    where
        I: IntoIterator<Item = (K, V)>,
    {
        self.numbered()
            .flat_map(|(by, append)| rows(append).into_iter().map(move |(key, value)| (by, key, value)))
            .collect()
    }

    /// Each distinct read once, since most transactions read the same few rows, and then who made which.
    fn reads(&self) -> (Vec<&[u8]>, Vec<i64>, [Vec<i32>; 2]) {
        let (mut numbers, mut keys, mut versions) = (BTreeMap::new(), Vec::new(), Vec::new());
        let (mut by, mut of) = (Vec::new(), Vec::new());
        for (number, append) in self.numbered() {
            for read @ (key, version) in &append.transaction.reads {
                by.push(number);
                of.push(*numbers.entry(read).or_insert_with(|| {
                    keys.push(key.as_bytes());
                    versions.push(signed(*version));
                    keys.len() as i32
                }));
            }
        }
        (keys, versions, [by, of])
    }
}

/// One statement cannot write a row twice.
fn latest(writes: &[(String, Option<Vec<u8>>)]) -> BTreeMap<&[u8], Option<&[u8]>> {
    writes.iter().map(|(key, bytes)| (key.as_bytes(), bytes.as_deref())).collect()
}
