//! The pure core that decides every call.
//!
//! A door makes a [`Step`] over one conversation's [`Rows`], feeds it messages, results and proposals, and commits the
//! [`Change`] that comes out. It reads its state through [`Rows`].
//! The same rows, time and inputs always give the same change.

pub mod agent;
mod backtest;
mod budget;
mod decision;
mod deployment;
mod effects;
mod event;
mod execution;
mod facts;
mod gates;
mod governing;
mod handlers;
mod input;
mod lease;
mod lineage;
mod memory;
mod messages;
mod model;
mod origin;
mod reader;
mod rebuild;
mod redo;
mod regulation;
mod results;
mod rows;
mod rules;
mod schema;
mod scratch;
mod step;
mod stop;
mod tickets;
mod turn;
mod verdict;
mod weakening;
mod workspace;

pub use appraiser::{Appraisal, Emotion};
pub use backtest::Retried;
pub use decision::{Decision, Details, Mode, Subject};
pub use deployment::{Deployed, Deployment};
pub use effects::{EffectEnded, EffectStarted, Firing, OpenEffect, Unsettleable};
pub use event::{Entry, Event, Recorded};
pub use execution::IdReused;
pub use governing::{Governing, Levels, Steered, Steering, Temperature, note};
pub use governor::{Directive, Posture};
pub use input::{Call, Conversation, Millis, Outcome, Role};
pub use lease::{Holder, Lease};
pub use lineage::{Forked, Position};
pub use memory::{Memory, Thread};
pub use messages::Message;
pub use model::Usage;
pub use origin::SUMMARY_OPENINGS;
pub use redo::{Input, Needs, RecordedTurn};
pub use regulation::{Effect, Forecast, HOSTED, LEAST_CALLS, Objection, PROFILE_DRIFT, Tolerances, is_protected};
pub use results::Finished;
pub use rows::{Halt, Key, Row, Rows, Scope, Stored, Versioned};
pub use rules::Rules;
pub use schema::{Offer, Proposal, Schema};
pub use scratch::{Touched, Writes, under};
pub use step::{Change, Step, Tally};
pub use stop::{Resumed, Stop, Stops, Target};
pub use tickets::{Answer, Answered, Ticket, TicketState, Unanswerable, Waiting, fingerprint};
pub use verdict::{Ruling, Saw, Turn, Verdict};

/// A 128-bit name, in hex, for a sequence of texts.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hex::encode(&hasher.finalize().as_bytes()[..16])
}
