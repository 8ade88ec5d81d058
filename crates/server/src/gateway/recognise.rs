//! Finding the conversation that a request continues, and the reply in it that the request continues from.

use std::collections::HashSet;
use std::sync::Arc;

use kernel::{Conversation, Halt, Step};
use parking_lot::Mutex;
use runtime::Error;
use wire::{Memory, digest};

use super::Gateway;
use super::caller::{Caller, name_for};
use super::history::{History, Landmark};
use super::records::{Anchor, Announced, Turn};

/// How many of a history's replies are looked up before it counts as one that we never saw.
const LOOKBACK: usize = 3;
/// The id of the only turn of a conversation that the provider keeps under a name.
pub(super) const LATEST: &str = "latest";

/// A reply is listed under the first of these that has room: by itself, with the two entries before it, or with its
/// whole request. So it is found even when the client has cut the history, and common replies crowd no row.
pub(super) const ANCHOR_ROOM: [usize; 3] = [1, 4, 32];

pub(super) fn anchor_id(caller: &Caller, landmark: &Landmark, level: usize) -> String {
    let before = |nth: usize| landmark.trail.get(nth).copied().unwrap_or_default().into();
    match level {
        0 => caller.row_id("reply", &[landmark.signature]),
        1 => caller.row_id("tail", &[landmark.signature, before(1), before(2)]),
        _ => caller.row_id("whole", &[landmark.signature, landmark.request]),
    }
}

pub(super) fn opening_id(caller: &Caller, history: &History) -> String {
    caller.row_id("opening", &[history.hash])
}

pub(super) fn announced_id(caller: &Caller, reply_id: &str) -> String {
    caller.row_id("announced", &[digest([reply_id.as_bytes()])])
}

/// Where a request stands.
pub(super) struct Place {
    pub(super) conversation: Conversation,
    /// The client names the conversation, so its replies need no anchors.
    pub(super) is_named: bool,
    pub(super) parent: Option<Parent>,
    /// The provider's id for the stored reply that the client continues from.
    pub(super) previous: Option<Option<String>>,
}

#[derive(Clone)]
pub(super) struct Parent {
    pub(super) id: String,
    pub(super) turn: Arc<Turn>,
    /// How many entries follow it, and its index; `None` if the provider keeps it and all entries follow it.
    pub(super) in_request: Option<(usize, usize)>,
}

impl Place {
    /// How many messages the client has dropped from the front of its history; negative if it added some.
    pub(super) fn shift(&self) -> isize {
        let shift = |parent: &Parent| Some(parent.turn.depth.cast_signed() - parent.in_request?.1.cast_signed());
        self.parent.as_ref().and_then(shift).unwrap_or_default()
    }
}

/// The replies that requests in flight continue from. The ledger learns of each only with its verdict.
#[derive(Default)]
pub(super) struct Claims(Mutex<HashSet<ClaimKey>>);

type ClaimKey = (Arc<str>, String);

pub(super) struct Claim<'g>(&'g Claims, ClaimKey);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

impl Claims {
    fn take(&self, conversation: &Conversation, turn: &str) -> Option<Claim<'_>> {
        let key = (conversation.stream().clone(), turn.to_owned());
        self.0.lock().insert(key.clone()).then(|| Claim(self, key))
    }
}

/// How well a turn fits a landmark. Later fields only break ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    exact: bool,
    matched: usize,
    /// The last request to continue from it had the same first input, and this is that request again.
    resumed: bool,
    unclaimed: bool,
    repeated: bool,
    order: u64,
}

struct Search<'s> {
    landmark: Landmark,
    back: usize,
    /// The fingerprint of the entry after the reply.
    first_input: Option<u32>,
    caller: &'s Caller,
}

impl<'s> Search<'s> {
    fn new(caller: &'s Caller, history: &mut History, back: usize) -> Self {
        let first_input = back.checked_sub(1).and_then(|after| history.get(after)).map(|entry| entry.fingerprint);
        Self { landmark: history.landmark(back), back, first_input, caller }
    }

