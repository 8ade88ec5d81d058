//! A model drafts a skill, a prediction or a patch. Experiments and the change protocol decide on it.

use super::drafting::Rejection;
use crate::agent::{Agent, Scene};
use crate::dispatch::{Quoted, Status};
use crate::endurance::Inquiry;
use crate::goals::{Goal, Kind};
use crate::learning::{Descent, Life, Patch, Shadow, Skill, Tested, is_adaptation};
use crate::mechanism::Mechanism;
use crate::percept::Percept;
use crate::world::Error;
use sprout::{Job, unfenced};
use wire::question::Question;

const REFUTED_SHOWN: usize = 5;
const FOR_AN_EXPERIMENT: &str = "It is an experiment, to learn what does the job and what does not.";
const FOR_A_PREDICTION: &str = "End it with your prediction, as the comment `;; predict done` or `;; predict not done`";
const FOR_A_PATCH: &str = r#"Answer with one JSON object of one of these forms, and nothing else.
{"change": "hint", "domain": DOMAIN, "text": ADVICE} shows up to 400 bytes of advice with that domain's jobs.
{"change": "recall", "episodes": 1 to 20} sets how many earlier tasks are shown.
{"change": "tolerance", "factor": 0.5 to 1.5} scales the risk that work of the agent's own may have.
{"change": "preference", "axis": AXIS, "step": -0.05 to 0.05} moves the weight of stability, growth, purpose, efficiency, exploration, safety or cooperation."#;

impl Agent {
    pub(super) async fn study(&self, scene: &Scene, goal: &Goal) -> Result<(), Error> {
        let kit = self.kit();
        let done = match (&goal.kind, kit.program.job(&goal.subject)) {
            (Kind::Improve | Kind::Repair, _) => self.improve(scene, goal).await?,
            (Kind::Research, Some(job)) => self.research(scene, job).await?,
            (_, Some(job)) => self.learn(scene, job).await?,
            (_, None) => false,
        };
        self.end_attempt(scene, if done { Status::Done } else { Status::Failed }).await
    }

    async fn learn(&self, scene: &Scene, job: &Job) -> Result<bool, Error> {
        let live = || self.read(|journal| journal.mind.library.live_for(job.name()).last().cloned());
        let current = live();
        // The fault may have passed, and the skill be as good as it was.
        if let Some(suspended) = current.as_ref().filter(|skill| !skill.is_ready()) {
            let passed = self.test_skill(scene, suspended, job).await?;
            if passed || live().is_some_and(|skill| skill.id == suspended.id) {
                return Ok(passed);
            }
        }
        let skill = match self.read(|journal| journal.mind.unfinished(job.name()).cloned()) {
            None => self.draft_skill(scene, job, current.as_ref()).await?,
            unfinished => unfinished,
        };
        match skill {
            Some(skill) if skill.life == Life::Validated || self.test_skill(scene, &skill, job).await? => {
                self.submit_skill(scene, &skill, job).await
            }
            _ => Ok(false),
        }
    }

    async fn draft_skill(&self, scene: &Scene, job: &Job, current: Option<&Skill>) -> Result<Option<Skill>, Error> {
        let source = self.read(|journal| journal.mind.source_for(job.name()).filter(|_| current.is_none()).cloned());
        let (descent, ask) = match (current, &source) {
            (Some(old), _) => (Some(Descent::Revises(old.id)), format!("It must do better than this:\n{}", old.code)),
            (_, Some(source)) => {
                let ask = format!(
                    "Adapt this verb. Change only its head, its tools, their arguments' names and its literals:\n{}",
                    source.code
                );
                (Some(Descent::Adapts(source.id)), ask)
            }
            _ => (None, "It must do the job.".to_owned()),
        };
        let keeps_shape = |skill: &Skill, _: &str| match &source {
            Some(source)
                if self.kit().config.on(Mechanism::StrategyLibrary) && !is_adaptation(&source.code, &skill.code) =>
            {
                Err("An adaptation may not add, drop or move a step".to_owned())
            }
            _ => Ok(()),
        };
        let Some((skill, _)) = self.draft_verb(scene, job, &ask, keeps_shape).await? else { return Ok(None) };
        let skill = Skill { descent, ..skill };
        self.keep(scene, Percept::Drafted(Box::new(skill.clone()))).await?;
        Ok(Some(skill))
    }

