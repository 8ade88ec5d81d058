//! Follows a command line through all of its branches, and records what it would do.

mod expand;
mod flow;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub(crate) use state::{Outcome, State, States};

use crate::parse::parse;
use crate::syntax::Statement;
use crate::text::Text;
use crate::{Action, Activity, Command, Place, UNKNOWN};

const LONGEST_LINE: usize = 1 << 20;
/// A step is a statement, a word, or [`BYTES_PER_STEP`] of text handled.
const MOST_STEPS: usize = 200_000;
const BYTES_PER_STEP: usize = 64;
const DEEPEST: usize = 64;

/// What the shell command `line` would do if it were run at `place`.
pub fn analyse(line: &str, place: &Place) -> Activity {
    Run::from(place, |run, state| {
        if line.len() > LONGEST_LINE {
            run.unclear("it is longer than 1 MiB");
            return Outcome::default();
        }
        run.script(&Text::new(line), state, None)
    })
}

/// What starting a program with exactly these `words`, and no shell, would do.
pub fn analyse_words(words: &[String], place: &Place) -> Activity {
    Run::from(place, |run, state| run.call(&words.iter().map(Text::new).collect::<Vec<_>>(), state, None))
}

/// Standard input. `None` is the terminal.
pub(crate) type Input<'a> = Option<&'a Text>;

pub(crate) struct Run<'a> {
    pub(crate) place: Place<'a>,
    activity: Activity,
    /// Functions not called so far. The shell may live on, so a later line could call them.
    pub(crate) uncalled: BTreeMap<String, (Rc<Statement>, Rc<State>)>,
    depth: usize,
}

impl<'a> Run<'a> {
    fn from(place: &Place<'a>, start: impl FnOnce(&mut Self, &Rc<State>) -> Outcome) -> Activity {
        let mut run = Self { place: *place, activity: Activity::default(), uncalled: BTreeMap::new(), depth: 0 };
        let mut state = State { directory: place.directory.into(), ..State::default() };
        for (name, value) in [("HOME", place.home), ("PWD", place.directory), ("TMPDIR", "/tmp")] {
            state.set(name, Text::new(value));
        }
        run.activity.shown = start(&mut run, &state.into()).output.variables.into_iter().collect();
        while let Some((_, (body, state))) = run.uncalled.pop_first() {
            run.statement(&body, &state, None);
        }
        drop_repeats(&mut run.activity.commands);
        drop_repeats(&mut run.activity.files);
        run.activity
    }

    /// Runs text as shell commands.
    pub(crate) fn script(&mut self, script: &Text, state: &Rc<State>, input: Input) -> Outcome {
        if !script.is_known() && !script.sources.is_empty() {
            let sources: Vec<&str> = script.sources.iter().map(String::as_str).collect();
            self.unclear(format!("it runs the output of {} as commands", sources.join(" and ")));
        } else if !script.is_known() && self.depth > 0 {
            self.unclear("it runs commands whose text is only known at run time");
        }
        if script.value.contains(|character: char| character.is_ascii_control() && !"\t\n\r".contains(character)) {
            self.unclear("it holds a control character");
        }
        if self.spend(script.value.len() + 32 * BYTES_PER_STEP) {
            match parse(&script.value) {
                Ok(statement) => return self.statement(&statement, state, input),
                Err(reason) => self.unclear(reason),
            }
        }
        Outcome::either_way(States::one(state), script.with(UNKNOWN))
    }

    /// Charges one step and `bytes` of text. False once the allowance is gone.
    pub(crate) fn spend(&mut self, bytes: usize) -> bool {
        self.activity.work += 1 + bytes / BYTES_PER_STEP;
        let affordable = self.activity.work <= MOST_STEPS;
        if !affordable {
            self.unclear("it takes too many steps to follow");
        }
        affordable
    }

    /// Takes one step down, unless the analysis is out of depth or steps.
    pub(crate) fn nested(&mut self, state: &Rc<State>, step: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth >= DEEPEST {
            self.unclear("it nests too deeply, or calls itself");
            self.activity.work = self.activity.work.max(MOST_STEPS);
        } else if self.spend(state.size() * 16) {
            self.depth += 1;
            let outcome = step(self);
            self.depth -= 1;
            return outcome;
        }
        Outcome::either_way(States::one(state), Text::unknown())
    }

    pub(crate) fn unclear(&mut self, reason: impl Into<String>) {
        const MOST_REASONS: usize = 8;
        let reason = reason.into();
        if self.activity.unclear.len() < MOST_REASONS && !self.activity.unclear.contains(&reason) {
            self.activity.unclear.push(reason);
        }
    }

    /// Keeps a place in the list for a command, ahead of those that it starts.
    pub(crate) fn reserve(&mut self) -> usize {
        self.activity.commands.push(Command::default());
        self.activity.commands.len() - 1
    }

    pub(crate) fn record(&mut self, slot: usize, command: Command) {
        self.activity.commands[slot] = command;
    }

    pub(crate) fn touch(&mut self, state: &State, action: Action, written: &str, recursive: bool, by: &str) {
        if written.is_empty() || written == "-" || written.starts_with("/dev/fd/") || !self.spend(written.len() * 4) {
            return;
        }
        let accesses = self.at(state, |place| place.accesses(action, written, recursive, by));
        self.activity.files.extend(accesses);
    }

    /// Looks at the file system as it stands in `state`.
    pub(crate) fn at<T>(&self, state: &State, look: impl FnOnce(&Place) -> T) -> T {
        let link = |path: &str| state.links.get(path).cloned().or_else(|| (self.place.link)(path));
        look(&Place { directory: &state.directory, link: &link, ..self.place })
    }

    pub(crate) fn absolute(&self, state: &State, written: &str) -> String {
        self.at(state, |place| place.absolute(written))
    }

    /// What the line itself has put in a file, if anything.
    pub(crate) fn content(&self, state: &State, written: &str) -> Option<Text> {
        state.contents.get(&self.absolute(state, written)).map(|content| Text::clone(content))
    }
}

fn drop_repeats<T: Ord + Clone>(items: &mut Vec<T>) {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
}
