//! `seamgate report`

use super::common::{LedgerArg, Status};
use super::keeping::{SelectionArgs, advance, progress};
use crate::terminal::{Plain, print_json};
use anyhow::{Context, Result, ensure};
use runtime::evidence::{Divergence, Influence, Report, report};
use serde::Serialize;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to write the page [default: seamgate-report.html, or nowhere with --json]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The JSON of a `diverge` run, whose samples show how far the gates narrow the model's choices
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Serialize)]
struct Output<'r> {
    #[serde(flatten)]
    report: &'r Report,
    influence: Option<Influence>,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let divergence = args.samples.as_deref().map(read_samples).transpose()?;
    let (runtime, progress) = (args.ledger.existing().await?, progress("events")?);
    let report =
        report(runtime.ledger(), &args.selection.selection(), |done, all| advance(&progress, done, all)).await?;
    progress.finish_and_clear();
    ensure!(!report.points.is_empty(), "the ledger has no such calls or model requests to report on");
    let out = args.out.or_else(|| (!json).then(|| "seamgate-report.html".into()));
    if let Some(out) = &out {
        let page = server::evidence::report_page(&report, divergence.as_ref());
        fs::write(out, page).with_context(|| format!("cannot write {}", out.display()))?;
    }
    if json {
        print_json(&Output { report: &report, influence: divergence.map(|divergence| divergence.first_influence) })?;
    } else {
        for (label, value, note) in server::evidence::headlines(&report) {
            println!("{label:<15}{value:<22}{note}");
        }
        out.iter().for_each(|out| println!("Wrote {}", Plain(&out.to_string_lossy())));
    }
    Ok(Status::Fine)
}

fn read_samples(path: &Path) -> Result<Divergence> {
    let text = runtime::read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    let parsed = serde_json::from_str(&text);
    parsed.with_context(|| format!("{} is not the output of `seamgate diverge --json`", path.display()))
}
