//! `seamgate erase`

use super::common::{LedgerArg, Status, os_user};
use crate::terminal::{count, print_json};
use anyhow::{Context, Result, ensure};
use kernel::Conversation;
use ledger::{Erasure, Removal};
use runtime::evidence::is_erasable;
use serde_json::json;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Full names, as CALLER/NAME
    #[arg(required = true, value_name = "CONVERSATION")]
    conversations: Vec<String>,
    /// Why, for the record. It cannot be erased
    #[arg(long, default_value = "")]
    reason: String,
    /// Leave stray copies in the ledger's files until `seamgate compact`, which makes commits wait
    #[arg(long)]
    no_compact: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    let ledger = runtime.ledger();
    for name in &args.conversations {
        let stream = ledger.stream(name).await?;
        let stream = stream.with_context(|| {
            format!("there is no conversation {name}, so nothing was erased; give it as CALLER/NAME")
        })?;
        ensure!(is_erasable(&stream), "{name} is not a conversation, so nothing was erased");
    }
    let erasure = Erasure { removal: Removal::Content, at: runtime.now(), by: os_user(), reason: args.reason };
    for name in &args.conversations {
        ledger.erase(name, &erasure).await?;
        runtime.transact(&Conversation::from_stream(name.as_str()), |step| step.unlist()).await?;
    }
    runtime::hosted::discard_stale_snapshots(ledger, erasure.at).await?;
    if !args.no_compact {
        ledger
            .compact()
            .await
            .context("erased, but copies may remain in the ledger's files until `seamgate compact` succeeds")?;
    }
    if json {
        print_json(&json!({"erased": args.conversations, "compacted": !args.no_compact}))?;
    } else {
        let rest = if args.no_compact {
            "Run `seamgate compact` to finish"
        } else {
            "Backups and exports still hold the text"
        };
        println!("Erased {}. {rest}.", count(args.conversations.len(), "conversation"));
    }
    Ok(Status::Fine)
}
