//! Reading JSON as a value of a given type.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{DecodeError, Keys, MAX_DEPTH, Reader, number};
use crate::vm::{ENTRY_BYTES, NODE_BYTES, SLOT_BYTES};
use crate::{RecordType, Type, Value, time};

type Decoded = Result<Value, DecodeError>;

impl Reader<'_> {
    pub(super) fn whole(&mut self, ty: &Type) -> Decoded {
        let value = self.typed(ty)?;
        self.finish().map(|()| value)
    }

    pub(crate) fn typed(&mut self, ty: &Type) -> Decoded {
        match (ty, self.peek()) {
            (Type::Str | Type::Code, b'"') => Ok(Value::text(&self.string()?)),
            (Type::Int | Type::Dec, b'-' | b'0'..=b'9') => match (self.exact_number()?, ty) {
                (Value::Int(number), Type::Dec) => Ok(Value::Dec(number.into())),
                (number @ Value::Int(_), _) | (number @ Value::Dec(_), Type::Dec) => Ok(number),
                (_, Type::Int) => Err(DecodeError::mismatch(ty, "a number that is not a whole one of 64 bits")),
                _ => Err(DecodeError::mismatch(ty, "a number of more than 28 digits")),
            },
            (Type::Bool, b't' | b'f') | (Type::Nil | Type::Optional(_), b'n') => Ok(self.word()?.into()),
            (Type::Time | Type::Span, b'"') => from_text(ty, &self.string()?),
            (Type::Optional(inner), _) => self.typed(inner),
            (Type::Json, _) => {
                let room = self.room;
                self.room = room.min(MAX_DEPTH);
                let value = self.any();
                self.room = room;
                value
            }
            (Type::List(item), b'[') => Ok(Value::List(Arc::new(self.items(item)?))),
            (Type::Set(item), b'[') => Ok(Value::set(self.items(item)?)),
            (Type::Map(entry), b'{') => self.entries(&entry.0, &entry.1),
            (Type::Record(record), b'{') => self.record(record),
            (Type::Result(inner), b'{') => self.result(inner),
            _ => Err(DecodeError::mismatch(ty, self.describe()?)),
        }
    }

    fn any(&mut self) -> Decoded {
        match self.peek() {
            b'"' => Ok(Value::text(&self.string()?)),
            b'-' | b'0'..=b'9' => self.exact_number(),
            b'[' => Ok(Value::List(Arc::new(self.items(&Type::Json)?))),
            b'{' => self.entries(&Type::Str, &Type::Json),
            _ => Ok(self.word()?.into()),
        }
    }

    fn exact_number(&mut self) -> Decoded {
        number::parse(self.number()?).ok_or_else(|| self.expected("a smaller exponent"))
    }

    fn items(&mut self, ty: &Type) -> Result<Vec<Value>, DecodeError> {
        let mut items = Vec::new();
        self.array(|reader| {
            // A list has a head, and room for four items at first.
            reader.allocate(if items.is_empty() { 6 * SLOT_BYTES } else { 2 * SLOT_BYTES })?;
            items.push(reader.typed(ty).map_err(|error| error.inside(&format!("[{}]", items.len())))?);
            Ok(())
        })?;
        Ok(items)
    }

    fn entries(&mut self, key_type: &Type, value_type: &Type) -> Decoded {
        let mut entries = BTreeMap::new();
        self.object(|reader, name| {
            reader.allocate(if entries.is_empty() { NODE_BYTES } else { ENTRY_BYTES })?;
            let key = from_text(key_type, &name).map_err(|error| error.in_field(&name))?;
            let value = reader.typed(value_type).map_err(|error| error.in_field(&name))?;
            entries.insert(key, value).map_or(Ok(()), |_| Err(DecodeError::DuplicateKey(crate::value::excerpt(&name))))
        })?;
        Ok(Value::map(entries))
    }

    fn record(&mut self, record: &RecordType) -> Decoded {
        self.allocate(record.fields.len() * SLOT_BYTES)?;
        let mut fields = vec![None; record.fields.len()];
        let mut keys = Keys::default();
        self.object(|reader, name| {
            match record.field(&name) {
                Some(at) => fields[at] = Some(reader.typed(&record.fields[at].1).map_err(|e| e.in_field(&name))?),
                None => reader.skip()?,
            }
            keys.note(name)
        })?;
        let mut given = record.fields.iter().zip(&fields);
        match given.find(|((_, ty), value)| value.is_none() && !ty.is_optional()) {
            Some(((name, ty), _)) => Err(DecodeError::mismatch(ty, "missing").in_field(name)),
            None => Ok(Value::record(fields.into_iter().map(Option::unwrap_or_default))),
        }
    }

    fn result(&mut self, inner: &Type) -> Decoded {
        let wrong =
            || DecodeError::mismatch(&Type::result(inner.clone()), "not an object with one of `ok` and `unmet`");
        let mut outcome = None;
        self.object(|reader, name| {
            let value = match &*name {
                "ok" => reader.typed(inner)?,
                "unmet" => {
                    let records = reader.typed(&Type::Json)?.to_json(&Type::Json);
                    Value::refused(serde_json::from_str(&records).map_err(|_| wrong())?)
                }
                _ => return Err(wrong()),
            };
            outcome.replace(value).map_or(Ok(()), |_| Err(wrong()))
        })?;
        outcome.ok_or_else(wrong)
    }
}

/// Reads a value that JSON holds in a string: a time, a span, or the key of a map.
fn from_text(ty: &Type, text: &str) -> Decoded {
    match ty {
        Type::Str => Ok(Value::text(text)),
        Type::Time => time::parse_time(text).map(Value::Time).ok_or("text that is not an RFC 3339 time or date"),
        Type::Span => time::parse_span(text).map(Value::Span).ok_or("text that is not a span such as `30s`"),
        _ => Value::decode(ty, text).map_err(|_| "other text"),
    }
    .map_err(|actual| DecodeError::mismatch(ty, actual))
}
