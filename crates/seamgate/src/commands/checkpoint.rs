//! `seamgate checkpoint`

use super::common::{LedgerArg, Status};
use super::keeping::{KeyArg, time};
use crate::terminal::print_json;
use anyhow::{Context, Result};
use ledger::Statement;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Add to this file every checkpoint that it lacks
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    let ledger = runtime.ledger();
    ledger.checkpoint(&args.key.create(&args.ledger)?, runtime.now()).await?;
    let last = ledger.last_checkpoint().await?.context("the ledger has no events to sign")?;
    if let Some(path) = &args.export {
        ledger.export_checkpoints(path).await?;
    }
    if json {
        print_json(&last)?;
    } else {
        let Statement { number, position, at, key, .. } = last.signed;
        println!("Checkpoint {number} covers every event up to position {position}, and was signed at {}", time(at));
        println!("  digest      {}\n  public key  {key}", last.signed.digest_hex());
    }
    Ok(Status::Fine)
}
