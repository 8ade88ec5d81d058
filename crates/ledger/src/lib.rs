//! Hash-chained streams and versioned rows. `docs/ledger.md` states the format and its guarantees.
//!
//! Hashing and checking know no database: they sit above the `Store` trait.

mod chain;
mod error;
mod handle;
mod history;
mod sqlite;
mod store;
mod transaction;

pub use bytes::Bytes;
pub use error::{CommitError, LedgerError};
pub use handle::{Ledger, Versioned};
pub use history::{Event, Order, Page, Scan, Search, Stream, Sum};
pub use store::Removal;
pub use transaction::{Committed, Head, NewEvent, Tally, Transaction};
