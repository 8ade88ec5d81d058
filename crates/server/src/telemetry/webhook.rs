//! Announces each hold, in the Standard Webhooks format.
//!
//! The ledger's waiting tickets are the queue, so a hold is announced whichever process raised it, and after a restart.

use super::outbound::{Endpoint, SetupError};
use crate::tokens::find_secret;
use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use kernel::{Conversation, Event, Row, Scope, TicketState};
use runtime::Runtime;
use runtime::operator::{Approval, Operator, OperatorError};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::sleep;
use url::Url;

const SECRET_PREFIX: &str = "whsec_";
const SHORTEST_KEY: usize = 24;
const AT_ONCE: usize = 8;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// Looking for new holds takes at most one part in this many of the time, however many are waiting.
const REST_PER_LOOK: u32 = 20;

/// The receiver took the announcement of this ticket.
#[derive(Clone, Serialize, Deserialize)]
struct Announced {
    ticket: String,
}

impl Row for Announced {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "webhook-sent";
}

impl Event for Announced {
    const KIND: &'static str = "webhook-sent";
}

#[derive(Serialize)]
struct Announcement<'a> {
    r#type: &'static str,
    timestamp: jiff::Timestamp,
    /// Where a person can answer.
    url: String,
    data: &'a Approval,
}

pub struct Webhook {
    endpoint: Endpoint,
    signer: Hmac<Sha256>,
    console: Url,
    sending: Semaphore,
}

impl Webhook {
    /// The secret is in `SEAMGATE_WEBHOOK_SECRET`, or else in `secret_file`, which is made on first use.
    /// `console` is where people reach this server.
    pub fn new(url: &str, secret_file: &Path, console: Url) -> Result<Self, SetupError> {
        let (secret, source) = find_secret("SEAMGATE_WEBHOOK_SECRET", secret_file, SECRET_PREFIX)?;
        let key = secret.trim().strip_prefix(SECRET_PREFIX).and_then(|key| STANDARD.decode(key).ok());
        let signer = key.filter(|key| key.len() >= SHORTEST_KEY).and_then(|key| Hmac::new_from_slice(&key).ok());
        let signer = signer.ok_or_else(|| SetupError::Secret(source.clone(), SHORTEST_KEY))?;
        tracing::info!(secret_in = source, "holds will be announced by webhook");
        Ok(Self {
            endpoint: Endpoint::new("the webhook", url, HeaderMap::new())?,
            signer,
            console,
            sending: Semaphore::new(AT_ONCE),
        })
    }

    /// Runs until dropped.
    pub async fn announce_holds(self, runtime: Runtime) {
        let (webhook, operator) = (Arc::new(self), runtime.operator("webhook"));
        let (mut known, mut deliveries) = (BTreeSet::new(), JoinSet::new());
        loop {
            let began = Instant::now();
            match operator.waiting(None, usize::MAX).await {
                Ok((waiting, _)) => {
                    for ticket in waiting.iter().filter(|ticket| !known.contains(*ticket)) {
                        deliveries.spawn(webhook.clone().deliver(operator.clone(), ticket.clone()));
                    }
                    known = waiting.into_iter().collect();
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot look for holds to announce");
                    sleep(FIRST_RETRY).await;
                }
            }
            while deliveries.try_join_next().is_some() {}
            tokio::join!(sleep(began.elapsed() * REST_PER_LOOK), runtime.until_tickets_may_move());
        }
    }

    async fn deliver(self: Arc<Self>, operator: Operator, ticket: String) {
        let mut pause = FIRST_RETRY;
        while let Err(cause) = self.attempt(&operator, &ticket, pause > FIRST_RETRY).await {
            tracing::warn!(ticket, %cause, retry_in_s = pause.as_secs(), "a hold was not announced");
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY);
        }
    }

    async fn attempt(&self, operator: &Operator, ticket: &str, is_retry: bool) -> Result<(), Undelivered> {
        let (_turn, runtime) = (self.sending.acquire().await, operator.runtime());
        if runtime.shared::<Announced>(ticket).await?.is_some() {
            return Ok(());
        }
        let approval = operator.approval(ticket).await?;
        if is_retry && approval.state != TicketState::Pending {
            return Ok(());
        }
        self.send(&approval, runtime.now() / 1000).await?;
        let announced = Announced { ticket: ticket.to_owned() };
        let record = |step: &mut kernel::Step<'_>| {
            step.put(ticket, announced.clone());
            step.record(announced.clone())
        };
        runtime.transact(&Conversation::new(Conversation::control().caller(), "webhook"), record).await?;
        tracing::info!(ticket, "hold announced");
        Ok(())
    }

    async fn send(&self, approval: &Approval, now_s: i64) -> Result<(), Undelivered> {
        let body = serde_json::to_string(&Announcement {
            r#type: "approval.requested",
            timestamp: jiff::Timestamp::from_millisecond(approval.call.at).unwrap_or_default(),
            url: format!("{}/console/approvals/{}", self.console.origin().ascii_serialization(), approval.ticket),
            data: approval,
        })?;
        let id = format!("msg_{}", approval.ticket);
        let signature = self.signer.clone().chain_update(format!("{id}.{now_s}.{body}")).finalize().into_bytes();
        let headers = [
            ("webhook-id", id),
            ("webhook-timestamp", now_s.to_string()),
            ("webhook-signature", format!("v1,{}", STANDARD.encode(signature))),
        ];
        self.endpoint.post(&headers, body).await.map_err(Undelivered::Receiver)
    }
}

#[derive(Debug, thiserror::Error)]
enum Undelivered {
    #[error("{0}")]
    Receiver(String),
    #[error(transparent)]
    Operator(#[from] OperatorError),
    #[error(transparent)]
    Runtime(#[from] runtime::Error),
    #[error(transparent)]
    Unwritable(#[from] serde_json::Error),
}
