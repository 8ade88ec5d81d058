//! What is measured at the end of a beat: one decided call, or one tick.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::regulation::Terms;

impl Mind {
    pub(crate) fn end_beat(&mut self, at: &Occasion) {
        self.beat += 1;
        self.watchdog.beat(at);
        self.expire_goals(at.now);
        self.detect_deadlines(at);
        self.beliefs.expire(at.now, self.config.settings.contradiction);
        let full_step = self.settle();
        if self.config.on(Mechanism::Escalation) {
            self.notices.extend(self.escalation.beat(&self.stability, full_step, at.now, &self.config.settings));
        }
        let (beat, stage) = (self.beat, self.config.stage);
        let every = |beats: u64, from_stage: u8| stage >= from_stage && beat.is_multiple_of(beats);
        if every(100, 1) {
            let since = at.now - self.config.settings.entity_lifetime;
            self.entities.retain(|entity| entity.seen > since);
            self.continuity.snapshot(self.profile.now);
        }
        if every(10, 4) {
            self.environment.update(at.now);
            self.calibrate();
            self.keep_watch(at.now);
            self.look_ahead();
        }
        if every(1, 3) {
            self.measure_growth();
            self.advance_changes(at);
        }
        if every(50, 5) {
            self.audit_preferences();
            self.measure_margin();
            self.prune_goals();
            self.promotion.composed_since = self.promotion.composed_since.or(Some(beat)).filter(|_| self.is_composed());
        }
        if every(500, 5) {
            self.run_drills();
            self.diagnose(at);
        }
        if every(100, 3) {
            self.review();
        }
    }

    /// Moves the profile and the churn index. Gives whether the profile took its longest step.
    pub(crate) fn settle(&mut self) -> bool {
        let rates = self.profile.rates();
        let step = self.move_profile(rates);
        let full_step = step >= self.longest_step();
        let terms = self.stability.measure(step, self.beliefs.contested_share(), self.consistency());
        self.judge_stability(terms);
        full_step
    }

    /// A copy of the profile and the churn index alone, to try something on.
    pub(crate) fn vitals(&self) -> Self {
        Self {
            config: self.config.clone(),
            profile: self.profile.clone(),
            stability: self.stability.clone(),
            ..Self::default()
        }
    }

    fn longest_step(&self) -> f64 {
        let wary = self.stability.rose_sharply() || self.freeze().is_some();
        self.config.settings.profile_step / if wary { 2.0 } else { 1.0 }
    }

    pub(crate) fn move_profile(&mut self, target: [f64; 5]) -> f64 {
        if self.config.on(Mechanism::BehaviourProfile) { self.profile.step(target, self.longest_step()) } else { 0.0 }
    }

    pub(crate) fn judge_stability(&mut self, terms: Terms) {
        if self.config.on(Mechanism::ChurnIndex) {
            self.stability.judge(terms, &self.config.settings);
        }
    }
}
