//! A run's files.

use crate::journal::Journal;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// In the form that `sha256sum --check` reads.
const SUMS: &str = "SHA256SUMS";

pub(crate) struct Folder {
    path: PathBuf,
    /// Locked, so that two runs cannot pay for the same answers.
    sums: File,
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let sums = fs::create_dir_all(path)
            .and_then(|()| File::options().create(true).append(true).read(true).open(path.join(SUMS)));
        let sums = sums.with_context(|| format!("cannot write in {}", path.display()))?;
        sums.try_lock().with_context(|| format!("another run is using {}", path.display()))?;
        Ok(Self { path: path.to_owned(), sums })
    }

    /// Writes a file and lists its hash, which it gives. Once sealed, neither the file nor its content may differ.
    pub(crate) fn seal(&self, name: &str, content: &impl Serialize) -> Result<String> {
        let text = serde_json::to_string_pretty(content)?;
        let (hash, path) = (sha256(&text), self.path.join(name));
        io::Seek::rewind(&mut &self.sums)?;
        match io::read_to_string(&self.sums)?.lines().find_map(|line| line.strip_suffix(name)).map(str::trim) {
            Some(sealed) => {
                let kept = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
                ensure!(sha256(kept) == sealed, "{} was changed after it was sealed", path.display());
                ensure!(
                    hash == sealed,
                    "this run differs from the one sealed in {}: use another folder",
                    path.display()
                );
            }
            None => {
                self.write(name, &text)?;
                (&self.sums).write_all(format!("{hash}  {name}\n").as_bytes())?;
            }
        }
        Ok(hash)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path.join(name);
        let written =
            File::create(&path).and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn journal<T: Clone + Serialize + DeserializeOwned>(&self, name: &str) -> Result<Journal<T>> {
        let path = self.path.join(name);
        Journal::open(&path).with_context(|| format!("cannot use {}", path.display()))
    }
}
