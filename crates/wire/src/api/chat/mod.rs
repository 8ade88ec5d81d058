//! OpenAI Chat Completions.

mod events;

use kernel::{Outcome, Role};
use serde_json::{Value, json};

use super::{Protocol, Setting};
use crate::json::{self, Object};
use crate::message::{arguments, free_text, role};
use crate::stream::Events;
use crate::{Error, Message, Proposal, Reply, Request, Stamp, Tool, Usage};

pub(super) struct Chat;

/// The kind of the old `function_call`, which has no id: its result names the function instead.
const LEGACY: &str = "function_call";

impl Protocol for Chat {
    fn id_prefix(&self) -> &'static str {
        "chatcmpl-"
    }

    fn instructions_field(&self) -> Option<&'static str> {
        None
    }

    fn admit(&self, request: &Request) -> Result<(), Error> {
        match request.fields.raw("n") {
            None | Some("1") => Ok(()),
            Some(_) => Err(Error::Unsupported("`n` must be 1, since only one reply can continue a conversation")),
        }
    }

    fn meter(&self, request: &Request) -> Option<Setting> {
        let options = request.fields.object("stream_options").ok()?;
        (request.streams() && !options.flag("include_usage"))
            .then(|| ("stream_options", Some(options.with(&[("include_usage", Some("true"))]))))
    }

    fn tools<'r>(&self, request: &'r Request) -> Result<Vec<Tool<'r>>, Error> {
        let function = |tool: Object<'r>| Tool::client(tool.text("name").unwrap_or_default(), tool.raw("parameters"));
        let mut tools: Vec<Tool> = request.fields.objects("functions")?.into_iter().map(function).collect();
        for tool in request.fields.objects("tools")? {
            tools.push(match tool.kind().as_ref() {
                "function" | "" => function(tool.object("function")?),
                "custom" => Tool::client(tool.object("custom")?.text("name").unwrap_or_default(), None),
                _ => Tool::hosted(tool.kind(), &tool),
            });
        }
        if request.fields.has("web_search_options") {
            tools.push(Tool::hosted("web_search".into(), &request.fields.object("web_search_options")?));
        }
        Ok(tools)
    }

    fn decode(&self, message: &Object) -> Result<Message, Error> {
        let name = message.text("role").unwrap_or_default();
        let result = |id| Ok(Message::result(message.string(id), message.content("content")?, Outcome::Ok));
        match (name.as_ref(), role(&name)?) {
            ("tool", _) => result("tool_call_id"),
            ("function", _) => result("name"),
            (_, Role::Model) => {
                let reply = read(message)?;
                let calls = reply.calls.into_iter().map(|proposal| proposal.call).collect();
                Ok(Message { calls, ..Message::new(Role::Model, reply.text) })
            }
            (_, role) => Ok(Message::new(role, message.content("content")?)),
        }
    }

    fn reply(&self, body: &Object) -> Result<Reply, Error> {
        let choices = body.objects("choices")?;
        let [choice] = choices.as_slice() else { return Err(ONE_CHOICE) };
        let message = choice.raw("message").ok_or(Error::Shape { field: "message", expected: "an object" })?;
        let mut reply = assemble(message.to_owned(), choice.is("finish_reason", "length"))?;
        (reply.id, reply.usage) = (body.string("id"), usage(body)?);
        Ok(reply)
    }

    fn answers(&self, reply: &Reply, answers: &[String]) -> Option<Vec<String>> {
        let answer = |(proposal, text): (&Proposal, &String)| match proposal.kind.as_str() {
            LEGACY => json!({"role": "function", "name": proposal.call.tool, "content": text}),
            _ => json!({"role": "tool", "tool_call_id": proposal.call.id, "content": text}),
        };
        Some(reply.calls.iter().zip(answers).map(|pair| answer(pair).to_string()).collect())
    }

    fn plain(&self, text: &str, stamp: &Stamp) -> String {
        json!({
            "id": format!("{}{}", self.id_prefix(), stamp.nonce),
            "object": "chat.completion",
            "created": stamp.created,
            "model": stamp.model,
            "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
            "usage": usage_json(stamp.usage),
        })
        .to_string()
    }

    fn events(&self, request: &Request) -> Box<dyn Events> {
        let options = request.fields.object("stream_options");
        Box::new(events::Chunks::new(options.is_ok_and(|options| options.flag("include_usage"))))
    }
}

const ONE_CHOICE: Error = Error::Shape { field: "choices", expected: "a list of one" };

fn assemble(message: String, cut_short: bool) -> Result<Reply, Error> {
    let mut reply = read(&Object::parse(&message)?)?;
    if cut_short {
        reply.cut_short();
    }
    reply.items = vec![message];
    Ok(reply)
}

/// The text and calls of an assistant message.
fn read(message: &Object) -> Result<Reply, Error> {
    let mut reply = Reply { text: message.content("content")?, ..Reply::default() };
    json::join(&mut reply.text, &message.text("refusal").unwrap_or_default());
    for call in message.objects("tool_calls")? {
        let (kind, id) = (call.kind(), call.string("id"));
        match (kind.as_ref(), call.has("function"), call.has("custom")) {
            ("function" | "", true, false) => {
                let function = call.object("function")?;
                reply.calls.push(Proposal::new(
                    &kind,
                    id,
                    function.string("name"),
                    arguments(function.raw("arguments")),
                ));
            }
            ("custom" | "", false, true) => {
                let custom = call.object("custom")?;
                reply.calls.push(Proposal::new(&kind, id, custom.string("name"), free_text(&custom.content("input")?)));
            }
            _ => reply.unknown.push(kind.into_owned()),
        }
    }
    if message.has(LEGACY) {
        let function = message.object(LEGACY)?;
        let name = function.string("name");
        reply.calls.push(Proposal::new(LEGACY, name.clone(), name, arguments(function.raw("arguments"))));
    }
    let strange = |key: &str| holds_calls(key) && key != "tool_calls" && key != LEGACY;
    let others = message.0.iter().filter(|(key, raw)| strange(key) && !is_blank(raw));
    reply.unknown.extend(others.map(|(key, _)| key.to_string()));
    Ok(reply)
}

fn holds_calls(field: &str) -> bool {
    field.ends_with("_call") || field.ends_with("_calls")
}

fn is_blank(raw: &str) -> bool {
    matches!(raw, "null" | "\"\"" | "[]" | "{}")
}

fn usage(body: &Object) -> Result<Option<Usage>, Error> {
    let usage = body.object("usage")?;
    let output = usage.count("completion_tokens").unwrap_or_default();
    Ok(usage.count("prompt_tokens").map(|input| Usage { input, output }))
}

fn usage_json(usage: Usage) -> Value {
    json!({"prompt_tokens": usage.input, "completion_tokens": usage.output, "total_tokens": usage.total()})
}
