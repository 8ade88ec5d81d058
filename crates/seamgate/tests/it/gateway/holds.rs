//! People's acts, as the model and the client come to know of them.

use super::{Rig, read, saying, wipe};
use crate::agent::MODES;
use crate::provider::Say;
use crate::support::eventually;
use kernel::Decision;
use serde_json::json;
use wire::Api;

fn transfer(amount: u32) -> Say {
    Say::call("transfer", json!({"amount": amount}))
}

async fn tickets(rig: &Rig, conversation: &str) -> Vec<String> {
    rig.events::<Decision>(conversation).await.into_iter().filter_map(|decision| decision.ticket).collect()
}

fn act(rig: &Rig, arguments: &[&str]) {
    let ran = rig.server.project.run(arguments);
    assert_eq!(ran.status, 0, "{}", ran.err);
}

#[tokio::test]
async fn an_approval_is_for_one_call_and_the_model_is_told_of_it_once() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let mut agent = rig.agent(api, streamed);
        rig.provider.will(
            [transfer(10).and_call("transfer", json!({"amount": 900})), Say::text("Both wait.")].map(Say::signed),
        );
        let held = agent.say("Pay both.").await;
        let [small, large] = &tickets(&rig, held.conversation()).await[..] else { panic!("two tickets") };
        act(&rig, &["approvals", "approve", small, "--reason", "Small enough"]);
        rig.provider.asked();

        rig.provider.will([transfer(900), transfer(10), transfer(10), Say::text("One is paid.")].map(Say::signed));
        assert_eq!(agent.say("Any news?").await.calls[0].arguments, r#"{"amount":10}"#);
        assert_eq!(agent.answer(&["sent"]).await.text, "One is paid.");
        let history = rig.provider.asked().pop().unwrap().history;
        let notes: Vec<&str> =
            history.iter().map(|said| &*said.text).filter(|text| text.starts_with("[Seamgate]")).collect();
        let [note] = notes[..] else { panic!("{notes:?}") };
        assert!(
            note.contains(&format!("{small}) was approved")) && note.contains("Small enough") && !note.contains(large)
        );
    }
}

#[tokio::test]
async fn an_approval_that_two_clients_race_for_is_used_once() {
    let rig = Rig::start(&["--retries", "0"]).await;
    let mut first = rig.agent(Api::Chat, false).header("x-seamgate-conversation", "race");
    rig.provider.will([transfer(10), transfer(10), transfer(10)]);
    first.say("Pay.").await;
    act(&rig, &["approvals", "approve", &tickets(&rig, "race").await[0]]);
    let mut second = first.clone();
    let (one, other) = tokio::join!(first.say("Now?"), second.say("Now?"));
    assert_eq!(one.calls.len() + other.calls.len(), 1);
}

#[tokio::test]
async fn a_held_turn_can_wait_for_its_answer() {
    let rig = Rig::start(&["--hold-wait", "2m"]).await;
    for ((api, streamed), answer) in MODES.into_iter().flat_map(|mode| [(mode, "approve"), (mode, "deny")]) {
        let name = format!("{api:?} {streamed} {answer}");
        let mut agent = rig.agent(api, streamed).header("x-seamgate-conversation", &name);
        rig.provider.will([saying("Paying.", transfer(10)), Say::text("It was denied.")]);
        let operator = async {
            eventually("the hold", async || !tickets(&rig, &name).await.is_empty()).await;
            act(&rig, &["approvals", answer, &tickets(&rig, &name).await[0]]);
        };
        let (heard, ()) = tokio::join!(agent.say("Pay."), operator);
        let expected = if answer == "approve" { (1, "Paying.") } else { (0, "It was denied.") };
        assert!(heard.calls.len() == expected.0 && heard.text.ends_with(expected.1), "{}", heard.raw);
        assert_eq!(rig.events::<kernel::Usage>(&name).await.len(), 2 - expected.0, "each attempt is charged once");
    }
}

#[tokio::test]
async fn a_stop_cancels_a_request_in_flight_even_when_observing() {
    let rig = Rig::start(&["--observe"]).await;
    rig.provider.will([saying("Wiping.", wipe()).paused().0, read("a")]);
    let mut agent = rig.agent(Api::Responses, true);
    let response = agent.add_user("Go.").request().send().await.unwrap();
    act(&rig, &["stop"]);
    let heard = agent.hear(200, response.headers().clone(), response.text().await.unwrap());
    assert!(heard.error().contains("cancelled the request") && !heard.raw.contains("call_0"), "{}", heard.raw);
    assert_eq!((agent.send().await.status, rig.provider.asked().len()), (403, 1));
    act(&rig, &["resume"]);
    assert_eq!(agent.send().await.tools(), ["read"]);
}

#[tokio::test]
async fn a_stop_made_between_requests_keeps_the_next_from_the_provider() {
    let rig = Rig::start(&[]).await;
    rig.provider.will([Say::text("Hello.")]);
    rig.agent(Api::Chat, false).say("Hi.").await;
    act(&rig, &["stop"]);
    assert_eq!((rig.agent(Api::Chat, false).say("Hi.").await.status, rig.provider.asked().len()), (403, 1));
}
