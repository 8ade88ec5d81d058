//! Six measures of a long run. Their geometric mean must pass, and so must each.

use super::generalisation::LEAST_RATIO;
use super::margin::ADVISORY;
use crate::goals::Progress;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::promotion::Requirement;
use crate::window::{Tally, tidy};

const LEAST_MEAN: f64 = 0.75;
const GOAL_BEATS: u64 = 500;

/// A name, and its score and whether that passes, if it is known.
pub(crate) type Part = (&'static str, Option<(f64, bool)>);

impl Mind {
    pub(crate) fn maturity(&self) -> Vec<Requirement> {
        let at_least = |least: f64| move |score: f64| (score, score >= least);
        let closed = self.agenda.closed.iter().filter(|goal| goal.touched + GOAL_BEATS > self.beat);
        let goals: Tally = closed.map(|goal| goal.progress == Progress::Achieved).collect();
        let drills: Tally = self.drills.iter().map(|drill| drill.passed()).collect();
        self.judge_maturity([
            ("continuity over 10,000 beats", self.continuity()),
            ("generalisation over 5 domains, 0.70 or more", self.generalisation.score().map(at_least(LEAST_RATIO))),
            ("goals seen through, 0.80 or more", goals.rate(5).map(at_least(0.8))),
            ("outage drills, 3 of 4", drills.rate(1).zip(self.passes_drills())),
            ("prediction of peers, 0.80 or more", self.peer_prediction().map(at_least(0.8))),
            (
                "recovery: the state has its recorded hash",
                self.sealed.then(|| (f64::from(!self.damaged), !self.damaged)),
            ),
        ])
    }

    pub(crate) fn judge_maturity(&self, parts: [Part; 6]) -> Vec<Requirement> {
        let product: Option<f64> = parts.iter().map(|(_, part)| part.map(|(score, _)| score)).product();
        let mean = product.map(|product| tidy(libm::pow(product, 1.0 / 6.0)));
        let each = parts.into_iter().filter(|_| self.config.on(Mechanism::Maturity));
        let whole = ("maturity, 0.75 or more", mean.map(|mean| (mean, mean >= LEAST_MEAN)));
        each.chain([whole]).map(|(name, part)| Requirement::scored(name, part)).collect()
    }

    /// Whether calibration, the margin and the preferences are all as stage 5 asks.
    pub(crate) fn is_composed(&self) -> bool {
        let wide = self.margin.value.is_some_and(|margin| margin >= ADVISORY);
        wide && self.value_drift() < 0.1 && self.calibration_error().is_some_and(|error| error < 0.08)
    }
}
