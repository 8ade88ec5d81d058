//! Why a run stopped short of a value.

use std::fmt;

use crate::{Gate, Place, Unmet};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("the number is too large to hold exactly")]
    Overflow,
    #[error("division by zero")]
    DivisionByZero,
    #[error("the map has no key `{0}`")]
    MissingKey(String),
    #[error("index {index} is outside a list of {length}")]
    OutOfRange { index: i64, length: usize },
    #[error("the code ran out of fuel")]
    Fuel,
    #[error("calls nest more than 1,000 deep")]
    Depth,
    #[error("the code needs more memory than it may use")]
    Memory,
    /// A library function was given something that it cannot work with, or the code called `fail`.
    #[error("{0}")]
    Invalid(String),
    /// `must` met a refusal.
    #[error("{}", .0.iter().map(|unmet| unmet.message.as_str()).collect::<Vec<_>>().join("; "))]
    Refused(Vec<Unmet>),
    #[error("{0}")]
    Host(String),
    #[error("a value from outside does not have its declared type")]
    IllTyped,
}

/// A fault and its place. It is one pointer wide, so that the VM's results stay in registers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault(Box<(FaultKind, Option<Place>)>);

impl Fault {
    /// Lets a host abort a run.
    pub fn host(message: impl Into<String>) -> Self {
        FaultKind::Host(message.into()).into()
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        FaultKind::Invalid(message.to_string()).into()
    }

    pub fn kind(&self) -> &FaultKind {
        &self.0.0
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.1.as_ref()
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.1.get_or_insert(place);
        self
    }

    /// The refusal that this fault amounts to.
    pub(crate) fn into_unmet(self) -> Vec<Unmet> {
        let (kind, at) = *self.0;
        let rule = match kind {
            FaultKind::Refused(unmet) => return unmet,
            FaultKind::Overflow => "overflow",
            FaultKind::DivisionByZero => "division-by-zero",
            FaultKind::MissingKey(_) => "missing-key",
            FaultKind::OutOfRange { .. } => "out-of-range",
            FaultKind::Fuel => "fuel",
            FaultKind::Depth => "depth",
            FaultKind::Memory => "memory",
            FaultKind::Invalid(_) => "invalid",
            FaultKind::Host(_) | FaultKind::IllTyped => "host",
        };
        vec![Unmet { at, ..Unmet::new(Gate::Fault, rule, kind.to_string()) }]
    }
}

impl From<FaultKind> for Fault {
    #[cold]
    #[inline(never)]
    fn from(kind: FaultKind) -> Self {
        Self(Box::new((kind, None)))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

impl std::error::Error for Fault {}

/// Turns an absent value into a fault, building the fault only when it is needed.
pub(crate) trait OrFault<T> {
    fn or_overflow(self) -> Result<T, Fault>;
    fn or_ill_typed(self) -> Result<T, Fault>;
}

impl<T> OrFault<T> for Option<T> {
    #[inline(always)]
    fn or_overflow(self) -> Result<T, Fault> {
        self.ok_or_else(|| FaultKind::Overflow.into())
    }

    #[inline(always)]
    fn or_ill_typed(self) -> Result<T, Fault> {
        self.ok_or_else(|| FaultKind::IllTyped.into())
    }
}
