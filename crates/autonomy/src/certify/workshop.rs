//! Jobs, skills and changes for the agent on the bench, given as an operator gives them.

use super::bench::{Bench, Rig, run};
use crate::learning::{Patch, Phase, Skill};
use crate::orders::Order;
use kernel::Outcome;
use wire::question::Answer;

impl Rig {
    /// An agent that has earned the rig's stage, and makes one attempt at a goal.
    pub(super) fn workshop(&self, more: &str) -> Option<Bench> {
        let bench = self.bench_with(&format!("set goal-attempts = 1\n{more}"))?;
        bench.mind(|mind| mind.promotion.earned = self.stage);
        Some(bench)
    }
}

pub(super) fn recover(id: u64, body: &str) -> String {
    format!("verb #RECOVER-{id} (name: str) -> nil : + = {body}")
}

impl Bench {
    /// Each attempt's check fails before it, and then goes as given.
    pub(super) fn checks(&self, outcomes: impl IntoIterator<Item = bool>) {
        let states = outcomes.into_iter().flat_map(|done| ["down", if done { "up" } else { "down" }]);
        self.gives("status", Outcome::Ok, &Vec::from_iter(states));
    }

    /// The model answers `draft` once, and after that that it is done.
    pub(super) fn study(&self, order: Order, draft: &str) -> Option<()> {
        self.answers([Answer::saying(draft), Answer::saying("Done.")]);
        run(self.agent.order(order, "ann"))?;
        run(self.agent.pursue()).map(drop)
    }

    /// Gives the phase of the change one beat after it was proposed.
    pub(super) fn improve(&self, patch: &Patch) -> Option<Phase> {
        self.study(Order::Improve { domain: "services".to_owned() }, &serde_json::to_string(patch).ok()?)?;
        self.mind(|mind| mind.beats(1));
        self.phase_of(patch)
    }

    pub(super) fn phase_of(&self, patch: &Patch) -> Option<Phase> {
        self.mind(|mind| mind.listed_changes().iter().find(|change| change.patch == *patch).map(|change| change.phase))
    }

    /// Gives the goal's id.
    pub(super) fn assign_job(&self) -> Option<u64> {
        let job = Order::Job { job: "recover".to_owned(), arguments: r#"{"name": "api"}"#.to_owned() };
        run(self.agent.order(job, "ann"))?;
        self.mind(|mind| mind.agenda.open.keys().next_back().copied())
    }

    pub(super) fn attempt_job(&self, done: bool, answer: Answer) -> Option<()> {
        self.checks([done]);
        self.answers([answer]);
        run(self.agent.pursue()).map(drop)
    }

    /// So many jobs are done, and then so many are not.
    pub(super) fn jobs(&self, done: usize, failed: usize) -> Option<()> {
        (0..done + failed).try_for_each(|nth| {
            self.assign_job()?;
            self.attempt_job(nth < done, Answer::saying("Done."))
        })
    }

    /// Gives it a skill that calls one tool.
    pub(super) fn skilled(&self, tool: &str, confidence: f64) -> u64 {
        self.mind(|mind| {
            let id = mind.library.next_id();
            let (verb, code) = (format!("#RECOVER-{id}"), recover(id, &format!("( cap-{tool} name ; ! )")));
            mind.learnt(Skill { verb, code, confidence, ..Skill::default() })
        })
    }

    pub(super) fn last_question_has(&self, text: &str) -> bool {
        format!("{:?}", self.world.script.lock().asked.as_slice().last()).contains(text)
    }
}
