//! State that lives only in memory, for judging recordings: `audit`, `replay` and `backtest`.

use crate::event::{Entry, Recorded};
use crate::input::{Conversation, Millis};
use crate::rows::{Halt, Key, Rows, Stored, Versioned};
use crate::rules::Rules;
use crate::scratch::under;
use crate::step::{Change, Step};
use sprout::Vm;
use std::collections::BTreeMap;

/// One conversation's state.
#[derive(Clone, Default)]
pub struct Thread {
    pub seq: u64,
    /// Whether its content was ever erased.
    pub erased: bool,
    pub rows: BTreeMap<Key, Stored>,
    /// Its events, which only a change of rules needs. Without them such a step halts with [`Halt::NeedsHistory`].
    pub history: Option<Vec<Recorded>>,
}

/// The state that conversations share.
pub struct Memory {
    pub shared: BTreeMap<Key, Versioned>,
    version: u64,
    vm: Vm,
    keeps_events: bool,
}

impl Default for Memory {
    fn default() -> Self {
        Self { shared: BTreeMap::new(), version: 0, vm: Vm::new(), keeps_events: true }
    }
}

struct View<'m> {
    thread: &'m Thread,
    shared: &'m BTreeMap<Key, Versioned>,
}

impl Rows for View<'_> {
    fn seq(&self) -> u64 {
        self.thread.seq
    }

    fn was_erased(&self) -> bool {
        self.thread.erased
    }

    fn own(&self, key: &Key) -> Option<Stored> {
        self.thread.rows.get(key).cloned()
    }

    fn own_under(&self, prefix: &str) -> Vec<(Key, Stored)> {
        under(&self.thread.rows, prefix).map(|(key, row)| (key.clone(), row.clone())).collect()
    }

    fn shared(&self, key: &Key) -> Versioned {
        self.shared.get(key).cloned().unwrap_or_default()
    }

    fn history(&self) -> Option<&[Recorded]> {
        self.thread.history.as_deref()
    }
}

impl Memory {
    /// Its steps give the same verdicts, and blanks for events.
    pub fn for_verdicts() -> Self {
        Self { keeps_events: false, ..Self::default() }
    }

    /// Runs one step and keeps nothing.
    pub fn try_out<T>(
        &mut self,
        rules: &Rules,
        conversation: &Conversation,
        thread: &Thread,
        now: Millis,
        work: impl FnOnce(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<(T, Change), Halt> {
        let view = View { thread, shared: &self.shared };
        let extended = rules.with_additions(&view)?;
        let mut step = Step::new(extended.as_ref().unwrap_or(rules), conversation, now, &view, &mut self.vm);
        step.is_kept = self.keeps_events;
        Ok((work(&mut step)?, step.finish()))
    }

    /// Runs one step and keeps what it did. Gives its answer and its events.
    pub fn run<T>(
        &mut self,
        rules: &Rules,
        conversation: &Conversation,
        thread: &mut Thread,
        now: Millis,
        work: impl FnOnce(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<(T, Vec<Entry>), Halt> {
        let (answer, Change { events, rows, .. }) = self.try_out(rules, conversation, thread, now, work)?;
        for (key, row) in rows.own {
            match row {
                Some(row) => thread.rows.insert(key, row),
                None => thread.rows.remove(&key),
            };
        }
        self.version += 1;
        for (key, row) in rows.shared {
            match row {
                Some(_) => self.shared.insert(key, Versioned { version: self.version, row }),
                None => self.shared.remove(&key),
            };
        }
        if let Some(history) = &mut thread.history {
            history.extend((thread.seq + 1..).zip(&events).map(|(seq, entry)| Recorded::new(seq, entry.clone())));
        }
        thread.seq += events.len() as u64;
        Ok((answer, events))
    }
}
