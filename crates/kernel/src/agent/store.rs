//! An agent's store: text under keys.

use super::{Met, refusal};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::Gate;

const MOST_KEY_BYTES: usize = 1 << 10;
const MOST_VALUE_BYTES: usize = 1 << 20;

/// Its id is a hash of its key, which may hold any character.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    key: String,
    value: String,
    /// The event at which it was written.
    written: u64,
}

impl Row for Entry {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "store";
}

impl Step<'_> {
    pub fn store_get(&mut self, key: &str) -> Result<Option<String>, Halt> {
        Ok(self.rows.get::<Entry>(&crate::digest(&[key]))?.map(|entry| entry.value.clone()))
    }

    pub(super) fn store_set(&mut self, key: String, value: Option<String>) -> Result<Met<()>, Halt> {
        if key.len() > MOST_KEY_BYTES || value.as_ref().is_some_and(|value| value.len() > MOST_VALUE_BYTES) {
            return Ok(refusal(
                Gate::Limit,
                "store-size",
                "The store takes keys of up to 1 KiB and values of up to 1 MiB",
            ));
        }
        if let Some(checkpoint) = self.latest_checkpoint()? {
            // A checkpoint needs only the first of the writes that follow it.
            let was = self.rows.get::<Entry>(&crate::digest(&[&key]))?;
            if was.as_ref().is_none_or(|was| was.written <= checkpoint) {
                self.log_write(&key, was.as_deref().cloned());
            }
        }
        self.store_put_back(&key, value.map(|value| Entry { key: key.clone(), value, written: self.seq() }));
        Ok(Ok(()))
    }

    pub(super) fn store_put_back(&mut self, key: &str, entry: Option<Entry>) {
        self.rows.put_in(Scope::Conversation, &crate::digest(&[key]), entry);
    }
}
