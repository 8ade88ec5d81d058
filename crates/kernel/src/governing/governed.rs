//! All that the governor remembers of a conversation, and how each happening moves it.

use super::cycles::{Cycles, Novelty};
use super::dialogue::Dialogue;
use super::fingerprint::Print;
use super::sketch::Sketch;
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use appraiser::Appraisal;
use governor::{Posture, State, Telemetry};
use serde::{Deserialize, Serialize};

/// A valence below this shows that the last reply did not help.
const DISPLEASED: f64 = -0.3;

/// It is stored on every turn, so its keys are short and what is at rest is left out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Governed {
    #[serde(rename = "s", skip_serializing_if = "is_at_rest")]
    pub(super) state: State,
    /// The latest that the controller was given.
    #[serde(rename = "r", skip_serializing_if = "is_at_rest")]
    pub(super) repetition: f64,
    #[serde(rename = "d", skip_serializing_if = "is_at_rest")]
    dialogue: Dialogue,
    #[serde(rename = "c", skip_serializing_if = "is_at_rest")]
    pub(super) cycles: Cycles,
    /// Counts the model's turns, so that calls made together can be told from retries.
    #[serde(rename = "n")]
    round: u8,
    /// What the model last produced, until a result or a user answers it.
    #[serde(rename = "u", skip_serializing_if = "is_at_rest")]
    unanswered: Option<u32>,
    /// When the agent last failed or repeated itself, if nothing new has worked since.
    #[serde(rename = "t", skip_serializing_if = "is_at_rest")]
    pub(super) troubled_at: Option<Millis>,
    #[serde(skip_serializing_if = "is_at_rest")]
    pub(super) only_watched: bool,
    #[serde(skip)]
    pub(super) recalled: Option<Posture>,
}

fn is_at_rest<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Row for Governed {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "governor";
}

impl Governed {
    /// A user's message starts the loop detector afresh.
    pub(super) fn user_spoke(
        &mut self,
        text: &str,
        Appraisal { intensity, valence, .. }: Appraisal,
    ) -> Result<(), Halt> {
        self.repetition = self.dialogue.turn(Sketch::of(text).0, valence < DISPLEASED);
        self.state = self.state.after_turn(telemetry(intensity, valence, self.repetition)?);
        (self.cycles, self.unanswered, self.troubled_at) = Default::default();
        Ok(())
    }

    pub(super) fn model_spoke(&mut self, output: u32, text: &str, now: Millis) -> Result<(), Halt> {
        if self.unanswered == Some(output) {
            self.asked_again(now)?;
        }
        self.dialogue.reply(text);
        self.produced(output);
        Ok(())
    }

    pub(super) fn produced(&mut self, output: u32) {
        self.round = self.round.wrapping_add(1);
        self.unanswered = Some(output);
    }

    pub(super) fn tool_answered(&mut self, print: Print, polls: bool, now: Millis) -> Result<(), Halt> {
        self.unanswered = None;
        if self.step(print, polls, now)? == Novelty::New {
            self.dialogue.progress();
        }
        Ok(())
    }

    /// The model is being asked again although nothing answered it: a resent request, or a monologue.
    pub(super) fn asked_again(&mut self, now: Millis) -> Result<(), Halt> {
        self.unanswered.take().map_or(Ok(()), |output| self.step(Print::unanswered(output), false, now).map(drop))
    }

    fn step(&mut self, print: Print, polls: bool, now: Millis) -> Result<Novelty, Halt> {
        let novelty = self.cycles.step(print, self.round, polls);
        self.repetition = f64::from(matches!(novelty, Novelty::Repeated | Novelty::RepeatedFailure));
        let step = telemetry(0.0, 0.0, self.repetition)?;
        self.state = self.state.after_step(step);
        if novelty == Novelty::RepeatedFailure {
            self.state = self.state.after_step(step);
        }
        self.troubled_at = (novelty != Novelty::New || print.gist.is_some()).then_some(now);
        Ok(novelty)
    }
}

fn telemetry(intensity: f64, valence: f64, repetition: f64) -> Result<Telemetry, Halt> {
    Telemetry::new(intensity, valence, repetition).map_err(|cause| Halt::corrupt("appraisal", cause))
}
