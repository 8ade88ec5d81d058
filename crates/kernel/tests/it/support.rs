use kernel::*;
use std::collections::BTreeMap;

pub(crate) fn rules(source: &str) -> Rules {
    let compiled = sprout::compile("rules.sprout", source, &mut |_, _| Err("no imports".into()));
    Rules::new(compiled.unwrap_or_else(|unmet| panic!("{unmet:#?}")))
}

/// Conversations on one in-memory state, with a clock that the test moves.
pub(crate) struct World {
    pub(crate) rules: Rules,
    pub(crate) now: Millis,
    pub(crate) conversation: &'static str,
    memory: Memory,
    threads: BTreeMap<&'static str, Thread>,
}

impl World {
    pub(crate) fn new(source: &str) -> Self {
        Self {
            rules: rules(source),
            now: 1_000_000,
            conversation: "a",
            memory: Memory::default(),
            threads: BTreeMap::new(),
        }
    }

    pub(crate) fn step<T>(&mut self, work: impl FnOnce(&mut Step<'_>) -> Result<T, Halt>) -> T {
        let thread =
            self.threads.entry(self.conversation).or_insert(Thread { history: Some(Vec::new()), ..Thread::default() });
        self.memory.run(&self.rules, &Conversation::new("test", self.conversation), thread, self.now, work).unwrap().0
    }

    /// Each call's id is its tool's name.
    pub(crate) fn turn_in(&mut self, mode: Mode, calls: &[(&str, &str)]) -> Turn {
        let turn: Vec<Proposal> =
            calls.iter().map(|&(tool, arguments)| Call::new(tool, tool, arguments).into()).collect();
        self.step(|step| step.propose(&turn, mode))
    }

    pub(crate) fn turn(&mut self, calls: &[(&str, &str)]) -> Vec<String> {
        self.turn_in(Mode::Enforce, calls).verdicts.iter().map(brief).collect()
    }

    pub(crate) fn verdict(&mut self, tool: &str, arguments: &str) -> Verdict {
        self.turn_in(Mode::Enforce, &[(tool, arguments)]).verdicts.remove(0)
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: &str) -> String {
        brief(&self.verdict(tool, arguments))
    }

    pub(crate) fn result(&mut self, id: &str, outcome: Outcome, text: &str) -> Option<Outcome> {
        self.step(|step| step.result(id, outcome, text))
    }

    /// Makes a call that must be allowed, and reports its result.
    pub(crate) fn run(&mut self, tool: &str, arguments: &str, result: &str) {
        assert_eq!(self.call(tool, arguments), "allow");
        self.result(tool, Outcome::Ok, result).unwrap();
    }

    pub(crate) fn last_decision(&self) -> Decision {
        let history = self.threads[self.conversation].history.as_ref().unwrap();
        history.iter().rev().find_map(|event| event.read().unwrap()).unwrap()
    }

    pub(crate) fn shared_rows(&self) -> usize {
        self.memory.shared.len()
    }
}

/// Such as `refuse value:look-first`.
pub(crate) fn brief(verdict: &Verdict) -> String {
    let unmet = verdict.unmet.iter().map(|unmet| format!(" {}:{}", unmet.gate, unmet.rule));
    verdict.ruling.to_string() + &unmet.collect::<String>()
}
