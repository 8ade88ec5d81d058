//! The one form that every protocol's messages take.

use kernel::{Call, Outcome, Role};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::json::{self, quote};

/// One message or item of a history. Its results come before its text, and its text before its calls.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// A message that only carries results counts as the user's, and has no text.
    pub role: Role,
    pub text: String,
    pub calls: Vec<Call>,
    pub results: Vec<ToolResult>,
}

/// What a client reports about a call that it ran.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    /// `Ok` unless the protocol flags otherwise; Chat Completions has no flag.
    pub outcome: Outcome,
}

impl Message {
    pub fn new(role: Role, text: String) -> Self {
        Self { role, text, calls: Vec::new(), results: Vec::new() }
    }

    pub(crate) fn result(id: String, text: String, outcome: Outcome) -> Self {
        Self { results: vec![ToolResult { id, text, outcome }], ..Self::new(Role::User, String::new()) }
    }

    /// Joins the next item of the same reply to this one.
    pub fn absorb(&mut self, next: Message) {
        json::join(&mut self.text, &next.text);
        self.calls.extend(next.calls);
        self.results.extend(next.results);
    }

    /// Names a reply by what clients reliably send back: its call ids, or else its words.
    pub fn signature(&self) -> u64 {
        if self.calls.is_empty() {
            // Clients trim replies, join their parts and strip inline reasoning.
            let spoken = self.text.rsplit("</think>").next().unwrap_or_default();
            let letters: Vec<u8> = spoken.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            return digest([b"words".as_slice(), &letters]);
        }
        Self::signature_of(self.calls.iter().map(|call| call.id.as_str()))
    }

    /// The signature of a reply that made calls with these ids, in any order.
    pub fn signature_of<'a>(ids: impl Iterator<Item = &'a str>) -> u64 {
        ids.fold(0, |sum, id| sum.wrapping_add(digest([id.as_bytes()])))
    }

    /// A hash of what the message means. Key order, escapes, `cache_control` and the choice between a string and a
    /// list of parts do not change it.
    pub fn fingerprint(&self) -> u64 {
        if self.role == Role::Model {
            return self.calls.iter().map(fingerprint_call).fold(self.signature(), u64::wrapping_add);
        }
        let role: &[u8] = if self.role == Role::Operator { b"operator" } else { b"user" };
        let results = self.results.iter().flat_map(|result| [result.id.as_bytes(), result.text.trim().as_bytes()]);
        digest([role, self.text.trim().as_bytes()].into_iter().chain(results))
    }
}

/// A hash of a call's tool and arguments, whatever their spelling and whatever its id.
pub fn fingerprint_call(call: &Call) -> u64 {
    let mut hasher = blake3::Hasher::new();
    add(&mut hasher, call.tool.as_bytes());
    match serde_json::from_str(&call.arguments) {
        Ok(arguments) => add_value(&mut hasher, &arguments),
        Err(_) => add(&mut hasher, call.arguments.as_bytes()),
    }
    hasher.finalize().as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

fn add_value(hasher: &mut blake3::Hasher, value: &Value) {
    match value {
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            hasher.update(b"{");
            for (key, value) in fields {
                add(hasher, key.as_bytes());
                add_value(hasher, value);
            }
            hasher.update(b"}");
        }
        Value::Array(items) => {
            hasher.update(b"[");
            items.iter().for_each(|item| add_value(hasher, item));
            hasher.update(b"]");
        }
        Value::String(text) => add(hasher.update(b"\""), text.as_bytes()),
        // JavaScript writes 1.0 back as 1.
        Value::Number(number) => add(hasher.update(b"#"), &number.as_f64().unwrap_or_default().to_le_bytes()),
        other => add(hasher, other.to_string().as_bytes()),
    }
}

/// A quick hash of a sequence of byte strings. It tells texts apart, and no call is released on it.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    parts.into_iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed))
}

fn add(hasher: &mut blake3::Hasher, part: &[u8]) {
    hasher.update(part).update(&(part.len() as u64).to_le_bytes());
}

/// The arguments of a function call, from the JSON text of the field that holds them.
pub(crate) fn arguments(raw: Option<&str>) -> String {
    match raw.map(|raw| json::text(raw).unwrap_or(raw.into())) {
        Some(text) if !text.trim().is_empty() => text.into_owned(),
        _ => "{}".to_owned(),
    }
}

/// The arguments of a call whose input is free text.
pub(crate) fn free_text(input: &str) -> String {
    format!(r#"{{"input":{}}}"#, quote(input))
}

pub(crate) fn role(name: &str) -> Result<Role, crate::Error> {
    match name {
        "system" | "developer" => Ok(Role::Operator),
        "user" | "tool" | "function" => Ok(Role::User),
        "assistant" | "model" => Ok(Role::Model),
        _ => Err(crate::Error::Shape { field: "role", expected: "system, developer, user, assistant or tool" }),
    }
}
