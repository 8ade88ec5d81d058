//! Tasks and their journals: each request of a task's code is answered once.

use super::act::Act;
use super::asking::{Heard, Rejected};
use super::batch::Advanced;
use super::cycle::Ended;
use super::{Met, is_under, ordinal, refusal};
use crate::effects::Firing;
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Answer, Definition, Effect, Gate, Request};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The most requests of one task, since resuming it means answering them all again.
pub const MOST_STEPS: u64 = 100_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    TopLevel,
    /// Code to enact.
    Plan(String),
    Verb(sprout::Task),
}

/// What a task's code is run from, every time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskStart {
    pub start: Start,
    /// The agent's own code when the task began, and its version.
    pub installed: Vec<Definition>,
    pub version: u64,
}

impl Row for TaskStart {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "task";
}

/// A task that has not ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Live {
    /// Its start, or its latest heartbeat.
    pub(super) heard: Millis,
}

impl Row for Live {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "live";
}

impl Row for Ended {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "ended";
}

/// One entry of a task's journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    /// Names the request, so that code which asks something else on resuming is caught.
    pub request: String,
    pub answer: Answer,
    /// The version of the agent's code from here on and, if another than this task changed it, that code.
    pub version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reinstall: Option<Vec<Definition>>,
}

impl Row for Answered {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "journal";
}

type Journal = Vec<Arc<Answered>>;

/// The place in a journal that awaits an answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub step: u64,
    pub request: String,
    /// The version of the agent's code that the task is running.
    pub version: u64,
    /// Whether the answer is one call's text, a batch's results, or neither.
    shape: Shape,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shape {
    Text,
    Results,
    Done,
}

impl Slot {
    pub fn new(step: u64, request: &Request, version: u64) -> Self {
        let shape = match request {
            Request::Call(_) | Request::Ask(_) => Shape::Text,
            Request::Batch(_) => Shape::Results,
            _ => Shape::Done,
        };
        Self { step, request: crate::digest(&[&serde_json::to_string(request).unwrap_or_default()]), version, shape }
    }

    fn answer(&self, results: Met<Vec<String>>) -> Answer {
        match (results, self.shape) {
            (Err(unmet), _) => Answer::Refused(unmet),
            (Ok(mut results), Shape::Text) => Answer::Text(results.pop().unwrap_or_default()),
            (Ok(results), Shape::Results) => Answer::Results(results),
            (Ok(_), Shape::Done) => Answer::Done,
        }
    }
}

/// What the process that claimed an agent does next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub claim: u64,
    /// A task, or a batch that no task waits for.
    pub job: String,
    pub deed: Deed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    Request(Slot, Request),
    /// Carries a batch on, after an effect has ended or without a task.
    Advance(Option<Slot>),
    Heard(Slot, Box<Heard>),
    End(Ended),
    /// Keeps the claim while something slow is awaited.
    Renew,
    /// Gives the agent up, unless there is work to do.
    Rest,
    /// Gives the agent up at once, for another process to carry on.
    Leave,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    Answer(Answered),
    Fire(Firing),
    /// Ask the model. These answers of it were already rejected.
    Ask(Vec<Rejected>),
    /// Not now. The agenda will say when.
    Wait,
    /// The job is over.
    Over,
    /// Another process has claimed the agent.
    Lost,
}

/// A live task, for an operator.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TaskView {
    pub id: String,
    pub verb: Option<String>,
    pub heard: Millis,
    /// The call that it is in.
    pub calling: Option<Effect>,
}

