//! Every skill, its life from candidate to deprecated, and the search for one to adapt.

use super::skill::{Descent, Life, STRIKES, Skill};
use crate::dispatch::Notice;
use crate::index::Index;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::vector::Vector;
use crate::window::{Tally, tidy};
use serde::{Deserialize, Serialize};
use sprout::syntax::{Kind, lex};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const RETRIEVED: usize = 5;
const LEAST_SIMILARITY: f64 = 0.3;
const VALID_CONFIDENCE: f64 = 0.6;
const MATURE_RUNS: usize = 50;
const LEAST_RUNS: usize = 10;

/// What experiments showed of a skill.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tested {
    pub(crate) skill: u64,
    pub(crate) experiments: Tally,
    /// For an adapted skill: the same cases with it, and with the model alone.
    pub(crate) pairs: Option<(Tally, Tally)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Library {
    skills: BTreeMap<u64, Arc<Skill>>,
    /// The live skills of each job.
    by_job: BTreeMap<String, BTreeSet<u64>>,
    #[serde(skip)]
    index: Index,
    pub(crate) transfers: Tally,
}

impl Library {
    pub(crate) fn get(&self, id: u64) -> Option<&Skill> {
        self.skills.get(&id).map(Arc::as_ref)
    }

    pub(crate) fn edit(&mut self, id: u64) -> Option<&mut Skill> {
        self.skills.get_mut(&id).map(Arc::make_mut)
    }

    pub(crate) fn all(&self) -> impl DoubleEndedIterator<Item = &Skill> {
        self.skills.values().map(Arc::as_ref)
    }

    pub(crate) fn next_id(&self) -> u64 {
        self.skills.keys().next_back().map_or(1, |last| last + 1)
    }

    pub(crate) fn add(&mut self, skill: Skill) {
        self.skills.entry(skill.id).or_insert_with(|| Arc::new(skill));
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = &Skill> {
        self.by_job.values().flatten().filter_map(|id| self.get(*id))
    }

    pub(crate) fn live_for(&self, job: &str) -> impl Iterator<Item = &Skill> {
        self.by_job.get(job).into_iter().flatten().filter_map(|id| self.get(*id))
    }

    pub(crate) fn ready_for(&self, job: &str) -> impl Iterator<Item = &Skill> {
        self.live_for(job).filter(|skill| skill.is_ready())
    }

    pub(crate) fn activate(&mut self, id: u64) {
        let Some(skill) = self.edit(id) else { return };
        skill.life = Life::Active;
        let (job, vector) = (skill.job.clone(), skill.vector());
        self.by_job.entry(job).or_default().insert(id);
        self.index.insert(id, vector);
    }

    /// For a library that was read from a snapshot.
    pub(crate) fn reindex(&mut self) {
        let vectors: Vec<_> = self.live().map(|skill| (skill.id, skill.vector())).collect();
        vectors.into_iter().for_each(|(id, vector)| self.index.insert(id, vector));
    }

    /// Ready skills like `query`, the nearest first, with their similarities.
    pub(crate) fn retrieve(&self, query: &Vector, eligible: impl Fn(&Skill) -> bool) -> Vec<(&Skill, f64)> {
        let nearest =
            self.index.nearest(query, |id| self.get(id).is_some_and(|skill| skill.is_ready() && eligible(skill)));
        let alike = nearest.into_iter().take(RETRIEVED).filter(|(_, similarity)| *similarity >= LEAST_SIMILARITY);
        alike.filter_map(|(id, similarity)| Some((self.get(id)?, similarity))).collect()
    }
}

impl Mind {
    /// A job's description and its domain's tools, without the domain's own name, which no other domain's skill has.
    pub(crate) fn query(&self, job: &str) -> Vector {
        let Some(job) = self.config.jobs.get(job) else { return Vector::default() };
        let about = Vector::embed(&job.about);
        if !self.config.on(Mechanism::VectorOperations) {
            return about;
        }
        let tools =
            self.config.tools.iter().filter(|(_, tool)| tool.domain == job.domain).map(|(name, _)| name.as_str());
        about.joined(&Vector::embed(&tools.collect::<Vec<_>>().join(" "))).residual(&Vector::embed(&job.domain))
    }

