//! How each job has lately gone, by the operator's own check.

use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::{Tally, Window};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const LOGGED_CALLS: usize = 20;

/// One attempt at a job, and whether its check then passed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub(crate) job: String,
    /// `None` if the model drafted the calls.
    pub(crate) skill: Option<u64>,
    pub(crate) done: bool,
}

/// The latest attempt at a job, for a shadow run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Log {
    pub(crate) arguments: String,
    /// By the call's fingerprint.
    pub(crate) results: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) outcomes: Window<bool, 20>,
    pub(crate) by_model: Window<bool, 20>,
    /// The skill that each attempt used.
    pub(crate) plans: Window<Option<u64>, 20>,
    pub(crate) log: Log,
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

    pub(crate) fn log(&mut self, job: &str, tool: &str, print: &str, result: Option<&String>) {
        let Record { log, tools, .. } = self.record(job);
        tools.insert(tool.to_owned());
        if let Some(result) = result.filter(|_| log.results.len() < LOGGED_CALLS) {
            log.results.entry(print.to_owned()).or_insert_with(|| result.clone());
        }
    }
}

impl Mind {
    pub(crate) fn finished(&mut self, at: &Occasion, finished: &Finished) {
        let Finished { job, skill, done } = finished;
        let Some(domain) = self.config.jobs.get(job).map(|job| job.domain.clone()) else { return };
        let record = self.jobs.record(job);
        record.outcomes.push(*done);
        record.plans.push(*skill);
        match skill {
            Some(skill) => self.used(*skill, *done),
            None => drop(record.by_model.push(*done)),
        }
        self.jobs.by_domain.entry(domain.clone()).or_default().push(*done);
        self.jobs.latest.push((job.clone(), *done));
        self.observe_trial(at, &domain, finished);
        if let Some(goal) = at.task.goal().and_then(|id| self.agenda.open.get_mut(&id)) {
            goal.tried.extend(skill);
        }
        self.achieve(|goal| *done && Some(goal.id) == at.task.goal());
        self.detect_shift(at, &domain);
        self.detect_gap(at, job);
    }
}