impl Step<'_> {
    pub fn work(&mut self, work: &Work) -> Result<Next, Halt> {
        if self.claimant()?.is_none_or(|(claim, _)| claim != work.claim) {
            return Ok(Next::Lost);
        }
        let Work { job, deed, .. } = work;
        let live = self.is_live(job)?;
        match deed {
            Deed::Request(..) | Deed::End(_) if !live => return Ok(Next::Over),
            Deed::Request(..) if self.stopped(None)?.is_some() => return Ok(Next::Wait),
            _ => {}
        }
        self.note(Act::Work, None, work)?;
        self.catch_up()?;
        self.renew()?;
        let (slot, advanced) = match deed {
            Deed::Request(slot, Request::Now) => return self.journal(job, slot, Answer::Time(self.now), slot.version),
            Deed::Request(slot, Request::Install(definitions)) => return self.answer_install(job, slot, definitions),
            Deed::Request(slot, request) => (Some(slot), self.request(job, request)?),
            Deed::Advance(slot) => (slot.as_ref(), self.advance_job(job)?),
            Deed::Heard(slot, heard) => (Some(slot), self.hear(job, heard)?),
            Deed::End(ended) => return self.end_task(job, ended.clone()).map(|()| Next::Over),
            Deed::Renew => return Ok(Next::Over),
            Deed::Rest => return self.rest(),
            Deed::Leave => return self.rest_until(Some(self.now)).map(|()| Next::Over),
        };
        match (advanced, slot) {
            (Advanced::Done(results), Some(slot)) if live => {
                self.journal(job, slot, slot.answer(results), slot.version)
            }
            (Advanced::Done(_), _) => Ok(Next::Over),
            (Advanced::Fire(firing), _) => Ok(Next::Fire(firing)),
            (Advanced::Ask(rejected), _) => Ok(Next::Ask(rejected)),
            (Advanced::Wait, _) => Ok(Next::Wait),
        }
    }

    fn request(&mut self, task: &str, request: &Request) -> Result<Advanced, Halt> {
        match request {
            _ if self.has_batch(task)? => self.advance_job(task),
            Request::Call(effect) => self.submit(task, vec![effect.clone()], false),
            Request::Batch(effects) => self.submit(task, effects.clone(), true),
            Request::Defer(deferral) => self.defer(task, deferral),
            Request::Ask(_) => self.ask(task),
            Request::Checkpoint(name) => self.checkpoint(name.as_deref()).map(|()| Advanced::Done(Ok(Vec::new()))),
            Request::Now | Request::Install(_) => Err(Halt::corrupt("request", "it is not one that can wait")),
        }
    }

    fn answer_install(&mut self, task: &str, slot: &Slot, definitions: &[Definition]) -> Result<Next, Halt> {
        match self.install(definitions, slot.version)? {
            Ok(version) => self.journal(task, slot, Answer::Done, version),
            Err(unmet) => self.journal(task, slot, Answer::Refused(unmet), slot.version),
        }
    }

    /// `running` is the version of the agent's code that the task will have once it takes the answer.
    fn journal(&mut self, task: &str, slot: &Slot, answer: Answer, running: u64) -> Result<Next, Halt> {
        let code = self.code()?;
        let reinstall = (code.version != running).then(|| code.definitions());
        let answered = Answered { request: slot.request.clone(), answer, version: code.version, reinstall };
        self.rows.put(&format!("{task}/{}", ordinal(slot.step)), answered.clone());
        Ok(Next::Answer(answered))
    }

    /// What is needed to run a live task again.
    pub fn task(&mut self, task: &str) -> Result<Option<(Arc<TaskStart>, Journal)>, Halt> {
        let Some(start) = self.rows.get::<TaskStart>(task)? else { return Ok(None) };
        let journal = self.rows.all::<Answered>(&format!("{task}/"))?.into_iter().map(|(_, answered)| answered);
        Ok(self.is_live(task)?.then(|| (start, journal.collect())))
    }

    pub fn live_tasks(&mut self) -> Result<Vec<TaskView>, Halt> {
        let live = self.live()?;
        let view = |(id, live): (String, Arc<Live>)| {
            let verb = match self.rows.get::<TaskStart>(&id)?.as_deref() {
                Some(TaskStart { start: Start::Verb(task), .. }) => Some(task.verb.clone()),
                _ => None,
            };
            Ok(TaskView { verb, heard: live.heard, calling: self.calling(&id)?, id })
        };
        live.into_iter().map(view).collect()
    }

    pub fn live_ids(&self) -> Result<BTreeSet<String>, Halt> {
        Ok(self.live()?.into_iter().map(|(id, _)| id).collect())
    }

    pub(super) fn live(&self) -> Result<Vec<(String, Arc<Live>)>, Halt> {
        self.rows.all("")
    }

    pub(super) fn is_live(&mut self, task: &str) -> Result<bool, Halt> {
        Ok(self.rows.get::<Live>(task)?.is_some())
    }

    pub(super) fn has_stepped(&mut self, task: &str) -> Result<bool, Halt> {
        Ok(self.rows.get::<Answered>(&format!("{task}/{}", ordinal(0)))?.is_some() || self.has_batch(task)?)
    }

    pub(super) fn start_task(&mut self, task: &str, start: Start) -> Result<(), Halt> {
        let code = self.code()?;
        self.rows.put(task, TaskStart { start, installed: code.definitions(), version: code.version });
        self.rows.put(task, Live { heard: self.now });
        Ok(())
    }

    /// No task outlives its parent, and the cycle ends with its first task.
    pub(super) fn end_task(&mut self, task: &str, ended: Ended) -> Result<(), Halt> {
        for (id, _) in self.live()?.into_iter().filter(|(id, _)| is_under(id, task)) {
            self.rows.remove::<Live>(&id);
            self.rows.remove_all::<Answered>(&format!("{id}/"))?;
            self.forget_answers(&id)?;
            self.abandon_batch(&id)?;
            if id != task {
                self.withdraw_pending(&id)?;
                self.rows.put(&id, Ended::from(refusal(Gate::Stop, "cancelled", "The task's parent ended")));
            }
        }
        match self.open_cycle()?.filter(|cycle| cycle.root() == task) {
            Some(cycle) => self.end_cycle(&cycle, ended)?,
            None => self.rows.put(task, ended),
        }
        Ok(())
    }

    pub(super) fn forget_tasks(&mut self) -> Result<(), Halt> {
        self.rows.remove_all::<TaskStart>("")?;
        self.rows.remove_all::<Ended>("")?;
        self.forget_spawned()
    }
}
