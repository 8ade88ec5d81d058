//! Shows a change to a fifth of jobs, then to four fifths, and keeps it only if those do better than the rest.

use crate::learning::{Phase, Tuning};
use crate::mind::Mind;
use crate::percept::Task;
use crate::window::{Tally, tidy};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const SHARES: [u64; 2] = [20, 80];
const STEP_BEATS: u64 = 200;
const REST_BEATS: u64 = 300;
const LEAST_JOBS: usize = 10;
const LEAST_GAIN: f64 = 0.08;
const LEAST_INTEGRITY: f64 = 0.85;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Arm {
    jobs: Tally,
    tokens: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Canary {
    step: usize,
    since: u64,
    with: Arm,
    without: Arm,
}

impl Canary {
    pub(crate) fn new(beat: u64) -> Self {
        Self { step: 0, since: beat, with: Arm::default(), without: Arm::default() }
    }

    /// In hundredths.
    pub(crate) fn share(&self) -> u64 {
        SHARES[self.step]
    }

    pub(crate) fn covers(&self, goal: u64) -> bool {
        xxh3_64(&goal.to_le_bytes()) % 100 < self.share()
    }

    pub(crate) fn observe(&mut self, goal: u64, done: bool, tokens: u64) {
        let arm = if self.covers(goal) { &mut self.with } else { &mut self.without };
        arm.jobs.add(done);
        arm.tokens += tokens;
    }

    pub(crate) fn gain(&self) -> Option<f64> {
        Some(tidy(self.with.jobs.rate(LEAST_JOBS)? - self.without.jobs.rate(LEAST_JOBS)?))
    }

    fn saving(&self) -> f64 {
        let cost = |arm: Arm| arm.tokens as f64 / arm.jobs.of.max(1) as f64;
        if self.without.tokens == 0 { 0.0 } else { tidy(1.0 - cost(self.with) / cost(self.without)) }
    }

    pub(crate) fn progress(&self) -> String {
        let (with, without) = (self.with.jobs, self.without.jobs);
        format!(
            "at {}% of jobs, {} of {} done with it and {} of {} without",
            self.share(),
            with.good,
            with.of,
            without.good,
            without.of
        )
    }

    /// How the roll-out ends, once it does.
    pub(crate) fn judge(&mut self, beat: u64, integrity: f64, patience: u64) -> Option<(Phase, String)> {
        let (beats, share) = (beat - self.since, self.share());
        if integrity < LEAST_INTEGRITY {
            return Some((Phase::RolledBack, format!("integrity fell to {integrity:.2} at {share}%")));
        }
        let Some(gain) = self.gain() else {
            return (beats >= patience)
                .then(|| (Phase::Withdrawn, format!("too few jobs came to measure it at {share}%")));
        };
        let found =
            || format!("at {share}% it changed success by {gain:+.2} and saved {:.2} of the tokens", self.saving());
        match () {
            () if beats < STEP_BEATS => None,
            () if gain < 0.0 => Some((Phase::RolledBack, found())),
            () if self.step + 1 == SHARES.len() => {
                Some((if gain.max(self.saving()) >= LEAST_GAIN { Phase::Confirmed } else { Phase::Withdrawn }, found()))
            }
            () => {
                *self = Self { step: self.step + 1, ..Self::new(beat) };
                None
            }
        }
    }

    pub(crate) fn rest_from(&self, beat: u64) -> u64 {
        beat + REST_BEATS
    }
}

impl Mind {
    /// What a task runs under. Outside a canary's share, that is what stood before it.
    pub(crate) fn tuning_for(&self, task: &Task) -> &Tuning {
        let spared = |canary: &Canary| task.goal().is_none_or(|goal| !canary.covers(goal));
        let trial = self.changes.trial.as_ref().filter(|trial| trial.canary.as_ref().is_some_and(spared));
        trial.map_or(&self.tuning, |trial| &trial.before)
    }

    /// The model that does a task's job, if it is not the usual one.
    pub(crate) fn route_for(&self, task: &Task) -> Option<&String> {
        let job = self.agenda.open.get(&task.goal()?)?.job.as_ref()?;
        self.tuning_for(task).routes.get(&self.config.jobs.get(&job.name)?.domain)
    }
}
