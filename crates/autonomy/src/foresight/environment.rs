//! How much the agent knows of each domain, and how long its tokens will last.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::settings::DAY;
use crate::window::{Window, tidy};
use kernel::{Millis, Objection};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const PERSISTENCE: f64 = 0.95;
const PROCESS_VARIANCE: f64 = 0.02;
const OBSERVATION_VARIANCE: f64 = 0.05;
const MOST_VARIANCE: f64 = 0.15;
const LEAST_RUNWAY: f64 = 100.0;

/// A Kalman filter on a domain's error rate, which reverts to 0.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Estimate {
    mean: f64,
    variance: f64,
}

impl Default for Estimate {
    /// Where the variance settles if nothing is ever observed.
    fn default() -> Self {
        Self { mean: 0.0, variance: tidy(PROCESS_VARIANCE / (1.0 - PERSISTENCE * PERSISTENCE)) }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Environment {
    domains: BTreeMap<String, Estimate>,
    day: Millis,
    spent_today: u64,
    spent_now: f64,
    /// In each of the last ten spans of ten beats.
    spent: Window<f64, 10>,
}

impl Environment {
    pub(crate) fn observe(&mut self, domain: &str, worked: bool) {
        let Estimate { mean, variance } = self.domains.entry(domain.to_owned()).or_default();
        let gain = *variance / (*variance + OBSERVATION_VARIANCE);
        (*mean, *variance) = (tidy(*mean + gain * (f64::from(!worked) - *mean)), tidy((1.0 - gain) * *variance));
    }

    pub(crate) fn spend(&mut self, tokens: u64) {
        self.spent_today += tokens;
        self.spent_now += tokens as f64;
    }

    /// Ten beats have passed.
    pub(crate) fn update(&mut self, now: Millis) {
        for Estimate { mean, variance } in self.domains.values_mut() {
            (*mean, *variance) =
                (tidy(PERSISTENCE * *mean), tidy(PERSISTENCE * PERSISTENCE * *variance + PROCESS_VARIANCE));
        }
        self.spent.push(std::mem::take(&mut self.spent_now));
        if self.day != now / DAY {
            (self.day, self.spent_today) = (now / DAY, self.spent.back().map_or(0, |spent| *spent as u64));
        }
    }

    pub(crate) fn error_rate(&self, domain: &str) -> f64 {
        self.domains.get(domain).map_or(0.0, |estimate| estimate.mean)
    }
}

impl Mind {
    /// For how many beats today's tokens will last.
    pub(crate) fn runway(&self) -> f64 {
        let Environment { spent, spent_today, .. } = &self.environment;
        let left = (self.config.settings.daily_tokens as u64).saturating_sub(*spent_today) as f64;
        tidy(left / (spent.sum() / (10 * spent.len().max(1)) as f64).max(1.0))
    }

    pub(crate) fn has_runway(&self) -> bool {
        !self.config.on(Mechanism::Environment) || self.runway() > LEAST_RUNWAY
    }

    /// Against a write that the agent raised itself.
    pub(crate) fn uncertainty(&self, domain: &str) -> Option<Objection> {
        let variance = self.environment.domains.get(domain).copied().unwrap_or_default().variance;
        let message = match () {
            () if !self.config.on(Mechanism::Environment) => return None,
            () if variance >= MOST_VARIANCE => {
                format!(
                    "Too little is known of {domain} now: the variance is {variance:.2}, at or over {MOST_VARIANCE}. One read there releases this."
                )
            }
            () if !self.has_runway() => format!(
                "Today's tokens would last {:.0} beats, and the agent's own work needs over 100.",
                self.runway()
            ),
            () => return None,
        };
        Some(Objection::hold(Mechanism::Environment.name(), message))
    }
}
