//! The ledger in PostgreSQL, for any number of nodes. It needs a Tokio runtime.

mod address;
mod database;
mod group;
mod read;
mod upkeep;
mod writer;

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

pub(crate) use self::address::is_url;
use self::database::Database;
use self::writer::Writer;
use crate::chain::Hash;
use crate::error::{CommitError, Result};
use crate::store::{Append, Commit, Consumer, IfMissing, Reply, Rows, Store, TableRow};
use crate::{Committed, Order, Stream, Sum, Usage, Versioned, sqlite};

pub(crate) struct Postgres {
    database: Database,
    writer: Writer,
}

impl Postgres {
    pub(crate) async fn open(url: &str, if_missing: IfMissing) -> Result<Self> {
        let database = Database::open(url, if_missing).await?;
        Ok(Self { writer: Writer::start(database.clone()), database })
    }
}

impl Store for Postgres {
    fn append(&self, append: Append) -> Reply<'_, Committed, CommitError> {
        Box::pin(self.writer.submit(append))
    }

    fn secret<'a>(&'a self, name: &'a str, fresh: [u8; 32]) -> Reply<'a, [u8; 32]> {
        let sql = "INSERT INTO secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING bytes";
        Box::pin(async move {
            Ok(self
                .database
                .one(sql, &[&name.as_bytes(), &&fresh[..]], |row| read::hash(row, 0))
                .await?
                .unwrap_or(fresh))
        })
    }

    fn close(&self) -> Reply<'_, ()> {
        Box::pin(async {
            self.writer.close().await;
            Ok(())
        })
    }

    fn load<'a>(&'a self, stream: &'a str, limit: usize) -> Reply<'a, Option<(Stream, Rows)>> {
        Box::pin(self.database.load(stream, limit))
    }

    fn row<'a>(&'a self, stream: &'a str, key: &'a str) -> Reply<'a, Option<Vec<u8>>> {
        Box::pin(self.database.row(stream, key))
    }

    fn rows<'a>(&'a self, stream: &'a str, prefix: &'a str, limit: usize) -> Reply<'a, Rows> {
        Box::pin(self.database.rows(stream, prefix, limit))
    }

    fn shared<'a>(&'a self, key: &'a str) -> Reply<'a, Option<Versioned>> {
        Box::pin(self.database.shared(key))
    }

    fn shared_rows<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Reply<'a, Vec<(String, Versioned)>> {
        Box::pin(self.database.shared_rows(prefix, after, limit))
    }

    fn position(&self) -> Reply<'_, u64> {
        Box::pin(self.database.position())
    }

    fn commits(&self, at: RangeInclusive<u64>, order: Order, kinds: &[String], limit: usize) -> Reply<'_, Vec<Commit>> {
        Box::pin(self.database.commits(at, order, kinds.to_vec(), limit))
    }

    fn chains(&self, within: RangeInclusive<(u64, u64)>, limit: usize) -> Reply<'_, Vec<Commit>> {
        Box::pin(self.database.chains(within, limit))
    }

    fn bodies(&self, wanted: Vec<(u64, Hash)>, budget: usize) -> Reply<'_, Vec<Option<Bytes>>> {
        Box::pin(self.database.bodies(wanted, budget))
    }

    fn named_streams<'a>(&'a self, prefix: &'a str, limit: usize) -> Reply<'a, Vec<Stream>> {
        Box::pin(self.database.named_streams(prefix, limit))
    }

    fn recent_streams<'a>(&'a self, prefix: &'a str, at: Range<u64>, limit: usize) -> Reply<'a, Vec<Stream>> {
        Box::pin(self.database.recent_streams(prefix, at, limit))
    }

    fn tallies<'a>(&'a self, name: &'a str, span: i64, during: Range<i64>, step: i64) -> Reply<'a, Vec<Sum>> {
        Box::pin(self.database.tallies(name, span, during, step))
    }

    fn final_rows(&self, ends: Vec<(Arc<str>, u64)>) -> Reply<'_, Vec<Option<Rows>>> {
        Box::pin(self.database.final_rows(ends))
    }

    fn streams(&self, after: u64, limit: usize) -> Reply<'_, Vec<Stream>> {
        Box::pin(self.database.streams(after, limit))
    }

    fn holders(&self, wanted: Vec<(Arc<str>, u64)>) -> Reply<'_, Vec<Option<Commit>>> {
        Box::pin(self.database.holders(wanted))
    }

    fn checkpoint(&self, after: Option<u64>) -> Reply<'_, Option<(u64, Vec<u8>)>> {
        Box::pin(self.database.checkpoint(after))
    }

    fn add_checkpoint(&self, number: u64, json: String) -> Reply<'_, bool> {
        let sql = "INSERT INTO checkpoints VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING number";
        Box::pin(async move {
            Ok(self.database.one(sql, &[&read::signed(number), &json.as_bytes()], |_| Ok(())).await?.is_some())
        })
    }

    fn usage(&self) -> Reply<'_, Usage> {
        Box::pin(upkeep::usage(self.database.clone()))
    }

    fn compact(&self) -> Reply<'_, ()> {
        Box::pin(upkeep::compact(self.database.clone()))
    }

    fn backup(&self, to: PathBuf) -> Reply<'_, ()> {
        Box::pin(async { self.dump(Box::new(move |rows| sqlite::create_from(&to, rows))).await.map(drop) })
    }

    fn dump(&self, consume: Consumer) -> Reply<'_, u64> {
        Box::pin(upkeep::dump(self.database.clone(), consume))
    }

    fn restore(&self, rows: Box<dyn Iterator<Item = Result<TableRow>> + Send>) -> Reply<'_, u64> {
        Box::pin(upkeep::restore(self.database.clone(), rows))
    }
}
