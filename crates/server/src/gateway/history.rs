//! A request's messages, decoded from the end and only as far back as is needed.

use kernel::Role;
use wire::{Memory, Message, Request, digest};

/// How many entries are compared to tell conversations apart when their bytes have changed.
const TRAIL: usize = 6;

/// A message, or all the items of one reply.
pub(super) struct Entry {
    pub(super) start: usize,
    pub(super) message: Message,
    pub(super) fingerprint: u32,
}

/// What a reply is recognised by.
pub(super) struct Landmark {
    pub(super) signature: u64,
    /// Fingerprints of the reply and of the entries before it, newest first.
    pub(super) trail: Vec<u32>,
    /// The hash of the request that it answered.
    pub(super) request: u64,
    /// The number of messages before it.
    pub(super) index: usize,
    /// Whether another conversation is unlikely to hold the same reply.
    pub(super) is_distinctive: bool,
}

impl Landmark {
    pub(super) fn turn_prefix(signature: u64) -> String {
        format!("{signature:016x}/")
    }

    pub(super) fn turn_id(&self) -> String {
        format!("{:016x}/{:016x}{:08x}", self.signature, self.request, self.trail.first().copied().unwrap_or_default())
    }
}

pub(super) struct History<'r> {
    pub(super) request: &'r Request<'r>,
    /// Newest first.
    entries: Vec<Entry>,
    /// What a hash of the request covers besides its messages.
    setting: u64,
    /// The hash of the whole request.
    pub(super) hash: u64,
    unreadable: Option<wire::Error>,
}

impl<'r> History<'r> {
    pub(super) fn new(request: &'r Request<'r>) -> Self {
        let setting = match request.memory() {
            Memory::Request => request.instructions_hash(),
            Memory::Previous(id) | Memory::Named(id) => digest([id.as_bytes()]),
        };
        let hash = request.history_hash(request.messages().len()) ^ setting;
        Self { request, entries: Vec::new(), setting, hash, unreadable: None }
    }

    /// The entry that has `back` others after it. One that cannot be read ends the history, until [`Self::check`].
    pub(super) fn get(&mut self, back: usize) -> Option<&Entry> {
        while self.entries.len() <= back && self.unreadable.is_none() {
            let end = self.entries.last().map_or(self.request.messages().len(), |entry| entry.start);
            match (end > 0).then(|| self.request.entry_before(end))? {
                Ok((start, message)) => self.entries.push(Entry { start, fingerprint: short(&message), message }),
                Err(cause) => self.unreadable = Some(cause),
            }
        }
        self.entries.get(back)
    }

    pub(super) fn check(&mut self) -> Result<(), wire::Error> {
        self.unreadable.take().map_or(Ok(()), Err)
    }

    /// The last `count` entries, or all of them, oldest first.
    pub(super) fn last(&mut self, count: Option<usize>) -> impl Iterator<Item = &Entry> {
        self.get(count.unwrap_or(usize::MAX));
        self.entries.iter().take(count.unwrap_or(usize::MAX)).rev()
    }

    /// The nearest reply at or before `back`.
    pub(super) fn reply_from(&mut self, mut back: usize) -> Option<usize> {
        while self.get(back)?.message.role != Role::Model {
            back += 1;
        }
        Some(back)
    }

    pub(super) fn signature(&self, back: usize) -> u64 {
        let reply = &self.entries[back].message;
        let answers = self.entries[..back].iter().rev().take_while(|entry| !entry.message.results.is_empty());
        let mut ids = answers.flat_map(|entry| &entry.message.results).map(|result| result.id.as_str()).peekable();
        // A client may refer to stored calls without repeating them. Their results still name them.
        if reply.calls.is_empty() && ids.peek().is_some() { Message::signature_of(ids) } else { reply.signature() }
    }

    /// The landmark of a reply that [`Self::reply_from`] found.
    pub(super) fn landmark(&mut self, back: usize) -> Landmark {
        let Entry { start, message, .. } = &self.entries[back];
        let (index, is_distinctive) = (*start, is_distinctive(message));
        let request = self.request.history_hash(index) ^ self.setting;
        Landmark {
            signature: self.signature(back),
            trail: self.trail(Vec::new(), back),
            request,
            index,
            is_distinctive,
        }
    }

    /// The landmark that `reply` will have once the client adds it to this history.
    pub(super) fn landmark_after(&mut self, reply: &Message) -> Landmark {
        Landmark {
            signature: reply.signature(),
            trail: self.trail(vec![short(reply)], 0),
            request: self.hash,
            index: self.request.messages().len(),
            is_distinctive: is_distinctive(reply),
        }
    }

    /// Instructions are left out, since many clients rewrite them on every request.
    fn trail(&mut self, mut trail: Vec<u32>, mut back: usize) -> Vec<u32> {
        while trail.len() < TRAIL
            && let Some(entry) = self.get(back)
        {
            trail.extend((entry.message.role != Role::Operator).then_some(entry.fingerprint));
            back += 1;
        }
        trail
    }
}

fn short(message: &Message) -> u32 {
    message.fingerprint() as u32
}

fn is_distinctive(reply: &Message) -> bool {
    reply.text.len() >= 200 || reply.calls.iter().any(|call| call.id.len() >= 12)
}
