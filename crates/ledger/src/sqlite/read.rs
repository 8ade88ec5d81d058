//! The queries.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use bytes::Bytes;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::database::{Sql, transact};
use super::group::BLOCK;
use crate::chain::Hash;
use crate::store::{Commit, Rows};
use crate::{Head, Order, Stream, Sum, Versioned};

const ROWS_OF_STREAM: &str = "SELECT key, bytes FROM stream_rows WHERE stream = ? ORDER BY key";

macro_rules! select_commits {
    ($rest:literal) => {
        concat!(
            "SELECT c.position, c.stream, c.seq, c.hash, c.lines, s.name, c.short_bodies
             FROM commits c LEFT JOIN streams s ON s.id = c.stream ",
            $rest
        )
    };
}

pub(super) fn all<T>(
    connection: &Connection,
    sql: &str,
    with: impl Params,
    read: impl FnMut(&Row) -> Sql<T>,
) -> Sql<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(with, read)?.collect()
}

pub(super) fn one<T>(
    connection: &Connection,
    sql: &str,
    with: impl Params,
    read: impl FnOnce(&Row) -> Sql<T>,
) -> Sql<Option<T>> {
    connection.prepare_cached(sql)?.query_row(with, read).optional()
}

/// Binding `LIMIT ?` makes SQLite plan the statement again, so limits are applied here.
pub(super) fn first<T>(
    connection: &Connection,
    sql: &str,
    with: impl Params,
    limit: usize,
    read: impl FnMut(&Row) -> Sql<T>,
) -> Sql<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(with, read)?.take(limit).collect()
}

/// A value of the wrong type reads as empty, so that `verify` can name the place instead of failing to read it.
pub(super) fn bytes<'a>(row: &'a Row, column: usize) -> Sql<&'a [u8]> {
    Ok(row.get_ref(column)?.as_bytes().unwrap_or_default())
}

fn hash(row: &Row, column: usize) -> Sql<Hash> {
    Ok(bytes(row, column)?.try_into().unwrap_or_default())
}

pub(super) fn to_stream(row: &Row) -> Sql<Stream> {
    Ok(Stream {
        name: String::from_utf8_lossy(bytes(row, 1)?).into(),
        head: Head { id: row.get(0)?, seq: row.get(2)?, hash: hash(row, 3)?, key: hash(row, 4)?, erased: row.get(5)? },
        position: row.get(6)?,
        started_at: row.get(7)?,
        active_at: row.get(8)?,
    })
}

fn to_commit(row: &Row) -> Sql<Commit> {
    Ok(Commit {
        position: row.get(0)?,
        stream_id: row.get(1)?,
        seq: row.get(2)?,
        hash: hash(row, 3)?,
        lines: bytes(row, 4)?.to_vec(),
        stream: String::from_utf8_lossy(bytes(row, 5)?).into(),
        short_bodies: Bytes::copy_from_slice(bytes(row, 6)?),
    })
}

fn to_row(row: &Row) -> Sql<(String, Vec<u8>)> {
    Ok((row.get(0)?, row.get(1)?))
}

fn to_versioned(row: &Row) -> Sql<Versioned> {
    Ok(Versioned { version: row.get(0)?, bytes: row.get(1)? })
}

/// Sorts after every key that starts with `prefix`, since UTF-8 has no byte 0xFF.
fn past(prefix: &str) -> Vec<u8> {
    [prefix.as_bytes(), &[0xFF]].concat()
}

pub(super) fn position(connection: &Connection) -> Sql<u64> {
    connection.prepare_cached("SELECT ifnull(max(position), 0) FROM commits")?.query_row([], |row| row.get(0))
}

fn rows_up_to(connection: &Connection, sql: &str, with: impl Params, limit: usize) -> Sql<Rows> {
    let mut select = connection.prepare_cached(sql)?;
    let (mut rows, mut found, mut spent) = (select.query_map(with, to_row)?, Rows::new(), 0);
    while spent < limit
        && let Some(row) = rows.next().transpose()?
    {
        spent += crate::weight(&row.1);
        found.push(row);
    }
    Ok(found)
}

