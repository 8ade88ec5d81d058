//! The database file: creating it, recognising it, and lending out connections.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, TransactionBehavior};

use crate::error::{LedgerError, Result};
use crate::files::create_parents;
use crate::store::{FORMAT, IfMissing};

/// "Seam", in the file's header.
const APPLICATION_ID: i64 = 0x5365_616d;
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
/// SQLite's own back-off grows to 100 ms, and would keep missing the gaps that a busy server leaves.
const LOCK_POLL: Duration = Duration::from_micros(250);
const IDLE_READERS: usize = 4;

pub(super) type Sql<T> = rusqlite::Result<T>;

pub(super) struct Database {
    location: String,
    /// `None` in memory, where the one connection does everything.
    pub path: Option<PathBuf>,
    writer: Mutex<Option<Connection>>,
    readers: Mutex<Vec<Connection>>,
    closed: AtomicBool,
}

impl Database {
    fn new(location: &str, path: Option<PathBuf>) -> Self {
        let (writer, readers, closed) = Default::default();
        Self { location: location.into(), path, writer, readers, closed }
    }

    pub(super) fn in_memory() -> Result<Self> {
        let database = Self::new("in memory", None);
        let mut connection = database.connect().map_err(|cause| database.error(cause))?;
        create_schema(&mut connection).map_err(|cause| database.error(cause))?;
        *database.writer.lock() = Some(connection);
        Ok(database)
    }

    pub(super) fn open(location: &str, if_missing: IfMissing) -> Result<Self> {
        let unavailable = |cause: String| LedgerError::Unavailable { location: location.into(), cause };
        // Absolute, so that SQLite takes no name for a URI and later connections survive a change of directory.
        let path = std::path::absolute(location).map_err(|cause| unavailable(cause.to_string()))?;
        if path.is_dir() {
            return Err(unavailable("it is a directory".into()));
        }
        if !path.try_exists().map_err(|cause| unavailable(cause.to_string()))? {
            match if_missing {
                IfMissing::Create => create_file(&path).map_err(|cause| unavailable(cause.to_string()))?,
                IfMissing::Fail => return Err(LedgerError::Missing { location: location.into() }),
            }
        }
        let database = Self::new(location, Some(path));
        let mut connection = database.connect().map_err(|cause| database.error(cause))?;
        if if_missing == IfMissing::Create && connection.is_readonly(MAIN_DB).unwrap_or(false) {
            return Err(unavailable("it is read-only".into()));
        }
        database.check_format(&mut connection, if_missing)?;
        *database.writer.lock() = Some(connection);
        Ok(database)
    }

    fn check_format(&self, connection: &mut Connection, if_missing: IfMissing) -> Result<()> {
        let location = self.location.clone();
        match identify(connection).map_err(|cause| self.error(cause))? {
            Some((APPLICATION_ID, FORMAT)) if if_missing == IfMissing::Fail => Ok(()),
            // A backup has no write-ahead log until it is put to work.
            Some((APPLICATION_ID, FORMAT)) => use_wal(connection).map_err(|cause| self.error(cause)),
            Some((APPLICATION_ID, found)) if found > FORMAT => {
                Err(LedgerError::NewerFormat { location, found, supported: FORMAT })
            }
            Some(_) => Err(LedgerError::Foreign { location }),
            None if if_missing == IfMissing::Fail => Err(LedgerError::Missing { location }),
            None => use_wal(connection).and_then(|()| create_schema(connection)).map_err(|cause| self.error(cause)),
        }
    }

