//! The two ways through a model. Inbound, it parses a message; outbound, it drafts calls and a reply.

mod acting;
mod constrained;
mod context;
mod dialogue;
mod drafting;
mod experiments;
mod hearing;
mod inbound;
mod jobs;
mod outbound;
mod running;
mod shadow;
mod study;
mod upkeep;
mod wiring;

pub(crate) use acting::Acted;
pub use dialogue::Reply;
pub(crate) use wiring::{Miswired, Part, Wiring};