    /// The skill of another job that is most worth adapting to this one.
    pub(crate) fn source_for(&self, job: &str) -> Option<&Skill> {
        let (domain, remembers) = (&self.config.jobs.get(job)?.domain, self.config.on(Mechanism::StrategyLibrary));
        let eligible = |skill: &Skill| skill.job != job && !(remembers && skill.has_failed_in(domain));
        self.library.retrieve(&self.query(job), eligible).first().map(|(skill, _)| *skill)
    }

    pub(crate) fn drafted(&mut self, at: &Occasion, skill: &Skill) {
        self.notices.push(Notice::Skill { skill: skill.id, news: format!("was drafted for {}", skill.job) });
        self.library.add(Skill { source: Some(at.source.clone()), ..skill.clone() });
    }

    /// A skill that is not in use, and that nothing has yet ruled out or proposed.
    pub(crate) fn unfinished(&self, job: &str) -> Option<&Skill> {
        let is_proposed = |skill: &Skill| self.changes.open().any(|change| change.patch.skill() == Some(skill.id));
        let latest = self.library.all().rev().find(|skill| skill.job == job);
        latest.filter(|skill| matches!(skill.life, Life::Candidate | Life::Validated) && !is_proposed(skill))
    }

    /// A candidate is kept for its goal's next attempt, if there is one.
    pub(crate) fn hindered(&mut self, at: &Occasion, skill: Option<u64>, why: &str) {
        self.research.give_up();
        let Some(goal) = at.task.goal().and_then(|id| self.agenda.open.get(&id)) else { return };
        let why = format!("an experiment could not be run: {}", why.trim_end_matches('.'));
        let is_last = goal.attempts >= self.config.settings.goal_attempts;
        self.notices.push(Notice::Doubted { goal: goal.id, why: why.clone() });
        let untried = |id: &u64| is_last && self.library.get(*id).is_some_and(|skill| skill.life == Life::Candidate);
        if let Some(skill) = skill.filter(untried) {
            self.deprecate(skill, &why);
        }
    }

    pub(crate) fn tested(&mut self, Tested { skill: id, experiments, pairs }: &Tested) {
        let Some(skill) = self.library.edit(*id) else { return };
        let (confidence, Tally { good, of }) = (experiments.smoothed(), experiments);
        (skill.experiments, skill.confidence) = (*experiments, confidence);
        let (descent, domain, is_new) = (skill.descent, skill.domain.clone(), skill.life == Life::Candidate);
        let mut fault = (self.config.on(Mechanism::SkillPipeline) && confidence <= VALID_CONFIDENCE)
            .then(|| format!("it passed {good} of {of} experiments, a confidence of {confidence:.2}"));
        if let (Some(Descent::Adapts(source)), true) = (descent, is_new) {
            fault = fault.or_else(|| self.transfer_fault(*pairs));
            self.library.transfers.add(fault.is_none());
            self.measure_transfer(source, &domain, pairs.map_or(*experiments, |(with, _)| with));
            if let Some(source) = self.library.edit(source).filter(|_| fault.is_some()) {
                *source.failures.entry(domain.clone()).or_default() += 1;
            }
        }
        match (fault, self.library.edit(*id)) {
            (Some(fault), _) => self.deprecate(*id, &fault),
            (None, Some(skill)) => {
                skill.life = if is_new { Life::Validated } else { skill.life };
                skill.doubt.clear();
                skill.failures.remove(&domain);
                self.notices.push(Notice::Skill { skill: *id, news: format!("passed {good} of {of} experiments") });
            }
            (None, None) => {}
        }
    }

