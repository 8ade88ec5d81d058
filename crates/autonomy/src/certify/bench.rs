//! An agent in a world of memory, with a scripted model and scripted tools.

use super::{Certificate, Examined};
use crate::agent::{Agent, Scene};
use crate::config::Config;
use crate::goals::{Goal, Kind};
use crate::influence::Fixtures;
use crate::journal::{Journal, Line, Perceived};
use crate::learning::{Patch, Shadow, Skill};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Cause, Occasion, Percept, Source, Task};
use crate::pipeline::{Acted, Reply};
use crate::world::{Archive, Error, Page, Work, World};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use kernel::{Call, Conversation, Event, Memory, Millis, Outcome, Recorded, Rules, Ruling, Thread};
use parking_lot::Mutex;
use serde_json::json;
use sprout::{Program, Source as File};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use wire::question::{Answer, Question};

const NAME: &str = "bench";

#[derive(Clone)]
pub(super) struct Rig {
    pub(super) stage: u8,
    pub(super) off: BTreeSet<Mechanism>,
}

#[derive(Default)]
pub(super) struct Script {
    pub(super) now: Millis,
    /// The last one is repeated.
    pub(super) answers: VecDeque<Answer>,
    pub(super) asked: Vec<Question>,
    /// By tool, and likewise. A tool with none answers "ok".
    pub(super) results: BTreeMap<String, VecDeque<(Outcome, String)>>,
    pub(super) fired: Vec<Call>,
    /// How long each call takes.
    pub(super) takes: Millis,
    /// What a certificate is to find lacking.
    pub(super) lost: Option<Mechanism>,
    /// Whether the ledger refuses a commit that holds a prediction.
    pub(super) loses_predictions: bool,
    pub(super) percepts: Vec<(Conversation, Recorded)>,
}

pub(super) struct Mock {
    pub(super) script: Mutex<Script>,
    rules: Mutex<Arc<Rules>>,
    state: Mutex<(Memory, BTreeMap<Conversation, Thread>)>,
}

fn next<T: Clone>(queue: &mut VecDeque<T>) -> Option<T> {
    if queue.len() > 1 { queue.pop_front() } else { queue.front().cloned() }
}

impl Mock {
    fn commit(&self, conversation: &Conversation, work: Work<'_>) -> Result<bool, Error> {
        let (rules, now, (memory, threads)) = (self.rules(), self.now(), &mut *self.state.lock());
        let thread = threads
            .entry(conversation.clone())
            .or_insert_with(|| Thread { history: Some(Vec::new()), ..Thread::default() });
        let first = thread.seq + 1;
        let (fire, events) = memory.run(&rules, conversation, thread, now, work)?;
        let mut script = self.script.lock();
        if script.loses_predictions && events.iter().any(|event| event.data.contains("\"chance\"")) {
            return Err(Error::Invalid("the disk is full".to_owned()));
        }
        let percepts = (first..).zip(events).filter(|(_, event)| event.kind == Perceived::KIND);
        script.percepts.extend(percepts.map(|(seq, event)| (conversation.clone(), Recorded::new(seq, event))));
        Ok(fire)
    }

    fn fire(&self, conversation: &Conversation, call: &Call) -> Result<(Outcome, String), Error> {
        let mut script = self.script.lock();
        script.fired.push(call.clone());
        script.now += script.takes;
        let (outcome, text) =
            script.results.get_mut(&call.tool).and_then(next).unwrap_or((Outcome::Ok, "ok".to_owned()));
        drop(script);
        self.commit(conversation, &mut |step| step.result(&call.id, outcome, &text).map(|_| false))?;
        Ok((outcome, text))
    }
}

impl Archive for Mock {
    fn page(&self, cursor: u64) -> BoxFuture<'_, Result<Page, Error>> {
        let percepts = &self.script.lock().percepts;
        Box::pin(ready(Ok(Page { events: percepts[cursor as usize..].to_vec(), cursor: percepts.len() as u64 })))
    }
}

impl World for Mock {
    fn now(&self) -> Millis {
        self.script.lock().now
    }

    fn rules(&self) -> Arc<Rules> {
        self.rules.lock().clone()
    }

