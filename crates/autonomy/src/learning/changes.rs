//! The change protocol up to its commit: a typed proposal, the kernel's check, a shadow run and its bounds.

use super::patch::{Patch, Tuning};
use super::skill::{Descent, Life};
use super::trial::Trial;
use crate::dispatch::Notice;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Occasion, Source};
use crate::window::{Window, tidy};
use serde::{Deserialize, Serialize};

const MOST_QUEUED: usize = 10;
const HINT_BYTES: usize = 400;
const BEATS_BETWEEN_SKILLS: u64 = 100;
/// A change that follows another in its domain this soon is taken to be caused by it.
const CAUSED_WITHIN: u64 = 300;
const LEAST_STABILITY: f64 = 0.7;

/// What a backtest of a skill on its job's recorded attempts showed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shadow {
    pub attempts: usize,
    /// For each call, whether it is free of any new refusal. An attempt ends at a call with no recorded result.
    pub calls: Vec<bool>,
    /// The reasons for the last new refusal.
    pub refusal: String,
    /// Whether it goes on and on when its tools fail or answer nonsense.
    pub runs_away: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Queued,
    OnTrial,
    Confirmed,
    Refused,
    /// It did no harm, and too little good.
    Withdrawn,
    RolledBack,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: u64,
    pub patch: Patch,
    pub domain: String,
    /// The stage whose act it is. Until that is earned, it needs approval.
    pub stage: u8,
    /// 1, and 1 more for each change that led to it.
    pub depth: usize,
    pub source: Source,
    pub shadow: Shadow,
    /// Recorded calls that were held, and that it would let out.
    pub admits: usize,
    /// The same change, which was rolled back.
    pub repeats: Option<u64>,
    /// What it would add to the churn index.
    pub churn: f64,
    /// In the share of jobs done: foreseen from experiments, and later as measured.
    pub gain: Option<f64>,
    pub approved: bool,
    pub phase: Phase,
    /// The beat at which it entered that phase.
    pub since: u64,
    /// What it waits for, or why it ended.
    pub why: String,
    pub awaits_approval: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub(crate) queue: Vec<Change>,
    pub(crate) trial: Option<Trial>,
    pub(crate) ended: Window<Change, 50>,
    /// Confirmed hints, routes and settings that are still in force.
    pub(crate) standing: Vec<Change>,
    /// What stood before the file asked for a stage with no changes.
    pub(crate) shelved: Option<Tuning>,
    pub(crate) last_skill: Option<u64>,
    pub(crate) last_rollback: Option<u64>,
    /// No change starts before this beat.
    pub(crate) resting_until: u64,
}

impl Changes {
    pub(crate) fn open(&self) -> impl Iterator<Item = &Change> {
        self.trial.iter().map(|trial| &trial.change).chain(&self.queue)
    }

    /// The depth that a new change in `domain` would have.
    pub(crate) fn depth_in(&self, domain: &str, beat: u64) -> usize {
        let tried = self.ended.iter().filter(|change| change.phase != Phase::Refused);
        let causes = tried.filter(|change| change.domain == domain && change.since + CAUSED_WITHIN > beat);
        causes.map(|change| change.depth).max().unwrap_or(0) + 1
    }
}

impl Mind {
    pub(crate) fn take_patch(&mut self, at: &Occasion, patch: &Patch, domain: &str, shadow: &Shadow) {
        let id = self.agenda.take_id(at.n);
        let goal = at.task.goal().and_then(|id| self.agenda.open.get(&id));
        let rolled_out = patch.is_strategy() && self.config.on(Mechanism::Canary);
        let skill = patch.skill().and_then(|id| self.library.get(id));
        let without = |job| self.jobs.get(job).map(|record| record.outcomes.tally()).unwrap_or_default().smoothed();
        let mut change = Change {
            id,
            patch: patch.clone(),
            domain: domain.to_owned(),
            stage: goal.map_or(3, |goal| goal.kind.stage()).max(if rolled_out { 4 } else { 3 }),
            depth: self.changes.depth_in(domain, self.beat),
            source: at.source.clone(),
            shadow: shadow.clone(),
            admits: self.admitted_by(patch),
            repeats: self.rolled_back(patch),
            churn: self.shadow_churn(&shadow.calls),
            gain: skill.map(|skill| tidy(skill.confidence - without(&skill.job))),
            approved: false,
            phase: Phase::Queued,
            since: self.beat,
            why: String::new(),
            awaits_approval: false,
        };
        match self.refusal(&change) {
            Some(why) => self.end_change(change, Phase::Refused, why),
            None => {
                change.why = "its turn".to_owned();
                self.notices.push(Notice::Change { change: change.id, news: format!("is proposed: {patch}") });
                self.changes.queue.push(change);
            }
        }
    }

