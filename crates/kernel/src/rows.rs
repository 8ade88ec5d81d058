//! Typed rows: the present state that decisions read.

use crate::event::Recorded;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::Any;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub type Key = Cow<'static, str>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Guarded by the conversation's head, and erased with it.
    Conversation,
    /// Versioned and seen by every conversation. It outlives erasure, so it holds no user or model text.
    Shared,
}

/// A kind of row, stored as JSON under `TABLE/id`.
pub trait Row: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SCOPE: Scope;
    const TABLE: &'static str;

    /// A table with a single row uses the empty id.
    fn key(id: &str) -> Key {
        if id.is_empty() { Cow::Borrowed(Self::TABLE) } else { Cow::Owned([Self::TABLE, "/", id].concat()) }
    }
}

/// Why a step ended early. Nothing that it did is kept.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// Events are read only after a deployment changed how facts are derived.
    #[error("the conversation's events are not loaded")]
    NeedsHistory,
    #[error("other rules have been deployed")]
    Superseded,
    #[error("the ledger's `{what}` cannot be read or written: {cause}")]
    Corrupt { what: String, cause: String },
}

impl Halt {
    pub fn corrupt(what: &str, cause: impl ToString) -> Self {
        Self::Corrupt { what: what.to_owned(), cause: cause.to_string() }
    }
}

/// A shared row as last seen. Version 0 means that it is absent.
#[derive(Clone, Default)]
pub struct Versioned {
    pub version: u64,
    pub row: Option<Stored>,
}

/// The state that a step starts from.
pub trait Rows {
    /// The number of events that the conversation has.
    fn seq(&self) -> u64;
    /// Whether its content, and with it its rows, was ever erased.
    fn was_erased(&self) -> bool {
        false
    }
    fn own(&self, key: &Key) -> Option<Stored>;
    fn own_under(&self, prefix: &str) -> Vec<(Key, Stored)>;
    fn shared(&self, key: &Key) -> Versioned;
    fn history(&self) -> Option<&[Recorded]>;
}

trait AnyRow: Any + Send + Sync {
    fn encode(&self) -> serde_json::Result<Vec<u8>>;
}

impl<R: Row> AnyRow for R {
    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(self)
    }
}

/// A row of any kind. One that was loaded is decoded once, when first read; one that was written is never decoded.
#[derive(Clone)]
pub struct Stored(Form);

#[derive(Clone)]
enum Form {
    Written(Arc<dyn AnyRow>),
    Loaded(Arc<Loaded>),
}

struct Loaded {
    bytes: Vec<u8>,
    decoded: OnceLock<Arc<dyn AnyRow>>,
}

impl Stored {
    pub fn new<R: Row>(row: R) -> Self {
        Self(Form::Written(Arc::new(row)))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(Form::Loaded(Arc::new(Loaded { bytes, decoded: OnceLock::new() })))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Halt> {
        match &self.0 {
            Form::Written(row) => row.encode().map_err(|cause| Halt::corrupt("row", cause)),
            Form::Loaded(loaded) => Ok(loaded.bytes.clone()),
        }
    }

    pub fn read<R: Row>(self) -> Result<Arc<R>, Halt> {
        let row: Arc<dyn Any + Send + Sync> = match self.0 {
            Form::Written(row) => row,
            Form::Loaded(loaded) => match loaded.decoded.get() {
                Some(row) => row.clone(),
                None => {
                    let row: R =
                        serde_json::from_slice(&loaded.bytes).map_err(|cause| Halt::corrupt(R::TABLE, cause))?;
                    loaded.decoded.get_or_init(|| Arc::new(row)).clone()
                }
            },
        };
        row.downcast().map_err(|_| Halt::corrupt(R::TABLE, "two kinds of row share this table"))
    }
}
