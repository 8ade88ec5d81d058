//! Writing a group of transactions as one SQLite transaction.

use std::collections::BTreeMap;

use rusqlite::{CachedStatement, Connection, OptionalExtension, params};

use super::database::{Sql, transact};
use super::read;
use crate::bodies::Bodies;
use crate::store::{Append, HOUR_MS, MINUTE_MS, Removal};
use crate::{Committed, Head};

/// The `kinds` table says which kinds occur in each block of this many positions.
pub(super) const BLOCK: u64 = 1024;
pub(super) const INDEX_KIND: &str = "INSERT OR IGNORE INTO kinds VALUES (?, ?)";

/// The newest block known to be indexed, by kind.
pub(super) type IndexedKinds = BTreeMap<&'static str, u64>;

/// One outcome for each append, `None` for a conflict.
pub(super) fn commit(
    connection: &Connection,
    appends: &[Append],
    kinds: &mut IndexedKinds,
) -> Sql<Vec<Option<Committed>>> {
    let outcomes = transact(connection, "BEGIN IMMEDIATE", || {
        let mut group = Group::new(connection, kinds)?;
        let outcomes = appends.iter().map(|append| group.append(append)).collect::<Sql<_>>()?;
        group.add_tallies()?;
        Ok(outcomes)
    });
    outcomes.inspect_err(|_| kinds.clear())
}

struct Group<'a> {
    connection: &'a Connection,
    position: u64,
    /// Versions of the shared rows that the group has read so far.
    versions: BTreeMap<&'a str, u64>,
    tallies: BTreeMap<(i64, &'static str, &'a str), i64>,
    kinds: &'a mut IndexedKinds,
    put_commit: CachedStatement<'a>,
    put_row: CachedStatement<'a>,
    put_shared: CachedStatement<'a>,
}

impl<'a> Group<'a> {
    fn new(connection: &'a Connection, kinds: &'a mut IndexedKinds) -> Sql<Self> {
        Ok(Self {
            connection,
            position: read::position(connection)?,
            versions: BTreeMap::new(),
            tallies: BTreeMap::new(),
            kinds,
            // OR FAIL spares SQLite a statement journal; any failure rolls back the whole group.
            put_commit: connection.prepare_cached("INSERT OR FAIL INTO commits VALUES (?, ?, ?, ?, ?, ?)")?,
            put_row: connection.prepare_cached(
                "INSERT OR FAIL INTO stream_rows VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes",
            )?,
            put_shared: connection.prepare_cached("INSERT OR REPLACE INTO shared_rows VALUES (?, ?, ?)")?,
        })
    }

    /// Every check comes before the first write, so a conflict has nothing to undo.
    fn append(&mut self, append: &'a Append) -> Sql<Option<Committed>> {
        let transaction = &append.transaction;
        for (key, seen) in &transaction.reads {
            if self.version(key)? != *seen {
                return Ok(None);
            }
        }
        let position = self.position + transaction.events.len() as u64;
        let head = Head { id: transaction.head.as_ref().map_or(position, |head| head.id), ..append.after };
        if !self.move_head(append, &head, position)? {
            return Ok(None);
        }
        self.position = position;
        if let Some(removal) = append.removal {
            self.remove(head.id, removal)?;
        }
        self.put_events(append, &head)?;
        self.put_rows(append, head.id)?;
        for tally in &transaction.tallies {
            let sum = self.tallies.entry((append.at / MINUTE_MS * MINUTE_MS, tally.name, &tally.label)).or_default();
            *sum = sum.saturating_add(tally.amount);
        }
        Ok(Some(Committed { head, version: position }))
    }

    fn version(&mut self, key: &'a str) -> Sql<u64> {
        if let Some(version) = self.versions.get(key) {
            return Ok(*version);
        }
        let mut select = self.connection.prepare_cached("SELECT version FROM shared_rows WHERE key = ?")?;
        let version = select.query_row([key], |row| row.get(0)).optional()?.unwrap_or(0);
        self.versions.insert(key, version);
        Ok(version)
    }

