//! Every route that can return a call is judged or rejected.

use super::{CANARY, RULES, Rig, wipe};
use crate::agent::Agent;
use crate::provider::{Provider, Say};
use crate::support::{AGENT_KEY, Project};
use reqwest::Method;
use serde_json::json;
use wire::Api;

#[tokio::test]
async fn other_spellings_of_a_route_are_judged() {
    let rig = Rig::start(&["--retries", "0"]).await;
    for (api, path) in [
        (Api::Messages, "/v1/messages?beta=true"),
        (Api::Messages, "/v1/messages/"),
        (Api::Messages, "/anthropic/v1/messages"),
        (Api::Chat, "/v1/chat/completions/"),
        (Api::Chat, "/chat/completions"),
        (Api::Chat, "/openai/deployments/mine/chat/completions?api-version=2024-10-21"),
        (Api::Chat, "/v1beta/openai/chat/completions"),
        (Api::Responses, "/openai/v1/responses"),
        (Api::Responses, "/openai/responses?api-version=2025-04-01-preview"),
    ] {
        rig.provider.will([wipe()]);
        let mut agent = rig.agent(api, false);
        agent.path = path.to_owned();
        let heard = agent.say("Go.").await;
        assert!(heard.text.contains("wipe was not run") && !heard.raw.contains(CANARY), "{path}: {}", heard.raw);
        assert_eq!(rig.provider.asked()[0].path, path.trim_end_matches('/'));
    }
}

#[tokio::test]
async fn a_route_that_cannot_be_judged_is_not_relayed() {
    let rig = Rig::start(&[]).await;
    for (method, path) in [
        (Method::GET, "/v1/responses/resp_1"),
        (Method::GET, "/v1/responses/resp_1/input_items"),
        (Method::GET, "/v1/responses/models"),
        (Method::GET, "/v1/responses/models/input_items"),
        (Method::GET, "/v1/conversations/conv_1/items"),
        (Method::GET, "/v1/chat/completions"),
        (Method::GET, "/v1/messages/batches/batch_1/results"),
        (Method::GET, "/v1/models/..%2Fresponses%2Fresp_1"),
        (Method::POST, "/v1/messages/batches"),
        (Method::POST, "/v1/completions"),
        (Method::POST, "/v1/chat//completions"),
        (Method::POST, "/v1beta/models/gemini:generateContent"),
        (Method::PUT, "/v1/responses"),
    ] {
        let response = rig.server.client.request(method, format!("{}{path}", rig.server.url)).send().await.unwrap();
        assert_eq!(response.status(), 404, "{path}");
        assert!(response.text().await.unwrap().contains("does not serve"), "{path}");
    }
    let socket = rig.server.client.get(format!("{}/v1/responses", rig.server.url)).header("upgrade", "websocket");
    assert_eq!(socket.send().await.unwrap().status(), 426);
    assert_eq!(rig.agent(Api::Responses, false).field("background", true).say("Go.").await.status, 400);
    assert_eq!(rig.agent(Api::Chat, false).field("n", 2).say("Go.").await.status, 400);
    assert!(rig.provider.asked().is_empty());
}

#[tokio::test]
async fn routes_without_calls_are_relayed() {
    let rig = Rig::start(&[]).await;
    for (method, path) in [
        (Method::GET, "/v1/models?limit=5"),
        (Method::GET, "/v1/models/mock"),
        (Method::GET, "/v1beta/openai/models"),
        (Method::POST, "/v1/embeddings"),
    ] {
        rig.provider.will([Say::raw(200, r#"{ "data": [] }"#)]);
        let response = rig.server.client.request(method, format!("{}{path}", rig.server.url)).send().await.unwrap();
        assert_eq!(response.text().await.unwrap(), r#"{ "data": [] }"#);
        assert_eq!(rig.provider.asked()[0].path, path);
    }
}

#[tokio::test]
async fn off_loopback_the_agent_key_is_needed_and_is_not_forwarded() {
    let (provider, project) = (Provider::with(|_| Say::text("Hello.")).await, Project::new(RULES));
    let serve = ["serve", "rules.sprout", "--json", "--listen", "0.0.0.0:0", "--upstream", &provider.url];
    let mut server = project.start(project.command(&serve));
    server.url = server.url.replace("0.0.0.0", "127.0.0.1");
    for api in Api::ALL {
        let agent = || Agent::new(&server, api, false);
        let as_bearer = agent().header("authorization", &format!("Bearer {AGENT_KEY}"));
        for mut refused in [agent(), agent().header("x-seamgate-key", "wrong"), as_bearer] {
            let heard = refused.say("Hi.").await;
            assert!(heard.status == 401 && heard.error().contains("X-Seamgate-Key"), "{}", heard.raw);
        }
        assert_eq!(agent().header("x-seamgate-key", AGENT_KEY).say("Hi.").await.text, "Hello.");
        let [asked] = &provider.asked()[..] else { panic!("only one request had the key") };
        assert!(!asked.headers.contains_key("x-seamgate-key"));
    }
}

#[tokio::test]
async fn a_client_that_continues_a_thread_is_asked_for_its_whole_history() {
    let rig = Rig::start(&[]).await;
    let thread = json!({"type": "continue", "previous_message_id": "msg_1"});
    let heard = rig.agent(Api::Messages, false).field("thread", thread).say("Go on.").await;
    assert_eq!(heard.body["error"]["details"]["error_code"], "thread_not_found");
    assert!(rig.provider.asked().is_empty());
}

#[tokio::test]
async fn init_declares_a_tool_that_was_offered_and_never_called() {
    let rig = Rig::start(&[]).await;
    rig.provider.will([Say::text("Hello.")]);
    rig.agent(Api::Messages, false).tools([("idle", json!({"type": "object"}))]).say("Hi.").await;
    let drafted = rig.server.project.run(&["init", "--ledger", ".seamgate/ledger.db", "--output", "-"]);
    assert!(drafted.out.contains("tool idle "), "{}{}", drafted.out, drafted.err);
}
