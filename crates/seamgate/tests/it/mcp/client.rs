//! An MCP client on a gateway's standard input and output.

use super::mock::CURRENT;
use crate::support::Project;
use serde_json::{Value, json};
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// Dropping it is `kill -9`.
pub(crate) struct Client {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    revision: &'static str,
    next_id: u64,
    /// What the server said of itself.
    pub(crate) greeting: Value,
}

/// What every request of the current revision carries.
pub(crate) fn meta() -> Value {
    json!({"io.modelcontextprotocol/protocolVersion": CURRENT, "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}})
}

pub(crate) fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

/// The verdict that ends a refusal's text.
pub(crate) fn verdict(result: &Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    serde_json::from_str(text(result).lines().nth(1).unwrap()).unwrap()
}

impl Client {
    pub(crate) async fn start(project: &Project, revision: &'static str, arguments: &[&str]) -> Self {
        let mut command =
            Command::from(project.command(&[&["mcp", "rules.sprout", "--log", "error"], arguments].concat()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self { child, output, revision, next_id: 0, greeting: Value::Null };
        if revision == CURRENT {
            client.greeting = client.ask("server/discover", json!({})).await;
        } else {
            let info = json!({"name": "test", "version": "1"});
            client.greeting = client
                .ask(
                    "initialize",
                    json!({"protocolVersion": revision, "capabilities": {"elicitation": {}}, "clientInfo": info}),
                )
                .await;
            client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        }
        client
    }

    pub(crate) async fn write(&mut self, line: impl ToString) {
        self.child.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).await.unwrap();
    }

    pub(crate) async fn read(&mut self) -> Value {
        let line = tokio::time::timeout(std::time::Duration::from_secs(120), self.output.next_line()).await;
        serde_json::from_str(&line.unwrap().unwrap().expect("the gateway has ended")).unwrap()
    }

    pub(crate) async fn send(&mut self, method: &str, mut params: Value) -> u64 {
        self.next_id += 1;
        if self.revision == CURRENT {
            params["_meta"] = meta();
        }
        self.write(json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params})).await;
        self.next_id
    }

    /// The result or the error that answers the last request. It says yes to any question on the way.
    pub(crate) async fn answer(&mut self) -> Value {
        loop {
            let message = self.read().await;
            if message["method"] == "elicitation/create" {
                self.write(
                    json!({"jsonrpc": "2.0", "id": message["id"], "result": {"action": "accept", "content": {}}}),
                )
                .await;
            } else if message["id"] == self.next_id {
                return message.get("result").unwrap_or(&message["error"]).clone();
            }
        }
    }

    pub(crate) async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.answer().await
    }

    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    /// One field of every item on every page of `tools`, `prompts` or `resources`.
    pub(crate) async fn list(&mut self, kind: &str, field: &str) -> Vec<String> {
        let (mut found, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.ask(&format!("{kind}/list"), params).await;
            let items = page[kind].as_array().unwrap_or_else(|| panic!("{page}"));
            found.extend(items.iter().map(|item| item[field].as_str().unwrap().to_owned()));
            let Some(cursor) = page.get("nextCursor") else { return found };
            params = json!({"cursor": cursor});
        }
    }

    /// Closes its end, and waits for the gateway to leave.
    pub(crate) async fn finish(mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().await.unwrap().success());
    }
}