pub(super) fn load(connection: &Connection, name: &str, limit: usize) -> Sql<Option<(Stream, Rows)>> {
    // The outer statement is still open while the rows are read, which keeps its snapshot.
    one(connection, "SELECT * FROM streams WHERE name = ?", [name], |row| {
        let stream = to_stream(row)?;

        let rows = rows_up_to(connection, ROWS_OF_STREAM, [stream.head.id], limit)?;
        Ok((stream, rows))
    })
}

pub(super) fn row(connection: &Connection, stream: &str, key: &str) -> Sql<Option<Vec<u8>>> {
    let sql = "SELECT bytes FROM stream_rows WHERE stream = (SELECT id FROM streams WHERE name = ?) AND key = ?";
    one(connection, sql, [stream, key], |row| row.get(0))
}

pub(super) fn rows(connection: &Connection, stream: &str, prefix: &str, limit: usize) -> Sql<Rows> {
    let sql = "SELECT key, bytes FROM stream_rows
               WHERE stream = (SELECT id FROM streams WHERE name = ?) AND key >= ? AND key < ? ORDER BY key";
    rows_up_to(connection, sql, params![stream, prefix, ValueRef::Text(&past(prefix))], limit)
}

pub(super) fn shared(connection: &Connection, key: &str) -> Sql<Option<Versioned>> {
    one(connection, "SELECT version, bytes FROM shared_rows WHERE key = ?", [key], to_versioned)
}

pub(super) fn shared_rows(
    connection: &Connection,
    prefix: &str,
    after: Option<&str>,
    limit: usize,
) -> Sql<Vec<(String, Versioned)>> {
    let sql = "SELECT version, bytes, key FROM shared_rows WHERE key >= ? AND key < ? AND key IS NOT ? ORDER BY key";
    let from = after.unwrap_or_default().max(prefix);
    let read = |row: &Row| Ok((row.get(2)?, to_versioned(row)?));
    first(connection, sql, params![from, ValueRef::Text(&past(prefix)), after], limit, read)
}

pub(super) fn commits(
    connection: &Connection,
    at: RangeInclusive<u64>,
    order: Order,
    limit: usize,
) -> Sql<Vec<Commit>> {
    let sql = match order {
        Order::OldestFirst => select_commits!("WHERE c.position BETWEEN ? AND ? ORDER BY c.position"),
        Order::NewestFirst => select_commits!("WHERE c.position BETWEEN ? AND ? ORDER BY c.position DESC"),
    };
    first(connection, sql, at.into_inner(), limit, to_commit)
}

/// The commits of those blocks in which one of the kinds occurs.
pub(super) fn commits_near(
    connection: &Connection,
    at: RangeInclusive<u64>,
    order: Order,
    kinds: &[String],
    limit: usize,
) -> Sql<Vec<Commit>> {
    let (mut low, mut high) = at.into_inner();
    let mut found = Vec::new();
    while found.len() < limit && low <= high {
        let Some(block) = next_block(connection, low / BLOCK..=high / BLOCK, order, kinds)? else { break };
        let (start, end) = (block * BLOCK, block * BLOCK + (BLOCK - 1));
        found.extend(commits(connection, start.max(low)..=end.min(high), order, limit - found.len())?);
        match order {
            Order::OldestFirst => low = end + 1,
            Order::NewestFirst => high = start.saturating_sub(1),
        }
    }
    Ok(found)
}

fn next_block(connection: &Connection, among: RangeInclusive<u64>, order: Order, kinds: &[String]) -> Sql<Option<u64>> {
    let sql = match order {
        Order::OldestFirst => "SELECT block FROM kinds WHERE kind = ? AND block BETWEEN ? AND ? ORDER BY block",
        Order::NewestFirst => "SELECT block FROM kinds WHERE kind = ? AND block BETWEEN ? AND ? ORDER BY block DESC",
    };
    let nearest = |kind| one(connection, sql, params![kind, among.start(), among.end()], |row| row.get(0));
    let blocks = kinds.iter().map(nearest).collect::<Sql<Vec<_>>>()?.into_iter().flatten();
    Ok(if order == Order::OldestFirst { blocks.min() } else { blocks.max() })
}

pub(super) fn chains(connection: &Connection, within: RangeInclusive<(u64, u64)>, limit: usize) -> Sql<Vec<Commit>> {
    let sql =
        select_commits!("WHERE (c.stream, c.seq) >= (?, ?) AND (c.stream, c.seq) <= (?, ?) ORDER BY c.stream, c.seq");
    let (from, to) = within.into_inner();
    first(connection, sql, [from.0, from.1, to.0, to.1], limit, to_commit)
}

