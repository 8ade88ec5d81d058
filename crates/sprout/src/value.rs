//! Run-time values. They are immutable to everyone but a sole owner, so a clone is a count.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rust_decimal::Decimal;

use crate::types::Scalar;
use crate::{Unmet, time};

/// A value of any type.
///
/// An absent `T?` is `Nil` and a present one is the `T` itself; likewise a `result[T]` is `Refused` or the `T`.
/// A set is a `Map` to `Nil`, `code` is its text, and `json` uses the variants that match its shape.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    /// Milliseconds since 1970, in UTC.
    Time(i64),
    /// Milliseconds.
    Span(i64),
    Dec(Decimal),
    Str(Arc<str>),
    /// A JSON number that no `dec` can hold, as normalised text.
    Number(Arc<str>),
    List(Arc<Vec<Value>>),
    Map(Arc<BTreeMap<Value, Value>>),
    /// Fields in the order of their declaration.
    Record(Arc<[Value]>),
    Refused(Arc<Vec<Unmet>>),
}

impl Value {
    pub fn text(text: &str) -> Value {
        Value::Str(text.into())
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List(Arc::new(items.into_iter().collect()))
    }

    pub fn map(entries: BTreeMap<Value, Value>) -> Value {
        Value::Map(Arc::new(entries))
    }

    pub fn set(items: impl IntoIterator<Item = Value>) -> Value {
        Value::map(items.into_iter().map(|item| (item, Value::Nil)).collect())
    }

    pub fn record(fields: impl IntoIterator<Item = Value>) -> Value {
        Value::Record(fields.into_iter().collect())
    }

    pub fn refused(unmet: Vec<Unmet>) -> Value {
        Value::Refused(Arc::new(unmet))
    }

    /// An element of `turn`.
    pub fn call(tool: &str, arguments: Value) -> Value {
        Value::record([Value::text(tool), arguments])
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub(crate) fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    /// A `dec`, or an `int` as one.
    pub fn as_dec(&self) -> Option<Decimal> {
        match self {
            Value::Dec(number) => Some(*number),
            Value::Int(number) => Some((*number).into()),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&BTreeMap<Value, Value>> {
        if let Value::Map(entries) = self { Some(entries) } else { None }
    }

    pub(crate) fn as_record(&self) -> Option<&[Value]> {
        if let Value::Record(fields) = self { Some(fields) } else { None }
    }

    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Value::Nil)
    }

    #[inline(always)]
    pub(crate) fn from_bits(bits: i64, kind: Scalar) -> Value {
        match kind {
            Scalar::Bool => Value::Bool(bits != 0),
            Scalar::Int => Value::Int(bits),
            Scalar::Time => Value::Time(bits),
            Scalar::Span => Value::Span(bits),
        }
    }

    #[inline(always)]
    pub(crate) fn bits(&self) -> Option<i64> {
        match self {
            Value::Int(bits) | Value::Time(bits) | Value::Span(bits) => Some(*bits),
            Value::Bool(truth) => Some(i64::from(*truth)),
            _ => None,
        }
    }

    /// The start of the value's text, for a message.
    pub(crate) fn excerpt(&self) -> String {
        excerpt(&self.to_string())
    }
}

pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 80;
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Value::Bool(truth)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Value::Int(number)
    }
}

impl From<Decimal> for Value {
    fn from(number: Decimal) -> Self {
        Value::Dec(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::text(text)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Value::Str(text.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Nil, Into::into)
    }
}

/// Text stands bare, and is quoted inside a collection, so that two values of one type never look alike.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Nil => f.write_str("none"),
            Value::Bool(truth) => write!(f, "{truth}"),
            Value::Int(number) => write!(f, "{number}"),
            Value::Time(millis) => f.write_str(&time::format_time(*millis)),
            Value::Span(millis) => f.write_str(&time::format_span(*millis)),
            Value::Dec(number) => write!(f, "{}", number.normalize()),
            Value::Str(text) | Value::Number(text) => f.write_str(text),
            Value::List(items) => f.debug_list().entries(items.iter().map(Nested)).finish(),
            Value::Map(entries) => f.debug_map().entries(entries.iter().map(|(k, v)| (Nested(k), Nested(v)))).finish(),
            Value::Record(fields) => f.debug_set().entries(fields.iter().map(Nested)).finish(),
            Value::Refused(unmet) => f.debug_list().entries(unmet.iter().map(|unmet| &unmet.message)).finish(),
        }
    }
}

struct Nested<'a>(&'a Value);

impl fmt::Debug for Nested<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Str(text) => write!(f, "{text:?}"),
            other => write!(f, "{other}"),
        }
    }
}
