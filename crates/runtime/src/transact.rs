//! The one loop: run a step, load what it guessed at, commit, and start again if what it read has moved.

use crate::cache::Loaded;
use crate::error::Error;
use crate::locks::Held;
use crate::runtime::{Runtime, Slot};
use crate::stored::{transaction, versioned};
use crate::view::{Guess, View};
use kernel::{Change, Conversation, Entry, Halt, Key, Recorded, Rules, Scope, Step, Touched, Versioned};
use ledger::{CommitError, Committed};
use sprout::Vm;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Each lost race means that another writer won, so only a flood gets this far.
const MOST_CONFLICTS: usize = 2000;
const RUNS_BEFORE_READING_AHEAD: usize = 8;

thread_local! {
    static VM: RefCell<Vm> = RefCell::new(Vm::new());
}

/// A step that has run and is not yet committed, so that a model request and its verdict can share one sync.
pub struct Draft {
    change: Change,
    /// The conversation's length when it ran.
    base: u64,
    rules: Arc<Rules>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Commit,
    /// Commit only what may not wait.
    Draft,
}

/// One transaction's hold on its conversation, and what it has read so far.
struct Attempt<'r> {
    runtime: &'r Runtime,
    conversation: &'r Conversation,
    loaded: &'r mut Loaded,
    fetched: BTreeMap<Key, Versioned>,
    history: Option<Vec<Recorded>>,
    /// How many runs have wrongly guessed that a row under a prefix was absent.
    misses: BTreeMap<(Scope, String), usize>,
}

/// One run of a step. `None` if it panicked.
type Ran<T> = Option<(Result<T, Halt>, Change)>;

