//! The task that commits whatever is queued with one statement, and so one sync.

use tokio::sync::{mpsc, oneshot};

use super::database::Database;
use super::group::Group;
use crate::Committed;
use crate::error::{CommitError, LedgerError, Result};
use crate::store::Append;

type Outcome = Result<Committed, CommitError>;

enum Job {
    Append(Box<Append>, oneshot::Sender<Outcome>),
    /// Dropped once everything queued before it has been answered.
    Close(oneshot::Sender<()>),
}

pub(super) struct Writer(mpsc::UnboundedSender<Job>);

impl Writer {
    pub(super) fn start(database: Database) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        tokio::spawn(run(database, queue));
        Self(jobs)
    }

    pub(super) fn submit(&self, append: Append) -> impl Future<Output = Outcome> + use<> {
        let (reply, outcome) = oneshot::channel();
        let _closed = self.0.send(Job::Append(append.into(), reply));
        async { outcome.await.map_err(|_| LedgerError::Closed)? }
    }

    pub(super) async fn close(&self) {
        let (reply, done) = oneshot::channel();
        let _already_closed = self.0.send(Job::Close(reply));
        let _dropped = done.await;
    }
}

async fn run(database: Database, mut queue: mpsc::UnboundedReceiver<Job>) {
    let mut next = queue.recv().await;
    while let Some(Job::Append(..)) = next {
        let (mut group, mut replies) = (Group::default(), Vec::new());
        while let Some(Job::Append(append, reply)) = next {
            if let Some(append) = group.join(*append) {
                next = Some(Job::Append(append.into(), reply));
                break;
            }
            replies.push(reply);
            next = queue.try_recv().ok();
        }
        match group.commit(&database).await {
            Ok(outcomes) => replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| {
                let _gone = reply.send(outcome.ok_or(CommitError::Conflict));
            }),
            Err(error) => {
                // Those in the queue would each wait out the same fault in turn.
                next = next.or_else(|| queue.try_recv().ok());
                while let Some(Job::Append(_, reply)) = next {
                    replies.push(reply);
                    next = queue.try_recv().ok();
                }
                replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone().into()))));
            }
        }
        if next.is_none() {
            next = queue.recv().await;
        }
    }
    if let Some(Job::Close(reply)) = next {
        database.close();
        drop(reply);
    }
}
