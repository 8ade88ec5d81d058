//! Events: the evidence. The chain holds an event's JSON; its user and model text lies beside it, in bodies.

use crate::input::Millis;
use crate::rows::Halt;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub trait Event: Serialize + DeserializeOwned {
    const KIND: &'static str;

    /// The fields that hold user or model text. Each is `#[serde(skip)]`, so that it stays out of the chain.
    fn bodies(&mut self) -> Vec<&mut String> {
        Vec::new()
    }
}

/// An event that a step made, ready to append.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub at: Millis,
    pub kind: &'static str,
    pub data: String,
    pub bodies: Vec<Bytes>,
}

impl Entry {
    /// Holds the place of an event that was not made.
    pub(crate) fn blank(at: Millis) -> Self {
        Self { at, kind: "", data: String::new(), bodies: Vec::new() }
    }

    pub(crate) fn new<E: Event>(at: Millis, mut event: E) -> Result<Self, Halt> {
        let bodies = event.bodies().into_iter().map(|text| Bytes::from(std::mem::take(text))).collect();
        let data = serde_json::to_string(&event).map_err(|cause| Halt::corrupt(E::KIND, cause))?;
        Ok(Self { at, kind: E::KIND, data, bodies })
    }
}

/// An event read back from a ledger.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recorded {
    pub seq: u64,
    pub at: Millis,
    pub kind: String,
    pub data: String,
    /// `None` where a body was erased.
    pub bodies: Vec<Option<Bytes>>,
}

impl Recorded {
    pub fn new(seq: u64, entry: Entry) -> Self {
        let Entry { at, kind, data, bodies } = entry;
        Self { seq, at, kind: kind.to_owned(), data, bodies: bodies.into_iter().map(Some).collect() }
    }

    pub fn is_erased(&self) -> bool {
        self.bodies.contains(&None)
    }

    /// The event, if it is an `E`. Erased text reads as empty.
    pub fn read<E: Event>(&self) -> Result<Option<E>, Halt> {
        if self.kind != E::KIND {
            return Ok(None);
        }
        let mut event: E = serde_json::from_str(&self.data).map_err(|cause| Halt::corrupt(E::KIND, cause))?;
        for (field, body) in event.bodies().into_iter().zip(&self.bodies) {
            let text = str::from_utf8(body.as_deref().unwrap_or_default());
            field.push_str(text.map_err(|cause| Halt::corrupt(E::KIND, cause))?);
        }
        Ok(Some(event))
    }
}
