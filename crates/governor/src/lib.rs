//! A homeostatic controller: three numbers in, a posture out.
//!
//! Nothing here accepts text, so nothing that a user or a model writes can address the controller. The
//! integrators are those of Gubernaut's Apache-2.0 proxy; the spike rule and the fresh-start window follow its paper.

mod state;
mod telemetry;

pub use state::{Directive, Posture, State};
pub use telemetry::{OutOfRange, Telemetry};
