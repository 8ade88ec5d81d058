//! Hash-chained streams and versioned rows. `docs/ledger.md` states the format and its guarantees.
//!
//! Hashing and checking know no database: they sit above the `Store` trait.

mod archive;
mod bodies;
mod chain;
mod checkpoint;
mod erase;
mod error;
mod files;
mod handle;
mod history;
mod keys;
mod postgres;
mod sqlite;
mod store;
mod transaction;
mod verify;

pub use archive::Usage;
pub use bytes::Bytes;
pub use checkpoint::{Checkpoint, Statement};
pub use erase::{ERASED, Erasure, PRUNED, Retention};
pub use error::{CommitError, LedgerError};
pub use handle::{Ledger, Versioned};
pub use history::{Event, Order, Page, Scan, Search, Stream, Sum};
pub use keys::{PublicKey, SigningKey};
pub use store::{Removal, Rows, weight};
pub use transaction::{Committed, Head, NewEvent, Tally, Transaction};
pub use verify::{Fault, Problem, Report};
