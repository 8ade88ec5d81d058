//! Stage 1: what the agent has lately seen, and the goals that it raises from that.

mod agenda;
mod buffer;
mod detectors;
mod entities;
mod episodes;
mod goal;

pub(crate) use agenda::Agenda;
pub(crate) use buffer::Buffer;
pub use entities::Entity;
pub(crate) use entities::{Entities, names_in};
pub(crate) use episodes::Episodes;
pub use goal::{Assignment, Goal, Kind, Progress};
