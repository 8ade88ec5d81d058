//! JSON to typed values and back. Numbers go from their text to `int` or `dec`, never through a float,
//! and a repeated key is an error, because two readers may disagree on which one counts.

mod decode;
pub(crate) mod number;
mod reader;
mod schema;
mod write;

pub(crate) use reader::{Keys, Reader};
pub(crate) use write::{quote, to_json_value};

use crate::value::excerpt;
use crate::{Budget, Fault, FaultKind, Type, Value};

/// How deeply a `json` value, or a call's arguments, may nest.
pub(crate) const MAX_DEPTH: usize = 64;

/// A `json` inside a list or record has its full depth, so whatever `to_json` writes can be read back.
const DECODED_DEPTH: usize = 2 * MAX_DEPTH;
/// The most memory that the lists, maps and records read from one text may take.
const MAX_DECODED_BYTES: usize = 512 << 20;

/// Why JSON text is not a value of the wanted type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("invalid JSON at byte {offset}: expected {expected}")]
    Syntax { offset: usize, expected: &'static str },
    #[error("the key `{0}` appears twice in one object")]
    DuplicateKey(String),
    #[error("the JSON nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the JSON holds too many values")]
    TooLarge,
    #[error("{} must be {expected}, but is {actual}", subject(path))]
    Mismatch { path: String, expected: String, actual: String },
}

fn subject(path: &str) -> String {
    if path.is_empty() { "the value".to_owned() } else { format!("`{}`", path.trim_start_matches('.')) }
}

impl DecodeError {
    pub(crate) fn mismatch(expected: &Type, actual: &str) -> Self {
        DecodeError::Mismatch { path: String::new(), expected: expected.to_string(), actual: actual.to_owned() }
    }

    pub(crate) fn in_field(self, name: &str) -> Self {
        self.inside(&format!(".{}", excerpt(name)))
    }

    fn inside(mut self, step: &str) -> Self {
        if let DecodeError::Mismatch { path, .. } = &mut self {
            path.insert_str(0, step);
        }
        self
    }
}

impl Value {
    /// Reads JSON text as a value of type `ty`. A record ignores fields that it does not name.
    pub fn decode(ty: &Type, json: &str) -> Result<Value, DecodeError> {
        Reader::new(json, DECODED_DEPTH).whole(ty)
    }

    /// The same, faulting as soon as the value outgrows the run's memory.
    pub(crate) fn decode_within(
        ty: &Type,
        json: &str,
        meter: &mut Budget,
    ) -> Result<Result<Value, DecodeError>, Fault> {
        let (mut reader, memory) = (Reader::new(json, DECODED_DEPTH), usize::try_from(meter.memory).unwrap_or(0));
        reader.memory = memory;
        match reader.whole(ty) {
            Err(DecodeError::TooLarge) => Err(FaultKind::Memory.into()),
            decoded => meter.allocate(memory - reader.memory).map(|()| decoded),
        }
    }

    /// Writes the value as JSON text that [`Value::decode`] reads back. Equal values give equal text.
    pub fn to_json(&self, ty: &Type) -> String {
        let mut out = Vec::with_capacity(64);
        write::write(&mut out, self, ty);
        String::from_utf8(out).unwrap_or_default()
    }
}

/// The one spelling of a JSON value: no spaces, keys sorted, numbers exact and normalised.
pub fn canonical_json(text: &str) -> Result<String, DecodeError> {
    Ok(Value::decode(&Type::Json, text)?.to_json(&Type::Json))
}
