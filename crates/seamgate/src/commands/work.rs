//! `seamgate start` and `seamgate work`: many agents of one program, run as they fall due.

use super::common::{LedgerArg, Status, os_user, program};
use super::hosting::{HostArgs, agent};
use super::logs::LogArgs;
use crate::terminal::{count, print_json};
use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use kernel::Conversation;
use runtime::agent::{Host, InvalidInput};
use runtime::deployment_name;
use runtime::outbox::{Bindings, Outbox, Seat};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::PathBuf;

const STARTED_AT_ONCE: usize = 128;

#[derive(clap::Args)]
pub(super) struct StartArgs {
    /// The program
    file: PathBuf,
    /// JSON Lines: an object for each agent, which `cap-input` gives it
    inputs: PathBuf,
    /// The field that names each agent
    #[arg(long, value_name = "FIELD", default_value = "id")]
    key: String,
    /// What each name starts with [default: the file's stem and a slash]
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(clap::Args)]
pub(super) struct WorkArgs {
    /// The program
    file: PathBuf,
    /// The most agents to run at a time
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    at_once: u16,
    /// Return when no agent is due
    #[arg(long)]
    until_idle: bool,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    logs: LogArgs,
}

pub(super) async fn start(args: StartArgs, json: bool) -> Result<Status> {
    let (program, agents) = (program(&args.file)?, args.read()?);
    let runtime = args.ledger.create().await?;
    runtime.deploy(&deployment_name(&args.file), program, &os_user()).await?;
    let host = Host::new(Outbox::new(runtime, Seat::anonymous()?), Bindings::default(), None);
    let starts = stream::iter(&agents).map(|(agent, input)| host.start(agent, input)).buffer_unordered(STARTED_AT_ONCE);
    let started = starts.try_fold(0, async |started, new| Ok(started + usize::from(new))).await?;
    host.runtime().ledger().close().await?;
    if json {
        print_json(&json!({"started": started, "existing": agents.len() - started}))?;
    } else {
        println!(
            "Started {}; {} had been already. `seamgate work` runs them.",
            count(started, "agent"),
            agents.len() - started
        );
    }
    Ok(Status::Fine)
}

impl StartArgs {
    /// Every line is checked before any agent starts.
    fn read(&self) -> Result<Vec<(Conversation, String)>> {
        let text =
            runtime::read_text(&self.inputs).with_context(|| format!("cannot read {}", self.inputs.display()))?;
        let stem = || format!("{}/", self.file.file_stem().unwrap_or_default().to_string_lossy());
        let (prefix, mut names) = (self.prefix.clone().unwrap_or_else(stem), BTreeSet::new());
        let mut read = |line: &str| {
            let input = InvalidInput::check_json("it", line)?;
            let agent = match serde_json::from_str::<Value>(line)?.get(&self.key) {
                Some(Value::String(key)) if !key.is_empty() => agent(&format!("{prefix}{key}"))?,
                Some(Value::Number(key)) if !key.is_f64() => agent(&format!("{prefix}{key}"))?,
                _ => bail!("it has no text or whole number in the field {:?}; --key names another", self.key),
            };
            if !names.insert(agent.clone()) {
                bail!("an earlier line also names {:?}", agent.name());
            }
            Ok((agent, input))
        };
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        lines
            .map(|(number, line)| read(line).with_context(|| format!("{}, line {number}", self.inputs.display())))
            .collect()
    }
}

pub(super) async fn work(args: WorkArgs, json: bool) -> Result<Status> {
    args.logs.start()?;
    let host = args.host.host(&args.file, program(&args.file)?).await?;
    if args.until_idle {
        let next = host.work_due(args.at_once.into()).await?.and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
        match next {
            _ if json => print_json(&json!({"next_due": next}))?,
            Some(next) => println!("No agent is due until {next:.0}."),
            None => println!("No agent is due."),
        }
    } else {
        tracing::info!(program = %args.file.display(), "running its agents as they fall due");
        host.work(args.at_once.into()).await;
    }
    host.runtime().ledger().close().await?;
    Ok(Status::Fine)
}
