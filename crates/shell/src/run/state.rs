//! What is known of a shell at one point on one branch.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::UNKNOWN;
use crate::syntax::Statement;
use crate::text::Text;

/// More branches than this are merged into one that knows only what they agree on.
const MOST_BRANCHES: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) directory: String,
    /// A plain variable has one item. `@` holds the positional parameters. What is absent is unknown.
    pub(crate) variables: BTreeMap<String, Rc<[Text]>>,
    pub(crate) functions: BTreeMap<String, Rc<Statement>>,
    /// What the line itself has written to files so far.
    pub(crate) contents: BTreeMap<String, Rc<Text>>,
    /// The symbolic links that the line itself has made.
    pub(crate) links: BTreeMap<String, String>,
    pub(crate) exits_on_error: bool,
}

impl State {
    pub(crate) fn set(&mut self, name: &str, value: Text) {
        self.variables.insert(name.into(), [value].into());
    }

    pub(crate) fn move_to(&mut self, directory: String) {
        let left = std::mem::replace(&mut self.directory, directory);
        self.set("OLDPWD", Text::new(left));
        self.set("PWD", Text::new(self.directory.as_str()));
    }

    pub(crate) fn size(&self) -> usize {
        self.variables.len() + self.functions.len() + self.contents.len() + self.links.len()
    }

    fn absorb(&mut self, other: &Self) {
        if self.directory != other.directory {
            self.directory = UNKNOWN.into();
        }
        let names: Vec<String> = self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            let (mine, theirs) = (self.variables.get(&name), other.variables.get(&name));
            if mine != theirs {
                let both: Vec<Text> = mine.into_iter().chain(theirs).flat_map(|items| items.iter().cloned()).collect();
                self.set(&name, Text::join(&both, "").with(UNKNOWN));
            }
        }
        self.functions.extend(other.functions.clone());
        self.exits_on_error &= other.exits_on_error;
        self.absorb_files(other);
    }

    fn absorb_files(&mut self, other: &Self) {
        for (path, theirs) in &other.contents {
            let merged =
                self.contents.get(path).map_or_else(|| Text::clone(theirs), |mine| Text::clone(mine).or(theirs));
            self.contents.insert(path.clone(), merged.into());
        }
        self.links.extend(other.links.clone());
    }
}

/// The states that the shell may be in.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct States(Vec<Rc<State>>);

impl States {
    pub(crate) fn one(state: &Rc<State>) -> Self {
        Self(vec![Rc::clone(state)])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rc<State>> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, more: Self) {
        for state in more.0 {
            if !self.0.contains(&state) {
                self.0.push(state);
            }
        }
        if self.0.len() > MOST_BRANCHES {
            self.merge();
        }
    }

    pub(crate) fn merge(&mut self) {
        if let Some((first, others)) = self.0.split_first_mut() {
            others.iter().for_each(|other| Rc::make_mut(first).absorb(other));
        }
        self.0.truncate(1);
    }

    pub(crate) fn change(mut self, change: impl Fn(&mut State)) -> Self {
        self.0.iter_mut().for_each(|state| change(Rc::make_mut(state)));
        self
    }
}

/// How a statement may end, and what it prints.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) passed: States,
    pub(crate) failed: States,
    /// By `exit`, `return`, `break` or `continue`.
    pub(crate) left: States,
    pub(crate) output: Text,
}

impl Outcome {
    pub(crate) fn passing(state: &Rc<State>) -> Self {
        Self { passed: States::one(state), ..Self::default() }
    }

    pub(crate) fn either_way(states: States, output: Text) -> Self {
        Self { passed: states.clone(), failed: states, left: States::default(), output }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.passed.add(other.passed);
        self.failed.add(other.failed);
        self.left.add(other.left);
    }

    pub(crate) fn or(mut self, other: Self) -> Self {
        self.output = self.output.or(&other.output);
        self.add(other);
        self
    }

    pub(crate) fn change(self, change: impl Fn(&mut State)) -> Self {
        let (passed, failed, left) =
            (self.passed.change(&change), self.failed.change(&change), self.left.change(&change));
        Self { passed, failed, left, output: self.output }
    }

    /// Gives the variable `name` the value that it had in `earlier`.
    pub(crate) fn restoring(self, name: &str, earlier: &State) -> Self {
        self.change(|state| match earlier.variables.get(name) {
            Some(value) => drop(state.variables.insert(name.into(), Rc::clone(value))),
            None => drop(state.variables.remove(name)),
        })
    }

    /// The outcome as seen from `parent`, of which a child process can change only the files.
    pub(crate) fn of_child(self, parent: &Rc<State>) -> Self {
        let mut outcome = self.landed();
        let mut state = Rc::clone(parent);
        for child in outcome.take_running().iter() {
            if child.contents != state.contents || child.links != state.links {
                Rc::make_mut(&mut state).absorb_files(child);
            }
        }
        Self::either_way(States::one(&state), outcome.output)
    }

    /// Takes the states in which the next statement is reached.
    pub(crate) fn take_running(&mut self) -> States {
        let mut states = std::mem::take(&mut self.passed);
        states.add(std::mem::take(&mut self.failed));
        states
    }

    /// The outcome as seen from outside a function or a loop.
    pub(crate) fn landed(mut self) -> Self {
        let mut states = self.take_running();
        states.add(self.left);
        Self::either_way(states, self.output)
    }
}
