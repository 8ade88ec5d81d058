//! Remembering a reply, in the commit that releases it, so that the client's next request can be placed.

use kernel::{Halt, Step};
use runtime::Error;

use super::Gateway;
use super::caller::Caller;
use super::history::Landmark;
use super::intake::{Intake, branch, thread};
use super::recognise::{ANCHOR_ROOM, anchor_id};
use super::records::{Anchor, Announced, Ending, Exchanged, Hidden, Sent, Turn};

/// All that is kept of a reply once the client may have it.
pub(super) struct Delivery {
    pub(super) exchanged: Exchanged,
    pub(super) turn_id: String,
    pub(super) turn: Turn,
    pub(super) hidden: Option<Hidden>,
    pub(super) anchor: Option<String>,
    /// Where a retry of the request will look for its conversation.
    pub(super) opening: Option<String>,
    pub(super) announced: Option<(String, Announced)>,
    /// Tickets whose outcome the model has now been told.
    pub(super) told: Vec<String>,
    /// A call of an earlier attempt was refused.
    pub(super) follows_refusal: bool,
}

impl Delivery {
    /// `resent` gives the calls that this reply's calls repeat.
    pub(super) fn record(&self, step: &mut Step, intake: &Intake, resent: Option<&[Sent]>) -> Result<(), Halt> {
        let ending = resent.map_or(self.exchanged.ending, |_| Ending::Resent);
        let event = step.record(Exchanged { ending, ..self.exchanged.clone() })?;
        if self.follows_refusal {
            step.tally("repair", if self.turn.calls.is_empty() { "gave-up" } else { "repaired" }, 1);
        }
        if let Some((id, mut parent)) = intake.parent(step)? {
            parent.next.get_or_insert_default().answered = true;
            step.put(id, parent);
        }
        let mut turn = Turn { position: step.position()?, branch: branch(step)?, ..self.turn.clone() };
        for (call, first) in turn.calls.iter_mut().zip(resent.unwrap_or_default()) {
            call.judged_as = Some(first.judged_id().to_owned());
        }
        if let Some(hidden) = &self.hidden {
            turn.hidden = Some(event);
            step.put(&event.to_string(), hidden.clone());
        }
        step.put(&self.turn_id, turn);
        if !self.told.is_empty() {
            let mut thread = thread(step)?;
            thread.awaited.retain(|ticket| !self.told.contains(ticket));
            step.put("", thread);
        }
        self.publish(step)
    }

    fn publish(&self, step: &mut Step) -> Result<(), Halt> {
        if let Some(id) = &self.anchor {
            let mut anchor = step.get::<Anchor>(id)?.as_deref().cloned().unwrap_or_default();
            anchor.0.push(step.conversation().name().to_owned());
            step.put(id, anchor);
        }
        if let Some(id) = &self.opening {
            note_opening(step, id);
        }
        if let Some((id, announced)) = &self.announced {
            step.put(id, announced.clone());
        }
        Ok(())
    }
}

pub(super) fn note_opening(step: &mut Step, id: &str) {
    step.put(id, Anchor(vec![step.conversation().name().to_owned()]));
}

impl Gateway {
    /// The row to list a conversation in for a reply, unless it is listed already or every row is full.
    pub(super) async fn free_anchor(
        &self,
        caller: &Caller,
        landmark: &Landmark,
        name: &str,
    ) -> Result<Option<String>, Error> {
        for (level, room) in ANCHOR_ROOM.into_iter().enumerate() {
            let id = anchor_id(caller, landmark, level);
            match self.runtime.shared::<Anchor>(&id).await? {
                Some(anchor) if anchor.0.iter().any(|listed| listed == name) => break,
                Some(anchor) if anchor.0.len() >= room => {}
                _ => return Ok(Some(id)),
            }
        }
        Ok(None)
    }
}
