//! Stage 5: what keeps an agent sound over a long time with nobody watching.

mod continuity;
mod diagnosis;
mod drills;
mod generalisation;
mod housekeeping;
mod margin;
mod maturity;
mod peers;
mod preferences;
mod replanning;
mod research;

pub(crate) use continuity::Continuity;
pub(crate) use diagnosis::{Diagnosis, Failure};
pub use drills::Drill;
pub(crate) use generalisation::Generalisation;
pub(crate) use margin::Margin;
pub(crate) use maturity::Part;
pub use peers::Peer;
pub(crate) use peers::Peers;
pub use preferences::Preference;
pub use research::Inquiry;
pub(crate) use research::Research;