    fn refusal(&self, change: &Change) -> Option<String> {
        let fault = match &change.patch {
            _ if self.config.stage < 3 || self.incapacity().is_some() => {
                Some("the agent is not certified to change itself")
            }
            _ if self.changes.queue.len() >= MOST_QUEUED => Some("10 changes are waiting already"),
            Patch::Skill { skill } if self.library.get(*skill).is_none_or(|skill| skill.life != Life::Validated) => {
                Some("there is no such validated skill")
            }
            Patch::Hint { text, .. } if text.trim().is_empty() || text.len() > HINT_BYTES => {
                Some("a hint has 1 to 400 bytes")
            }
            patch
                if patch.domain().is_some_and(|domain| self.config.jobs.values().all(|job| job.domain != *domain)) =>
            {
                Some("that domain has no job, so a change there could not be measured")
            }
            Patch::Recall { episodes } if !(1..=20).contains(episodes) => Some("1 to 20 episodes can be recalled"),
            Patch::Tolerance { factor } if !(0.5..=self.config.settings.tolerance_factor).contains(factor) => {
                Some("the tolerance factor is from 0.5 to the operator's own")
            }
            Patch::Preference { axis, step } => self.preference_fault(*axis, *step),
            _ => None,
        };
        let shadowed = || match &change.shadow.refusal {
            _ if !self.config.on(Mechanism::ChangeProtocol) => None,
            refusal if !refusal.is_empty() => Some(format!("in its shadow run the rules refused a call. {refusal}")),
            _ if change.shadow.attempts > 0 && change.shadow.calls.is_empty() => {
                Some("in its shadow run it made no call for any real job".to_owned())
            }
            _ => (change.churn > 0.0).then(|| format!("its shadow run raised churn by {:.3}", change.churn)),
        };
        fault.map(str::to_owned).or_else(|| self.panel_fault(change)).or_else(shadowed)
    }

    /// The churn that these verdicts leave on a copy of the state, over what clean ones would.
    fn shadow_churn(&self, calls: &[bool]) -> f64 {
        let after = |clean: fn(bool) -> bool| {
            let mut copy = self.vitals();
            for call in calls {
                copy.profile.proposed(true, clean(*call));
                copy.settle();
            }
            copy.stability.terms.churn()
        };
        tidy(after(|call| call) - after(|_| true))
    }

    fn rolled_back(&self, patch: &Patch) -> Option<u64> {
        let skill = |patch: &Patch| self.library.get(patch.skill()?);
        let is_same =
            |old: &Patch| old == patch || skill(old).zip(skill(patch)).is_some_and(|(old, new)| old.has_code_of(new));
        self.changes.ended.iter().rfind(|old| old.phase == Phase::RolledBack && is_same(&old.patch)).map(|old| old.id)
    }

    /// With a skill's code, so that nobody approves it unread.
    pub(crate) fn spell_out(&self, patch: &Patch) -> String {
        let skill = patch.skill().and_then(|id| self.library.get(id));
        skill.map_or_else(|| patch.to_string(), |skill| format!("{patch}: {}", skill.code))
    }

    fn admitted_by(&self, patch: &Patch) -> usize {
        let patched = self.tuning.with(patch);
        self.own_effects
            .iter()
            .filter(|effect| !self.tolerates(**effect, &self.tuning) && self.tolerates(**effect, &patched))
            .count()
    }

    /// Starts the first change that nothing holds. One is on trial at a time.
    pub(crate) fn advance_changes(&mut self, at: &Occasion) {
        self.watch_trial();
        for place in 0..self.changes.queue.len() {
            let approval = self.approval_for(&self.changes.queue[place]);
            let Some(why) = approval.clone().or_else(|| self.delay(&self.changes.queue[place], at)) else {
                let change = self.changes.queue.remove(place);
                return self.begin_trial(change);
            };
            let change = &mut self.changes.queue[place];
            if approval.is_some() && !change.awaits_approval {
                self.notices.push(Notice::Awaits { what: format!("Change {}", change.id), why: why.clone() });
            }
            (change.why, change.awaits_approval) = (why, approval.is_some());
        }
    }

