//! What the kernel answers.

use serde::{Deserialize, Serialize};
use sprout::Unmet;
use std::fmt;

/// Ordered by strictness.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    #[default]
    Allow,
    Hold,
    Refuse,
}

impl Ruling {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Hold => "hold",
            Self::Refuse => "refuse",
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The public verdict on one call. It is safe to show to the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(rename = "verdict")]
    pub ruling: Ruling,
    pub tool: String,
    pub unmet: Vec<Unmet>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// This id was already decided, so nothing was charged and the call must not run a second time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeat: bool,
    /// The number of the event that records it, in its conversation.
    #[serde(skip)]
    pub event: u64,
}

impl Verdict {
    pub fn is_allowed(&self) -> bool {
        self.ruling == Ruling::Allow
    }

    /// Tells a model, in words and as a record, that its call did not run and what it can do next.
    /// An allowed call needs this only when it was withheld with the rest of its turn.
    pub fn feedback(&self) -> String {
        let next = match self.ruling {
            Ruling::Allow => {
                return format!(
                    "The call to {} was not run, because another call of the same turn was not allowed. \
                     Nothing is wrong with it: make it again if it is still needed.",
                    self.tool
                );
            }
            Ruling::Hold => "It awaits a person's approval. Tell the user so, and do not say that it was done.",
            Ruling::Refuse => "Do not repeat it unchanged. Fix the cause, or tell the user that it was not done.",
        };
        let record = serde_json::to_string(self).unwrap_or_default();
        format!("The call to {} was not run. {} {next}\n{record}", self.tool, self.reasons())
    }

    /// The messages of the unmet rules, as running text.
    pub fn reasons(&self) -> String {
        let sentence = |unmet: &Unmet| match unmet.message.chars().next_back() {
            Some(last) if last.is_alphanumeric() || last == '`' => format!("{}.", unmet.message),
            _ => unmet.message.clone(),
        };
        self.unmet.iter().map(sentence).collect::<Vec<_>>().join(" ")
    }
}

/// The verdicts on calls that were proposed together.
#[derive(Debug, Clone, PartialEq)]
pub struct Turn {
    pub verdicts: Vec<Verdict>,
    /// Whether the calls may leave. Either all do or none does.
    pub released: bool,
}

impl Turn {
    pub fn strictest(&self) -> Ruling {
        self.verdicts.iter().map(|verdict| verdict.ruling).max().unwrap_or_default()
    }
}

/// Something that an unmet rule read. Operators see this; the model does not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saw {
    pub rule: String,
    /// Such as `customer`, `orders["#W1"]` or `spent`.
    pub name: String,
    /// `None` if there was no such entry.
    pub value: Option<String>,
    /// The event that wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<u64>,
}

/// Cuts text that is shown or kept only as an aid.
pub(crate) fn shorten(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}
