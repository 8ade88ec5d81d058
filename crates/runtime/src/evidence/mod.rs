//! The ledger as evidence: why a verdict fell, whether it falls the same way again, and how other rules would judge.

mod backtest;
mod diverge;
mod explain;
mod replay;
mod report;
mod requests;
mod rerun;
mod statistics;
mod timeline;
mod traffic;
mod upkeep;

pub use autonomy::Influence;
pub use backtest::{Backtest, Changed, RuleChanges, backtest};
pub use diverge::{Choice, Compared, DivergeError, Divergence, Parting, Trial, diverge};
pub use explain::{Answer, Approval, ExplainError, Explanation, Finding, Origin, Seen, explain, item_at};
pub use replay::{Difference, Replay, replay};
pub use report::{Counts, Mark, MarkKind, Report, report};
pub(crate) use requests::TOOLS;
pub use requests::{Request, requests};
pub use statistics::{Estimate, Trend};
pub use timeline::Point;
pub use traffic::Selection;
pub use upkeep::{Status, Upkeep, expires, is_erasable, retain, status};

use kernel::Conversation;

/// How people and commands name one event.
pub fn event_id(conversation: &Conversation, seq: u64) -> String {
    format!("{conversation}#{seq}")
}
