//! Control flow, assignments and redirections.

use std::rc::Rc;

use super::{Input, Outcome, Run, State, States};
use crate::glob::WILDCARDS;
use crate::syntax::{Assignment, Part, Redirect, Statement, Value, Word};
use crate::text::{Text, among};
use crate::{Action, UNKNOWN};

/// Variables whose value other programs run as a command.
const COMMAND_VARIABLES: &str = "EDITOR VISUAL PAGER GIT_EDITOR GIT_PAGER GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND \
    GIT_EXTERNAL_DIFF PROMPT_COMMAND";
/// Variables that change how later commands are read, in ways that are not followed.
const STEERING_VARIABLES: &str = "CDPATH BASH_ENV GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS GIT_WORK_TREE PS4";

impl Run<'_> {
    pub(crate) fn statement(&mut self, statement: &Statement, state: &Rc<State>, input: Input) -> Outcome {
        self.nested(state, |run| match statement {
            Statement::Simple { assignments, words } => run.simple(assignments, words, state, input),
            Statement::Redirected(inner, redirects) => run.redirected(inner, redirects, state, input),
            Statement::Sequence(statements) => run.sequence(statements, state, input),
            Statement::Chain(first, links) => run.chain(first, links, state, input),
            Statement::Pipeline(stages, last) => run.pipeline(stages, last, state, input),
            Statement::Not(inner) => {
                let outcome = run.statement(inner, state, input);
                Outcome { passed: outcome.failed, failed: outcome.passed, ..outcome }
            }
            Statement::Subshell(inner) => run.statement(inner, state, input).of_child(state),
            Statement::If { condition, then, otherwise } => run.conditional(condition, then, otherwise, state, input),
            Statement::Loop(body) => run.repeat(body, States::one(state), input),
            Statement::For { variable, values, body } => run.for_each(variable, values, body, state, input),
            Statement::Function(name, body) => run.define(name, body, state),
            Statement::Expand(word) => {
                run.expand_whole(word, &mut Rc::clone(state), input);
                Outcome::either_way(States::one(state), Text::default())
            }
        })
    }

    pub(crate) fn define(&mut self, name: &str, body: &Rc<Statement>, state: &Rc<State>) -> Outcome {
        self.uncalled.insert(name.into(), (Rc::clone(body), Rc::clone(state)));
        let mut state = Rc::clone(state);
        Rc::make_mut(&mut state).functions.insert(name.into(), Rc::clone(body));
        Outcome::passing(&state)
    }

    fn on_each(&mut self, statement: &Statement, states: &States, input: Input) -> Outcome {
        let outcomes: Vec<Outcome> = states.iter().map(|state| self.statement(statement, state, input)).collect();
        outcomes.into_iter().reduce(Outcome::or).unwrap_or_default()
    }

    fn sequence(&mut self, statements: &[Statement], state: &Rc<State>, input: Input) -> Outcome {
        let mut outcome = Outcome::passing(state);
        for statement in statements {
            let running = outcome.take_running();
            // What follows an `exit` is still read, in case that word has been given another meaning.
            let states = if running.is_empty() { outcome.left.clone() } else { running };
            let mut step = self.on_each(statement, &states, input);
            if matches!(statement, Statement::Simple { .. }) && states.iter().all(|state| state.exits_on_error) {
                step.left.add(std::mem::take(&mut step.failed));
            }
            outcome.output.push(&step.output);
            outcome.add(step);
        }
        outcome
    }

    fn chain(&mut self, first: &Statement, links: &[(bool, Statement)], state: &Rc<State>, input: Input) -> Outcome {
        let mut outcome = self.statement(first, state, input);
        for (on_success, statement) in links {
            let taken = std::mem::take(if *on_success { &mut outcome.passed } else { &mut outcome.failed });
            let after_move = taken.iter().all(|next| next.directory != state.directory);
            let reachable = !taken.is_empty();
            let step = self.on_each(statement, &if reachable { taken } else { States::one(state) }, input);
            // In `$(cd dir && pwd)` the second command is taken to run. Elsewhere the output depends on a status.
            outcome.output = match (*on_success, outcome.output.value.is_empty()) {
                _ if step.output.value.is_empty() => outcome.output,
                (true, true) if after_move => step.output.clone(),
                (true, _) => outcome.output.or(&step.output.with(UNKNOWN)),
                (false, _) => outcome.output.or(&step.output),
            };
            outcome.add(step);
        }
        outcome
    }

    fn conditional(
        &mut self,
        condition: &Statement,
        then: &Statement,
        otherwise: &Statement,
        state: &Rc<State>,
        input: Input,
    ) -> Outcome {
        let test = self.statement(condition, state, input);
        let or_start = |states: States| if states.is_empty() { States::one(state) } else { states };
        let then = self.on_each(then, &or_start(test.passed), input);
        let mut outcome = then.or(self.on_each(otherwise, &or_start(test.failed), input));
        outcome.left.add(test.left);
        outcome.output = Text::join(&[test.output, outcome.output], "");
        outcome
    }

    fn pipeline(&mut self, stages: &[Statement], last: &Statement, state: &Rc<State>, input: Input) -> Outcome {
        let mut stream = input.cloned();
        let mut states = States::one(state);
        for stage in stages {
            let mut outcome = self.on_each(stage, &states, stream.as_ref()).of_child(state);
            states = outcome.take_running();
            stream = Some(outcome.output);
        }
        // The last stage runs in a subshell in Bash, and in the shell itself in Zsh.
        let mut outcome = self.on_each(last, &states, stream.as_ref()).landed();
        outcome.add(Outcome::either_way(states, Text::default()));
        outcome
    }

    /// Runs `body` until nothing new is learnt. Whatever changes from one round to the next becomes unknown.
    fn repeat(&mut self, body: &Statement, mut states: States, input: Input) -> Outcome {
        let mut output = self.on_each(body, &states, input).landed();
        loop {
            let before = states.clone();
            states.add(output.take_running());
            if states == before {
                return Outcome::either_way(states, output.output.clone().or(&Text::default()));
            }
            states.merge();
            if states == before || !self.spend(0) {
                return Outcome::either_way(states, output.output.with(UNKNOWN));
            }
            output = self.on_each(body, &states, input).landed();
        }
    }

    fn for_each(&mut self, name: &str, values: &[Word], body: &Statement, state: &Rc<State>, input: Input) -> Outcome {
        let mut state = Rc::clone(state);
        let mut values = self.expand_words(values, &mut state, input);
        if values.is_empty() {
            values.push(Text::default());
        }
        let (mut states, mut output) = (States::one(&state), Text::default());
        for value in values {
            let bound = states.change(|state| state.set(name, value.clone()));
            let mut round = if value.value.contains(WILDCARDS) {
                self.repeat(body, bound, input)
            } else {
                self.on_each(body, &bound, input).landed()
            };
            output.push(&round.output);
            states = round.take_running();
        }
        Outcome::either_way(states, output)
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[Word], state: &Rc<State>, input: Input) -> Outcome {
        let mut inner = Rc::clone(state);
        let words = self.expand_words(words, &mut inner, input);
        for Assignment { name, value, appends } in assignments {
            let old = inner.variables.get(name).map_or_else(|| vec![Text::unknown()], |old| old.to_vec());
            let old = if *appends { old } else { Vec::new() };
            let items = match value {
                Value::One(word) => {
                    vec![Text::join(&[old, vec![self.expand_whole(word, &mut inner, input)]].concat(), "")]
                }
                Value::Array(items) => [old, self.expand_words(items, &mut inner, input)].concat(),
            };
            self.assign(name, items, &mut inner);
        }
        if words.is_empty() {
            return Outcome::either_way(States::one(&inner), Text::default());
        }
        let outcome = self.call(&words, &inner, input);
        // `A=1 command` sets the variable for that command alone.
        assignments.iter().fold(outcome, |outcome, Assignment { name, .. }| outcome.restoring(name, state))
    }

    pub(crate) fn assign(&mut self, name: &str, items: Vec<Text>, state: &mut Rc<State>) {
        // Arithmetic on such a value runs the substitution in its subscript.
        let hides_command = items.iter().any(|item| item.value.contains("[$(") || item.value.contains("[`"));
        if hides_command || among(name, STEERING_VARIABLES) {
            self.unclear(format!("setting {name} can change what later commands mean"));
        }
        if among(name, COMMAND_VARIABLES) {
            self.script(&Text::join(&items, " "), state, Some(&Text::default()));
        }
        Rc::make_mut(state).variables.insert(name.into(), items.into());
    }

    fn redirected(&mut self, inner: &Statement, redirects: &[Redirect], state: &Rc<State>, input: Input) -> Outcome {
        let mut state = Rc::clone(state);
        let (mut fed, mut sink) = (None, None);
        for redirect in redirects {
            match redirect {
                Redirect::Feed(word) => fed = Some(self.expand_whole(word, &mut state, input)),
                Redirect::Read(word) => {
                    let source = self.expand_whole(word, &mut state, input).value;
                    self.touch(&state, Action::Read, &source, false, "<");
                    let empty = (source == "/dev/null").then(Text::default);
                    fed = Some(self.content(&state, &source).or(empty).unwrap_or_else(Text::unknown));
                }
                Redirect::Write { target, takes_output, appends } => {
                    let written = self.expand_whole(target, &mut state, input).value;
                    self.touch(&state, Action::Write, &written, false, ">");
                    sink = takes_output.then_some((target, written, *appends)).or(sink);
                }
            }
        }
        let mut outcome = self.statement(inner, &state, fed.as_ref().or(input));
        if let (Statement::Simple { words, .. }, Some(fed)) = (inner, fed)
            && words.is_empty()
        {
            // `$(< file)`
            outcome.output = fed;
        }
        let Some((target, written, appends)) = sink else { return outcome };
        let mut content = self.content(&state, &written).filter(|_| appends).unwrap_or_default();
        content.push(&outcome.output);
        if let [Part::Pipe { to, .. }] = &target[..] {
            self.statement(to, &state, Some(&content));
        }
        if written.starts_with("/dev/") {
            if written == "/dev/null" {
                outcome.output.variables.clear();
            }
            return outcome;
        }
        let (path, content) = (self.absolute(&state, &written), Rc::new(content));
        outcome.output = Text::default();
        outcome.change(|state| drop(state.contents.insert(path.clone(), Rc::clone(&content))))
    }
}
