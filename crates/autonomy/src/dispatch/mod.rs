//! Stage 0: which tools there are, which of them a message asks for, and the fixed words that report on them.

mod intent;
mod registry;
mod templates;

pub use intent::{Classifier, Intent, Route};
pub(crate) use registry::{Registry, definition, object_schema};
pub use templates::{Notice, Status};
pub(crate) use templates::{Quoted, status_line};
