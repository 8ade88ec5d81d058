//! The change protocol from its commit: a snapshot, a watch on real jobs, and then confirmation or rollback.

use super::changes::{Change, Phase};
use super::jobs::Finished;
use super::patch::{Patch, Tuning};
use super::skill::Descent;
use crate::dispatch::Notice;
use crate::foresight::{Canary, Measured};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::{Tally, tidy};
use serde::{Deserialize, Serialize};

const WATCHED_BEATS: u64 = 20;
/// Twenty beats may hold no job at all, so the watch also waits for this many.
const WATCHED_JOBS: usize = 10;
const LONGEST_WATCH: u64 = 2000;
const CHURN_RISE: f64 = 0.05;
const SUCCESS_DROP: f64 = 0.10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) change: Change,
    pub(crate) before: Tuning,
    pub(crate) canary: Option<Canary>,
    pub(crate) outcomes: Tally,
    baseline: Tally,
    /// The churn index moves by more than 0.05 on ordinary traffic, so its mean is compared with its earlier peak.
    peak_churn: f64,
    churn_sum: f64,
    growth: f64,
    integrity: f64,
}

impl Trial {
    fn progress(&self) -> String {
        let (Tally { good, of }, before) = (self.outcomes, self.baseline);
        match &self.canary {
            Some(canary) => canary.progress(),
            None => format!(
                "{good} of {of} jobs done, against {} of {} before; it is judged at {WATCHED_JOBS}",
                before.good, before.of
            ),
        }
    }
}

impl Mind {
    /// The one on trial, with how far it has come; those that wait; then the latest that ended.
    pub(crate) fn listed_changes(&self) -> Vec<Change> {
        let trial = self.changes.trial.iter().map(|trial| Change { why: trial.progress(), ..trial.change.clone() });
        trial.chain(self.changes.queue.iter().chain(self.changes.ended.iter().rev()).cloned()).collect()
    }

    pub(super) fn begin_trial(&mut self, change: Change) {
        let skill = change.patch.skill().and_then(|id| self.library.get(id)).map(|skill| (skill.id, skill.job.clone()));
        let baseline = match (&skill, &change.patch) {
            (Some((_, job)), _) => std::mem::take(&mut self.jobs.record(job).outcomes).tally(),
            (_, Patch::Hint { domain, .. } | Patch::Route { domain, .. }) => {
                self.jobs.by_domain.get(domain).map(|outcomes| outcomes.tally()).unwrap_or_default()
            }
            _ => self.jobs.latest.iter().map(|(_, done)| *done).collect(),
        };
        if let Some((id, _)) = skill {
            self.library.activate(id);
            self.changes.last_skill = Some(self.beat);
        }
        let patched = self.tuning.with(&change.patch);
        self.growth.mutated(skill.is_some(), patched.skills.len() + patched.hints.len());
        self.watchdog.added(change.depth);
        self.notices.push(Notice::Change { change: change.id, news: "is on trial".to_owned() });
        self.changes.trial = Some(Trial {
            before: std::mem::replace(&mut self.tuning, patched),
            canary: (change.patch.is_strategy() && self.config.on(Mechanism::Canary)).then(|| Canary::new(self.beat)),
            change: Change {
                phase: Phase::OnTrial,
                since: self.beat,
                why: String::new(),
                awaits_approval: false,
                ..change
            },
            outcomes: Tally::default(),
            baseline,
            peak_churn: self.growth.peak_churn(),
            churn_sum: 0.0,
            growth: self.pace().index(),
            integrity: self.profile.integrity(),
        });
    }

