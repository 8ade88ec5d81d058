//! Moves each skill's confidence towards how often it really does its job.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::{clip, mean, tidy};

const LEAST_OUTCOMES: usize = 10;
/// MSCP's 0.10 could leave the mean error resting on the very limit that it must be under.
const DEAD_BAND: f64 = 0.05;
const DOWN: f64 = -0.05;
const UP: f64 = 0.03;

impl Mind {
    /// By how much each measured skill overrates itself.
    fn overconfidence(&self) -> impl Iterator<Item = (u64, f64)> {
        self.library
            .live()
            .filter_map(|skill| Some((skill.id, tidy(skill.confidence - skill.record().rate(LEAST_OUTCOMES)?))))
    }

    pub(crate) fn calibrate(&mut self) {
        if !self.config.on(Mechanism::Calibration) {
            return;
        }
        let wrong: Vec<_> = self.overconfidence().filter(|(_, error)| error.abs() > DEAD_BAND).collect();
        for (id, error) in wrong {
            let step = if error > 0.0 { DOWN } else { UP };
            self.growth.grew_confident(step);
            if let Some(skill) = self.library.edit(id) {
                skill.confidence = clip(skill.confidence + step);
            }
        }
    }

    pub(crate) fn calibration_error(&self) -> Option<f64> {
        mean(self.overconfidence().map(|(_, error)| error.abs()))
    }
}
