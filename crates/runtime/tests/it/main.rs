//! The runtime, on a real ledger, against mock models and tools.
#![cfg(test)]

mod agents;
mod hosted;
mod loading;
mod mock;
mod model;
mod nodes;
mod outbox;
mod reliability;
