//! A model drafts a skill, a prediction or a patch. The checker, experiments and the change protocol decide on it.

use super::jobs::definition;
use crate::agent::{Agent, Desk, Scene};
use crate::dispatch::Status;
use crate::endurance::Inquiry;
use crate::goals::{Goal, Kind};
use crate::learning::{Descent, Patch, Shadow, Skill, is_adaptation};
use crate::mechanism::Mechanism;
use crate::percept::Percept;
use crate::world::Error;
use kernel::{Message, Role};
use sprout::{Answer, Budget, DefinitionKind, Job, Polarity, Program, Progress, Request, Run, unfenced};
use std::sync::Arc;
use wire::question::{Question, Said};

const CODE_BYTES: usize = 8 << 10;
const OFFERED_SKILLS: usize = 20;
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
        let current = self.read(|journal| journal.mind.library.live_for(job.name()).last().cloned());
        // The fault may have passed, and the skill be as good as it was.
        if let Some(suspended) = current.as_ref().filter(|skill| !skill.is_ready()) {
            let passed = self.test_skill(scene, suspended, job).await?;
            if passed || self.read(|journal| journal.mind.library.get(suspended.id).is_some_and(Skill::is_live)) {
                return Ok(passed);
            }
        }
        let source = self.read(|journal| journal.mind.source_for(job.name()).filter(|_| current.is_none()).cloned());
        let (descent, ask) = match (&current, &source) {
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
        let keeps_shape = |skill: &Skill| match &source {
            Some(source)
                if self.kit().config.on(Mechanism::StrategyLibrary) && !is_adaptation(&source.code, &skill.code) =>
            {
                Err("An adaptation may not add, drop or move a step".to_owned())
            }
            _ => Ok(()),
        };
        let Some((skill, _)) = self.draft_verb(scene, job, &ask, keeps_shape).await? else { return Ok(false) };
        let skill = Skill { descent, ..skill };
        self.keep(scene, Percept::Drafted(Box::new(skill.clone()))).await?;
        if !self.test_skill(scene, &skill, job).await? {
            return Ok(false);
        }
        let shadow = self.shadow(scene, &skill, job).await?;
        self.submit(scene, Patch::Skill { skill: skill.id }, &job.domain, shadow).await
    }

    async fn research(&self, scene: &Scene, job: &Job) -> Result<bool, Error> {
        let ask = "It is an experiment, to learn what does the job and what does not. End it with your prediction, as \
                   the comment `;; predict done` or `;; predict not done`.";
        let Some((verb, text)) = self.draft_verb(scene, job, ask, |_| Ok(())).await? else { return Ok(false) };
        let expects = !text.contains("predict not done");
        let inquiry = Inquiry {
            job: verb.job.clone(),
            code: verb.code.clone(),
            tools: verb.tools.clone(),
            expects,
            ..Inquiry::default()
        };
        self.keep(scene, Percept::Predicted(Box::new(inquiry))).await?;
        let Some(confirmed) = self.experiments(scene, &verb, job, expects).await? else { return Ok(false) };
        self.keep(scene, Percept::Concluded(confirmed)).await.map(|()| true)
    }

    async fn improve(&self, scene: &Scene, goal: &Goal) -> Result<bool, Error> {
        let context = self.read(|journal| journal.mind.context(&scene.task, &goal.subject, self.world.now()));
        let question =
            Question::new(FOR_A_PATCH, format!("{} This is asked because {}.\n\n{context}", goal.text, goal.why));
        let read = |text: &str| match serde_json::from_str(unfenced(text)).map_err(|cause| cause.to_string())? {
            Patch::Skill { .. } => Err("A skill is not one of the forms".to_owned()),
            patch => Ok(patch),
        };
        let Some(patch) = self.draft(scene, question, read).await? else { return Ok(false) };
        self.submit(scene, patch, &goal.subject, Shadow::default()).await
    }

    /// Gives whether the change was taken into the queue.
    async fn submit(&self, scene: &Scene, patch: Patch, domain: &str, shadow: Shadow) -> Result<bool, Error> {
        self.keep(scene, Percept::Patched { patch: patch.clone(), domain: domain.to_owned(), shadow }).await?;
        Ok(self.read(|journal| journal.mind.changes.open().any(|change| change.patch == patch)))
    }

    /// Also gives the model's whole answer.
    async fn draft_verb(
        &self,
        scene: &Scene,
        job: &Job,
        ask: &str,
        admit: impl Fn(&Skill) -> Result<(), String> + Send + Sync,
    ) -> Result<Option<(Skill, String)>, Error> {
        let (id, others, known) = self.read(|journal| {
            let library = &journal.mind.library;
            let others = library.live().filter(|skill| {
                skill.is_ready() && skill.job != job.name() && skill.domain == job.domain && skill.uses.is_empty()
            });
            let failed = library.all().rev().filter(|skill| skill.job == job.name() && !skill.doubt.is_empty()).take(3);
            let failed = failed.map(|skill| format!("This one failed, as {}:\n{}", skill.doubt, skill.code));
            let known: Vec<_> = journal.mind.research.findings(job.name()).chain(failed).collect();
            (library.next_id(), others.take(OFFERED_SKILLS).cloned().collect::<Vec<_>>(), known.join("\n"))
        });
        let program = Arc::new(self.kit().program.with_installed(&others.iter().map(definition).collect::<Vec<_>>()).0);
        let blank = Skill {
            id,
            verb: format!("#{}-{id}", job.name().to_uppercase()),
            job: job.name().to_owned(),
            ..Skill::default()
        };
        let blank = Skill { domain: job.domain.clone(), about: job.about.clone(), ..blank };
        let system = format!(
            "{}\n\nAnswer with one Sprout verb, and nothing else. The program that it will join declares:\n\n{}",
            sprout::GUIDE,
            program.outline()
        );
        let head = format!("verb {} ({}) -> nil : + =", blank.verb, job.parameters());
        let user = format!(
            "The job {}: {}\n{} tells whether it is done.\nWrite the verb that begins:\n{head}\n{ask}\n{known}",
            job.name(),
            job.about,
            job.done
        );
        let read = |text: &str| {
            let skill = vet(&program, job, Skill { code: unfenced(text).to_owned(), ..blank.clone() }, &others)?;
            admit(&skill).map(|()| (skill, text.to_owned()))
        };
        self.draft(scene, Question::new(system, user.trim_end()), read).await
    }

    /// Asks until `read` takes the answer, a bounded number of times.
    async fn draft<T: Send>(
        &self,
        scene: &Scene,
        mut question: Question,
        read: impl Fn(&str) -> Result<T, String> + Send + Sync,
    ) -> Result<Option<T>, Error> {
        for _ in 0..=self.reprompts() {
            let Ok((answer, _)) = self.consult(scene, &mut question, None).await? else { break };
            let record = |desk: &mut Desk<'_, '_>| {
                desk.charge(&answer.usage)?;
                desk.step.observe(Message::new(Role::Model, &answer.text)).map(drop)
            };
            self.commit(scene, record).await?;
            match read(&answer.text) {
                Ok(drafted) => return Ok(Some(drafted)),
                Err(fault) => question.messages.extend([
                    Said::Model { text: answer.text, calls: Vec::new() },
                    Said::Note(format!("That was refused. {fault}. Answer again in full.")),
                ]),
            }
        }
        Ok(None)
    }
}

