//! The durable side of a running program.
//!
//! An agent is a conversation whose calls come from Sprout code. A *cycle* is one run of that code, made of *tasks*.
//! Whatever a task asks of the world is answered once and kept in its *journal*, so a crash and a month's sleep are the
//! same thing: the code is run again, fed from the journal, up to its first unanswered request. One process at a time
//! *claims* the agent, asks for its *agenda*, does that *work*, and lets it rest until it is next due.

mod act;
mod agenda;
mod asking;
mod batch;
mod children;
mod code;
mod cycle;
mod deferred;
mod fate;
mod flight;
mod gate;
mod hosted;
mod lock;
mod machine;
mod mail;
mod parked;
mod pending;
mod restore;
mod store;
mod task;
mod tenure;
mod undo;

pub use act::{Act, Acted};
pub use agenda::{Agenda, Job};
pub use asking::{Heard, Rejected};
pub use code::{Addition, Code, Rewrite, Rewritten, Standing};
pub use cycle::{Begin, Cycle, CycleEnded, Ended, Listed, Status};
pub use deferred::Deferred;
pub use fate::{BatchEnded, Fate};
pub use gate::{DEFAULT_DESTRUCTION_LIMIT, Reach};
pub use machine::Moved;
pub use mail::{Delivery, Mail};
pub use pending::{Condition, Pending};
pub use task::{Answered, Deed, MOST_STEPS, Next, Slot, Start, TaskStart, TaskView, Work};
pub use tenure::{Claim, Claimed, Due, TENURE};

use crate::input::Conversation;
use sprout::{Gate, Unmet};

/// The caller of every agent that `seamgate run` names.
pub const CALLER: &str = "program";

/// Every table here, for replay to compare.
#[rustfmt::skip]
pub(crate) const TABLES: &[&str] = &[
    "accepted", "agents", "asking", "awaited", "batch", "checkpoints", "code", "code-then", "concerns", "cursor", "cycle",
    "due", "ended", "fired", "journal", "live", "log", "mail", "pending", "reach", "read-mail", "results",
    "seen-mail", "spawned", "started-by", "state", "store", "task", "tenure", "topic", "trimmed",
];

pub fn named(agent: &str) -> Conversation {
    Conversation::new(CALLER, agent)
}

/// The value, or why there is none.
type Met<T> = Result<T, Vec<Unmet>>;

fn refusal<T>(gate: Gate, rule: &str, message: impl Into<String>) -> Met<T> {
    Err(vec![Unmet::new(gate, rule, message)])
}

/// A number as part of a row's id, so that rows lie in its order.
fn ordinal(number: u64) -> String {
    format!("{number:012}")
}

/// Whether `task` is `ancestor` or was spawned under it.
fn is_under(task: &str, ancestor: &str) -> bool {
    task.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