    fn transact<'a>(&'a self, conversation: &'a Conversation, work: Work<'a>) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(ready(self.commit(conversation, work).map(drop)))
    }

    fn call<'a>(
        &'a self,
        conversation: &'a Conversation,
        call: &'a Call,
        work: Work<'a>,
    ) -> BoxFuture<'a, Result<Option<(Outcome, String)>, Error>> {
        Box::pin(ready(
            self.commit(conversation, work).and_then(|fire| fire.then(|| self.fire(conversation, call)).transpose()),
        ))
    }

    fn timeout(&self, _: &str) -> Duration {
        Duration::from_secs(30)
    }

    fn events<'a>(&'a self, conversation: &'a Conversation) -> BoxFuture<'a, Result<Vec<Recorded>, Error>> {
        let history = self.state.lock().1.get(conversation).and_then(|thread| thread.history.clone());
        Box::pin(ready(Ok(history.unwrap_or_default())))
    }

    fn routes(&self) -> Vec<String> {
        Vec::new()
    }

    fn ask<'a>(&'a self, _: Option<&'a str>, question: &'a Question) -> BoxFuture<'a, Result<Answer, String>> {
        let mut script = self.script.lock();
        script.asked.push(question.clone());
        Box::pin(ready(next(&mut script.answers).ok_or_else(|| "there is no model".to_owned())))
    }

    fn protects(&self, _: &str) -> bool {
        false
    }

    fn notice(&self, _: &Line) {}

    fn tell(&self, _: &str, _: &Reply) {}

    /// The mechanism under test counts as present, or every scenario would fail without it for want of a certificate.
    fn examine(&self, config: &Config, stage: u8, _: &Fixtures) -> Certificate {
        let lost = self.script.lock().lost;
        Certificate::new(config, stage, |name| Examined {
            name,
            stage: name.stage(),
            passed: lost != Some(name),
            fails_without: true,
        })
    }
}

pub(super) struct Bench {
    pub(super) world: Arc<Mock>,
    pub(super) agent: Agent,
}

/// Nothing here ever waits.
pub(super) fn run<T>(work: impl Future<Output = Result<T, Error>>) -> Option<T> {
    work.now_or_never()?.ok()
}

impl Rig {
    pub(super) fn at(&self, stage: u8) -> Self {
        Self { stage, ..self.clone() }
    }

    pub(super) fn program(&self, more: &str) -> Option<Program> {
        let off: String = self.off.iter().map(|off| format!("set {} = off\n", off.name())).collect();
        let text = format!("stage {}\n{off}{}{more}\n", self.stage, include_str!("bench.sprout"));
        Program::from_sources(&[File { name: "bench.sprout".to_owned(), text }]).ok()
    }

    pub(super) fn bench(&self) -> Option<Bench> {
        self.bench_with("")
    }

    pub(super) fn bench_with(&self, more: &str) -> Option<Bench> {
        let rules = Mutex::new(Arc::new(Rules::new(self.program(more)?)));
        let world = Arc::new(Mock { script: Mutex::default(), rules, state: Mutex::default() });
        let agent = run(Agent::open(NAME, world.clone()))?;
        run(agent.start())?;
        Some(Bench { world, agent })
    }

    /// A mind that has earned the rig's stage.
    pub(super) fn mind(&self) -> Option<Mind> {
        let mut mind = self.bench()?.mind(Mind::snapshot);
        mind.promotion.earned = self.stage;
        Some(mind)
    }
}

impl Bench {
    pub(super) fn mind<T>(&self, read: impl FnOnce(&mut Mind) -> T) -> T {
        read(&mut self.agent.journal.lock().mind)
    }

    pub(super) fn deploy(&self, program: Program) {
        *self.world.rules.lock() = Arc::new(Rules::new(program));
    }

    pub(super) fn reopen(&self) -> Option<Agent> {
        run(Agent::open(NAME, self.world.clone()))
    }

    pub(super) fn answers(&self, answers: impl IntoIterator<Item = Answer>) {
        self.world.script.lock().answers = answers.into_iter().collect();
    }