    /// A verb that is found to do a job which has no skill becomes its skill, by way of the change protocol.
    async fn research(&self, scene: &Scene, job: &Job) -> Result<bool, Error> {
        let refuted: String = self.read(|journal| {
            let refuted = journal.mind.research.latest(job.name()).filter(|inquiry| !inquiry.is_finding);
            refuted.take(REFUTED_SHOWN).map(|inquiry| format!("\nThis was not borne out:\n{}", inquiry.code)).collect()
        });
        let ask = format!("{FOR_AN_EXPERIMENT} {FOR_A_PREDICTION}.{refuted}");
        let predicts = |_: &Skill, text: &str| prediction(text).map(drop).ok_or_else(|| FOR_A_PREDICTION.to_owned());
        let Some((verb, text)) = self.draft_verb(scene, job, &ask, predicts).await? else { return Ok(false) };
        let expects = prediction(&text) == Some(true);
        let inquiry = Inquiry { job: verb.job.clone(), code: verb.code.clone(), expects, ..Inquiry::default() };
        self.keep(scene, Percept::Predicted(Box::new(inquiry))).await?;
        let experiments = match self.experiments(scene, &verb, job, expects).await? {
            Ok(confirmed) => confirmed,
            Err(why) => return self.keep(scene, Percept::Hindered { skill: None, why }).await.map(|()| false),
        };
        self.keep(scene, Percept::Concluded(experiments)).await?;
        if expects && self.read(|journal| journal.mind.has_found_a_way(job.name())) {
            let old = self.read(|journal| journal.mind.library.live_for(job.name()).last().map(|old| old.id));
            let skill = Skill { descent: old.map(Descent::Revises), ..verb };
            self.keep(scene, Percept::Drafted(Box::new(skill.clone()))).await?;
            self.keep(scene, Percept::Tested(Tested { skill: skill.id, experiments, pairs: None })).await?;
            self.submit_skill(scene, &skill, job).await?;
        }
        Ok(true)
    }

    async fn improve(&self, scene: &Scene, goal: &Goal) -> Result<bool, Error> {
        let context = self.read(|journal| journal.mind.context(&scene.task, &goal.subject, self.world.now()));
        let routes = self.world.routes();
        let forms = routes.iter().fold(FOR_A_PATCH.to_owned(), |forms, model| {
            let form = format!(r#"{{"change": "route", "domain": DOMAIN, "model": {}}}"#, Quoted(model));
            format!("{forms}\n{form} has that model do the domain's jobs.")
        });
        let question = Question::new(forms, format!("{} This is asked because {}.\n\n{context}", goal.text, goal.why));
        let read = |text: &str| {
            let fault = match serde_json::from_str(unfenced(text)) {
                Ok(Patch::Skill { .. }) => "A skill is not one of the forms".to_owned(),
                Ok(Patch::Route { model, .. }) if !routes.contains(&model) => "That model is not offered".to_owned(),
                Ok(patch) => return Ok(patch),
                Err(cause) => cause.to_string(),
            };
            Err(Rejection::from(fault))
        };
        let Some(patch) = self.draft(scene, question, read).await? else { return Ok(false) };
        let domain = patch.domain().unwrap_or(&goal.subject).clone();
        self.submit(scene, patch, &domain, Shadow::default()).await
    }

    async fn submit_skill(&self, scene: &Scene, skill: &Skill, job: &Job) -> Result<bool, Error> {
        let shadow = self.shadow(skill, job).await?;
        self.submit(scene, Patch::Skill { skill: skill.id }, &job.domain, shadow).await
    }

    /// Gives whether the change was taken into the queue.
    async fn submit(&self, scene: &Scene, patch: Patch, domain: &str, shadow: Shadow) -> Result<bool, Error> {
        self.keep(scene, Percept::Patched { patch: patch.clone(), domain: domain.to_owned(), shadow }).await?;
        Ok(self.read(|journal| journal.mind.changes.open().any(|change| change.patch == patch)))
    }
}

/// Whether the job is predicted to be done.
fn prediction(answer: &str) -> Option<bool> {
    let (_, predicted) = answer.rsplit_once("predict ")?;
    [("done", true), ("not done", false)]
        .into_iter()
        .find_map(|(words, done)| predicted.starts_with(words).then_some(done))
}
