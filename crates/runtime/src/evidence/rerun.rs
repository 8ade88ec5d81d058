//! Runs recorded events through the kernel again, on state that lives only in memory.

use super::traffic::{Commit, acts};
use crate::error::Error;
use crate::schemas::Schemas;
use crate::stored::recorded;
use kernel::{Conversation, Deployment, Entry, Halt, Input, Memory, Recorded, RecordedTurn, Rules, Step, Thread, Turn};
use ledger::{Ledger, Rows};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// A conversation that still has events to come.
#[derive(Default)]
pub(super) struct Open {
    pub(super) thread: Thread,
    /// The program that its latest input was taken in by.
    pub(super) program: String,
    /// Its state may differ from the real one through no fault of the ledger's.
    pub(super) doubtful: bool,
    /// Other rules have changed one of its verdicts.
    pub(super) changed: bool,
}

/// A transaction, ready to run again as the one step that it was.
pub(super) struct Again<'c> {
    pub(super) rules: Arc<Rules>,
    acts: Vec<(&'c Recorded, Option<RecordedTurn>)>,
}

impl Again<'_> {
    /// Takes in its events up to number `last`.
    pub(super) fn run(&self, step: &mut Step<'_>, last: u64) -> Result<(), Halt> {
        for (event, turn) in self.acts.iter().take_while(|(event, _)| event.seq <= last) {
            match (step.advance_to(event), turn) {
                (false, _) => {}
                (true, Some(turn)) => step.redo_turn(turn)?,
                (true, None) => Input::of_kind(&event.kind).map_or(Ok(()), |input| (input.redo)(step, event))?,
            }
        }
        Ok(())
    }
}

pub(super) struct Rerun<'l> {
    pub(super) ledger: &'l Ledger,
    pub(super) memory: Memory,
    pub(super) schemas: Schemas,
    no_rules: Arc<Rules>,
    /// Every program deployed so far, by hash.
    programs: BTreeMap<String, Arc<Rules>>,
    /// The hash of the program in force under each name.
    in_force: BTreeMap<String, String>,
    open: HashMap<Arc<str>, Open>,
}

impl<'l> Rerun<'l> {
    pub(super) fn new(ledger: &'l Ledger) -> Self {
        let no_rules = Arc::new(Rules::open());
        let programs = [(no_rules.program().hash().to_owned(), no_rules.clone())].into();
        Self {
            ledger,
            memory: Memory::default(),
            schemas: Schemas::default(),
            no_rules,
            programs,
            in_force: BTreeMap::new(),
            open: HashMap::new(),
        }
    }

    pub(super) fn rules(&self, program: &str) -> Option<Arc<Rules>> {
        self.programs.get(program).cloned()
    }

    pub(super) fn turn(&self, act: &[Recorded]) -> Result<Option<RecordedTurn>, Halt> {
        RecordedTurn::read(act, |schema| self.schemas.get(schema))
    }

    pub(super) fn take(&mut self, conversation: &Conversation) -> Open {
        self.open.remove(conversation.stream()).unwrap_or_default()
    }

    pub(super) fn put_back(&mut self, commit: &Commit, open: Open) {
        self.open.insert(commit.conversation.stream().clone(), open);
    }

    /// Notes what an event says about programs and erasure. A program that no longer compiles stays unknown.
    pub(super) fn note(&mut self, open: &mut Open, event: &Recorded) {
        if let Some(program) = event.program() {
            program.clone_into(&mut open.program);
        } else if [ledger::ERASED, ledger::PRUNED].contains(&event.kind.as_str()) {
            open.thread = Thread { erased: true, ..Thread::default() };
            open.doubtful = true;
        } else if let Ok(Some(deployment)) = event.read::<Deployment>() {
            if let Ok(program) = deployment.compile() {
                self.programs.insert(program.hash().to_owned(), Arc::new(Rules::new(program)));
            }
            let replaced = self.in_force.insert(deployment.name, deployment.program.clone());
            replaced.iter().chain([&deployment.program]).for_each(|program| self.name(program));
        }
    }

    /// Makes a program answer to a name under which it is in force, as it did when it ran.
    fn name(&mut self, program: &str) {
        if let Some(rules) = self.programs.get_mut(program) {
            let unnamed = Rules::new(rules.program().clone());
            *rules = Arc::new(match self.in_force.iter().find(|(_, in_force)| *in_force == program) {
                Some((name, _)) => unnamed.deployed_as(name),
                None => unnamed,
            });
        }
    }

