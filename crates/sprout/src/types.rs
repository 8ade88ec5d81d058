//! Sprout's types. Records cannot contain themselves, so a type is a finite tree and bounds its values' depth.

use std::fmt;
use std::sync::{Arc, LazyLock};

/// How deeply types may nest, records included.
pub(crate) const MAX_TYPE_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Type {
    Nil,
    Bool,
    Int,
    Dec,
    Str,
    Time,
    Span,
    Json,
    Code,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<(Type, Type)>),
    Optional(Arc<Type>),
    Result(Arc<Type>),
    Record(Arc<RecordType>),
    /// A parameter of a built-in's signature. No checked program holds one.
    #[doc(hidden)]
    Generic(char),
    /// The type of something already reported as wrong. No checked program holds one.
    #[doc(hidden)]
    Unknown,
}

#[derive(Debug, Eq)]
pub struct RecordType {
    pub name: String,
    pub fields: Vec<(String, Type)>,
    depth: usize,
    size: usize,
    longest_field: usize,
    is_declared: bool,
}

/// A program declares one record of each name, which may hide a built-in one.
impl PartialEq for RecordType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.is_declared == other.is_declared
    }
}

impl RecordType {
    pub(crate) fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|(field, _)| field == name)
    }
}

/// The types whose values live in untagged registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int,
    Time,
    Span,
}

/// An element of `turn`.
pub(crate) static CALL: LazyLock<Type> =
    LazyLock::new(|| Type::record("Call", vec![("tool".into(), Type::Str), ("arguments".into(), Type::Json)]));

/// What `task( … )` gives.
pub(crate) static TASK: LazyLock<Type> = LazyLock::new(|| {
    let fields = [("verb", Type::Str), ("arguments", Type::Str), ("enacted", Type::Bool)];
    Type::record("Task", fields.map(|(name, ty)| (name.to_owned(), ty)).into())
});

/// An element of `unmet(r)`.
pub(crate) static UNMET: LazyLock<Type> = LazyLock::new(|| {
    let always = ["gate", "rule", "message"].map(|name| (name.to_owned(), Type::Str));
    let sometimes = ["at", "expected", "actual", "declared", "derived", "help"];
    let sometimes = sometimes.map(|name| (name.to_owned(), Type::optional(Type::Str)));
    Type::record("Unmet", always.into_iter().chain(sometimes).collect())
});

impl Type {
    pub fn list(item: Type) -> Type {
        Type::List(Arc::new(item))
    }

    pub fn set(item: Type) -> Type {
        Type::Set(Arc::new(item))
    }

    pub fn map(key: Type, value: Type) -> Type {
        Type::Map(Arc::new((key, value)))
    }

    /// `T?`. There is one way to be absent, so `T??` is `T?`.
    pub fn optional(inner: Type) -> Type {
        match inner {
            Type::Optional(_) | Type::Unknown => inner,
            _ => Type::Optional(Arc::new(inner)),
        }
    }

    /// `result[T]`. There is one way to be refused, so results do not nest.
    pub fn result(inner: Type) -> Type {
        if matches!(inner, Type::Result(_)) { inner } else { Type::Result(Arc::new(inner)) }
    }

    /// A record that every program knows.
    pub(crate) fn record(name: &str, fields: Vec<(String, Type)>) -> Type {
        Self::any_record(name, fields, false)
    }

    pub(crate) fn declared_record(name: &str, fields: Vec<(String, Type)>) -> Type {
        Self::any_record(name, fields, true)
    }

    fn any_record(name: &str, fields: Vec<(String, Type)>, is_declared: bool) -> Type {
        let depth = 1 + fields.iter().map(|(_, ty)| ty.depth()).max().unwrap_or(0);
        let size = 1 + fields.iter().map(|(_, ty)| ty.size()).sum::<usize>();
        let longest_field = fields.iter().map(|(name, ty)| name.len().max(ty.longest_field())).max().unwrap_or(0);
        Type::Record(Arc::new(RecordType { name: name.to_owned(), fields, depth, size, longest_field, is_declared }))
    }

