//! Taking content out of the ledger, on the record: erasure and retention.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::chain::{self, Hash, Line};
use crate::error::{CommitError, Result};
use crate::{Ledger, NewEvent, Removal, Stream, Transaction};

/// The kind of event that records the removal of a stream's content.
pub const ERASED: &str = "ledger.erased";
/// The kind of event that records the removal of a stream's content and earlier events.
pub const PRUNED: &str = "ledger.pruned";
/// Streams removed at once by retention: enough to share a sync, too few to hold up other commits.
const SWEEP: usize = 64;

#[derive(Debug, Clone)]
pub struct Erasure {
    pub removal: Removal,
    pub at: i64,
    /// Who asked, and why. Both stay in the chain for good.
    pub by: String,
    pub reason: String,
}

/// How long after a stream's last event each part of it is kept. `None` is for ever.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Retention {
    pub content: Option<Duration>,
    pub events: Option<Duration>,
}

/// A removal as the chain records it.
#[derive(Deserialize)]
pub(crate) struct Record {
    /// The head that the removal found. A pruned stream's chain starts again from it.
    pub events: u64,
    #[serde(with = "hex")]
    pub hash: Hash,
}

impl Record {
    pub(crate) fn parse(line: &Line) -> Option<(Removal, Self)> {
        let removal = match line.kind {
            ERASED => Removal::Content,
            PRUNED => Removal::Events,
            _ => return None,
        };
        Some((removal, serde_json::from_str(line.data).ok()?))
    }
}

impl Retention {
    /// What is due to be removed from a stream.
    pub fn due(&self, stream: &Stream, now: i64) -> Option<Removal> {
        let idle = Duration::from_millis(now.saturating_sub(stream.active_at).try_into().ok()?);
        let past = |limit: Option<Duration>| limit.is_some_and(|limit| idle >= limit);
        if past(self.events) {
            (stream.position > 0).then_some(Removal::Events)
        } else {
            (past(self.content) && stream.head.erased < stream.head.seq).then_some(Removal::Content)
        }
    }
}

impl Ledger {
    /// Removes a stream's content and records that in its chain. Gives `false` if there is no such stream.
    ///
    /// Copies can linger in the database's files until [`Ledger::compact`].
    pub async fn erase(&self, name: &str, erasure: &Erasure) -> Result<bool> {
        while let Some(stream) = self.stream(name).await? {
            if settled(self.store.append(removing(&stream, erasure)?).await)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Applies `retention` to the streams that `expires` accepts, and counts those that it changed.
    pub async fn retain(&self, retention: Retention, now: i64, expires: impl Fn(&Stream) -> bool) -> Result<u64> {
        let (mut after, mut changed) = (None, 0);
        loop {
            let streams = self.all_streams(after.as_ref()).await?;
            let due = streams.iter().filter_map(|stream| Some((stream, retention.due(stream, now)?)));
            let due: Vec<_> = due.filter(|(stream, _)| expires(stream)).collect();
            for batch in due.chunks(SWEEP) {
                let mut pending = Vec::new();
                for &(stream, removal) in batch {
                    let erasure = Erasure { removal, at: now, by: "seamgate".into(), reason: "retention".into() };
                    pending.push(self.store.append(removing(stream, &erasure)?));
                }
                for outcome in pending {
                    // A conflict means that the stream has just been used, so it is no longer due.
                    changed += u64::from(settled(outcome.await)?);
                }
            }
            let Some(last) = streams.last() else { return Ok(changed) };
            after = Some(last.clone());
        }
    }

    /// Rewrites the database, so that nothing removed is left in its files and free space returns to the disk.
    /// Commits wait meanwhile.
    pub async fn compact(&self) -> Result<()> {
        self.store.compact().await
    }
}

fn removing(stream: &Stream, erasure: &Erasure) -> Result<crate::store::Append> {
    let Erasure { removal, at, by, reason } = erasure;
    let data = json!({ "events": stream.head.seq, "hash": hex::encode(stream.head.hash), "by": by, "reason": reason });
    let kind = if *removal == Removal::Content { ERASED } else { PRUNED };
    let events = vec![NewEvent { at: *at, kind, data: data.to_string(), bodies: Vec::new() }];
    let head = Some(stream.head.clone());
    let mut append = Transaction { stream: stream.name.clone(), head, events, ..Transaction::default() }.seal()?;
    // Without the old key, the hashes left in the chain cannot confirm a guess at the text.
    append.after.key = chain::random()?;
    append.after.erased = append.after.seq;
    append.removal = Some(*removal);
    Ok(append)
}

/// `false` for a conflict.
fn settled<T>(outcome: Result<T, CommitError>) -> Result<bool> {
    match outcome {
        Ok(_) => Ok(true),
        Err(CommitError::Conflict) => Ok(false),
        Err(CommitError::Failed(error)) => Err(error),
    }
}
