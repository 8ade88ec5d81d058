//! The HTTP doors, MCP gateway and console.

mod app;
mod decide;
mod failure;
mod listen;
mod reload;
mod tokens;

pub use app::App;
pub use listen::serve;
pub use reload::keep_deployed;
pub use tokens::{Token, TokenError, Tokens};
