//! The JSON Schema that a request gave for a tool.

use crate::input::Call;
use crate::verdict::shorten;
use serde_json::Value;
use sprout::{Gate, Tool, Unmet};
use std::sync::Arc;

const MOST_ERRORS: usize = 8;
const MESSAGE_BYTES: usize = 300;

/// What the model was told about the tool that it called.
#[derive(Clone, Default)]
pub enum Offer {
    /// The door has no schema for it.
    #[default]
    Unknown,
    /// The request lists its tools, and this is not among them.
    Absent,
    Schema(Arc<Schema>),
}

impl Offer {
    /// Its form in a decision's record: no JSON Schema is empty or `null`.
    pub(crate) fn as_text(&self) -> &str {
        match self {
            Self::Unknown => "",
            Self::Absent => "null",
            Self::Schema(schema) => &schema.text,
        }
    }

    /// Reads the form in a decision's record. `compile` lets the caller keep compiled schemas.
    pub fn from_text(text: &str, compile: impl FnOnce(&str) -> Arc<Schema>) -> Self {
        match text {
            "" => Self::Unknown,
            "null" => Self::Absent,
            schema => Self::Schema(compile(schema)),
        }
    }
}

/// A call, with what the request said of its tool.
#[derive(Clone)]
pub struct Proposal {
    pub call: Call,
    pub offer: Offer,
}

impl From<Call> for Proposal {
    fn from(call: Call) -> Self {
        Self { call, offer: Offer::Unknown }
    }
}

pub struct Schema {
    text: String,
    compiled: Result<Compiled, String>,
}

struct Compiled {
    validator: jsonschema::Validator,
    /// `None` if the schema does not list all its arguments at the top.
    properties: Option<Vec<String>>,
}

impl Schema {
    /// A schema that does not compile refuses every call: unchecked is never passed.
    pub fn compile(text: &str) -> Self {
        Self { text: text.to_owned(), compiled: compile(text) }
    }

    pub(crate) fn check(&self, tool: &Tool, call: &Call) -> Vec<Unmet> {
        let unmet = |message: String| Unmet::new(Gate::Arguments, "schema", shorten(message, MESSAGE_BYTES));
        let Compiled { validator, properties } = match &self.compiled {
            Ok(compiled) => compiled,
            Err(cause) => return vec![unmet(format!("The request's schema for this tool cannot be used: {cause}"))],
        };
        let listed = |name: &str| properties.as_ref().is_none_or(|names| names.iter().any(|listed| listed == name));
        let lacking = tool.params.iter().filter(|param| !listed(&param.name)).map(|param| {
            let message = format!("The rules declare the argument `{}`, which the request's schema lacks", param.name);
            Unmet::new(Gate::Declared, "schema-mismatch", message).at(tool.at.clone())
        });
        let mut found: Vec<Unmet> = lacking.collect();
        match serde_json::from_str::<Value>(&call.arguments) {
            Ok(arguments) if validator.is_valid(&arguments) => {}
            Ok(arguments) => found.extend(validator.iter_errors(&arguments).take(MOST_ERRORS).map(|error| {
                unmet(match error.instance_path().to_string().strip_prefix('/') {
                    Some(path) => format!("The argument `{path}` does not fit the tool's schema: {error}"),
                    None => format!("The arguments do not fit the tool's schema: {error}"),
                })
            })),
            Err(cause) => found.push(unmet(format!("The arguments cannot be checked against the schema: {cause}"))),
        }
        found
    }
}

fn compile(text: &str) -> Result<Compiled, String> {
    let schema: Value = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
    let validator = jsonschema::validator_for(&schema).map_err(|cause| cause.to_string())?;
    let composed =
        ["allOf", "anyOf", "oneOf", "$ref", "if", "patternProperties"].iter().any(|key| schema.get(key).is_some());
    let listed = schema.get("properties").and_then(Value::as_object).filter(|_| !composed);
    Ok(Compiled { validator, properties: listed.map(|properties| properties.keys().cloned().collect()) })
}
