//! `agent`, `agents` and `certify`, and a hosted agent's routes.

use crate::support::{AGENT_KEY, OPERATOR_TOKEN, Project};
use serde_json::json;
use tokio::net::TcpListener;

const RULES: &str = "stage 1\ntool look (name: str) -> str : 0\n";

#[tokio::test]
async fn an_agent_answers_over_http_and_takes_orders_only_from_an_operator() {
    let (project, listener) = (Project::new(RULES), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let model = format!("http://{}", listener.local_addr().unwrap());
    // A model with no routes, whose every answer is 404.
    tokio::spawn(axum::serve(listener, axum::Router::new()).into_future());
    let host = ["agent", "rules.sprout", "--json", "--no-terminal", "--listen", "127.0.0.1:0", "--model-url", &model];
    let unbound = project.run(&host);
    assert!(unbound.status == 2 && unbound.err.contains("nothing says how to run look"), "{}", unbound.err);

    project.write("rules.tools.toml", "[look]\ncommand = [\"true\"]\n");
    let server = project.start(project.command(&host));
    let say = async |agent: &str| {
        server.post(&format!("/v1/agents/{agent}/ann/chat"), AGENT_KEY, json!({"text": "how are you doing"})).await
    };
    crate::support::eventually("the agent to start", async || say("rules").await.0 == 200).await;
    assert_eq!(say("rules").await.1["text"], "I run at stage 1.");
    assert_eq!(say("other").await.0, 404);

    let order = async |token| server.post("/operator/agents/rules/orders", token, json!({"order": "accept"})).await.0;
    assert_eq!((order(AGENT_KEY).await, order(OPERATOR_TOKEN).await), (401, 200));
    let private = json!({"text": "look at payroll-7"});
    assert_eq!(server.post("/v1/agents/rules/bob/chat", AGENT_KEY, private).await.1["status"], "failed");
    assert!(project.run(&["agents", "rules", "log"]).out.contains("accepted the agent as it is"));
    assert_eq!(server.terminate(), Some(0));
    assert_eq!(project.assert_replays()["not_replayed"]["snapshot"], 1);

    let is_kept =
        || String::from_utf8_lossy(&std::fs::read(project.path(project.ledger())).unwrap()).contains("payroll-7");
    assert!(is_kept());
    assert_eq!(project.run(&["erase", "hosted:rules/bob/chat"]).status, 0);
    assert!(!is_kept());
}

#[test]
fn certify_fails_for_a_mechanism_that_is_switched_off() {
    let project = Project::new(&format!("{RULES}set context-assembler = off\n"));
    let ran = project.run(&["certify", "rules.sprout", "--stage", "0", "--json"]);
    let certificate = ran.json();
    let failed: Vec<_> =
        certificate["mechanisms"].as_array().unwrap().iter().filter(|it| it["passed"] == false).collect();
    assert_eq!(ran.status, 1);
    assert_eq!(failed, [&json!({"name": "context-assembler", "stage": 0, "passed": false, "fails_without": true})]);
}
