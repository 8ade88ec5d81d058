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

const EXPERIMENTS: usize = 5;
/// With two failures, five experiments cannot give a confidence over 0.6.
const HOPELESS: usize = 2;
const PAIRS: usize = 20;

/// What experiments showed, or why they could not be run.
type Shown<T> = Result<Result<T, String>, Error>;

impl Agent {
    /// Gives whether the skill may be used. If an experiment cannot be run, that is no mark against it.
    pub(super) async fn test_skill(&self, scene: &Scene, skill: &Skill, job: &Job) -> Result<bool, Error> {
        match self.measure_skill(scene, skill, job).await? {
            Ok(tested) => self.keep(scene, Percept::Tested(tested)).await?,
            Err(why) => {
                return self.keep(scene, Percept::Hindered { skill: Some(skill.id), why }).await.map(|()| false);
            }
        }
        Ok(self.read(|journal| journal.mind.library.get(skill.id).is_some_and(|skill| skill.life != Life::Deprecated)))
    }

    async fn measure_skill(&self, scene: &Scene, skill: &Skill, job: &Job) -> Shown<Tested> {
        let experiments = match self.experiments(scene, skill, job, true).await? {
            Ok(experiments) => experiments,
            Err(why) => return Ok(Err(why)),
        };
        let is_transfer = matches!(skill.descent, Some(Descent::Adapts(_))) && skill.life == Life::Candidate;
        let is_paired = is_transfer && experiments.of - experiments.good < HOPELESS;
        let (mut with, mut without) = (Tally::default(), Tally::default());
        while is_paired && with.of < PAIRS {
            for (plan, tally) in [(Some(skill), &mut with), (None, &mut without)] {
                match self.experiment(scene, plan, job, tally.of).await? {
                    Ok(done) => tally.add(done),
                    Err(why) => return Ok(Err(why)),
                }
            }
        }
        Ok(Ok(Tested { skill: skill.id, experiments, pairs: is_paired.then_some((with, without)) }))
    }

    /// How many ended with the job's check as `expected`.
    pub(super) async fn experiments(&self, scene: &Scene, skill: &Skill, job: &Job, expected: bool) -> Shown<Tally> {
        let mut tally = Tally::default();
        while tally.of < EXPERIMENTS && tally.of - tally.good < HOPELESS {
            match self.experiment(scene, Some(skill), job, tally.of).await? {
                Ok(done) => tally.add(done == expected),
                Err(why) => return Ok(Err(why)),
            }
        }
        Ok(Ok(tally))
    }

    /// With no skill, the model does the case.
    async fn experiment(&self, study: &Scene, skill: Option<&Skill>, job: &Job, nth: usize) -> Shown<bool> {
        let Some(case) = job.practice.iter().cycle().nth(nth) else {
            return Ok(Err("the job has no practice case".to_owned()));
        };
        let name = format!("{}-trial-{}", study.conversation.name(), self.read(|journal| journal.n));
        let scene =
            Scene { sandbox: Some(names_in(case)), ..self.scene(&name, study.task.clone()).because(Cause::Trial) };
        if let Some(prepare) = &job.prepare {
            self.run_operators(&scene, job, prepare, case).await?;
        }
        match self.check(&scene, job, case).await? {
            Ok(false) => {}
            Ok(true) => {
                return Ok(Err(format!("the practice case {case} is done already, and no `prepare` verb undid it")));
            }
            Err(why) => return Ok(Err(why)),
        }
        match skill {
            Some(skill) => {
                if let Ran::Withheld { why, .. } = self.run_skill(&scene, skill, job, case).await? {
                    return Ok(Err(why));
                }
            }
            None => {
                let text = format!("{} {case}", job.about);
                let ask = |desk: &mut Desk<'_, '_>| {
                    desk.step.observe(Message::new(Role::Operator, &text))?;
                    Dialogue { said: vec![Said::User(text.clone())], reach: Reach::All, ..Dialogue::default() }
                        .keep(desk.step);
                    Ok(())
                };
                self.commit(&scene, ask).await?;
                // A plan that needs a person has not done the job, here or on a real case.
                self.work(&scene, None).await?;
            }
        }
        self.check(&scene, job, case).await
    }
}
