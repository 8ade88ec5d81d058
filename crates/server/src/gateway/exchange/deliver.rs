//! The three endings of an exchange: the model's reply, Seamgate's own words, or an error.

use bytes::Bytes;
use kernel::Role;
use wire::{Memory, Message, Reply, Stream, fingerprint_call};

use super::{Arrival, Exchange};
use crate::gateway::caller::name_for;
use crate::gateway::delivery::{Delivery, note_opening};
use crate::gateway::failure::Failure;
use crate::gateway::intake::turn_at;
use crate::gateway::recognise::{LATEST, announced_id, opening_id};
use crate::gateway::records::{Announced, Ending, Exchanged, Hidden, Sent, Turn};
use crate::gateway::upstream::UNREACHABLE;

/// A reply as the client and the provider will each remember it.
struct Versions {
    /// What the client is given in the last attempt.
    shown: Message,
    /// What the provider must be sent in place of the client's copy, if the two differ.
    true_items: Option<Vec<String>>,
    /// The id that a reply which is not streamed has.
    id: String,
    /// The stored reply that a later request continues from, and the messages that it lacks.
    stored: (Option<String>, Vec<String>),
}

impl Exchange<'_> {
    /// What to keep of the model's reply if it is released.
    pub(super) async fn delivery_of(&mut self, reply: &Reply) -> Result<Delivery, Failure> {
        let Arrival { api, request, .. } = self.arrival;
        let calls = reply.calls.iter().map(|proposal| proposal.call.clone()).collect();
        let versions = Versions {
            shown: Message { calls, ..Message::new(Role::Model, reply.text.clone()) },
            true_items: self.is_mixed.then(|| api.replay(request, reply)),
            id: reply.id.clone(),
            stored: (Some(reply.id.clone()), Vec::new()),
        };
        self.delivery(self.exchanged(Ending::Delivered, ""), versions).await
    }

    pub(super) async fn release(&mut self, whole: Bytes) -> Result<(), Failure> {
        self.client.stream.iter_mut().try_for_each(Stream::release).map_err(Failure::bad_reply)?;
        self.client.finish(whole).await;
        Ok(())
    }

    /// Answers in the model's place, with plain text and a normal stop.
    pub(super) async fn conclude(&mut self, text: &str) -> Result<(), Failure> {
        let api = self.arrival.api;
        let own = api.message("assistant", text);
        let (previous, mut owed) =
            self.stored.take().map_or_else(|| self.unsent(), |(id, answers)| (Some(id), answers));
        owed.push(own.clone());
        let versions = Versions {
            shown: Message::new(Role::Model, text.to_owned()),
            true_items: Some(vec![own]),
            id: api.plain_id(&self.stamp),
            stored: (previous, owed),
        };
        let delivery = self.delivery(self.exchanged(Ending::Answered, text), versions).await?;
        self.commit(|step, intake| {
            intake.leave_earlier_reply(step)?;
            delivery.record(step, intake, None)
        })
        .await?;
        if let Some(stream) = &mut self.client.stream {
            let gap =
                if stream.earlier_text().ends_with('\n') || stream.earlier_text().is_empty() { "" } else { "\n\n" };
            stream.conclude(&[gap, text].concat());
        }
        self.client.finish(api.plain(text, &self.stamp).into()).await;
        Ok(())
    }

    /// Where a provider that stores replies stands if it has kept nothing of this request.
    fn unsent(&self) -> (Option<String>, Vec<String>) {
        let request = self.arrival.request;
        let previous = match request.memory() {
            Memory::Named(_) if self.attempts > 0 => return (None, Vec::new()),
            Memory::Previous(id) => self.edits.previous.clone().unwrap_or(Some(id)),
            Memory::Request | Memory::Named(_) => None,
        };
        (previous, request.edited_messages(&self.edits).into_iter().map(str::to_owned).collect())
    }

    /// Records why the request failed, with its new messages.
    pub(super) async fn record_failure(&mut self, failure: &Failure) {
        let problem = failure.problem();
        let was_turned_away = matches!(failure, Failure::Provider(_));
        // Somebody whom the provider does not know must not be able to fill the ledger.
        if !(was_turned_away && problem.status == 401 && self.draft.is_some()) {
            let is_owed = self.unpaid && self.edits.meter && !was_turned_away && problem.code != UNREACHABLE;
            let usage = is_owed.then(|| self.take_usage(None));
            let exchanged =
                self.exchanged(Ending::Failed, &format!("{} {}: {}", problem.status, problem.code, problem.message));
            let opening = self.opening();
            // A ledger that cannot take this has been logged, and the first failure is the one that the client needs.
            let _ = self
                .commit(|step, _| {
                    usage.iter().try_for_each(|usage| step.charge_usage(usage.clone()))?;
                    opening.iter().for_each(|id| note_opening(step, id));
                    step.record(exchanged.clone())
                })
                .await;
        }
    }

    fn exchanged(&self, ending: Ending, text: &str) -> Exchanged {
        let Arrival { gateway, api, .. } = self.arrival;
        let hosted = self.tools.iter().filter(|tool| tool.hosted.is_some() && self.attempts > 0);
        Exchanged {
            api,
            ending,
            attempts: self.attempts,
            mode: gateway.settings.mode(),
            hosted: hosted.map(|tool| tool.name.to_string()).collect(),
            unchecked: self.unchecked,
            text: text.to_owned(),
        }
    }

    /// The row by which a retry finds this conversation, if nothing else in the request would lead to it.
    fn opening(&self) -> Option<String> {
        (!self.place.is_named && self.place.parent.is_none()).then(|| opening_id(&self.caller, &self.history))
    }

    async fn delivery(&mut self, exchanged: Exchanged, versions: Versions) -> Result<Delivery, Failure> {
        let Arrival { gateway, request, .. } = self.arrival;
        let Versions { mut shown, true_items, id, stored: (upstream, owed) } = versions;
        let stream = self.client.stream.as_ref();
        shown.text.insert_str(0, stream.map_or("", Stream::earlier_text));
        let id = stream.and_then(Stream::id).map_or(id, str::to_owned);
        let landmark = self.history.landmark_after(&shown);
        let (memory, name) = (request.memory(), self.place.conversation.name());

        let sent =
            |call: &kernel::Call| Sent { id: call.id.clone(), fingerprint: fingerprint_call(call), judged_as: None };
        let turn = Turn {
            preamble: self.intake.preamble,
            directive: self.directive,
            calls: shown.calls.iter().map(sent).collect(),
            owed: if request.is_stored() { owed } else { Vec::new() },
            ..turn_at(&landmark, &self.place)
        };
        let hidden =
            (memory == Memory::Request && (true_items.is_some() || !self.edits.appended.is_empty())).then(|| Hidden {
                earlier: turn.hidden,
                depth: turn.depth,
                signature: landmark.signature,
                replaces: true_items.is_some(),
                items: self.edits.appended.iter().cloned().chain(true_items.into_iter().flatten()).collect(),
            });
        let turn_id = match &memory {
            Memory::Named(id) => format!("{LATEST}/{}", name_for(id)),
            _ => landmark.turn_id(),
        };
        let announced = (request.is_stored() && !matches!(memory, Memory::Named(_))).then(|| {
            (
                announced_id(&self.caller, &id),
                Announced { conversation: name.to_owned(), turn: turn_id.clone(), upstream },
            )
        });
        let anchor = match memory == Memory::Request && !self.place.is_named {
            true => gateway.free_anchor(&self.caller, &landmark, name).await?,
            false => None,
        };
        let rules = gateway.runtime.rules();
        let is_charged =
            |call: &kernel::Call| rules.program().tool(&call.tool).is_some_and(|tool| !tool.limits.is_empty());
        let opening = shown.calls.iter().any(is_charged).then(|| self.opening()).flatten();
        let (told, follows_refusal) = (self.told.clone(), self.was_refused);
        Ok(Delivery { exchanged, turn_id, turn, hidden, anchor, opening, announced, told, follows_refusal })
    }
}
