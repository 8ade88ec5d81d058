//! Checking a ledger against itself and against its signed checkpoints, a page at a time.

mod chains;
mod checkpoints;

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::error::Result;
use crate::{Checkpoint, Ledger, PublicKey};

/// Further problems are only counted.
const LISTED_PROBLEMS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    pub streams: u64,
    pub events: u64,
    /// Streams that record an erasure of their content.
    pub erased_streams: u64,
    /// Streams that record the removal of their earlier events.
    pub pruned_streams: u64,
    pub checkpoints: u64,
    /// Events newer than the last checkpoint, which only their chains protect.
    pub unsigned_events: u64,
    /// Whether there were keys to hold the signatures to. Without any, anybody could have signed.
    pub signers_checked: bool,
    pub problem_count: u64,
    /// The first hundred.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub stream: Option<Arc<str>>,
    /// The first and last of the events concerned, by sequence number.
    pub events: Option<(u64, u64)>,
    pub checkpoint: Option<u64>,
    #[serde(flatten)]
    pub fault: Fault,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "fault", rename_all = "snake_case")]
pub enum Fault {
    #[error("changed since it was recorded")]
    Altered,
    #[error("missing")]
    Missing,
    #[error("out of order")]
    Reordered,
    #[error("a body was changed")]
    BodyAltered,
    #[error("a body is missing, and no erasure is recorded")]
    BodyMissing,
    #[error("the stream's head does not match its chain")]
    WrongHead,
    #[error("the events at position {position} belong to a stream that was deleted")]
    Orphaned { position: u64 },
    #[error("the stream was deleted")]
    StreamDeleted,
    #[error("cut from the end of the stream")]
    TailCut,
    #[error("the chain up to here is not the one that was signed")]
    Rewritten,
    #[error("the signature is not valid")]
    BadSignature,
    #[error("signed by the key {key}, which is not trusted")]
    UnknownKey { key: PublicKey },
    #[error("the ledger's checkpoint differs from the exported copy")]
    Replaced,
}

impl Report {
    pub fn is_intact(&self) -> bool {
        self.problem_count == 0
    }

    fn add(&mut self, problem: Problem) {
        self.problem_count += 1;
        if self.problems.len() < LISTED_PROBLEMS {
            self.problems.push(problem);
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.stream.as_ref().map(|stream| format!("stream {stream:?}")),
            self.events.map(|events| match events {
                (first, last) if first == last => format!("event {first}"),
                (first, last) => format!("events {first} to {last}"),
            }),
            self.checkpoint.map(|number| format!("checkpoint {number}")),
        ];
        match place.into_iter().flatten().collect::<Vec<_>>().join(", ").as_str() {
            "" => write!(out, "{}", self.fault),
            place => write!(out, "{place}: {}", self.fault),
        }
    }
}

impl Ledger {
    /// Checks every chain, body and checkpoint, in constant memory. Other processes may write meanwhile.
    ///
    /// `copies` are checkpoints that were kept elsewhere. Stored checkpoints must be signed by one of `keys` or by a
    /// signer of the copies.
    pub async fn verify(
        &self,
        keys: &[PublicKey],
        copies: impl IntoIterator<Item = Result<Checkpoint>>,
    ) -> Result<Report> {
        let mut report = Report::default();
        chains::check(self, &mut report).await?;
        checkpoints::check(self, keys, copies.into_iter(), &mut report).await?;
        Ok(report)
    }
}
