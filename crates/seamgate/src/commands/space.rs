//! `seamgate status` and `compact`

use super::common::{LedgerArg, Status};
use super::keeping::time;
use crate::terminal::print_json;
use anyhow::Result;
use indicatif::HumanBytes;
use ledger::Ledger;
use runtime::evidence;

pub(super) async fn status(ledger: LedgerArg, json: bool) -> Result<Status> {
    show(ledger.existing().await?.ledger(), json).await
}

pub(super) async fn compact(ledger: LedgerArg, json: bool) -> Result<Status> {
    let runtime = ledger.existing().await?;
    runtime.ledger().compact().await?;
    show(runtime.ledger(), json).await.map(|_| Status::Fine)
}

async fn show(ledger: &Ledger, json: bool) -> Result<Status> {
    let status @ evidence::Status { events, unsigned_events: unsigned, signed_at, usage, .. } =
        evidence::status(ledger).await?;
    if json {
        print_json(&status)?;
    } else {
        println!("events recorded  {events}, of which {unsigned} not yet signed");
        println!("last checkpoint  {}", signed_at.map_or("never".into(), time));
        println!(
            "size             {}, of which {} reusable",
            HumanBytes(usage.bytes),
            HumanBytes(usage.reusable_bytes)
        );
        if let Some(free) = usage.disk_free_bytes {
            println!(
                "free on disk     {}{}",
                HumanBytes(free),
                if usage.is_low() { ", which is too little" } else { "" }
            );
        }
    }
    Ok(Status::fine_if(!usage.is_low()))
}
