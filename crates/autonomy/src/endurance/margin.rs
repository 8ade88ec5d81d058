//! How far the agent is from five limits at once.

use crate::dispatch::Notice;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::{Window, clip, tidy};
use serde::{Deserialize, Serialize};

pub(super) const ADVISORY: f64 = 0.2;
const FROZEN: f64 = 0.05;
const RESUME_BEATS: u64 = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Margin {
    pub(crate) value: Option<f64>,
    frozen: bool,
    /// The beat since which it has been 0.2 or more.
    wide_since: Option<u64>,
    /// For each of the latest results, how many failures of other tools led straight up to it.
    cascades: Window<usize, 50>,
    failing: Option<(String, usize)>,
}

impl Margin {
    pub(crate) fn returned(&mut self, tool: &str, worked: bool) {
        let depth = self.failing.as_ref().map_or(0, |(failed, depth)| depth + usize::from(failed != tool));
        self.failing = (!worked).then(|| (tool.to_owned(), depth));
        self.cascades.push(if worked { 0 } else { depth });
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.frozen
    }

    pub(crate) fn is_thin(&self) -> bool {
        self.value.is_some_and(|value| value < ADVISORY)
    }
}

impl Mind {
    pub(crate) fn measure_margin(&mut self) {
        // MSCP divides by the limit, which keeps the product under its own target whatever happens.
        let between = |value: f64, limit: f64, ideal: f64| clip((value - limit) / (ideal - limit));
        self.judge_margin([
            between(self.pace().index(), 0.8, 0.3),
            between(self.profile.integrity(), 0.88, 1.0),
            between(self.value_drift(), 0.25, 0.0),
            between(self.runway(), 30.0, 200.0),
            between(self.margin.cascades.iter().max().map_or(0.0, |depth| *depth as f64), 3.0, 0.0),
        ]);
    }

    pub(crate) fn judge_margin(&mut self, margins: [f64; 5]) {
        if !self.config.on(Mechanism::AutonomyMargin) {
            self.margin = Margin::default();
            return;
        }
        let (value, margin) = (tidy(margins.iter().product()), &mut self.margin);
        margin.value = Some(value);
        margin.wide_since = margin.wide_since.or(Some(self.beat)).filter(|_| value >= ADVISORY);
        if value < FROZEN && !margin.frozen {
            margin.frozen = true;
            let [growth, integrity, values, runway, cascade] = margins;
            let terms = format!(
                "growth {growth:.2} × integrity {integrity:.2} × values {values:.2} × runway {runway:.2} × cascade {cascade:.2}"
            );
            self.notices
                .push(Notice::Alert { why: format!("its autonomy margin is {value:.3} = {terms}, under {FROZEN}") });
        } else if margin.wide_since.is_some_and(|since| self.beat >= since + RESUME_BEATS) {
            margin.frozen = false;
        }
    }
}
