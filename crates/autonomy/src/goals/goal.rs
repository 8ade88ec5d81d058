//! A goal: what to bring about, why, and the test of it. It grants no permission.

use crate::dispatch::Quoted;
use crate::percept::Source;
use crate::settings::{DAY, HOUR};
use crate::window::tidy;
use kernel::Millis;
use serde::{Deserialize, Serialize};

/// One of the file's jobs, with its arguments.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub name: String,
    /// A JSON object.
    pub arguments: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "detector", rename_all = "snake_case")]
pub enum Kind {
    /// An operator set it.
    Assigned,
    Clarify,
    CheckOn {
        tool: String,
    },
    Gather,
    Remind,
    Reread {
        predicate: String,
    },
    /// A detector of the rule file raised it.
    Custom {
        name: String,
    },
    /// Each of these three is about a job.
    Learn,
    Replan,
    Research,
    /// These two are about a domain, and end in a patch.
    Improve,
    Repair,
}

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Assigned => "assigned",
            Self::Clarify => "clarify",
            Self::CheckOn { .. } => "check-on",
            Self::Gather => "gather",
            Self::Remind => "remind",
            Self::Reread { .. } => "re-read",
            Self::Custom { name } => name,
            Self::Learn => "learn",
            Self::Replan => "replan",
            Self::Research => "research",
            Self::Improve => "improve",
            Self::Repair => "repair",
        }
    }

    /// The stage whose act it is.
    pub(crate) fn stage(&self) -> u8 {
        match self {
            Self::Learn | Self::Improve => 3,
            Self::Replan | Self::Research | Self::Repair => 5,
            _ => 1,
        }
    }

    /// Whether it is about the agent's own ways.
    pub(crate) fn is_study(&self) -> bool {
        self.stage() > 1
    }

    /// Whether it is met by telling a person its text, with no model.
    pub(crate) fn is_message(&self) -> bool {
        matches!(self, Self::Clarify | Self::Remind)
    }

    pub(crate) fn only_reads(&self) -> bool {
        matches!(self, Self::Gather | Self::Reread { .. })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Open,
    Achieved,
    Abandoned,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: u64,
    #[serde(flatten)]
    pub kind: Kind,
    pub owner: String,
    /// There is one goal at a time for a detector and a subject.
    pub subject: String,
    pub text: String,
    pub why: String,
    pub evidence: Vec<Source>,
    /// How much of the evidence came from the agent's pursuit of other goals.
    pub own_evidence: usize,
    /// The entities of the call that raised it.
    pub names: Vec<String>,
    pub base: f64,
    pub due: Option<Millis>,
    pub raised: Millis,
    pub expires: Millis,
    pub attempts: usize,
    pub next_attempt: Millis,
    pub progress: Progress,
    /// Why it was closed.
    pub ending: String,
    pub job: Option<Assignment>,
    /// The skills that its attempts have used.
    pub tried: Vec<u64>,
    pub tokens: u64,
    pub approved: bool,
    /// Why it is unlikely to succeed.
    pub doubt: String,
    /// The goals in whose pursuit it was raised, the oldest first.
    pub ancestors: Vec<String>,
    /// The beat at which it was last raised, attempted or closed.
    pub touched: u64,
}

impl Goal {
    pub(crate) fn new(kind: Kind, subject: &str, base: f64, text: String, why: String) -> Self {
        Self {
            id: 0,
            kind,
            owner: String::new(),
            subject: subject.to_owned(),
            text,
            why,
            evidence: Vec::new(),
            own_evidence: 0,
            names: Vec::new(),
            base,
            due: None,
            raised: 0,
            expires: 0,
            attempts: 0,
            next_attempt: 0,
            progress: Progress::Open,
            ending: String::new(),
            job: None,
            tried: Vec::new(),
            tokens: 0,
            approved: false,
            doubt: String::new(),
            ancestors: Vec::new(),
            touched: 0,
        }
    }

    pub(crate) fn study(kind: Kind, subject: &str, why: String) -> Self {
        let text = match kind {
            Kind::Learn => format!("Learn a skill for the job {subject}."),
            Kind::Replan => format!("Test the skills for the job {subject} again, and replace those that fail."),
            Kind::Research => format!("Find out by experiment what does the job {subject}."),
            _ => format!("Propose one change that makes jobs in {subject} go better."),
        };
        Self::new(kind, subject, 0.6, text, why)
    }

    /// Two goals of one label are the same goal.
    pub(crate) fn label(&self) -> String {
        let kind = if self.kind == Kind::Replan { &Kind::Learn } else { &self.kind };
        format!("{} {}", kind.name(), self.subject)
    }

    pub fn is_self_raised(&self) -> bool {
        self.kind != Kind::Assigned
    }

    pub fn priority(&self, now: Millis) -> f64 {
        let urgency = match self.due.map(|due| due.saturating_sub(now)) {
            Some(..0) => 1.0,
            Some(..=HOUR) => 0.9,
            Some(..=DAY) => 0.7,
            _ => 0.5,
        };
        let trouble = matches!(self.kind, Kind::Clarify | Kind::CheckOn { .. } | Kind::Custom { .. });
        tidy(0.5 * self.base + 0.3 * urgency + 0.2 * if trouble { 0.8 } else { 0.5 })
    }

    /// What must be recorded for it to count as achieved. A model's word never is.
    pub fn test(&self) -> String {
        let subject = Quoted(&self.subject);
        match &self.kind {
            _ if self.job.is_some() => "the job's check passed".to_owned(),
            Kind::Learn | Kind::Replan => "a skill passed its experiments".to_owned(),
            Kind::Research => "a prediction was tried".to_owned(),
            Kind::Improve | Kind::Repair => "a change passed its review".to_owned(),
            Kind::Assigned => "an attempt called tools and they worked".to_owned(),
            Kind::Clarify | Kind::Remind => "the person was told".to_owned(),
            Kind::CheckOn { tool } => format!("{tool} worked on {subject}"),
            Kind::Gather => "an attempt read something".to_owned(),
            Kind::Reread { predicate } => format!("the tools agree on the {predicate} of {subject}"),
            Kind::Custom { name } => format!("a later result did not set off {name}"),
        }
    }
}
