//! How each job has lately gone, by the operator's own check.

use crate::goals::{Goal, Kind};
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::{Tally, Window, clip};
use kernel::Conversation;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// One attempt at a job, and whether its check then passed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub(crate) job: String,
    /// `None` if the model drafted the calls.
    pub(crate) skill: Option<u64>,
    pub(crate) done: bool,
}

/// Where an attempt at a job is recorded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) conversation: Conversation,
    pub(crate) arguments: String,
    /// The growth index as it began.
    growth: f64,
}

/// The plan of one attempt, and what the growth index rose by while it ran.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Used {
    pub(crate) skill: Option<u64>,
    pub(crate) growth: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) outcomes: Window<bool, 20>,
    pub(crate) by_model: Window<bool, 20>,
    pub(crate) plans: Window<Used, 20>,
    pub(crate) attempts: Window<Attempt, 5>,
    pub(crate) tools: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Jobs {
    by_name: BTreeMap<String, Record>,
    /// Each domain's outcomes.
    pub(crate) by_domain: BTreeMap<String, Window<bool, 40>>,
    /// The latest jobs of any kind, and whether each was done.
    pub(crate) latest: Window<(String, bool), 50>,
}

impl Jobs {
    pub(crate) fn get(&self, job: &str) -> Option<&Record> {
        self.by_name.get(job)
    }

    pub(crate) fn record(&mut self, job: &str) -> &mut Record {
        self.by_name.entry(job.to_owned()).or_default()
    }

    pub(crate) fn tallies(&self) -> impl Iterator<Item = (&String, Tally)> {
        self.by_name.iter().map(|(job, record)| (job, record.outcomes.tally()))
    }
}

impl Mind {
    pub(crate) fn begin_job(&mut self, at: &Occasion) {
        let Some(job) = at.task.goal().and_then(|id| self.agenda.open.get(&id)?.job.clone()) else { return };
        let (conversation, growth) = (at.source.conversation.clone(), self.pace().index());
        self.jobs.record(&job.name).attempts.push(Attempt { conversation, arguments: job.arguments, growth });
    }

    pub(crate) fn finished(&mut self, at: &Occasion, finished: &Finished) {
        let Finished { job, skill, done } = finished;
        let Some(domain) = self.config.jobs.get(job).map(|job| job.domain.clone()) else { return };
        let (growth, record) = (self.pace().index(), self.jobs.record(job));
        record.outcomes.push(*done);
        let growth = record.attempts.back().map_or(0.0, |attempt| clip(growth - attempt.growth));
        record.plans.push(Used { skill: *skill, growth });
        match skill {
            Some(skill) => self.used(*skill, *done),
            None => drop(record.by_model.push(*done)),
        }
        self.jobs.by_domain.entry(domain.clone()).or_default().push(*done);
        self.jobs.latest.push((job.clone(), *done));
        self.observe_trial(at, &domain, finished);
        if let Some(goal) = at.task.goal().and_then(|id| self.agenda.open.get_mut(&id)) {
            goal.tried.extend(skill);
            self.environment.observe_job(&domain, goal.tokens as f64 / self.config.settings.daily_tokens as f64);
        }
        self.achieve(|goal| *done && Some(goal.id) == at.task.goal());
        self.detect_shift(at, &domain);
        self.detect_gap(at, job);
        // Sooner, the outage that suspended a good skill would fail its experiments too.
        let suspended = self.library.live_for(job).find(|skill| *done && !skill.is_ready()).map(|skill| skill.id);
        if let Some(skill) = suspended {
            let why = format!("skill {skill} is suspended, and the job has been done since");
            self.study(at, Goal::study(Kind::Learn, job, why));
        }
    }
}