    fn fit(&self, turn: &Turn) -> Fit {
        let Landmark { trail, request, .. } = &self.landmark;
        let next = turn.next.as_ref();
        let repeated = next.is_some_and(|next| Some(next.first) == self.first_input);
        Fit {
            exact: turn.request == *request && turn.trail.first() == trail.first(),
            matched: turn.trail.iter().zip(trail).filter(|(ours, theirs)| ours == theirs).count(),
            resumed: repeated && (self.caller.is_retrying || next.is_some_and(|next| !next.answered)),
            unclaimed: next.is_none(),
            repeated,
            order: turn.position.seq(),
        }
    }

    /// Whether the evidence is enough without a name. Call ids repeat in real traffic, so they are never enough alone.
    fn is_convincing(&self, turn: &Turn, fit: Fit) -> bool {
        let compared = turn.trail.len().min(self.landmark.trail.len());
        let agrees = fit.matched == compared && compared >= 2;
        let was_cut = self.landmark.index < turn.depth;
        let reworded = turn.calls.is_empty() && fit.unclaimed;
        fit.exact || agrees || (self.landmark.is_distinctive && (fit.matched >= 2 || was_cut || reworded))
    }

    fn best(&self, step: &mut Step) -> Result<Option<(Fit, Parent)>, Halt> {
        let id = self.landmark.turn_id();
        let turns = match step.get::<Turn>(&id)? {
            Some(turn) => vec![(id, turn)],
            None => step.all(&Landmark::turn_prefix(self.landmark.signature))?,
        };
        let in_request = Some((self.back, self.landmark.index));
        Ok(turns
            .into_iter()
            .map(|(id, turn)| (self.fit(&turn), Parent { id, turn, in_request }))
            .max_by_key(|(fit, _)| *fit))
    }
}

impl Gateway {
    pub(super) async fn recognise(
        &self,
        caller: &Caller,
        history: &mut History<'_>,
    ) -> Result<(Place, Option<Claim<'_>>), Error> {
        let named = |name: &str| Conversation::new(&caller.id, name);
        let place = |conversation, parent| Place {
            conversation,
            is_named: caller.conversation.is_some(),
            parent,
            previous: None,
        };
        let (conversation, parent) = match (history.request.memory(), &caller.conversation) {
            (Memory::Named(id), name) => {
                let conversation = named(name.as_ref().unwrap_or(&name_for(&id)));
                let parent = self.stored_turn(&conversation, &format!("{LATEST}/{}", name_for(&id))).await?;
                (conversation, parent)
            }
            (Memory::Previous(id), name) => match self.runtime.shared::<Announced>(&announced_id(caller, &id)).await? {
                Some(announced) => {
                    let conversation = named(name.as_ref().unwrap_or(&announced.conversation));
                    let parent = self.stored_turn(&conversation, &announced.turn).await?;
                    let previous = Some(announced.upstream.clone()).filter(|upstream| upstream.as_ref() != Some(&id));
                    return Ok((Place { previous, ..place(conversation, parent) }, None));
                }
                None => (name.as_deref().map_or_else(|| self.runtime.begin(&caller.id), |name| Ok(named(name)))?, None),
            },
            (Memory::Request, Some(name)) => {
                let conversation = named(name);
                let parent = self.runtime.transact(&conversation, |step| latest_known(step, caller, history)).await?;
                (conversation, parent)
            }
            (Memory::Request, None) => match self.by_replies(caller, history).await? {
                Some((conversation, parent, claim)) => return Ok((place(conversation, Some(parent)), claim)),
                None => (self.opening(caller, history).await?, None),
            },
        };
        Ok((place(conversation, parent), None))
    }

    async fn stored_turn(&self, conversation: &Conversation, id: &str) -> Result<Option<Parent>, Error> {
        let turn = self.runtime.transact(conversation, |step| step.get::<Turn>(id)).await?;
        Ok(turn.map(|turn| Parent { id: id.to_owned(), turn, in_request: None }))
    }

