//! The ledger in one SQLite file.

mod database;
mod group;
mod read;
mod upkeep;
mod writer;

use std::future::ready;
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use rusqlite::{Connection, params};
use tokio::sync::oneshot;

use self::database::{Database, Sql};
pub(crate) use self::upkeep::create_from;
use self::writer::Writer;
use crate::chain::Hash;
use crate::error::{CommitError, LedgerError, Result};
use crate::store::{Append, Commit, Consumer, IfMissing, Reply, Rows, Store, TableRow};
use crate::{Committed, Order, Stream, Sum, Usage, Versioned};

pub(crate) struct Sqlite {
    database: Arc<Database>,
    writer: Arc<Writer>,
}

impl Sqlite {
    pub(crate) async fn open(location: &str, if_missing: IfMissing) -> Result<Self> {
        let location = location.to_owned();
        let database = unblock(move || Database::open(&location, if_missing)).await?;
        Ok(Self { database: Arc::new(database), writer: Arc::default() })
    }

    pub(crate) fn in_memory() -> Result<Self> {
        Ok(Self { database: Arc::new(Database::in_memory()?), writer: Arc::default() })
    }

    /// A look-up by key takes less time than a change of threads, so it runs on the caller's.
    fn look_up<T: Send + 'static>(&self, work: impl FnOnce(&Connection) -> Sql<T>) -> Reply<'_, T> {
        Box::pin(ready(self.database.read(work)))
    }

    fn query<T: Send + 'static>(&self, work: impl FnOnce(&Connection) -> Sql<T> + Send + 'static) -> Reply<'_, T> {
        self.in_background(|database| database.read(work))
    }

    fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Reply<'_, T> {
        let database = self.database.clone();
        Box::pin(unblock(move || work(&database)))
    }
}

/// Runs slow work on a thread of its own, which needs no particular executor.
async fn unblock<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (reply, outcome) = oneshot::channel();
    writer::spawn("ledger-reader", move || drop(reply.send(work())))?;
    outcome.await.unwrap_or(Err(LedgerError::Closed))
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        self.writer.close();
    }
}

impl Store for Sqlite {
    fn append(&self, append: Append) -> Reply<'_, Committed, CommitError> {
        if self.database.path.is_none() {
            return Box::pin(ready(self.writer.commit_now(&self.database, append)));
        }
        let outcome = self.writer.submit(&self.database, append);
        Box::pin(async { outcome?.await.map_err(|_| LedgerError::Closed)? })
    }

    fn secret<'a>(&'a self, name: &'a str, fresh: [u8; 32]) -> Reply<'a, [u8; 32]> {
        const SELECT: &str = "SELECT bytes FROM secrets WHERE name = ?";
        Box::pin(async move {
            if let Some(secret) = self.database.read(|db| read::one(db, SELECT, [name], |row| row.get(0)))? {
                return Ok(secret);
            }
            let name = name.to_owned();
            let make = move |db: &Connection| {
                db.execute("INSERT OR IGNORE INTO secrets VALUES (?, ?)", params![name, fresh])?;
                db.query_row(SELECT, [name], |row| row.get(0))
            };
            self.in_background(|database| database.write(make)).await
        })
    }

    fn close(&self) -> Reply<'_, ()> {
        let writer = self.writer.clone();
        self.in_background(move |database| {
            writer.close();
            database.close();
            Ok(())
        })
    }

    fn load<'a>(&'a self, stream: &'a str, limit: usize) -> Reply<'a, Option<(Stream, Rows)>> {
        self.look_up(|db| read::load(db, stream, limit))
    }

    fn row<'a>(&'a self, stream: &'a str, key: &'a str) -> Reply<'a, Option<Vec<u8>>> {
        self.look_up(|db| read::row(db, stream, key))
    }

    fn rows<'a>(&'a self, stream: &'a str, prefix: &'a str, limit: usize) -> Reply<'a, Rows> {
        self.look_up(|db| read::rows(db, stream, prefix, limit))
    }

    fn shared<'a>(&'a self, key: &'a str) -> Reply<'a, Option<Versioned>> {
        self.look_up(|db| read::shared(db, key))
    }

    fn shared_rows<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Reply<'a, Vec<(String, Versioned)>> {
        self.look_up(|db| read::shared_rows(db, prefix, after, limit))
    }

    fn position(&self) -> Reply<'_, u64> {
        self.look_up(read::position)
    }

    fn commits(&self, at: RangeInclusive<u64>, order: Order, kinds: &[String], limit: usize) -> Reply<'_, Vec<Commit>> {
        let kinds = kinds.to_vec();
        self.query(move |db| match kinds.as_slice() {
            [] => read::commits(db, at, order, limit),
            kinds => read::commits_near(db, at, order, kinds, limit),
        })
    }

    fn chains(&self, within: RangeInclusive<(u64, u64)>, limit: usize) -> Reply<'_, Vec<Commit>> {
        self.query(move |db| read::chains(db, within, limit))
    }

    fn bodies(&self, wanted: Vec<(u64, Hash)>, budget: usize) -> Reply<'_, Vec<Option<Bytes>>> {
        self.query(move |db| read::bodies(db, &wanted, budget))
    }

    fn named_streams<'a>(&'a self, prefix: &'a str, limit: usize) -> Reply<'a, Vec<Stream>> {
        let prefix = prefix.to_owned();
        self.query(move |db| read::named_streams(db, &prefix, limit))
    }

    fn recent_streams<'a>(&'a self, prefix: &'a str, at: Range<u64>, limit: usize) -> Reply<'a, Vec<Stream>> {
        let prefix = prefix.to_owned();
        self.query(move |db| read::recent_streams(db, &prefix, at, limit))
    }

    fn tallies<'a>(&'a self, name: &'a str, span: i64, during: Range<i64>, step: i64) -> Reply<'a, Vec<Sum>> {
        let name = name.to_owned();
        self.query(move |db| read::tallies(db, &name, span, during, step))
    }

    fn final_rows(&self, ends: Vec<(Arc<str>, u64)>) -> Reply<'_, Vec<Option<Rows>>> {
        self.query(move |db| read::final_rows(db, &ends))
    }

    fn streams(&self, after: u64, limit: usize) -> Reply<'_, Vec<Stream>> {
        self.query(move |db| read::streams(db, after, limit))
    }

    fn holders(&self, wanted: Vec<(Arc<str>, u64)>) -> Reply<'_, Vec<Option<Commit>>> {
        self.query(move |db| read::holders(db, &wanted))
    }

    fn checkpoint(&self, after: Option<u64>) -> Reply<'_, Option<(u64, Vec<u8>)>> {
        self.look_up(|db| read::checkpoint(db, after))
    }

    fn add_checkpoint(&self, number: u64, json: String) -> Reply<'_, bool> {
        let add = move |db: &Connection| db.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", (number, json));
        self.in_background(|database| Ok(database.write(add)? == 1))
    }

    fn usage(&self) -> Reply<'_, Usage> {
        self.in_background(upkeep::usage)
    }

    fn compact(&self) -> Reply<'_, ()> {
        self.in_background(upkeep::compact)
    }

    fn backup(&self, to: PathBuf) -> Reply<'_, ()> {
        self.in_background(move |database| upkeep::backup(database, &to))
    }

    fn dump(&self, consume: Consumer) -> Reply<'_, u64> {
        self.in_background(|database| upkeep::dump(database, consume))
    }

    fn restore(&self, rows: Box<dyn Iterator<Item = Result<TableRow>> + Send>) -> Reply<'_, u64> {
        self.in_background(|database| upkeep::restore(database, rows))
    }
}
