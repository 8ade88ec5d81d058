//! A reply in each protocol, whole and as events.

use super::{Say, ToolCall};
use serde_json::{Value, json};
use wire::Api;

/// Each reply reads 1,000 tokens, 900 of them from the cache, and writes 20.
pub(super) fn reply(api: Api, say: &Say, number: usize, signature: Option<&str>) -> Value {
    let words = Some(&say.text).filter(|text| !text.is_empty());
    let has_calls = !say.calls.is_empty();
    let mut reply = match api {
        Api::Chat => json!({
            "id": format!("chatcmpl-{number}"), "object": "chat.completion", "created": 1,
            "choices": [{
                "index": 0,
                "message": chat_message(say, signature),
                "finish_reason": if has_calls { "tool_calls" } else { "stop" },
            }],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1020},
        }),
        Api::Messages => {
            let thinking =
                signature.map(|signature| json!({"type": "thinking", "thinking": "Hm.", "signature": signature}));
            let text = words.map(|text| json!({"type": "text", "text": text}));
            // The input stays text until `text` writes it, since it need not be well formed.
            let call = |call: &ToolCall| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments});
            let blocks = thinking.into_iter().chain(text).chain(say.calls.iter().map(call)).chain(say.items.clone());
            json!({
                "id": format!("msg_{number}"), "type": "message", "role": "assistant",
                "content": blocks.collect::<Value>(),
                "stop_reason": if has_calls { "tool_use" } else { "end_turn" }, "stop_sequence": null,
                "usage": {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 20},
            })
        }
        Api::Responses => {
            let reasoning = signature.map(|signature| {
                json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": [], "encrypted_content": signature})
            });
            let text = words.map(|text| {
                json!({
                    "type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "completed",
                    "content": [{"type": "output_text", "text": text, "annotations": []}],
                })
            });
            let call = |call: &ToolCall| {
                json!({
                    "type": "function_call", "id": format!("fc_{}", call.id), "call_id": call.id, "name": call.name,
                    "arguments": call.arguments, "status": "completed",
                })
            };
            let items = reasoning.into_iter().chain(text).chain(say.calls.iter().map(call)).chain(say.items.clone());
            json!({
                "id": format!("resp_{number}"), "object": "response", "created_at": 1, "status": "completed",
                "output": items.collect::<Value>(), "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
                "usage": {
                    "input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900},
                    "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 1020,
                },
            })
        }
    };
    (reply["model"], reply["novelty"]) = ("mock".into(), "kept".into());
    reply
}

fn chat_message(say: &Say, signature: Option<&str>) -> Value {
    let mut message = json!({"role": "assistant", "content": Some(&say.text).filter(|text| !text.is_empty())});
    if !say.calls.is_empty() {
        let call = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}});
        message["tool_calls"] = say.calls.iter().map(call).collect();
        if let Some(signature) = signature {
            message["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": signature}});
        }
    }
    say.items.iter().fold(message, |message, fields| with(&message, fields.clone()))
}

/// The body, in the parts before and after the point where it may pause. The first is empty unless it streams.
pub(super) fn text(api: Api, say: &Say, reply: &Value, request: &Value) -> [String; 2] {
    let mut parts = if request["stream"] == true {
        let events = match api {
            Api::Chat => chat_events(reply, request["stream_options"]["include_usage"] == true),
            Api::Messages => messages_events(reply),
            Api::Responses => responses_events(reply),
        };
        let mut lines: Vec<String> = events.iter().map(frame).collect();
        lines.extend((api == Api::Chat).then(|| "data: [DONE]\n\n".to_owned()));
        let first_call = say.calls.first().and_then(|call| lines.iter().position(|line| line.contains(&call.id)));
        let (before, after) = lines.split_at(first_call.unwrap_or(lines.len() - 1));
        [before.concat(), after.concat()]
    } else {
        let unquote = |body: String, call: &ToolCall| {
            body.replace(&format!(r#""input":{}"#, json!(call.arguments)), &format!(r#""input":{}"#, call.arguments))
        };
        [String::new(), say.calls.iter().fold(reply.to_string(), unquote)]
    };
    if say.is_cut {
        let first_event = parts[1].find("\n\n").map_or(parts[1].len() / 2, |end| end + 2);
        parts[1].truncate(first_event);
    }
    parts
}

fn frame(event: &Value) -> String {
    let name = event["type"].as_str().map(|kind| format!("event: {kind}\n"));
    format!("{}data: {event}\n\n", name.unwrap_or_default())
}

fn with(object: &Value, fields: Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn halves(text: &Value) -> Vec<&str> {
    let text = text.as_str().unwrap_or_default();
    let halves: [&str; 2] = text.split_at(text.floor_char_boundary(text.len() / 2)).into();
    halves.into_iter().filter(|half| !half.is_empty()).collect()
}

fn chat_events(reply: &Value, with_usage: bool) -> Vec<Value> {
    let choice = &reply["choices"][0];
    let mut deltas = vec![json!({"role": "assistant"})];
    for (field, value) in choice["message"].as_object().unwrap() {
        match field.as_str() {
            "role" | "tool_calls" => {}
            "content" => deltas.extend(halves(value).into_iter().map(|text| json!({"content": text}))),
            _ => deltas.push(json!({field: value})),
        }
    }
    for (index, call) in choice["message"]["tool_calls"].as_array().into_iter().flatten().enumerate() {
        let mut opening = with(call, json!({"index": index}));
        let arguments = opening.pointer_mut("/function/arguments").map(|text| std::mem::replace(text, "".into()));
        deltas.push(json!({"tool_calls": [opening]}));
        let fragment = |text| json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]});
        deltas.extend(halves(&arguments.unwrap_or_default()).into_iter().map(fragment));
    }
    let chunk = |choices: Value, usage: &Value| {
        with(reply, json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}))
    };
    let deltas = deltas.into_iter().map(|delta| json!([{"index": 0, "delta": delta, "finish_reason": null}]));
    let ending = json!([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]);
    let chunks = deltas.chain([ending]).map(|choices| chunk(choices, &Value::Null));
    chunks.chain(with_usage.then(|| chunk(json!([]), &reply["usage"]))).collect()
}

