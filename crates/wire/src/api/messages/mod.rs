//! Anthropic Messages.

mod events;

use std::borrow::Cow;

use kernel::{Outcome, Role};
use serde_json::{Value, json};

use super::Protocol;
use crate::json::{self, Object};
use crate::message::role;
use crate::stream::Events;
use crate::{Error, Message, Problem, Proposal, Reply, Request, Stamp, Tool, ToolResult, Usage};

pub(super) struct Messages;

/// The tool types, without their dates, whose calls come to the client. The provider runs every other.
const CLIENT_TOOLS: [&str; 9] = [
    "",
    "custom",
    "bash",
    "text_editor",
    "computer",
    "memory",
    "browser_toolset",
    "computer_toolset",
    "memory_toolset",
];

impl Protocol for Messages {
    fn id_prefix(&self) -> &'static str {
        "msg_"
    }

    fn instructions_field(&self) -> Option<&'static str> {
        Some("system")
    }

    /// A request that continues a thread leaves out its tools, whose schemas and settings must be judged.
    fn admit(&self, request: &Request) -> Result<(), Error> {
        let continues = request.fields.object("thread").is_ok_and(|thread| thread.has("previous_message_id"));
        if continues { Err(Error::Threaded) } else { Ok(()) }
    }

    fn tools<'r>(&self, request: &'r Request) -> Result<Vec<Tool<'r>>, Error> {
        let mut tools = Vec::new();
        for tool in request.fields.objects("tools")? {
            let kind = tool.kind();
            let family = kind.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_');
            let name = tool.text("name").unwrap_or_else(|| Cow::Owned(family.to_owned()));
            if CLIENT_TOOLS.contains(&family) {
                tools.push(Tool::client(name, tool.raw("input_schema")));
            } else if family != "mcp_toolset" {
                tools.push(Tool::hosted(name, &tool));
            }
        }
        for server in request.fields.objects("mcp_servers")? {
            // Under the names that Responses gives these settings, so that one rule covers both.
            let renamed = [
                ("name", None),
                ("url", None),
                ("server_label", server.raw("name")),
                ("server_url", server.raw("url")),
            ];
            tools.push(Tool::hosted("mcp".into(), &Object::parse(&server.with(&renamed))?));
        }
        Ok(tools)
    }

    fn decode(&self, message: &Object) -> Result<Message, Error> {
        let role = role(&message.text("role").unwrap_or_default())?;
        if let Some(text) = message.text("content") {
            return Ok(Message::new(role, text.into_owned()));
        }
        let blocks = message.objects("content")?;
        let reply = read(&blocks);
        let mut decoded = Message::new(role, reply.text);
        if role == Role::Model {
            decoded.calls = reply.calls.into_iter().map(|proposal| proposal.call).collect();
        }
        // A result that is still running is not the call's outcome; that comes later.
        for block in blocks.iter().filter(|block| block.is("type", "tool_result") && !block.is("status", "running")) {
            let failed = block.flag("is_error") || block.is("status", "failed");
            let outcome = if failed { Outcome::Failed } else { Outcome::Ok };
            decoded.results.push(ToolResult {
                id: block.string("tool_use_id"),
                text: block.content("content")?,
                outcome,
            });
        }
        Ok(decoded)
    }

    fn reply(&self, body: &Object) -> Result<Reply, Error> {
        let content = body.raw("content").ok_or(Error::Shape { field: "content", expected: "a list" })?;
        let blocks = body.objects("content")?;
        let mut reply = Reply { id: body.string("id"), usage: usage(&body.object("usage")?), ..read(&blocks) };
        if body.is("stop_reason", "max_tokens") || body.is("stop_reason", "model_context_window_exceeded") {
            reply.cut_short();
        }
        if !blocks.is_empty() {
            reply.items = vec![format!(r#"{{"role":"assistant","content":{content}}}"#)];
        }
        Ok(reply)
    }

    fn answers(&self, reply: &Reply, answers: &[String]) -> Option<Vec<String>> {
        let answer = |(proposal, text): (&Proposal, &String)| json!({"type": "tool_result", "tool_use_id": proposal.call.id, "content": text, "is_error": true});
        let results: Vec<Value> = reply.calls.iter().zip(answers).map(answer).collect();
        Some(if results.is_empty() {
            Vec::new()
        } else {
            vec![json!({"role": "user", "content": results}).to_string()]
        })
    }

    fn plain(&self, text: &str, stamp: &Stamp) -> String {
        message(json!([{"type": "text", "text": text}]), Some("end_turn"), stamp).to_string()
    }

    fn problem(&self, problem: &Problem) -> String {
        let kind = match problem.status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let Problem { message, code, .. } = problem;
        let own =
            || json!({"type": kind, "message": message, "code": code, "details": {"error_code": code}}).to_string();
        format!(r#"{{"type":"error","error":{}}}"#, problem.original.clone().unwrap_or_else(own))
    }

    fn events(&self, _request: &Request) -> Box<dyn Events> {
        Box::new(events::Blocks::default())
    }
}

fn read(blocks: &[Object]) -> Reply {
    let mut reply = Reply::default();
    for block in blocks {
        match block.kind().as_ref() {
            "text" => json::join(&mut reply.text, &block.text("text").unwrap_or_default()),
            kind @ "tool_use" => {
                let input = block.raw("input").unwrap_or("{}").to_owned();
                let kind = if block.has("toolset_name") { "toolset" } else { kind };
                reply.calls.push(Proposal::new(kind, block.string("id"), block.string("name"), input));
            }
            kind if is_call(block) => reply.unknown.push(kind.to_owned()),
            _ => {}
        }
    }
    reply
}

/// Whether the client may take a block as something to run.
fn is_call(block: &Object) -> bool {
    match block.kind().as_ref() {
        "server_tool_use" | "mcp_tool_use" => false,
        kind => kind.ends_with("_use") || kind.ends_with("_call") || block.has("input") || block.has("arguments"),
    }
}

/// Anthropic counts cached input apart from the rest.
fn usage(usage: &Object) -> Option<Usage> {
    let cached =
        ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage.count(key).unwrap_or_default());
    let input = cached.into_iter().fold(usage.count("input_tokens")?, u64::saturating_add);
    Some(Usage { input, output: usage.count("output_tokens").unwrap_or_default() })
}

fn message(content: Value, stop_reason: Option<&str>, stamp: &Stamp) -> Value {
    json!({
        "id": format!("{}{}", Messages.id_prefix(), stamp.nonce),
        "type": "message",
        "role": "assistant",
        "model": stamp.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": stamp.usage.input, "output_tokens": stamp.usage.output},
    })
}
