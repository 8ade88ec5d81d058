use crate::support::{AGENT_KEY, OPERATOR_TOKEN, Project, Server, brief, eventually, example};
use futures_util::future::join_all;
use serde_json::json;
use std::fs;

fn refunds() -> Project {
    Project::new(&example("refunds/rules.sprout"))
}

async fn look_up(server: &Server, conversation: &str, status: &str) {
    server.decide(conversation, "look", "get_order", json!({"order_id": "A"})).await;
    assert!(server.result(conversation, "look", json!({"id": "A", "status": status, "total": 100})).await);
}

async fn refund(server: &Server, conversation: &str, id: &str, amount: u32) -> String {
    brief(&server.decide(conversation, id, "refund", json!({"order_id": "A", "amount": amount})).await)
}

#[tokio::test]
async fn facts_and_limits_survive_a_kill() {
    let project = refunds();
    let server = project.serve(&[]);
    assert_eq!(refund(&server, "c", "1", 60).await, "refuse look-first");
    assert!(!server.result("c", "1", "{}").await);
    look_up(&server, "c", "delivered").await;
    assert_eq!(refund(&server, "c", "2", 60).await, "allow");
    drop(server);

    let server = project.serve(&[]);
    assert_eq!(refund(&server, "c", "3", 60).await, "refuse order-total");
    assert_eq!(refund(&server, "c", "4", 40).await, "allow");
    assert_eq!(server.terminate(), Some(0));
}

#[tokio::test]
async fn a_repeat_is_marked_and_other_arguments_under_its_id_conflict() {
    let server = refunds().serve(&[]);
    let call = |order| json!({"conversation": "c", "id": "1", "tool": "get_order", "arguments": {"order_id": order}});
    assert_eq!(
        server.post("/v1/decide", AGENT_KEY, call("A")).await,
        (200, json!({"verdict": "allow", "tool": "get_order", "unmet": []}))
    );
    assert_eq!(server.post("/v1/decide", AGENT_KEY, call("A")).await.1["repeat"], true);
    assert_eq!(server.post("/v1/decide", AGENT_KEY, call("B")).await.0, 409);
}

#[tokio::test]
async fn two_servers_on_one_ledger_never_overshoot_a_limit() {
    let project =
        Project::new("tool pay () -> json : -\nlimit few on pay () = spend 1 upto 10 per 1h else refuse \"no\"");
    let servers = [project.serve(&[]), project.serve(&[])];
    let pay = async |n: usize| servers[n % 2].decide(&format!("c{}", n % 5), &n.to_string(), "pay", json!({})).await;
    let verdicts = join_all((0..64).map(pay)).await;
    assert_eq!(verdicts.iter().filter(|verdict| verdict["verdict"] == "allow").count(), 10);
}

#[tokio::test]
async fn a_misspelt_failure_is_not_taken_for_a_success() {
    let server = refunds().serve(&[]);
    server.decide("c", "1", "get_order", json!({"order_id": "A"})).await;
    let report = |flag: &str| format!("\u{feff}{}", json!({"conversation": "c", "id": "1", flag: true}));
    assert_eq!(server.post("/v1/result", AGENT_KEY, report("is_error")).await.0, 400);
    assert_eq!(server.post("/v1/result", AGENT_KEY, report("failed")).await, (200, json!({"counted": true})));
}

#[tokio::test]
async fn bad_requests_get_a_clear_error() {
    let server = refunds().serve(&[]);
    let call = json!({"conversation": "c", "id": "1", "tool": "get_order", "arguments": {}}).to_string();
    for (token, body, status, cause) in [
        (OPERATOR_TOKEN, call.clone(), 401, "agent key"),
        (AGENT_KEY, call[..20].to_owned(), 400, "EOF"),
        (AGENT_KEY, call.replace("\"c\"", "\"\""), 400, "`conversation`"),
        (AGENT_KEY, call.replace("\"tool\"", "\"tool\":\"refund\",\"tool\""), 400, "duplicate field `tool`"),
        (AGENT_KEY, call.replace("\"tool\"", "\"shema\":{},\"tool\""), 400, "unknown field `shema`"),
        (AGENT_KEY, " ".repeat((16 << 20) + 1), 413, "too large"),
    ] {
        let (got, answer) = server.post("/v1/decide", token, body).await;
        assert!(got == status && answer["error"]["message"].as_str().unwrap().contains(cause), "{got} {answer}");
    }
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(
        server.post("/v1/decide", AGENT_KEY, call.replace("{}", &format!(r#"{{"x":{deep}}}"#))).await.1["verdict"],
        "refuse"
    );
    assert_eq!(server.client.get(format!("{}/healthz", server.url)).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_changed_file_is_deployed_mid_conversation_and_a_broken_one_is_not() {
    let project = Project::new("tool * (..) -> json : -");
    let (server, follower) = (project.serve(&[]), project.serve(&[]));
    look_up(&server, "c", "shipped").await;
    assert_eq!(refund(&server, "c", "1", 1).await, "allow");

    project.write("rules.sprout", format!("\u{feff}{}", example("refunds/rules.sprout").replace('\n', "\r\n")));
    eventually("the deployment", async || server.log().contains("deployed")).await;
    assert_eq!(refund(&server, "c", "2", 1).await, "refuse delivered");
    assert_eq!(refund(&follower, "c", "3", 1).await, "refuse delivered");

    project.write("rules.sprout", "tool refund (");
    eventually("the complaint", async || server.log().contains("old rules stay in force")).await;
    assert_eq!(refund(&server, "c", "4", 1).await, "refuse delivered");
}

#[tokio::test]
async fn tokens_are_made_once_and_kept_private() {
    let project = refunds();
    let start = || {
        let mut command = project.command(&["serve", "--json", "--listen", "127.0.0.1:0"]);
        command.env_remove("SEAMGATE_AGENT_KEY").env_remove("SEAMGATE_OPERATOR_TOKEN");
        project.start(command)
    };
    drop(start());
    let path = project.path(".seamgate/ledger.db.agent-key");
    let (key, server) = (fs::read_to_string(&path).unwrap(), start());
    let call = json!({"conversation": "c", "id": "1", "tool": "anything", "arguments": {}});
    assert_eq!(server.post("/v1/decide", key.trim(), call).await.1["verdict"], "allow");
    assert!(!server.log().contains(key.trim()));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&fs::metadata(path).unwrap().permissions()) & 0o777, 0o600);
}
