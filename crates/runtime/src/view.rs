//! The state that one run of a step sees. A step cannot wait for the ledger, so a row that is not loaded is guessed to
//! be absent, which most are. The run counts only if the ledger then bears out every guess.

use crate::cache::{Loaded, SharedRows};
use kernel::{Key, Recorded, Rows, Stored, Versioned};
use std::cell::RefCell;
use std::collections::BTreeMap;

pub(crate) enum Guess {
    /// The conversation has no such row.
    Own(Key),
    /// It has no rows under this prefix but those that are loaded.
    Under(String),
    /// There is no such shared row.
    Shared(Key),
}

pub(crate) struct View<'v> {
    pub(crate) loaded: &'v Loaded,
    pub(crate) shared: &'v SharedRows,
    /// Shared rows read for this very step. They are kept here, since the cache may drop any row at any time.
    pub(crate) fetched: &'v BTreeMap<Key, Versioned>,
    pub(crate) history: Option<&'v [Recorded]>,
    pub(crate) guesses: RefCell<Vec<Guess>>,
}

impl View<'_> {
    fn guess<T: Default>(&self, guess: Guess) -> T {
        self.guesses.borrow_mut().push(guess);
        T::default()
    }
}

impl Rows for View<'_> {
    fn seq(&self) -> u64 {
        self.loaded.seq()
    }

    fn was_erased(&self) -> bool {
        self.loaded.head.as_ref().is_some_and(|head| head.erased() > 0)
    }

    fn own(&self, key: &Key) -> Option<Stored> {
        self.loaded.row(key).unwrap_or_else(|| self.guess(Guess::Own(key.clone())))
    }

    fn own_under(&self, prefix: &str) -> Vec<(Key, Stored)> {
        if !self.loaded.is_complete(prefix) {
            self.guess::<()>(Guess::Under(prefix.to_owned()));
        }
        self.loaded.rows_under(prefix)
    }

    fn shared(&self, key: &Key) -> Versioned {
        let known = self.fetched.get(key).cloned().or_else(|| self.shared.get(key));
        known.unwrap_or_else(|| self.guess(Guess::Shared(key.clone())))
    }

    fn history(&self) -> Option<&[Recorded]> {
        self.history
    }
}