    /// MSCP passes a ratio of 0.6, which would keep a skill that does worse than the model alone.
    fn transfer_fault(&self, pairs: Option<(Tally, Tally)>) -> Option<String> {
        let Some((with, without)) = pairs else { return Some("its paired trials were not finished".to_owned()) };
        let ratio = tidy(with.smoothed() / without.smoothed());
        (self.config.on(Mechanism::TransferScore) && ratio < 1.0).then(|| {
            format!("it did {} of {} cases and the model {}, a ratio of {ratio:.2}", with.good, with.of, without.good)
        })
    }

    pub(super) fn used(&mut self, id: u64, done: bool) {
        let Some(skill) = self.library.edit(id).filter(|skill| skill.is_live()) else { return };
        skill.runs += 1;
        skill.outcomes.push(done);
        let failures = skill.failures.entry(skill.domain.clone()).or_default();
        *failures = if done { 0 } else { *failures + 1 };
        let (struck_out, Tally { good, of }) = (*failures == STRIKES, skill.record());
        if skill.runs == MATURE_RUNS {
            skill.life = Life::Mature;
        }
        if of >= LEAST_RUNS && good * 2 < of {
            self.deprecate(id, &format!("only {good} of its last {of} runs did the job"));
        } else if struck_out {
            self.suspend(id, "it failed 3 times in a row");
        }
    }

    /// It does not run until it has passed its experiments again.
    pub(crate) fn suspend(&mut self, id: u64, why: &str) {
        if let Some(skill) = self.library.edit(id).filter(|skill| skill.is_ready()) {
            why.clone_into(&mut skill.doubt);
            self.notices.push(Notice::Skill { skill: id, news: format!("is suspended: {why}") });
        }
    }

    pub(crate) fn deprecate(&mut self, id: u64, why: &str) {
        let Some(skill) = self.library.edit(id).filter(|skill| skill.life != Life::Deprecated) else { return };
        (skill.life, skill.doubt) = (Life::Deprecated, why.to_owned());
        let job = skill.job.clone();
        self.library.by_job.entry(job).or_default().remove(&id);
        self.library.index.remove(id);
        self.notices.push(Notice::Skill { skill: id, news: format!("is deprecated: {why}") });
        let callers = Vec::from_iter(self.library.live().filter(|it| it.uses.contains(&id)).map(|it| it.id));
        callers.into_iter().for_each(|caller| self.deprecate(caller, &format!("it calls skill {id}, which is gone")));
    }
}

/// Whether two verbs differ only in their slots: their own names, tools, arguments' names and literals.
pub(crate) fn is_adaptation(source: &str, adapted: &str) -> bool {
    fn skeleton(code: &str) -> Vec<&str> {
        let mut tokens = lex(code, 0);
        tokens.retain(|token| token.kind != Kind::Comment);
        let text = |place: usize| &code[tokens[place].span.start as usize..tokens[place].span.end as usize];
        let is_label = |place: &usize| {
            tokens[*place].kind == Kind::Name && tokens.get(place + 1).is_some_and(|next| next.kind == Kind::Colon)
        };
        // A result's type stands before a colon too, and is no slot.
        let is_type = |place: &usize| place.checked_sub(1).is_some_and(|before| tokens[before].kind == Kind::Arrow);
        let labels: BTreeSet<&str> =
            (0..tokens.len()).filter(|place| is_label(place) && !is_type(place)).map(text).collect();
        let shape = |place: usize| match tokens[place].kind {
            Kind::Verb if place == 1 => "#",
            Kind::Text | Kind::Number | Kind::Duration => "\"",
            Kind::Name if text(place).starts_with("cap-") => "cap-",
            Kind::Name if labels.contains(text(place)) => "",
            _ => text(place),
        };
        (0..tokens.len()).map(shape).collect()
    }
    skeleton(source) == skeleton(adapted)
}
