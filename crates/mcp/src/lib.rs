//! The Model Context Protocol on both sides of a [`Guard`].
//!
//! [`Servers`] is a client of any number of servers, and [`Front`] shows them to clients as one. Each side speaks
//! whichever revision its peer does. Nothing here decides anything: every tool call goes to the guard.

mod exact;
mod front;
mod guard;
mod launch;
mod line;
mod relay;
mod reply;
mod servers;
mod upstream;

pub use front::Front;
pub use guard::{Definition, Guard, Request, Session};
pub use launch::{Launch, Route};
pub use line::Line;
pub use reply::{Ending, Reply};
pub use servers::Servers;

/// The largest message in either direction.
const MOST_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    #[error("the MCP server `{server}` cannot be reached: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("the MCP client did not start a session: {0}")]
    Handshake(String),
}

impl From<Error> for rmcp::ErrorData {
    fn from(error: Error) -> Self {
        Self::internal_error(error.to_string(), None)
    }
}

fn too_large() -> String {
    format!("a message may be at most {} MiB", MOST_MESSAGE_BYTES >> 20)
}

fn ourselves() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("seamgate", env!("CARGO_PKG_VERSION"))
}
