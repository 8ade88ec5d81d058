//! The governor at the gateway: steering a request, and answering in the place of one that would go round a loop.

use bytes::Bytes;
use futures_util::future::join_all;
use http::HeaderValue;
use kernel::{Directive, Halt, Role, Steered, Steering, Step, Temperature, Verdict};
use wire::Reply;

use super::{Arrival, Exchange};
use crate::gateway::failure::Failure;
use crate::gateway::history::History;
use crate::gateway::intake::Intake;
use crate::gateway::recognise::Place;

/// In a history that is new to us, earlier turns have all but faded, so the built-in appraiser will do for them.
const MOST_APPRAISED: usize = 8;

/// What steering needs to know of one request.
pub(super) struct Course {
    /// A note cannot follow a reply that the model is asked to go on with.
    pub(super) takes_notes: bool,
    governed: bool,
    observes: bool,
    temperature: Option<f64>,
    told: Option<Directive>,
}

impl Course {
    /// Also appraises the user's new messages, which must happen outside any step.
    pub(super) async fn set(
        arrival: Arrival<'_>,
        place: &Place,
        intake: &mut Intake,
        history: &mut History<'_>,
    ) -> Self {
        let governor = arrival.gateway.runtime.governor();
        let appraisals: Vec<_> =
            intake.said_by_user().take(MOST_APPRAISED).map(|message| governor.appraise(message)).collect();
        let user_spoke = !join_all(appraisals).await.is_empty();
        Self {
            takes_notes: history.get(0).is_none_or(|entry| entry.message.role != Role::Model),
            governed: governor.on,
            observes: arrival.gateway.settings.observe,
            temperature: arrival.request.temperature(),
            told: place.parent.as_ref().filter(|_| !user_spoke).and_then(|parent| parent.turn.directive),
        }
    }

    pub(super) fn steer(&self, step: &mut Step) -> Result<Steering, Halt> {
        step.set_governed(self.governed)?;
        if self.observes {
            return Ok(Steering { posture: step.posture()?, ..Steering::default() });
        }
        if self.takes_notes {
            return step.steer(self.temperature, self.told);
        }
        let as_if_told = step.directive()?;
        Ok(Steering { directive: self.told, ..step.steer(self.temperature, as_if_told)? })
    }
}

impl Exchange<'_> {
    pub(super) async fn end_loop(&mut self, stop: &Verdict) -> Result<(), Failure> {
        self.client.own.insert("x-seamgate-stopped", HeaderValue::from_static("loop"));
        self.conclude(&format!("[Seamgate] {}", stop.reasons())).await
    }

    /// Reasoning models take only their default temperature. A request that worked must not fail for our lowering it.
    pub(super) async fn ask_within_ceiling(&mut self) -> Result<(Reply, Bytes), Failure> {
        let asked = self.ask().await;
        let objects = |failure: &Failure| {
            matches!(failure, Failure::Provider(_))
                && failure.problem().status == 400
                && failure.problem().message.contains("temperature")
        };
        let Some(ceiling) = self.edits.temperature.take_if(|_| asked.as_ref().is_err_and(objects)) else {
            return asked;
        };
        (self.attempts, self.unpaid) = (self.attempts - 1, false);
        let temperature = Some(Temperature::NotApplied { ceiling });
        self.commit(|step, _| {
            let posture = step.posture()?;
            step.record(Steered { posture, note: None, temperature })
        })
        .await?;
        self.ask().await
    }
}
