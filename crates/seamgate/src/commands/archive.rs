//! `seamgate backup`, `export` and `import`

use super::common::{LedgerArg, Status};
use super::verify;
use crate::terminal::{Plain, print_json};
use anyhow::{Context, Result};
use serde_json::json;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The copy. For an export, - is standard output or input
    file: PathBuf,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn backup(args: Args, json: bool) -> Result<Status> {
    args.ledger.existing().await?.ledger().backup(&args.file).await?;
    wrote(&args.file, json)
}

pub(super) async fn export(args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    if args.file == Path::new("-") {
        runtime.ledger().export(io::stdout()).await?;
        return Ok(Status::Fine);
    }
    runtime.ledger().export_to(&args.file).await?;
    wrote(&args.file, json)
}

pub(super) async fn import(args: Args, json: bool) -> Result<Status> {
    let input: Box<dyn Read + Send> = if args.file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?)
    };
    let runtime = args.ledger.create().await?;
    runtime
        .ledger()
        .import(BufReader::new(wire::as_utf8(input)))
        .await
        .with_context(|| args.file.display().to_string())?;
    verify::show(&runtime.ledger().verify(&[], []).await?, json)
}

fn wrote(file: &Path, json: bool) -> Result<Status> {
    let (name, bytes) = (file.to_string_lossy(), file.metadata()?.len());
    if json {
        print_json(&json!({"file": name, "bytes": bytes}))?;
    } else {
        println!("Wrote {} to {}", indicatif::HumanBytes(bytes), Plain(&name));
    }
    Ok(Status::Fine)
}
