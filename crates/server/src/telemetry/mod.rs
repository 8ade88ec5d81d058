//! What the server tells other systems: metrics, spans and a webhook for each hold.
//!
//! All but request timings are read from the ledger. No decision waits on them, and they cover every process that
//! shares it.

mod metrics;
mod outbound;
mod spans;
mod webhook;

pub(crate) use metrics::{Door, Traffic};
pub use outbound::SetupError;
pub use spans::SpanExporter;
pub use webhook::Webhook;
