//! What a file says of the agent that it hosts: its settings, what its tools mean, and the jobs that it is given.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::{Entry, Place, Program, Tool, Type, Unmet};

/// The tool that `describe` takes for messages that need none.
pub(crate) const CHAT: &str = "chat";
/// The domain of a tool that is in no other.
const EVERY_OTHER: &str = "tools";

#[derive(Debug, Clone, Default)]
pub struct Conduct {
    pub instructions: String,
    pub settings: Vec<Setting>,
    /// Messages that ask for no tool.
    pub chat: Vec<String>,
    pub clauses: Vec<Clause>,
    pub implications: Vec<Implication>,
    pub watches: Vec<Watch>,
    pub jobs: Vec<Job>,
}

#[derive(Debug, Clone)]
pub struct Setting {
    pub name: String,
    pub value: SettingValue,
    pub at: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingValue {
    Switch(bool),
    Number(Decimal),
    /// Milliseconds.
    Span(i64),
}

impl SettingValue {
    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(float(number)) } else { None }
    }

    pub fn count(self) -> Option<usize> {
        if let Self::Number(number) = self { number.to_usize().filter(|_| number.is_integer()) } else { None }
    }

    pub fn span(self) -> Option<i64> {
        if let Self::Span(millis) = self { Some(millis) } else { None }
    }
}

/// By way of its text, which gives the nearest float.
pub(crate) fn float(number: Decimal) -> f64 {
    number.to_string().parse().unwrap_or_default()
}

/// Code that says what a call, or its result, means.
#[derive(Debug, Clone)]
pub struct Clause {
    pub kind: ClauseKind,
    pub at: Place,
    pub parts: Vec<Entry>,
    /// The type of its `result` parameter, if it has one.
    pub result: Option<Type>,
    /// Its tokens.
    pub spelling: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ClauseKind {
    /// Gives the list of what a call changes.
    Targets,
    /// Gives a subject and the value that its `predicate` must be believed to have.
    Requires { predicate: String },
    /// Gives whether the call did its job.
    Ensures,
    /// Gives a subject and a value.
    Believes { predicate: String, weight: f64, lasts: i64 },
    /// Gives whether something is amiss, and the goal that would put it right.
    Detector { name: String, times: usize, priority: f64, job: Option<String> },
}

impl ClauseKind {
    pub(crate) fn reads_result(&self) -> bool {
        !matches!(self, Self::Targets | Self::Requires { .. })
    }
}

/// Of any subject: if `from` holds, so does `to`. Each is a predicate and a value.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Implication {
    pub from: (String, String),
    pub to: (String, String),
    pub weight: f64,
}

/// A read that is made again and again.
#[derive(Debug, Clone)]
pub struct Watch {
    pub tool: String,
    /// A JSON object.
    pub arguments: String,
    /// Milliseconds.
    pub every: i64,
}

/// A kind of task whose success the operator's own code decides.
#[derive(Debug, Clone)]
pub struct Job {
    /// Its name and arguments.
    pub form: Tool,
    pub about: String,
    pub domain: String,
    /// The verb that tells whether it is done.
    pub done: String,
    /// The verb that sets a practice case up.
    pub prepare: Option<String>,
    /// The arguments of each case that experiments may use, as JSON objects.
    pub practice: Vec<String>,
}

impl Job {
    pub fn name(&self) -> &str {
        &self.form.name
    }

    /// Turns a JSON object into the arguments of a [`Task`](crate::Task), leaving out any that the job does not take.
    pub fn task_arguments(&self, object: &str) -> Result<String, Vec<Unmet>> {
        let arguments = Tool { open: true, ..self.form.clone() }.arguments(object)?;
        let each = arguments.values().iter().zip(&self.form.params).map(|(value, param)| value.to_json(&param.ty));
        Ok(format!("[{}]", each.collect::<Vec<_>>().join(",")))
    }

    /// As a verb's head has them.
    pub fn parameters(&self) -> String {
        crate::definition::listed(&self.form.params)
    }
}

impl Tool {
    /// The `domain` that lists it, or else what its name has before `.`, `/` or `__`.
    pub fn domain(&self) -> &str {
        let prefix = || [".", "/", "__"].iter().find_map(|mark| Some(self.name.split_once(mark)?.0));
        self.domain.as_deref().or_else(prefix).unwrap_or(EVERY_OTHER)
    }
}

impl Program {
    pub fn conduct(&self) -> &Conduct {
        &self.conduct
    }

    pub fn setting(&self, name: &str) -> Option<SettingValue> {
        self.conduct.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value)
    }

    pub fn job(&self, name: &str) -> Option<&Job> {
        self.conduct.jobs.iter().find(|job| job.name() == name)
    }

    /// The tools that the file names and that a model may call.
    pub fn own_tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools().iter().filter(|tool| !tool.hosted && tool.name != "*")
    }
}
