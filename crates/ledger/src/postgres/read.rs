//! The queries.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use bytes::Bytes;
use tokio_postgres::Row;

use super::database::{Database, Sql};
use crate::chain::Hash;
use crate::error::Result;
use crate::store::{Commit, Rows};
use crate::{Head, Order, Stream, Sum, Versioned};

/// The name comes from a subquery, which leaves the planner no other order of joining.
const COMMIT: &str =
    "c.position, c.stream, c.seq, c.hash, c.lines, (SELECT name FROM streams WHERE id = c.stream), c.short_bodies";

/// The keys and the values of the rows that meet a condition, until their [`weight`](crate::weight) reaches `$2`.
macro_rules! rows_up_to {
    ($condition:literal) => {
        concat!(
            "SELECT array_agg(key) keys, array_agg(bytes) FROM (
                 SELECT key, bytes, sum(1 + length(bytes) / 1024)
                     OVER (ORDER BY slot(key) ROWS UNBOUNDED PRECEDING) - (1 + length(bytes) / 1024) spent
                 FROM stream_rows WHERE ",
            $condition,
            " ORDER BY slot(key) LIMIT $2) first WHERE spent < $2"
        )
    };
}

pub(super) fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn number(row: &Row, column: usize) -> Sql<u64> {
    row.try_get(column).map(|number: i64| number.max(0).cast_unsigned())
}

/// A value of the wrong form reads as empty, so that `verify` can name the place instead of failing to read it.
fn bytes(row: &Row, column: usize) -> Sql<&[u8]> {
    row.try_get(column).map(Option::unwrap_or_default)
}

pub(super) fn hash(row: &Row, column: usize) -> Sql<Hash> {
    Ok(bytes(row, column)?.try_into().unwrap_or_default())
}

pub(super) fn text(row: &Row, column: usize) -> Sql<String> {
    Ok(String::from_utf8_lossy(bytes(row, column)?).into())
}

fn to_stream(row: &Row) -> Sql<Stream> {
    let (id, seq, erased) = (number(row, 0)?, number(row, 2)?, number(row, 5)?);
    Ok(Stream {
        name: text(row, 1)?.into(),
        head: Head { id, seq, hash: hash(row, 3)?, key: hash(row, 4)?, erased },
        position: number(row, 6)?,
        started_at: row.try_get(7)?,
        active_at: row.try_get(8)?,
    })
}

fn to_commit(row: &Row) -> Sql<Commit> {
    Ok(Commit {
        position: number(row, 0)?,
        stream_id: number(row, 1)?,
        seq: number(row, 2)?,
        hash: hash(row, 3)?,
        lines: bytes(row, 4)?.into(),
        stream: text(row, 5)?.into(),
        short_bodies: Bytes::copy_from_slice(bytes(row, 6)?),
    })
}

/// From an array of keys and one of values, which are null where there are no rows.
fn to_rows(row: &Row, column: usize) -> Sql<Rows> {
    let keys: Option<Vec<&[u8]>> = row.try_get(column)?;
    let values: Option<Vec<Vec<u8>>> = row.try_get(column + 1)?;
    let keys = keys.into_iter().flatten().map(|key| String::from_utf8_lossy(key).into_owned());
    let mut rows: Rows = keys.zip(values.into_iter().flatten()).collect();
    rows.sort_unstable();
    Ok(rows)
}

fn to_versioned(row: &Row) -> Sql<Versioned> {
    Ok(Versioned { version: number(row, 0)?, bytes: row.try_get(1)? })
}

fn columns(places: &[(Arc<str>, u64)]) -> (Vec<&[u8]>, Vec<i64>) {
    places.iter().map(|(name, seq)| (name.as_bytes(), signed(*seq))).unzip()
}

impl Database {
    pub(super) async fn position(&self) -> Result<u64> {
        Ok(self.one("SELECT horizon()", &[], |row| number(row, 0)).await?.unwrap_or(0))
    }

    pub(super) async fn load(&self, name: &str, limit: usize) -> Result<Option<(Stream, Rows)>> {
        let sql =
            concat!("SELECT s.*, r.* FROM streams s, LATERAL (", rows_up_to!("stream = s.id"), ") r WHERE name = $1");
        self.one(sql, &[&name.as_bytes(), &signed(limit)], |row| Ok((to_stream(row)?, to_rows(row, 9)?))).await
    }

