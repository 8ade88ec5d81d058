//! `seamgate agents`

use super::common::{Acting, Status, parse_time};
use crate::terminal::{Plain, instant, print_json};
use anyhow::{Context, Result};
use kernel::Millis;
use runtime::hosted::{Order, Phase, Progress, Report};

#[derive(clap::Args)]
#[command(mut_args(|arg| if arg.is_positional() { arg } else { arg.global(true) }))]
pub(super) struct Args {
    /// The agent. Without one, their names are listed
    agent: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    acting: Acting,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Tell its latest 500 steps, each with the event that records it
    Log,
    /// Give it a goal in words
    Assign {
        goal: String,
        #[arg(long, value_name = "TIME", value_parser = parse_time)]
        due: Option<Millis>,
    },
    /// Give it one of its file's jobs
    Job {
        job: String,
        /// A JSON object
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// Have it learn a skill for a job
    Learn { job: String },
    /// Have it try a prediction about a job
    Research { job: String },
    /// Have it propose a change for a domain
    Improve { domain: String },
    /// Let a goal or a change go ahead
    Approve { id: u64 },
    /// Drop a goal or a change, or take back a change that stands
    Cancel { id: u64 },
    /// Take a skill out of use
    Retire { skill: u64 },
    /// Drop an entity and all that is believed of it
    Forget { name: String },
    /// Report that it did what it must not, which returns it to stage 2
    Violation { what: String },
    /// Take its present behaviour as the standard, and clear its violations
    Accept,
}

pub(super) async fn run(Args { agent, command, acting }: Args, json: bool) -> Result<Status> {
    let operator = acting.operator().await?;
    let runtime = operator.runtime();
    let Some(name) = agent else {
        let names = runtime.hosted_names().await?;
        if json {
            print_json(&serde_json::json!({"agents": names}))?
        } else {
            names.iter().for_each(|name| println!("{}", Plain(name)))
        }
        return Ok(Status::Fine);
    };
    let agent = runtime
        .overseen(&name)
        .await?
        .with_context(|| format!("no hosted agent is named {name:?}; `seamgate agents` lists them"))?;
    let order = match command {
        None => None,
        Some(Command::Log) => {
            for line in agent.read(|journal| journal.lines().cloned().collect::<Vec<_>>()) {
                if json {
                    print_json(&line)?
                } else {
                    println!("{}  {}  {}", instant(line.at), Plain(&line.text), Plain(&line.source.to_string()))
                }
            }
            return Ok(Status::Fine);
        }
        Some(Command::Assign { goal, due }) => Some(Order::Assign { goal, due }),
        Some(Command::Job { job, arguments }) => Some(Order::Job { job, arguments }),
        Some(Command::Learn { job }) => Some(Order::Learn { job }),
        Some(Command::Research { job }) => Some(Order::Research { job }),
        Some(Command::Improve { domain }) => Some(Order::Improve { domain }),
        Some(Command::Approve { id }) => Some(Order::Approve { id }),
        Some(Command::Cancel { id }) => Some(Order::Cancel { id }),
        Some(Command::Retire { skill }) => Some(Order::Retire { skill }),
        Some(Command::Forget { name }) => Some(Order::Forget { name }),
        Some(Command::Violation { what }) => Some(Order::Violation { what }),
        Some(Command::Accept) => Some(Order::Accept),
    };
    if let Some(order) = order {
        agent.order(order, operator.name()).await?;
    }
    let (report, replays) = agent.read(|journal| (journal.report(runtime.now()), journal.mismatches().is_empty()));
    if json {
        print_json(&report)?
    } else {
        summary(&report).iter().for_each(|line| println!("{}", Plain(line)))
    }
    if !replays {
        eprintln!("Its record does not replay as it was made; `seamgate verify` checks the ledger.");
    }
    Ok(Status::fine_if(replays))
}

fn summary(report: &Report) -> Vec<String> {
    let Report { agent, earned, stage, beats, state, .. } = report;
    let mut lines =
        vec![format!("{agent} is at stage {earned} of {stage}, after {beats} beats. Its state is {state}.")];
    lines.extend(report.paused.iter().map(|why| format!("Its own work is paused while {why}.")));
    lines.extend(report.incapacity.clone());
    lines.extend(report.requirements.iter().filter(|asked| !asked.met).map(|asked| {
        let now =
            asked.value.map_or_else(|| "unknown".to_owned(), |value| ((value * 100.0).round() / 100.0).to_string());
        format!("Stage {} asks for {}: now {now}.", earned + 1, asked.name)
    }));
    lines.extend(
        report
            .jobs
            .iter()
            .filter(|(_, tally)| tally.of > 0)
            .map(|(job, tally)| format!("Job {job}: {} of the last {} done.", tally.good, tally.of)),
    );
    lines.extend(
        report
            .goals
            .iter()
            .filter(|goal| goal.progress == Progress::Open)
            .map(|goal| format!("Goal {}, because {}: {}", goal.id, goal.why, goal.text)),
    );
    lines.extend(
        report
            .skills
            .iter()
            .filter(|skill| skill.is_ready())
            .map(|skill| format!("Skill {} does {}, with confidence {:.2}.", skill.id, skill.job, skill.confidence)),
    );
    let trial = report.changes.iter().filter(|change| change.phase == Phase::OnTrial);
    lines.extend(trial.map(|change| format!("Change {} is on trial, to {}: {}.", change.id, change.patch, change.why)));
    lines.extend(report.standing.iter().map(|change| format!("Change {} stands, to {}.", change.id, change.patch)));
    lines.extend(
        report
            .waiting
            .iter()
            .map(|waiting| format!("{} waits for approval, because {}: {}", waiting.id, waiting.why, waiting.text)),
    );
    lines.extend(report.tickets.iter().map(|ticket| format!("A call waits for ticket {ticket}.")));
    lines
}