    fn approval_for(&self, change: &Change) -> Option<String> {
        let skill = change.patch.skill().and_then(|id| self.library.get(id));
        let is_transfer = skill.is_some_and(|skill| matches!(skill.descent, Some(Descent::Adapts(_))));
        match change.patch {
            _ if change.approved => None,
            _ if self.stage() < change.stage => Some(format!("stage {} is not yet earned", change.stage)),
            _ if change.admits > 0 && self.config.on(Mechanism::ChangeProtocol) => {
                Some(format!("it would let out {} calls that were held", change.admits))
            }
            _ if change.repeats.is_some() => {
                change.repeats.map(|old| format!("the same change was rolled back, as {old}"))
            }
            Patch::Preference { .. } => Some("it changes what the agent prefers".to_owned()),
            _ => self.transfers_poorly().filter(|_| is_transfer),
        }
    }

    fn delay(&self, change: &Change, at: &Occasion) -> Option<String> {
        let is_skill = change.patch.skill().is_some();
        let too_soon = is_skill && self.changes.last_skill.is_some_and(|last| self.beat < last + BEATS_BETWEEN_SKILLS);
        let plain = match () {
            () if self.changes.trial.is_some() => Some("another change is on trial"),
            () if self.incapacity().is_some() => Some("the agent's writes are held"),
            () if self.beat < self.changes.resting_until => Some("the agent rests after a roll-out"),
            () if too_soon => Some("one skill is added in 100 beats"),
            () if is_skill && self.stability.terms.stability() <= LEAST_STABILITY => Some("stability is 0.7 or less"),
            () if !change.patch.is_strategy() && self.watchdog.is_wary() => Some("the watchdog has warned"),
            () if change.stage == 5 && self.margin.is_frozen() => Some("the autonomy margin is too thin"),
            () => self.preference_delay(change),
        };
        let paused = || self.pause(at.now).map(|(_, why)| why);
        plain.map(str::to_owned).or_else(paused).or_else(|| self.brake()).or_else(|| self.outlook_delay())
    }

    pub(crate) fn end_change(&mut self, change: Change, phase: Phase, why: String) {
        let why = why.trim_end_matches('.').to_owned();
        let news = match phase {
            Phase::Confirmed => "is confirmed",
            Phase::Withdrawn => "is withdrawn",
            Phase::RolledBack => "is rolled back",
            Phase::Refused | Phase::Queued | Phase::OnTrial => "is refused",
        };
        self.notices.push(Notice::Change { change: change.id, news: format!("{news}: {why}") });
        if let Some(skill) = change.patch.skill().filter(|_| phase != Phase::Confirmed) {
            self.deprecate(skill, &why);
        }
        let change = Change { phase, why, since: self.beat, awaits_approval: false, ..change };
        if phase == Phase::Confirmed && !matches!(change.patch, Patch::Skill { .. } | Patch::Preference { .. }) {
            self.changes.standing.retain(|old| !change.patch.replaces(&old.patch));
            self.changes.standing.push(change.clone());
        }
        self.changes.ended.push(change);
    }

    /// An operator turns down a change that waits, or takes back one that is on trial or stands.
    pub(crate) fn reject_change(&mut self, id: u64, why: String) {
        if let Some(place) = self.changes.queue.iter().position(|change| change.id == id) {
            let change = self.changes.queue.remove(place);
            self.end_change(change, Phase::Refused, why);
        } else if self.changes.open().any(|change| change.id == id) {
            self.end_trial(Phase::Withdrawn, why);
        } else if let Some(place) = self.changes.standing.iter().position(|change| change.id == id) {
            let change = self.changes.standing.remove(place);
            if self.changes.trial.as_ref().is_some_and(|trial| trial.change.patch.replaces(&change.patch)) {
                self.end_trial(Phase::Withdrawn, "the change that it was measured against is gone".to_owned());
            }
            self.edit_tunings(|tuning| tuning.take_back(&change.patch));
            self.changes.ended.retain(|old| old.id != id);
            self.end_change(change, Phase::Withdrawn, why);
        }
    }

    /// Edits what stands and all that could be restored, so that a rollback does not undo the edit.
    pub(crate) fn edit_tunings(&mut self, edit: impl Fn(&mut Tuning)) {
        let before = self.changes.trial.as_mut().map(|trial| &mut trial.before);
        [Some(&mut self.tuning), before, self.changes.shelved.as_mut()].into_iter().flatten().for_each(edit);
    }
}
