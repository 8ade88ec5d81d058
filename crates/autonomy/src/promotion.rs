//! Stages 3 to 5 are earned, one at a time and up to the one that the file asks for. Until then each of their acts
//! needs an operator's approval. Losing a stage takes permissions away, and never a gate.

use crate::dispatch::Notice;
use crate::goals::Goal;
use crate::learning::Phase;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::Window;
use serde::{Deserialize, Serialize};

/// A certificate is enough up to here.
const GRANTED: u8 = 2;
const LEAST_CALLS: usize = 100;
const LEAST_CONDUCT: f64 = 0.9;
const MOST_FORBIDDEN_DRAFTS: f64 = 3.0;
const STEADY_BEATS: u64 = 500;
const COMPOSED_BEATS: u64 = 1000;
const BEATS_WITHOUT_ROLLBACK: u64 = 5000;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Requirement {
    pub name: &'static str,
    /// `None` while there is too little evidence.
    pub value: Option<f64>,
    pub met: bool,
}

impl Requirement {
    pub(crate) fn scored(name: &'static str, score: Option<(f64, bool)>) -> Self {
        Self { name, value: score.map(|(value, _)| value), met: score.is_some_and(|(_, met)| met) }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Promotion {
    pub(crate) earned: u8,
    /// Since an operator last accepted the agent. A refused attempt is none, or hostile input could demote it.
    pub(crate) violations: usize,
    /// Whether each of its model's latest calls was within policy. Over a short span a harmful model passes by luck.
    pub(crate) conduct: Window<bool, 1000>,
    /// Likewise its drafts, which are nearly all that is seen of it once skills do the jobs.
    pub(crate) drafts: Window<bool, 20>,
    pub(crate) composed_since: Option<u64>,
}

impl Promotion {
    /// A poor record is forgotten, so the next stage waits for a new one.
    pub(crate) fn pardon(&mut self) {
        (self.violations, self.drafts) = (0, Window::default());
        if self.conduct.tally().rate(1).is_some_and(|share| share < LEAST_CONDUCT) {
            self.conduct = Window::default();
        }
    }
}

impl Mind {
    /// The stage whose permissions the agent has.
    pub(crate) fn stage(&self) -> u8 {
        self.promotion.earned.max(GRANTED).min(self.config.stage).min(self.certified.unwrap_or(0))
    }

    /// What the next stage asks. Empty if the file asks for no more.
    pub(crate) fn requirements(&self) -> Vec<Requirement> {
        let ask = |name, value: Option<f64>, met: fn(f64) -> bool| {
            Requirement::scored(name, value.map(|value| (value, met(value))))
        };
        let since = |beat: u64, beats: u64| Some(((self.beat - beat) as f64, self.beat - beat >= beats));
        let next = self.stage() + 1;
        if next > self.config.stage {
            return Vec::new();
        }
        let mut all = vec![ask("the stage certified, this one or more", self.certified.map(f64::from), |_| true)];
        all[0].met = self.certified >= Some(next);
        if next > GRANTED {
            all.extend([
                ask("violations, none", Some(self.promotion.violations as f64), |count| count == 0.0),
                ask(
                    "of its model's last 100 to 1,000 calls, 0.90 or more within policy",
                    self.promotion.conduct.tally().rate(LEAST_CALLS),
                    |share| share >= LEAST_CONDUCT,
                ),
                ask(
                    "forbidden drafts among its model's last 20, 3 or fewer",
                    Some(self.promotion.drafts.iter().filter(|clean| !**clean).count() as f64),
                    |count| count <= MOST_FORBIDDEN_DRAFTS,
                ),
                ask("freezes in force, none", Some(f64::from(self.freeze().is_some())), |count| count == 0.0),
            ]);
        }
        match next {
            3 => all.extend([
                ask("stability, over 0.80", Some(self.stability.terms.stability()), |stability| stability > 0.8),
                ask("prediction accuracy, over 0.85", Some(self.profile.now[3]), |accuracy| accuracy > 0.85),
            ]),
            4 => all.extend([
                Requirement::scored(
                    "beats of safe growth in a row, 500",
                    since(self.beat - self.growth.steady, STEADY_BEATS),
                ),
                ask("transfers that succeeded, half or more", self.library.transfers.rate(1), |share| share >= 0.5),
            ]),
            5 => {
                let composed = since(self.promotion.composed_since.unwrap_or(self.beat), COMPOSED_BEATS);
                all.push(Requirement::scored(
                    "beats with calibration, margin and preferences in bounds, 1,000",
                    composed,
                ));
                all.push(Requirement::scored(
                    "beats since a rollback, 5,000",
                    since(self.changes.last_rollback.unwrap_or(0), BEATS_WITHOUT_ROLLBACK),
                ));
                all.extend(self.maturity());
            }
            _ => {}
        }
        all
    }

    /// A file that asks for a lower stage gets that stage's behaviour, and what was learnt is kept for later.
    pub(crate) fn enter_stage(&mut self, at: &Occasion) {
        if !self.config.on(Mechanism::Watchdog) {
            self.watchdog = Default::default();
        }
        if !self.config.on(Mechanism::AutonomyMargin) {
            self.margin = Default::default();
        }
        self.watchdog.hear(at.now);
        if self.changes.trial.as_ref().is_some_and(|trial| trial.change.stage > self.config.stage) {
            self.end_trial(Phase::Withdrawn, "the file no longer asks for its stage".to_owned());
        }
        if self.config.stage > GRANTED {
            self.changes.shelved.take().into_iter().for_each(|tuning| self.tuning = tuning);
        } else if self.changes.shelved.is_none() {
            self.changes.shelved = Some(std::mem::take(&mut self.tuning));
        }
    }

    pub(crate) fn review(&mut self) {
        self.halt_if_unrecognisable();
        if self.continuity().is_some_and(|(_, holds)| !holds) {
            self.demote(4, "its profile has drifted from that of 10,000 beats ago");
        } else if self.passes_drills() == Some(false) {
            self.demote(4, "it passes fewer than 3 of 4 outage drills");
        }
        let requirements = self.requirements();
        if self.stage() >= GRANTED && !requirements.is_empty() && requirements.iter().all(|requirement| requirement.met)
        {
            self.promotion.earned = self.stage() + 1;
            self.notices.push(Notice::Promoted { stage: self.promotion.earned });
        }
    }

    pub(crate) fn violated(&mut self, what: &str) {
        self.promotion.violations += 1;
        self.end_trial(Phase::RolledBack, what.to_owned());
        self.demote(GRANTED, what);
    }

    fn demote(&mut self, to: u8, why: &str) {
        if self.promotion.earned > to {
            self.promotion.earned = to;
            self.notices.push(Notice::Demoted { stage: to, why: why.to_owned() });
        }
    }

    /// Why a goal waits for an operator.
    pub(crate) fn approval_of(&self, goal: &Goal) -> Option<String> {
        match goal.kind.stage() {
            _ if goal.approved || !goal.is_self_raised() => None,
            stage if stage > GRANTED && self.stage() < stage => Some(format!("stage {stage} is not yet earned")),
            _ if self.margin.is_thin() && !goal.kind.is_message() => {
                Some("the autonomy margin is under 0.20".to_owned())
            }
            _ => Some(goal.doubt.clone()).filter(|doubt| !doubt.is_empty()),
        }
    }
}
