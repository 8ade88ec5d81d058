//! `seamgate backtest`

use super::common::{LedgerArg, Status, program};
use super::keeping::{SelectionArgs, advance, progress};
use crate::terminal::{BOLD, DIM, Plain, count, print_json, style_of};
use anyhow::{Result, bail, ensure};
use kernel::{Deployed, Rules};
use runtime::evidence::{Backtest, Changed, backtest};
use runtime::{Runtime, deployment_name};
use serde::Serialize;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rules to try
    file: PathBuf,
    /// The deployed rules whose traffic to judge, if several share the ledger [default: FILE]
    #[arg(long, value_name = "DEPLOYED")]
    replacing: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    /// List every changed verdict, not only examples
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Serialize)]
struct Output {
    #[serde(flatten)]
    report: Backtest,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<Changed>>,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let (rules, runtime) = (Rules::new(program(&args.file)?), args.ledger.existing().await?);
    let replacing = replaced(&runtime, &args.file, args.replacing.as_deref()).await?;
    let (progress, mut changes) = (progress("events")?, args.all.then(Vec::new));
    let page = |page, done, all| {
        advance(&progress, done, all);
        if let Some(changes) = &mut changes {
            changes.extend(page);
        }
    };
    let report = backtest(runtime.ledger(), &rules, replacing.as_deref(), &args.selection.selection(), page).await?;
    progress.finish_and_clear();
    ensure!(report.decisions > 0, "the ledger has no such decisions to judge");
    let output = Output { report, changes };
    if json {
        print_json(&output)?;
    } else {
        describe(&mut anstream::stdout().lock(), &output)?;
    }
    Ok(Status::fine_if(output.report.loosened == 0))
}

/// One file's rules would misjudge another's traffic, so it must be plain which they take the place of.
async fn replaced(runtime: &Runtime, file: &Path, replacing: Option<&Path>) -> Result<Option<String>> {
    let deployed = runtime.shared_page::<Deployed>(None, usize::MAX).await?;
    let mut names = Vec::from_iter(deployed.iter().map(|(_, deployed)| deployed.name.as_str()));
    let wanted = replacing.unwrap_or(file);
    match names.iter().find(|name| Path::new(name) == wanted || **name == deployment_name(wanted)) {
        Some(name) => Ok(Some((*name).to_owned())),
        None if replacing.is_none() && names.len() < 2 => Ok(None),
        None => {
            names.sort_unstable();
            bail!("name one of this ledger's deployments with --replacing: {}", Plain(&names.join(", ")))
        }
    }
}

fn describe(out: &mut impl Write, Output { report, changes }: &Output) -> io::Result<()> {
    let count = |number: u64, noun| count(number as usize, noun);
    writeln!(out, "{BOLD}{} of {} would change{BOLD:#}", report.changed, count(report.decisions, "verdict"))?;
    for (number, noun, note) in [
        (report.loosened, "refused call", "would be allowed"),
        (report.added_approvals, "more approval", "would be needed"),
        (report.removed_approvals, "approval", "would no longer be asked for"),
        (report.hypothetical, "change", "after a conversation's first, and so hypothetical"),
        (report.unverifiable, "decision", "of erased conversations could not be judged"),
    ] {
        if number > 0 {
            writeln!(out, "  {} {note}", count(number, noun))?;
        }
    }
    for (name, rule) in &report.rules {
        writeln!(out, "\n{BOLD}{}{BOLD:#}: {}", Plain(name), rule.summary())?;
        for change in changes.as_ref().unwrap_or(&rule.examples).iter().filter(|change| change.rules.contains(name)) {
            describe_change(out, change)?;
        }
    }
    Ok(())
}

fn describe_change(out: &mut impl Write, change: &Changed) -> io::Result<()> {
    let Changed { id, tool, arguments, before, after, unmet, hypothetical, .. } = change;
    let (style, mark) = (style_of(*after), if *hypothetical { ", hypothetical" } else { "" });
    writeln!(
        out,
        "  {DIM}{}{mark}:{DIM:#} {before} to {style}{after}{style:#} {:.60} {:.100}",
        Plain(id),
        Plain(tool),
        Plain(arguments)
    )?;
    unmet.iter().try_for_each(|unmet| writeln!(out, "    {:.200}", Plain(&unmet.message)))
}
