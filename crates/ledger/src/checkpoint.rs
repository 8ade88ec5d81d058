//! Signed statements of where the streams ended.
//!
//! A checkpoint lists only the streams that moved since the one before, and holds that one's digest. So its cost
//! follows the traffic and not the number of streams, and a copy of the newest pins them all.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::chain::Hash;
use crate::error::{LedgerError, Result};
use crate::history::PAGE_COMMITS;
use crate::{Ledger, Order, PublicKey, SigningKey, files};

/// A backlog is signed in pieces of about this many streams.
const MOST_HEADS: usize = 8192;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub signed: Statement,
    #[serde(with = "hex")]
    signature: [u8; 64],
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statement {
    /// From 1, without gaps.
    pub number: u64,
    pub at: i64,
    /// It covers every event up to this position.
    pub position: u64,
    #[serde(with = "hex")]
    pub(crate) previous: Hash,
    pub key: PublicKey,
    pub(crate) heads: Vec<SignedHead>,
}

/// A stream's name, and the sequence number, position and hash of its last commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SignedHead(pub Arc<str>, pub u64, pub u64, #[serde(with = "hex")] pub Hash);

impl Statement {
    /// What is signed, and what the next checkpoint names.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::new().chain_update("seamgate checkpoint\n").chain_update(json(self)).finalize().into()
    }

    pub fn digest_hex(&self) -> String {
        hex::encode(self.digest())
    }
}

impl Checkpoint {
    /// One line of JSON.
    pub fn to_json(&self) -> String {
        json(self)
    }

    /// Reads exported checkpoints, one to a line.
    pub fn read_all(input: impl BufRead) -> impl Iterator<Item = Result<Self>> {
        files::lines(input).map(|line| {
            let (number, line) = line?;
            serde_json::from_str(&line)
                .map_err(|cause| LedgerError::Invalid(format!("line {number} is not a checkpoint: {cause}")))
        })
    }

    pub(crate) fn is_signed(&self, digest: &Hash) -> bool {
        self.signed.key.signed(digest, &self.signature)
    }

    fn stored((number, json): (u64, Vec<u8>)) -> Result<Self> {
        serde_json::from_slice(&json).map_err(|_| LedgerError::Damaged(format!("checkpoint {number} cannot be read")))
    }
}

/// Plain structs always serialise.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

impl Ledger {
    /// Signs everything committed so far. Gives the last checkpoint that it made, or `None` if nothing was new.
    pub async fn checkpoint(&self, key: &SigningKey, at: i64) -> Result<Option<Checkpoint>> {
        let until = self.position().await?;
        let mut last = self.last_checkpoint().await?;
        let mut made = None;
        loop {
            let (number, from, previous) = match &last {
                Some(Checkpoint { signed, .. }) => (signed.number + 1, signed.position, signed.digest()),
                None => (1, 0, Hash::default()),
            };
            let heads = self.moved_heads(from, until).await?;
            let Some(position) = heads.iter().map(|head| head.2).max() else { return Ok(made) };
            let signed = Statement { number, at, position, previous, key: key.public(), heads };
            let checkpoint = Checkpoint { signature: key.sign(&signed.digest()), signed };
            if self.store.add_checkpoint(number, checkpoint.to_json()).await? {
                last = Some(checkpoint);
                made.clone_from(&last);
            } else {
                // Another process signed first.
                last = self.last_checkpoint().await?;
                if last.as_ref().is_none_or(|last| last.signed.number < number) {
                    return Err(LedgerError::Damaged(format!("checkpoint {number} is out of order")));
                }
            }
        }
    }

    async fn moved_heads(&self, mut after: u64, until: u64) -> Result<Vec<SignedHead>> {
        let mut heads = BTreeMap::new();
        while after < until && heads.len() < MOST_HEADS {
            let commits = self.store.commits(after + 1..=until, Order::OldestFirst, &[], PAGE_COMMITS).await?;
            after = commits.last().map_or(until, |commit| commit.position);
            for commit in commits {
                heads.insert(commit.stream_id, SignedHead(commit.stream, commit.seq, commit.position, commit.hash));
            }
        }
        Ok(heads.into_values().collect())
    }

    /// Appends to a file the checkpoints that it lacks. It refuses if the ledger no longer has the file's last one,
    /// since that file is then the evidence of what was lost.
    pub async fn export_checkpoints(&self, path: &Path) -> Result<()> {
        let failed = |cause| files::failed("write", path, &cause);
        let file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        let last = Checkpoint::read_all(BufReader::new(&file)).try_fold(None, |_, copy| copy.map(Some));
        let last = last.map_err(|error| LedgerError::Invalid(format!("{}: {error}", path.display())))?;
        let mut number = last.as_ref().map_or(0, |last| last.signed.number);
        if last.is_some() && self.checkpoint_after(number.saturating_sub(1)).await? != last {
            let path = path.display();
            return Err(LedgerError::Invalid(format!(
                "the ledger lacks checkpoint {number} of {path}; verify it against that file"
            )));
        }
        let mut out = BufWriter::new(&file);
        // An editor may have dropped the file's last line feed.
        let mut separator = if last.is_some() && !files::ends_line(&file).map_err(failed)? { "\n" } else { "" };
        while let Some(checkpoint) = self.checkpoint_after(number).await? {
            writeln!(out, "{}{}", std::mem::take(&mut separator), checkpoint.to_json()).map_err(failed)?;
            number = checkpoint.signed.number.max(number + 1);
        }
        out.flush().and_then(|()| file.sync_all()).map_err(failed)
    }

    pub async fn last_checkpoint(&self) -> Result<Option<Checkpoint>> {
        self.store.checkpoint(None).await?.map(Checkpoint::stored).transpose()
    }

    /// The first checkpoint numbered above `number`.
    async fn checkpoint_after(&self, number: u64) -> Result<Option<Checkpoint>> {
        self.store.checkpoint(Some(number)).await?.map(Checkpoint::stored).transpose()
    }
}
