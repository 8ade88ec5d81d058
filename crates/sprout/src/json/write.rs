//! Typed values as JSON text, and as `json` values.

use super::{DecodeError, MAX_DEPTH, number};
use crate::{Type, Value};

/// The text as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

pub(super) fn write(out: &mut String, value: &Value, ty: &Type) {
    match (value, ty.required()) {
        (Value::Nil, _) if ty.is_optional() => out.push_str("null"),
        (Value::Refused(unmet), _) => {
            out.push_str("{\"unmet\":");
            out.push_str(&serde_json::to_string(unmet).unwrap_or_default());
            out.push('}');
        }
        (_, Type::Result(inner)) => object(out, [("ok", value, &**inner)]),
        (Value::Nil, _) => out.push_str("null"),
        (Value::Bool(_) | Value::Int(_) | Value::Dec(_) | Value::Number(_), _) => out.push_str(&value.to_string()),
        (Value::Str(text), _) => out.push_str(&quote(text)),
        (Value::Time(_) | Value::Span(_), _) => out.push_str(&quote(&value.to_string())),
        (Value::List(items), ty) => array(out, items.iter(), element(ty)),
        (Value::Map(entries), Type::Set(item)) => array(out, entries.keys(), item),
        (Value::Map(entries), ty) => object(out, entries.iter().map(|(k, v)| (k.to_string(), v, element(ty)))),
        (Value::Record(values), Type::Record(record)) => {
            object(out, record.fields.iter().zip(values.iter()).map(|((name, ty), value)| (name, value, ty)));
        }
        (Value::Record(values), _) => array(out, values.iter(), &Type::Json),
    }
}

/// The type of what a list or map holds.
fn element(ty: &Type) -> &Type {
    match ty {
        Type::List(item) => item,
        Type::Map(entry) => &entry.1,
        _ => &Type::Json,
    }
}

fn array<'a>(out: &mut String, items: impl Iterator<Item = &'a Value>, ty: &Type) {
    out.push('[');
    for (at, item) in items.enumerate() {
        out.push_str(if at > 0 { "," } else { "" });
        write(out, item, ty);
    }
    out.push(']');
}

fn object<'a>(out: &mut String, members: impl IntoIterator<Item = (impl AsRef<str>, &'a Value, &'a Type)>) {
    out.push('{');
    for (at, (name, value, ty)) in members.into_iter().enumerate() {
        out.push_str(if at > 0 { "," } else { "" });
        out.push_str(&quote(name.as_ref()));
        out.push(':');
        write(out, value, ty);
    }
    out.push('}');
}

/// The value as a `json`. Every nested `json` is built here or by the reader, so none is deeper than [`MAX_DEPTH`].
pub(crate) fn to_json_value(value: &Value, ty: &Type) -> Result<Value, DecodeError> {
    match (value, ty.required()) {
        (_, Type::Json | Type::Nil | Type::Bool | Type::Int | Type::Str | Type::Code) => Ok(value.clone()),
        (Value::Dec(number), Type::Dec) => Ok(number::from_dec(*number)),
        _ => super::Reader::new(&value.to_json(ty), MAX_DEPTH).typed(&Type::Json),
    }
}
