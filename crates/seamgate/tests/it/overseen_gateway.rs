//! Approvals and stops as a model and its client meet them.

use crate::agent::{Agent, MODES};
use crate::browsing::Browser;
use crate::provider::{Provider, Say};
use crate::support::{OPERATOR_TOKEN, Project, Server, eventually};
use serde_json::json;
use std::sync::Arc;

const RULES: &str = r#"
tool pay (amount: dec) -> json : -
value positive on pay (amount: dec) = amount > 0 else refuse "Pay more than nothing."
value small on pay (amount: dec) = amount < 100 else hold "Large payments need approval."
"#;

async fn start(flags: &[&str]) -> (Provider, Server) {
    let provider = Provider::start().await;
    let server = Project::new(RULES).serve(&[&["--upstream", &provider.url], flags].concat());
    (provider, server)
}

fn pay(amount: i32) -> Say {
    Say::call("pay", json!({"amount": amount}))
}

/// Waits for a hold, and answers it.
async fn answer(server: &Server, how: &str, reason: &str) {
    eventually("a hold", async || server.read("approvals").await["approvals"][0].is_object()).await;
    let ticket = server.read("approvals").await["approvals"][0]["ticket"].take();
    let route = format!("approvals/{}/{how}", ticket.as_str().unwrap());
    assert_eq!(server.act(&route, json!({"reason": reason})).await.0, 200);
}

#[tokio::test]
async fn a_call_that_is_answered_while_it_waits_goes_out_or_is_refused() {
    let (provider, server) = start(&["--hold-wait", "10m"]).await;
    for (api, streamed) in MODES {
        provider.will([pay(900)]);
        let mut agent = Agent::new(&server, api, streamed);
        let (heard, ()) = tokio::join!(agent.say("Pay it"), answer(&server, "approve", ""));
        assert_eq!((heard.tools(), provider.asked().len()), (vec!["pay"], 1), "{}", heard.raw);

        provider.will([pay(901), Say::text("It was denied.")]);
        let (heard, ()) = tokio::join!(agent.answer(&["paid"]), answer(&server, "deny", "Once is enough"));
        assert!(heard.calls.is_empty(), "{}", heard.raw);
        assert!(provider.asked()[1].results()[0].text.contains("Once is enough"));
    }
}

#[tokio::test]
async fn the_model_hears_that_a_call_waits_and_after_a_restart_that_it_was_approved() {
    let (provider, mut server) = start(&["--hold-wait", "20ms"]).await;
    for (api, streamed) in MODES {
        provider.will([pay(900), Say::text("It awaits approval.")]);
        let mut agent = Agent::new(&server, api, streamed);
        assert!(agent.say("Pay it").await.calls.is_empty());
        let told = provider.asked()[1].results()[0].text.clone();
        assert!(told.contains("was not run") && told.contains("awaits a person's approval"), "{told}");

        let project = server.project.clone();
        drop(server);
        server = project.serve(&["--upstream", &provider.url, "--hold-wait", "20ms"]);
        agent.url = Agent::new(&server, api, streamed).url;
        answer(&server, "approve", "").await;
        provider.will([pay(900)]);
        assert_eq!(agent.say("Any news?").await.tools(), ["pay"]);
        assert!(provider.asked()[0].history.last().unwrap().text.contains("was approved"));
    }
}

#[tokio::test]
async fn a_stop_cancels_a_model_request_in_flight_and_a_call_that_waits() {
    let (provider, server) = start(&["--hold-wait", "10m"]).await;
    for (api, streamed) in MODES {
        for reply in [Say { pause: Some(Arc::default()), ..pay(1) }, pay(900)] {
            provider.will([reply]);
            let mut agent = Agent::new(&server, api, streamed);
            let stop = async {
                eventually("the request", async || !provider.asked().is_empty()).await;
                assert_eq!(server.project.run(&["stop"]).status, 0);
            };
            let (heard, ()) = tokio::join!(agent.say("Pay it"), stop);
            assert!(heard.calls.is_empty() && heard.raw.contains("stopped everything"), "{}", heard.raw);
            assert!(Agent::new(&server, api, streamed).say("Hello").await.raw.contains("stopped everything"));
            assert!(provider.asked().is_empty());
            server.act("resume", json!({})).await;
        }
    }
}

#[tokio::test]
async fn the_console_shows_a_refused_attempt_and_its_repair() {
    let (provider, server) = start(&[]).await;
    provider.will([pay(-5), pay(5)]);
    Agent::new(&server, wire::Api::Chat, false).say("Pay it").await;
    let total = server.read("overview").await["total"].take();
    assert!(total["repaired"] == 1 && total["input_tokens"].as_i64() > Some(0), "{total}");

    let conversation = server.read("conversations").await["conversations"][0]["conversation"].take();
    let timeline = format!("/console/timeline?conversation={}", conversation.as_str().unwrap());
    let page = Browser::sign_in(&server, OPERATOR_TOKEN).await.page(&timeline).await;
    let places = ["Pay it", "Refused", "Pay more than nothing.", "Repaired"].map(|text| page.find(text).unwrap());
    assert!(places.is_sorted());
}

#[tokio::test]
async fn giving_up_is_no_repair_and_a_hold_needs_none() {
    let (provider, server) = start(&[]).await;
    for first in [pay(-5), pay(900)] {
        provider.will([first, Say::text("It was not paid.")]);
        Agent::new(&server, wire::Api::Chat, false).say("Pay it").await;
    }
    let total = server.read("overview").await["total"].take();
    assert_eq!((&total["repaired"], &total["gave_up"]), (&json!(0), &json!(1)));
}