    pub(super) fn observe_trial(&mut self, at: &Occasion, domain: &str, finished: &Finished) {
        let goal = at.task.goal().and_then(|id| self.agenda.open.get(&id));
        let Some(trial) = &mut self.changes.trial else { return };
        let bears = match &trial.change.patch {
            Patch::Skill { skill } => finished.skill == Some(*skill),
            Patch::Hint { domain: own, .. } | Patch::Route { domain: own, .. } => {
                own == domain && finished.skill.is_none()
            }
            Patch::Recall { .. } => finished.skill.is_none(),
            Patch::Tolerance { .. } | Patch::Preference { .. } => true,
        };
        match (&mut trial.canary, goal) {
            (Some(canary), Some(goal)) if bears => canary.observe(goal.id, finished.done, goal.tokens),
            (None, _) if bears => trial.outcomes.add(finished.done),
            _ => {}
        }
    }

    pub(super) fn watch_trial(&mut self) {
        let Some(trial) = &mut self.changes.trial else { return };
        let beats = self.beat - trial.change.since;
        trial.churn_sum += self.stability.terms.churn();
        let churn = trial.churn_sum / WATCHED_BEATS as f64;
        let skill = trial.change.patch.skill().and_then(|id| self.library.get(id));
        let (now, before) = (trial.outcomes.rate(WATCHED_JOBS), trial.baseline.rate(WATCHED_JOBS));
        let ending = match (&mut trial.canary, now) {
            _ if !self.config.on(Mechanism::ChangeProtocol) => {
                Some((Phase::Confirmed, "it was not watched".to_owned()))
            }
            _ if skill.is_some_and(|skill| !skill.is_ready()) => {
                skill.map(|skill| (Phase::RolledBack, skill.doubt.clone()))
            }
            _ if beats == WATCHED_BEATS && churn > trial.peak_churn + CHURN_RISE => {
                Some((Phase::RolledBack, format!("churn rose from {:.2} to {churn:.2}", trial.peak_churn)))
            }
            (Some(canary), _) => canary.judge(self.beat, self.profile.integrity(), LONGEST_WATCH),
            (None, Some(now)) if before.is_some_and(|before| tidy(before - now) > SUCCESS_DROP) => {
                Some((Phase::RolledBack, format!("success fell from {:.2} to {now:.2}", before.unwrap_or(now))))
            }
            (None, Some(_)) if beats >= WATCHED_BEATS => {
                Some((Phase::Confirmed, format!("{} of {} jobs were done", trial.outcomes.good, trial.outcomes.of)))
            }
            _ if beats < LONGEST_WATCH => None,
            // A skill has its experiments behind it, and is measured for as long as it lives.
            _ if skill.is_some() => {
                Some((Phase::Confirmed, "it passed its experiments, and has done no harm".to_owned()))
            }
            _ => Some((Phase::Withdrawn, "too few jobs came to measure it".to_owned())),
        };
        if let Some((phase, why)) = ending {
            self.end_trial(phase, why);
        }
    }

    pub(crate) fn end_trial(&mut self, phase: Phase, why: String) {
        let Some(trial) = self.changes.trial.take() else { return };
        let watched = || Some(tidy(trial.outcomes.rate(1)? - trial.baseline.rate(1)?));
        let gain = trial.canary.as_ref().map_or_else(watched, Canary::gain);
        let kept = phase == Phase::Confirmed;
        if !kept {
            self.tuning = trial.before;
        } else if let Some(canary) = &trial.canary {
            self.changes.resting_until = canary.rest_from(self.beat);
        }
        if phase == Phase::RolledBack {
            self.changes.last_rollback = Some(self.beat);
        }
        let skill = trial.change.patch.skill().and_then(|id| self.library.get(id)).filter(|_| kept);
        if let Some((new, Some(Descent::Revises(old)))) = skill.map(|skill| (skill.id, skill.descent)) {
            self.deprecate(old, &format!("skill {new} replaces it"));
        }
        let measured = Measured {
            beat: self.beat,
            gain: gain.filter(|_| kept).unwrap_or(0.0),
            growth: tidy(self.pace().index() - trial.growth),
            integrity: tidy(self.profile.integrity() - trial.integrity),
        };
        self.outlook.learn(measured, trial.change.gain.zip(gain));
        self.end_change(Change { gain, ..trial.change }, phase, why);
    }
}
