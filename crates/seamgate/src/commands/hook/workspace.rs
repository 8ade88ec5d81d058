//! What the rules need to know of this machine. Rules read no disk, so it is looked up here and recorded.

use super::super::common::{LedgerArg, OWN_FOLDER};
use anyhow::{Context, Result};
use serde_json::{Map, Value};
use shell::Place;
use shell::path::portable;
use sprout::{Program, Workspace};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};
use wire::hooks::{Hook, Moment};

/// The arguments in which hosts give a shell command or a patch, and those in which they give its directory.
const SCRIPT_ARGUMENTS: [&str; 5] = ["command", "cmd", "chars", "input", "patch"];
const DIRECTORY_ARGUMENTS: [&str; 4] = ["workdir", "dir_path", "working_directory", "cwd"];

/// The folder that the agent was opened on. It stays the same when the agent changes directory.
pub(super) fn project(hook: &Hook) -> Result<PathBuf> {
    let from_host =
        env::var(format!("{}_PROJECT_DIR", hook.host.name().to_uppercase())).ok().filter(|folder| !folder.is_empty());
    let named = from_host.or_else(|| hook.project.clone()).or_else(|| hook.directory.clone());
    std::path::absolute(named.as_deref().unwrap_or(".")).context("cannot find the project's folder")
}

/// The default ledger lies in the project, out of Git's sight.
pub(super) fn ledger(given: &LedgerArg, project: &Path) -> Result<LedgerArg> {
    if !given.is_default() || !project.is_dir() {
        return Ok(given.clone());
    }
    let ignore = project.join(OWN_FOLDER).join(".gitignore");
    if !ignore.exists() {
        let written = fs::create_dir_all(project.join(OWN_FOLDER)).and_then(|()| fs::write(&ignore, "*\n"));
        written.with_context(|| format!("cannot write {}", ignore.display()))?;
    }
    Ok(LedgerArg { location: project.join(&given.location).to_string_lossy().into_owned() })
}

/// The ledger with what lies beside it, the rule files and this program.
pub(super) fn own_files(ledger: &LedgerArg, file: Option<&Path>, program: &Program) -> Vec<PathBuf> {
    let stored = (!ledger.location.contains("://"))
        .then(|| ["", "-*", ".*"].map(|end| format!("{}{end}", ledger.location).into()));
    let sources =
        file.into_iter().flat_map(|file| program.sources().iter().map(|source| file.with_file_name(&source.name)));
    let files = stored
        .into_iter()
        .flatten()
        .chain(sources.filter(|source| source.exists()))
        .chain(super::install::own_program());
    files.filter_map(|path| std::path::absolute(path).ok()).collect()
}

/// Finds the symbolic links on the paths that the call names.
pub(super) fn survey(hook: &Hook, project: &Path, own_files: Vec<PathBuf>) -> Workspace {
    let text = |path: &Path| portable(&path.to_string_lossy());
    let links = RefCell::new(BTreeMap::new());
    let link = |path: &str| {
        // What these point to depends on the process that looks.
        let target = fs::read_link(path).ok().filter(|_| !path.starts_with("/proc/") && !path.starts_with("/dev/"))?;
        links.borrow_mut().insert(path.to_owned(), text(&target));
        Some(text(&target))
    };
    let root = Place { directory: "/", project: "/", home: "/", link: &link };
    let home = env::home_dir().map_or_else(|| Workspace::default().home, |home| root.resolve(&text(&home)));
    let project = root.resolve(&text(project));
    let directory = Place { directory: &project, ..root }.resolve(hook.directory.as_deref().unwrap_or("."));
    let guarded = own_files.iter().map(|file| root.resolve(&text(file))).collect();
    if let Moment::Before { call, .. } = &hook.moment {
        let place = Place { directory: &directory, project: &project, home: &home, link: &link };
        follow(&serde_json::from_str(&call.arguments).unwrap_or_default(), place);
    }
    Workspace { directory, project, home, links: links.into_inner(), guarded }
}

fn follow(arguments: &Map<String, Value>, place: Place) {
    let named = DIRECTORY_ARGUMENTS.iter().find_map(|name| arguments.get(*name)?.as_str());
    let place = Place { directory: &place.resolve(named.unwrap_or(".")), ..place };
    for (name, value) in arguments {
        let words: Vec<String> =
            value.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect();
        match (value.as_str(), SCRIPT_ARGUMENTS.contains(&name.as_str())) {
            (Some(script), true) => drop((shell::analyse(script, &place), shell::analyse_patch(script, &place))),
            (None, true) => drop(shell::analyse_words(&words, &place)),
            (path, false) => {
                path.into_iter().chain(words.iter().map(String::as_str)).for_each(|path| drop(place.resolve(path)))
            }
        }
    }
}
