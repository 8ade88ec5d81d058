//! An attempt at a job: by a skill if there is one, or else by the model. The operator's check says how it went.

use super::dialogue::Dialogue;
use super::running::Ran;
use crate::agent::{Agent, Desk, Scene};
use crate::dispatch::{Quoted, Status};
use crate::goals::{Assignment, Goal};
use crate::learning::{Finished, Skill};
use crate::percept::{Cause, Percept, Retry};
use crate::world::Error;
use kernel::{Halt, Message, Role};
use sprout::{Definition, DefinitionKind, Job, Program, Task};
use std::sync::Arc;
use wire::question::Said;

impl Agent {
    pub(super) async fn do_job(&self, scene: &Scene, goal: &Goal, assignment: &Assignment) -> Result<(), Error> {
        let kit = self.kit();
        let Some(job) = kit.program.job(&assignment.name) else { return self.end_attempt(scene, Status::Failed).await };
        // What was done already is to nobody's credit.
        if self.check(scene, job, &assignment.arguments).await? == Ok(true) {
            return self.end_attempt(scene, Status::Done).await;
        }
        if let Some(skill) = self.read(|journal| journal.mind.plan_for(goal).cloned()) {
            let Ran::Withheld { after, .. } = self.run_skill(scene, &skill, job, &assignment.arguments).await? else {
                let status = self.finish_job(scene, Some(skill.id)).await?;
                return self.end_attempt(scene, status.unwrap_or(Status::Failed)).await;
            };
            if !after.is_empty() {
                self.commit(scene, |desk| hand_over(desk, &after)).await?;
            }
        }
        self.work(scene, None).await.map(drop)
    }

    /// Checks the job of the scene's goal, if it has one, and records the outcome.
    pub(super) async fn finish_job(&self, scene: &Scene, skill: Option<u64>) -> Result<Option<Status>, Error> {
        let (kit, goal) = (self.kit(), scene.task.goal());
        let Some(assignment) = self.read(|journal| journal.mind.agenda.open.get(&goal?)?.job.clone()) else {
            return Ok(None);
        };
        let Some(job) = kit.program.job(&assignment.name) else { return Ok(Some(Status::Failed)) };
        let Ok(done) = self.check(scene, job, &assignment.arguments).await? else { return Ok(Some(Status::Failed)) };
        self.keep(scene, Percept::Finished(Finished { job: assignment.name, skill, done })).await?;
        Ok(Some(if done { Status::Done } else { Status::Failed }))
    }

    /// Gives why, if the check could not be made.
    pub(super) async fn check(&self, scene: &Scene, job: &Job, arguments: &str) -> Result<Result<bool, String>, Error> {
        Ok(match self.run_operators(scene, job, &job.done, arguments).await? {
            Ran::Ended(value) => Ok(value == "true"),
            Ran::Failed => Ok(false),
            Ran::Withheld { why, .. } => Err(why),
        })
    }

    pub(super) async fn run_operators(
        &self,
        scene: &Scene,
        job: &Job,
        verb: &str,
        arguments: &str,
    ) -> Result<Ran, Error> {
        let Some(task) = task(job, verb, arguments, false) else { return Ok(misfit()) };
        self.run_verb(&scene.because(Cause::Check), self.kit().program.clone(), &task).await
    }

    pub(super) async fn run_skill(
        &self,
        scene: &Scene,
        skill: &Skill,
        job: &Job,
        arguments: &str,
    ) -> Result<Ran, Error> {
        let Some(task) = task(job, &skill.verb, arguments, true) else { return Ok(misfit()) };
        self.run_verb(scene, self.program_with(skill), &task).await
    }

    /// The rules in force with a skill over them. It is checked against them every time.
    pub(super) fn program_with(&self, skill: &Skill) -> Arc<Program> {
        let used = self
            .read(|journal| skill.uses.iter().filter_map(|id| journal.mind.library.get(*id)).map(definition).collect());
        Arc::new(self.kit().program.with_installed(&[used, vec![definition(skill)]].concat()).0)
    }

    /// Records what must outlive the scene's conversation.
    pub(super) async fn keep(&self, scene: &Scene, percept: Percept) -> Result<(), Error> {
        self.perceive(&Scene::new(self.home().conversation, scene.task.clone()), percept).await
    }

    pub(super) async fn end_attempt(&self, scene: &Scene, status: Status) -> Result<(), Error> {
        self.keep(scene, Percept::Ended { status, episode: String::new(), retry: Retry::Later }).await
    }
}

/// Tells the model that takes over from a skill what it must not do a second time.
fn hand_over(desk: &mut Desk<'_, '_>, calls: &[String]) -> Result<(), Halt> {
    let mut dialogue = Dialogue::of(desk.step)?;
    let calls = Vec::from_iter(calls.iter().map(|call| Quoted(call).to_string())).join(", ");
    let note = format!("This job was begun. These calls have run already: {calls}.");
    // A model wrote the skill, so its arguments have no more authority than a model's words.
    desk.step.observe(Message::new(Role::Model, &note))?;
    dialogue.said.push(Said::Note(note));
    dialogue.keep(desk.step);
    Ok(())
}

fn misfit() -> Ran {
    Ran::Withheld { why: "the arguments do not fit the job".to_owned(), after: Vec::new() }
}

pub(super) fn task(job: &Job, verb: &str, arguments: &str, enacted: bool) -> Option<Task> {
    Some(Task { verb: verb.to_owned(), arguments: job.task_arguments(arguments).ok()?, enacted })
}

pub(super) fn definition(skill: &Skill) -> Definition {
    Definition { kind: DefinitionKind::Verb, name: skill.verb.clone(), text: skill.code.clone() }
}
