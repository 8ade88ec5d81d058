//! An agent's store: text under keys.

use super::undo::{Logged, is_child};
use super::{Met, ordinal, refusal};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::Gate;
use std::collections::BTreeMap;
use std::sync::Arc;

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
        self.log_write(&ordinal(self.seq()), task, &key, value.is_none())?;
        let by = is_child(task).then(|| task.to_owned());
        self.store_put_back(&key, value.map(|value| Entry { key: key.clone(), value, written: self.seq(), by }));
        Ok(Ok(()))
    }

    /// A checkpoint needs only the first of the writes that follow it, and a saga the first of a run by one task.
    fn log_write(&mut self, entry: &str, task: &str, key: &str, deleted: bool) -> Result<(), Halt> {
        let (checkpoint, by) = (self.latest_checkpoint()?, is_child(task).then(|| task.to_owned()));
        if checkpoint.is_some() || by.is_some() {
            let was = self.rows.get::<Entry>(&crate::digest(&[key]))?;
            let is_logged = |was: &Entry| {
                checkpoint.is_none_or(|checkpoint| was.written > checkpoint)
                    && (by.is_none() || was.by == by && !deleted)
            };
            if !was.as_deref().is_some_and(is_logged) {
                let write = Write { key: key.to_owned(), was: was.as_deref().cloned(), by, deleted };
                self.rows.put(entry, Logged::Write(write));
            }
        }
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
        for (nth, (key, was)) in earlier.into_iter().enumerate() {
            self.log_write(&format!("{}/{nth}", ordinal(self.seq())), task, key, was.is_none())?;
            // It keeps its writer, whose own saga may yet fail.
            self.store_put_back(key, was.map(|was| Entry { written: self.seq(), ..was.clone() }));
        }
        Ok(())
    }

    /// Undoing another task's later write would bring back one of theirs, so it is given what was there before them.
    pub(super) fn store_unlink(&mut self, log: &[(String, Arc<Logged>)], is_theirs: impl Fn(&str) -> bool) {
        let theirs = |by: &Option<String>| by.as_deref().is_some_and(&is_theirs);
        let mut before = BTreeMap::<&str, (Option<Entry>, bool)>::new();
        for (id, logged) in log.iter().rev() {
            let Logged::Write(write) = &**logged else { continue };
            let covered = before
                .remove(write.key.as_str())
                .filter(|(_, deleted)| write.was.as_ref().map_or(*deleted, |was| theirs(&was.by)));
            if theirs(&write.by) {
                let was = covered.map_or_else(|| write.was.clone(), |(was, _)| was);
                before.insert(&write.key, (was, write.deleted));
            } else if let Some((was, _)) = covered {
                self.rows.put(id, Logged::Write(Write { was, ..write.clone() }));
            }
        }
    }

    pub(super) fn store_put_back(&mut self, key: &str, entry: Option<Entry>) {
        self.rows.put_in(Scope::Conversation, &crate::digest(&[key]), entry);
    }
}
