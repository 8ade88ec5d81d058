//! The Sprout language: checker, bytecode and metered VM.
//!
//! Text flows one way: `syntax` (tokens, tree), `check` (typed `ir`), `emit` (`bytecode`), `vm`.
//! Nothing here does I/O or reads a clock; whatever a program needs from outside comes through [`Host`].

#![allow(dead_code, unused_imports, reason = "the checker is not here yet")]

mod decimal;
mod fault;
mod json;
mod pending;
mod render;
mod rules;
mod source;
pub mod syntax;
mod time;
mod tool;
mod types;
mod unmet;
mod value;

pub use fault::{Fault, FaultKind};
pub use json::{DecodeError, canonical_json};
pub use pending::{Entry, Host, Imports, Inputs, Program, Vm, compile};
pub use render::render;
pub use rules::{Ambient, Fact, FactId, Handler, Limit, Otherwise, ValueRule, Window};
pub use rust_decimal::Decimal;
pub use source::{Place, Source};
pub use tool::{Arguments, Bound, Param, Polarity, Tool};
pub use types::{RecordType, Type};
pub use unmet::{Gate, Unmet};
pub use value::Value;
