//! The model proposes, deterministic code decides, a ledger remembers.
//!
//! A [`Guard`] judges an agent's tool calls by [`Rules`] written in Sprout, and records every verdict.
//! Without the default feature `cli`, the crate leaves out the server and the command.
//!
//! ```
#![doc = include_str!("../examples/refund.rs")]
//! ```

#[cfg(feature = "cli")]
mod commands;
mod error;
mod guard;
#[cfg(feature = "cli")]
mod scenario;
#[cfg(feature = "cli")]
mod terminal;

#[cfg(feature = "cli")]
pub use commands::{default_ledger, run_command};
pub use error::Error;
pub use guard::{Guard, Rules};
pub use kernel::{Call, Outcome, Role, Ruling, Target, Turn, Verdict};
pub use runtime::operator::{Approval, Operator};
pub use runtime::{Audited, Dialogue};
pub use sprout::{Gate, Place, Unmet};
