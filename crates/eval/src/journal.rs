//! Answers that were paid for, a line each, so that none is asked for twice.

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

pub(crate) struct Journal<T> {
    known: BTreeMap<String, T>,
    file: Mutex<File>,
}

impl<T: Clone + Serialize + DeserializeOwned> Journal<T> {
    /// A last line that an interruption cut short is dropped.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut file = File::options().create(true).append(true).read(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        if whole < bytes.len() {
            File::options().write(true).open(path)?.set_len(whole as u64)?;
        }
        let known = serde_json::Deserializer::from_slice(&bytes[..whole]).into_iter().collect::<Result<_, _>>();
        Ok(Self { known: known.context("it is damaged")?, file: Mutex::new(file) })
    }

    /// What an earlier run got for `key`, or else what `ask` gives.
    pub(crate) async fn recall(&self, key: String, ask: impl Future<Output = Result<T>>) -> Result<T> {
        if let Some(answer) = self.known.get(&key) {
            return Ok(answer.clone());
        }
        let answer = ask.await?;
        let line = serde_json::to_string(&(key, &answer))? + "\n";
        self.file.lock().write_all(line.as_bytes()).context("cannot write the journal")?;
        Ok(answer)
    }
}
