//! A long-lived agent whose model only parses and drafts.
//!
//! ```text
//! message, tick → pipeline → kernel step + percepts → ledger → fold → mind → objections, goals, context
//! ```
//!
//! The [`Agent`] does no I/O: its [`World`] commits steps, asks the model and fires tools. Its state is the fold of its
//! recorded percepts, which a [`Journal`] can rebuild from any copy of the ledger.

mod agent;
mod certify;
mod config;
mod dispatch;
mod endurance;
mod foresight;
mod goals;
mod index;
mod influence;
mod journal;
mod learning;
mod mechanism;
mod mind;
mod orders;
mod percept;
mod pipeline;
mod promotion;
mod regulation;
mod report;
mod rhythm;
mod settings;
mod snapshot;
mod vector;
mod window;
mod world;

pub use agent::Agent;
pub use certify::{Certificate, Examined, certify};
pub use config::Config;
pub use dispatch::{Classifier, Intent, Notice, Route, Status};
pub use endurance::{Drill, Inquiry, Peer, Preference};
pub use goals::{Assignment, Entity, Goal, Kind, Progress};
pub use influence::{Fixtures, Gauge, Influence, Sampled};
pub use journal::{Head, Journal, Line, Mismatch, Perceived, Sample};
pub use learning::{Change, Descent, Life, Patch, Phase, Shadow, Skill};
pub use mechanism::Mechanism;
pub use orders::Order;
pub use percept::Source;
pub use pipeline::Reply;
pub use promotion::Requirement;
pub use regulation::{AXES, Belief, Claim, Ground, Terms};
pub use report::{Held, Report, Waiting};
pub use settings::{Described, Settings};
pub use snapshot::Snapshot;
pub use window::Tally;
pub use world::{Archive, Error, Page, Work, World, follow};

use sha2::{Digest, Sha256};

/// Of the value's JSON, in hex.
fn sha256(value: &impl serde::Serialize) -> String {
    // Every map here has text or numbers for keys, so writing cannot fail.
    hex::encode(Sha256::digest(serde_json::to_vec(value).unwrap_or_default()))
}
