//! An attempt at a job: by a skill if there is one, or else by the model. The operator's check says how it went.

use super::running::Ran;
use crate::agent::{Agent, Scene};
use crate::dispatch::Status;
use crate::goals::{Assignment, Goal};
use crate::learning::{Finished, Skill};
use crate::percept::{Cause, Percept, Retry};
use crate::world::Error;
use sprout::{Definition, DefinitionKind, Job, Program, Task};
use std::sync::Arc;

impl Agent {
    pub(super) async fn do_job(&self, scene: &Scene, goal: &Goal, assignment: &Assignment) -> Result<(), Error> {
        let kit = self.kit();
        let Some(job) = kit.program.job(&assignment.name) else { return self.end_attempt(scene, Status::Failed).await };
        // What was done already is to nobody's credit.
        if self.check(scene, job, &assignment.arguments).await? == Some(true) {
            return self.end_attempt(scene, Status::Done).await;
        }
        if let Some(skill) = self.read(|journal| journal.mind.plan_for(goal).cloned())
            && !matches!(self.run_skill(scene, &skill, job, &assignment.arguments).await?, Ran::Withheld)
        {
            let status = self.finish_job(scene, Some(skill.id)).await?;
            return self.end_attempt(scene, status.unwrap_or(Status::Failed)).await;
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
        let Some(done) = self.check(scene, job, &assignment.arguments).await? else { return Ok(Some(Status::Failed)) };
        self.keep(scene, Percept::Finished(Finished { job: assignment.name, skill, done })).await?;
        Ok(Some(if done { Status::Done } else { Status::Failed }))
    }

    /// `None` if the check could not be made.
    pub(super) async fn check(&self, scene: &Scene, job: &Job, arguments: &str) -> Result<Option<bool>, Error> {
        Ok(match self.run_operators(scene, job, &job.done, arguments).await? {
            Ran::Ended(value) => Some(value == "true"),
            Ran::Failed => Some(false),
            Ran::Withheld => None,
        })
    }

    pub(super) async fn run_operators(
        &self,
        scene: &Scene,
        job: &Job,
        verb: &str,
        arguments: &str,
    ) -> Result<Ran, Error> {
        let Some(task) = task(job, verb, arguments, false) else { return Ok(Ran::Withheld) };
        self.run_verb(&scene.because(Cause::Check), self.kit().program.clone(), &task).await
    }

    pub(super) async fn run_skill(
        &self,
        scene: &Scene,
        skill: &Skill,
        job: &Job,
        arguments: &str,
    ) -> Result<Ran, Error> {
        let Some(task) = task(job, &skill.verb, arguments, true) else { return Ok(Ran::Withheld) };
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

pub(super) fn task(job: &Job, verb: &str, arguments: &str, enacted: bool) -> Option<Task> {
    Some(Task { verb: verb.to_owned(), arguments: job.task_arguments(arguments).ok()?, enacted })
}

pub(super) fn definition(skill: &Skill) -> Definition {
    Definition { kind: DefinitionKind::Verb, name: skill.verb.clone(), text: skill.code.clone() }
}
