//! Works out what a shell command line would do, without running it.
//!
//! [`analyse`] gives facts and leaves the judging to rules. Text flows one way: `parse` lowers a tree-sitter tree
//! to the few forms in `syntax`, `run` follows every branch of those with what is known of the variables and the
//! directory, and `programs` says what well-known programs do with their arguments.

mod activity;
mod glob;
mod parse;
mod patch;
pub mod path;
mod programs;
mod run;
mod syntax;
mod text;

pub use activity::{Access, Action, Activity, Command};
pub use patch::analyse_patch;
pub use path::Place;
pub use run::{analyse, analyse_words};

/// Stands in a word or a path for text that only running the command would reveal.
pub const UNKNOWN: char = '\u{FFFD}';