    pub(super) async fn row(&self, stream: &str, key: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM stream_rows WHERE stream = (SELECT id FROM streams WHERE name = $1) AND slot(key) = slot($2)";
        self.one(sql, &[&stream.as_bytes(), &key.as_bytes()], |row| row.try_get(0)).await
    }

    pub(super) async fn rows(&self, stream: &str, prefix: &str, limit: usize) -> Result<Rows> {
        let sql = rows_up_to!("stream = (SELECT id FROM streams WHERE name = $1) AND under(key, $3)");
        let found =
            self.one(sql, &[&stream.as_bytes(), &signed(limit), &prefix.as_bytes()], |row| to_rows(row, 0)).await?;
        Ok(found.unwrap_or_default())
    }

    pub(super) async fn shared(&self, key: &str) -> Result<Option<Versioned>> {
        self.one("SELECT version, bytes FROM shared_rows WHERE slot(key) = slot($1)", &[&key.as_bytes()], to_versioned)
            .await
    }

    pub(super) async fn shared_rows(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Versioned)>> {
        let sql = "SELECT version, bytes, key FROM shared_rows
                   WHERE under(key, $1) AND slot(key) >= slot(coalesce($2::bytea, '')) AND key IS DISTINCT FROM $2
                   ORDER BY slot(key) LIMIT $3";
        let read = |row: &Row| Ok((text(row, 2)?, to_versioned(row)?));
        self.all(sql, &[&prefix.as_bytes(), &after.map(str::as_bytes), &signed(limit)], read).await
    }

