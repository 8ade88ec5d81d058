//! `seamgate retention`

use super::common::{LedgerArg, Status};
use super::keeping::RetentionArgs;
use crate::terminal::{count, print_json};
use anyhow::{Result, ensure};
use ledger::{Ledger, Retention};
use runtime::evidence::{expires, retain};
use serde_json::json;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    retention: RetentionArgs,
    /// Count the conversations that are due, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let retention = args.retention.retention();
    ensure!(retention != Retention::default(), "say what to keep, with --keep-content or --keep-events");
    let runtime = args.ledger.existing().await?;
    let (ledger, now) = (runtime.ledger(), runtime.now());
    let conversations =
        if args.dry_run { due(ledger, retention, now).await? } else { retain(ledger, retention, now).await? as usize };
    if json {
        print_json(&json!({"conversations": conversations, "dry_run": args.dry_run}))?;
    } else {
        println!(
            "Retention {} to {}",
            if args.dry_run { "would apply" } else { "was applied" },
            count(conversations, "conversation")
        );
    }
    Ok(Status::Fine)
}

async fn due(ledger: &Ledger, retention: Retention, now: i64) -> Result<usize> {
    let (mut due, mut page) = (0, ledger.all_streams(None).await?);
    while !page.is_empty() {
        due += page.iter().filter(|stream| expires(stream) && retention.due(stream, now).is_some()).count();
        page = ledger.all_streams(page.last()).await?;
    }
    Ok(due)
}
