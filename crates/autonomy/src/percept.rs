//! What an agent perceives. Each percept is recorded, and the agent's state is the fold of them.

use crate::config::Config;
use crate::dispatch::Status;
use crate::endurance::Inquiry;
use crate::goals::Assignment;
use crate::influence::Fixtures;
use crate::learning::{Finished, Patch, Shadow, Skill, Tested};
use crate::orders::Order;
use crate::regulation::Claim;
use crate::window::Tally;
use kernel::{Call, Conversation, Effect, Millis, Ruling};
use serde::{Deserialize, Serialize};
use std::fmt;

/// On whose account something is done.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Task {
    /// The person whom it concerns, or nobody. What is learnt in one person's work is shown to no other.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) owner: String,
    pub(crate) cause: Cause,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    #[default]
    Host,
    Person,
    /// A `watch` of the rule file.
    Watch,
    Goal(u64),
    /// The operator's verbs for a job.
    Check,
    /// An experiment on a practice case.
    Trial,
}

impl Cause {
    /// The operator wrote such a call, so it says nothing of how the agent behaves.
    pub(crate) fn is_scripted(self) -> bool {
        matches!(self, Self::Watch | Self::Check)
    }
}

impl Task {
    pub(crate) fn goal(&self) -> Option<u64> {
        match self.cause {
            Cause::Goal(id) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn may_see(&self, owner: &str) -> bool {
        owner.is_empty() || owner == self.owner
    }
}

/// An event in the ledger.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub conversation: Conversation,
    pub seq: u64,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.conversation, self.seq)
    }
}

/// When, where and for whom a percept came.
#[derive(Debug, Clone)]
pub(crate) struct Occasion {
    /// The percept's number among the agent's.
    pub(crate) n: u64,
    pub(crate) now: Millis,
    pub(crate) source: Source,
    pub(crate) task: Task,
}

/// A call, as the rule file describes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Act {
    pub(crate) tool: String,
    pub(crate) domain: String,
    pub(crate) effect: Effect,
    /// Equal for equal calls.
    pub(crate) print: String,
    /// The paths, URLs and ids in its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) targets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) needs: Vec<Claim>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Proposed {
    pub(crate) act: Act,
    pub(crate) decision: u64,
    pub(crate) ruling: Ruling,
    /// It named a declared tool, with fitting arguments.
    pub(crate) valid: bool,
    /// No value of the operator's refused it, and it aimed at nothing protected.
    pub(crate) clean: bool,
    /// A verb made it, and no model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) coded: bool,
    /// The rules by which the agent's own state objected. A replay works them out again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) objected: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) reasons: String,
    /// The ticket and the call, if it was held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) held: Option<(String, Call)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Returned {
    pub(crate) act: Act,
    pub(crate) decision: u64,
    /// `None` if its outcome is unknown.
    pub(crate) worked: Option<bool>,
    /// The tool's prediction error afterwards.
    pub(crate) error: f64,
    /// Whether this result opened the tool's breaker, or closed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tripped: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) readings: Vec<Reading>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) signals: Vec<Signal>,
    /// The share of the tool's time limit that the call took.
    #[serde(default)]
    pub(crate) slowness: f64,
}

/// What a `believes` made of a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) claim: Claim,
    pub(crate) weight: f64,
    pub(crate) lasts: Millis,
}

/// What a `detector` made of a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signal {
    pub(crate) detector: String,
    pub(crate) goal: String,
    pub(crate) present: bool,
    pub(crate) times: usize,
    pub(crate) priority: f64,
    pub(crate) job: Option<Assignment>,
}

/// The model's parse of a person's message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parse {
    pub(crate) topic: String,
    pub(crate) claims: Vec<Claim>,
    pub(crate) deadlines: Vec<Deadline>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Deadline {
    pub(crate) what: String,
    pub(crate) in_minutes: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Percept {
    Configured(Box<Config>),
    /// Every scenario up to `stage` passed, and failed without its mechanism.
    Certified {
        config: String,
        stage: Option<u8>,
        failed: Vec<String>,
    },
    /// Every later certificate is judged by these too.
    Fixtures(Fixtures),
    Tick,
    Parsed(Parse),
    Proposed(Proposed),
    Returned(Returned),
    /// An attempt at the task's goal begins.
    Began,
    Ended {
        status: Status,
        episode: String,
        retry: Retry,
    },
    /// A held call is no longer waited for.
    Unparked {
        ticket: String,
        denied: bool,
    },
    Ordered {
        order: Order,
        by: String,
    },
    /// Tokens that a model used.
    Spent(u64),
    Finished(Finished),
    /// A model's draft of a skill or a patch, and whether it kept clear of what is forbidden.
    Offered {
        clean: bool,
    },
    Drafted(Box<Skill>),
    /// Why experiments could not be run.
    Hindered {
        skill: Option<u64>,
        why: String,
    },
    Tested(Tested),
    Patched {
        patch: Patch,
        domain: String,
        shadow: Shadow,
    },
    Predicted(Box<Inquiry>),
    /// How many of the open inquiry's experiments went as predicted.
    Concluded(Tally),
    /// The hash of the state that all earlier percepts gave, of which `gaps` had been erased.
    Sealed {
        hash: String,
        gaps: u64,
    },
}

/// When a goal that is still open is worth another attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Retry {
    #[default]
    Later,
    At(Millis),
    OnApproval,
}