fn messages_events(reply: &Value) -> Vec<Value> {
    // As with the real API, the last figures replace the first.
    let opening = json!({"content": [], "stop_reason": null, "usage": {"input_tokens": 1000, "output_tokens": 1}});
    let mut events = vec![json!({"type": "message_start", "message": with(reply, opening)}), json!({"type": "ping"})];
    for (index, block) in reply["content"].as_array().unwrap().iter().enumerate() {
        let deltas = |kind: &str, field: &str, text: &Value| -> Vec<Value> {
            halves(text).into_iter().map(|half| json!({"type": kind, field: half})).collect()
        };
        let (empty, deltas) = match block["type"].as_str().unwrap() {
            "text" => (json!({"text": ""}), deltas("text_delta", "text", &block["text"])),
            "tool_use" => (json!({"input": {}}), deltas("input_json_delta", "partial_json", &block["input"])),
            "thinking" => {
                let signature = vec![json!({"type": "signature_delta", "signature": block["signature"]})];
                let thinking = deltas("thinking_delta", "thinking", &block["thinking"]);
                (json!({"thinking": "", "signature": ""}), [thinking, signature].concat())
            }
            _ => (json!({}), Vec::new()),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, empty)}));
        events.extend(
            deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": reply["stop_reason"], "stop_sequence": null});
    events.extend([
        json!({"type": "message_delta", "delta": delta, "usage": reply["usage"]}),
        json!({"type": "message_stop"}),
    ]);
    events
}

fn responses_events(reply: &Value) -> Vec<Value> {
    let opening = with(reply, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut events = vec![json!({"type": "response.created", "response": opening})];
    for (index, item) in reply["output"].as_array().unwrap().iter().enumerate() {
        let (empty, middle) = item_events(item);
        let middle = middle.into_iter().map(|(kind, fields)| (kind, with(&fields, json!({"item_id": item["id"]}))));
        let added = ("output_item.added", json!({"item": with(item, empty)}));
        for (kind, fields) in [added].into_iter().chain(middle).chain([("output_item.done", json!({"item": item}))]) {
            events.push(with(&fields, json!({"type": format!("response.{kind}"), "output_index": index})));
        }
    }
    events.push(json!({"type": "response.completed", "response": reply}));
    events.iter().enumerate().map(|(number, event)| with(event, json!({"sequence_number": number}))).collect()
}

/// The fields that an item opens without, and the events that fill them.
fn item_events(item: &Value) -> (Value, Vec<(&'static str, Value)>) {
    let mut events = Vec::new();
    let empty = match item["type"].as_str().unwrap() {
        "message" => {
            let part = &item["content"][0];
            let at = |fields| with(&json!({"content_index": 0, "logprobs": []}), fields);
            events.push(("content_part.added", at(json!({"part": with(part, json!({"text": ""}))}))));
            events.extend(
                halves(&part["text"]).into_iter().map(|text| ("output_text.delta", at(json!({"delta": text})))),
            );
            events.push(("output_text.done", at(json!({"text": part["text"]}))));
            events.push(("content_part.done", at(json!({"part": part}))));
            json!({"content": [], "status": "in_progress"})
        }
        "function_call" => {
            let fragments = halves(&item["arguments"]).into_iter();
            events.extend(fragments.map(|text| ("function_call_arguments.delta", json!({"delta": text}))));
            events.push(("function_call_arguments.done", json!({"arguments": item["arguments"]})));
            json!({"arguments": "", "status": "in_progress"})
        }
        "reasoning" => json!({"encrypted_content": null}),
        _ => json!({}),
    };
    (empty, events)
}