impl Runtime {
    /// Runs `work` as one step of `conversation`, and answers once all that it recorded is durable.
    /// `work` may run many times, so it must do nothing except through the step.
    pub async fn transact<T>(
        &self,
        conversation: &Conversation,
        mut work: impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<T, Error> {
        Ok(self.run(conversation, None, Ending::Commit, |step, _| work(step)).await?.0)
    }

    /// Runs `work` without committing it, unless it charged a limit. Nothing may be released on its answer.
    pub async fn prepare<T>(
        &self,
        conversation: &Conversation,
        mut work: impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<(T, Option<Draft>), Error> {
        self.run(conversation, None, Ending::Draft, |step, _| work(step)).await
    }

    /// Commits a draft and `work` as one step. If anything that the draft read has moved, `redo` runs in its place.
    pub async fn finish<T>(
        &self,
        conversation: &Conversation,
        draft: Option<Draft>,
        mut redo: impl FnMut(&mut Step<'_>) -> Result<(), Halt>,
        mut work: impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<T, Error> {
        let drafted = draft.is_some();
        let both = |step: &mut Step<'_>, draft_kept: bool| {
            if drafted && !draft_kept {
                redo(step)?;
            }
            work(step)
        };
        Ok(self.run(conversation, draft, Ending::Commit, both).await?.0)
    }

    async fn run<T>(
        &self,
        conversation: &Conversation,
        mut draft: Option<Draft>,
        ending: Ending,
        mut work: impl FnMut(&mut Step<'_>, bool) -> Result<T, Halt>,
    ) -> Result<(T, Option<Draft>), Error> {
        let slot: Arc<Slot> = self.slot(conversation);
        let mut guard = slot.loaded.lock().await;
        let loaded = match &mut *guard {
            Some(loaded) => loaded,
            unread => unread.insert(Loaded::read(self.ledger(), conversation.stream()).await?),
        };
        let mut attempt = Attempt {
            runtime: self,
            conversation,
            loaded,
            fetched: BTreeMap::new(),
            history: None,
            misses: BTreeMap::new(),
        };
        let mut held = Held::default();
        for _ in 0..MOST_CONFLICTS {
            let (answer, change, rules) = attempt.step(draft.take().as_ref(), &mut work).await?;
            if ending == Ending::Draft && !change.urgent {
                // A model is asked on this answer, so it must know of a stop or an approval made by another process.
                if !attempt.reread(&change.rows).await? {
                    continue;
                }
                return Ok((answer, Some(Draft { change, base: attempt.loaded.seq(), rules })));
            }
            self.row_locks().cover(&change.rows, &mut held).await;
            if attempt.is_outdated(&change.rows) {
                continue;
            }
            if attempt.commit(change).await? {
                self.reweigh(conversation, &slot, attempt.loaded.bytes());
                return Ok((answer, None));
            }
        }
        Err(Error::Contended)
    }
}

impl Attempt<'_> {
    /// Runs `work` until all that it guesses is right.
    async fn step<T>(
        &mut self,
        draft: Option<&Draft>,
        work: &mut impl FnMut(&mut Step<'_>, bool) -> Result<T, Halt>,
    ) -> Result<(T, Change, Arc<Rules>), Error> {
        loop {
            let rules = self.runtime.rules();
            let draft = draft.filter(|draft| draft.base == self.loaded.seq() && Arc::ptr_eq(&draft.rules, &rules));
            let (ran, guesses) = self.run_once(&rules, draft, work);
            if !self.check(guesses).await? {
                continue;
            }
            let (outcome, change) = ran.ok_or(Error::Panicked)?;
            match outcome {
                Ok(answer) => return Ok((answer, change, rules)),
                Err(Halt::NeedsHistory) => {
                    self.history =
                        Some(self.loaded.read_history(self.runtime.ledger(), self.conversation.stream()).await?);
                }
                Err(Halt::Superseded) if rules.deployment().is_some() => {
                    self.fetched.clear();
                    self.runtime.follow_deployment(&rules).await?;
                }
                Err(halt) => {
                    // Rows that were cached at different times need not fit together, though the ledger's do.
                    if !matches!(halt, Halt::Corrupt { .. }) || self.refresh(&change.rows).await? {
                        return Err(halt.into());
                    }
                }
            }
        }
    }

    fn run_once<T>(
        &self,
        rules: &Rules,
        draft: Option<&Draft>,
        work: &mut impl FnMut(&mut Step<'_>, bool) -> Result<T, Halt>,
    ) -> (Ran<T>, Vec<Guess>) {
        let shared = self.runtime.shared_rows();
        let view = View {
            loaded: self.loaded,
            shared,
            fetched: &self.fetched,
            history: self.history.as_deref(),
            guesses: RefCell::default(),
        };
        let now = self.runtime.now();
        let run = |vm: &mut Vm| {
            let extended = match rules.with_additions(&view) {
                Ok(extended) => extended,
                Err(halt) => return (Err(halt), Change::default()),
            };
            let step = Step::new(extended.as_ref().unwrap_or(rules), self.conversation, now, &view, vm);
            let mut step = match draft {
                Some(draft) => step.after(draft.change.clone()),
                None => step,
            };
            (work(&mut step, draft.is_some()), step.finish())
        };
        let ran = catch_unwind(AssertUnwindSafe(|| VM.with_borrow_mut(run))).map_err(|_| VM.set(Vm::new()));
        (ran.ok(), view.guesses.take())
    }

    /// Loads what a run guessed at, and gives whether every guess was right.
    async fn check(&mut self, guesses: Vec<Guess>) -> Result<bool, Error> {
        let (ledger, stream) = (self.runtime.ledger(), self.conversation.stream());
        let (mut missed, mut all_right) = (BTreeSet::new(), true);
        for guess in guesses {
            match guess {
                Guess::Own(key) => {
                    if self.loaded.read_row(ledger, stream, key.clone()).await? {
                        all_right = false;
                        missed.extend(key.find('/').map(|end| (Scope::Conversation, key[..=end].to_owned())));
                    }
                }
                // A run that has gone astray may ask for a great many rows that the next will not want.
                Guess::Under(prefix) => {
                    all_right = all_right && !self.loaded.read_prefix(ledger, stream, prefix, usize::MAX).await?;
                }
                Guess::Shared(key) if self.fetched.contains_key(&key) => {}
                Guess::Shared(key) => {
                    let row = self.runtime.fetch_shared(&key).await?;
                    if row.version != 0 {
                        all_right = false;
                        missed.extend(key.rfind('/').map(|end| (Scope::Shared, key[..=end].to_owned())));
                    }
                    self.fetched.insert(key, row);
                }
            }
        }
        for (scope, prefix) in missed {
            self.read_ahead(scope, prefix).await?;
        }
        Ok(all_right)
    }

    /// Code that stops at the first absent row learns of one row a run, and `n` such runs cost the square of `n`.
    /// So once runs keep missing rows under one prefix, about as much again is spent on reading it in bulk.
    async fn read_ahead(&mut self, scope: Scope, prefix: String) -> Result<(), Error> {
        let runs = self.misses.entry((scope, prefix.clone())).or_default();
        *runs += 1;
        if *runs < RUNS_BEFORE_READING_AHEAD || !runs.is_power_of_two() {
            return Ok(());
        }
        let (ledger, limit) = (self.runtime.ledger(), (4 * *runs).pow(2));
        match scope {
            Scope::Conversation => {
                self.loaded.read_prefix(ledger, self.conversation.stream(), prefix, limit).await.map(drop)
            }
            Scope::Shared => {
                let rows = ledger.shared_rows(&prefix, None, limit).await?;
                self.fetched.extend(rows.into_iter().map(|(key, row)| (key.into(), versioned(Some(row)))));
                Ok(())
            }
        }
    }

    /// Whether this process already knows that a row has moved, which saves asking the ledger.
    fn is_outdated(&mut self, rows: &Touched) -> bool {
        let cached = self.runtime.shared_rows();
        let outdated = rows.reads.iter().any(|(key, read)| cached.get(key).is_some_and(|now| now.version != *read));
        if outdated {
            self.fetched.clear();
        }
        outdated
    }

    /// Gives false if what the step read has moved, after reading it afresh.
    async fn commit(&mut self, mut change: Change) -> Result<bool, Error> {
        if change.events.is_empty() {
            if !(change.rows.own.is_empty() && change.rows.shared.is_empty()) {
                return Err(Halt::corrupt("rows", "a step changed them without recording why").into());
            }
            return self.refresh(&change.rows).await;
        }
        let logged = tracing::enabled!(target: "events", tracing::Level::DEBUG).then(|| change.events.clone());
        let transaction = transaction(self.conversation, self.loaded.head.clone(), &mut change)?;
        let sizes = transaction.rows.iter().map(|(_, bytes)| bytes.as_ref().map_or(0, Vec::len)).collect();
        match self.runtime.ledger().commit(transaction).await {
            Ok(Committed { head, version }) => {
                for Entry { kind, data, .. } in logged.into_iter().flatten() {
                    tracing::debug!(target: "events", conversation = &**self.conversation.stream(), kind, data);
                }
                self.loaded.advance(head, change.rows.own, sizes);
                self.runtime.committed(change.rows.shared, version);
                Ok(true)
            }
            Err(CommitError::Conflict) => self.refresh(&change.rows).await.map(|_| false),
            Err(CommitError::Failed(cause)) => Err(cause.into()),
        }
    }

    /// Reads the head and the shared rows again. Gives true if none had moved.
    async fn refresh(&mut self, rows: &Touched) -> Result<bool, Error> {
        let (ledger, stream) = (self.runtime.ledger(), self.conversation.stream());
        let unmoved = ledger.head(stream).await?.map_or(0, |head| head.seq()) == self.loaded.seq();
        if !unmoved {
            *self.loaded = Loaded::read(ledger, stream).await?;
            self.history = None;
        }
        Ok(self.reread(rows).await? && unmoved)
    }

    /// Reads the shared rows again. Gives true if none had moved.
    async fn reread(&mut self, rows: &Touched) -> Result<bool, Error> {
        let mut unmoved = true;
        for (key, read) in &rows.reads {
            let row = self.runtime.fetch_shared(key).await?;
            unmoved &= row.version == *read;
            self.fetched.insert(key.clone(), row);
        }
        Ok(unmoved)
    }
}
