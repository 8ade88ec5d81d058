//! `seamgate agent`

use super::common::{Status, os_user, program};
use super::hosting::{ToolArgs, name_of};
use super::model_args::ModelArgs;
use super::serve;
use crate::terminal::{Plain, print_json};
use anyhow::{Context, Result, ensure};
use runtime::hosted::{Agent, Error, Surroundings, Told};
use runtime::model::Model;
use runtime::outbox::Outbox;
use serde_json::json;
use server::App;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

const CONVERSATION: &str = "terminal";

#[derive(clap::Args)]
#[group(id = "hosting")]
#[command(mut_arg("file", |file| file.required(true).help("The agent's rules, tools and jobs")))]
pub(super) struct Args {
    #[command(flatten)]
    serve: serve::Args,
    /// The agent's name [default: the file's stem]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    #[command(flatten)]
    tools: ToolArgs,
    /// How often it runs the watches that are due, or else lets a beat pass
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = super::common::parse_duration)]
    tick: Duration,
    /// Do not read messages from standard input, and so do not end with it
    #[arg(long)]
    no_terminal: bool,
    #[command(flatten)]
    model: ModelArgs,
    /// Another model of that provider, which the agent may try for a domain's jobs. May be repeated
    #[arg(long, value_name = "NAME")]
    route: Vec<String>,
}

pub(super) async fn run(
    Args { serve, agent, tools, tick, no_terminal, model, route }: Args,
    json: bool,
) -> Result<Status> {
    let file = serve.file.clone().context("give the agent's file")?;
    let routes = route.into_iter().map(|name| Ok((name.clone(), Arc::new(model.named(&name)?) as Arc<dyn Model>)));
    let routes = routes.collect::<Result<_>>()?;
    let (rules, name, model) = (program(&file)?, name_of(&file, agent.as_deref())?, Arc::new(model.required()?));
    let (bindings, ledger) = (tools.bindings(&file, &rules)?, serve.ledger.clone());
    ensure!(!tick.is_zero(), "--tick must be longer than 0");
    let host = async |app: Arc<App>| {
        let (seat, bindings) = (ledger.seat()?, tools.connect(&app.runtime, bindings).await?);
        let unbound: Vec<_> =
            rules.own_tools().map(|tool| tool.name.as_str()).filter(|tool| bindings.get(tool).is_none()).collect();
        ensure!(unbound.is_empty(), "nothing says how to run {}: give --tools or --servers", unbound.join(", "));
        let own = [file.clone(), PathBuf::from(&ledger.location)];
        let protected = own.iter().chain(tools.files()).filter_map(|path| path.canonicalize().ok()).collect();
        let (outbox, listener) =
            (Outbox::new(app.runtime.clone(), seat), Box::new(move |told: Told<'_>| show(&told, json)));
        let agent = app
            .runtime
            .host(&name, Surroundings { outbox, bindings, model: Some(model), routes, protected, listener })
            .await?;
        let talking = async {
            let talked = if no_terminal {
                app.closing.cancelled().await;
                Ok(())
            } else {
                talk(&agent, &app, json).await
            };
            app.closing.cancel();
            talked
        };
        tokio::join!(app.runtime.live(&agent, tick, &app.closing), talking).1
    };
    serve::run_with(serve, json, host).await
}

async fn talk(agent: &Agent, app: &App, json: bool) -> Result<()> {
    let (sender, mut lines) = mpsc::channel(1);
    // A read of standard input cannot be cancelled, so it has a thread that the process does not wait for.
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|line| sender.blocking_send(line)));
    let person = os_user();
    while let Some(line) = app.closing.run_until_cancelled(lines.recv()).await.flatten() {
        let line = line.context("cannot read standard input")?;
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            text => match agent.hear(&person, CONVERSATION, text).await {
                Ok(reply) => show(&Told::Person(&person, &reply), json),
                Err(error @ (Error::Invalid(_) | Error::Busy)) => eprintln!("error: {error}"),
                Err(error) => return Err(error.into()),
            },
        }
    }
    Ok(())
}

fn show(told: &Told<'_>, json: bool) {
    match told {
        Told::Operator(line) if json => drop(print_json(line)),
        Told::Operator(line) => eprintln!("· {}", Plain(&line.text)),
        Told::Person(person, reply) if json => drop(print_json(&json!({"to": person, "reply": reply}))),
        Told::Person(person, reply) if *person == os_user() => {
            reply.to_string().lines().for_each(|line| println!("{}", Plain(line)))
        }
        Told::Person(..) => {}
    }
}
