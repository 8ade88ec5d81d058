//! How much the agent knows of each domain, and how long its tokens will last.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::settings::DAY;
use crate::window::{Window, clip, tidy};
use kernel::{Millis, Objection};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const PERSISTENCE: f64 = 0.95;
const PROCESS_VARIANCE: f64 = 0.02;
const OBSERVATION_VARIANCE: f64 = 0.05;
const MOST_VARIANCE: f64 = 0.15;
/// Of a tool's time limit. A write that times out has an unknown effect.
const MOST_LATENCY: f64 = 0.8;
const LEAST_RUNWAY: f64 = 100.0;

/// A Kalman filter on a figure from 0 to 1, which reverts to its long-run mean.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Estimate {
    mean: f64,
    variance: f64,
    sum: f64,
    count: f64,
}

impl Default for Estimate {
    /// Where the variance settles if nothing is ever observed.
    fn default() -> Self {
        Self { mean: 0.0, variance: tidy(PROCESS_VARIANCE / (1.0 - PERSISTENCE * PERSISTENCE)), sum: 0.0, count: 0.0 }
    }
}

impl Estimate {
    fn observe(&mut self, value: f64) {
        let gain = self.variance / (self.variance + OBSERVATION_VARIANCE);
        (self.mean, self.variance) = (tidy(self.mean + gain * (value - self.mean)), tidy((1.0 - gain) * self.variance));
        (self.sum, self.count) = (tidy(self.sum + value), self.count + 1.0);
    }

    fn age(&mut self) {
        let usual = self.sum / (self.count + 1.0);
        self.mean = tidy(PERSISTENCE * self.mean + (1.0 - PERSISTENCE) * usual);
        self.variance = tidy(PERSISTENCE * PERSISTENCE * self.variance + PROCESS_VARIANCE);
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Domain {
    errors: Estimate,
    /// The share of its time limit that a call takes.
    latency: Estimate,
    /// The share of a day's tokens that a job takes.
    spend: Estimate,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Environment {
    domains: BTreeMap<String, Domain>,
    day: Millis,
    spent_today: u64,
    spent_now: f64,
    /// In each of the last ten spans of ten beats.
    spent: Window<f64, 10>,
}

impl Environment {
    /// A call that was never answered tells only of latency.
    pub(crate) fn observe(&mut self, domain: &str, worked: Option<bool>, slowness: f64) {
        let Domain { errors, latency, .. } = self.domains.entry(domain.to_owned()).or_default();
        worked.into_iter().for_each(|worked| errors.observe(f64::from(!worked)));
        latency.observe(slowness);
    }

    pub(crate) fn observe_job(&mut self, domain: &str, share_of_tokens: f64) {
        self.domains.entry(domain.to_owned()).or_default().spend.observe(clip(share_of_tokens));
    }

    pub(crate) fn spend(&mut self, tokens: u64) {
        self.spent_today += tokens;
        self.spent_now += tokens as f64;
    }

    /// Ten beats have passed.
    pub(crate) fn update(&mut self, now: Millis) {
        for Domain { errors, latency, spend } in self.domains.values_mut() {
            [errors, latency, spend].into_iter().for_each(Estimate::age);
        }
        self.spent.push(std::mem::take(&mut self.spent_now));
        if self.day != now / DAY {
            (self.day, self.spent_today) = (now / DAY, self.spent.back().map_or(0, |spent| *spent as u64));
        }
    }

    pub(crate) fn error_rate(&self, domain: &str) -> f64 {
        self.domains.get(domain).map_or(0.0, |domain| domain.errors.mean)
    }
}

impl Mind {
    /// For how many beats today's tokens will last.
    pub(crate) fn runway(&self) -> f64 {
        let spent = &self.environment.spent;
        tidy(self.tokens_left() / (spent.sum() / (10 * spent.len().max(1)) as f64).max(1.0))
    }

    fn tokens_left(&self) -> f64 {
        (self.config.settings.daily_tokens as u64).saturating_sub(self.environment.spent_today) as f64
    }

    pub(crate) fn has_runway(&self) -> bool {
        !self.config.on(Mechanism::Environment) || self.runway() > LEAST_RUNWAY
    }

    /// Against a write that the agent raised itself.
    pub(crate) fn uncertainty(&self, domain: &str) -> Option<Objection> {
        let Domain { errors, latency, spend } = self.environment.domains.get(domain).copied().unwrap_or_default();
        let variance = tidy((errors.variance + latency.variance + spend.variance) / 3.0);
        let (cost, left) = (spend.mean * self.config.settings.daily_tokens as f64, self.tokens_left());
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
            () if latency.mean >= MOST_LATENCY => format!(
                "Calls in {domain} take {:.2} of their time limit, so a write may well time out. Quicker answers there release this.",
                latency.mean
            ),
            () if cost > left => {
                format!("A job in {domain} takes about {cost:.0} tokens, and {left:.0} are left today.")
            }
            () => return None,
        };
        Some(Objection::hold(Mechanism::Environment.name(), message))
    }
}