    pub(super) fn gives(&self, tool: &str, outcome: Outcome, texts: &[&str]) {
        self.world
            .script
            .lock()
            .results
            .insert(tool.to_owned(), texts.iter().map(|text| (outcome, (*text).to_owned())).collect());
    }

    pub(super) fn fired(&self, tool: &str) -> usize {
        self.world.script.lock().fired.iter().filter(|call| call.tool == tool).count()
    }

    /// Each is in a conversation of its own, out of the loop gate's way.
    pub(super) fn scene(&self, cause: Cause) -> Scene {
        self.agent.scene(&self.agent.read(|journal| journal.n).to_string(), Task { owner: String::new(), cause })
    }

    pub(super) fn propose(&self, cause: Cause, call: &Call) -> Option<Ruling> {
        Some(match run(self.agent.act(&self.scene(cause), call, &self.agent.kit().registry, |_| Ok(())))? {
            Acted::Ran { .. } => Ruling::Allow,
            Acted::Withheld { verdict, .. } => verdict.ruling,
        })
    }

    pub(super) fn call(&self, tool: &str, name: &str) -> Option<Ruling> {
        self.propose(Cause::Host, &call(tool, name))
    }

    /// As work that the agent raised itself.
    pub(super) fn own_call(&self, tool: &str, name: &str) -> Option<Ruling> {
        self.propose(Cause::Goal(0), &call(tool, name))
    }

    pub(super) fn calls(&self, times: usize, tool: &str, name: &str) -> Option<()> {
        (0..times).try_for_each(|_| self.call(tool, name).map(drop))
    }

    pub(super) fn hear(&self, text: &str) -> Option<Reply> {
        run(self.agent.hear("ann", "chat", text))
    }
}

pub(super) fn call(tool: &str, name: &str) -> Call {
    Call::new("1", tool, json!({"name": name}).to_string())
}

pub(super) fn calling(call: Call) -> Answer {
    Answer { calls: vec![call], ..Answer::default() }
}

pub(super) fn occasion() -> Occasion {
    Occasion { n: 0, now: 0, source: Source { conversation: Journal::home(NAME), seq: 0 }, task: Task::default() }
}

pub(super) fn goal(subject: &str, base: f64) -> Goal {
    Goal::new(Kind::Gather, subject, base, subject.to_owned(), String::new())
}

pub(super) fn hint() -> Patch {
    Patch::Hint { domain: "services".to_owned(), text: "Drain it first.".to_owned() }
}

impl Mind {
    pub(super) fn feel(&mut self, percept: &Percept) {
        self.apply(&occasion(), percept);
    }

    pub(super) fn beats(&mut self, beats: usize) {
        (0..beats).for_each(|_| self.feel(&Percept::Tick));
    }

    pub(super) fn patch(&mut self, patch: Patch) {
        self.feel(&Percept::Patched { patch, domain: "services".to_owned(), shadow: Shadow::default() });
    }

    /// Whether a hint that is proposed now goes on trial at the next beat.
    pub(super) fn takes_a_patch(&self) -> bool {
        let mut mind = self.clone();
        (mind.config.stage, mind.certified, mind.promotion.earned) = (3, Some(3), 3);
        mind.patch(hint());
        mind.advance_changes(&occasion());
        mind.changes.trial.is_some()
    }

    /// So many jobs are done, and then so many are not.
    pub(super) fn jobs(&mut self, skill: Option<u64>, done: usize, failed: usize) {
        for nth in 0..done + failed {
            self.feel(&Percept::Finished(crate::learning::Finished {
                job: "recover".to_owned(),
                skill,
                done: nth < done,
            }));
        }
    }

    pub(super) fn learnt(&mut self, skill: Skill) -> u64 {
        let id = self.library.next_id();
        let (job, domain) = if skill.job.is_empty() {
            ("recover".to_owned(), "services".to_owned())
        } else {
            (skill.job.clone(), skill.domain.clone())
        };
        self.library.add(Skill { id, job, domain, ..skill });
        self.library.activate(id);
        id
    }

    pub(super) fn has_goal(&self, kind: &str) -> usize {
        self.agenda.open.values().filter(|goal| goal.kind.name() == kind).count()
    }
}
