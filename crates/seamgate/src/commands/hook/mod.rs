//! `seamgate hook`
//!
//! Every host runs the tool anyway if its hook times out or exits with 1. So whatever goes wrong here ends, in good
//! time, in status 2 with a reason on standard error, which all of them take for a denial.

mod install;
mod judge;
mod workspace;

use super::common::{LedgerArg, Status, os_user, parse_duration, program};
use anyhow::{Context, Result, anyhow, ensure};
use futures_util::FutureExt;
use kernel::Conversation;
use runtime::deployment_name;
use sprout::Program;
use std::io::{self, Read, Write};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use wire::hooks::{Answer, Host, Moment};

const MOST_INPUT_BYTES: u64 = 64 << 20;
const SHIPPED_RULES: &str = "std/coding";
const FAILURE: &str = "Seamgate could not check this, so it must not go ahead";

#[derive(clap::Args)]
pub(super) struct Args {
    /// claude, codex, cursor or gemini
    host: Host,
    /// The rules. Without them, the shipped coding rules
    file: Option<PathBuf>,
    /// Add this hook to the host's settings for the project in the current folder
    #[arg(long, group = "setup")]
    install: bool,
    /// Take it out of them
    #[arg(long, group = "setup")]
    uninstall: bool,
    /// Change the settings in your home folder, which cover every project
    #[arg(long, requires = "setup")]
    user: bool,
    /// Deny the call if deciding takes longer than this
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    deadline: Duration,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    if args.install || args.uninstall {
        return install::run(&args, json);
    }
    let _in_time = keep_deadline(args.deadline).context(FAILURE)?;
    let answered = AssertUnwindSafe(answer(&args)).catch_unwind().await;
    // The cause is kept as text, since a broken pipe is otherwise taken for a reader that has had enough.
    answered.unwrap_or_else(|_| Err(anyhow!("it panicked"))).map_err(|cause| anyhow!("{FAILURE}: {cause:#}"))?;
    Ok(Status::Fine)
}

/// Ends the process unless the result is dropped first. It is a thread, so that no blocked read can hold it up.
fn keep_deadline(deadline: Duration) -> io::Result<mpsc::Sender<()>> {
    let (in_time, finished) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        if finished.recv_timeout(deadline) == Err(RecvTimeoutError::Timeout) {
            let _nobody_to_tell = writeln!(io::stderr(), "error: {FAILURE}: there was no verdict within {deadline:?}");
            std::process::exit(Status::CouldNotRun as i32);
        }
    })?;
    Ok(in_time)
}

async fn answer(args: &Args) -> Result<()> {
    let mut input = String::new();
    io::stdin().take(MOST_INPUT_BYTES + 1).read_to_string(&mut input).context("cannot read standard input")?;
    ensure!(input.len() as u64 <= MOST_INPUT_BYTES, "the input is over {} MiB", MOST_INPUT_BYTES >> 20);
    let hook = args.host.read(&input).context("the input is not what the host should send")?;
    if hook.moment == Moment::Other {
        return Ok(io::stdout().write_all(hook.reply(&Answer::Pass).as_bytes())?);
    }
    let project = workspace::project(&hook)?;
    let ledger = workspace::ledger(&args.ledger, &project)?;
    // The ledger opens on another thread while the rules compile on this one.
    let (runtime, rules) = tokio::join!(ledger.create(), async { rules(args.file.as_deref()) });
    let ((name, program), runtime) = (rules?, runtime?);
    let workspace = workspace::survey(&hook, &project, workspace::own_files(&ledger, args.file.as_deref(), &program));
    runtime.deploy(&name, program, &os_user()).await?;
    let conversation = Conversation::new(hook.host.name(), &hook.session);
    let approve = approving_command(&ledger)?;
    let answer = runtime.transact(&conversation, |step| judge::take(step, &hook, &workspace, &approve)).await?;
    io::stdout().write_all(hook.reply(&answer).as_bytes())?;
    Ok(runtime.ledger().close().await?)
}

/// It must work from any folder. A URL is left out, since it may hold a password and the model reads this.
fn approving_command(ledger: &LedgerArg) -> Result<String> {
    if ledger.location.contains("://") {
        return Ok("seamgate approvals approve".into());
    }
    let path = std::path::absolute(&ledger.location)?;
    Ok(format!("seamgate approvals approve --ledger {}", install::quoted(&path.to_string_lossy())))
}

fn rules(file: Option<&Path>) -> Result<(String, Program)> {
    let Some(file) = file else {
        let shipped =
            sprout::compile("hook.sprout", &format!("use {SHIPPED_RULES}\n"), &mut |_, _| Err("no files".into()));
        return Ok((
            SHIPPED_RULES.into(),
            shipped.map_err(|unmet| anyhow!("the shipped rules do not check: {unmet:?}"))?,
        ));
    };
    Ok((deployment_name(file), program(file)?))
}
