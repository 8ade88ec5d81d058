//! The narrowest Sprout type that fits a schema, or every JSON value seen so far.

use serde_json::Value;
use std::collections::BTreeMap;

/// An object with more keys than this is a table, not a record.
const MOST_FIELDS: usize = 64;
const DEEPEST: usize = 5;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Shape {
    pub(super) kind: Kind,
    /// It may be null or absent.
    pub(super) optional: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Unseen,
    Bool,
    Int,
    Dec,
    Str,
    List(Box<Shape>),
    Table(Box<Shape>),
    Record(BTreeMap<String, Shape>),
    Json,
}

impl From<Kind> for Shape {
    fn from(kind: Kind) -> Self {
        Self { kind, optional: false }
    }
}

impl Shape {
    pub(super) fn of_value(value: &Value) -> Self {
        Self::of_nested(value, 0)
    }

    fn of_nested(value: &Value, depth: usize) -> Self {
        let inner = |value| Self::of_nested(value, depth + 1);
        Self::from(match value {
            Value::Null => return Self { kind: Kind::Unseen, optional: true },
            Value::Bool(_) => Kind::Bool,
            // A whole number in a sample does not promise that the next one is whole.
            Value::Number(_) => Kind::Dec,
            Value::String(_) => Kind::Str,
            _ if depth > DEEPEST => Kind::Json,
            Value::Array(items) => Kind::List(joined(items.iter().map(inner))),
            Value::Object(fields) => record(fields.iter().map(|(name, value)| (name.clone(), inner(value))).collect()),
        })
    }

    /// Whatever needs more than `type`, `items`, `properties` and a reference to a scalar to describe is `json`.
    pub(super) fn of_schema(schema: &Value) -> Self {
        Self::of_nested_schema(schema, schema, 0)
    }

    fn of_nested_schema(schema: &Value, root: &Value, depth: usize) -> Self {
        let schema = referred(schema, root);
        let inner = |schema| Self::of_nested_schema(schema, root, depth + 1);
        let named = |name: &Value| match name.as_str() {
            Some("null") => Self { kind: Kind::Unseen, optional: true },
            Some("boolean") => Kind::Bool.into(),
            Some("integer") => Kind::Int.into(),
            Some("number") => Kind::Dec.into(),
            Some("string") => Kind::Str.into(),
            Some("array") if schema.get("prefixItems").is_none() => {
                Kind::List(Box::new(inner(&schema["items"]))).into()
            }
            Some("object") => schema["properties"]
                .as_object()
                .map_or(Kind::Json, |properties| {
                    let required =
                        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
                    let field = |name, Self { kind, optional }| Self { kind, optional: optional || !required(name) };
                    Kind::Record(
                        properties.iter().map(|(name, schema)| (name.clone(), field(name, inner(schema)))).collect(),
                    )
                })
                .into(),
            _ => Kind::Json.into(),
        };
        let shape = match (&schema["type"], schema["anyOf"].as_array().or(schema["oneOf"].as_array())) {
            _ if depth > DEEPEST => Kind::Json.into(),
            (Value::Array(names), _) => *joined(names.iter().map(named)),
            (Value::Null, Some(choices)) => *joined(choices.iter().map(inner)),
            (Value::Null, None) if schema["properties"].is_object() => named(&"object".into()),
            (name, _) => named(name),
        };
        Self { optional: shape.optional || schema["nullable"] == true, ..shape }
    }

    pub(super) fn join(self, other: Self) -> Self {
        let kind = match (self.kind, other.kind) {
            (Kind::Unseen, kind) | (kind, Kind::Unseen) => kind,
            (Kind::Int, Kind::Dec) | (Kind::Dec, Kind::Int) => Kind::Dec,
            (Kind::List(one), Kind::List(other)) => Kind::List(Box::new(one.join(*other))),
            (Kind::Table(one), Kind::Table(other)) => Kind::Table(Box::new(one.join(*other))),
            (Kind::Table(entry), Kind::Record(fields)) | (Kind::Record(fields), Kind::Table(entry)) => {
                Kind::Table(joined(fields.into_values().chain([*entry])))
            }
            (Kind::Record(one), Kind::Record(other)) => record(join_fields(one, other)),
            (one, other) if one == other => one,
            _ => Kind::Json,
        };
        Self { kind, optional: self.optional || other.optional }
    }
}

/// What a `$ref` points to, which is how Pydantic writes an enum. Only a scalar is followed, since it cannot recur.
pub(super) fn referred<'s>(schema: &'s Value, root: &'s Value) -> &'s Value {
    let target = schema["$ref"].as_str().and_then(|place| root.pointer(place.strip_prefix('#')?));
    let is_scalar =
        |target: &&Value| matches!(target["type"].as_str(), Some("string" | "integer" | "number" | "boolean"));
    target.filter(is_scalar).unwrap_or(schema)
}

fn joined(shapes: impl Iterator<Item = Shape>) -> Box<Shape> {
    Box::new(shapes.fold(Shape::default(), Shape::join))
}

/// Keys such as `credit_card_4196779` are data, so their object is a table.
fn record(fields: BTreeMap<String, Shape>) -> Kind {
    let is_data = |key: &String| key.bytes().filter(u8::is_ascii_digit).count() > 3;
    if fields.len() > MOST_FIELDS || fields.keys().any(is_data) {
        Kind::Table(joined(fields.into_values()))
    } else {
        Kind::Record(fields)
    }
}

fn join_fields(mut one: BTreeMap<String, Shape>, other: BTreeMap<String, Shape>) -> BTreeMap<String, Shape> {
    one.iter_mut().for_each(|(name, shape)| shape.optional |= !other.contains_key(name));
    for (name, shape) in other {
        let earlier = one.remove(&name).unwrap_or(Shape { kind: Kind::Unseen, optional: true });
        one.insert(name, earlier.join(shape));
    }
    one
}