/// Enacts the code, which must define the one verb that was asked for, destroy nothing and run nothing.
fn vet(program: &Arc<Program>, job: &Job, skill: Skill, others: &[Skill]) -> Result<Skill, String> {
    if skill.code.len() > CODE_BYTES {
        return Err(format!("A skill has at most {CODE_BYTES} bytes"));
    }
    let wanted = || format!("Write only `verb {} ({}) -> nil : +`", skill.verb, job.parameters());
    let mut run = Run::enact(program.clone(), &skill.code, Polarity::Constructive, Budget::CYCLE);
    let verb = match run.start() {
        Progress::Refused(unmet) => return Err(serde_json::to_string(&unmet).unwrap_or_default()),
        Progress::Asks(Request::Install(mut defined)) if defined.len() == 1 => defined.remove(0),
        _ => return Err(wanted()),
    };
    let is_alone = verb.kind == DefinitionKind::Verb
        && verb.name == skill.verb
        && matches!(run.resume(Answer::Done), Progress::Done(_));
    let installed = Arc::new(program.with_installed(std::slice::from_ref(&verb)).0);
    let tasks = job.practice.iter().filter_map(|case| super::jobs::task(job, &skill.verb, case, true));
    if !is_alone || tasks.into_iter().any(|task| Run::task(installed.clone(), &task, Budget::RULE).is_err()) {
        return Err(wanted());
    }
    let used = installed.used_by(&verb);
    let uses =
        others.iter().filter(|other| used.iter().any(|used| used.name == other.verb)).map(|other| other.id).collect();
    let words = [&verb]
        .into_iter()
        .chain(&used)
        .flat_map(|it| it.text.split(|c: char| c.is_whitespace() || "(){};\"".contains(c)));
    let named = words.map(|word| word.strip_prefix("cap-").unwrap_or(word));
    let tools = named.filter(|name| program.own_tools().any(|tool| tool.name == *name)).map(str::to_owned).collect();
    Ok(Skill { code: verb.text.clone(), uses, tools, ..skill })
}
