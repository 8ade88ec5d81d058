//! `seamgate run`

use super::common::{Status, parse_duration, show_problems};
use super::hosting::{HostArgs, agent_of};
use crate::terminal::{Plain, print_json, stderr_has_colour};
use anyhow::Result;
use runtime::agent::{Ended, Host, InvalidInput, Left, Stay};
use runtime::{LoadError, load_program};
use serde::Serialize;
use serde_json::json;
use sprout::Unmet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

const PAUSE_WHEN_ENDLESS: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program
    file: PathBuf,
    /// Whose store, code and cycles these are [default: the file's stem]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// What `cap-input` gives
    #[arg(long, value_name = "JSON", default_value = "null")]
    input: String,
    /// How many cycles to run
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    cycles: u64,
    /// Run cycles until stopped
    #[arg(long, conflicts_with = "cycles")]
    forever: bool,
    /// The pause between cycles [default: 1s with --forever, and otherwise none]
    #[arg(long, value_name = "SPAN", value_parser = parse_duration)]
    every: Option<Duration>,
    /// Return when the cycle waits, and leave the rest to `seamgate work` or a later run
    #[arg(long, conflicts_with_all = ["cycles", "forever"])]
    detach: bool,
    #[command(flatten)]
    host: HostArgs,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let program = match load_program(&args.file) {
        Err(LoadError::Refused(refused)) => {
            if json {
                print_json(&json!({"unmet": refused.unmet}))?
            } else {
                show_problems(&refused)
            }
            return Ok(Status::Unmet);
        }
        loaded => loaded?,
    };
    let (agent, input) =
        (agent_of(&args.file, args.agent.as_deref())?, InvalidInput::check_json("--input", &args.input)?);
    let host = args.host.host(&args.file, program).await?;
    if let Some(state) = host.runtime().agent_state_here(&agent).await? {
        state.weakened.iter().for_each(|how| eprintln!("warning: the agent's own {}", Plain(how)));
        if state.cycle.ended.is_none() {
            eprintln!("note: cycle {} of {} has not ended, so it comes first", state.cycle.number, Plain(agent.name()));
        }
        for (definition, unmet) in state.dormant.iter().filter(|(definition, _)| !definition.kind.is_rule()) {
            let cause = unmet.first().map_or("", |unmet| &unmet.message);
            eprintln!(
                "warning: the agent's `{}` does not fit this file, and is set aside: {}",
                Plain(&definition.name),
                Plain(cause)
            );
        }
    }
    let stay = if args.detach { Stay::UntilItWaits } else { Stay::UntilItEnds };
    let usual_pause = if args.forever { PAUSE_WHEN_ENDLESS } else { Duration::ZERO };
    let pause = args.every.unwrap_or(usual_pause);
    let mut fine = true;
    for cycle in 1.. {
        let left = host.cycle(&agent, &input, stay).await?;
        fine &= show(&host, &left, json)? || (args.detach && matches!(left, Left::Waiting(_)));
        let more = matches!(left, Left::Ended(_)) && (args.forever || cycle < args.cycles);
        if !more || host.closing().run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
            break;
        }
    }
    host.runtime().ledger().close().await?;
    Ok(Status::fine_if(fine))
}

#[derive(Serialize)]
struct Refusal<'u> {
    unmet: &'u [Unmet],
    #[serde(skip_serializing_if = "Option::is_none")]
    ticket: Option<&'u str>,
}

/// Gives whether the cycle ended in a value.
fn show(host: &Host, left: &Left, json: bool) -> Result<bool> {
    let unmet = match left {
        Left::Ended(Ended::Unmet(unmet)) => unmet,
        Left::Stopped(stop) => std::slice::from_ref(&**stop),
        Left::Ended(Ended::Value(value)) => {
            let line = if json { format!(r#"{{"value":{value}}}"#) } else { Plain(value).to_string() };
            return Ok(writeln!(io::stdout(), "{line}").map(|()| true)?);
        }
        Left::Waiting(until) => {
            let until = jiff::Timestamp::from_millisecond(*until).ok();
            match until {
                _ if json => print_json(&json!({"waiting": {"until": until}}))?,
                Some(until) => println!("The cycle is waiting, until {until:.0} at the latest."),
                None => println!("The cycle is waiting."),
            }
            return Ok(false);
        }
    };
    if json {
        let held = unmet.iter().find(|unmet| unmet.expected.as_deref() == Some("approval"));
        print_json(&Refusal { unmet, ticket: held.and_then(|held| held.actual.as_deref()) })?;
    } else {
        eprintln!("{}", sprout::render(host.runtime().rules().program().sources(), unmet, stderr_has_colour()));
    }
    Ok(false)
}
