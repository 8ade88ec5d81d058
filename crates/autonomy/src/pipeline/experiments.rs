//! Runs code, or the model, on a job's practice cases. Only what a case names may be changed.

use super::dialogue::{Dialogue, Reach};
use super::running::Ran;
use crate::agent::{Agent, Desk, Scene};
use crate::goals::names_in;
use crate::learning::{Descent, Life, Skill, Tested};
use crate::percept::{Cause, Percept};
use crate::window::Tally;
use crate::world::Error;
use kernel::{Message, Role};
use sprout::Job;
use wire::question::Said;

pub(super) const EXPERIMENTS: usize = 5;
/// With two failures, five experiments cannot give a confidence over 0.6.
const HOPELESS: usize = 2;
const PAIRS: usize = 20;

impl Agent {
    /// Gives whether the skill may be used. If an experiment cannot be run, that is no mark against it.
    pub(super) async fn test_skill(&self, scene: &Scene, skill: &Skill, job: &Job) -> Result<bool, Error> {
        let Some(experiments) = self.experiments(scene, skill, job, true).await? else { return Ok(false) };
        let mut pairs = None;
        if matches!(skill.descent, Some(Descent::Adapts(_)))
            && skill.life == Life::Candidate
            && experiments.of - experiments.good < HOPELESS
        {
            let (mut with, mut without) = (Tally::default(), Tally::default());
            for nth in 0..PAIRS {
                let skilled = self.experiment(scene, Some(skill), job, nth).await?;
                let Some((skilled, alone)) = skilled.zip(self.experiment(scene, None, job, nth).await?) else {
                    return Ok(false);
                };
                with.add(skilled);
                without.add(alone);
            }
            pairs = Some((with, without));
        }
        self.keep(scene, Percept::Tested(Tested { skill: skill.id, experiments, pairs })).await?;
        Ok(self.read(|journal| journal.mind.library.get(skill.id).is_some_and(|skill| skill.life != Life::Deprecated)))
    }

    /// How many ended with the job's check as `expected`.
    pub(super) async fn experiments(
        &self,
        scene: &Scene,
        skill: &Skill,
        job: &Job,
        expected: bool,
    ) -> Result<Option<Tally>, Error> {
        let mut tally = Tally::default();
        while tally.of < EXPERIMENTS && tally.of - tally.good < HOPELESS {
            let Some(done) = self.experiment(scene, Some(skill), job, tally.of).await? else { return Ok(None) };
            tally.add(done == expected);
        }
        Ok(Some(tally))
    }

    /// `None` if the case could not be set up as undone, or a hold was in the way.
    async fn experiment(
        &self,
        study: &Scene,
        skill: Option<&Skill>,
        job: &Job,
        nth: usize,
    ) -> Result<Option<bool>, Error> {
        let Some(case) = job.practice.iter().cycle().nth(nth) else { return Ok(None) };
        let name = format!("{}-trial-{}", study.conversation.name(), self.read(|journal| journal.n));
        let scene =
            Scene { sandbox: Some(names_in(case)), ..self.scene(&name, study.task.clone()).because(Cause::Trial) };
        if let Some(prepare) = &job.prepare {
            self.run_operators(&scene, job, prepare, case).await?;
        }
        if self.check(&scene, job, case).await? != Some(false) {
            return Ok(None);
        }
        let is_void = match skill {
            Some(skill) => matches!(self.run_skill(&scene, skill, job, case).await?, Ran::Withheld),
            None => {
                let text = format!("{} {case}", job.about);
                let ask = |desk: &mut Desk<'_, '_>| {
                    desk.step.observe(Message::new(Role::Operator, &text))?;
                    Dialogue { said: vec![Said::User(text.clone())], reach: Reach::All, ..Dialogue::default() }
                        .keep(desk.step);
                    Ok(())
                };
                self.commit(&scene, ask).await?;
                self.work(&scene, None).await.map(|_| false)?
            }
        };
        if is_void { Ok(None) } else { self.check(&scene, job, case).await }
    }
}
