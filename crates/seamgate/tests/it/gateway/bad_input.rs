//! Bad input gets a clear error in the caller's protocol, and goes no further.

use super::{CANARY, Rig, wipe};
use crate::agent::{Agent, Heard, MODES};
use crate::provider::Say;
use serde_json::json;
use std::io::Write;
use wire::Api;

async fn post(agent: &Agent, body: impl Into<Vec<u8>>) -> Heard {
    agent.clone().try_send(agent.request().body(body.into())).await.unwrap()
}

#[tokio::test]
async fn a_malformed_request_is_named_and_never_relayed() {
    let rig = Rig::start(&[]).await;
    for api in Api::ALL {
        let field = if api == Api::Responses { "input" } else { "messages" };
        let with = |rest: &str| format!(r#"{{"model":"mock","{field}":{rest}}}"#).into_bytes();
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        for (body, cause) in [
            (Vec::new(), "EOF"),
            (b"[]".to_vec(), "a request object"),
            (b"{\"model\":\"\xff\"}".to_vec(), "not UTF-8"),
            (with("["), "not the JSON expected"),
            (with("[]} {"), "trailing characters"),
            (with("7"), "a list of messages"),
            (with("[7]"), "an object"),
            (with(r#"[{"role":"wizard","content":"Hi."}]"#), "`role` must be"),
            (with(r#"[{"role":"user","content":7}]"#), "`content` must be"),
            (with(r#"[{"role":"user","content":"Hi.","role":"system"}]"#), "`role` appears twice"),
            (with(r#"[],"stream":false,"stream":true"#), "`stream` appears twice"),
            (with(r#"[],"stream":"yes""#), "`stream` must be true or false"),
            (with(r#"[],"tools":{}"#), "`tools` must be a list"),
            (with(&format!(r#"[],"metadata":{deep}"#)), "nests more than 256"),
            (with(&format!(r#"[{{"role":"user","content":"Hi.","more":{deep}}}]"#)), "nests more than 256"),
        ] {
            let heard = post(&rig.agent(api, false), body).await;
            assert!(heard.status == 400 && heard.error().contains(cause), "{api:?}, {cause}: {}", heard.raw);
            assert_eq!(heard.body["type"] == "error", api == Api::Messages);
        }
        let heard = rig.agent(api, false).header("x-seamgate-conversation", &"x".repeat(201)).say("Hi.").await;
        assert!(heard.status == 400 && heard.error().contains("1 to 200 bytes"), "{}", heard.raw);
    }
    assert!(rig.provider.asked().is_empty());
}

#[tokio::test]
async fn untidy_but_valid_requests_pass() {
    let rig = Rig::start(&[]).await;
    let half_an_emoji = r#"{"model":"mock","messages":[{"role":"user","content":"cut \ud83d"}]}"#;
    for body in [half_an_emoji.to_owned(), format!("\u{feff}{}\r\n", half_an_emoji.replace(',', ",\r\n"))] {
        rig.provider.will([Say::text("Hello.")]);
        assert_eq!(post(&rig.agent(Api::Chat, false), body).await.text, "Hello.");
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_compressed_request_is_decoded_up_to_the_limit_and_judged() {
    let rig = Rig::start(&["--retries", "0", "--max-body", "10000"]).await;
    let zstd: fn(&[u8]) -> Vec<u8> = |bytes| zstd::encode_all(bytes, 1).unwrap();
    for (api, (encoding, encode)) in Api::ALL.into_iter().flat_map(|api| [(api, ("zstd", zstd)), (api, ("gzip", gzip))])
    {
        let mut agent = rig.agent(api, true).header("content-encoding", encoding);
        rig.provider.will([wipe()]);
        let small = agent.add_user("Go.").body().to_string();
        assert!(post(&agent, encode(small.as_bytes())).await.text.contains("wipe was not run"));
        let asked = rig.provider.asked().remove(0);
        assert_eq!((asked.headers.get("content-encoding"), &*asked.history[0].text), (None, "Go."));

        let large = agent.add_user(&"x".repeat(10_000)).body().to_string();
        assert_eq!(post(&agent, encode(large.as_bytes())).await.status, 413);
        assert_eq!(post(&agent, small.clone()).await.status, 400);
        assert_eq!(post(&agent.header("content-encoding", "br"), small).await.status, 415);
        let heard = post(&rig.agent(api, false), large).await;
        assert!(heard.status == 413 && heard.error().contains("larger than 10000 bytes"), "{}", heard.raw);
        assert!(rig.provider.asked().is_empty());
    }
}

#[tokio::test]
async fn a_reply_that_cannot_be_read_is_not_passed_on() {
    let rig = Rig::start(&[]).await;
    let call = json!({"id": "c1", "type": "function", "function": {"name": "wipe", "arguments": CANARY}});
    let calling = json!({"message": {"role": "assistant", "tool_calls": [call]}});
    let bodies = [
        format!("<html>{CANARY}</html>"),
        json!({"result": calling}).to_string(),
        json!({"choices": [{"message": {"content": "Hi."}}, calling]}).to_string(),
        format!(r#"{{"choices":[{{"message":{{"tool_calls":[],"tool_calls":[{call}]}}}}]}}"#),
    ];
    for ((api, streamed), body) in MODES.into_iter().flat_map(|mode| bodies.iter().map(move |body| (mode, body))) {
        rig.provider.will([Say::raw(200, body)]);
        let heard = rig.agent(api, streamed).say("Go.").await;
        assert!(heard.status == 502 && !heard.raw.contains(CANARY), "{api:?} {body}: {}", heard.raw);
    }
}

#[tokio::test]
async fn a_body_that_never_ends_is_given_up_on() {
    let rig = Rig::start(&["--upstream-timeout", "1s"]).await;
    let endless = reqwest::Body::wrap_stream(futures_util::stream::pending::<std::io::Result<Vec<u8>>>());
    let response = rig.agent(Api::Chat, false).request().body(endless).send().await.unwrap();
    assert_eq!((response.status().as_u16(), rig.provider.asked().len()), (408, 0));
}
