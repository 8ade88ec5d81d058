//! With `SEAMGATE_TEST_POSTGRES` set to a server's URL, each place is a new database there instead of a file.

use std::process::Command;

use ledger::{Committed, Ledger, NewEvent, Report, SigningKey, Transaction};
use tempfile::TempDir;

pub(crate) struct Place {
    pub directory: TempDir,
    pub location: String,
}

pub(crate) fn postgres() -> Option<String> {
    std::env::var("SEAMGATE_TEST_POSTGRES").ok()
}

pub(crate) fn psql(url: &str, sql: &str) -> String {
    let mut psql = Command::new("psql");
    let ran = psql.args([url, "-XAtq", "-c", sql]).env("PGOPTIONS", "-c search_path=seamgate").output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap().trim().to_owned()
}

/// An empty ledger on the store under test.
pub(crate) async fn fresh() -> Ledger {
    if postgres().is_some() { Place::new().open().await } else { Ledger::in_memory().unwrap() }
}

impl Place {
    pub(crate) fn new() -> Self {
        let place = Self::file();
        let Some(server) = postgres() else { return place };
        let name = format!("test_{}", &blake3::hash(place.location.as_bytes()).to_hex()[..16]);
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
        Self { location: format!("{server}/{name}"), ..place }
    }

    pub(crate) fn file() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let location = directory.path().join("ledger.db").to_str().unwrap().to_owned();
        Self { directory, location }
    }

    pub(crate) async fn open(&self) -> Ledger {
        Ledger::open(&self.location).await.unwrap()
    }

    pub(crate) fn key(&self) -> SigningKey {
        SigningKey::load_or_create(&self.directory.path().join("ledger.key")).unwrap()
    }

    /// Changes the database behind the ledger's back.
    pub(crate) fn sql(&self, sql: &str) {
        if self.location.contains("://") {
            psql(&self.location, sql);
        } else {
            rusqlite::Connection::open(&self.location).unwrap().execute_batch(sql).unwrap();
        }
    }

    pub(crate) fn files(&self) -> Vec<std::path::PathBuf> {
        std::fs::read_dir(&self.directory).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

pub(crate) fn event(kind: &'static str, bodies: &[&str]) -> NewEvent {
    let bodies = bodies.iter().map(|body| body.to_string().into()).collect();
    NewEvent { at: 1_000, kind, data: r#"{"n":1}"#.into(), bodies }
}

/// A transaction that opens a stream.
pub(crate) fn opening(stream: &str) -> Transaction {
    Transaction { stream: stream.into(), events: vec![event("note", &[])], ..Transaction::default() }
}

pub(crate) fn put(key: &str, value: &str) -> (String, Option<Vec<u8>>) {
    (key.into(), Some(value.into()))
}

/// Commits on whatever the stream's head is.
pub(crate) async fn commit(ledger: &Ledger, transaction: Transaction) -> Committed {
    let head = ledger.head(&transaction.stream).await.unwrap();
    ledger.commit(Transaction { head, ..transaction }).await.unwrap()
}

pub(crate) async fn append(ledger: &Ledger, stream: &str, events: Vec<NewEvent>) -> Committed {
    commit(ledger, Transaction { events, ..opening(stream) }).await
}

pub(crate) async fn intact(ledger: &Ledger) -> Report {
    let report = ledger.verify(&[], []).await.unwrap();
    assert_eq!(report.problems, []);
    report
}
