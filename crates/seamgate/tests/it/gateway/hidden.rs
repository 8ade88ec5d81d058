//! What the provider saw and the client did not is put back on every later request.

use super::{Rig, read, saying, wipe};
use crate::agent::MODES;
use crate::provider::Say;
use serde_json::{Value, json};
use wire::Api;

#[tokio::test]
async fn each_request_extends_the_last_even_after_a_restart() {
    let mut rig = Rig::start(&[]).await;
    let mut agents = Vec::new();
    for (api, streamed) in MODES {
        let mut agent = rig.agent(api, streamed);
        let attempts = [Say::text("Hello."), saying("Wiping.", wipe()), read("a"), wipe(), wipe(), wipe()];
        rig.provider.will(attempts.map(Say::signed));
        agent.say("Hi.").await;
        agent.say("Tidy up.").await;
        agent.answer(&["text"]).await;
        agents.push((agent, rig.provider.asked()));
    }
    rig.restart();
    for (mut agent, mut asked) in agents {
        agent.url.clone_from(&rig.server.url);
        rig.provider.will([Say::text("Sorry.")]);
        assert_eq!(agent.say("Why not?").await.text, "Sorry.");
        asked.extend(rig.provider.asked());
        assert_eq!(asked.len(), 7);
        for pair in asked.windows(2) {
            assert!(pair[1].messages.starts_with(&pair[0].messages), "{pair:#?}");
        }
    }
}

#[tokio::test]
async fn parallel_calls_are_replayed_with_geminis_signature_in_place() {
    let rig = Rig::start(&[]).await;
    for streamed in [false, true] {
        rig.provider.will([wipe().and_call("read", json!({"path": "a"})).signed(), Say::text("No.")]);
        rig.agent(Api::Chat, streamed).say("Go.").await;
        let calls = rig.provider.asked().pop().unwrap().messages[1]["tool_calls"].clone();
        assert!(calls[0]["extra_content"]["google"]["thought_signature"].is_string(), "{calls}");
        assert_eq!((&calls[1]["function"]["name"], &calls[1]["extra_content"]), (&json!("read"), &Value::Null));
    }
}

#[tokio::test]
async fn unknown_fields_and_headers_survive_a_repair() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        rig.provider.will([wipe(), read("a").header("x-request-id", "req_2")]);
        let mut agent = rig.agent(api, streamed).field("novel", json!({"a": [1.5]})).header("anthropic-beta", "novel");
        agent.history.push(json!({"role": "user", "content": "Go.", "novel": true}));
        let heard = agent.send().await;
        assert_eq!((&heard.body["novelty"], heard.header("x-request-id")), (&json!("kept"), "req_2"));
        for asked in rig.provider.asked() {
            assert_eq!((&asked.body["novel"], &asked.messages[0]["novel"]), (&json!({"a": [1.5]}), &json!(true)));
            assert_eq!(
                [&asked.headers["anthropic-beta"], &asked.headers["authorization"]],
                ["novel", "Bearer provider-key"]
            );
            assert_eq!(
                asked.body.as_object().unwrap().len(),
                agent.body().as_object().unwrap().len(),
                "nothing is added"
            );
        }
    }
}

#[tokio::test]
async fn a_moved_cache_marker_changes_nothing() {
    let rig = Rig::start(&[]).await;
    let mut agent = rig.agent(Api::Messages, true);
    let marked = |text: &str| json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
    rig.provider.will([wipe().signed(), read("a").signed(), Say::text("Done.")]);
    agent.history.push(json!({"role": "user", "content": marked("Go.")}));
    let first = agent.send().await;
    agent.history[0]["content"][0].as_object_mut().unwrap().remove("cache_control");
    let second = agent.answer(&["text"]).await;
    assert_eq!((second.text.as_str(), second.conversation()), ("Done.", first.conversation()));
}

#[tokio::test]
async fn counting_and_compacting_cover_what_is_hidden() {
    let rig = Rig::start(&[]).await;
    for (api, ending) in
        [(Api::Messages, "/count_tokens"), (Api::Responses, "/input_tokens"), (Api::Responses, "/compact")]
    {
        rig.provider.will([wipe(), read("a"), Say::raw(200, r#"{"input_tokens":7}"#), Say::text("Done.")]);
        let mut agent = rig.agent(api, false);
        let first = agent.say("Go.").await;
        agent.add_results(&["text"]);
        let counted = rig.server.post(&format!("{}{ending}", agent.path), "provider-key", agent.body()).await;
        assert_eq!(counted, (200, json!({"input_tokens": 7})));
        assert_eq!(agent.send().await.conversation(), first.conversation());
        let asked = rig.provider.asked();
        assert_eq!((&asked[2].messages, asked[2].history.len()), (&asked[3].messages, 5));
    }
}

#[tokio::test]
async fn a_stored_history_goes_on_from_the_accepted_attempt() {
    let rig = Rig::start(&[]).await;
    for (streamed, is_named) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut agent = rig.agent(Api::Responses, streamed);
        agent.forgets = true;
        if is_named {
            agent = agent.field("conversation", format!("conv_{streamed}"));
        }
        let deploy = || Say::call("deploy", "{}");
        let attempts =
            [deploy(), Say::call("run_tests", "{}"), wipe(), deploy(), wipe(), wipe(), wipe(), Say::text("Sorry.")];
        rig.provider.will(attempts.map(Say::signed));
        let first = agent.say("Ship it.").await;
        assert_eq!(agent.answer(&["passed"]).await.tools(), ["deploy"]);
        assert!(agent.answer(&["shipped"]).await.text.contains("wipe was not run"));
        let last = agent.say("Why not?").await;
        assert_eq!((last.text.as_str(), last.conversation()), ("Sorry.", first.conversation()));
        for pair in rig.provider.asked().windows(2) {
            assert!(pair[1].messages.starts_with(&pair[0].messages), "{pair:#?}");
        }
    }
}

#[tokio::test]
async fn a_sliding_window_keeps_the_hidden_exchanges_that_are_still_in_it() {
    let rig = Rig::start(&[]).await;
    let mut agent = rig.agent(Api::Chat, false);
    rig.provider.will([wipe(), Say::text("One."), wipe(), Say::text("Two."), Say::text("Three.")]);
    let first = agent.say("First.").await;
    agent.say("Second.").await;
    agent.history.drain(..2);
    assert_eq!(agent.say("Third.").await.conversation(), first.conversation());
    let roles: Vec<String> = rig.provider.asked().pop().unwrap().history.into_iter().map(|said| said.role).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
}
