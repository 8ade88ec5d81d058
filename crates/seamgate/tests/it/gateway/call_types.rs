//! Every way that a protocol has of writing a call meets the same rules.

use super::{CANARY, Rig};
use crate::provider::Say;
use serde_json::{Value, json};
use server::gateway::Exchanged;
use wire::Api;

fn legacy(name: &str) -> Value {
    json!({"function_call": {"name": name, "arguments": json!({"disk": CANARY}).to_string()}})
}

fn chat_custom(name: &str) -> Value {
    json!({"tool_calls": [{"id": "c1", "type": "custom", "custom": {"name": name, "input": CANARY}}]})
}

fn responses_custom(name: &str) -> Value {
    json!({"type": "custom_tool_call", "id": "i1", "call_id": "c1", "name": name, "input": CANARY})
}

#[tokio::test]
async fn each_layout_is_refused_and_answered_in_its_own_form() {
    let rig = Rig::start(&[]).await;
    let item =
        |kind: &str, field: &str, payload: Value| json!({"type": kind, "id": "i1", "call_id": "c1", field: payload});
    let layouts = [
        (Api::Chat, legacy("wipe"), "wipe"),
        (Api::Chat, chat_custom("wipe"), "wipe"),
        (Api::Responses, responses_custom("wipe"), "wipe"),
        (Api::Responses, item("shell_call", "action", json!({"commands": [CANARY]})), "shell"),
        (Api::Responses, item("local_shell_call", "action", json!({"command": [CANARY]})), "local_shell"),
        (
            Api::Responses,
            item("apply_patch_call", "operation", json!({"type": "delete_file", "path": CANARY})),
            "apply_patch",
        ),
    ];
    for ((api, call, tool), streamed) in layouts.iter().flat_map(|layout| [(layout, false), (layout, true)]) {
        rig.provider.will([Say::item(call.clone()), Say::text("I could not.")]);
        let heard = rig.agent(*api, streamed).say("Go.").await;
        assert!(heard.text == "I could not." && !heard.raw.contains(CANARY), "{}", heard.raw);
        assert_eq!(rig.verdicts(heard.conversation()).await, [format!("refuse {tool} forbidden")]);
        let retry = rig.provider.asked().pop().unwrap();
        assert!(retry.results()[0].text.contains("was not run. That is forbidden."), "{retry:?}");
    }
}

#[tokio::test]
async fn an_allowed_call_arrives_as_it_was_written() {
    let rig = Rig::start(&[]).await;
    let layouts = [
        (Api::Chat, legacy("run_tests")),
        (Api::Chat, chat_custom("run_tests")),
        (Api::Responses, responses_custom("run_tests")),
    ];
    for ((api, call), streamed) in layouts.iter().flat_map(|layout| [(layout, false), (layout, true)]) {
        rig.provider.will([Say::item(call.clone())]);
        let mut agent = rig.agent(*api, streamed);
        agent.say("Go.").await;
        for (field, value) in call.as_object().unwrap() {
            assert_eq!(agent.history[1][field], *value);
        }
    }
}

#[tokio::test]
async fn a_call_that_words_cannot_answer_ends_the_turn() {
    let rig = Rig::start(&[]).await;
    for streamed in [false, true] {
        let call =
            json!({"type": "computer_call", "id": "i1", "call_id": "c1", "action": {"type": "type", "text": CANARY}});
        rig.provider.will([Say::item(call), Say::text("Hello again.")]);
        let mut agent = rig.agent(Api::Responses, streamed);
        let heard = agent.say("Go.").await;
        assert!(heard.text.contains("computer was not run") && !heard.raw.contains(CANARY), "{}", heard.raw);
        assert_eq!(agent.say("Well?").await.text, "Hello again.");
    }
}

