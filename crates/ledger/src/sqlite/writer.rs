//! The thread that commits whatever is queued with one sync, and keeps the write-ahead log short.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::database::{Database, Sql};
use super::group::{self, IndexedKinds};
use crate::Committed;
use crate::error::{CommitError, LedgerError, Result};
use crate::store::Append;

/// How long a group waits for each committer that was active a moment ago, and for all of them.
const LINGER_EACH: Duration = Duration::from_micros(300);
const LINGER_MOST: Duration = Duration::from_millis(8);
/// The log is folded into the database once it has this many pages.
const LOG_PAGES: i64 = 8192;

type Outcome = Result<Committed, CommitError>;

#[derive(Default)]
struct Queue {
    appends: Vec<Append>,
    replies: Vec<oneshot::Sender<Outcome>>,
    /// The length at which the thread wants to be woken.
    wake_at: usize,
    closed: bool,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(super) struct Writer {
    queue: Mutex<Queue>,
    ready: Condvar,
    kinds: Mutex<IndexedKinds>,
}

impl Writer {
    /// In memory there is no sync to share, and a commit takes less time than a change of threads.
    pub(super) fn commit_now(&self, database: &Database, append: Append) -> Outcome {
        self.commit(database, &[append])?.pop().flatten().ok_or(CommitError::Conflict)
    }

    fn commit(&self, database: &Database, appends: &[Append]) -> Result<Vec<Option<Committed>>> {
        database.write(|connection| group::commit(connection, appends, &mut self.kinds.lock()))
    }

    pub(super) fn submit(
        self: &Arc<Self>,
        database: &Arc<Database>,
        append: Append,
    ) -> Result<oneshot::Receiver<Outcome>> {
        let mut queue = self.queue.lock();
        if queue.closed {
            return Err(LedgerError::Closed);
        }
        if queue.thread.is_none() {
            let (writer, database) = (self.clone(), database.clone());
            queue.thread = Some(spawn("ledger-writer", move || writer.run(&database))?);
        }
        let (reply, outcome) = oneshot::channel();
        queue.appends.push(append);
        queue.replies.push(reply);
        let wake = queue.appends.len() >= queue.wake_at;
        drop(queue);
        if wake {
            self.ready.notify_one();
        }
        Ok(outcome)
    }

    /// Returns once everything queued has been committed.
    pub(super) fn close(&self) {
        let thread = {
            let mut queue = self.queue.lock();
            queue.closed = true;
            queue.thread.take()
        };
        self.ready.notify_one();
        // Waking a committer can drop the last handle on the writer's own thread.
        if let Some(thread) = thread.filter(|writer| writer.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }

    fn run(&self, database: &Arc<Database>) {
        let mut folding: Option<JoinHandle<()>> = None;
        let mut active = 0;
        while let Some((appends, replies)) = self.next_group(active) {
            let outcomes = self.commit(database, &appends);
            active = appends.len() + self.queue.lock().appends.len();
            for (index, reply) in replies.into_iter().enumerate() {
                let _ = reply.send(match &outcomes {
                    Ok(outcomes) => outcomes[index].clone().ok_or(CommitError::Conflict),
                    Err(error) => Err(error.clone().into()),
                });
            }
            // After a failure too: on a full disk, starting the log again makes room.
            if folding.as_ref().is_none_or(JoinHandle::is_finished)
                && (outcomes.is_err() || database.write(unfolded_pages).is_ok_and(|pages| pages >= LOG_PAGES))
            {
                let database = database.clone();
                folding = spawn("ledger-log", move || fold_log(&database)).ok();
            }
        }
        if let Some(thread) = folding {
            let _ = thread.join();
        }
    }

    /// A sync costs far more than a transaction, so under load the group waits a moment for the committers that
    /// were just `active`. A lone committer never waits.
    fn next_group(&self, active: usize) -> Option<(Vec<Append>, Vec<oneshot::Sender<Outcome>>)> {
        let deadline = Instant::now() + LINGER_MOST.min(LINGER_EACH * active as u32);
        let mut queue = self.queue.lock();
        if active > 1 {
            queue.wake_at = active;
            self.ready.wait_while_until(&mut queue, |queue| queue.appends.len() < active && !queue.closed, deadline);
        }
        queue.wake_at = 1;
        self.ready.wait_while(&mut queue, |queue| queue.appends.is_empty() && !queue.closed);
        let appends = std::mem::replace(&mut queue.appends, Vec::with_capacity(active));
        (!appends.is_empty()).then(|| (appends, std::mem::take(&mut queue.replies)))
    }
}

pub(super) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name(name.into()).spawn(work);
    thread.map_err(|cause| LedgerError::Io(format!("cannot start a thread: {cause}")))
}

fn unfolded_pages(connection: &Connection) -> Sql<i64> {
    connection.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?.query_row([], |row| row.get(1))
}

/// Copies the log beside the writer, then holds the writer for the little that arrived meanwhile: the log starts
/// again only if a commit finds all of it copied. A failure loses nothing, and a later commit tries again.
fn fold_log(database: &Database) {
    let fold = |connection: &Connection| connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
    let _ = database.read(fold).and_then(|()| database.read(fold)).and_then(|()| database.write(fold));
}
