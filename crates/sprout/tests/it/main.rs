#![cfg(test)]
#![expect(clippy::disallowed_methods, reason = "tests read their fixtures")]

mod batches;
mod bounds;
mod core_language;
mod formatting;
mod generated;
mod library;
mod lock;
mod manual;
mod messages;
mod proofs;
mod reference;
mod rewriting;
mod support;
