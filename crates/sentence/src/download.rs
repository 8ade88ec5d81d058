//! Fetches the model's files once. A plain GET also works through mirrors, many of which drop the hub's own headers.

use crate::MODEL;
use anyhow::{Context, Result};
use std::env;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;
use tempfile::NamedTempFile;

const HUB: &str = "https://huggingface.co";
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

/// The path of a file of the model, which is downloaded unless it is there already.
pub(crate) fn cached(name: &str) -> Result<PathBuf> {
    let home = env::var_os("HF_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache/huggingface")));
    let folder = home.context("there is no home folder to keep it in: set HF_HOME")?.join("seamgate").join(MODEL);
    let path = folder.join(name);
    if !path.exists() {
        let url = format!("{}/{MODEL}/resolve/main/{name}", env::var("HF_ENDPOINT").as_deref().unwrap_or(HUB));
        let response =
            ureq::builder().try_proxy_from_env(true).timeout_read(LONGEST_SILENCE).build().get(&url).call()?;
        fs::create_dir_all(&folder)?;
        let mut partial = NamedTempFile::new_in(&folder)?;
        io::copy(&mut response.into_reader(), &mut partial)?;
        partial.persist(&path)?;
    }
    Ok(path)
}
