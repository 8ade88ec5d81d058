//! The items of Responses: which are calls, what they ask for, and how each is answered.

use kernel::Outcome;
use serde_json::{Value, json};

use crate::json::{self, Object};
use crate::message::{arguments, free_text};
use crate::{Error, Message, Proposal};

/// Calls that the provider has already run when we see them.
const HOSTED_CALLS: [&str; 7] = [
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
    "clock_call",
    "program",
];

/// Fields that identify a call and say nothing of what it does.
const PLUMBING: [&str; 7] = ["id", "call_id", "type", "status", "execution", "caller", "created_by"];

fn in_container(holder: &Object) -> bool {
    holder.object("environment").is_ok_and(|environment| environment.kind().starts_with("container"))
}

/// Whether the provider runs this shell or search tool, or ran this call of one.
pub(super) fn runs_at_provider(holder: &Object) -> bool {
    match holder.kind().as_ref() {
        "shell" | "shell_call" => in_container(holder),
        "tool_search" => !holder.is("execution", "client"),
        kind => (kind.starts_with("tool_search") || kind.starts_with("video_")) && holder.is("execution", "server"),
    }
}

/// Whether the client may take an item as something to run.
pub(super) fn is_call(item: &Object) -> bool {
    let kind = item.kind();
    let looks_like_one = kind.ends_with("_call") || kind.ends_with("_request") || item.has("call_id");
    looks_like_one && !kind.ends_with("_output") && !HOSTED_CALLS.contains(&kind.as_ref()) && !runs_at_provider(item)
}

/// MCP tools take the name that they have at the other doors. Any other namespace only groups tools.
pub(super) fn tool_name(namespace: &str, name: &str) -> String {
    match namespace.starts_with("mcp__") {
        true => format!("{}__{}", namespace.trim_end_matches('_'), name.trim_start_matches('_')),
        false => name.to_owned(),
    }
}

/// The call in an item, or `None` if its type is unknown.
pub(super) fn proposal(item: &Object) -> Result<Option<Proposal>, Error> {
    let (kind, namespace) = (item.kind(), item.string("namespace"));
    let named = || tool_name(&namespace, &item.string("name"));
    let built_in = || kind.trim_end_matches("_call").to_owned();
    let (tool, arguments) = match kind.as_ref() {
        "function_call" | "mcp_approval_request" => (named(), arguments(item.raw("arguments"))),
        "custom_tool_call" => (named(), free_text(&item.content("input")?)),
        "shell_call" | "local_shell_call" => (built_in(), arguments(item.raw("action"))),
        "apply_patch_call" => (built_in(), arguments(item.raw("operation"))),
        "tool_search_call" => (built_in(), arguments(item.raw("arguments"))),
        "computer_call" | "video_read_call" | "video_metadata_call" => {
            (built_in(), item.with(&PLUMBING.map(|key| (key, None))))
        }
        _ => return Ok(None),
    };
    let id = item.text("call_id").or_else(|| item.text("id")).unwrap_or_default().into_owned();
    Ok(Some(Proposal { namespace, ..Proposal::new(&kind, id, tool, arguments) }))
}

/// The item that tells the model a call failed, if its type can carry words.
pub(super) fn answer(proposal: &Proposal, text: &str) -> Option<Value> {
    let (id, kind) = (&proposal.call.id, format!("{}_output", proposal.kind));
    Some(match proposal.kind.as_str() {
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            json!({"type": kind, "call_id": id, "output": text})
        }
        "apply_patch_call" => json!({"type": kind, "call_id": id, "status": "failed", "output": text}),
        "shell_call" => {
            let output = json!([{"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 126}}]);
            json!({"type": kind, "call_id": id, "output": output})
        }
        "video_read_call" => {
            json!({"type": kind, "call_id": id, "execution": "client", "status": "completed", "output": text})
        }
        "mcp_approval_request" => {
            json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": false, "reason": text})
        }
        _ => return None,
    })
}

/// The result in an `…_output` item.
pub(super) fn result(item: &Object) -> Result<Message, Error> {
    let id = item.text("call_id").or_else(|| item.text("id")).unwrap_or_default().into_owned();
    let mut outcome = match item.text("status").as_deref() {
        Some("failed") => Outcome::Failed,
        Some("incomplete") => Outcome::Unknown,
        _ => Outcome::Ok,
    };
    if !item.is("type", "shell_call_output") {
        return Ok(Message::result(id, item.content("output")?, outcome));
    }
    let mut text = String::new();
    for command in item.objects("output")? {
        json::join(&mut text, &command.string("stdout"));
        json::join(&mut text, &command.string("stderr"));
        match command.object("outcome")?.raw("exit_code") {
            Some("0") => {}
            Some(_) => outcome = Outcome::Failed,
            None => outcome = Outcome::Unknown,
        }
    }
    Ok(Message::result(id, text, outcome))
}
