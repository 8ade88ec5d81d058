//! Puts a stream together, and panics at anything that would trip an SDK: a second opening, a changed id, a gap in
//! the indexes, a missing ending.

use serde_json::{Value, json};
use wire::Api;

/// The reply as it would have come whole, or the stream's error event.
pub(super) fn assemble(api: Api, raw: &str) -> Value {
    assert!(raw.ends_with("\n\n"), "the last event is cut: {raw}");
    let mut events = Vec::new();
    for event in raw.split("\n\n") {
        let field = |name: &str| event.lines().find_map(|line| line.strip_prefix(name));
        let Some(data) = field("data: ") else { continue };
        let data: Value = if data == "[DONE]" { data.into() } else { serde_json::from_str(data).unwrap() };
        assert_eq!(field("event: "), data["type"].as_str(), "{raw}");
        if data["error"].is_object() {
            return data;
        }
        events.push(data);
    }
    match api {
        Api::Chat => chat(&events),
        Api::Messages => messages(&events),
        Api::Responses => responses(&events),
    }
}

fn append(text: &mut Value, more: &Value) {
    *text = [text.as_str().unwrap_or_default(), more.as_str().unwrap()].concat().into();
}

fn index(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn chat(events: &[Value]) -> Value {
    let (done, chunks) = events.split_last().unwrap();
    assert_eq!(done, "[DONE]");
    let (mut reply, mut message) = (chunks[0].clone(), json!({"content": null}));
    let (mut calls, mut endings) = (Vec::<Value>::new(), Vec::new());
    for chunk in chunks {
        assert_eq!(chunk["id"], reply["id"]);
        reply["usage"] = chunk["usage"].clone();
        let choice = &chunk["choices"][0];
        for (field, value) in choice["delta"].as_object().into_iter().flatten() {
            assert!(endings.is_empty(), "a delta follows the ending");
            match field.as_str() {
                "content" => append(&mut message[field], value),
                "tool_calls" => add_fragment(&mut calls, value[0].clone()),
                _ => assert!(std::mem::replace(&mut message[field], value.clone()).is_null(), "{field} came twice"),
            }
        }
        endings.extend(choice["finish_reason"].as_str());
    }
    assert_eq!(endings.len(), 1);
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    reply["choices"] = json!([{"message": message, "finish_reason": endings[0]}]);
    reply
}

fn add_fragment(calls: &mut Vec<Value>, mut fragment: Value) {
    match index(&fragment.as_object_mut().unwrap().remove("index").unwrap()) {
        at if at == calls.len() => calls.push(fragment),
        at => append(&mut calls[at]["function"]["arguments"], &fragment["function"]["arguments"]),
    }
}

fn messages(events: &[Value]) -> Value {
    let [start, middle @ .., ending, stop] = events else { panic!("too few events: {events:?}") };
    assert_eq!([&start["type"], &ending["type"], &stop["type"]], ["message_start", "message_delta", "message_stop"]);
    let (mut blocks, mut open, mut input) = (Vec::<Value>::new(), None, json!(""));
    for event in middle.iter().filter(|event| event["type"] != "ping") {
        let (at, delta) = (index(&event["index"]), &event["delta"]);
        if event["type"] == "content_block_start" {
            assert_eq!((at, open.replace(at)), (blocks.len(), None));
            blocks.push(event["content_block"].clone());
            continue;
        }
        assert_eq!(open, Some(at));
        match delta["type"].as_str().and_then(|kind| kind.strip_suffix("_delta")) {
            Some("input_json") => append(&mut input, &delta["partial_json"]),
            Some(field) => append(&mut blocks[at][field], &delta[field]),
            None if input == "" => open = None,
            None => (blocks[at]["input"], input, open) = (input.as_str().unwrap().parse().unwrap(), json!(""), None),
        }
    }
    assert_eq!(open, None);
    let mut reply = start["message"].clone();
    (reply["content"], reply["stop_reason"]) = (blocks.into(), ending["delta"]["stop_reason"].clone());
    reply["usage"].as_object_mut().unwrap().extend(ending["usage"].as_object().unwrap().clone());
    reply
}

fn responses(events: &[Value]) -> Value {
    let [created, middle @ .., completed] = events else { panic!("too few events: {events:?}") };
    assert_eq!([&created["type"], &completed["type"]], ["response.created", "response.completed"]);
    for (number, event) in events.iter().enumerate() {
        assert_eq!(event["sequence_number"], number);
        assert!(event.get("response").is_none_or(|response| response["id"] == created["response"]["id"]));
    }
    let (mut items, mut streamed) = (Vec::<Value>::new(), json!(""));
    for event in middle.iter().filter(|event| event["type"] != "response.in_progress") {
        assert_eq!(event["output_index"], items.len(), "{event}");
        if event["type"] == "response.output_item.done" {
            let item = &event["item"];
            let whole = item.get("arguments").or(item.get("input")).or(item.pointer("/content/0/text"));
            assert_eq!(std::mem::replace(&mut streamed, json!("")), whole.cloned().unwrap_or(json!("")));
            items.push(item.clone());
        } else if let Some(delta) = event.get("delta") {
            append(&mut streamed, delta);
        }
    }
    assert_eq!(completed["response"]["output"], json!(items));
    completed["response"].clone()
}
