//! The MCP door. The `mcp` crate speaks the protocol; this decides what is offered and what runs.

mod catalog;
mod gateway;
mod http;
mod pins;
mod plans;

pub use catalog::Catalog;
pub use gateway::{Gateway, Settings};
pub use http::serve;
pub use pins::{Withheld, withheld};
