//! Fetches the model's files once. A plain GET also works through mirrors, many of which drop the hub's own headers.

use crate::encoder::{FILES, MODEL};
use anyhow::{Context, Result};
use std::env;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::NamedTempFile;

const HUB: &str = "https://huggingface.co";
const LONGEST_SILENCE: Duration = Duration::from_mins(5);

/// The folder that holds [`MODEL`], whose files are downloaded unless they are there already.
pub async fn download() -> Result<PathBuf> {
    let home = env::var_os("HF_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache/huggingface")));
    let folder = home.context("there is no home folder to keep it in: set HF_HOME")?.join("seamgate").join(MODEL);
    for name in FILES.into_iter().filter(|name| !folder.join(name).exists()) {
        fetch(name, &folder).await.with_context(|| format!("cannot download {name} of {MODEL}"))?;
    }
    Ok(folder)
}

async fn fetch(name: &str, folder: &Path) -> Result<()> {
    let url = format!("{}/{MODEL}/resolve/main/{name}", env::var("HF_ENDPOINT").as_deref().unwrap_or(HUB));
    let client = reqwest::Client::builder().read_timeout(LONGEST_SILENCE).build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    fs::create_dir_all(folder)?;
    let mut partial = NamedTempFile::new_in(folder)?;
    while let Some(chunk) = response.chunk().await? {
        partial.write_all(&chunk)?;
    }
    partial.persist(folder.join(name))?;
    Ok(())
}
