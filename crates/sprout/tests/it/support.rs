//! A small host for runs: a store, tools that echo, a scripted model, and the program's own values as its judge.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value as Json, json};
use sprout::{
    Answer, Budget, Deferral, Definition, Effect, Gate, Inputs, NoHost, Polarity, Program, Progress, Question, Request,
    Run, Unmet, Vm,
};

pub(crate) fn try_compile(source: &str) -> Result<Program, Vec<Unmet>> {
    try_compile_with(source, "")
}

/// `module` is what any `use "…"` finds.
pub(crate) fn try_compile_with(source: &str, module: &str) -> Result<Program, Vec<Unmet>> {
    let mut imports = |_: &str, name: &str| Ok(sprout::Source { name: name.to_owned(), text: module.to_owned() });
    sprout::compile("main.sprout", source, &mut imports)
}

#[track_caller]
pub(crate) fn compile(source: &str) -> Program {
    try_compile(source).unwrap_or_else(|unmet| panic!("{source}\n{unmet:#?}"))
}

/// Each record as `gate rule`.
pub(crate) fn rules(unmet: &[Unmet]) -> String {
    unmet.iter().map(|unmet| format!("{} {}", unmet.gate, unmet.rule)).collect::<Vec<_>>().join(", ")
}

/// A program's value as JSON text, or `gate rule` for each reason why it has none.
pub(crate) fn outcome(source: &str) -> String {
    try_compile(source).map_or_else(|unmet| rules(&unmet), |program| World::of(program).cycle())
}

/// Runs every program, so that one failure does not hide the next.
#[track_caller]
pub(crate) fn assert_outcomes(prelude: &str, cases: &[(&str, &str)]) {
    assert_all(cases, |source| outcome(&format!("{prelude}\n{source}")));
}

#[track_caller]
pub(crate) fn assert_all(cases: &[(&str, &str)], run: impl Fn(&str) -> String) {
    let wrong = cases.iter().map(|(source, expected)| (source, expected, run(source)));
    let wrong: Vec<String> = wrong
        .filter(|(_, expected, actual)| *expected != actual)
        .map(|(source, expected, actual)| format!("{source}\n  expected {expected}\n     found {actual}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub(crate) fn seeded(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

/// The values that a call does not meet.
pub(crate) fn judge(program: &Program, tool: &str, arguments: &str) -> Vec<Unmet> {
    let tool = program.tool(tool).unwrap();
    let arguments = tool.arguments(arguments).unwrap();
    let unmet = tool.values.iter().filter_map(|bound| {
        let value = &program.values()[bound.index];
        let run = |entry| Vm::new().run(program, entry, Inputs::call(bound, &arguments), &mut NoHost);
        let unmet = || Unmet::new(Gate::Value, &value.name, run(value.message).unwrap().to_string());
        (run(value.condition) != Ok(true.into())).then(unmet)
    });
    unmet.collect()
}

#[derive(Default)]
pub(crate) struct World {
    operator: Program,
    pub(crate) installed: Vec<Definition>,
    pub(crate) store: BTreeMap<String, String>,
    pub(crate) batches: Vec<Vec<Effect>>,
    pub(crate) deferred: Vec<Deferral>,
    pub(crate) questions: Vec<Question>,
    pub(crate) answers: VecDeque<&'static str>,
    /// The agent's definitions at the latest checkpoint.
    checkpoint: Vec<Definition>,
    pub(crate) budget: Option<Budget>,
}

impl World {
    #[track_caller]
    pub(crate) fn new(source: &str) -> Self {
        Self::of(compile(source))
    }

    pub(crate) fn of(operator: Program) -> Self {
        Self { operator, ..Self::default() }
    }

    /// The program as a restart rebuilds it.
    pub(crate) fn program(&self) -> Arc<Program> {
        let (program, left_out) = self.operator.with_installed(&self.installed);
        assert_eq!(left_out, [], "whatever was installed checks again");
        Arc::new(program)
    }

    pub(crate) fn cycle(&mut self) -> String {
        self.finish(Run::cycle(self.program(), self.budget.unwrap_or(Budget::CYCLE)))
    }

    pub(crate) fn enact(&mut self, code: &str) -> String {
        let budget = self.budget.unwrap_or(Budget::CYCLE);
        self.finish(Run::enact(self.program(), code, Polarity::Destructive, budget))
    }

    /// The tools of each batch that fired, as `a b; c`.
    pub(crate) fn fired(&self) -> String {
        let tools = |batch: &Vec<Effect>| batch.iter().map(|effect| &*effect.tool).collect::<Vec<_>>().join(" ");
        self.batches.iter().map(tools).collect::<Vec<_>>().join("; ")
    }

    pub(crate) fn finish(&mut self, mut run: Run) -> String {
        let mut progress = run.start();
        loop {
            progress = match progress {
                Progress::Done(value) => return value,
                Progress::Refused(unmet) => return rules(&unmet),
                Progress::Asks(request) => {
                    let answer = self.answer(request, &mut run);
                    run.resume(answer)
                }
            };
        }
    }

    fn answer(&mut self, request: Request, run: &mut Run) -> Answer {
        let effects = match &request {
            Request::Call(effect) => std::slice::from_ref(effect),
            Request::Batch(effects) => effects,
            _ => &[],
        };
        let unmet: Vec<Unmet> = effects.iter().flat_map(|it| judge(run.program(), &it.tool, &it.arguments)).collect();
        match request {
            _ if !unmet.is_empty() => return Answer::Refused(unmet),
            Request::Call(effect) => return Answer::Text(self.fire(&effect, run)),
            Request::Batch(effects) => {
                let results = effects.iter().map(|effect| self.fire(effect, run)).collect();
                self.batches.push(effects);
                return Answer::Results(results);
            }
            Request::Ask(question) => {
                self.questions.push(question);
                return Answer::Text(self.answers.pop_front().unwrap().to_owned());
            }
            Request::Now => return Answer::Time(86_400_000),
            Request::Defer(deferral) => self.deferred.push(deferral),
            Request::Checkpoint(_) => self.checkpoint = self.installed.clone(),
            Request::Install(definitions) => definitions.into_iter().for_each(|definition| self.keep(definition)),
        }
        Answer::Done
    }

    fn keep(&mut self, new: Definition) {
        match self.installed.iter_mut().find(|old| (old.kind, &old.name) == (new.kind, &new.name)) {
            Some(old) => *old = new,
            None => self.installed.push(new),
        }
    }

    fn fire(&mut self, effect: &Effect, run: &mut Run) -> String {
        let arguments: Json = serde_json::from_str(&effect.arguments).unwrap();
        let text = |name: &str| arguments[name].as_str().unwrap().to_owned();
        match &*effect.tool {
            "cap-store-get" => return json!(self.store.get(&text("key"))).to_string(),
            "cap-store-put" => drop(self.store.insert(text("key"), text("value"))),
            "cap-store-delete" => drop(self.store.remove(&text("key"))),
            "cap-restore" => {
                self.installed = run.program().restored(&self.checkpoint);
                run.reinstall(&self.installed);
            }
            _ => return effect.arguments.clone(),
        }
        "null".to_owned()
    }
}
