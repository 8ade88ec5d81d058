//! What a running server does for its ledger: sign it, apply retention, and watch its disk.

use crate::error::Error;
use crate::runtime::Runtime;
use kernel::{Conversation, Millis};
use ledger::{Ledger, Retention, SigningKey, Stream, Usage};
use serde::Serialize;
use std::time::Duration;
use tokio::time::sleep;

const SIGN_EVERY: Duration = Duration::from_secs(60);
const RETAIN_EVERY: Duration = Duration::from_secs(3600);

/// Whether a stream's content may be removed. Operators' acts are needed to read all the rest.
pub fn is_erasable(stream: &Stream) -> bool {
    Conversation::from_stream(stream.name.clone()).caller() != Conversation::control().caller()
}

/// Whether age alone may remove it. An agent's stream is its memory, and it may sleep for months.
pub fn expires(stream: &Stream) -> bool {
    let conversation = Conversation::from_stream(stream.name.clone());
    is_erasable(stream) && ![kernel::HOSTED, kernel::agent::CALLER].contains(&conversation.caller())
}

/// Removes all that is due, and counts the conversations that it changed.
pub async fn retain(ledger: &Ledger, retention: Retention, now: Millis) -> Result<u64, Error> {
    let changed = ledger.retain(retention, now, expires).await?;
    crate::hosted::discard_stale_snapshots(ledger, now).await?;
    Ok(changed)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Status {
    pub events: u64,
    pub unsigned_events: u64,
    pub signed_at: Option<Millis>,
    pub usage: Usage,
    /// Whether its disk is nearly full.
    pub low: bool,
}

pub async fn status(ledger: &Ledger) -> Result<Status, Error> {
    let last = ledger.last_checkpoint().await?.map(|checkpoint| (checkpoint.signed.position, checkpoint.signed.at));
    let ((signed, signed_at), usage, events) = (last.unzip(), ledger.usage().await?, ledger.position().await?);
    Ok(Status {
        events,
        unsigned_events: events.saturating_sub(signed.unwrap_or(0)),
        signed_at,
        usage,
        low: usage.is_low(),
    })
}

pub struct Upkeep {
    pub runtime: Runtime,
    pub key: SigningKey,
    pub retention: Retention,
}

impl Upkeep {
    /// Runs for as long as `work` does, and signs once more after it. Failures are logged, and tried again next time.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let sign = async {
            loop {
                self.check_disk().await;
                sleep(SIGN_EVERY).await;
                self.sign().await;
            }
        };
        let retain = async {
            loop {
                self.retain().await;
                sleep(RETAIN_EVERY).await;
            }
        };
        let outcome = tokio::select! { outcome = work => outcome, never = sign => never, never = retain => never };
        self.sign().await;
        outcome
    }

    /// The log holds each digest, so logs kept elsewhere are a record of the checkpoints too.
    async fn sign(&self) {
        match self.runtime.ledger().checkpoint(&self.key, self.runtime.now()).await {
            Ok(Some(made)) => {
                tracing::info!(number = made.signed.number, digest = made.signed.digest_hex(), "signed a checkpoint")
            }
            Ok(None) => {}
            Err(error) => tracing::error!(%error, "cannot sign a checkpoint"),
        }
    }

    async fn retain(&self) {
        if self.retention == Retention::default() {
            return;
        }
        match retain(self.runtime.ledger(), self.retention, self.runtime.now()).await {
            Ok(0) => {}
            Ok(conversations) => tracing::info!(conversations, "applied retention"),
            Err(error) => tracing::error!(%error, "cannot apply retention"),
        }
    }

    async fn check_disk(&self) {
        match self.runtime.ledger().usage().await {
            Ok(usage) if usage.is_low() => tracing::warn!(
                ledger_bytes = usage.bytes,
                free_bytes = usage.disk_free_bytes,
                "the ledger's disk is nearly full; once it is, every call will be withheld"
            ),
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "cannot measure the ledger's disk"),
        }
    }
}
