//! Reads a history of any protocol and holds it to the providers' rules. It shares no code with what it tests.

use super::Asked;
use serde_json::Value;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: String,
}

/// A message, a whole reply, or one tool result.
#[derive(Debug, Clone, Default)]
pub(crate) struct Said {
    /// `system`, `developer`, `user`, `assistant` or `tool`.
    pub(crate) role: String,
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// The call that a result answers.
    pub(crate) call_id: String,
    pub(crate) is_error: bool,
    /// Each with the number of messages before it.
    signatures: Vec<(usize, String)>,
}

fn string(value: &Value) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(content: &Value) -> String {
    let parts = || list(content).iter().filter_map(|part| part["text"].as_str().or(part["stderr"].as_str())).collect();
    content.as_str().map_or_else(parts, str::to_owned)
}

fn result(id: &Value, content: &Value, is_error: bool) -> Said {
    Said { role: "tool".into(), text: text(content), call_id: string(id), is_error, ..Said::default() }
}

fn call(id: &Value, holder: &Value) -> ToolCall {
    let arguments = ["arguments", "input", "action", "operation"].into_iter().find_map(|key| holder.get(key));
    let name = holder.get("name").unwrap_or(&holder["type"]);
    ToolCall { id: string(id), name: string(name), arguments: arguments.map(string).unwrap_or_default() }
}

pub(crate) fn read_history(messages: &[Value]) -> Vec<Said> {
    let mut history: Vec<Said> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        for said in read(index, message) {
            match history.last_mut().filter(|last| last.role == "assistant" && said.role == "assistant") {
                Some(reply) => {
                    reply.text += &said.text;
                    reply.calls.extend(said.calls);
                    reply.signatures.extend(said.signatures);
                }
                None => history.push(said),
            }
        }
    }
    history
}

fn read(index: usize, message: &Value) -> Vec<Said> {
    let (role, kind, blocks) = (string(&message["role"]), string(&message["type"]), list(&message["content"]));
    match role.as_str() {
        "tool" => return vec![result(&message["tool_call_id"], &message["content"], false)],
        "function" => return vec![result(&message["name"], &message["content"], false)],
        _ if kind.ends_with("_output") => {
            return vec![result(&message["call_id"], &message["output"], message["status"] == "failed")];
        }
        _ => {}
    }
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let tool_calls = list(&message["tool_calls"]);
    let calls = (tool_calls.iter().map(|item| call(&item["id"], item.get("function").unwrap_or(&item["custom"]))))
        .chain(message.get("function_call").filter(|old| old.is_object()).map(|old| call(&old["name"], old)))
        .chain(of_type("tool_use").map(|block| call(&block["id"], block)))
        .chain(message.get("call_id").map(|id| call(id, message)));
    let signatures = (of_type("thinking").map(|block| &block["signature"]))
        .chain(tool_calls.iter().map(|item| &item["extra_content"]["google"]["thought_signature"]))
        .chain([&message["encrypted_content"]]);
    let said = Said {
        role: if role.is_empty() { "assistant".into() } else { role },
        text: text(&message["content"]),
        calls: calls.collect(),
        signatures: signatures.filter_map(|signature| Some((index, signature.as_str()?.to_owned()))).collect(),
        ..Said::default()
    };
    let answer = |block: &Value| result(&block["tool_use_id"], &block["content"], block["is_error"] == true);
    let mut read: Vec<Said> = of_type("tool_result").map(answer).collect();
    read.extend((read.is_empty() || !said.text.is_empty()).then_some(said));
    read
}

/// Covers the instructions, the tools and these messages. Key order and `cache_control` do not count.
pub(super) fn signature(request: &Value, before: &[Value]) -> String {
    fn add(value: &Value, hasher: &mut DefaultHasher) {
        match value {
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().filter(|(key, _)| *key != "cache_control").collect();
                fields.sort_by_key(|(key, _)| *key);
                for (key, value) in fields {
                    key.hash(hasher);
                    add(value, hasher);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| add(item, hasher)),
            other => other.hash(hasher),
        }
    }
    let mut hasher = DefaultHasher::new();
    let setting = ["system", "instructions", "tools"].map(|field| &request[field]);
    setting.into_iter().chain(before).for_each(|value| add(value, &mut hasher));
    format!("signature-{:x}", hasher.finish())
}

pub(super) fn check(asked: &Asked, signed_calls: &HashMap<String, String>) -> Result<(), String> {
    let mut unanswered: Vec<&str> = Vec::new();
    for said in &asked.history {
        if said.role == "tool" {
            let answered = unanswered.iter().position(|id| *id == said.call_id);
            unanswered.remove(answered.ok_or_else(|| format!("the result for {} answers no call", said.call_id))?);
        } else if !unanswered.is_empty() {
            break;
        }
        unanswered.extend(said.calls.iter().map(|call| call.id.as_str()));
        if said.signatures.iter().any(|(index, given)| *given != signature(&asked.body, &asked.messages[..*index])) {
            return Err(format!("a signature is bound to a different conversation: {:#}", asked.body));
        }
        let is_given = |wanted: &String| said.signatures.iter().any(|(_, given)| given == wanted);
        if let Some(call) = said.calls.iter().find(|call| !signed_calls.get(&call.id).is_none_or(is_given)) {
            return Err(format!("the call {} came back without its signature", call.id));
        }
    }
    if unanswered.is_empty() { Ok(()) } else { Err(format!("the calls {unanswered:?} have no result")) }
}