    fn move_head(&self, append: &Append, head: &Head, position: u64) -> Sql<bool> {
        let Head { id, seq, hash, key, erased } = head;
        let name = &*append.transaction.stream;
        // A removal is not activity.
        let (newest, active_at) = match append.removal {
            None => (Some(position), Some(append.at)),
            Some(Removal::Content) => (None, None),
            Some(Removal::Events) => (Some(0), None),
        };
        let changed = match &append.transaction.head {
            None => self
                .connection
                .prepare_cached("INSERT OR IGNORE INTO streams VALUES (?1, ?2, ?3, ?4, ?5, 0, ?1, ?6, ?6)")?
                .execute(params![id, name, seq, hash, key, append.at])?,
            Some(seen) => self
                .connection
                .prepare_cached(
                    "UPDATE OR FAIL streams SET seq = ?, hash = ?, key = ?, erased = ?, 
                         position = ifnull(?, position), active_at = ifnull(?, active_at)
                     WHERE id = ? AND name = ? AND hash = ?",
                )?
                .execute(params![seq, hash, key, erased, newest, active_at, id, name, seen.hash])?,
        };
        Ok(changed == 1)
    }

    fn remove(&self, stream: u64, removal: Removal) -> Sql<()> {
        self.connection.prepare_cached("DELETE FROM bodies WHERE stream = ?")?.execute([stream])?;
        self.connection.prepare_cached("DELETE FROM stream_rows WHERE stream = ?")?.execute([stream])?;
        let sql = match removal {
            Removal::Content => "UPDATE commits SET short_bodies = x'' WHERE stream = ? AND short_bodies <> x''",
            Removal::Events => "DELETE FROM commits WHERE stream = ?",
        };
        self.connection.prepare_cached(sql)?.execute([stream]).map(drop)
    }

    fn put_events(&mut self, append: &Append, head: &Head) -> Sql<()> {
        let Bodies { short, long } = &append.bodies;
        self.put_commit.execute(params![self.position, head.id, head.seq, head.hash, append.lines, short])?;
        for (hash, body) in long {
            let mut put = self.connection.prepare_cached("INSERT OR IGNORE INTO bodies VALUES (?, ?, ?)")?;
            put.execute(params![head.id, hash, &body[..]])?;
        }
        let block = self.position / BLOCK;
        for event in &append.transaction.events {
            if self.kinds.insert(event.kind, block) != Some(block) {
                self.connection.prepare_cached(INDEX_KIND)?.execute(params![event.kind, block])?;
            }
        }
        Ok(())
    }

    fn put_rows(&mut self, append: &Append, stream: u64) -> Sql<()> {
        for (key, bytes) in &append.transaction.rows {
            match bytes {
                Some(bytes) => self.put_row.execute(params![stream, key, bytes])?,
                None => self
                    .connection
                    .prepare_cached("DELETE FROM stream_rows WHERE stream = ? AND key = ?")?
                    .execute(params![stream, key])?,
            };
        }
        for (key, bytes) in &append.transaction.writes {
            match bytes {
                Some(bytes) => self.put_shared.execute(params![key, self.position, bytes])?,
                None => self.connection.prepare_cached("DELETE FROM shared_rows WHERE key = ?")?.execute([key])?,
            };
            self.versions.remove(key.as_str());
        }
        Ok(())
    }

    fn add_tallies(&self) -> Sql<()> {
        let mut add = self.connection.prepare_cached(
            "INSERT OR FAIL INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + excluded.amount",
        )?;
        for ((at, name, label), amount) in &self.tallies {
            for span in [MINUTE_MS, HOUR_MS] {
                add.execute(params![span, at / span * span, name, label, amount])?;
            }
        }
        Ok(())
    }
}