pub(super) fn bodies(connection: &Connection, wanted: &[(u64, Hash)], budget: usize) -> Sql<Vec<Option<Bytes>>> {
    transact(connection, "BEGIN", || {
        let mut select = connection.prepare_cached("SELECT bytes FROM bodies WHERE stream = ? AND hash = ?")?;
        let (mut found, mut spent) = (Vec::new(), 0);
        for (stream, hash) in wanted {
            let body = select.query_row((stream, hash), |row| bytes(row, 0).map(Bytes::copy_from_slice)).optional()?;
            spent += body.as_ref().map_or(0, Bytes::len);
            found.push(body);
            if spent > budget {
                break;
            }
        }
        Ok(found)
    })
}

pub(super) fn named_streams(connection: &Connection, prefix: &str, limit: usize) -> Sql<Vec<Stream>> {
    let sql = "SELECT * FROM streams WHERE name >= ? AND name < ?";
    first(connection, sql, params![prefix, ValueRef::Text(&past(prefix))], limit, to_stream)
}

pub(super) fn recent_streams(connection: &Connection, prefix: &str, at: Range<u64>, limit: usize) -> Sql<Vec<Stream>> {
    let sql = "SELECT s.* FROM commits c CROSS JOIN streams s ON s.id = c.stream AND s.position = c.position
               WHERE c.position >= ? AND c.position < ? AND s.name >= ? AND s.name < ? ORDER BY c.position DESC";
    first(connection, sql, params![at.start, at.end, prefix, ValueRef::Text(&past(prefix))], limit, to_stream)
}

pub(super) fn tallies(connection: &Connection, name: &str, span: i64, during: Range<i64>, step: i64) -> Sql<Vec<Sum>> {
    let sql = "SELECT at - (at - ?3) % ?5 AS bucket, label, CAST(total(amount) AS INTEGER) FROM tallies
               WHERE span = ?2 AND at >= ?3 AND at < ?4 AND name = ?1 GROUP BY bucket, label ORDER BY bucket, label";
    let read = |row: &Row| Ok(Sum { at: row.get(0)?, label: row.get(1)?, amount: row.get(2)? });
    all(connection, sql, params![name, span, during.start, during.end, step], read)
}

pub(super) fn streams(connection: &Connection, after: u64, limit: usize) -> Sql<Vec<Stream>> {
    first(connection, "SELECT * FROM streams WHERE id > ? ORDER BY id", [after], limit, to_stream)
}

pub(super) fn final_rows(connection: &Connection, ends: &[(Arc<str>, u64)]) -> Sql<Vec<Option<Rows>>> {
    transact(connection, "BEGIN", || {
        let mut ending = connection.prepare_cached("SELECT id FROM streams WHERE name = ? AND seq = ?")?;
        let mut rows = connection.prepare_cached(ROWS_OF_STREAM)?;
        let read = |(name, seq): &(Arc<str>, u64)| {
            let id: Option<u64> = ending.query_row((name, seq), |row| row.get(0)).optional()?;
            id.map(|id| rows.query_map([id], to_row)?.collect()).transpose()
        };
        ends.iter().map(read).collect()
    })
}

pub(super) fn holders(connection: &Connection, wanted: &[(Arc<str>, u64)]) -> Sql<Vec<Option<Commit>>> {
    let sql = select_commits!("WHERE c.stream = (SELECT id FROM streams WHERE name = ?) AND c.seq >= ? ORDER BY c.seq");
    transact(connection, "BEGIN", || {
        let mut select = connection.prepare_cached(sql)?;
        wanted.iter().map(|(name, seq)| select.query_row((name, seq), to_commit).optional()).collect()
    })
}

pub(super) fn checkpoint(connection: &Connection, after: Option<u64>) -> Sql<Option<(u64, Vec<u8>)>> {
    let read = |row: &Row| Ok((row.get(0)?, bytes(row, 1)?.to_vec()));
    match after {
        Some(after) => one(connection, "SELECT * FROM checkpoints WHERE number > ? ORDER BY number", [after], read),
        None => one(connection, "SELECT * FROM checkpoints ORDER BY number DESC", [], read),
    }
}
