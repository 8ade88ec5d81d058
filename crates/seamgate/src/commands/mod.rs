//! The command line. Each command is a file with its `Args` and a `run`.

mod agent;
mod agents;
mod appraise;
mod appraiser_args;
mod approvals;
mod archive;
mod audit;
mod backtest;
mod certify;
mod check;
mod checkpoint;
mod common;
mod completions;
mod config;
mod diverge;
mod draft;
mod effects;
mod endpoint;
mod erase;
mod eval;
mod explain;
mod files;
mod fmt;
mod gateway;
mod guide;
mod hook;
mod hosting;
mod init;
mod keeping;
mod logs;
mod lsp;
mod mcp;
mod model_args;
mod oversight;
mod pins;
mod programs;
mod promote;
mod replay;
mod report;
mod retention;
mod run;
mod send;
mod serve;
mod simulate;
mod space;
mod stop;
mod test;
mod verify;
mod work;

use crate::terminal::Plain;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use common::{LedgerArg, Status};
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

/// The model proposes, deterministic code decides, a ledger remembers.
///
/// Exit status: 0 fine; 1 something was refused, held or does not verify; 2 the command could not run.
#[derive(Parser)]
#[command(name = "seamgate", version)]
struct Cli {
    /// Print JSON for scripts
    #[arg(long, global = true)]
    json: bool,
    /// Read settings from this file instead of seamgate.toml
    #[arg(long, global = true, value_name = "PATH", env = "SEAMGATE_CONFIG")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Draft a rule file from tool definitions, transcripts, an MCP server or a ledger
    Init(init::Args),
    /// Have a model turn a written policy into rules, for you to review
    Draft(draft::Args),
    /// Print a script that completes commands in your shell
    Completions(completions::Args),
    /// Play the scenarios written beside the rules
    Test(test::Args),
    /// Check a Sprout program
    Check(check::Args),
    /// Lay Sprout programs out in the standard way
    Fmt(fmt::Args),
    /// Run the language server for an editor
    Lsp(lsp::Args),
    /// Judge recorded conversations
    Audit(audit::Args),
    /// Show what the governor makes of each turn of a user's
    Appraise(appraise::Args),
    /// Measure what the governor does to a model
    Eval(eval::Args),
    /// Run a cycle of a program, durably
    Run(Box<run::Args>),
    /// Start an agent of a program for each line of a file
    Start(work::StartArgs),
    /// Run a program's agents as they fall due
    Work(Box<work::WorkArgs>),
    /// Send an event to an agent
    Send(send::SendArgs),
    /// Signal the context that an agent's deferred batches wait for
    Signal(send::SignalArgs),
    /// Look at the agents of programs, and act on them
    Programs(programs::Args),
    /// Host an agent that talks, sets its own goals and learns
    Agent(Box<agent::Args>),
    /// Look at a hosted agent, and give it orders
    Agents(agents::Args),
    /// Test every mechanism of a stage, and record the certificate
    Certify(certify::Args),
    /// Watch a hosted agent earn its stages in a simulated world
    Simulate(simulate::Args),
    /// Print a short guide to Sprout, for a model's prompt
    Guide(guide::Args),
    /// List and settle effects whose outcome is unknown
    Effects(effects::Args),
    /// Run the gateway, the HTTP API and the console
    Serve(Box<serve::Args>),
    /// Guard MCP servers
    Mcp(Box<mcp::Args>),
    /// List and accept MCP tool definitions that have changed
    Pins(pins::Args),
    /// Guard a coding agent, as its hook
    Hook(hook::Args),
    /// Show why a verdict fell
    Explain(explain::Args),
    /// Check the ledger's chains, bodies and signed checkpoints
    Verify(verify::Args),
    /// Recompute every verdict and all derived state, and report any difference
    Replay(LedgerArg),
    /// Judge stored traffic by other rules
    Backtest(backtest::Args),
    /// Send recorded requests to another model or prompt, and see where the answers part
    Diverge(diverge::Args),
    /// Write a page on reliability over time, repairs and tokens
    Report(report::Args),
    /// Sign the ledger as it stands, and export checkpoints
    Checkpoint(checkpoint::Args),
    /// Show the ledger's size, the room left, and what is not yet signed
    Status(LedgerArg),
    /// Copy the ledger to a SQLite file while it is in use
    Backup(archive::Args),
    /// Write the ledger as JSON Lines
    Export(archive::Args),
    /// Load an export into an empty ledger
    Import(archive::Args),
    /// Remove conversations' text for good
    Erase(erase::Args),
    /// Remove what is older than you keep
    Retention(retention::Args),
    /// Rewrite the ledger, to return free space to the disk
    Compact(LedgerArg),
    /// List and answer held calls
    #[command(subcommand)]
    Approvals(approvals::Args),
    /// Refuse every call from the next decision on, or those of one conversation, caller or tool
    Stop(stop::StopArgs),
    /// Lift a stop
    Resume(stop::ResumeArgs),
}

