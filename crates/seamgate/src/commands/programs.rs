//! `seamgate programs`

use super::common::{LedgerArg, Status, os_user};
use super::hosting::{agent, no_such_agent};
use super::promote;
use crate::terminal::{Plain, print_json};
use anyhow::{Result, ensure};
use kernel::Millis;
use kernel::agent::{Listed, TaskView};
use runtime::Runtime;
use runtime::agent::{AgentState, Ended, StateCount};
use serde_json::{Value, json};
use std::io::{self, Write};

const PAGE: usize = 1024;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    act: Act,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(clap::Subcommand)]
enum Act {
    /// List the agents, a line each
    List,
    /// Show an agent's cycle, tasks, pending batches and own code
    Show { agent: String },
    /// Count the keys in each state of each machine
    States,
    /// End an agent's open cycle
    Cancel { agent: String },
    /// Take out something that an agent enacted, even a permanent value
    Discard {
        agent: String,
        /// Such as `#PRICE` or `no-weekends`
        name: String,
    },
    /// Move an agent's settled code into a proven module of your program
    Promote(promote::Args),
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    let done =
        |what: &str| if json { print_json(&json!({what: true})) } else { writeln!(io::stdout(), "It is {what}.") };
    match args.act {
        Act::List => list(&runtime, json).await?,
        Act::Show { agent: name } => {
            let state = runtime.agent_state(&agent(&name)?).await?.ok_or_else(|| no_such_agent(&name))?;
            if json { print_json(&describe(&state)?)? } else { show(&state)? }
        }
        Act::States => match runtime.state_counts().await? {
            states if json => print_json(&json!({"states": states}))?,
            states => {
                states.iter().for_each(|StateCount { machine, state, keys }| println!("{keys:>8}  {machine} {state}"))
            }
        },
        Act::Cancel { agent: name } => {
            ensure!(runtime.cancel_cycle(&agent(&name)?, &os_user()).await?, "{name:?} has no open cycle");
            done("cancelled")?;
        }
        Act::Discard { agent: whose, name } => {
            let discarded = runtime.discard(&agent(&whose)?, &name, &os_user()).await?;
            ensure!(discarded, "{whose:?} has enacted nothing named {name:?}");
            done("discarded")?;
        }
        Act::Promote(args) => return promote::run(args, &runtime, json).await,
    }
    Ok(Status::Fine)
}

async fn list(runtime: &Runtime, json: bool) -> Result<()> {
    let mut after = None;
    loop {
        let mut page = runtime.agents(after.as_deref(), PAGE).await?;
        for (name, listed) in &page {
            let Listed { cycle, status, since } = **listed;
            if json {
                print_json(&json!({"agent": name, "cycle": cycle, "status": status, "since": since}))?;
            } else {
                writeln!(io::stdout(), "{}  cycle {cycle}  {} since {}", Plain(name), status.as_str(), time(since))?;
            }
        }
        let Some((last, _)) = page.pop() else { return Ok(()) };
        after = Some(last);
    }
}

fn time(at: Millis) -> String {
    jiff::Timestamp::from_millisecond(at).map_or_else(|_| "it is woken".to_owned(), |at| format!("{at:.0}"))
}

fn describe(AgentState { cycle, due, tasks, pending, additions, dormant, weakened }: &AgentState) -> Result<Value> {
    let ended = match &cycle.ended {
        Some(Ended::Value(value)) => json!({"value": serde_json::from_str::<Value>(value)?}),
        other => json!(other),
    };
    let dormant: Vec<_> =
        dormant.iter().map(|(definition, unmet)| json!({"name": definition.name, "unmet": unmet})).collect();
    Ok(
        json!({"cycle": cycle.number, "ended": ended, "due": due, "tasks": tasks, "pending": pending, "code": additions, "dormant": dormant, "weakened": weakened}),
    )
}

fn show(state: &AgentState) -> io::Result<()> {
    let (mut out, number) = (io::stdout().lock(), state.cycle.number);
    match &state.cycle.ended {
        None => writeln!(out, "Cycle {number} is open, and rests until {}.", time(state.due.unwrap_or(Millis::MAX)))?,
        Some(Ended::Value(value)) => writeln!(out, "Cycle {number} gave {:.400}", Plain(value))?,
        Some(Ended::Unmet(unmet)) => {
            unmet
                .iter()
                .try_for_each(|unmet| writeln!(out, "Cycle {number} was refused: {}", Plain(&unmet.to_string())))?;
        }
    }
    for TaskView { id, verb, calling, .. } in &state.tasks {
        let calling = calling.as_ref().map(|call| format!(", in {} {}", call.tool, call.arguments)).unwrap_or_default();
        writeln!(out, "  task {id}: {}{:.200}", Plain(verb.as_deref().unwrap_or("top level")), Plain(&calling))?;
    }
    for pending in &state.pending {
        writeln!(out, "\nA batch waits for {}:", Plain(&pending.until.to_string()))?;
        pending
            .effects
            .iter()
            .try_for_each(|effect| writeln!(out, "  {} {:.200}", Plain(&effect.tool), Plain(&effect.arguments)))?;
    }
    state.weakened.iter().try_for_each(|how| writeln!(out, "\nBy an edit of the program, its own {}.", Plain(how)))?;
    for addition in &state.additions {
        let dormant = state.dormant.iter().any(|(definition, _)| *definition == addition.definition);
        let standing = if dormant { "set aside" } else { addition.standing.as_str() };
        writeln!(out, "\nEnacted in cycle {} ({standing}):", addition.cycle)?;
        addition.definition.text.lines().try_for_each(|line| writeln!(out, "  {}", Plain(line)))?;
    }
    Ok(())
}
