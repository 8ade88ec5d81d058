//! `seamgate replay`

use super::common::{LedgerArg, Status};
use super::keeping::{advance, progress};
use crate::terminal::{BOLD, Plain, count, print_json};
use anyhow::Result;
use runtime::evidence::{Difference, Replay, replay};
use std::io::{self, Write};

pub(super) async fn run(ledger: LedgerArg, json: bool) -> Result<Status> {
    let progress = progress("events")?;
    let report = replay(ledger.existing().await?.ledger(), |done, all| advance(&progress, done, all)).await?;
    progress.finish_and_clear();
    if json {
        print_json(&report)?;
    } else {
        describe(&mut anstream::stdout().lock(), &report)?;
    }
    Ok(Status::fine_if(report.difference_count == 0))
}

fn describe(out: &mut impl Write, report: &Replay) -> io::Result<()> {
    let count = |number: u64, noun| count(number as usize, noun);
    for Difference { place, recorded, replayed } in &report.differences {
        let [recorded, replayed] = [recorded, replayed].map(|side| Plain(side.as_deref().unwrap_or("nothing")));
        writeln!(out, "{BOLD}{}{BOLD:#}\n  recorded  {recorded:.400}\n  replayed  {replayed:.400}", Plain(place))?;
    }
    let (decisions, events, rows) =
        (count(report.decisions, "decision"), count(report.events, "event"), count(report.rows, "row"));
    writeln!(
        out,
        "Replayed {decisions} among {events}, and compared {rows}: {}",
        count(report.difference_count, "difference")
    )?;
    if report.unverifiable > 0 {
        let why = "what they read was erased, or their program was never deployed to this ledger";
        writeln!(out, "  {} unverifiable: {why}", count(report.unverifiable, "decision"))?;
    }
    Ok(())
}
