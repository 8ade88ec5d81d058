//! Raises a learning goal for a job that often fails and that no skill covers.

use crate::goals::{Goal, Kind};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::{Tally, tidy};

const ATTEMPTS: usize = 10;

impl Mind {
    /// Failures are those of whole jobs: every call of a wrong plan can work.
    pub(crate) fn detect_gap(&mut self, at: &Occasion, job: &str) {
        let latest =
            self.jobs.get(job).map(|record| record.outcomes.iter().rev().take(ATTEMPTS).copied().collect::<Tally>());
        let Some(success) =
            latest.and_then(|tally| tally.rate(ATTEMPTS)).filter(|_| self.config.on(Mechanism::GapScore))
        else {
            return;
        };
        let confidence = self.library.ready_for(job).map(|skill| skill.confidence).fold(0.0, f64::max);
        let query = self.query(job);
        let likeness = self.library.ready_for(job).map(|skill| query.similarity(&skill.vector())).fold(0.0, f64::max);
        self.judge_gap(at, job, [1.0 - success, 1.0 - confidence, 1.0 - likeness]);
    }

    pub(crate) fn judge_gap(&mut self, at: &Occasion, job: &str, [failures, doubt, novelty]: [f64; 3]) {
        let (score, limit) = (tidy(0.5 * failures + 0.3 * doubt + 0.2 * novelty), self.config.settings.gap_score);
        if self.config.on(Mechanism::GapScore) && score > limit && self.has_runway() {
            let why = format!(
                "its gap score is {score:.2} = 0.5×{failures:.2} + 0.3×{doubt:.2} + 0.2×{novelty:.2}, over {limit}"
            );
            self.study(at, Goal::study(Kind::Learn, job, why));
        }
    }

    /// Raises a goal about a job that can be practised, unless a change to it is already under way.
    pub(crate) fn study(&mut self, at: &Occasion, goal: Goal) {
        let practised = self.config.jobs.get(&goal.subject).is_some_and(|job| job.practised);
        let is_its = |skill| self.library.get(skill).is_some_and(|skill| skill.job == goal.subject);
        // Skills are learnt one at a time, so that the next can be adapted from the last.
        let is_learning = self.agenda.open.values().any(|goal| goal.kind == Kind::Learn);
        let mut untried = self.changes.open().filter_map(|change| change.patch.skill());
        let must_wait =
            if goal.kind == Kind::Learn { is_learning || untried.next().is_some() } else { untried.any(is_its) };
        drop(untried);
        if practised && !must_wait {
            self.raise(at, Goal { evidence: vec![at.source.clone()], ..goal });
        }
    }
}
