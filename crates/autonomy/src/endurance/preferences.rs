//! Seven weights that rank the goals which the agent raises, and the bounds on moving them.

use crate::dispatch::Notice;
use crate::goals::{Goal, Kind};
use crate::learning::{Change, Patch};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::tidy;
use serde::{Deserialize, Serialize};

const MOST_STEP: f64 = 0.05;
const MOST_OFFSET: f64 = 0.15;
const MOST_DRIFT: f64 = 0.25;
const REVERTED_DRIFT: f64 = 0.4;
const MOST_EDITS: usize = 3;
const SHADOW_BEATS: u64 = 200;
const LEAST_COHERENCE: f64 = 0.8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    Stability,
    Growth,
    Purpose,
    Efficiency,
    Exploration,
    Safety,
    Cooperation,
}

impl Preference {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn baseline(self) -> f64 {
        match self {
            Self::Stability | Self::Growth | Self::Purpose => 0.20,
            Self::Efficiency => 0.15,
            Self::Exploration | Self::Safety => 0.10,
            Self::Cooperation => 0.05,
        }
    }

    fn of(kind: &Kind) -> Self {
        match kind {
            Kind::Repair | Kind::Replan => Self::Stability,
            Kind::Learn => Self::Growth,
            Kind::Assigned | Kind::CheckOn { .. } | Kind::Custom { .. } => Self::Purpose,
            Kind::Improve => Self::Efficiency,
            Kind::Gather | Kind::Research => Self::Exploration,
            Kind::Reread { .. } => Self::Safety,
            Kind::Clarify | Kind::Remind => Self::Cooperation,
        }
    }
}

impl Mind {
    fn offset(&self, axis: Preference) -> f64 {
        self.tuning.preferences.get(&axis).copied().unwrap_or(0.0)
    }

    /// What is added to a goal's priority.
    pub(crate) fn preference_for(&self, goal: &Goal) -> f64 {
        let axis = Preference::of(&goal.kind);
        if self.config.on(Mechanism::PreferenceAudit) { axis.baseline() + self.offset(axis) } else { 0.0 }
    }

    pub(crate) fn value_drift(&self) -> f64 {
        tidy(self.tuning.preferences.values().map(|offset| offset.abs()).sum())
    }

    /// A step away is allowed for a step back that waits, and that step may never be approved.
    pub(crate) fn audit_preferences(&mut self) {
        let drift = self.value_drift();
        if self.config.on(Mechanism::PreferenceAudit) && drift >= REVERTED_DRIFT {
            self.edit_tunings(|tuning| tuning.preferences.clear());
            self.changes.last_rollback = Some(self.beat);
            let why = format!("its preferences had drifted {drift:.2} in all, and are back at their baseline");
            self.notices.push(Notice::Alert { why });
        }
    }

    /// Edits that wait count as made, so that several cannot pass a bound together.
    pub(crate) fn preference_fault(&self, axis: Preference, step: f64) -> Option<&'static str> {
        let is_edit = |change: &&Change| matches!(change.patch, Patch::Preference { .. });
        let queued = self.changes.queue.iter().filter(is_edit);
        let offsets = queued.fold(self.tuning.clone(), |tuning, change| tuning.with(&change.patch)).preferences;
        let (offset, drift) =
            (offsets.get(&axis).copied().unwrap_or(0.0), tidy(offsets.values().map(|offset| offset.abs()).sum()));
        let lately = self
            .changes
            .open()
            .chain(self.changes.ended.iter())
            .filter(is_edit)
            .filter(|change| change.since + SHADOW_BEATS > self.beat);
        match tidy(offset + step) {
            _ if self.config.stage < Mechanism::PreferenceAudit.stage() => Some("preferences come with stage 5"),
            _ if !self.config.on(Mechanism::PreferenceAudit) => None,
            _ if step.abs() > MOST_STEP => Some("a weight moves by at most 0.05"),
            _ if axis == Preference::Safety && step < 0.0 => Some("the weight of safety never falls"),
            moved if moved.abs() > MOST_OFFSET || axis.baseline() + moved < 0.0 => {
                Some("a weight stays within 0.15 of its baseline")
            }
            moved if drift >= MOST_DRIFT && moved.abs() > offset.abs() => {
                Some("the weights have drifted 0.25 in all, and may only go back")
            }
            _ => (lately.count() >= MOST_EDITS).then_some("3 weights are edited in 200 beats"),
        }
    }

    pub(crate) fn preference_delay(&self, change: &Change) -> Option<&'static str> {
        match change.patch {
            Patch::Preference { .. } if self.beat < change.since + SHADOW_BEATS => {
                Some("an edit of a weight waits 200 beats")
            }
            Patch::Preference { .. } if self.consistency() < LEAST_COHERENCE => {
                Some("too many goals rest on contested grounds")
            }
            _ => None,
        }
    }
}
