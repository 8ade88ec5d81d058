//! Where a transaction's bodies lie. Short ones share their commit's row, which spares each a row and an index entry.
//! The rest have rows of their own, found by hash, so that a stream stores each of those once.

use bytes::{Buf, Bytes};

use crate::chain::Hash;

const LONGEST_SHORT: usize = 1024;
/// Keeps a page of commits small, whatever their number of events.
const ROOM: usize = 8192;
/// In the place of a length: the body has a row of its own.
const ELSEWHERE: u16 = u16::MAX;

#[derive(Default)]
pub(crate) struct Bodies {
    /// For each body in order, two bytes of length and then the body.
    pub short: Vec<u8>,
    pub long: Vec<(Hash, Bytes)>,
}

impl Bodies {
    pub(crate) fn with_room_for<'b>(bodies: impl Iterator<Item = &'b Bytes>) -> Self {
        let room = bodies.map(|body| 2 + if body.len() <= LONGEST_SHORT { body.len() } else { 0 }).sum::<usize>();
        Self { short: Vec::with_capacity(room.min(ROOM)), long: Vec::new() }
    }

    pub(crate) fn push(&mut self, hash: Hash, body: Bytes) {
        if body.len() <= LONGEST_SHORT && self.short.len() + body.len() <= ROOM {
            self.short.extend((body.len() as u16).to_be_bytes());
            self.short.extend_from_slice(&body);
        } else {
            self.short.extend(ELSEWHERE.to_be_bytes());
            self.long.push((hash, body));
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.short.len() + self.long.iter().map(|(_, body)| body.len()).sum::<usize>()
    }
}

/// Reads a commit's short bodies back, in order.
pub(crate) struct Short(pub Bytes);

impl Short {
    /// `None` if the next body is not here: it is long, or was erased.
    pub(crate) fn take(&mut self) -> Option<Bytes> {
        let length = self.0.try_get_u16().ok().filter(|&length| length != ELSEWHERE)?;
        Some(self.0.split_to(usize::from(length).min(self.0.len())))
    }
}