    pub(super) fn connect(&self) -> Sql<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = match &self.path {
            Some(path) => Connection::open_with_flags(path, flags)?,
            None => Connection::open_in_memory()?,
        };
        connection.busy_handler(Some(|tries: i32| {
            std::thread::sleep(LOCK_POLL);
            LOCK_POLL * tries.unsigned_abs() < LOCK_TIMEOUT
        }))?;
        // Otherwise SQLite plans a statement again whenever a bound value might change the plan.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(48);
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;
             PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 268435456; PRAGMA foreign_keys = OFF;",
        )?;
        Ok(connection)
    }

    /// Runs `work` on the one connection that writes.
    pub(super) fn write<T>(&self, work: impl FnOnce(&Connection) -> Sql<T>) -> Result<T> {
        work(self.writer.lock().as_ref().ok_or(LedgerError::Closed)?).map_err(|cause| self.error(cause))
    }

    /// Repeats a write that does not wait for locks by itself, until it says that it is done.
    pub(super) fn patiently(&self, work: impl Fn(&Connection) -> Sql<bool>) -> Result<()> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while !self.write(&work)? {
            if Instant::now() > deadline {
                return Err(LedgerError::Busy { location: self.location.clone() });
            }
            std::thread::sleep(LOCK_POLL);
        }
        Ok(())
    }

    /// Runs `work` on a connection that never waits for the writer.
    pub(super) fn read<T>(&self, work: impl FnOnce(&Connection) -> Sql<T>) -> Result<T> {
        if self.path.is_none() {
            return self.write(work);
        }
        if self.closed.load(Ordering::Acquire) {
            return Err(LedgerError::Closed);
        }
        let idle = self.readers.lock().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok).map_err(|cause| self.error(cause))?;
        let outcome = work(&connection).map_err(|cause| self.error(cause));
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS && !self.closed.load(Ordering::Acquire) {
            readers.push(connection);
        }
        outcome
    }

    /// The last connection to close folds the write-ahead log into the file and removes it.
    pub(super) fn close(&self) {
        self.closed.store(true, Ordering::Release);
        self.readers.lock().clear();
        self.writer.lock().take();
    }

    pub(super) fn error(&self, cause: rusqlite::Error) -> LedgerError {
        let location = self.location.clone();
        match cause.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => LedgerError::Full { location },
            Some(ErrorCode::DatabaseBusy) => LedgerError::Busy { location },
            Some(ErrorCode::NotADatabase) => LedgerError::Foreign { location },
            Some(ErrorCode::DatabaseCorrupt) | None => LedgerError::Damaged(format!("{location}: {cause}")),
            Some(_) => LedgerError::Unavailable { location, cause: cause.to_string() },
        }
    }
}

/// Runs `work` in a transaction that `begin` opens, and rolls back unless all of it succeeds.
pub(super) fn transact<T>(connection: &Connection, begin: &str, work: impl FnOnce() -> Sql<T>) -> Sql<T> {
    connection.prepare_cached(begin)?.execute([])?;
    let outcome = work().and_then(|value| connection.prepare_cached("COMMIT")?.execute([]).map(|_| value));
    if !connection.is_autocommit() {
        connection.execute_batch("ROLLBACK")?;
    }
    outcome
}

/// Creates a file, and any missing directories, that only its owner can read.
fn create_private(path: &Path) -> io::Result<File> {
    let mut file = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    create_parents(path)?;
    file.write(true).create_new(true).open(path)
}

/// SQLite gives its side files the mode of this one.
fn create_file(path: &Path) -> io::Result<()> {
    match create_private(path) {
        Err(_) if path.is_file() => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// The application id and format, or `None` for an empty database.
fn identify(connection: &Connection) -> Sql<Option<(i64, i64)>> {
    let sql = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    connection.query_row(sql, [], |row| Ok(row.get::<_, bool>(2)?.then_some((row.get(0)?, row.get(1)?))))
}

/// Changing the journal mode does not wait for locks, and several processes may be creating the ledger at once.
fn use_wal(connection: &Connection) -> Sql<()> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {
                std::thread::sleep(LOCK_POLL);
            }
            outcome => return outcome,
        }
    }
}

fn create_schema(connection: &mut Connection) -> Sql<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if identify(&transaction)?.is_none() {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()
}
