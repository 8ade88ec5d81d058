//! Tells what one JSON value of a transcript file is, and which protocol it speaks.

use super::{Cause, Transcript};
use crate::json::{Object, skim};
use crate::{Api, Error, Message};
use kernel::Role;
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use std::fmt;

pub(super) enum Record {
    Conversation(Transcript),
    Message(Message),
    /// A line of Claude Code's that is not part of the conversation, such as a file snapshot.
    Bookkeeping,
}

/// A record, with its list of messages split in the same pass.
pub(super) enum Skimmed<'a> {
    List(Vec<Object<'a>>),
    Object(Object<'a>, Option<Vec<Object<'a>>>),
}

impl<'de> Deserialize<'de> for Skimmed<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Skim;
        impl<'de> Visitor<'de> for Skim {
            type Value = Skimmed<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a record")
            }
            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Skimmed::List)
            }
            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                skim(map, "messages").map(|(fields, messages)| Skimmed::Object(fields, messages))
            }
        }
        deserializer.deserialize_any(Skim)
    }
}

impl Record {
    pub(super) fn read(skimmed: Skimmed) -> Result<Self, Cause> {
        let (record, messages) = match skimmed {
            Skimmed::List(messages) => return conversation(Transcript::default(), messages),
            Skimmed::Object(record, messages) => (record.without_repeats()?, messages),
        };
        if is_message(&record) {
            Ok(Self::Message(decode(&record)?))
        } else if messages.is_some() || record.has("input") {
            request(&record, messages)
        } else if record.has("type") && CLAUDE_CODE_KEYS.iter().any(|key| record.has(key)) {
            Ok(claude_code(&record)?)
        } else {
            Err(Cause::Shape)
        }
    }
}

/// Every line that Claude Code writes has one of these.
const CLAUDE_CODE_KEYS: [&str; 5] = ["sessionId", "uuid", "leafUuid", "messageId", "agentId"];

fn claude_code(line: &Object) -> Result<Record, Error> {
    if !matches!(line.kind().as_ref(), "user" | "assistant") {
        return Ok(Record::Bookkeeping);
    }
    let mut message = decode(&line.object("message")?)?;
    // Summaries and sub-agents' prompts stand in the user's place, but a model wrote them.
    if message.results.is_empty() && (line.flag("isSidechain") || line.flag("isCompactSummary")) {
        message.role = Role::Model;
    }
    Ok(Record::Message(message))
}

/// An object shaped like a request, perhaps with the `output` of its response.
fn request(record: &Object, messages: Option<Vec<Object>>) -> Result<Record, Cause> {
    let mut transcript = Transcript::default();
    for tool in record.objects("tools").unwrap_or_default() {
        let tool = if tool.has("function") { tool.object("function")? } else { tool };
        if let Some(schema) = tool.raw("parameters").or_else(|| tool.raw("input_schema")) {
            transcript.schemas.insert(tool.string("name"), schema.to_owned());
        }
    }
    for field in ["system", "instructions"].into_iter().filter(|field| record.has(field)) {
        transcript.push(Message::new(Role::Operator, record.content(field)?));
    }
    if let Some(messages) = messages {
        return conversation(transcript, messages);
    }
    let mut items = Vec::new();
    match record.text("input") {
        Some(text) => transcript.push(Message::new(Role::User, text.into_owned())),
        None => items = record.objects("input")?,
    }
    items.extend(record.objects("output")?);
    conversation(transcript, items)
}

fn conversation(mut transcript: Transcript, messages: Vec<Object>) -> Result<Record, Cause> {
    transcript.messages.reserve(messages.len());
    for (index, message) in messages.into_iter().enumerate() {
        let message = message.without_repeats().and_then(|message| decode(&message));
        transcript.push(message.map_err(|cause| Cause::Message { index, cause })?);
    }
    Ok(Record::Conversation(transcript))
}

fn is_message(value: &Object) -> bool {
    value.has("role") || is_item(value)
}

/// An item of the Responses API that is not a message.
fn is_item(value: &Object) -> bool {
    let kind = value.kind();
    value.has("call_id")
        || kind.starts_with("mcp_")
        || ["_call", "_output"].iter().any(|ending| kind.ends_with(ending))
        || ["reasoning", "compaction", "item_reference", "additional_tools"].contains(&kind.as_ref())
}

/// A shape that we do not know is an error, since reading it as text would pass over its calls.
fn decode(message: &Object) -> Result<Message, Error> {
    if !is_message(message) || message.has("parts") {
        return Err(Error::Unsupported("not a message of Chat Completions, Anthropic Messages or Responses"));
    }
    let has_blocks = message.raw("content").is_some_and(|content| content.starts_with('['));
    let is_chat = message.has("tool_calls")
        || message.has("function_call")
        || message.is("role", "tool")
        || message.is("role", "function");
    let api = match () {
        () if !message.has("role") => Api::Responses,
        () if has_blocks && !is_chat => Api::Messages,
        () => Api::Chat,
    };
    api.protocol().decode(message)
}
