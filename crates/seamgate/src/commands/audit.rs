//! `seamgate audit`

use super::common::{Status, parse_time, program};
use super::files::read_transcripts;
use crate::terminal::{BOLD, DIM, Plain, count, style_of, write_json};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kernel::{Millis, Rules, Ruling};
use runtime::{Audit, AuditSummary, Audited, system_time};
use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender};
use std::{fs, mem, thread};
use wire::Transcript;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rules
    file: PathBuf,
    /// JSON or JSON Lines files of conversations, or - for standard input
    #[arg(required = true, value_name = "TRANSCRIPT")]
    transcripts: Vec<PathBuf>,
    /// Count limits across conversations, as if they all happened now
    #[arg(long)]
    join: bool,
    /// The time that rules see, such as 2027-01-04T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    now: Option<Millis>,
    /// List every call before the summary
    #[arg(long)]
    calls: bool,
}

pub(super) fn run(args: Args, json: bool) -> Result<Status> {
    let mut audit = Audit::new(Rules::new(program(&args.file)?), args.now.unwrap_or_else(system_time), args.join);
    let progress = progress_bar(&args.transcripts)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let (sender, batches) = mpsc::sync_channel(1);
    let reading = progress.clone();
    let reader = thread::Builder::new().spawn(move || read_ahead(&args.transcripts, &reading, &sender))?;
    for transcript in batches.iter().flatten() {
        for call in audit.judge(transcript)? {
            if json {
                write_json(&mut out, &call)?;
            } else if args.calls {
                list(&mut out, &call)?;
            }
        }
    }
    reader.join().unwrap_or_else(|panic| resume_unwind(panic))?;
    progress.finish_and_clear();
    out.flush()?;
    drop(out);
    let summary = audit.summary();
    if !json {
        summarise(&mut anstream::stdout().lock(), summary)?;
    }
    Ok(Status::fine_if(summary.total(Ruling::Refuse) + summary.total(Ruling::Hold) == 0))
}

/// Parsing takes about as long as judging, so it has a thread. A batch is what one read of a file gave.
fn read_ahead(paths: &[PathBuf], progress: &ProgressBar, batches: &SyncSender<Vec<Transcript>>) -> Result<()> {
    let (mut batch, mut sent_at) = (Vec::new(), 0);
    let mut take = |transcript| {
        batch.push(transcript);
        if mem::replace(&mut sent_at, progress.position()) < sent_at {
            batches.send(mem::take(&mut batch))?;
        }
        Ok(())
    };
    let read = paths.iter().try_for_each(|path| read_transcripts(path, |file| progress.wrap_read(file), &mut take));
    batches.send(batch)?;
    read
}

fn list(out: &mut impl Write, Audited { conversation, call, verdict, .. }: &Audited) -> io::Result<()> {
    let rules = verdict.unmet.iter().map(|unmet| unmet.rule.as_str()).collect::<Vec<_>>().join(", ");
    let (ruling, tool) = (verdict.ruling.as_str(), Plain(&verdict.tool));
    writeln!(out, "{conversation:>5} {call:>4}  {ruling:<6}  {tool}  {}", Plain(&rules))
}

fn progress_bar(files: &[PathBuf]) -> Result<ProgressBar> {
    let bytes = files.iter().filter_map(|path| fs::metadata(path).ok()).map(|file| file.len()).sum();
    let style = ProgressStyle::with_template("{bar:40} {bytes} of {total_bytes}, {eta} left")?;
    Ok(ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear))
}

pub(super) fn summarise(out: &mut impl Write, summary: &AuditSummary) -> io::Result<()> {
    let total = |ruling, word| format!("{0}{1} {word}{0:#}", style_of(ruling), summary.total(ruling));
    writeln!(
        out,
        "{BOLD}{} in {}{BOLD:#}: {}, {}, {}",
        count(summary.calls.values().sum(), "call"),
        count(summary.conversations, "conversation"),
        total(Ruling::Allow, "allowed"),
        total(Ruling::Hold, "held"),
        total(Ruling::Refuse, "refused")
    )?;
    let mut rules: Vec<_> = summary.rules.iter().collect();
    rules.sort_by_key(|(_, rule)| Reverse(rule.refused + rule.held));
    for ((gate, name), rule) in rules {
        let costs = [(rule.refused, "refuses", "call"), (rule.held, "asks for", "approval")];
        let costs = costs
            .iter()
            .filter(|cost| cost.0 > 0)
            .map(|(number, verb, noun)| format!("{verb} {}", count(*number, noun)));
        writeln!(out, "\n{BOLD}{gate} {}{BOLD:#} {}", Plain(name), costs.collect::<Vec<_>>().join(" and "))?;
        for Audited { conversation, call, verdict, arguments } in &rule.examples {
            writeln!(
                out,
                "  {DIM}conversation {conversation}, call {call}:{DIM:#} {:.60} {:.100}",
                Plain(&verdict.tool),
                Plain(arguments)
            )?;
            for unmet in verdict.unmet.iter().filter(|unmet| unmet.gate == *gate && unmet.rule == *name) {
                writeln!(out, "    {:.200}", Plain(&unmet.message))?;
            }
        }
    }
    Ok(())
}
