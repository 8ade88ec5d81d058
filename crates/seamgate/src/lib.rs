//! The model proposes, deterministic code decides, a ledger remembers.

mod commands;
mod scenario;
mod terminal;

pub use commands::run_command;
