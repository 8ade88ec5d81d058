//! Declared tools, and a call's arguments checked against one.

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::json::{Keys, MAX_DEPTH, Reader};
use crate::value::excerpt;
use crate::{DecodeError, Fault, Gate, Place, Type, Unmet, Value};

/// The most parameters of a tool or function, and fields of a record.
pub(crate) const MAX_PARAMS: usize = 128;
/// The most problems reported for one call.
const MAX_PROBLEMS: usize = 32;

/// What an effect can do to the world, from harmless to harmful.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Polarity {
    #[default]
    Neutral,
    Constructive,
    Destructive,
}

impl fmt::Display for Polarity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Polarity::Neutral => "0",
            Polarity::Constructive => "+",
            Polarity::Destructive => "-",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Param {
    pub name: String,
    pub ty: Type,
}

/// A rule or handler as it applies to one tool.
#[derive(Debug, Clone)]
pub struct Bound {
    /// An index into the program's values, limits or handlers.
    pub index: usize,
    /// For each of the rule's parameters, the tool's slot. One past the tool's slots reads as `none`.
    pub(crate) slots: SmallVec<u8, 16>,
}

#[derive(Debug, Clone)]
pub struct Tool {
    /// `*` for the declaration that covers every other tool.
    pub name: String,
    pub at: Place,
    pub params: Vec<Param>,
    /// Whether it admits arguments that it does not declare.
    pub open: bool,
    pub returns: Type,
    pub polarity: Polarity,
    /// Whether Seamgate runs it itself, as it does the store's tools. Its result is always JSON.
    pub hosted: bool,
    pub atomic: bool,
    pub idempotent: bool,
    pub polls: bool,
    pub trusted: bool,
    /// The tool that compensates for this one. It is called with this one's arguments of the same names.
    pub undo: Option<String>,
    pub values: Vec<Bound>,
    pub limits: Vec<Bound>,
    pub on_allow: Vec<Bound>,
    pub on_result: Vec<Bound>,
    pub clauses: Vec<Bound>,
    /// Its description, then examples of messages that ask for it.
    pub about: Vec<String>,
    pub(crate) domain: Option<String>,
    /// The other party that answers it, whose claims are checked.
    pub peer: Option<String>,
    /// Whether one of its rules reads `arguments`.
    pub(crate) keeps_text: bool,
}

/// A call's arguments, in the order of its tool's parameters.
#[derive(Debug, Clone, Default)]
pub struct Arguments {
    slots: SmallVec<Value, 4>,
    whole: Option<Box<(String, OnceLock<Value>)>>,
}

impl Arguments {
    pub fn values(&self) -> &[Value] {
        &self.slots
    }

    /// Every argument as one `json`, decoded when a rule first asks.
    pub(crate) fn whole(&self) -> Result<Value, Fault> {
        let Some((text, decoded)) = self.whole.as_deref() else { return Err(crate::FaultKind::IllTyped.into()) };
        if let Some(value) = decoded.get() {
            return Ok(value.clone());
        }
        let value = Value::decode(&Type::Json, text).map_err(Fault::invalid)?;
        Ok(decoded.get_or_init(|| value).clone())
    }
}

impl Tool {
    pub(crate) fn new(name: &str, at: Place, params: Vec<Param>, returns: Type, polarity: Polarity) -> Tool {
        Tool {
            name: name.to_owned(),
            at,
            params,
            open: false,
            returns,
            polarity,
            hosted: false,
            atomic: false,
            idempotent: false,
            polls: false,
            trusted: false,
            undo: None,
            values: Vec::new(),
            limits: Vec::new(),
            on_allow: Vec::new(),
            on_result: Vec::new(),
            clauses: Vec::new(),
            about: Vec::new(),
            domain: None,
            peer: None,
            keeps_text: false,
        }
    }

    pub(crate) fn slot(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }

    /// Checks JSON text against the declaration in one pass, converting nothing, and reports every wrong argument.
    pub fn arguments(&self, json: &str) -> Result<Arguments, Vec<Unmet>> {
        let mut arguments = Arguments::default();
        let mut problems = Vec::new();
        if let Err(error) = self.read(json, &mut arguments.slots, &mut problems) {
            problems = vec![self.unmet(error)];
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        if self.keeps_text {
            arguments.whole = Some(Box::new((json.to_owned(), OnceLock::new())));
        }
        Ok(arguments)
    }

    fn read(&self, json: &str, slots: &mut SmallVec<Value, 4>, problems: &mut Vec<Unmet>) -> Result<(), DecodeError> {
        let mut reader = Reader::new(json, MAX_DEPTH);
        if reader.peek() != b'{' {
            let actual = reader.describe()?;
            problems.push(self.problem(format!("the arguments must be a JSON object, but are {actual}")));
            return Ok(());
        }
        slots.resize_with(self.params.len(), Value::default);
        let (mut given, mut others) = (0_u128, Keys::default());
        reader.object(|reader, name| {
            let Some(slot) = self.slot(&name) else {
                if !self.open && problems.len() < MAX_PROBLEMS {
                    problems.push(self.undeclared(&name));
                }
                return others.note(name).and_then(|()| reader.skip());
            };
            if given & 1 << slot != 0 {
                return Err(DecodeError::DuplicateKey(name.into_owned()));
            }
            given |= 1 << slot;
            let start = reader.clone();
            match reader.typed(&self.params[slot].ty) {
                Ok(value) => slots[slot] = value,
                Err(error @ DecodeError::Mismatch { .. }) => {
                    problems.push(self.unmet(error.in_field(&name)));
                    *reader = start;
                    reader.skip()?;
                }
                Err(error) => return Err(error),
            }
            Ok(())
        })?;
        for (slot, param) in self.params.iter().enumerate() {
            if given & 1 << slot == 0 && !param.ty.is_optional() {
                problems.push(self.unmet(DecodeError::mismatch(&param.ty, "missing").in_field(&param.name)));
            }
        }
        reader.finish()
    }

    #[cold]
    fn undeclared(&self, name: &str) -> Unmet {
        let unmet = self.problem(format!("`{}` is not an argument of this tool", excerpt(name)));
        unmet.suggest(name, self.params.iter().map(|param| param.name.as_str()))
    }

    #[cold]
    fn unmet(&self, error: DecodeError) -> Unmet {
        let unmet = self.problem(error.to_string());
        match error {
            DecodeError::Mismatch { expected, actual, .. } => unmet.mismatch(expected, actual),
            _ => unmet,
        }
    }

    fn problem(&self, message: String) -> Unmet {
        Unmet::new(Gate::Arguments, &self.name, message).at(self.at.clone())
    }
}
