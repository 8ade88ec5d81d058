//! OpenAI Responses.

mod events;
mod items;

use std::borrow::Cow;

use kernel::{Outcome, Role};
use memchr::memmem;
use serde_json::{Value, json};

use super::{Api, Protocol, Setting};
use crate::json::{self, Object, quote};
use crate::message::role;
use crate::request::History;
use crate::stream::Events;
use crate::{Error, Memory, Message, Reply, Request, Stamp, Tool, Usage};

pub(super) struct Responses;

/// Tool types whose calls come to the client, unless their settings say otherwise. The provider runs every other.
const CLIENT_TOOLS: [&str; 7] =
    ["shell", "local_shell", "apply_patch", "computer", "computer_use_preview", "tool_search", "video_read"];

impl Protocol for Responses {
    fn id_prefix(&self) -> &'static str {
        "resp_"
    }

    fn history_field(&self) -> &'static str {
        "input"
    }

    fn instructions_field(&self) -> Option<&'static str> {
        Some("instructions")
    }

    fn history<'a>(&self, history: History<'a>) -> Result<Vec<Cow<'a, str>>, Error> {
        Ok(match history {
            History::Absent => Vec::new(),
            History::Text(text) => vec![Cow::Owned(Api::Responses.message("user", &text))],
            History::List(items) => items,
        })
    }

    fn splits_replies(&self) -> bool {
        true
    }

    fn admit(&self, request: &Request) -> Result<(), Error> {
        match request.fields.raw("background") {
            None | Some("false") => Ok(()),
            Some(_) => Err(Error::Unsupported("`background` is not served, since its calls would be fetched unjudged")),
        }
    }

    fn memory(&self, request: &Request) -> Memory {
        let fields = &request.fields;
        let named = fields.text("conversation").or_else(|| fields.object("conversation").ok()?.text("id"));
        match (named, fields.text("previous_response_id")) {
            (Some(name), _) => Memory::Named(name.into_owned()),
            (None, Some(id)) => Memory::Previous(id.into_owned()),
            (None, None) => Memory::Request,
        }
    }

    fn is_stored(&self, request: &Request) -> bool {
        request.fields.raw("store") != Some("false")
    }

    fn continue_from(&self, id: Option<&str>) -> Option<Setting> {
        Some(("previous_response_id", id.map(quote)))
    }

    fn tools<'r>(&self, request: &'r Request) -> Result<Vec<Tool<'r>>, Error> {
        let mut tools = Vec::new();
        add_tools(&request.fields, None, &mut tools)?;
        // A prompt that the provider stores can bring provider-run tools that the request does not list.
        if request.fields.has("prompt") {
            let prompt = request.fields.object("prompt")?.with(&[("variables", None)]);
            tools.push(Tool::hosted("stored_prompt".into(), &Object::parse(&prompt)?));
        }
        let finder = memmem::Finder::new(br#""tools""#);
        for raw in request.messages().iter().filter(|raw| finder.find(raw.as_bytes()).is_some()) {
            let item = Object::parse(raw)?;
            if matches!(item.kind().as_ref(), "additional_tools" | "tool_search_output") {
                add_tools(&item, None, &mut tools)?;
            }
        }
        Ok(tools)
    }

    fn decode(&self, item: &Object) -> Result<Message, Error> {
        let silent = |role| Message::new(role, String::new());
        Ok(match item.kind().as_ref() {
            "" if item.has("id") && !item.has("role") => silent(Role::Model),
            "message" | "" => Message::new(role(&item.text("role").unwrap_or_default())?, item.content("content")?),
            "mcp_approval_response" => {
                let outcome = if item.flag("approve") { Outcome::Unknown } else { Outcome::Failed };
                Message::result(item.string("approval_request_id"), item.string("reason"), outcome)
            }
            "compaction" | "additional_tools" => silent(Role::User),
            "program_output" | "clock_call_output" => silent(Role::Model),
            kind if kind.ends_with("_output") && !items::runs_at_provider(item) => items::result(item)?,
            _ if items::is_call(item) => {
                let calls = items::proposal(item)?.map(|proposal| proposal.call).into_iter().collect();
                Message { calls, ..silent(Role::Model) }
            }
            _ => silent(Role::Model),
        })
    }

    fn reply(&self, body: &Object) -> Result<Reply, Error> {
        if !body.has("output") {
            return Err(Error::Shape { field: "output", expected: "a list" });
        }
        assemble(body, body.list("output")?.into_iter().map(str::to_owned).collect())
    }

    /// A provider that stores nothing cannot look up reasoning that came without its encrypted content, and will not
    /// take the item that follows it under its old id.
    fn replay(&self, request: &Request, reply: &Reply) -> Vec<String> {
        let parsed = || reply.items.iter().filter_map(|item| Object::parse(item).ok());
        let is_lost = |item: &Object| item.is("type", "reasoning") && item.has("id") && !item.has("encrypted_content");
        if self.is_stored(request) || !parsed().any(|item| is_lost(&item)) {
            return reply.items.clone();
        }
        parsed().filter(|item| !is_lost(item)).map(|item| item.with(&[("id", None)])).collect()
    }

    fn answers(&self, reply: &Reply, answers: &[String]) -> Option<Vec<String>> {
        reply.calls.iter().zip(answers).map(|(call, text)| Some(items::answer(call, text)?.to_string())).collect()
    }

    fn plain(&self, text: &str, stamp: &Stamp) -> String {
        let item = text_item(&format!("msg_{}", stamp.nonce), "completed", json!([text_part(text)]));
        response("completed", json!([item]), stamp).to_string()
    }

    fn events(&self, _request: &Request) -> Box<dyn Events> {
        Box::new(events::Items::default())
    }
}

