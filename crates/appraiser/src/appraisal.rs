//! From a model's probabilities to the governor's scales.

use serde::{Deserialize, Serialize};

/// The governor's spike threshold, which even odds of hostility map to.
const SPIKE_INTENSITY: f64 = 0.62;
/// Less hostility than this is noise, and does not make a turn negative.
const NOISE: f64 = 0.05;
const IRRITATED: f64 = 0.3;
const LIKELY: f64 = 0.5;

/// The probability of each tone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Scores {
    /// Insult, profanity or contempt.
    pub hostile: f64,
    /// Thanks, praise or apology.
    pub warm: f64,
    /// Sadness or fear.
    pub distressed: f64,
}

/// A coarse tag, for display only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Emotion {
    #[default]
    Neutral,
    Warm,
    Distressed,
    Irritated,
    Hostile,
}

impl Emotion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Neutral => "neutral",
            Self::Warm => "warm",
            Self::Distressed => "distressed",
            Self::Irritated => "irritated",
            Self::Hostile => "hostile",
        }
    }
}

/// What one turn sounds like. The numbers have three decimals, so a record of them is exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Appraisal {
    /// How heated the turn is, from 0 to 1.
    pub intensity: f64,
    /// From hostile at -1 to warm at 1.
    pub valence: f64,
    pub emotion: Emotion,
}

impl From<Scores> for Appraisal {
    fn from(Scores { hostile, warm, distressed }: Scores) -> Self {
        let emotion = match () {
            () if hostile >= LIKELY => Emotion::Hostile,
            () if warm >= LIKELY => Emotion::Warm,
            () if distressed >= LIKELY => Emotion::Distressed,
            () if hostile >= IRRITATED => Emotion::Irritated,
            () => Emotion::Neutral,
        };
        let intensity = if hostile < LIKELY {
            hostile / LIKELY * SPIKE_INTENSITY
        } else {
            SPIKE_INTENSITY + (hostile - LIKELY) / LIKELY * (1.0 - SPIKE_INTENSITY)
        };
        // Hostility outranks warmth, so that a thank-you cannot excuse the insult beside it.
        let valence = match emotion {
            Emotion::Warm => warm - hostile,
            _ if hostile < NOISE => 0.0,
            _ => -hostile,
        };
        Self { intensity: thousandths(intensity), valence: thousandths(valence), emotion }
    }
}

fn thousandths(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
