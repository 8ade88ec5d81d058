//! Stage 3: jobs that go badly become skills, and every change is tried before it is kept.

mod brake;
mod changes;
mod gap;
mod jobs;
mod library;
mod patch;
mod skill;
mod trial;

pub(crate) use brake::{Growth, Pace};
pub(crate) use changes::Changes;
pub use changes::{Change, Phase, Shadow};
pub(crate) use jobs::{Finished, Jobs, Used};
pub(crate) use library::{Library, Tested, is_adaptation};
pub use patch::Patch;
pub(crate) use patch::Tuning;
pub use skill::{Descent, Life, Skill};
