//! The controller's state as people see it.

use super::governed::Governed;
use governor::Posture;
use serde::{Deserialize, Serialize};

/// The controller after one event, to three decimals.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    pub repetition: f64,
    pub arousal: f64,
    pub perseveration: f64,
    pub equilibrium: f64,
    pub posture: Posture,
}

impl Levels {
    /// What an event without levels stands for.
    pub const AT_REST: Self =
        Self { repetition: 0.0, arousal: 0.0, perseveration: 0.0, equilibrium: 1.0, posture: Posture::Default };

    pub(super) fn of(&Governed { state, repetition, .. }: &Governed) -> Self {
        let [repetition, arousal, perseveration, equilibrium] =
            [repetition, state.arousal(), state.perseveration(), state.equilibrium()]
                .map(|level| (level * 1000.0).round() / 1000.0);
        Self { repetition, arousal, perseveration, equilibrium, posture: state.posture() }
    }
}
