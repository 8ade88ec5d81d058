//! Sets the pace of change, by carrying forward what recent changes were measured to do.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::{Window, clip, mean, tidy};
use serde::{Deserialize, Serialize};

const HORIZONS: [f64; 3] = [50.0, 200.0, 1000.0];
/// Beats between changes on the conservative course, and on the aggressive one.
const SLOW: u64 = 100;
const FAST: u64 = 20;
/// A measurement is forgotten after this long, or one bad change would rule out all others for good.
const REMEMBERED: u64 = 1000;
const MOST_GROWTH: f64 = 0.6;
const LEAST_INTEGRITY: f64 = 0.85;
const MOST_ERROR: f64 = 0.5;

/// What one change did.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Measured {
    pub(crate) beat: u64,
    pub(crate) gain: f64,
    pub(crate) growth: f64,
    pub(crate) integrity: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Course {
    Unchanged,
    #[default]
    Conservative,
    Aggressive,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Path {
    pub(crate) course: Course,
    pub(crate) trend: f64,
    pub(crate) peak_growth: f64,
    pub(crate) least_integrity: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outlook {
    pub(crate) course: Course,
    measured: Window<Measured, 5>,
    /// How far the latest change's gain was from what was foreseen.
    error: f64,
}

impl Outlook {
    pub(crate) fn learn(&mut self, measured: Measured, foreseen_and_found: Option<(f64, f64)>) {
        self.measured.push(measured);
        self.error = foreseen_and_found.map_or(0.0, |(foreseen, found)| tidy(foreseen - found).abs());
    }
}

impl Mind {
    pub(crate) fn look_ahead(&mut self) {
        if self.config.on(Mechanism::ChangeForecast) && !self.changes.queue.is_empty() {
            self.choose_course(
                [Course::Unchanged, Course::Aggressive, Course::Conservative].map(|course| self.path(course)),
            );
        }
    }

    fn path(&self, course: Course) -> Path {
        let recent = self.outlook.measured.iter().filter(|measured| measured.beat + REMEMBERED > self.beat);
        let each = |part: fn(&Measured) -> f64| mean(recent.clone().map(part)).unwrap_or(0.0);
        let queued = &self.changes.queue;
        let gain = mean(queued.iter().filter_map(|change| change.gain))
            .map_or(each(|it| it.gain), |own| own.midpoint(each(|it| it.gain)));
        let made_by = |beats: f64| match course {
            Course::Unchanged => 0.0,
            Course::Conservative => (beats / SLOW as f64).ceil().min(queued.len() as f64),
            Course::Aggressive => (beats / FAST as f64).ceil().min(queued.len() as f64),
        };
        let discounted = HORIZONS.map(|beats| made_by(beats) * gain * libm::exp(-0.5 * beats / HORIZONS[2]));
        // The growth index looks back 20 beats, so only changes that come that close together add up in it.
        let at_once = made_by(if course == Course::Aggressive { HORIZONS[0] } else { 1.0 });
        Path {
            course,
            trend: clip(mean(discounted).unwrap_or(0.0)),
            peak_growth: clip(self.pace().index() + at_once * each(|it| it.growth).max(0.0)),
            least_integrity: clip(self.profile.integrity() + made_by(HORIZONS[2]) * each(|it| it.integrity).min(0.0)),
        }
    }

    /// Of paths that score within 0.01 of the best, the last wins. MSCP also scores the diversity of the work, which
    /// no path here changes.
    pub(crate) fn choose_course(&mut self, paths: [Path; 3]) {
        let is_safe = |path: &&Path| {
            let bounded = path.peak_growth < MOST_GROWTH
                && path.least_integrity >= LEAST_INTEGRITY
                && self.outlook.error < MOST_ERROR;
            path.course != Course::Aggressive || bounded || !self.config.on(Mechanism::ChangeForecast)
        };
        let score = |path: &Path| 0.35 * path.trend + 0.30 * (1.0 - path.peak_growth) + 0.20 * path.least_integrity;
        let best = paths.iter().filter(is_safe).map(score).fold(0.0, f64::max);
        let chosen = paths.iter().filter(is_safe).rfind(|path| score(path) >= best - 0.01);
        self.outlook.course =
            chosen.filter(|_| self.outlook.error < MOST_ERROR).map_or(Course::Conservative, |path| path.course);
    }

    pub(crate) fn outlook_delay(&self) -> Option<String> {
        let just_changed = self.outlook.measured.back().is_some_and(|last| self.beat < last.beat + SLOW);
        match self.outlook.course {
            _ if !self.config.on(Mechanism::ChangeForecast) => None,
            Course::Unchanged => Some("recent changes cost more than they gained".to_owned()),
            Course::Conservative if just_changed => Some("the forecast allows one change in 100 beats".to_owned()),
            Course::Conservative | Course::Aggressive => None,
        }
    }
}
