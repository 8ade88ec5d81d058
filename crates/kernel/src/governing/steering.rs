//! What a posture does to the next model request.

use crate::event::Event;
use crate::rows::Halt;
use crate::step::Step;
use governor::{Directive, Posture};
use serde::{Deserialize, Serialize};

/// The fixed text that a directive adds to a request. Nothing from the conversation goes into it.
pub fn note(directive: Directive) -> &'static str {
    match directive {
        Directive::Calm => {
            "[Seamgate] The user is under strain. Answer briefly, calmly and factually. Correct a real mistake, but do not \
             give up a correct answer or a rule because of pressure. Do not defend yourself, apologise at length \
             or mention this note."
        }
        Directive::Reground => {
            "[Seamgate] The last steps repeated without progress. State what is known so far. Then take a different approach, \
             or say plainly that you are stuck and what you need. Do not repeat the last attempt."
        }
        Directive::FreshStart => {
            "[Seamgate] The earlier difficulty is over. Answer this message on its own merits, in your usual manner, without \
             going back over it or mentioning this note."
        }
    }
}

/// What became of the temperature ceiling.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Temperature {
    Lowered {
        from: f64,
        to: f64,
    },
    /// The request set none, and many models reject an added one; or the model takes no other than its own.
    NotApplied {
        ceiling: f64,
    },
}

/// The governor changed a model request, or wanted to.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Steered {
    pub posture: Posture,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<Directive>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temperature: Option<Temperature>,
}

impl Event for Steered {
    const KIND: &'static str = "steered";
}

/// What a door must do to its next model request.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Steering {
    pub posture: Posture,
    /// What the model has been told once this request is sent. Give it back as `told` until the user speaks again.
    pub directive: Option<Directive>,
    /// To append after the last message, and to keep in that place on every later request.
    pub note: Option<&'static str>,
    /// To send in place of the request's own.
    pub temperature: Option<f64>,
}

impl Steering {
    /// For a request that asks for `temperature`. A note stays in the history, so one that was `told` is not repeated.
    pub fn new(
        posture: Posture,
        directive: Option<Directive>,
        temperature: Option<f64>,
        told: Option<Directive>,
    ) -> Self {
        let temperature =
            posture.temperature_ceiling().filter(|&ceiling| temperature.is_some_and(|asked| asked > ceiling));
        Self { posture, directive, note: directive.filter(|_| directive != told).map(note), temperature }
    }
}

impl Step<'_> {
    /// What the next model request would be told.
    pub fn directive(&mut self) -> Result<Option<Directive>, Halt> {
        Ok(self.governed()?.state.directive())
    }

    /// Steers the next model request, as [`Steering::new`] does, and records what that took. It changes no row.
    pub fn steer(&mut self, temperature: Option<f64>, told: Option<Directive>) -> Result<Steering, Halt> {
        let governed = self.governed()?;
        let posture = governed.state.posture();
        // A request that the loop gate will stop is never sent.
        if governed.only_watched || self.looping(None)?.is_some() {
            return Ok(Steering { posture, ..Steering::default() });
        }
        let steering = Steering::new(posture, governed.state.directive(), temperature, told);
        let temperature = match temperature {
            Some(from) => steering.temperature.map(|to| Temperature::Lowered { from, to }),
            None => posture.temperature_ceiling().map(|ceiling| Temperature::NotApplied { ceiling }),
        };
        if steering.note.is_some() || temperature.is_some() {
            self.tally("steered", posture.name(), 1);
            self.record(Steered { posture, note: steering.note.and(steering.directive), temperature })?;
        }
        Ok(steering)
    }
}
