//! `seamgate serve`

use super::appraiser_args::AppraiserArgs;
use super::common::{LedgerArg, Status, interrupted, os_user, program};
use super::gateway::GatewayArgs;
use super::keeping::UpkeepArgs;
use super::logs::LogArgs;
use super::oversight::Oversight;
use crate::terminal::print_json;
use anyhow::{Context, Result};
use runtime::{Governor, deployment_name};
use serde_json::json;
use server::gateway::Gateway;
use server::{App, Tokens};
use sprout::Program;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rules. Without them: schema checks, the governor and the ledger only
    pub(super) file: Option<PathBuf>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,
    #[command(flatten)]
    pub(super) ledger: LedgerArg,
    #[command(flatten)]
    oversight: Oversight,
    #[command(flatten)]
    upkeep: UpkeepArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    gateway: GatewayArgs,
    /// Measure conversations, but neither steer them nor stop their loops
    #[arg(long)]
    no_governor: bool,
    #[command(flatten)]
    appraiser: AppraiserArgs,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    run_with(args, json, async |app| {
        app.closing.cancelled().await;
        Ok(())
    })
    .await
}

/// Serves for as long as `beside` runs.
pub(super) async fn run_with(
    args: Args,
    json: bool,
    beside: impl AsyncFnOnce(Arc<App>) -> Result<()>,
) -> Result<Status> {
    args.logs.start()?;
    let interrupted = interrupted()?;

    let (name, program) = match &args.file {
        Some(file) => (deployment_name(file), program(file)?),
        None => ("(no rules)".to_owned(), Program::open()),
    };
    let governor = Governor { on: !args.no_governor, appraiser: args.appraiser.load().await? };
    let listener =
        TcpListener::bind(&args.listen).await.with_context(|| format!("cannot listen on {}", args.listen))?;
    let runtime = args.oversight.apply(&args.ledger.create().await?.with_governor(governor));
    let tokens = Tokens::find(|name| args.ledger.beside(name))?;
    let access = args.oversight.access(&tokens, &args.ledger)?;
    let upkeep = args.upkeep.upkeep(&args.ledger, &runtime)?;
    runtime.deploy(&name, program, &os_user()).await?;

    let gateway =
        Gateway::new(runtime.clone(), args.gateway.settings(listener.local_addr()?.ip().is_loopback())).await?;
    let app = Arc::new(App { runtime: runtime.clone(), tokens, access, gateway, closing: CancellationToken::new() });
    let last_spans = args.oversight.start(&app, &args.ledger, listener.local_addr()?).await?;
    if let Some(file) = args.file {
        tokio::spawn(app.closing.clone().run_until_cancelled_owned(server::keep_deployed(runtime.clone(), file)));
    }
    let closing = app.closing.clone();
    tokio::spawn(async move {
        interrupted.await;
        closing.cancel();
    });
    announce(&listener, &app, json)?;
    let beside = async {
        let _closes = app.closing.clone().drop_guard();
        beside(app.clone()).await
    };
    let (ran, _) = tokio::join!(beside, upkeep.during(server::serve(listener, app.clone())));
    last_spans.await;
    runtime.ledger().close().await?;
    ran.map(|()| Status::Fine)
}

fn announce(listener: &TcpListener, App { tokens, access, gateway, .. }: &App, json: bool) -> Result<()> {
    let url = format!("http://{}", listener.local_addr()?);
    let (operator, agent) = (&tokens.operator.source, &tokens.agent.source);
    if json {
        print_json(&json!({"listening": url, "operator_token_in": operator, "agent_key_in": agent}))?;
    } else {
        println!("Seamgate is listening on {url}\n  console at {url}/console");
        println!("  operator token in {operator}\n  agent key in {agent}");
        access.people.iter().for_each(|person| println!("  token of {} in {}", person.name, person.token.source));
        if gateway.settings().observe {
            println!("  observing only: the gateway records verdicts and lets every call through");
        }
    }
    Ok(())
}
