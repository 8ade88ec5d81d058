//! Typed values as JSON text, and as `json` values.

use super::{DecodeError, MAX_DEPTH, number};
use crate::{Type, Value};

/// The text as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

pub(super) fn write(out: &mut Vec<u8>, value: &Value, ty: &Type) {
    match (value, ty.required()) {
        (Value::Nil, _) if ty.is_optional() => out.extend(b"null"),
        (Value::Refused(unmet), _) => {
            out.extend(b"{\"unmet\":");
            serialise(out, unmet);
            out.push(b'}');
        }
        (_, Type::Result(inner)) => object(out, [("ok", value, &**inner)]),
        (Value::Nil, _) => out.extend(b"null"),
        (Value::Bool(_) | Value::Int(_) | Value::Dec(_) | Value::Number(_), _) => out.extend(value.to_string().bytes()),
        (Value::Str(text), _) => serialise(out, &**text),
        (Value::Time(_) | Value::Span(_), _) => serialise(out, value.to_string()),
        (Value::List(items), ty) => array(out, items.iter(), element(ty)),
        (Value::Map(entries), Type::Set(item)) => array(out, entries.keys(), item),
        (Value::Map(entries), ty) => object(out, entries.iter().map(|(k, v)| (k.to_string(), v, element(ty)))),
        (Value::Record(values), Type::Record(record)) => {
            object(out, record.fields.iter().zip(values.iter()).map(|((name, ty), value)| (name, value, ty)));
        }
        (Value::Record(values), _) => array(out, values.iter(), &Type::Json),
    }
}

fn serialise(out: &mut Vec<u8>, value: impl serde::Serialize) {
    let _memory_cannot_fail = serde_json::to_writer(out, &value);
}

/// The type of what a list or map holds.
fn element(ty: &Type) -> &Type {
    match ty {
        Type::List(item) => item,
        Type::Map(entry) => &entry.1,
        _ => &Type::Json,
    }
}

fn array<'a>(out: &mut Vec<u8>, items: impl Iterator<Item = &'a Value>, ty: &Type) {
    out.push(b'[');
    for (at, item) in items.enumerate() {
        out.extend((at > 0).then_some(b','));
        write(out, item, ty);
    }
    out.push(b']');
}

fn object<'a>(out: &mut Vec<u8>, members: impl IntoIterator<Item = (impl AsRef<str>, &'a Value, &'a Type)>) {
    out.push(b'{');
    for (at, (name, value, ty)) in members.into_iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        serialise(out, name.as_ref());
        out.push(b':');
        write(out, value, ty);
    }
    out.push(b'}');
}

/// The value as a `json`. Every nested `json` is built here or by the reader, so none is deeper than [`MAX_DEPTH`].
pub(crate) fn to_json_value(value: &Value, ty: &Type) -> Result<Value, DecodeError> {
    match (value, ty.required()) {
        (_, Type::Json | Type::Nil | Type::Bool | Type::Int | Type::Str | Type::Code) => Ok(value.clone()),
        (Value::Dec(number), Type::Dec) => Ok(number::from_dec(*number)),
        _ => super::Reader::new(&value.to_json(ty), MAX_DEPTH).typed(&Type::Json),
    }
}