    pub(super) async fn commits(
        &self,
        at: RangeInclusive<u64>,
        order: Order,
        kinds: Vec<String>,
        limit: usize,
    ) -> Result<Vec<Commit>> {
        // Past the horizon, a reader could page beyond a commit that is still to appear.
        let (low, high, limit) = (signed(*at.start()), signed(self.position().await?.min(*at.end())), signed(limit));
        let way = if order == Order::OldestFirst { "ASC" } else { "DESC" };
        if kinds.is_empty() {
            let sql = format!(
                "SELECT {COMMIT} FROM commits c WHERE position BETWEEN $1 AND $2 ORDER BY position {way} LIMIT $3"
            );
            return self.all(&sql, &[&low, &high, &limit], to_commit).await;
        }
        // A nested loop keeps the order of its outer rows, and stops at the limit.
        let sql = format!(
            "SELECT near.* FROM (
                 SELECT DISTINCT block FROM kinds WHERE kind = ANY ($4) AND block BETWEEN $1::bigint / 1024 AND $2::bigint / 1024
                 ORDER BY block {way}
             ) blocks, LATERAL (
                 SELECT {COMMIT} FROM commits c
                 WHERE position BETWEEN greatest($1, block * 1024) AND least($2, block * 1024 + 1023) ORDER BY position {way} LIMIT $3
             ) near LIMIT $3"
        );
        let kinds: Vec<_> = kinds.iter().map(String::as_bytes).collect();
        self.all(&sql, &[&low, &high, &limit, &kinds], to_commit).await
    }

    pub(super) async fn chains(&self, within: RangeInclusive<(u64, u64)>, limit: usize) -> Result<Vec<Commit>> {
        let sql = format!(
            "SELECT {COMMIT} FROM commits c WHERE (stream, seq) >= ($1, $2) AND (stream, seq) <= ($3, $4) ORDER BY stream, seq LIMIT $5"
        );
        let (from, to) = within.into_inner();
        self.all(&sql, &[&signed(from.0), &signed(from.1), &signed(to.0), &signed(to.1), &signed(limit)], to_commit)
            .await
    }

    pub(super) async fn bodies(&self, wanted: Vec<(u64, Hash)>, budget: usize) -> Result<Vec<Option<Bytes>>> {
        let sql = "SELECT bytes FROM (
                       SELECT n, bytes, sum(length(bytes)) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING) - coalesce(length(bytes), 0) spent
                       FROM unnest($1::bigint[], $2::bytea[]) WITH ORDINALITY u (stream, hash, n) LEFT JOIN bodies USING (stream, hash)
                   ) found WHERE coalesce(spent, 0) <= $3 ORDER BY n";
        let (streams, hashes): (Vec<_>, Vec<_>) =
            wanted.iter().map(|(stream, hash)| (signed(*stream), &hash[..])).unzip();
        let read = |row: &Row| row.try_get(0).map(|body: Option<&[u8]>| body.map(Bytes::copy_from_slice));
        self.all(sql, &[&streams, &hashes, &signed(budget)], read).await
    }

    pub(super) async fn named_streams(&self, prefix: &str, limit: usize) -> Result<Vec<Stream>> {
        let sql = r"SELECT * FROM streams WHERE name >= $1 AND name < $1 || '\xff'::bytea LIMIT $2";
        self.all(sql, &[&prefix.as_bytes(), &signed(limit)], to_stream).await
    }

    pub(super) async fn recent_streams(&self, prefix: &str, at: Range<u64>, limit: usize) -> Result<Vec<Stream>> {
        let sql = "SELECT s.* FROM commits c, LATERAL (SELECT * FROM streams WHERE id = c.stream LIMIT 1) s
                   WHERE c.position >= $2 AND c.position < $3 AND s.position = c.position AND under(s.name, $1)
                   ORDER BY c.position DESC LIMIT $4";
        self.all(sql, &[&prefix.as_bytes(), &signed(at.start), &signed(at.end), &signed(limit)], to_stream).await
    }

    pub(super) async fn tallies(&self, name: &str, span: i64, during: Range<i64>, step: i64) -> Result<Vec<Sum>> {
        let sql = "SELECT at - (at - $3) % $5, label, sum(amount)::bigint FROM tallies
                   WHERE name = $1 AND span = $2 AND at >= $3 AND at < $4 GROUP BY 1, 2 ORDER BY 1, 2";
        let read = |row: &Row| Ok(Sum { at: row.try_get(0)?, label: text(row, 1)?, amount: row.try_get(2)? });
        self.all(sql, &[&name.as_bytes(), &span, &during.start, &during.end, &step], read).await
    }

    pub(super) async fn final_rows(&self, ends: Vec<(Arc<str>, u64)>) -> Result<Vec<Option<Rows>>> {
        let sql = "SELECT s.id IS NOT NULL, r.*
                   FROM unnest($1::bytea[], $2::bigint[]) WITH ORDINALITY u (name, seq, n) LEFT JOIN streams s USING (name, seq),
                       LATERAL (SELECT array_agg(key) keys, array_agg(bytes) FROM stream_rows WHERE stream = s.id) r
                   ORDER BY n";
        let (names, seqs) = columns(&ends);
        self.all(sql, &[&names, &seqs], |row| row.try_get::<_, bool>(0)?.then(|| to_rows(row, 1)).transpose()).await
    }

    pub(super) async fn streams(&self, after: u64, limit: usize) -> Result<Vec<Stream>> {
        self.all(
            "SELECT * FROM streams WHERE id > $1 ORDER BY id LIMIT $2",
            &[&signed(after), &signed(limit)],
            to_stream,
        )
        .await
    }

    pub(super) async fn holders(&self, wanted: Vec<(Arc<str>, u64)>) -> Result<Vec<Option<Commit>>> {
        let sql = format!(
            "SELECT holder.* FROM unnest($1::bytea[], $2::bigint[]) WITH ORDINALITY u (name, seq, n) LEFT JOIN LATERAL (
                 SELECT {COMMIT} FROM commits c
                 WHERE stream = (SELECT id FROM streams WHERE name = u.name) AND c.seq >= u.seq ORDER BY c.seq LIMIT 1
             ) holder ON true ORDER BY n"
        );
        let (names, seqs) = columns(&wanted);
        let read = |row: &Row| row.try_get::<_, Option<i64>>(0)?.map(|_| to_commit(row)).transpose();
        self.all(&sql, &[&names, &seqs], read).await
    }

    pub(super) async fn checkpoint(&self, after: Option<u64>) -> Result<Option<(u64, Vec<u8>)>> {
        let read = |row: &Row| Ok((number(row, 0)?, row.try_get(1)?));
        match after.map(signed) {
            Some(after) => {
                self.one("SELECT * FROM checkpoints WHERE number > $1 ORDER BY number LIMIT 1", &[&after], read).await
            }
            None => self.one("SELECT * FROM checkpoints ORDER BY number DESC LIMIT 1", &[], read).await,
        }
    }
}
