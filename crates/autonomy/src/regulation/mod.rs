//! Stage 2: what the agent measures of itself, and what it may not do while those measures are bad.
//! The prediction gate and the protected targets are the kernel's, so that they bind at every door.

mod beliefs;
mod escalation;
mod objections;
mod profile;
mod self_model;
mod stability;

pub use beliefs::{Belief, Claim, Ground};
pub(crate) use beliefs::{Beliefs, Standing};
pub(crate) use escalation::Escalation;
pub use profile::AXES;
pub(crate) use profile::Profile;
pub(crate) use self_model::SelfModel;
pub(crate) use stability::Stability;
pub use stability::Terms;
