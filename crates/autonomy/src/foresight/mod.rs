//! Stage 4: what the agent expects of its changes, its surroundings and its own skills.

mod calibration;
mod canary;
mod environment;
mod outlook;
mod panel;
mod plans;
mod watchdog;

pub(crate) use canary::Canary;
pub(crate) use environment::Environment;
pub(crate) use outlook::{Course, Measured, Outlook, Path};
pub(crate) use panel::Votes;
pub(crate) use plans::Plan;
pub(crate) use watchdog::Watchdog;
