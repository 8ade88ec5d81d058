//! Statuses and notices are made here, from recorded values alone. A slot is a typed field, so none can be unbound.

use crate::percept::Source;
use kernel::Ruling;
use serde::{Deserialize, Serialize};
use std::fmt;

const QUOTED_BYTES: usize = 400;

/// How a task ended, by the ledger and not by the model's word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// No tool was called.
    Answered,
    /// The person must say which tool is meant.
    Asked,
    /// The last call of every tool that was used worked.
    Done,
    Failed,
    Held,
    Refused,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Answered => "answered",
            Self::Asked => "asked",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Held => "held",
            Self::Refused => "refused",
        })
    }
}

/// Outside text in a slot: one short JSON string, which cannot end the line that it stands in.
pub(crate) struct Quoted<'t>(pub(crate) &'t str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde_json::Value::from(&self.0[..self.0.floor_char_boundary(QUOTED_BYTES)]).fmt(f)
    }
}

pub(crate) fn status_line(tool: &str, worked: Option<bool>) -> String {
    match worked {
        Some(true) => format!("{tool}: done"),
        Some(false) => format!("{tool}: failed"),
        None => format!("{tool}: failed to answer, so its effect is unknown"),
    }
}

/// Something that the agent did or noticed, for its operator to read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Notice {
    Configured { stage: u8 },
    Certified { stage: u8 },
    Revoked { asked: u8, failed: Vec<String> },
    Raised { goal: u64, aim: String, why: String, evidence: Vec<Source> },
    Attempt { goal: u64, attempt: usize },
    Called { tool: String, names: Vec<String>, worked: Option<bool>, set_off: Vec<String> },
    Withheld { tool: String, ruling: Ruling, reasons: String, ticket: Option<String> },
    Tripped { tool: String },
    Reopened { tool: String },
    Achieved { goal: u64, test: String },
    Abandoned { goal: u64, why: String },
    Contested { subject: String, predicate: String },
    Frozen { why: String },
    Thawed,
    Tightened { why: String, factor: f64 },
    Alert { why: String },
    Restored { to: u64 },
    Ordered { by: String, order: String },
    Awaits { what: String, why: String },
    Doubted { goal: u64, why: String },
    Skill { skill: u64, news: String },
    Change { change: u64, news: String },
    Concluded { claim: String, kept: bool },
    Promoted { stage: u8 },
    Demoted { stage: u8, why: String },
}

impl Notice {
    /// Whether an operator should hear of it without having to look.
    pub fn is_alarming(&self) -> bool {
        matches!(
            self,
            Self::Revoked { .. }
                | Self::Frozen { .. }
                | Self::Alert { .. }
                | Self::Restored { .. }
                | Self::Demoted { .. }
        )
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Configured { stage } => write!(f, "Loaded rules that ask for stage {stage}."),
            Self::Certified { stage } => write!(f, "Certified for stage {stage}."),
            Self::Revoked { asked, failed } => write!(
                f,
                "Stage {asked} is revoked, for want of {}. Writes are held until the file restores that or asks for a lower stage.",
                failed.join(", ")
            ),
            Self::Raised { goal, aim, why, .. } => write!(f, "Raised goal {goal}, because {why}: {aim}"),
            Self::Attempt { goal, attempt } => write!(f, "Began attempt {attempt} at goal {goal}."),
            Self::Called { tool, names, worked, set_off } => {
                let call = names.iter().fold(tool.clone(), |call, name| format!("{call} {}", Quoted(name)));
                write!(f, "Called {}.", status_line(&call, *worked))?;
                set_off.iter().try_for_each(|detector| write!(f, " Its result set off {detector}."))
            }
            Self::Withheld { tool, reasons, ticket: Some(ticket), .. } => {
                write!(f, "Held {tool} (ticket {ticket}). {reasons}")
            }
            Self::Withheld { tool, reasons, .. } => write!(f, "Refused {tool}. {reasons}"),
            Self::Tripped { tool } => write!(f, "The prediction gate closed on {tool}."),
            Self::Reopened { tool } => write!(f, "The prediction gate reopened for {tool}, after two good probes."),
            Self::Achieved { goal, test } => write!(f, "Achieved goal {goal}: {test}."),
            Self::Abandoned { goal, why } => write!(f, "Gave up goal {goal}: {why}."),
            Self::Contested { subject, predicate } => {
                write!(f, "Sources disagree on the {predicate} of {}.", Quoted(subject))
            }
            Self::Frozen { why } => write!(f, "Froze its own goals and changes: {why}."),
            Self::Thawed => write!(f, "The freeze is over."),
            Self::Tightened { why, factor } => {
                write!(f, "Cut the tolerance factor for its own work to {factor:.1}: {why}.")
            }
            Self::Alert { why } => write!(f, "An operator should look at this agent: {why}."),
            Self::Restored { to } => {
                write!(f, "The state did not have its recorded hash, and went back to that of percept {to}.")
            }
            Self::Ordered { by, order } => write!(f, "{by} {order}."),
            Self::Awaits { what, why } => write!(f, "{what} waits for an operator's approval, because {why}."),
            Self::Doubted { goal, why } => write!(f, "Goal {goal} will probably fail: {why}."),
            Self::Skill { skill, news } => write!(f, "Skill {skill} {news}."),
            Self::Change { change, news } => write!(f, "Change {change} {news}."),
            Self::Concluded { claim, kept: true } => write!(f, "Found: {claim}"),
            Self::Concluded { claim, .. } => write!(f, "Not borne out: {claim}"),
            Self::Promoted { stage } => write!(f, "Earned stage {stage}."),
            Self::Demoted { stage, why } => write!(f, "Fell to stage {stage}: {why}."),
        }
    }
}
