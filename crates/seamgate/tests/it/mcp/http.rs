use super::client::{meta, text, verdict};
use super::mock::{Mock, OLDER};
use super::{count_events, mock};
use crate::support::{AGENT_KEY, Project, Server, brief};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

const RULES: &str = r#"
tool look (..) -> str : 0
limit one-look on look () = spend 1 upto 1 per conversation else refuse "Once is enough."
"#;

/// Starting the gateway blocks this thread, so the mock needs another.
async fn start() -> (Mock, Server) {
    let (project, mock) = (Project::new(RULES), Mock::start(OLDER).await);
    let server = project.start(project.command(&[
        "mcp",
        "rules.sprout",
        "--json",
        "--listen",
        "127.0.0.1:0",
        "--url",
        &mock.url,
    ]));
    (mock, server)
}

fn post(server: &Server, body: impl ToString) -> RequestBuilder {
    let request = server.client.post(&server.url).body(body.to_string());
    request.header("content-type", "application/json").header("accept", "application/json, text/event-stream")
}

fn call(tool: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": {}, "_meta": meta()}})
}

fn current(server: &Server, named: &str, body: impl ToString) -> RequestBuilder {
    post(server, body)
        .header("mcp-protocol-version", mock::CURRENT)
        .header("mcp-method", "tools/call")
        .header("mcp-name", named)
}

/// The status, and the last message of a body that is JSON or a stream of events.
async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.bearer_auth(AGENT_KEY).send().await.unwrap();
    let (status, body) = (response.status().as_u16(), response.text().await.unwrap());
    (
        status,
        body.lines()
            .rev()
            .find_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok())
            .unwrap_or_default(),
    )
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn each_session_and_each_named_conversation_has_its_own_limits() {
    let (_mock, server) = start().await;
    let look = async |name| {
        send(current(&server, "look", call("look")).header("x-seamgate-conversation", name)).await.1["result"].clone()
    };
    assert_eq!((text(&look("a").await), text(&look("b").await)), ("done", "done"));
    assert_eq!(brief(&verdict(&look("a").await)), "refuse one-look");

    for _ in 0..2 {
        let params =
            json!({"protocolVersion": OLDER, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let opening = post(&server, json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}));
        let session = opening.bearer_auth(AGENT_KEY).send().await.unwrap().headers()["mcp-session-id"].clone();
        let within = |body: Value| {
            send(post(&server, body).header("mcp-session-id", &session).header("mcp-protocol-version", OLDER))
        };
        within(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        let look = |id| within(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "look"}}));
        assert_eq!(text(&look(1).await.1["result"]), "done");
        assert_eq!(brief(&verdict(&look(2).await.1["result"])), "refuse one-look");
    }
    assert_eq!(server.terminate(), Some(0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn what_cannot_be_judged_is_not_forwarded() {
    let (mock, server) = start().await;
    assert_eq!(current(&server, "look", call("look")).send().await.unwrap().status(), 401);
    assert_eq!(send(current(&server, "look", call("look")).header("origin", "https://example.com")).await.0, 403);

    let (status, mismatch) = send(current(&server, "look", call("wipe"))).await;
    assert_eq!((status, &mismatch["error"]["code"]), (400, &json!(-32020)));
    let (status, batch) = send(current(&server, "wipe", format!("\n [{}]", call("wipe")))).await;
    assert_eq!((status, &batch["error"]["code"]), (400, &json!(-32600)));
    assert_eq!((count_events(&server.project, "mcp-batch-rejected").await, mock.calls().len()), (1, 0));
}
