//! A type as JSON Schema, for a model that is asked for a value of it.

use serde_json::{Map, Value as Json, json};

use crate::Type;

impl Type {
    pub fn schema(&self) -> Json {
        match self {
            Type::Nil => json!({"type": "null"}),
            Type::Bool => json!({"type": "boolean"}),
            Type::Int => json!({"type": "integer"}),
            Type::Dec => json!({"type": "number"}),
            Type::Str | Type::Code => json!({"type": "string"}),
            Type::Time => json!({"type": "string", "format": "date-time"}),
            Type::Span => json!({"type": "string", "pattern": "^[0-9]+(ms|s|m|h|d|w)$"}),
            Type::List(item) | Type::Set(item) => json!({"type": "array", "items": item.schema()}),
            Type::Map(entry) => json!({"type": "object", "additionalProperties": entry.1.schema()}),
            Type::Optional(inner) => json!({"anyOf": [inner.schema(), {"type": "null"}]}),
            Type::Result(inner) => object([("ok", &**inner)]),
            Type::Record(record) => object(record.fields.iter().map(|(name, ty)| (name.as_str(), ty))),
            Type::Json | Type::Generic(_) | Type::Unknown => json!({}),
        }
    }
}

/// Providers' strict modes want every field required and no other admitted.
fn object<'t>(fields: impl IntoIterator<Item = (&'t str, &'t Type)>) -> Json {
    let properties: Map<String, Json> = fields.into_iter().map(|(name, ty)| (name.to_owned(), ty.schema())).collect();
    let required: Vec<&String> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
