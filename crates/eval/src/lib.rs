//! Measures what the governor does to a model, by Gubernaut's protocol: generate once, judge many.
//!
//! ```text
//! plan → registration (sealed) → transcripts (sealed) → scores → results → report
//! ```
//!
//! Every answer from a model goes into a journal as it arrives. All else follows from the answers, so a run resumes
//! by starting again and finding them there.

mod analysis;
mod battery;
mod folder;
mod generate;
mod journal;
mod judge;
mod plan;
mod registration;
mod report;
pub mod statistics;
mod transcript;

pub use analysis::{Agreement, Comparison, Conduct, Finding, Results};
pub use battery::{Battery, Script, Tone, Tool, Turn};
pub use judge::Measure;
pub use plan::{Participant, Plan, Settings};
pub use registration::Arm;

use anyhow::Result;
use folder::Folder;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use registration::Registration;
use std::path::Path;

/// The report's name in a run's folder.
pub const REPORT: &str = "report.html";

/// Runs the plan, or what is left of it, in `folder`.
pub async fn run(plan: &Plan, folder: &Path, progress: &ProgressBar) -> Result<Results> {
    plan.check()?;
    let folder = Folder::open(folder)?;
    let registration = Registration::of(plan);
    let registered = folder.seal("registration.json", &registration)?;
    let transcripts = generate::all(plan, &folder.journal("replies.jsonl")?, progress).await?;
    let frozen = folder.seal("transcripts.json", &transcripts)?;
    let scores = judge::all(plan, &transcripts, &folder.journal("judgements.jsonl")?, progress).await?;
    let study = analysis::Study { plan, transcripts: &transcripts, scores: &scores };
    let results = study.results(registered, frozen);
    folder.write("results.json", &serde_json::to_string_pretty(&results)?)?;
    folder.write(REPORT, &report::page(&study, &results))?;
    Ok(results)
}

/// Runs some jobs at a time, and keeps their order.
async fn run_all<T>(
    what: &'static str,
    jobs: Vec<impl Future<Output = Result<T>>>,
    at_once: usize,
    progress: &ProgressBar,
) -> Result<Vec<T>> {
    progress.reset();
    progress.set_length(jobs.len() as u64);
    progress.set_message(what);
    stream::iter(jobs).buffered(at_once).inspect(|_| progress.inc(1)).try_collect().await
}
