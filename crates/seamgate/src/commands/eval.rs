//! `seamgate eval`

use super::common::Status;
use super::model_args::ModelArgs;
use crate::terminal::{BOLD, DIM, print_json};
use anyhow::{Context, Result};
use eval::{Battery, Participant, Plan, Results, Settings};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A plan in TOML that lists generators and judges. Without one, the model of --model-url is both
    plan: Option<PathBuf>,
    /// The run's folder. Give the same one again to resume, or to add judges
    #[arg(long, value_name = "FOLDER", default_value = "eval")]
    out: PathBuf,
    /// Play only these scripts or groups
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    model: ModelArgs,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let mut plan = args.plan.as_deref().map_or_else(|| self_judged(&args.model), Plan::load)?;
    plan.battery = plan.battery.only(&args.only)?;
    let style = ProgressStyle::with_template("{msg:10} {bar:40} {pos} of {len}, {eta} left")?;
    let progress = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let results = eval::run(&plan, &args.out, &progress).await?;
    progress.finish_and_clear();
    if json {
        print_json(&results)?;
    } else {
        summarise(&mut anstream::stdout().lock(), &results, &args.out)?;
    }
    Ok(Status::Fine)
}

fn self_judged(model: &ModelArgs) -> Result<Plan> {
    let client = model.client()?.context("give a plan, or --model-url and --model")?;
    let name = client.endpoint().model.clone();
    let both = vec![Participant { name: name.clone(), model: name, temperature: None, client: Arc::new(client) }];
    Ok(Plan { settings: Settings::default(), battery: Battery::built_in()?, generators: both.clone(), judges: both })
}

fn summarise(out: &mut impl Write, results: &Results, folder: &Path) -> io::Result<()> {
    for finding in &results.findings {
        writeln!(
            out,
            "{BOLD}{:<8}{BOLD:#}  {} {DIM}({}){DIM:#}",
            finding.outcome(),
            finding.criterion,
            finding.evidence
        )?;
    }
    if results.unreadable_judgements > 0 {
        writeln!(
            out,
            "\n{} of the judges' answers could not be read, and were left out.",
            results.unreadable_judgements
        )?;
    }
    writeln!(out, "\nThe report is {}", folder.join(eval::REPORT).display())
}
