//! The pure core that decides every call.
mod input;

pub use input::{Call, Conversation, Millis, Outcome, Role};
