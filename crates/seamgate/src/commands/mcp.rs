//! `seamgate mcp`

use super::common::{LedgerArg, Status, interrupted, os_user, parse_duration, program};
use super::keeping::UpkeepArgs;
use super::logs::LogArgs;
use crate::terminal::print_json;
use anyhow::{Context, Result, anyhow, ensure};
use kernel::agent::DEFAULT_DESTRUCTION_LIMIT;
use mcp::{Front, Launch, Route, Servers};
use runtime::deployment_name;
use runtime::outbox::Outbox;
use serde_json::json;
use server::Tokens;
use server::mcp::{Catalog, Gateway, Settings};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// The name of a server that the command line gives.
const ONLY_SERVER: &str = "server";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rules
    file: PathBuf,
    #[command(flatten)]
    source: Source,
    /// Also offer `enact`, through which a model sends a whole Sprout plan over the tools
    #[arg(long)]
    code_mode: bool,
    /// The most destructive calls that a conversation's plans may make in an hour
    #[arg(long, value_name = "N", default_value_t = DEFAULT_DESTRUCTION_LIMIT, requires = "code_mode")]
    destruction_limit: u32,
    /// Serve streamable HTTP at /mcp on this address, in place of standard input and output
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Carry on this conversation, with its facts, limits and approvals, in place of a new one
    #[arg(long, value_name = "NAME")]
    conversation: Option<String>,
    /// How long a held call waits for a person before the model is told
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    hold_wait: Duration,
    /// After this long a call is given up, and its outcome is unknown
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    ledger: LedgerArg,
    #[command(flatten)]
    upkeep: UpkeepArgs,
    #[command(flatten)]
    logs: LogArgs,
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub(super) struct Source {
    /// The MCP servers in this `mcpServers` file, whose tools are then named SERVER__TOOL if there are several
    #[arg(long, value_name = "FILE")]
    servers: Option<PathBuf>,
    /// The MCP server at this URL
    #[arg(long)]
    url: Option<String>,
    /// The command that starts an MCP server
    #[arg(last = true)]
    command: Vec<String>,
}

impl Source {
    pub(super) fn launches(self) -> Result<Vec<Launch>> {
        let route = match (self.servers, self.url, self.command.as_slice()) {
            (Some(file), ..) => return launches_in(&file),
            (_, Some(url), _) => Route::Url { url, headers: BTreeMap::new() },
            (.., [program, arguments @ ..]) => Route::Command {
                program: program.clone(),
                arguments: arguments.to_vec(),
                environment: BTreeMap::new(),
                directory: None,
            },
            (None, None, []) => return Ok(Vec::new()),
        };
        Ok(vec![Launch { name: ONLY_SERVER.into(), route }])
    }
}

pub(super) fn launches_in(file: &Path) -> Result<Vec<Launch>> {
    let read = || Ok::<_, anyhow::Error>(Launch::from_settings(&runtime::read_text(file)?)?);
    read().with_context(|| format!("cannot use {}", file.display()))
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    args.logs.start()?;
    let (program, launches) = (program(&args.file)?, args.source.launches()?);
    ensure!(!launches.is_empty(), "give the server's command after --, or --url, or --servers");
    let runtime = args.ledger.create().await?;
    let upkeep = args.upkeep.upkeep(&args.ledger, &runtime)?;
    runtime.deploy(&deployment_name(&args.file), program, &os_user()).await?;
    let catalog = Arc::new(Catalog::new(runtime.clone(), Servers::connect(launches).await?, args.timeout));
    let settings = Settings {
        conversation: args.conversation,
        hold_wait: args.hold_wait,
        code_mode: args.code_mode,
        destruction_limit: args.destruction_limit,
    };
    let gateway = Gateway::open(Outbox::new(runtime.clone(), args.ledger.seat()?), catalog.clone(), settings).await;
    let front = Front::new(catalog.servers().clone(), Arc::new(gateway.map_err(|cause| anyhow!(cause))?));

    let (interrupted, closing) = (interrupted()?, CancellationToken::new());
    tokio::spawn(closing.clone().run_until_cancelled_owned(server::keep_deployed(runtime.clone(), args.file)));
    tokio::spawn(closing.clone().run_until_cancelled_owned(catalog.clone().announce_changes()));
    let cancels = closing.clone().drop_guard();
    tokio::spawn(async move {
        interrupted.await;
        drop(cancels);
    });
    let serving = async {
        let served = match &args.listen {
            Some(address) => listen(address, &front, &args.ledger, closing.clone(), json).await,
            None => front.serve_stdio(closing.clone()).await.map_err(Into::into),
        };
        closing.cancel();
        catalog.servers().close().await;
        front.drain().await;
        served
    };
    let served = upkeep.during(serving).await;
    runtime.ledger().close().await?;
    served.map(|()| Status::Fine)
}

async fn listen(
    address: &str,
    front: &Front,
    ledger: &LedgerArg,
    closing: CancellationToken,
    json: bool,
) -> Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let tokens = Tokens::find(|name| ledger.beside(name))?;
    let (url, key) = (format!("http://{}/mcp", listener.local_addr()?), &tokens.agent.source);
    if json {
        print_json(&json!({"listening": url, "agent_key_in": key}))?;
    } else {
        println!("Seamgate is serving MCP at {url}\n  agent key in {key}");
    }
    server::mcp::serve(listener, front, tokens, closing).await;
    Ok(())
}
