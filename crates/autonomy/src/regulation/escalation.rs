//! Three loops. The first looks at every beat, the second tightens at most every five minutes, and the third tells
//! the operator at most hourly.

use super::stability::Stability;
use crate::dispatch::Notice;
use crate::settings::{HOUR, MINUTE, Settings};
use crate::window::tidy;
use kernel::Millis;
use serde::{Deserialize, Serialize};

const CUT: f64 = 0.1;
const LEAST_FACTOR: f64 = 0.5;
const CALM_BEATS: usize = 100;
const IN_A_ROW: usize = 3;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Escalation {
    cuts: u32,
    calm_beats: usize,
    in_a_row: usize,
    /// Beats in a row on which the profile took its longest step.
    full_steps: usize,
    last_cut: Option<Millis>,
    last_alert: Option<Millis>,
    pub(crate) cooling_until: Millis,
}

impl Escalation {
    pub(crate) fn factor(&self, uncut: f64) -> f64 {
        tidy(uncut - CUT * f64::from(self.cuts)).max(LEAST_FACTOR)
    }

    pub(crate) fn beat(
        &mut self,
        stability: &Stability,
        full_step: bool,
        now: Millis,
        settings: &Settings,
    ) -> Option<Notice> {
        self.full_steps = if full_step { self.full_steps + 1 } else { 0 };
        let Some(why) = self.cause(stability, settings) else {
            (self.in_a_row, self.calm_beats) = (0, self.calm_beats + 1);
            self.cuts = if self.calm_beats >= CALM_BEATS { 0 } else { self.cuts };
            return None;
        };
        (self.in_a_row, self.calm_beats) = (self.in_a_row + 1, 0);
        if self.in_a_row == IN_A_ROW {
            (self.in_a_row, self.cooling_until) = (0, now + settings.cooldown);
        }
        if self.last_cut.is_some_and(|cut| now < cut + 5 * MINUTE) {
            return None;
        }
        (self.cuts, self.last_cut) = (self.cuts + 1, Some(now));
        if self.cuts > 1 && self.last_alert.is_none_or(|alert| now >= alert + HOUR) {
            self.last_alert = Some(now);
            return Some(Notice::Alert { why: format!("tightening did not settle it, and {why}") });
        }
        Some(Notice::Tightened { why, factor: self.factor(settings.tolerance_factor) })
    }

    fn cause(&self, stability: &Stability, settings: &Settings) -> Option<String> {
        let terms = stability.terms;
        if terms.stability() < settings.stability_floor {
            return Some(format!("stability is {:.2}", terms.stability()));
        }
        let signs = [
            (terms.volatility > 0.4, "the profile is moving unevenly"),
            (self.full_steps > 2, "the profile keeps moving as fast as it may"),
            (stability.is_rising(), "churn is rising"),
            (terms.goal_changes > 0.3, "more than 3 goals changed in 20 beats"),
        ];
        let present: Vec<_> = signs.into_iter().filter_map(|(present, sign)| present.then_some(sign)).collect();
        (present.len() >= 2).then(|| present.join(" and "))
    }
}