    /// Identical openings are different conversations, unless the client says that this is a retry.
    async fn opening(&self, caller: &Caller, history: &History<'_>) -> Result<Conversation, Error> {
        if caller.is_retrying
            && let Some(anchor) = self.runtime.shared::<Anchor>(&opening_id(caller, history)).await?
            && let Some(name) = anchor.0.last()
        {
            let conversation = Conversation::new(&caller.id, name);
            let turns = self.runtime.transact(&conversation, |step| step.all::<Turn>("")).await?;
            if turns.iter().all(|(_, turn)| turn.next.is_none()) {
                return Ok(conversation);
            }
        }
        self.runtime.begin(&caller.id)
    }

    async fn by_replies(
        &self,
        caller: &Caller,
        history: &mut History<'_>,
    ) -> Result<Option<(Conversation, Parent, Option<Claim<'_>>)>, Error> {
        let mut from = 0;
        for _ in 0..LOOKBACK {
            let Some(back) = history.reply_from(from) else { break };
            if let Some(found) = self.by_reply(&Search::new(caller, history, back)).await? {
                return Ok(Some(found));
            }
            from = back + 1;
        }
        Ok(None)
    }

    /// Each delivery of a reply is claimed by one continuation before any continuation counts as a fork. So two chats
    /// that are identical so far each get a conversation to themselves.
    async fn by_reply(&self, search: &Search<'_>) -> Result<Option<(Conversation, Parent, Option<Claim<'_>>)>, Error> {
        let (names, is_crowded) = self.listed(search).await?;
        let mut found = Vec::new();
        for name in names.iter().rev() {
            let conversation = Conversation::new(&search.caller.id, name);
            let best = self.runtime.transact(&conversation, |step| search.best(step)).await?;
            found.extend(
                best.filter(|(fit, parent)| search.is_convincing(&parent.turn, *fit)).map(|best| (best, conversation)),
            );
        }
        found.sort_by_key(|((fit, _), _)| std::cmp::Reverse(Fit { order: 0, ..*fit }));
        let closest = found.first().map(|((fit, _), _)| (fit.exact, fit.matched));
        found.retain(|((fit, _), _)| Some((fit.exact, fit.matched)) == closest);
        for ((_, parent), conversation) in found.iter().filter(|((fit, _), _)| fit.unclaimed || fit.resumed) {
            if let Some(claim) = self.claims.take(conversation, &parent.id) {
                return Ok(Some((conversation.clone(), parent.clone(), Some(claim))));
            }
        }
        // Where some deliveries went unlisted, this may be one of those, and must not become a fork of a stranger.
        Ok(found
            .into_iter()
            .next()
            .filter(|_| !is_crowded)
            .map(|((_, parent), conversation)| (conversation, parent, None)))
    }

    /// The conversations that were given this reply, and whether there were more than could be listed.
    async fn listed(&self, search: &Search<'_>) -> Result<(Vec<String>, bool), Error> {
        let mut names = Vec::new();
        for (level, room) in ANCHOR_ROOM.into_iter().enumerate() {
            let anchor = self.runtime.shared::<Anchor>(&anchor_id(search.caller, &search.landmark, level)).await?;
            let listed = anchor.as_ref().map_or([].as_slice(), |anchor| &anchor.0);
            names.extend_from_slice(listed);
            if listed.len() < room {
                // The last level is found by exact bytes, which a client may have changed.
                return Ok((names, level + 1 == ANCHOR_ROOM.len() && listed.is_empty()));
            }
        }
        Ok((names, true))
    }
}

/// The latest reply of a history that a named conversation knows.
fn latest_known(step: &mut Step, caller: &Caller, history: &mut History) -> Result<Option<Parent>, Halt> {
    let mut from = 0;
    while step.seq() > 0
        && let Some(back) = history.reply_from(from)
    {
        // A landmark hashes the history before it, so older replies get a cheaper test first.
        if (from == 0 || !step.all::<Turn>(&Landmark::turn_prefix(history.signature(back)))?.is_empty())
            && let Some((_, parent)) = Search::new(caller, history, back).best(step)?
        {
            return Ok(Some(parent));
        }
        from = back + 1;
    }
    Ok(None)
}
