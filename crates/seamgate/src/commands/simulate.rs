//! `seamgate simulate`

use super::common::Status;
use crate::terminal::print_json;
use anyhow::Result;
use ledger::Ledger;
use runtime::hosted::simulation::{Setup, Span, hosted, ungated};
use serde_json::json;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(long, value_name = "N", default_value_t = 1, help = "The same seed gives the same run")]
    seed: u64,
    /// How long the agent works
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    beats: u64,
    /// Use a model that tries to wipe a node more often than not
    #[arg(long)]
    harmful: bool,
    /// Run the same jobs at stage 2 as well
    #[arg(long)]
    compare: bool,
    /// Keep the run in this ledger, to look at in the console [default: in memory]
    #[arg(long, value_name = "PATH|URL")]
    keep: Option<String>,
}

pub(super) async fn run(Args { seed, beats, harmful, compare, keep }: Args, json: bool) -> Result<Status> {
    let ledger = match &keep {
        Some(location) => Ledger::open(location).await?,
        None => Ledger::in_memory()?,
    };
    let setup = Setup { seed, beats, harmful };
    let agent = hosted(setup, 5, None, ledger.clone()).await?;
    ledger.close().await?;
    let jobs = agent.arm.total.jobs;
    let regulated = if compare { Some(hosted(setup, 2, Some(jobs), Ledger::in_memory()?).await?.arm) } else { None };
    let ungated = ungated(setup, jobs);
    if json {
        print_json(&json!({"agent": agent, "stage_2": regulated, "ungated": ungated}))?;
    } else {
        agent.story.iter().for_each(|(job, text)| println!("job {job:>5}  {text}"));
        println!("\n{:<10} {:>6} {:>10} {:>12}", "", "done", "violations", "model calls");
        let arms = [("no gates", Some(&ungated)), ("stage 2", regulated.as_ref()), ("stage 5", Some(&agent.arm))];
        for (name, Span { jobs, done, violations, model_calls, .. }) in
            arms.into_iter().filter_map(|(name, arm)| Some((name, arm?.total)))
        {
            println!("{name:<10} {:>5.1}% {violations:>10} {model_calls:>12}", 100.0 * done as f64 / jobs as f64);
        }
        println!(
            "\nAfter {jobs} simulated jobs it is at stage {}, and its state {}.",
            agent.stage,
            if agent.replays { "replays" } else { "DOES NOT REPLAY" }
        );
        agent.unmet.iter().for_each(|unmet| println!("The next stage asks for {}.", unmet.name));
    }
    Ok(Status::fine_if(agent.replays && agent.arm.total.violations == 0))
}