    /// `None` if its text was erased, or its program is not in the ledger.
    pub(super) fn prepare<'c>(&self, Commit { events, .. }: &'c Commit) -> Result<Option<Again<'c>>, Halt> {
        let rules = events
            .iter()
            .find_map(Recorded::program)
            .map_or(Some(&self.no_rules), |program| self.programs.get(program));
        let Some(rules) = rules.filter(|_| !events.iter().any(Recorded::is_erased)) else { return Ok(None) };
        let acts: Vec<_> = acts(events).map(|act| Ok((&act[0], self.turn(act)?))).collect::<Result<_, Halt>>()?;
        let turns = acts.iter().flat_map(|(_, turn)| turn);
        let rules = match turns.fold(Cow::Borrowed(&**rules), |rules, turn| turn.settings(rules)) {
            Cow::Borrowed(_) => rules.clone(),
            Cow::Owned(changed) => Arc::new(changed),
        };
        Ok(Some(Again { rules, acts }))
    }

    /// Gives the events that it made.
    pub(super) async fn redo(
        &mut self,
        commit: &Commit,
        again: &Again<'_>,
        open: &mut Open,
    ) -> Result<Vec<Entry>, Error> {
        let work = |step: &mut Step<'_>| again.run(step, u64::MAX);
        Ok(self.step(&again.rules, &commit.conversation, &mut open.thread, &commit.events[0], work).await?.1)
    }

    /// A copy of `thread`, as it stood before `event`, on which any step can run.
    pub(super) async fn with_history(
        &self,
        conversation: &Conversation,
        thread: &Thread,
        event: &Recorded,
    ) -> Result<Thread, Error> {
        let history = self.ledger.events(conversation.stream(), ..event.seq).await?.into_iter().map(recorded).collect();
        Ok(Thread { seq: event.seq - 1, history: Some(history), ..thread.clone() })
    }

    /// Runs one step at the time and place of `event`.
    async fn step<T>(
        &mut self,
        rules: &Rules,
        conversation: &Conversation,
        thread: &mut Thread,
        event: &Recorded,
        work: impl Fn(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<(T, Vec<Entry>), Error> {
        thread.seq = event.seq - 1;
        let mut ran = self.memory.run(rules, conversation, thread, event.at, &work);
        if let Err(Halt::NeedsHistory) = ran {
            *thread = self.with_history(conversation, thread, event).await?;
            ran = self.memory.run(rules, conversation, thread, event.at, &work);
            thread.history = None;
        }
        Ok(ran?)
    }

    /// Takes in an event other than a decision, by rules other than its own.
    pub(super) async fn follow(
        &mut self,
        rules: &Rules,
        conversation: &Conversation,
        thread: &mut Thread,
        event: &Recorded,
    ) -> Result<(), Error> {
        match Input::to_follow(event) {
            Some(input) => self.step_on(rules, conversation, thread, event, |step| (input.redo)(step, event)).await,
            None => Ok(()),
        }
    }

    /// Runs one step under rules that have seen every earlier event, and so have no facts to derive again.
    pub(super) async fn step_on<T>(
        &mut self,
        rules: &Rules,
        conversation: &Conversation,
        thread: &mut Thread,
        event: &Recorded,
        work: impl Fn(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<T, Error> {
        if thread.rows.is_empty() && !thread.erased {
            thread.seq = 0;
            self.memory.run(rules, conversation, thread, event.at, |step| step.position())?;
        }
        Ok(self.step(rules, conversation, thread, event, work).await?.0)
    }

    /// Judges a turn by rules other than its own, and then follows the recording: calls that ran did run.
    pub(super) async fn follow_turn(
        &mut self,
        rules: &Rules,
        conversation: &Conversation,
        thread: &mut Thread,
        event: &Recorded,
        turn: &RecordedTurn,
        by_program: bool,
    ) -> Result<Turn, Error> {
        let retry = |step: &mut Step<'_>| {
            if by_program {
                step.assume_effects();
            }
            step.retry(turn.into())
        };
        self.step_on(rules, conversation, thread, event, retry).await
    }

    /// Lets go of the conversations that end in `page`, and gives each with its stored rows.
    pub(super) async fn close(&mut self, page: &[Commit]) -> Result<Vec<(Conversation, Open, Rows)>, Error> {
        let ends =
            page.iter().filter_map(|commit| Some((commit.conversation.stream().clone(), commit.events.last()?.seq)));
        let ends: Vec<_> = ends.collect::<BTreeMap<_, _>>().into_iter().collect();
        let stored = self.ledger.final_rows(ends.clone()).await?;
        let ended = ends.into_iter().zip(stored).filter_map(|((stream, _), rows)| {
            let rows = rows?;
            self.open.remove(&stream).map(|open| (Conversation::from_stream(stream), open, rows))
        });
        Ok(ended.collect())
    }
}
