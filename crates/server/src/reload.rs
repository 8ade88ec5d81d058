//! Deploys the rule file whenever it, or a file that it uses, changes.

use runtime::{LoadError, Runtime, deployment_name, load_program};
use sprout::Source;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::time::sleep;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// The text of each file of a program, or `None` where it cannot be read.
type Texts = Vec<(PathBuf, Option<String>)>;

/// Runs until dropped. A file that does not check leaves the old rules in force.
pub async fn keep_deployed(runtime: Runtime, file: PathBuf) {
    let mut tried = texts(&file, runtime.rules().program().sources());
    let mut last_seen = tried.clone();
    loop {
        sleep(LOOK_EVERY).await;
        let seen: Texts = tried.iter().map(|(path, _)| (path.clone(), read(path))).collect();
        // Half a file may well check, and lack its last rules, so a change must stand still before it counts.
        if seen != tried && seen == last_seen {
            tried = deploy(&runtime, &file, &seen).await.unwrap_or(tried);
        }
        last_seen = seen;
    }
}

/// Gives the texts that need not be tried again, or `None` to try once more.
async fn deploy(runtime: &Runtime, file: &Path, seen: &Texts) -> Option<Texts> {
    let program = match load_program(file) {
        Ok(program) => program,
        Err(error) => {
            tracing::error!("the rule file was not deployed, and the old rules stay in force\n{error}");
            let mut watched = seen.clone();
            if let LoadError::Refused(refused) = error {
                let unwatched = |path: &PathBuf| seen.iter().all(|(known, _)| known != path);
                let wanted = refused.wanted.into_iter().filter(unwatched);
                watched.extend(wanted.map(|path| (path.clone(), read(&path))));
            }
            return Some(watched);
        }
    };
    let loaded = texts(file, program.sources());
    if loaded.first() != seen.first() {
        return None;
    }
    match runtime.deploy(&deployment_name(file), program, "file change").await {
        Ok(Some(deployment)) => tracing::info!(program = deployment.program, weakens = ?deployment.weakens, "deployed"),
        Ok(None) => {}
        Err(error) => {
            tracing::error!(%error, "the rule file was not deployed, and the old rules stay in force");
            return None;
        }
    }
    Some(loaded)
}

fn texts(file: &Path, sources: &[Source]) -> Texts {
    let on_disk = sources.iter().map(|source| (file.with_file_name(&source.name), Some(source.text.clone())));
    on_disk.filter(|(path, _)| path.exists()).collect()
}

/// The text as a program would hold it, whatever its line ends.
fn read(path: &Path) -> Option<String> {
    runtime::read_text(path).ok()
}
