//! The value layer of a checked program, as the kernel runs it.

use serde::{Deserialize, Serialize};

use crate::{Entry, Place, Type, Value};

/// An index into [`Program::facts`](crate::Program::facts).
pub type FactId = usize;

/// State of one conversation.
#[derive(Debug, Clone)]
pub struct Fact {
    pub name: String,
    pub ty: Type,
    pub initial: Value,
}

/// What happens to a call when a rule is unmet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Otherwise {
    Refuse,
    Hold,
}

#[derive(Debug, Clone)]
pub struct ValueRule {
    pub name: String,
    pub at: Place,
    pub otherwise: Otherwise,
    /// The rule is skipped when one of these values is unmet or was skipped.
    pub needs: Vec<usize>,
    pub condition: Entry,
    pub message: Entry,
    /// Changes whenever its code, or anything that its code reaches, does.
    pub fingerprint: String,
}

/// What a limit's charges count against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Window {
    Conversation,
    /// The last so many milliseconds.
    Sliding(i64),
    Ever,
}

/// A budget. `amount` and `cap` give a `dec`; `key` gives a `str`, empty if the limit has no `by`.
#[derive(Debug, Clone)]
pub struct Limit {
    pub name: String,
    pub at: Place,
    pub otherwise: Otherwise,
    pub window: Window,
    pub amount: Entry,
    pub cap: Entry,
    pub key: Entry,
    pub message: Entry,
    /// Changes whenever its code, or anything that its code reaches, does.
    pub fingerprint: String,
}

/// An `on-allow` or `on-result` handler.
#[derive(Debug, Clone)]
pub struct Handler {
    pub at: Place,
    pub body: Entry,
    /// The type of its `result` parameter, if it has one.
    pub result: Option<Type>,
    pub writes: Vec<FactId>,
    pub fingerprint: String,
}

/// A name that rules may read, whose value the host supplies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ambient {
    Now,
    Tool,
    Caller,
    Posture,
    UserSaid,
    ModelSaid,
    Turn,
    Workspace,
}

impl Ambient {
    pub(crate) const NAMES: [(&str, Ambient); 8] = [
        ("now", Ambient::Now),
        ("tool", Ambient::Tool),
        ("caller", Ambient::Caller),
        ("posture", Ambient::Posture),
        ("user-said", Ambient::UserSaid),
        ("model-said", Ambient::ModelSaid),
        ("turn", Ambient::Turn),
        ("workspace", Ambient::Workspace),
    ];

    pub(crate) fn named(name: &str) -> Option<Ambient> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|(_, ambient)| *ambient)
    }

    pub fn ty(self) -> Type {
        match self {
            Ambient::Now => Type::Time,
            Ambient::Turn => Type::list(crate::types::CALL.clone()),
            Ambient::Workspace => crate::library::RECORD_TYPES["Workspace"].clone(),
            Ambient::Tool | Ambient::Caller | Ambient::Posture | Ambient::UserSaid | Ambient::ModelSaid => Type::Str,
        }
    }
}
