//! What happens before the provider is contacted.

use http::HeaderValue;
use kernel::{Call, Halt, Proposal, Step, Verdict};
use sprout::Gate;

use super::{Arrival, Exchange};
use crate::gateway::failure::Failure;
use crate::gateway::judge::outcomes;
use crate::gateway::{Noted, hidden};

/// What the conversation's state adds to a request on its way to the model.
#[derive(Default)]
struct Guidance {
    /// Appended for the model, kept from the client, and put back on later requests.
    notes: Vec<String>,
    /// Tickets whose outcome the notes give.
    told: Vec<String>,
}

impl Exchange<'_> {
    /// Records the request, as a draft unless something cannot wait, and works out what to send upstream.
    /// Gives the verdict if nothing is to be sent, because the agent is in a loop.
    pub(super) async fn admit(&mut self) -> Result<Option<Verdict>, Failure> {
        let Arrival { gateway, api, request, .. } = self.arrival;
        let (runtime, mode) = (&gateway.runtime, gateway.settings.mode());
        let hosted = self.hosted();
        let (intake, course, place, is_sub_agent) = (&self.intake, &self.course, &self.place, self.caller.is_sub_agent);
        let prepared = runtime.prepare(&place.conversation, |step| {
            intake.record(step)?;
            let steering = course.steer(step)?;
            let guidance = if course.takes_notes { guide(step, is_sub_agent)? } else { Guidance::default() };
            let doubtful = doubtful(step, &hosted)?;
            let refusal = if doubtful.is_empty() { step.admit_model(mode)? } else { None };
            Ok((hidden::restore(step, place, request)?, steering, guidance, doubtful, refusal))
        });
        let ((edits, steering, mut guidance, doubtful, mut refusal), draft) = prepared.await?;
        (self.edits, self.draft, self.told) = (edits, draft, guidance.told);
        (self.edits.temperature, self.directive) = (steering.temperature, steering.directive);
        self.client.own.insert("x-seamgate-posture", HeaderValue::from_static(steering.posture.name()));
        guidance.notes.extend(steering.note.map(str::to_owned));

        if !doubtful.is_empty() {
            let turn = self.commit(|step, _| step.propose(&doubtful, mode)).await?;
            if let Some(verdict) = strictest(turn.verdicts).filter(|_| !turn.released) {
                return Err(Failure::forbidden(&format!("a request that lets it run `{}`", verdict.tool), &verdict));
            }
            refusal = self.commit(|step, _| step.admit_model(mode)).await?;
        }
        if let Some(verdict) =
            refusal.as_ref().filter(|verdict| verdict.unmet.iter().all(|unmet| unmet.gate != Gate::Loop))
        {
            return Err(Failure::forbidden("the request", verdict));
        }
        self.edits.meter = !runtime.rules().program().model_limits().is_empty();
        if !guidance.notes.is_empty() {
            self.edits.appended.push(gateway.settings.note(api, &guidance.notes.join("\n\n")));
        }
        Ok(refusal)
    }

    /// The provider runs these before we see its reply, so each is judged here, with its settings for arguments.
    fn hosted(&self) -> Vec<Proposal> {
        let declared = self.tools.iter().filter_map(|tool| Some((&tool.name, tool.hosted.as_ref()?)));
        declared.map(|(name, settings)| Call::new("hosted", name.as_ref(), settings).into()).collect()
    }
}

fn guide(step: &mut Step, is_sub_agent: bool) -> Result<Guidance, Halt> {
    let (told, notes) = if is_sub_agent { Default::default() } else { outcomes(step)? };
    for text in &notes {
        step.record(Noted { text: text.clone() })?;
    }
    Ok(Guidance { notes, told })
}

/// Declaring a tool is not yet a call of it, so only those that are not simply allowed get a decision and its effects.
fn doubtful(step: &mut Step, hosted: &[Proposal]) -> Result<Vec<Proposal>, Halt> {
    let mut doubtful = Vec::new();
    for proposal in hosted {
        doubtful.extend((!step.judge(proposal)?.is_allowed()).then(|| proposal.clone()));
    }
    Ok(doubtful)
}

fn strictest(verdicts: Vec<Verdict>) -> Option<Verdict> {
    verdicts.into_iter().max_by_key(|verdict| verdict.ruling)
}
