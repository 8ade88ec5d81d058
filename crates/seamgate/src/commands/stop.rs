//! `seamgate stop` and `seamgate resume`

use super::common::{Acting, Status};
use crate::terminal::{DIM, Plain, count, instant, print_json};
use anyhow::Result;
use kernel::{Stop, Target};
use runtime::operator::{Operator, target};
use serde_json::json;
use std::io::Write;

#[derive(clap::Args)]
#[group(id = "covered", multiple = false)]
struct Covered {
    /// Only this conversation: CALLER/NAME, or a NAME for every caller that uses it
    #[arg(long, value_name = "NAME")]
    conversation: Option<String>,
    /// Only this caller's conversations
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// Only calls to this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
}

impl Covered {
    fn target(self) -> Result<Target> {
        Ok(target(self.conversation, self.caller, self.tool)?)
    }
}

#[derive(clap::Args)]
pub(super) struct StopArgs {
    #[command(flatten)]
    covered: Covered,
    /// Why, for other operators. The model is not told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Stop nothing, and list the stops in force
    #[arg(long, conflicts_with_all = ["covered", "reason"])]
    list: bool,
    #[command(flatten)]
    acting: Acting,
}

#[derive(clap::Args)]
pub(super) struct ResumeArgs {
    #[command(flatten)]
    covered: Covered,
    #[command(flatten)]
    acting: Acting,
}

pub(super) async fn stop(args: StopArgs, json: bool) -> Result<Status> {
    let (operator, target) = (args.acting.operator().await?, args.covered.target()?);
    if args.list {
        return report(&operator, false, None, json).await;
    }
    let changed = operator.stop(&target, &args.reason.unwrap_or_default()).await?;
    let mut outcome = format!("{} {target}.", if changed { "Stopped" } else { "Someone had already stopped" });
    if !operator.has_seen(&target).await? {
        outcome += " No recent traffic has that name: check its spelling.";
    }
    report(&operator, changed, Some(outcome), json).await
}

pub(super) async fn resume(args: ResumeArgs, json: bool) -> Result<Status> {
    let (operator, target) = (args.acting.operator().await?, args.covered.target()?);
    let changed = operator.resume(&target).await?;
    let outcome = format!("{} {target}.", if changed { "Lifted the stop on" } else { "There was no stop on" });
    report(&operator, changed, Some(outcome), json).await
}

/// Always lists what is in force, since lifting one stop may leave another that covers the same calls.
async fn report(operator: &Operator, changed: bool, outcome: Option<String>, json: bool) -> Result<Status> {
    let stops = operator.stops().await?;
    if json {
        print_json(&json!({"changed": changed, "stops": stops}))?;
        return Ok(Status::Fine);
    }
    let mut out = anstream::stdout().lock();
    if let Some(outcome) = outcome {
        writeln!(out, "{}", Plain(&outcome))?;
    }
    writeln!(out, "{} in force", count(stops.len(), "stop"))?;
    for Stop { target, by, reason, at } in &stops {
        let line =
            format!("  {}  {DIM}{}, {}{DIM:#}  {}", Plain(&target.to_string()), Plain(by), instant(*at), Plain(reason));
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(Status::Fine)
}
