//! `seamgate serve`

use super::common::{LedgerArg, Status, interrupted, os_user, program};
use crate::terminal::print_json;
use anyhow::{Context, Result};
use runtime::deployment_name;
use serde_json::json;
use server::{App, Tokens};
use sprout::Program;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rules. Without them: schema checks, the governor and the ledger only
    file: Option<PathBuf>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let filter = EnvFilter::try_from_env("SEAMGATE_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    let interrupted = interrupted()?;

    let (name, program) = match &args.file {
        Some(file) => (deployment_name(file), program(file)?),
        None => ("(no rules)".to_owned(), Program::open()),
    };
    let listener =
        TcpListener::bind(&args.listen).await.with_context(|| format!("cannot listen on {}", args.listen))?;
    let runtime = args.ledger.create().await?;
    let tokens = Tokens::find(|name| args.ledger.beside(name))?;
    runtime.deploy(&name, program, &os_user()).await?;

    let app = Arc::new(App { runtime: runtime.clone(), tokens, closing: CancellationToken::new() });
    if let Some(file) = args.file {
        tokio::spawn(app.closing.clone().run_until_cancelled_owned(server::keep_deployed(runtime.clone(), file)));
    }
    let closing = app.closing.clone();
    tokio::spawn(async move {
        interrupted.await;
        closing.cancel();
    });
    announce(&listener, &app.tokens, json)?;
    server::serve(listener, app).await;
    runtime.ledger().close().await?;
    Ok(Status::Fine)
}

fn announce(listener: &TcpListener, tokens: &Tokens, json: bool) -> Result<()> {
    let url = format!("http://{}", listener.local_addr()?);
    let (operator, agent) = (&tokens.operator.source, &tokens.agent.source);
    if json {
        print_json(&json!({"listening": url, "operator_token_in": operator, "agent_key_in": agent}))?;
    } else {
        println!("Seamgate is listening on {url}\n  operator token in {operator}\n  agent key in {agent}");
    }
    Ok(())
}
