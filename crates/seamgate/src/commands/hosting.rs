//! What `run`, `start` and `work` share: a program, its tools and its model, ready to run.

use super::common::{LedgerArg, interrupted, os_user};
use super::mcp::launches_in;
use super::model_args::ModelArgs;
use crate::terminal::Plain;
use anyhow::{Result, anyhow, bail};
use kernel::Conversation;
use kernel::agent::DEFAULT_DESTRUCTION_LIMIT;
use mcp::Servers;
use runtime::agent::{Host, InvalidInput, named};
use runtime::deployment_name;
use runtime::model::Model;
use runtime::outbox::{Bindings, Outbox};
use server::mcp::Catalog;
use sprout::Program;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const MCP_TIMEOUT: Duration = Duration::from_secs(10 * 60);

#[derive(clap::Args)]
pub(super) struct ToolArgs {
    /// Where the program's tools are bound [default: NAME.tools.toml beside NAME.sprout]
    #[arg(long, value_name = "PATH")]
    tools: Option<PathBuf>,
    /// Call the tools of the MCP servers in this `mcpServers` file
    #[arg(long, value_name = "FILE")]
    servers: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct HostArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// The most destructive effects that enacted code may have in an hour, for each agent
    #[arg(long, value_name = "N", default_value_t = DEFAULT_DESTRUCTION_LIMIT)]
    destruction_limit: u32,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl HostArgs {
    /// Deploys the program. The first Ctrl-C lets the effects under way finish, and the second does not wait.
    pub(super) async fn host(&self, file: &Path, program: Program) -> Result<Host> {
        let bindings = self.tools.bindings(file, &program)?;
        let model = self.model.client()?.map(|client| Arc::new(client) as Arc<dyn Model>);
        let runtime = self.ledger.create().await?;
        let seat = self.ledger.seat()?;
        let deployed = runtime.deploy(&deployment_name(file), program, &os_user()).await?;
        deployed.iter().flat_map(|deployed| &deployed.weakens).for_each(|how| eprintln!("note: {}", Plain(how)));
        let bindings = self.tools.connect(&runtime, bindings).await?;

        let host =
            Host::new(Outbox::new(runtime, seat), bindings, model).with_destruction_limit(self.destruction_limit);
        let (closing, first) = (host.closing().clone(), interrupted()?);
        tokio::spawn(async move {
            first.await;
            closing.cancel();
            if let Ok(second) = interrupted() {
                second.await;
                std::process::exit(super::common::Status::CouldNotRun as i32);
            }
        });
        Ok(host)
    }
}

impl ToolArgs {
    /// Adds the tools of the MCP servers.
    pub(super) async fn connect(&self, runtime: &runtime::Runtime, bindings: Bindings) -> Result<Bindings> {
        let Some(servers) = &self.servers else { return Ok(bindings) };
        let catalog = Catalog::new(runtime.clone(), Servers::connect(launches_in(servers)?).await?, MCP_TIMEOUT);
        Arc::new(catalog).bind(bindings).await.map_err(|cause| anyhow!(cause))
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.tools.iter().chain(&self.servers)
    }

    pub(super) fn bindings(&self, file: &Path, program: &Program) -> Result<Bindings> {
        let usual = || Some(file.with_extension("tools.toml")).filter(|path| path.exists());
        let Some(path) = self.tools.clone().or_else(usual) else { return Ok(Bindings::default()) };
        let bindings = Bindings::load(&path)?;
        if let Some(stray) = bindings.tools().find(|tool| program.tool(tool).is_none_or(|tool| tool.hosted)) {
            bail!("{} binds `{stray}`, which is not an outside tool of {}", path.display(), file.display());
        }
        Ok(bindings)
    }
}

pub(super) fn agent(name: &str) -> Result<Conversation> {
    Ok(named(InvalidInput::check_name("an agent's name", name)?))
}

/// An agent is named after its file unless it is given a name.
pub(super) fn name_of(file: &Path, name: Option<&str>) -> Result<String> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    Ok(InvalidInput::check_name("an agent's name", name.unwrap_or(&stem))?.to_owned())
}

pub(super) fn agent_of(file: &Path, name: Option<&str>) -> Result<Conversation> {
    Ok(named(&name_of(file, name)?))
}

pub(super) fn no_such_agent(name: &str) -> anyhow::Error {
    anyhow!("no agent is named {name:?}; `seamgate programs list` shows them")
}
