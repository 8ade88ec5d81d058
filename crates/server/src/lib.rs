//! The HTTP doors, MCP gateway and console.

mod app;
mod console;
mod decide;
mod events;
pub mod evidence;
mod failure;
mod front;
pub mod gateway;
mod hosted;
mod listen;
pub mod mcp;
mod operator;
mod reload;
mod telemetry;
mod tokens;
pub mod ui;

pub use app::App;
pub use listen::serve;
pub use operator::{Access, Person, Role, Site};
pub use reload::keep_deployed;
pub use telemetry::{SetupError as TelemetryError, SpanExporter, Webhook};
pub use tokens::{Token, TokenError, Tokens};
