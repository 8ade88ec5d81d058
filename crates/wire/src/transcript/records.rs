//! Tells what one JSON value of a transcript file is, and which protocol it speaks.

use super::{Cause, Transcript};
use crate::json::Object;
use crate::{Api, Error, Message};
use kernel::Role;
use serde_json::value::RawValue;

pub(super) enum Record {
    Conversation(Transcript),
    Message(Message),
    /// A line of Claude Code's that is not part of the conversation, such as a file snapshot.
    Bookkeeping,
}

impl Record {
    pub(super) fn parse(json: &str) -> Result<Self, Cause> {
        if json.starts_with('[') {
            let messages: Vec<&RawValue> = serde_json::from_str(json).map_err(Cause::Json)?;
            return conversation(Transcript::default(), messages.into_iter().map(RawValue::get));
        }
        let record = json.starts_with('{').then(|| Object::parse(json)).ok_or(Cause::Shape)??;
        if is_message(&record) {
            Ok(Self::Message(decode(&record)?))
        } else if record.has("messages") || record.has("input") {
            request(&record)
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
fn request(record: &Object) -> Result<Record, Cause> {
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
    if record.has("messages") {
        return conversation(transcript, record.list("messages")?);
    }
    let mut items = Vec::new();
    match record.text("input") {
        Some(text) => transcript.push(Message::new(Role::User, text.into_owned())),
        None => items = record.list("input")?,
    }
    items.extend(record.list("output")?);
    conversation(transcript, items)
}

fn conversation<'m>(mut transcript: Transcript, messages: impl IntoIterator<Item = &'m str>) -> Result<Record, Cause> {
    for (index, json) in messages.into_iter().enumerate() {
        let message = Object::parse(json).and_then(|message| decode(&message));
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
