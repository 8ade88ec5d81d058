//! One pure transaction on one conversation: inputs go in through its methods, and a [`Change`] comes out.

use crate::event::{Entry, Event, Recorded};
use crate::input::{Conversation, Millis};
use crate::lineage::Lineage;
use crate::rows::{Halt, Row, Rows};
use crate::rules::Rules;
use crate::scratch::{Mark, Scratch, Touched};
use sprout::Vm;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A count for the console and metrics. No decision reads it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    pub name: &'static str,
    pub label: String,
    pub amount: i64,
}

/// All that a step did. None of it has happened until it is committed.
#[derive(Clone, Default)]
pub struct Change {
    pub events: Vec<Entry>,
    pub rows: Touched,
    pub tallies: Vec<Tally>,
    /// A model request was charged to a limit, so this may not wait for the reply.
    pub urgent: bool,
}

pub struct Step<'a> {
    pub(crate) rules: &'a Rules,
    pub(crate) conversation: &'a Conversation,
    pub(crate) now: Millis,
    pub(crate) vm: &'a mut Vm,
    pub(crate) rows: Scratch<'a>,
    /// Set once the deployment is checked and the facts are known to be these rules' own.
    pub(crate) lineage: Option<Arc<Lineage>>,
    pub(crate) urgent: bool,
    /// Set while a program's effects are judged: the ids of those that are enacted.
    pub(crate) enacted: Option<BTreeSet<String>>,
    /// False if only its verdicts will be read, so that what only an event would show need not be worked out.
    pub(crate) is_kept: bool,
    events: Vec<Entry>,
    tallies: Vec<Tally>,
}

impl<'a> Step<'a> {
    pub fn new(
        rules: &'a Rules,
        conversation: &'a Conversation,
        now: Millis,
        rows: &'a dyn Rows,
        vm: &'a mut Vm,
    ) -> Self {
        let rows = Scratch::new(rows, Touched::default());
        Self {
            rules,
            conversation,
            now,
            vm,
            rows,
            lineage: None,
            urgent: false,
            enacted: None,
            is_kept: true,
            events: Vec::new(),
            tallies: Vec::new(),
        }
    }

    /// Carries on from a change that was made on the same rows and not committed.
    pub fn after(self, earlier: Change) -> Self {
        let Change { events, rows, tallies, urgent } = earlier;
        Self { rows: Scratch::new(self.rows.base, rows), events, tallies, urgent, ..self }
    }

    pub fn finish(self) -> Change {
        Change { events: self.events, rows: self.rows.touched, tallies: self.tallies, urgent: self.urgent }
    }

    pub fn rules(&self) -> &'a Rules {
        self.rules
    }

    pub fn conversation(&self) -> &'a Conversation {
        self.conversation
    }

    pub fn now(&self) -> Millis {
        self.now
    }

    /// The number of the conversation's latest event, counting this step's.
    pub fn seq(&self) -> u64 {
        self.rows.base.seq() + self.events.len() as u64
    }

    /// Appends an event and gives its number.
    pub fn record<E: Event>(&mut self, event: E) -> Result<u64, Halt> {
        self.record_with(|_| Ok(event))
    }

    /// The same, for an event that takes some work to make.
    pub(crate) fn record_with<E: Event>(&mut self, event: impl FnOnce(&Self) -> Result<E, Halt>) -> Result<u64, Halt> {
        let mut entry = Entry::blank(self.now);
        if self.is_kept {
            entry = Entry::new(self.now, event(self)?)?;
            entry.stamp(&self.events, self.rules);
        }
        self.events.push(entry);
        Ok(self.seq())
    }

    /// For replay: goes on to the time and place of a recorded event, leaving an entry without a kind for each one
    /// before it that was not made again. Gives false if the step has already made that event.
    pub fn advance_to(&mut self, event: &Recorded) -> bool {
        while self.seq() + 1 < event.seq {
            self.events.push(Entry::blank(self.now));
        }
        self.now = event.at;
        self.seq() < event.seq
    }

    /// A point to which [`Step::take_back`] returns rows, events and tallies alike.
    pub(crate) fn rehearsal(&self) -> (Mark, usize, usize) {
        (self.rows.mark(), self.events.len(), self.tallies.len())
    }

    pub(crate) fn take_back(&mut self, (rows, events, tallies): (Mark, usize, usize)) {
        self.rows.roll_back(rows);
        self.events.truncate(events);
        self.tallies.truncate(tallies);
    }

    pub fn tally(&mut self, name: &'static str, label: impl Into<String>, amount: i64) {
        self.tallies.extend(self.is_kept.then(|| Tally { name, label: label.into(), amount }));
    }

    pub fn get<R: Row>(&mut self, id: &str) -> Result<Option<Arc<R>>, Halt> {
        self.rows.get(id)
    }

    /// The conversation's rows of one table whose ids start with `prefix`, by id.
    pub fn all<R: Row>(&self, prefix: &str) -> Result<Vec<(String, Arc<R>)>, Halt> {
        self.rows.all(prefix)
    }

    pub fn put<R: Row>(&mut self, id: &str, row: R) {
        self.rows.put(id, row);
    }

    pub fn remove<R: Row>(&mut self, id: &str) {
        self.rows.remove::<R>(id);
    }
}
