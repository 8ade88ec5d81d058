//! The one record of a refusal, shared by the checker and the kernel.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::source::{Place, Span};

/// The check that was not passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    Stop,
    Declared,
    Arguments,
    Value,
    Limit,
    Fault,
    Loop,
    Regulation,
    Grammar,
    Name,
    Type,
    Polarity,
    Checkpoint,
    Lock,
    Proof,
}

impl Gate {
    pub fn as_str(self) -> &'static str {
        match self {
            Gate::Stop => "stop",
            Gate::Declared => "declared",
            Gate::Arguments => "arguments",
            Gate::Value => "value",
            Gate::Limit => "limit",
            Gate::Fault => "fault",
            Gate::Loop => "loop",
            Gate::Regulation => "regulation",
            Gate::Grammar => "grammar",
            Gate::Name => "name",
            Gate::Type => "type",
            Gate::Polarity => "polarity",
            Gate::Checkpoint => "checkpoint",
            Gate::Lock => "lock",
            Gate::Proof => "proof",
        }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// An obligation that was not met, with what the next attempt needs to know.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unmet {
    pub gate: Gate,
    pub rule: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Unmet {
    pub fn new(gate: Gate, rule: impl Into<String>, message: impl Into<String>) -> Self {
        let (rule, message) = (rule.into(), message.into());
        Self { gate, rule, message, at: None, expected: None, actual: None, declared: None, derived: None, help: None }
    }

    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { at: Some(place), ..self }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    #[must_use]
    pub fn mismatch(self, expected: impl ToString, actual: impl ToString) -> Self {
        Self { expected: Some(expected.to_string()), actual: Some(actual.to_string()), ..self }
    }

    #[must_use]
    pub fn understated(self, declared: impl ToString, derived: impl ToString) -> Self {
        Self { declared: Some(declared.to_string()), derived: Some(derived.to_string()), ..self }
    }

    /// Adds "did you mean" help if one of `known` is close to `name`.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LONGEST_NAME: usize = 64;
        const MOST_COMPARED: usize = 2000;
        if name.len() > LONGEST_NAME {
            return self;
        }
        let fold = |text: &str| text.to_lowercase().replace('_', "-");
        let (folded, tolerance) = (fold(name), name.chars().count().div_ceil(3));
        let candidates =
            known.into_iter().take(MOST_COMPARED).filter(|known| *known != name && known.len() <= LONGEST_NAME);
        match candidates.map(|known| (strsim::osa_distance(&folded, &fold(known)), known)).min() {
            Some((distance, known)) if distance <= tolerance && distance < name.len() => {
                self.help(format!("did you mean `{known}`?"))
            }
            _ => self,
        }
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.at {
            write!(f, "{place}: ")?;
        }
        write!(f, "{} ({} {})", self.message, self.gate, self.rule)
    }
}

/// An unmet record whose place is still a span.
#[derive(Debug, Clone)]
pub struct Problem {
    pub span: Span,
    pub unmet: Box<Unmet>,
}

impl Problem {
    pub(crate) fn new(span: Span, unmet: Unmet) -> Self {
        Self { span, unmet: Box::new(unmet) }
    }
}