fn add_tools<'r>(holder: &Object<'r>, namespace: Option<Cow<'r, str>>, tools: &mut Vec<Tool<'r>>) -> Result<(), Error> {
    for tool in holder.objects("tools")? {
        let kind = tool.kind();
        match kind.as_ref() {
            "namespace" if namespace.is_some() => return Err(Error::Unsupported("a namespace cannot hold another")),
            "namespace" => add_tools(&tool, Some(tool.text("name").unwrap_or_default()), tools)?,
            "function" | "custom" => {
                let namespace = namespace.clone().unwrap_or_default();
                let name = items::tool_name(&namespace, &tool.text("name").unwrap_or_default());
                tools.push(Tool { namespace, ..Tool::client(name.into(), tool.raw("parameters")) });
            }
            other if CLIENT_TOOLS.contains(&other) && !items::runs_at_provider(&tool) => {
                tools.push(Tool::client(kind, None))
            }
            other if other.starts_with("web_search") => tools.push(Tool::hosted("web_search".into(), &tool)),
            _ => tools.push(Tool::hosted(kind, &tool)),
        }
    }
    Ok(())
}

fn assemble(response: &Object, output: Vec<String>) -> Result<Reply, Error> {
    let usage = response.object("usage")?;
    let tokens = usage.count("output_tokens").unwrap_or_default();
    let usage = usage.count("input_tokens").map(|input| Usage { input, output: tokens });
    let mut reply = Reply { id: response.string("id"), usage, ..Reply::default() };
    for raw in &output {
        let item = Object::parse(raw)?;
        if items::is_call(&item) {
            match items::proposal(&item)? {
                Some(proposal) => reply.calls.push(proposal),
                None => reply.unknown.push(item.kind().into_owned()),
            }
        } else if item.is("type", "message") {
            json::join(&mut reply.text, &item.content("content")?);
        }
    }
    if response.is("status", "incomplete") {
        reply.cut_short();
    }
    reply.items = output;
    Ok(reply)
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn text_item(id: &str, status: &str, content: Value) -> Value {
    json!({"id": id, "type": "message", "role": "assistant", "status": status, "content": content})
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.total(),
    })
}

fn response(status: &str, output: Value, stamp: &Stamp) -> Value {
    json!({
        "id": format!("{}{}", Responses.id_prefix(), stamp.nonce),
        "object": "response",
        "created_at": stamp.created,
        "model": stamp.model,
        "status": status,
        "error": null,
        "incomplete_details": null,
        "output": output,
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage_json(stamp.usage),
    })
}