    /// The type that the language itself calls `name[arguments]`.
    pub(crate) fn built_in(name: &str, arguments: &[Type]) -> Option<Type> {
        Some(match (name, arguments) {
            ("nil", []) => Type::Nil,
            ("bool", []) => Type::Bool,
            ("int", []) => Type::Int,
            ("dec", []) => Type::Dec,
            ("str", []) => Type::Str,
            ("time", []) => Type::Time,
            ("span", []) => Type::Span,
            ("json", []) => Type::Json,
            ("code", []) => Type::Code,
            ("list", [item]) => Type::list(item.clone()),
            ("set", [item]) => Type::set(item.clone()),
            ("map", [key, value]) => Type::map(key.clone(), value.clone()),
            ("result", [inner]) => Type::result(inner.clone()),
            _ => return None,
        })
    }

    /// How many parts it has with every record written out.
    pub(crate) fn size(&self) -> usize {
        match self {
            Type::List(inner) | Type::Set(inner) | Type::Optional(inner) | Type::Result(inner) => 1 + inner.size(),
            Type::Map(entry) => 1 + entry.0.size() + entry.1.size(),
            Type::Record(record) => record.size,
            _ => 1,
        }
    }

    /// The bytes in the longest name of any field in it.
    pub(crate) fn longest_field(&self) -> usize {
        match self {
            Type::List(inner) | Type::Optional(inner) | Type::Result(inner) => inner.longest_field(),
            Type::Map(entry) => entry.1.longest_field(),
            Type::Record(record) => record.longest_field,
            _ => 0,
        }
    }

    /// The key and value types of a map. A set is a map to `nil`.
    pub fn as_map(&self) -> Option<(&Type, &Type)> {
        match self {
            Type::Map(entry) => Some((&entry.0, &entry.1)),
            Type::Set(item) => Some((item, &Type::Nil)),
            _ => None,
        }
    }

    /// `T` for `T?`, and otherwise the type itself.
    pub fn required(&self) -> &Type {
        match self {
            Type::Optional(inner) => inner,
            other => other,
        }
    }

    pub fn is_optional(&self) -> bool {
        matches!(self, Type::Optional(_))
    }

    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self {
            Type::Bool => Some(Scalar::Bool),
            Type::Int => Some(Scalar::Int),
            Type::Time => Some(Scalar::Time),
            Type::Span => Some(Scalar::Span),
            _ => None,
        }
    }

    /// Whether `<` applies.
    pub(crate) fn is_ordered(&self) -> bool {
        matches!(self, Type::Int | Type::Dec | Type::Str | Type::Time | Type::Span | Type::Unknown)
    }

    /// Whether it can key a map or be in a set.
    pub(crate) fn is_key(&self) -> bool {
        self.is_ordered() || matches!(self, Type::Bool | Type::Generic(_))
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Type::List(inner) | Type::Set(inner) | Type::Optional(inner) | Type::Result(inner) => 1 + inner.depth(),
            Type::Map(entry) => 1 + entry.0.depth().max(entry.1.depth()),
            Type::Record(record) => record.depth,
            _ => 0,
        }
    }

    /// Equality that forgives whatever was already reported.
    pub(crate) fn agrees(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Unknown, _) | (_, Type::Unknown) => true,
            (Type::List(a), Type::List(b))
            | (Type::Set(a), Type::Set(b))
            | (Type::Optional(a), Type::Optional(b))
            | (Type::Result(a), Type::Result(b)) => a.agrees(b),
            (Type::Map(a), Type::Map(b)) => a.0.agrees(&b.0) && a.1.agrees(&b.1),
            _ => self == other,
        }
    }

    /// Whether a value of this type may stand where `place` is declared.
    pub(crate) fn fits(&self, place: &Type) -> bool {
        self.agrees(place) || self.agrees(place.required())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Nil => f.write_str("nil"),
            Type::Bool => f.write_str("bool"),
            Type::Int => f.write_str("int"),
            Type::Dec => f.write_str("dec"),
            Type::Str => f.write_str("str"),
            Type::Time => f.write_str("time"),
            Type::Span => f.write_str("span"),
            Type::Json => f.write_str("json"),
            Type::Code => f.write_str("code"),
            Type::List(item) => write!(f, "list[{item}]"),
            Type::Set(item) => write!(f, "set[{item}]"),
            Type::Map(entry) => write!(f, "map[{}, {}]", entry.0, entry.1),
            Type::Optional(inner) => write!(f, "{inner}?"),
            Type::Result(inner) => write!(f, "result[{inner}]"),
            Type::Record(record) => f.write_str(&record.name),
            Type::Generic(name) => write!(f, "{name}"),
            Type::Unknown => f.write_str("_"),
        }
    }
}