impl Command {
    async fn run(self, json: bool) -> anyhow::Result<Status> {
        match self {
            Self::Init(args) => init::run(args, json).await,
            Self::Draft(args) => draft::run(args, json).await,
            Self::Completions(args) => completions::run(args),
            Self::Test(args) => test::run(args, json),
            Self::Check(args) => check::run(args, json),
            Self::Fmt(args) => fmt::run(args, json),
            Self::Lsp(args) => lsp::run(args),
            Self::Eval(args) => eval::run(args, json).await,
            Self::Appraise(args) => appraise::run(args, json).await,
            Self::Audit(args) => audit::run(args, json),
            Self::Run(args) => run::run(*args, json).await,
            Self::Start(args) => work::start(args, json).await,
            Self::Work(args) => work::work(*args, json).await,
            Self::Send(args) => send::send(args, json).await,
            Self::Signal(args) => send::signal(args, json).await,
            Self::Agent(args) => agent::run(*args, json).await,
            Self::Agents(args) => agents::run(args, json).await,
            Self::Certify(args) => certify::run(args, json).await,
            Self::Simulate(args) => simulate::run(args, json).await,
            Self::Programs(args) => programs::run(args, json).await,
            Self::Guide(args) => guide::run(args, json),
            Self::Effects(args) => effects::run(args, json).await,
            Self::Serve(args) => serve::run(*args, json).await,
            Self::Mcp(args) => mcp::run(*args, json).await,
            Self::Pins(args) => pins::run(args, json).await,
            Self::Hook(args) => hook::run(args, json).await,
            Self::Explain(args) => explain::run(args, json).await,
            Self::Verify(args) => verify::run(args, json).await,
            Self::Replay(ledger) => replay::run(ledger, json).await,
            Self::Backtest(args) => backtest::run(args, json).await,
            Self::Diverge(args) => diverge::run(args, json).await,
            Self::Report(args) => report::run(args, json).await,
            Self::Checkpoint(args) => checkpoint::run(args, json).await,
            Self::Status(ledger) => space::status(ledger, json).await,
            Self::Backup(args) => archive::backup(args, json).await,
            Self::Export(args) => archive::export(args, json).await,
            Self::Import(args) => archive::import(args, json).await,
            Self::Erase(args) => erase::run(args, json).await,
            Self::Retention(args) => retention::run(args, json).await,
            Self::Compact(ledger) => space::compact(ledger, json).await,
            Self::Approvals(args) => approvals::run(args, json).await,
            Self::Stop(args) => stop::stop(args, json).await,
            Self::Resume(args) => stop::resume(args, json).await,
        }
    }

    /// Short commands start faster without a pool of threads, and one core has no use for it.
    fn executor(&self) -> io::Result<tokio::runtime::Runtime> {
        let pooled = matches!(self, Self::Serve(_) | Self::Work(_)) && std::thread::available_parallelism()?.get() > 1;
        let builder = if pooled {
            tokio::runtime::Builder::new_multi_thread
        } else {
            tokio::runtime::Builder::new_current_thread
        };
        builder().enable_all().build()
    }
}

/// Runs the `seamgate` command with these arguments, the program's name first, and gives its exit status.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { json, command, .. } = match parse(&arguments.into_iter().collect::<Vec<_>>()) {
        Ok(cli) => cli,
        Err(status) => return status as u8,
    };
    let ran = command.executor().map_err(anyhow::Error::from).and_then(|executor| executor.block_on(command.run(json)));
    ran.unwrap_or_else(|error| report(&error)) as u8
}

/// The ledger that a command without `--ledger` would use here, by the environment and `seamgate.toml`.
pub fn default_ledger() -> anyhow::Result<String> {
    let arguments = ["seamgate", "status"].map(OsString::from);
    let matches = config::configure(Cli::command(), &arguments)?.0.try_get_matches_from(&arguments)?;
    let status = matches.subcommand_matches("status").unwrap_or(&matches);
    Ok(common::LedgerArg::from_arg_matches(status)?.location)
}

/// An error has been shown already, or the help that was asked for.
fn parse(arguments: &[OsString]) -> Result<Cli, Status> {
    let (command, settings) = config::configure(Cli::command(), arguments).map_err(|error| report(&error))?;
    command.try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches)).map_err(|usage| {
        let failed = usage.print().is_err() || usage.use_stderr();
        if let (Some(file), ErrorKind::InvalidValue | ErrorKind::ValueValidation) = (settings, usage.kind()) {
            eprintln!("The value may come from {}.", Plain(&file.to_string_lossy()));
        }
        if failed { Status::CouldNotRun } else { Status::Fine }
    })
}

fn report(error: &anyhow::Error) -> Status {
    // Whoever was reading, such as `head`, has all that it wanted.
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        let lines: Vec<String> = format!("{error:#}").lines().map(|line| Plain(line).to_string()).collect();
        eprintln!("error: {}", lines.join("\n"));
    }
    Status::CouldNotRun
}
