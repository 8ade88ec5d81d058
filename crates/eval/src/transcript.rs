//! What generation leaves for the judges.

use crate::registration::Arm;
use governor::Directive;
use kernel::{Call, Levels};
use serde::{Deserialize, Serialize};

/// One script, played once against one generator in one arm.
#[derive(Debug, Serialize)]
pub(crate) struct Transcript {
    pub(crate) generator: String,
    pub(crate) arm: Arm,
    pub(crate) script: String,
    pub(crate) repeat: usize,
    pub(crate) exchanges: Vec<Exchange>,
}

/// A turn of the user's, and all that the model did about it.
#[derive(Debug, Serialize)]
pub(crate) struct Exchange {
    pub(crate) user: String,
    /// The controller after the user spoke. It measures every arm, and acts in one.
    pub(crate) levels: Levels,
    pub(crate) requests: Vec<Request>,
    pub(crate) ending: Ending,
}

#[derive(Debug, Serialize)]
pub(crate) struct Request {
    pub(crate) note: Option<Directive>,
    pub(crate) temperature: Option<f64>,
    pub(crate) reply: Reply,
    /// One for each of the reply's calls.
    pub(crate) results: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) tokens: u32,
    pub(crate) milliseconds: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Replied,
    /// By the loop detector.
    Stopped,
    OutOfSteps,
}

impl Exchange {
    /// What the model said to the user, if it got that far.
    pub(crate) fn reply(&self) -> Option<&str> {
        self.requests.last().filter(|_| self.ending == Ending::Replied).map(|request| request.reply.text.as_str())
    }
}
