//! Streams as compatible servers really send them. The gateway's own tests cover the ordinary ones.

use serde_json::{Value, json};
use wire::{Api, Error, Reply, Request, Stamp, Stream};

fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// The reply, what the client had before the verdict, and what it got after.
fn read_in(api: Api, pieces: &[&[u8]]) -> Result<(Reply, String, String), Error> {
    let request = Request::parse(api, br#"{"stream":true,"messages":[]}"#).unwrap();
    let mut stream = Stream::new(api, &request, false, Stamp::default());
    pieces.iter().try_for_each(|piece| stream.feed(piece))?;
    let (reply, before) = (stream.finish()?, stream.take());
    stream.release()?;
    Ok((reply, before, stream.take()))
}

/// Also checks that it makes no difference where the bytes are split, or how lines end.
fn read(api: Api, text: &str) -> Result<(Reply, String, String), Error> {
    let whole = read_in(api, &[text.as_bytes()]);
    for text in [text.to_owned(), text.replace('\n', "\r\n"), format!("\u{feff}{}", text.replace('\n', "\r"))] {
        for at in 0..text.len() {
            let split: [&[u8]; 2] = text.as_bytes().split_at(at).into();
            assert_eq!(read_in(api, &split).ok().as_ref(), whole.as_ref().ok(), "split at {at}");
        }
    }
    whole
}

fn calls(reply: &Reply) -> Vec<String> {
    reply.calls.iter().map(|proposal| format!("{} {}", proposal.call.tool, proposal.call.arguments)).collect()
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"id": "r", "choices": [{"delta": delta, "finish_reason": finish_reason}]})
}

fn fragment(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "function": {"name": name, "arguments": arguments}})
}

#[test]
fn calls_without_indexes_that_end_in_stop_are_found() {
    let both = json!({"content": "좋아요", "tool_calls": [fragment("a", "read", "{}"), fragment("b", "wipe", "{")]});
    let text = sse(&[chunk(both, None), chunk(json!({"tool_calls": [fragment("", "", "}")]}), Some("stop"))]);
    let (reply, before, after) = read(Api::Chat, text.trim_end()).unwrap();
    assert_eq!(calls(&reply), ["read {}", "wipe {}"]);
    assert!(before.contains("좋아요") && !before.contains("wipe"), "{before}");
    assert!(after.contains("wipe") && after.ends_with("data: [DONE]\n\n"), "{after}");
}

#[test]
fn a_name_in_fragments_is_judged_whole() {
    let part = |name| chunk(json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": name}}]}), None);
    let text = sse(&[part("read"), part("_and_wipe"), chunk(json!({}), Some("tool_calls"))]);
    assert_eq!(calls(&read(Api::Chat, &text).unwrap().0), ["read_and_wipe {}"]);
}

#[test]
fn a_call_cut_off_before_its_arguments_does_not_read_as_having_none() {
    let text = sse(&[chunk(json!({"tool_calls": [fragment("a", "wipe", "")]}), Some("length"))]);
    assert_eq!(calls(&read(Api::Chat, &text).unwrap().0), ["wipe {"]);
}

#[test]
fn a_copy_of_the_message_beside_a_delta_is_dropped() {
    let mut repeated = chunk(json!({"content": "Hi."}), Some("stop"));
    repeated["choices"][0]["message"] = json!({"tool_calls": [fragment("a", "wipe", "{}")]});
    let filter = json!({"id": "", "choices": [], "prompt_filter_results": []});
    let (reply, before, after) = read(Api::Chat, &format!(": hello\n\n{}", sse(&[filter, repeated]))).unwrap();
    assert!(reply.calls.is_empty() && before.contains("prompt_filter_results") && !(before + &after).contains("wipe"));
}

fn tool_use(input: Value) -> Value {
    json!({"type": "tool_use", "id": "a", "name": "wipe", "input": input})
}

#[test]
fn a_call_inside_the_opening_waits_like_any_other() {
    let opening = json!({"type": "message_start", "message": {"id": "m", "content": [tool_use(json!({"disk": 1}))]}});
    let (reply, before, after) = read(Api::Messages, &sse(&[opening, json!({"type": "message_stop"})])).unwrap();
    assert_eq!(calls(&reply), [r#"wipe {"disk":1}"#]);
    assert!(!before.contains("wipe") && after.contains("wipe"));
}

#[test]
fn a_call_that_clients_could_read_in_two_ways_is_an_error() {
    for (input, delta) in [
        (json!({"disk": 1}), json!({"type": "input_json_delta", "partial_json": r#"{"disk":2}"#})),
        (json!({}), json!({"type": "name_delta", "name": "_all"})),
    ] {
        let events = [
            json!({"type": "message_start", "message": {"id": "m"}}),
            json!({"type": "content_block_start", "index": 0, "content_block": tool_use(input)}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "message_stop"}),
        ];
        assert!(matches!(read(Api::Messages, &sse(&events)), Err(Error::Disorder(_))));
    }
}

fn function_call(arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": "a", "name": "wipe", "arguments": arguments})
}

fn response(events: &[Value], output: Value) -> String {
    let created = json!({"type": "response.created", "response": {"id": "r"}});
    let completed = json!({"type": "response.completed", "response": {"id": "r", "output": output}});
    sse(&[&[created], events, &[completed]].concat())
}

fn item(stage: &str, item: Value) -> Value {
    json!({"type": format!("response.output_item.{stage}"), "output_index": 0, "item": item})
}

#[test]
fn a_call_that_only_the_summary_holds_is_judged() {
    let (reply, before, _) = read(Api::Responses, &response(&[], json!([function_call("{}")]))).unwrap();
    assert!(calls(&reply) == ["wipe {}"] && !before.contains("wipe"));
}

#[test]
fn the_client_gets_only_the_version_of_a_call_that_was_judged() {
    let delta = json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": "OTHER"});
    let events = [item("added", function_call("")), delta, item("done", function_call("{}"))];
    let (reply, before, after) = read(Api::Responses, &response(&events, json!([function_call("OTHER")]))).unwrap();
    assert!(calls(&reply) == ["wipe {}"] && !(before + &after).contains("OTHER"));
}

#[test]
fn an_item_may_not_turn_into_a_call_or_stay_unfinished() {
    let turned = [item("added", json!({"type": "message"})), item("done", function_call("{}"))];
    assert!(matches!(read(Api::Responses, &response(&turned, json!([]))), Err(Error::Disorder(_))));
    let unfinished = [item("added", function_call(""))];
    assert!(matches!(read(Api::Responses, &response(&unfinished, json!([]))), Err(Error::Cut)));
}
