//! What the gateway keeps in the ledger.

use kernel::{Directive, Event, Mode, Position, Row, Scope};
use serde::{Deserialize, Serialize};
use wire::Api;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// How one request of a client ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exchanged {
    pub api: Api,
    pub ending: Ending,
    /// How many times the model was asked.
    pub attempts: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// The tools that the provider was allowed to run itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hosted: Vec<String>,
    /// Calls of a type that cannot be read. They were never judged, and left only if `mode` is observe.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: usize,
    /// The error, or what Seamgate told the user in the model's place.
    #[serde(skip)]
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Delivered,
    /// A transport retry got the calls that its first try was given.
    Resent,
    /// Seamgate answered in the model's place.
    Answered,
    Failed,
}

impl Event for Exchanged {
    const KIND: &'static str = "exchange";

    fn bodies(&mut self) -> Vec<&mut String> {
        if matches!(self.ending, Ending::Answered | Ending::Failed) { vec![&mut self.text] } else { Vec::new() }
    }
}

/// Something that Seamgate told the model and the client did not see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Noted {
    #[serde(skip)]
    pub text: String,
}

impl Event for Noted {
    const KIND: &'static str = "note";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.text]
    }
}

/// The tools that the requests from here on declare.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offered {
    pub api: Api,
    /// A JSON list, in the protocol's own form and without credentials.
    #[serde(skip)]
    pub tools: String,
}

impl Event for Offered {
    const KIND: &'static str = "tools";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.tools]
    }
}

/// Hashes of what stands around a request's messages, which is recorded only when it changes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Preamble {
    pub(super) instructions: u64,
    pub(super) tools: u64,
}

/// A reply that the client has, and may continue from. Its id begins with the reply's signature.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Turn {
    /// Fingerprints of the reply and of the entries before it, newest first.
    pub(super) trail: Vec<u32>,
    /// The hash of the request that it answered.
    pub(super) request: u64,
    /// The number of messages before it, counting any that the client has since dropped.
    pub(super) depth: usize,
    pub(super) preamble: Preamble,
    pub(super) position: Position,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) branch: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<Sent>,
    /// The latest [`Hidden`] row of its branch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) hidden: Option<u64>,
    /// What the governor has told the model since the user last spoke.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) directive: Option<Directive>,
    /// Messages that a provider which keeps the history has not been given yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) owed: Vec<String>,
    /// Set once a request has continued from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) next: Option<Next>,
}

impl Row for Turn {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "turn";
}

/// A call that the client was given.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sent {
    pub(super) id: String,
    pub(super) fingerprint: u64,
    /// The id that it was judged under, if a transport retry gave it another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) judged_as: Option<String>,
}

impl Sent {
    pub(super) fn judged_id(&self) -> &str {
        self.judged_as.as_deref().unwrap_or(&self.id)
    }
}

/// The latest request that continued from a turn.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Next {
    /// The fingerprint of its first new entry.
    pub(super) first: u32,
    /// Each of its new inputs, and where the conversation stood after it.
    pub(super) marks: Vec<(u32, Position)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) branch: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) streamed: bool,
    pub(super) answered: bool,
}

/// What the provider saw just before one reply, and the client did not. Its id is the number of an event.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Hidden {
    pub(super) earlier: Option<u64>,
    pub(super) depth: usize,
    pub(super) signature: u64,
    pub(super) items: Vec<String>,
    /// The items end with the true reply, since the client's copy mixes several attempts or holds our words.
    pub(super) replaces: bool,
}

impl Row for Hidden {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "hidden";
}

/// What all of a conversation's turns share. Most conversations never need the row.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    /// The fork event that began the branch whose facts are fresh.
    pub(super) branch: u64,
    /// Tickets whose outcome the model has not been told.
    pub(super) awaited: Vec<String>,
}

impl Row for Thread {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "thread";
}

/// The conversations that were given a certain reply, or sent a certain request, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Anchor(pub(super) Vec<String>);

impl Row for Anchor {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "anchor";
}

/// What the id of a reply that the provider stores stands for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Announced {
    pub(super) conversation: String,
    pub(super) turn: String,
    /// The provider's id to continue from, which after a repair is not the one that the client was told.
    pub(super) upstream: Option<String>,
}

impl Row for Announced {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "announced";
}
