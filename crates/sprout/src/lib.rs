//! The Sprout language: checker, bytecode and metered VM.
//!
//! Text flows one way: `syntax` (tokens, tree), `check` (typed `ir`), `emit` (`bytecode`), `vm`.
//! Nothing here does I/O or reads a clock; whatever a program needs from outside comes through [`Host`],
//! or is asked for by a [`Run`].

mod bytecode;
mod check;
mod code;
mod conduct;
mod decimal;
mod definition;
mod emit;
mod fault;
mod ir;
mod json;
mod library;
mod load;
mod machine;
mod program;
mod render;
mod rules;
mod run;
mod scope;
mod source;
pub mod syntax;
mod time;
mod tool;
mod types;
mod unmet;
mod value;
mod vm;

pub use bytecode::Entry;
pub use check::Proof;
pub use code::unfenced;
pub use conduct::{Clause, ClauseKind, Conduct, Implication, Job, Setting, SettingValue, Watch};
pub use definition::{Definition, DefinitionKind};
pub use fault::{Fault, FaultKind};
pub use json::{DecodeError, canonical_json};
pub use library::{BuiltIn, Workspace, built_ins};
pub use load::Imports;
pub use machine::{Machine, MachineUse, Transition};
pub use program::{Program, compile};
pub use render::render;
pub use rules::{Ambient, Fact, FactId, Handler, Limit, Otherwise, ValueRule, Window};
pub use run::{Answer, Deferral, Effect, Progress, Question, Request, Run, Task, Wants};
pub use rust_decimal::Decimal;
pub use source::{Place, Source};
pub use tool::{Arguments, Bound, Param, Polarity, Tool};
pub use types::{RecordType, Type};
pub use unmet::{Gate, Unmet};
pub use value::Value;
pub use vm::{Budget, Host, Inputs, NoHost, Vm};

/// The language in brief, for a model's prompt.
pub const GUIDE: &str = include_str!("guide.md");
