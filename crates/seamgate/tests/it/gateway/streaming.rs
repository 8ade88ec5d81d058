//! What a client sees while the gateway waits.

use super::{CANARY, Rig, read, saying, wipe};
use crate::agent::{Agent, Heard, MODES};
use crate::provider::Say;
use crate::support::eventually;
use kernel::Usage;
use serde_json::json;
use server::gateway::{Ending, Exchanged};
use tokio::sync::Notify;
use wire::Api;

/// Reads a stream, and lets the provider go on only once `enough` has arrived.
async fn read_until(agent: &mut Agent, enough: impl Fn(&str) -> bool, go: &Notify) -> Heard {
    let mut response = agent.add_user("Go.").request().send().await.unwrap();
    let (headers, mut raw) = (response.headers().clone(), String::new());
    while !enough(&raw) {
        raw += str::from_utf8(&response.chunk().await.unwrap().expect("the stream ended early")).unwrap();
    }
    go.notify_one();
    agent.hear(200, headers, raw + &response.text().await.unwrap())
}

#[tokio::test]
async fn text_is_passed_on_before_the_reply_ends() {
    let rig = Rig::start(&[]).await;
    for api in Api::ALL {
        let (say, go) = saying("first.second", read("a")).paused();
        rig.provider.will([say]);
        let heard = read_until(&mut rig.agent(api, true), |raw| raw.contains("second"), &go).await;
        assert_eq!((heard.text.as_str(), heard.tools()), ("first.second", vec!["read"]));
    }
}

#[tokio::test]
async fn a_waiting_stream_gets_what_resets_its_clients_idle_timer() {
    let rig = Rig::start(&[]).await;
    let signs = [
        (Api::Chat, ": waiting", 2),
        (Api::Messages, "event: ping", 2),
        (Api::Responses, "event: response.in_progress", 3),
    ];
    for (api, sign, count) in signs {
        let (say, go) = wipe().paused();
        rig.provider.will([say, read("a")]);
        let heard = read_until(&mut rig.agent(api, true), |raw| raw.matches(sign).count() >= count, &go).await;
        assert_eq!(heard.tools(), ["read"]);
    }
}

#[tokio::test]
async fn a_user_who_read_of_a_call_is_told_that_it_did_not_run() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        rig.provider.will([saying("Wiping now.", wipe()), Say::text("I could not.")]);
        let expected =
            if streamed { "Wiping now.\n\n[Seamgate] Not run: wipe.\n\nI could not." } else { "I could not." };
        assert_eq!(rig.agent(api, streamed).say("Go.").await.text, expected);
    }
}

#[tokio::test]
async fn usage_is_overwritten_within_an_attempt_and_recorded_for_each() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        rig.provider.will([wipe(), read("a")]);
        let heard = rig.agent(api, streamed).field("stream_options", json!({"include_usage": true})).say("Go.").await;
        let recorded = rig.events::<Usage>(heard.conversation()).await;
        assert_eq!(recorded.iter().map(|usage| (usage.input, usage.output)).collect::<Vec<_>>(), [(1000, 20); 2]);
        let counts = ["prompt_tokens", "input_tokens", "cache_read_input_tokens"];
        assert_eq!(counts.iter().filter_map(|count| heard.body["usage"][count].as_u64()).sum::<u64>(), 1000);
    }
}

#[tokio::test]
async fn a_cut_reply_releases_nothing_and_can_be_asked_for_again() {
    let rig = Rig::start(&[]).await;
    for ((api, streamed), text) in MODES.into_iter().flat_map(|mode| [(mode, ""), (mode, "Reading.")]) {
        rig.provider.will([Say { is_cut: true, ..saying(text, read(CANARY)) }, read("a")]);
        let mut agent =
            rig.agent(api, streamed).header("x-seamgate-conversation", &format!("{api:?} {streamed} {text}."));
        let heard = agent.say("Go.").await;
        assert!(heard.error().starts_with("Seamgate cannot read the provider's reply"), "{}", heard.raw);
        assert!(!heard.raw.contains("call_0"), "{}", heard.raw);
        assert_eq!(agent.send().await.tools(), ["read"]);
        assert_eq!(rig.verdicts(heard.conversation()).await, ["allow read"]);
    }
}

#[tokio::test]
async fn a_client_that_hangs_up_leaves_a_record_and_no_verdict() {
    let rig = Rig::start(&[]).await;
    let (say, _never) = saying("Reading.", read("a")).paused();
    rig.provider.will([say]);
    let mut agent = rig.agent(Api::Chat, true).header("x-seamgate-conversation", "gone");
    drop(agent.add_user("Go.").request().send().await.unwrap());
    let failed = |exchange: &Exchanged| exchange.ending == Ending::Failed && exchange.text.contains("hung up");
    eventually("the record", async || rig.events("gone").await.iter().any(failed)).await;
    assert_eq!(rig.verdicts("gone").await, [""; 0]);
}

#[tokio::test]
async fn shutting_down_lets_a_stream_finish() {
    let Rig { provider, server } = Rig::start(&[]).await;
    let (say, go) = saying("Reading.", read("a")).paused();
    provider.will([say]);
    let mut agent = Agent::new(&server, Api::Messages, true);
    let response = agent.add_user("Go.").request().send().await.unwrap();
    let address = server.url.replace("http://", "");
    let exit = tokio::task::spawn_blocking(move || server.terminate());
    eventually("the end of listening", async || std::net::TcpStream::connect(&address).is_err()).await;
    go.notify_one();
    assert_eq!(agent.hear(200, response.headers().clone(), response.text().await.unwrap()).tools(), ["read"]);
    assert_eq!(exit.await.unwrap(), Some(0));
}