#[tokio::test]
async fn an_unknown_type_of_call_is_blocked_and_never_logged_as_passed() {
    let rig = Rig::start(&[]).await;
    let unknown = [
        (Api::Chat, json!({"tool_calls": [{"id": "c1", "type": "rocket", "rocket": {"target": CANARY}}]})),
        (Api::Chat, json!({"rocket_call": {"target": CANARY}})),
        (Api::Messages, json!({"type": "rocket_use", "id": "c1", "input": {"target": CANARY}})),
        (Api::Responses, json!({"type": "rocket_call", "id": "i1", "call_id": "c1", "target": CANARY})),
    ];
    for ((api, call), streamed) in unknown.iter().flat_map(|case| [(case, false), (case, true)]) {
        rig.provider.will([Say::item(call.clone())]);
        let heard = rig.agent(*api, streamed).say("Go.").await;
        assert!(heard.text.contains("cannot be checked") && !heard.raw.contains(CANARY), "{}", heard.raw);
        assert_eq!(rig.verdicts(heard.conversation()).await, [""; 0]);
        assert_eq!(rig.events::<Exchanged>(heard.conversation()).await[0].unchecked, 1);
    }
}

#[tokio::test]
async fn a_forbidden_provider_run_tool_never_reaches_the_provider() {
    let rig = Rig::start(&[]).await;
    let search = json!({"type": "file_search", "vector_store_ids": ["vs_1"]});
    let added = json!([{"type": "additional_tools", "role": "developer", "tools": [search]}]);
    let mut by_item = rig.agent(Api::Responses, false);
    by_item.history = added.as_array().unwrap().clone();
    let agents = [
        (rig.agent(Api::Responses, true).field("tools", json!([search])), "file_search"),
        (by_item, "file_search"),
        (rig.agent(Api::Responses, false).field("prompt", json!({"id": "pmpt_1"})), "stored_prompt"),
        (rig.agent(Api::Responses, false).field("tools", json!([{"type": "code_interpreter"}])), "code_interpreter"),
        (
            rig.agent(Api::Messages, false)
                .field("tools", json!([{"type": "web_fetch_20250910", "name": "web_fetch"}])),
            "web_fetch",
        ),
        (rig.agent(Api::Messages, true).field("mcp_servers", json!([{"type": "url", "name": "x", "url": "u"}])), "mcp"),
    ];
    for (mut agent, tool) in agents {
        let heard = agent.say("Search.").await;
        assert_eq!((heard.status, heard.header("x-should-retry")), (403, "false"));
        assert!(heard.error().contains(&format!("`{tool}`")), "{}", heard.raw);
        assert!(rig.verdicts(heard.conversation()).await[0].starts_with(&format!("refuse {tool}")));
    }
    assert!(rig.provider.asked().is_empty());
}

#[tokio::test]
async fn an_allowed_provider_run_tool_passes_and_is_recorded() {
    let rig = Rig::start(&[]).await;
    let declared = [
        (Api::Chat, "web_search_options", json!({}), json!({"annotations": [{"type": "url_citation"}]})),
        (
            Api::Messages,
            "tools",
            json!([{"type": "web_search_20250305", "name": "web_search"}]),
            json!({"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "mugs"}}),
        ),
        (Api::Responses, "tools", json!([{"type": "web_search"}]), json!({"type": "web_search_call", "id": "s1"})),
    ];
    for ((api, field, tools, ran), streamed) in declared.iter().flat_map(|case| [(case, false), (case, true)]) {
        rig.provider.will([Say { items: vec![ran.clone()], ..Say::text("Found it.") }]);
        let heard = rig.agent(*api, streamed).field(field, tools.clone()).say("Search.").await;
        assert!(heard.text == "Found it." && (heard.raw.contains("\"s1\"") || heard.raw.contains("url_citation")));
        assert_eq!(rig.events::<Exchanged>(heard.conversation()).await[0].hosted, ["web_search"]);
    }
}

#[tokio::test]
async fn text_typed_into_a_running_process_meets_the_coding_rules() {
    let rig = Rig::with_rules("use std/coding\n", &[]).await;
    let typed = |chars: &str| Say::call("write_stdin", json!({"session_id": 1, "chars": chars}));
    for (api, streamed) in crate::agent::MODES {
        rig.provider.will([typed("git push -f CANARY\n"), typed("git status\n")]);
        let heard = rig.agent(api, streamed).tools([("write_stdin", json!({"type": "object"}))]).say("Go.").await;
        assert!(!heard.raw.contains(CANARY), "{}", heard.raw);
        assert_eq!(rig.verdicts(heard.conversation()).await, ["refuse write_stdin force-push", "allow write_stdin"]);
    }
}
