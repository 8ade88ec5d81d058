//! The database: creating its schema, recognising it, and lending out connections.

use std::error::Error;
use std::ops::Deref;
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError, Runtime};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;

use super::address::Address;
use crate::error::{LedgerError, Result};
use crate::store::{FORMAT, IfMissing};

const CONNECTIONS: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// Every query here is served by an index. Plans are kept, and one made while the tables were small must still suit
/// them when they are large. A commit must be durable whatever the server's default is.
const SESSION: &str = "
    SET search_path = seamgate; SET default_transaction_isolation = 'read committed'; SET lock_timeout = '25s';
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) type Sql<T> = Result<T, tokio_postgres::Error>;
pub(super) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

#[derive(Clone)]
pub(super) struct Database {
    location: String,
    pool: Pool,
}

/// A connection that is closed unless it is given back, since one whose work was cut short may hold a lock.
pub(super) struct Loan(Option<Object>);

impl Loan {
    pub(super) fn give_back(mut self) {
        self.0 = None;
    }
}

impl Deref for Loan {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.0.as_ref().unwrap_or_else(|| unreachable!("a loan is emptied only as it ends"))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

impl Database {
    pub(super) async fn open(url: &str, if_missing: IfMissing) -> Result<Self> {
        let Address { config, tls, location } = Address::parse(url)?;
        let prepare = Hook::async_fn(|client, _| {
            Box::pin(async move { client.batch_execute(SESSION).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(Manager::new(config, tls))
            .max_size(CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(CONNECT_TIMEOUT))
            .post_create(prepare)
            .build();
        let pool = pool.map_err(|cause| LedgerError::Io(cause.to_string()))?;
        let database = Self { location, pool };
        database.check_format(if_missing).await?;
        Ok(database)
    }

    async fn check_format(&self, if_missing: IfMissing) -> Result<()> {
        let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'seamgate'";
        let location = self.location.clone();
        let mut found: Vec<String> = self.all(tables, &[], |row| row.try_get(0)).await?;
        if found.is_empty() {
            if if_missing == IfMissing::Fail {
                return Err(LedgerError::Missing { location });
            }
            self.create_schema(tables).await?;
            found = self.all(tables, &[], |row| row.try_get(0)).await?;
        }
        if !found.iter().any(|table| table == "format") {
            return Err(LedgerError::Foreign { location });
        }
        match self.one("SELECT version FROM format", &[], |row| row.try_get(0)).await? {
            Some(FORMAT) => Ok(()),
            Some(found) if found > FORMAT => Err(LedgerError::NewerFormat { location, found, supported: FORMAT }),
            _ => Err(LedgerError::Foreign { location }),
        }
    }

    /// Several nodes may be starting at once. An administrator may have made the schema, for a role that cannot.
    async fn create_schema(&self, tables: &str) -> Result<()> {
        let client = self.lend().await?;
        let create = async {
            client.batch_execute("BEGIN; SELECT pg_advisory_xact_lock(1399153005, 0)").await?;
            if client.query("SELECT FROM pg_namespace WHERE nspname = 'seamgate'", &[]).await?.is_empty() {
                client.batch_execute("CREATE SCHEMA seamgate").await?;
            }
            if client.query(tables, &[]).await?.is_empty() {
                client.batch_execute(include_str!("schema.sql")).await?;
                client.execute("INSERT INTO format VALUES ($1)", &[&FORMAT]).await?;
            }
            client.batch_execute("COMMIT").await
        };
        create.await.map_err(|cause| self.error(&cause))
    }

    pub(super) async fn lend(&self) -> Result<Loan> {
        self.pool.get().await.map(|client| Loan(Some(client))).map_err(|cause| match cause {
            PoolError::Closed => LedgerError::Closed,
            PoolError::Timeout(_) => self.silent(CONNECT_TIMEOUT),
            PoolError::Backend(cause) => self.error(&cause),
            other => self.unavailable(causes(&other)),
        })
    }

    pub(super) async fn all<T>(&self, sql: &str, with: Params<'_>, read: impl Fn(&Row) -> Sql<T>) -> Result<Vec<T>> {
        let query = async {
            let client = self.lend().await?;
            let rows = async { client.query(&client.prepare_cached(sql).await?, with).await }.await;
            let rows = rows.map_err(|cause| self.error(&cause))?;
            client.give_back();
            Ok::<_, LedgerError>(rows)
        };
        let rows = timeout(ANSWER_TIMEOUT, query).await.map_err(|_| self.silent(ANSWER_TIMEOUT))??;
        let damaged = |cause| LedgerError::Damaged(format!("{}: {}", self.location, causes(&cause)));
        rows.iter().map(read).collect::<Sql<_>>().map_err(damaged)
    }

    pub(super) async fn one<T>(&self, sql: &str, with: Params<'_>, read: impl Fn(&Row) -> Sql<T>) -> Result<Option<T>> {
        Ok(self.all(sql, with, read).await?.pop())
    }

    pub(super) fn close(&self) {
        self.pool.close();
    }

    pub(super) fn error(&self, cause: &tokio_postgres::Error) -> LedgerError {
        let location = self.location.clone();
        match cause.as_db_error() {
            Some(refusal) if *refusal.code() == SqlState::DISK_FULL => LedgerError::Full { location },
            Some(refusal) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => LedgerError::Busy { location },
            // The detail of a message can quote a row.
            Some(refusal) => self.unavailable(refusal.message().to_owned()),
            None => self.unavailable(causes(cause)),
        }
    }

    fn silent(&self, waited: Duration) -> LedgerError {
        self.unavailable(format!("the database did not answer in {} seconds", waited.as_secs()))
    }

    fn unavailable(&self, cause: String) -> LedgerError {
        LedgerError::Unavailable { location: self.location.clone(), cause }
    }
}

pub(super) fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
