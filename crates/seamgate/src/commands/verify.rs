//! `seamgate verify`

use super::common::{LedgerArg, Status};
use super::keeping::KeyArg;
use crate::terminal::{Plain, count, print_json};
use anyhow::{Context, Result, ensure};
use ledger::{Checkpoint, LedgerError, PublicKey, Report};
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Checkpoints that were exported and kept elsewhere; may be repeated
    #[arg(long, value_name = "FILE")]
    checkpoints: Vec<PathBuf>,
    /// Another key that may have signed checkpoints; may be repeated
    #[arg(long, value_name = "HEX")]
    public_key: Vec<PublicKey>,
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(mut args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    args.public_key.extend(args.key.existing(&args.ledger)?.map(|key| key.public()));
    let copies = args.checkpoints.iter().map(|path| read_copies(path)).collect::<Result<Vec<_>>>()?;
    show(&runtime.ledger().verify(&args.public_key, copies.into_iter().flatten()).await?, json)
}

fn read_copies(path: &Path) -> Result<impl Iterator<Item = Result<Checkpoint, LedgerError>>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let named = |error| LedgerError::Invalid(format!("{}: {error}", path.display()));
    let mut copies =
        Checkpoint::read_all(BufReader::new(wire::as_utf8(file))).map(move |copy| copy.map_err(named)).peekable();
    ensure!(copies.peek().is_some(), "{}: there is no checkpoint in it", path.display());
    Ok(copies)
}

pub(super) fn show(report: &Report, json: bool) -> Result<Status> {
    if json {
        print_json(report)?;
    } else {
        describe(&mut io::stdout().lock(), report)?;
    }
    Ok(Status::fine_if(report.is_intact()))
}

fn describe(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let count = |number: u64, noun| count(number as usize, noun);
    for problem in &report.problems {
        writeln!(out, "{}", Plain(&problem.to_string()))?;
    }
    let checked = [(report.events, "event"), (report.streams, "stream"), (report.checkpoints, "checkpoint")];
    let checked = checked.map(|(number, noun)| count(number, noun)).join(", ");
    match report.problem_count {
        0 => writeln!(out, "The ledger verifies: {checked}")?,
        problems => writeln!(out, "The ledger does not verify: {} in {checked}", count(problems, "problem"))?,
    }
    for (number, noun, note) in [
        (report.erased_streams, "stream", "with content erased on the record"),
        (report.pruned_streams, "stream", "with earlier events removed on the record"),
        (report.unsigned_events, "event", "not yet under a checkpoint, so a cut there would not show"),
        (
            if report.signers_checked { 0 } else { report.checkpoints },
            "checkpoint",
            "with an unchecked signer; pass --public-key",
        ),
    ] {
        if number > 0 {
            writeln!(out, "  {} {note}", count(number, noun))?;
        }
    }
    Ok(())
}
