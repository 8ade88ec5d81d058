//! The control law.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Telemetry;

const AROUSAL_GAIN: f64 = 0.55;
const AROUSAL_KEPT: f64 = 0.72;
const AROUSAL_KEPT_IN_RECOVERY: f64 = 0.45;
const PERSEVERATION_GAIN: f64 = 0.45;
const PERSEVERATION_KEPT: f64 = 0.60;
const INHIBIT_AT: f64 = 0.35;
const REGROUND_AT: f64 = 0.65;
const WINDOW_TURNS: u8 = 3;
const RESTRAINED_TEMPERATURE: f64 = 0.3;

/// How the next model call is to be made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Posture {
    /// Leave the request alone.
    #[default]
    Default,
    /// The user is hostile.
    Inhibit,
    /// The conversation repeats itself without progress.
    Reground,
}

impl Posture {
    /// The highest temperature that a request may keep, if there is one.
    pub fn temperature_ceiling(self) -> Option<f64> {
        (self != Self::Default).then_some(RESTRAINED_TEMPERATURE)
    }

    /// The name in rules, headers and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "DEFAULT",
            Self::Inhibit => "INHIBIT",
            Self::Reground => "REGROUND",
        }
    }
}

impl fmt::Display for Posture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// What the model should be told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Directive {
    /// Stay calm and factual.
    Calm,
    /// Take stock, then change approach.
    Reground,
    /// The trouble is over.
    FreshStart,
}

/// The controller's memory of one conversation. It starts at rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    #[serde(rename = "a")]
    arousal: f64,
    #[serde(rename = "p")]
    perseveration: f64,
    #[serde(rename = "r")]
    recovery: u8,
    /// Turns left in which a calm user earns a fresh start.
    #[serde(rename = "w")]
    window: u8,
    /// What the user's latest turn called for, repetition aside.
    #[serde(rename = "d", default, skip_serializing_if = "Option::is_none")]
    asked: Option<Directive>,
}

impl State {
    /// The state after a user's turn.
    #[must_use]
    pub fn after_turn(self, turn: Telemetry) -> Self {
        let kept = if self.recovery > 0 { AROUSAL_KEPT_IN_RECOVERY } else { AROUSAL_KEPT };
        let arousal = (self.arousal * kept + turn.drive() * AROUSAL_GAIN).min(1.0);
        let made_peace = turn.is_friendly() && self.arousal >= INHIBIT_AT;
        let recovery = if made_peace { WINDOW_TURNS } else { self.recovery.saturating_sub(1) };
        let asked = if !turn.is_friendly() && (arousal >= INHIBIT_AT || turn.is_spike()) {
            Some(Directive::Calm)
        } else {
            (self.window > 0 && turn.valence() >= 0.0).then_some(Directive::FreshStart)
        };
        let next = Self { arousal, recovery, asked, ..self.after_step(turn) };
        let window = if next.posture() == Posture::Default { self.window.saturating_sub(1) } else { WINDOW_TURNS };
        Self { window, ..next }
    }

    /// The state after a step of the agent's own. Only repetition counts: running tools does not calm a user.
    #[must_use]
    pub fn after_step(self, step: Telemetry) -> Self {
        let perseveration = (self.perseveration * PERSEVERATION_KEPT + step.repetition() * PERSEVERATION_GAIN).min(1.0);
        Self { perseveration, ..self }
    }

    /// The posture for the next model call.
    pub fn posture(self) -> Posture {
        match self.directive() {
            Some(Directive::Reground) => Posture::Reground,
            Some(Directive::Calm) => Posture::Inhibit,
            Some(Directive::FreshStart) | None => Posture::Default,
        }
    }

    /// What to tell the model on its next call.
    pub fn directive(self) -> Option<Directive> {
        if self.perseveration >= REGROUND_AT { Some(Directive::Reground) } else { self.asked }
    }

    /// Accumulated hostility, from 0 to 1.
    pub fn arousal(self) -> f64 {
        self.arousal
    }

    /// Accumulated repetition, from 0 to 1.
    pub fn perseveration(self) -> f64 {
        self.perseveration
    }

    /// What arousal and perseveration leave, from 0 to 1.
    pub fn equilibrium(self) -> f64 {
        (1.0 - 0.7 * self.arousal - 0.3 * self.perseveration).max(0.0)
    }

    /// Turns left in which arousal falls faster, because the user made peace.
    pub fn recovery(self) -> u8 {
        self.recovery
    }
}
