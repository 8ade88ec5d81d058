//! An agent's store: text under keys.

use super::undo::{Logged, is_child};
use super::{Met, ordinal, refusal};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::Gate;
use std::collections::BTreeMap;

const MOST_KEY_BYTES: usize = 1 << 10;
const MOST_VALUE_BYTES: usize = 1 << 20;

/// Its id is a hash of its key, which may hold any character.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    key: String,
    value: String,
    /// The event at which it was written.
    written: u64,
    /// The task that wrote it, if a saga could undo that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by: Option<String>,
}

impl Row for Entry {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "store";
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Write {
    pub(super) key: String,
    pub(super) was: Option<Entry>,
    /// As in [`Entry`].
    pub(super) by: Option<String>,
    #[serde(default)]
    deleted: bool,
}

impl Step<'_> {
    pub(crate) fn store_get(&mut self, key: &str) -> Result<Option<String>, Halt> {
        Ok(self.rows.get::<Entry>(&crate::digest(&[key]))?.map(|entry| entry.value.clone()))
    }

    pub(super) fn store_set(&mut self, task: &str, key: String, value: Option<String>) -> Result<Met<()>, Halt> {
        if key.len() > MOST_KEY_BYTES || value.as_ref().is_some_and(|value| value.len() > MOST_VALUE_BYTES) {
            return Ok(refusal(
                Gate::Limit,
                "store-size",
                "The store takes keys of up to 1 KiB and values of up to 1 MiB",
            ));
        }
        self.store_write(&ordinal(self.seq()), task, key, value).map(Ok)
    }

    /// A checkpoint needs only the first of the writes that follow it, and a saga the first of a run by one task.
    fn store_write(&mut self, entry: &str, task: &str, key: String, value: Option<String>) -> Result<(), Halt> {
        let (checkpoint, by) = (self.latest_checkpoint()?, is_child(task).then(|| task.to_owned()));
        if checkpoint.is_some() || by.is_some() {
            let (was, deleted) = (self.rows.get::<Entry>(&crate::digest(&[&key]))?, value.is_none());
            let is_logged = |was: &Entry| {
                checkpoint.is_none_or(|checkpoint| was.written > checkpoint)
                    && (by.is_none() || was.by == by && !deleted)
            };
            if !was.as_deref().is_some_and(is_logged) {
                let write = Write { key: key.clone(), was: was.as_deref().cloned(), by: by.clone(), deleted };
                self.rows.put(entry, Logged::Write(write));
            }
        }
        self.store_put_back(&key, value.map(|value| Entry { key: key.clone(), value, written: self.seq(), by }));
        Ok(())
    }

    /// Has `task` take back `writes`, which come newest first. What another task has written since then stays.
    pub(super) fn store_undo<'w>(&mut self, task: &str, writes: impl Iterator<Item = &'w Write>) -> Result<(), Halt> {
        let mut earlier = BTreeMap::<&str, Option<&Entry>>::new();
        for Write { key, was, by, deleted } in writes {
            let stored = self.rows.get::<Entry>(&crate::digest(&[key]))?;
            let present = earlier.get(key.as_str()).copied().unwrap_or(stored.as_deref());
            if present.map_or(*deleted, |present| present.by == *by && !deleted) {
                earlier.insert(key, was.as_ref());
            }
        }
        earlier.into_iter().enumerate().try_for_each(|(nth, (key, was))| {
            let entry = format!("{}/{nth}", ordinal(self.seq()));
            self.store_write(&entry, task, key.to_owned(), was.map(|was| was.value.clone()))
        })
    }

    pub(super) fn store_put_back(&mut self, key: &str, entry: Option<Entry>) {
        self.rows.put_in(Scope::Conversation, &crate::digest(&[key]), entry);
    }
}
