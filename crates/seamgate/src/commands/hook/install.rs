//! Puts the hook into a host's settings, or takes it out.

use super::super::common::Status;
use super::super::files::replace;
use super::{Args, rules};
use crate::terminal::print_json;
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use wire::hooks::{Host, Installation};

/// The host waits this much longer than the hook's own deadline, so that the hook is the first to give up.
const MARGIN_SECONDS: u32 = 20;

/// Where Seamgate runs inside an interpreter, the variable names the script that starts it.
pub(super) fn own_program() -> Option<PathBuf> {
    env::var_os("SEAMGATE_COMMAND").map(PathBuf::from).or_else(|| env::current_exe().ok())
}

pub(super) fn run(args: &Args, json: bool) -> Result<Status> {
    let folder = if args.user { env::home_dir().context("there is no home folder")? } else { env::current_dir()? };
    let path = folder.join(args.host.settings_file());
    let before = match fs::File::open(&path).and_then(runtime::text_as_saved) {
        Err(missing) if missing.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let after = if args.install {
        let timeout_seconds = u32::try_from(args.deadline.as_secs()).unwrap_or(u32::MAX).saturating_add(MARGIN_SECONDS);
        args.host.install(&before, Installation { command: &command(args)?, timeout_seconds })
    } else if before.trim().is_empty() {
        Ok(before.clone())
    } else {
        args.host.uninstall(&before)
    };
    let after = after.with_context(|| format!("{} was left as it is", path.display()))?;
    let changed = after != before;
    if changed {
        replace(&path, &after).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if json {
        print_json(&json!({"settings": path, "installed": args.install, "changed": changed}))?;
    } else {
        report(args, &path, changed);
    }
    Ok(Status::Fine)
}

fn report(args: &Args, path: &Path, changed: bool) {
    let done = match (args.install, changed) {
        (true, true) => "Added the hook to",
        (true, false) => "The hook is already in",
        (false, true) => "Removed the hook from",
        (false, false) => "There is no Seamgate hook in",
    };
    println!("{done} {}", path.display());
    if args.install && args.host == Host::Codex {
        println!("Codex runs it only once you have trusted it: type /hooks there.");
    }
}

/// A hook that cannot start lets every call through on some hosts, so the program and the rules are tried first.
fn command(args: &Args) -> Result<String> {
    rules(args.file.as_deref())?;
    let program = std::path::absolute(own_program().context("cannot find this program's path")?)?;
    let version = Command::new(&program).arg("--version").output();
    let runs = version.is_ok_and(|ran| ran.status.success() && ran.stdout.starts_with(b"seamgate "));
    ensure!(runs, "{} does not run as Seamgate, so nothing was installed", program.display());

    let text = |path: &Path| {
        Ok::<_, anyhow::Error>(std::path::absolute(path)?.to_str().context("a path is not UTF-8")?.to_owned())
    };
    let mut words = vec![text(&program)?, "hook".into(), args.host.to_string()];
    words.extend(args.file.as_deref().map(text).transpose()?);
    words.extend(["--deadline".into(), format!("{}ms", args.deadline.as_millis())]);
    let ledger = &args.ledger.location;
    // A URL may hold a password, and settings are often committed.
    ensure!(!ledger.contains("://"), "leave the ledger's URL out here, and set SEAMGATE_LEDGER where the agent runs");
    if !args.ledger.is_default() {
        words.extend(["--ledger".into(), text(Path::new(ledger))?]);
    }
    // A shell gives 127 for a program that has since moved, which hosts would not take for a denial.
    Ok(format!("{} || exit 2", words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")))
}

pub(super) fn quoted(word: &str) -> String {
    let plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
