//! Opening a ledger, committing to it, and reading its present state.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use crate::error::{CommitError, LedgerError, Result};
use crate::postgres::{self, Postgres};
use crate::sqlite::Sqlite;
use crate::store::{IfMissing, Rows, Store};
use crate::{Committed, Head, Transaction, chain};

/// A handle to a ledger. Clones share it. One on PostgreSQL lives on the Tokio runtime that opened it.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) store: Arc<dyn Store>,
    interceptor: Option<Arc<dyn Fn(Transaction) -> Intercepted + Send + Sync>>,
}

type Intercepted = Pin<Box<dyn Future<Output = Result<Committed, CommitError>> + Send>>;

/// A shared row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Versioned {
    pub version: u64,
    pub bytes: Vec<u8>,
}

impl Ledger {
    /// Opens the ledger at a path or a `postgres://` URL for writing, and creates it if it is missing.
    pub async fn open(location: &str) -> Result<Self> {
        Self::open_or(location, IfMissing::Create).await
    }

    /// Opens a ledger that must exist, so that a mistyped path is an error and not an empty ledger.
    pub async fn open_existing(location: &str) -> Result<Self> {
        Self::open_or(location, IfMissing::Fail).await
    }

    async fn open_or(location: &str, if_missing: IfMissing) -> Result<Self> {
        let store: Arc<dyn Store> = match location.split_once("://") {
            None => Arc::new(Sqlite::open(location, if_missing).await?),
            Some(_) if postgres::is_url(location) => Arc::new(Postgres::open(location, if_missing).await?),
            Some((scheme, _)) => {
                return Err(LedgerError::Invalid(format!("a ledger is a path or a postgres:// URL, not {scheme}://")));
            }
        };
        Ok(Self { store, interceptor: None })
    }

    /// A ledger that lasts as long as its handles.
    pub fn in_memory() -> Result<Self> {
        Ok(Self { store: Arc::new(Sqlite::in_memory()?), interceptor: None })
    }

    /// A handle whose commits go to `interceptor`, so that a simulation can delay, lose or fail them.
    pub fn intercepted(&self, interceptor: impl Fn(Transaction) -> Intercepted + Send + Sync + 'static) -> Self {
        Self { store: self.store.clone(), interceptor: Some(Arc::new(interceptor)) }
    }

    /// Finishes the commits already begun and releases the database, for every clone.
    pub async fn close(&self) -> Result<()> {
        self.store.close().await
    }

    /// Resolves once the transaction is durable. Dropping the future does not withdraw the transaction.
    pub async fn commit(&self, transaction: Transaction) -> Result<Committed, CommitError> {
        if let Some(interceptor) = &self.interceptor {
            return interceptor(transaction).await;
        }
        transaction.check()?;
        self.store.append(transaction.seal()?).await
    }

    /// A random secret that belongs to this ledger, made at first use.
    pub async fn secret(&self, name: &str) -> Result<[u8; 32]> {
        self.store.secret(name, chain::random()?).await
    }

    pub async fn head(&self, stream: &str) -> Result<Option<Head>> {
        Ok(self.stream(stream).await?.map(|stream| stream.head))
    }

    /// A stream's head and its first rows in key order, up to a [`weight`](crate::weight) of `limit`, from one snapshot.
    pub async fn load(&self, stream: &str, limit: usize) -> Result<Option<(Head, Rows)>> {
        Ok(self.store.load(stream, limit).await?.map(|(stream, rows)| (stream.head, rows)))
    }

    pub async fn row(&self, stream: &str, key: &str) -> Result<Option<Vec<u8>>> {
        self.store.row(stream, key).await
    }

    /// A stream's rows whose keys start with `prefix`, in key order, up to a [`weight`](crate::weight) of `limit`.
    pub async fn rows(&self, stream: &str, prefix: &str, limit: usize) -> Result<Rows> {
        self.store.rows(stream, prefix, limit).await
    }

    /// For each stream and sequence number, all the stream's rows if it ends there, and otherwise `None`.
    pub async fn final_rows(&self, ends: Vec<(Arc<str>, u64)>) -> Result<Vec<Option<Rows>>> {
        self.store.final_rows(ends).await
    }

    pub async fn shared(&self, key: &str) -> Result<Option<Versioned>> {
        self.store.shared(key).await
    }

    /// Shared rows whose keys start with `prefix` and come after `after`, in key order.
    pub async fn shared_rows(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Versioned)>> {
        self.store.shared_rows(prefix, after, limit).await
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Ledger").finish_non_exhaustive()
    }
}
