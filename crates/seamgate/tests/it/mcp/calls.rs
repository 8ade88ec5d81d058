use super::client::{Client, text, verdict};
use super::mock::{CURRENT, Mock, OLDER};
use super::{RULES, approve, count_events, unknown_effects};
use crate::support::{Project, brief, eventually};
use serde_json::json;

async fn start(arguments: &[&str]) -> (Project, Mock, Client) {
    let (project, mock) = (Project::new(RULES), Mock::start(CURRENT).await);
    let client = Client::start(&project, CURRENT, &[&["--url", &mock.url], arguments].concat()).await;
    (project, mock, client)
}

#[tokio::test]
async fn any_revision_of_client_works_with_any_revision_of_server() {
    for (ours, theirs) in [
        (CURRENT, CURRENT),
        (CURRENT, OLDER),
        ("2025-11-25", CURRENT),
        (OLDER, "2025-03-26"),
        ("2025-03-26", "2025-11-25"),
    ] {
        let (project, mock) = (Project::new(RULES), Mock::start(theirs).await);
        let mut client = Client::start(&project, ours, &["--url", &mock.url]).await;
        assert_eq!(client.greeting["instructions"], "Be brief.");
        let paid = client.call("pay", json!({"amount": 5})).await;
        assert_eq!((text(&paid), &paid["structuredContent"]), ("done", &json!({"got": {"amount": 5}})));
        assert_eq!(paid.get("resultType").is_some(), ours == CURRENT);

        let refused = client.call("pay", json!({"amount": 5000})).await;
        assert!(text(&refused).starts_with("The call to pay was not run. That is too much."));
        assert_eq!(brief(&verdict(&client.call("look", json!({"amount": "x"})).await)), "refuse schema");
        assert_eq!(mock.calls(), [r#"pay {"amount":5}"#]);
        client.finish().await;
        project.assert_replays();
    }
}

#[tokio::test]
async fn a_hidden_page_hides_no_other_and_its_tools_are_refused() {
    let (_project, mock, mut client) = start(&[]).await;
    assert_eq!(client.list("tools", "name").await, ["look", "pay", "charge", "confirm", "stall"]);
    assert_eq!(client.ask("tools/list", json!({})).await["cacheScope"], "private");
    assert_eq!(brief(&verdict(&client.call("wipe", json!({})).await)), "refuse declared");
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_batch_is_rejected_and_recorded() {
    let (project, mock, mut client) = start(&[]).await;
    client.call("wipe", json!({})).await;
    let call = json!({"name": "pay", "arguments": {"amount": 5000}, "_meta": super::client::meta()});
    client.write(format!(" \t{}", json!([{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": call}]))).await;
    assert_eq!(client.read().await["error"]["code"], -32600);
    client.finish().await;
    assert_eq!((count_events(&project, "mcp-batch-rejected").await, mock.calls().len()), (1, 0));
}

#[tokio::test]
async fn an_approval_runs_one_call_once() {
    let (project, mock, mut client) = start(&[]).await;
    approve(&project, &verdict(&client.call("pay", json!({"amount": 200})).await));
    assert_eq!(brief(&verdict(&client.call("pay", json!({"amount": 900})).await)), "hold approved");
    for _ in 0..2 {
        client.send("tools/call", json!({"name": "pay", "arguments": {"amount": 200}})).await;
    }
    let answers = [client.read().await, client.read().await];
    assert_eq!(answers.iter().filter(|answer| answer["result"]["isError"] == true).count(), 1);
    assert_eq!(mock.calls(), [r#"pay {"amount":200}"#]);
}

#[tokio::test]
async fn a_held_call_can_wait_for_its_answer() {
    let (project, _mock, mut client) = start(&["--hold-wait", "2m"]).await;
    client.send("tools/call", json!({"name": "pay", "arguments": {"amount": 200}})).await;
    eventually("the hold", async || count_events(&project, "decision").await == 1).await;
    let listed = project.run(&["approvals", "list"]).out;
    approve(&project, &json!({"ticket": listed[listed.find("tk_").unwrap()..][..19]}));
    assert_eq!(text(&client.answer().await), "done");
}

#[tokio::test]
async fn a_lost_answer_is_unknown_and_never_sent_again() {
    let (project, mock, mut client) = start(&["--conversation", "c"]).await;
    approve(&project, &verdict(&client.call("charge", json!({"amount": 200})).await));
    let lost = client.call("charge", json!({"amount": 200})).await;
    assert!(lost["isError"] == true && text(&lost).contains("its outcome is unknown"), "{lost}");
    drop(client);

    let mut client = Client::start(&project, CURRENT, &["--url", &mock.url, "--conversation", "c"]).await;
    assert_eq!(brief(&verdict(&client.call("charge", json!({"amount": 200})).await)), "hold approved");
    assert_eq!(mock.calls(), [r#"charge {"amount":200}"#]);
    assert_eq!(unknown_effects(&project), ["charge"]);
    client.finish().await;
    project.assert_replays();
}

#[tokio::test]
async fn a_call_that_is_cancelled_or_times_out_is_unknown() {
    let (project, mock, mut client) = start(&[]).await;
    let id = client.send("tools/call", json!({"name": "stall"})).await;
    eventually("the call", async || mock.calls().len() == 1).await;
    client.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})).await;
    eventually("its ending", async || unknown_effects(&project) == ["stall"]).await;

    let (_project, _mock, mut client) = start(&["--timeout", "100ms"]).await;
    assert!(text(&client.call("stall", json!({})).await).contains("its outcome is unknown"));
}

#[tokio::test]
async fn a_call_that_asks_a_question_is_counted_once() {
    let (project, mock, mut client) = start(&[]).await;
    let asked = client.call("confirm", json!({})).await;
    assert_eq!(asked["inputRequests"]["question"]["params"]["message"], "Sure?");
    let again = json!({"name": "confirm", "requestState": asked["requestState"], "inputResponses": {"question": {"action": "accept"}}});
    assert_eq!(text(&client.ask("tools/call", again.clone()).await), "accept");
    assert_eq!(client.ask("tools/call", again).await["code"], -32602);
    assert_eq!(brief(&verdict(&client.call("confirm", json!({})).await)), "refuse one-confirmation");

    let mut older = Client::start(&project, OLDER, &["--url", &mock.url]).await;
    assert_eq!(text(&older.call("confirm", json!({})).await), "accept");
}

#[tokio::test]
async fn a_paused_call_cannot_be_changed_and_obeys_a_stop() {
    for stopped in [false, true] {
        let (project, mock, mut client) = start(&[]).await;
        let state = client.call("confirm", json!({})).await["requestState"].clone();
        let mut again =
            json!({"name": "confirm", "requestState": state, "inputResponses": {"question": {"action": "accept"}}});
        if stopped {
            assert_eq!(project.run(&["stop"]).status, 0);
            assert!(text(&client.ask("tools/call", again).await).contains("stopped"));
            assert!(
                client.ask("resources/read", json!({"uri": "note://x"})).await["message"]
                    .to_string()
                    .contains("stopped")
            );
        } else {
            again["arguments"] = json!({"amount": 1});
            assert_eq!(client.ask("tools/call", again).await["code"], -32602);
        }
        client.finish().await;
        assert_eq!(mock.calls().len(), 1);
    }
}

#[tokio::test]
async fn what_would_change_on_the_way_is_not_sent() {
    let (_project, mock, mut client) = start(&[]).await;
    for (arguments, said) in [
        (r#"{"amount": 18446744073709551617}"#, "would be rounded"),
        (r#"{"amount": 100000000000000000000}"#, "would be rounded"),
        (r#"{"amount": 5.0000000000000000001}"#, "would be rounded"),
        (r#"{"amount": 5000, "amount": 5}"#, "`amount` appears twice"),
        (r#"{"amount": 5000}, "arguments": {"amount": 5}"#, ""),
        (r#"{"amount": 0.10}"#, "done"),
    ] {
        let params = format!(r#"{{"name": "pay", "arguments": {arguments}, "_meta": {}}}"#, super::client::meta());
        client.write(format!(r#"{{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {params}}}"#)).await;
        let answer = client.read().await;
        assert!(answer["id"] == 9 && answer.to_string().contains(said), "{arguments}: {answer}");
    }
    assert_eq!(mock.calls(), [r#"pay {"amount":0.1}"#]);
}

#[tokio::test]
async fn a_line_that_cannot_be_read_is_answered() {
    let (_project, _mock, mut client) = start(&[]).await;
    let request =
        |params: &str| format!(r#"{{"method": "tools/call", "params": {params}, "jsonrpc": "2.0", "id": 7}}"#);
    for (line, id, code) in [
        ("not JSON".to_owned(), json!(null), -32700),
        (request(&("[".repeat(500) + &"]".repeat(500))), json!(7), -32700),
        (request(r#"{"name": "\ud83d"}"#), json!(7), -32700),
        (request(&json!({"name": "}\"".repeat(6 << 20)}).to_string()), json!(7), -32600),
    ] {
        client.write(line).await;
        let answer = client.read().await;
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{answer}");
    }
    assert_eq!(text(&client.call("pay", json!({"amount": 5})).await), "done");
}
