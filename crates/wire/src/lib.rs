//! Model APIs, hook dialects and transcripts, to and from kernel inputs.

mod api;
mod encoding;
mod error;
pub mod hooks;
mod json;
mod message;
pub mod question;
mod reply;
mod request;
mod sse;
mod stream;
mod transcript;

pub use api::Api;
pub use encoding::as_utf8;
pub use error::{Error, Problem};
pub use message::{Message, ToolResult, digest, fingerprint_call};
pub use reply::{Proposal, Reply, Stamp, Usage};
pub use request::{Edits, Memory, Request, Splice, Tool};
pub use stream::Stream;
pub use transcript::{Transcript, TranscriptError, Transcripts};
