//! The one loop that every door shares: judge, load, commit, act.

pub mod agent;
mod appraising;
mod audit;
mod cache;
mod deploy;
mod direct;
mod error;
pub mod evidence;
pub mod hosted;
mod http;
mod locks;
pub mod model;
pub mod operator;
pub mod outbox;
mod rule_file;
mod runtime;
mod schemas;
mod stored;
mod survey;
mod text_file;
mod transact;
mod view;
mod watch;

pub use appraising::{Appraiser, AppraiserError, Governor};
pub use audit::{Audit, AuditSummary, Audited, RuleSummary, follow};
pub use direct::{Dialogue, DialogueError};
pub use error::Error;
pub use rule_file::{LoadError, Refused, deployment_name, load_program, parse_program};
pub use runtime::{Clock, Runtime, system_time};
pub use schemas::Schemas;
pub use stored::recorded;
pub use survey::{Survey, Unnamed, declaration};
pub use text_file::{read_text, text_as_saved};
pub use transact::Draft;
