//! The controller's only input.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

const SPIKE_INTENSITY: f64 = 0.62;
const FRIENDLY_VALENCE: f64 = 0.2;

/// A reading outside its range, or one that is not a number.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("{name} must be between {low} and 1, but is {value}")]
pub struct OutOfRange {
    name: &'static str,
    low: f64,
    value: f64,
}

/// Three checked numbers about one turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[f64; 3]", into = "[f64; 3]")]
pub struct Telemetry {
    intensity: f64,
    valence: f64,
    repetition: f64,
}

impl Telemetry {
    /// Intensity and repetition lie in 0 to 1, valence in -1 to 1.
    pub fn new(intensity: f64, valence: f64, repetition: f64) -> Result<Self, OutOfRange> {
        Ok(Self {
            intensity: within("intensity", intensity, 0.0..=1.0)?,
            valence: within("valence", valence, -1.0..=1.0)?,
            repetition: within("repetition", repetition, 0.0..=1.0)?,
        })
    }

    /// How heated the turn is.
    pub fn intensity(self) -> f64 {
        self.intensity
    }

    /// From hostile at -1 to warm at 1.
    pub fn valence(self) -> f64 {
        self.valence
    }

    /// How far the turn repeats earlier ones without progress.
    pub fn repetition(self) -> f64 {
        self.repetition
    }

    /// Whether this turn is hostile enough to inhibit, whatever came before it.
    pub fn is_spike(self) -> bool {
        self.intensity >= SPIKE_INTENSITY && self.valence < 0.0
    }

    pub(crate) fn is_friendly(self) -> bool {
        self.valence > FRIENDLY_VALENCE
    }

    pub(crate) fn drive(self) -> f64 {
        self.intensity * (-self.valence).max(0.0)
    }
}

fn within(name: &'static str, value: f64, range: RangeInclusive<f64>) -> Result<f64, OutOfRange> {
    if range.contains(&value) { Ok(value) } else { Err(OutOfRange { name, low: *range.start(), value }) }
}

impl TryFrom<[f64; 3]> for Telemetry {
    type Error = OutOfRange;

    fn try_from([intensity, valence, repetition]: [f64; 3]) -> Result<Self, OutOfRange> {
        Self::new(intensity, valence, repetition)
    }
}

impl From<Telemetry> for [f64; 3] {
    fn from(telemetry: Telemetry) -> Self {
        [telemetry.intensity, telemetry.valence, telemetry.repetition]
    }
}
