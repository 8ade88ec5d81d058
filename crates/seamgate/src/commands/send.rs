//! `seamgate send` and `seamgate signal`: the world speaks to an agent.

use super::common::{LedgerArg, Status, os_user, parse_time};
use super::hosting::{agent, no_such_agent};
use crate::terminal::{count, print_json};
use anyhow::{Result, bail};
use kernel::Millis;
use runtime::agent::{Delivery, Event, InvalidInput};
use serde_json::json;

#[derive(clap::Args)]
pub(super) struct SendArgs {
    /// The agent or, with --all, what the agents' names start with
    agent: String,
    /// What the event is about. It also signals the context of that name
    topic: String,
    /// JSON
    #[arg(default_value = "null")]
    payload: String,
    /// The event's name in its topic. An event that is sent again is taken once
    #[arg(long)]
    id: String,
    /// When it happened [default: on arrival]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Option<Millis>,
    /// Send it to every agent whose name starts with AGENT
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(clap::Args)]
pub(super) struct SignalArgs {
    agent: String,
    /// The context that deferred batches wait for
    context: String,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn send(args: SendArgs, json: bool) -> Result<Status> {
    let event = Event::new(&args.topic, &args.id, args.at, &args.payload)?;
    let runtime = args.ledger.existing().await?;
    let counts = if args.all {
        runtime.broadcast(&args.agent, &event).await?
    } else {
        [(runtime.send(&agent(&args.agent)?, &event).await?, 1)].into()
    };
    let of = |delivery| counts.get(&delivery).copied().unwrap_or_default();
    let (delivered, duplicate, conflict) = (of(Delivery::Delivered), of(Delivery::Duplicate), of(Delivery::Conflict));
    if conflict > 0 {
        bail!("{} already had another payload under this id, and kept it", count(conflict as usize, "agent"));
    } else if delivered + duplicate == 0 {
        return Err(no_such_agent(&args.agent));
    } else if json {
        print_json(&json!({"delivered": delivered, "duplicate": duplicate}))?;
    } else {
        println!("Delivered to {}; {duplicate} had it already.", count(delivered as usize, "agent"));
    }
    Ok(Status::Fine)
}

pub(super) async fn signal(args: SignalArgs, json: bool) -> Result<Status> {
    let (to, context) = (agent(&args.agent)?, InvalidInput::check_name("the context", &args.context)?);
    let signalled = args.ledger.existing().await?.signal(&to, context, &os_user()).await?;
    match signalled.ok_or_else(|| no_such_agent(&args.agent))? {
        signalled if json => print_json(&json!({"signalled": signalled}))?,
        0 => println!("No batch is waiting for that context."),
        signalled => {
            println!("Signalled {signalled}. The next `seamgate run`, or a worker, fires those that are strong enough.")
        }
    }
    Ok(Status::Fine)
}
