//! A question as the body of a request, in each API.

use super::{Question, Said, ToolOffer};
use kernel::Call;
use serde_json::{Value, json};
use wire::Api;

/// The Messages API requires a figure.
const DEFAULT_MAX_TOKENS: u32 = 4096;

pub(super) fn body(api: Api, model: &str, question: &Question) -> String {
    let mut body = match api {
        Api::Chat => chat(question),
        Api::Messages => messages(question),
        Api::Responses => responses(question),
    };
    body["model"] = model.into();
    body["temperature"] = question.temperature.into();
    if let Value::Object(fields) = &mut body {
        fields.retain(|_, field| !(field.is_null() || *field == json!([]) || *field == ""));
    }
    body.to_string()
}

fn function(tool: &ToolOffer) -> Value {
    json!({"name": tool.name, "description": tool.description, "parameters": tool.schema})
}

fn chat(question: &Question) -> Value {
    let call = |call: &Call| json!({"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": call.arguments}});
    let message = |said: &Said| match said {
        Said::User(text) => json!({"role": "user", "content": text}),
        Said::Note(text) => json!({"role": "system", "content": text}),
        Said::Model { text, calls } if calls.is_empty() => json!({"role": "assistant", "content": text}),
        Said::Model { text, calls } => {
            json!({"role": "assistant", "content": text, "tool_calls": Value::from_iter(calls.iter().map(call))})
        }
        Said::Result { id, text, .. } => json!({"role": "tool", "tool_call_id": id, "content": text}),
    };
    let system = (!question.system.is_empty()).then(|| json!({"role": "system", "content": question.system}));
    let tool = |tool| json!({"type": "function", "function": function(tool)});
    let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
    json!({
        "messages": Value::from_iter(system.into_iter().chain(question.messages.iter().map(message))),
        "tools": Value::from_iter(question.tools.iter().map(tool)),
        "response_format": question.schema.as_ref().map(format),
        "max_completion_tokens": question.max_tokens,
    })
}

fn messages(question: &Question) -> Value {
    let words = |text: &str| (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    let call = |call: &Call| {
        let input = serde_json::from_str(&call.arguments).ok().filter(Value::is_object).unwrap_or_else(|| json!({}));
        json!({"type": "tool_use", "id": call.id, "name": call.tool, "input": input})
    };
    let blocks = |said: &Said| -> Vec<Value> {
        match said {
            Said::User(text) | Said::Note(text) => words(text).into_iter().collect(),
            Said::Model { text, calls } => words(text).into_iter().chain(calls.iter().map(call)).collect(),
            Said::Result { id, text, failed } => {
                vec![json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed})]
            }
        }
    };
    let role = |said: &Said| if matches!(said, Said::Model { .. }) { "assistant" } else { "user" };
    // The results of one turn must share a message.
    let turns = question.messages.chunk_by(|one, next| role(one) == role(next));
    let turns =
        turns.map(|turn| json!({"role": role(&turn[0]), "content": Value::from_iter(turn.iter().flat_map(blocks))}));
    let tool =
        |tool: &ToolOffer| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema});
    json!({
        "system": question.system,
        "messages": Value::from_iter(turns.filter(|turn| turn["content"] != json!([]))),
        "tools": Value::from_iter(question.tools.iter().map(tool)),
        "output_config": question.schema.as_ref().map(|schema| json!({"format": {"type": "json_schema", "schema": schema}})),
        "max_tokens": question.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
    })
}

fn responses(question: &Question) -> Value {
    let call = |call: &Call| json!({"type": "function_call", "call_id": call.id, "name": call.tool, "arguments": call.arguments});
    let items = |said: &Said| -> Vec<Value> {
        match said {
            Said::User(text) => vec![json!({"role": "user", "content": text})],
            Said::Note(text) => vec![json!({"role": "developer", "content": text})],
            Said::Model { text, calls } => {
                let words = (!text.is_empty()).then(|| json!({"role": "assistant", "content": text}));
                words.into_iter().chain(calls.iter().map(call)).collect()
            }
            Said::Result { id, text, .. } => {
                vec![json!({"type": "function_call_output", "call_id": id, "output": text})]
            }
        }
    };
    let tool = |tool| {
        let mut tool = function(tool);
        (tool["type"], tool["strict"]) = ("function".into(), false.into());
        tool
    };
    let format =
        |schema| json!({"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": false}});
    json!({
        "instructions": question.system,
        "input": Value::from_iter(question.messages.iter().flat_map(items)),
        "tools": Value::from_iter(question.tools.iter().map(tool)),
        "text": question.schema.as_ref().map(format),
        "max_output_tokens": question.max_tokens,
        "store": false,
    })
}
