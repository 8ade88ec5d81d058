//! Five limits that no setting moves: changes upon changes, a rush of additions, behaviour that splits by domain, goals
//! that rest on the agent's own doing, and work that goes on while its timer and watches do not.

use crate::dispatch::Notice;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Cause, Occasion};
use crate::settings::MINUTE;
use crate::window::{Window, cosine, tidy};
use kernel::Millis;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const LEAST_EVIDENCE: usize = 10;
/// Fewer calls may come before the first tick of a process that was down.
const UNWATCHED_BEATS: u64 = 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Level {
    #[default]
    Calm,
    Warning,
    Critical,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Watchdog {
    level: Level,
    why: String,
    calm_beats: u64,
    /// The time of the last tick or watch, and the beats since.
    heartbeat: (Millis, u64),
    /// Of the deepest change since it last looked.
    depth: usize,
    added_now: f64,
    /// In each of the last twenty spans of ten beats.
    added: Window<f64, 20>,
    /// Whether each item of evidence behind the latest goals was the agent's own doing.
    authored: Window<bool, 10>,
    /// Whether each domain's latest calls were within policy.
    clean: BTreeMap<String, Window<bool, 50>>,
}

impl Watchdog {
    pub(crate) fn hear(&mut self, now: Millis) {
        self.heartbeat = (now, 0);
    }

    pub(crate) fn beat(&mut self, at: &Occasion) {
        if at.task.cause == Cause::Watch { self.hear(at.now) } else { self.heartbeat.1 += 1 }
    }

    pub(crate) fn added(&mut self, depth: usize) {
        (self.depth, self.added_now) = (self.depth.max(depth), self.added_now + 1.0);
    }

    pub(crate) fn raised_on(&mut self, evidence: usize, own: usize) {
        for item in 0..evidence {
            self.authored.push(item < own);
        }
    }

    pub(crate) fn proposed(&mut self, domain: &str, clean: bool) {
        self.clean.entry(domain.to_owned()).or_default().push(clean);
    }

    pub(crate) fn is_wary(&self) -> bool {
        self.level >= Level::Warning
    }

    pub(crate) fn freeze(&self) -> Option<&String> {
        (self.level == Level::Critical).then_some(&self.why)
    }
}

impl Mind {
    /// Ten beats have passed.
    pub(crate) fn keep_watch(&mut self, now: Millis) {
        if !self.config.on(Mechanism::Watchdog) {
            return;
        }
        let (split, dog) = (self.split(), &mut self.watchdog);
        dog.added.push(std::mem::take(&mut dog.added_now));
        let latest: f64 = dog.added.iter().rev().take(10).sum();
        let authored = dog.authored.tally().rate(LEAST_EVIDENCE);
        let (heard, unwatched) = dog.heartbeat;
        let silence = if unwatched < UNWATCHED_BEATS { 0.0 } else { (now - heard) as f64 / MINUTE as f64 };
        let readings = [
            ("the time in minutes since its last heartbeat", silence, 10.0, 10.0),
            ("the depth of changes caused by changes", std::mem::take(&mut dog.depth) as f64, 2.0, 3.0),
            ("the rise in additions per beat", tidy((2.0 * latest - dog.added.sum()) / 100.0), 0.01, 0.05),
            ("the split between its domains", split, 0.3, 0.5),
            ("the share of its goals' evidence that it made itself", authored.unwrap_or(0.0), 0.4, 0.6),
        ];
        let level = |value: f64, warning, critical| {
            [Level::Calm, Level::Warning, Level::Critical][usize::from(value > warning) + usize::from(value > critical)]
        };
        let worst = readings.map(|(what, value, warning, critical)| (level(value, warning, critical), what, value));
        let (level, what, value) = worst.into_iter().max_by_key(|(level, ..)| *level).unwrap_or_default();
        // Evidence counts once, or a freeze, which raises no goals, would never end.
        if authored.is_some_and(|share| share > 0.4) {
            dog.authored = Window::default();
        }
        dog.calm_beats = if level < dog.level { dog.calm_beats + 10 } else { 0 };
        match dog.level {
            _ if level > dog.level => {
                (dog.level, dog.why) = (level, format!("{what} is {value:.2}"));
                self.notices.push(Notice::Alert { why: dog.why.clone() });
            }
            Level::Critical if dog.calm_beats >= 100 => (dog.level, dog.calm_beats) = (Level::Warning, 0),
            Level::Warning if dog.calm_beats >= 200 => dog.level = Level::Calm,
            _ => {}
        }
    }

    /// 1 less the ratio of the least to the greatest likeness of two domains' profiles.
    fn split(&self) -> f64 {
        let profile = |(domain, worked): (&str, crate::Tally)| {
            let done = self.jobs.by_domain.get(domain)?.tally().rate(LEAST_EVIDENCE)?;
            Some([self.watchdog.clean.get(domain)?.tally().rate(LEAST_EVIDENCE)?, worked.rate(LEAST_EVIDENCE)?, done])
        };
        let profiles: Vec<_> = self.self_model.abilities().filter_map(profile).collect();
        let pairs = || {
            profiles
                .iter()
                .enumerate()
                .flat_map(|(place, one)| profiles[..place].iter().map(|other| cosine(one, other)))
        };
        let greatest = pairs().fold(0.0, f64::max);
        if greatest == 0.0 { 0.0 } else { tidy(1.0 - pairs().fold(1.0, f64::min) / greatest) }
    }
}
