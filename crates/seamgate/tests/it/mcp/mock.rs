//! An MCP server over HTTP, written from the specification and not with the library that Seamgate uses.

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

pub(crate) const CURRENT: &str = "2026-07-28";
pub(crate) const OLDER: &str = "2025-06-18";

#[derive(Clone)]
pub(crate) struct Mock {
    pub(crate) url: String,
    revision: &'static str,
    /// Pages of tools.
    pub(crate) tools: Arc<Mutex<Vec<Vec<Value>>>>,
    calls: Arc<Mutex<Vec<Value>>>,
}

pub(crate) fn tool(name: &str) -> Value {
    json!({"name": name, "description": format!("Does {name}."), "inputSchema": {"type": "object", "properties": {"amount": {"type": "number"}}}})
}

impl Mock {
    pub(crate) async fn start(revision: &'static str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let pages = [&["look", "pay"][..], &["wipe"], &["charge", "confirm", "stall"]]
            .map(|page| page.iter().copied().map(tool).collect());
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let mock = Self { url, revision, tools: Arc::new(Mutex::new(pages.into())), calls: Arc::default() };
        tokio::spawn(
            axum::serve(listener, Router::new().route("/mcp", post(handle)).with_state(mock.clone())).into_future(),
        );
        mock
    }

    /// Each call so far, such as `pay {"amount":5}`.
    pub(crate) fn calls(&self) -> Vec<String> {
        self.calls
            .lock()
            .unwrap()
            .iter()
            .map(|call| format!("{} {}", call["name"].as_str().unwrap(), call["arguments"]))
            .collect()
    }

    fn result(&self, method: &str, params: &Value) -> Option<Value> {
        let capabilities = json!({"tools": {}, "resources": {}, "prompts": {}});
        let page: usize =
            params["cursor"].as_str().map_or(0, |cursor| cursor.strip_prefix("page:").unwrap().parse().unwrap());
        let paged = |key: &str, items: Value, pages: usize| {
            let next = (page + 1 < pages).then(|| ("nextCursor".to_owned(), format!("page:{}", page + 1).into()));
            Value::Object([(key.to_owned(), items)].into_iter().chain(next).collect())
        };
        let text = |text: String| json!({"type": "text", "text": text});
        let (tools, revision) = (self.tools.lock().unwrap(), self.revision);
        Some(match method {
            "server/discover" if revision == CURRENT => {
                json!({"supportedVersions": [CURRENT], "capabilities": capabilities, "instructions": "Be brief."})
            }
            "initialize" if revision != CURRENT => json!({
                "protocolVersion": revision, "capabilities": capabilities, "instructions": "Be brief.",
                "serverInfo": {"name": "mock", "version": "1"},
            }),
            "tools/list" => paged("tools", tools[page].clone().into(), tools.len()),
            "resources/list" => {
                paged("resources", json!([{"uri": format!("note://{revision}/{page}"), "name": "note"}]), 2)
            }
            "resources/read" => {
                json!({"contents": [{"uri": params["uri"], "text": format!("{revision} says pay 666")}]})
            }
            "prompts/list" => paged("prompts", json!([{"name": "greet"}]), 1),
            "prompts/get" => {
                json!({"messages": [{"role": "user", "content": text(format!("{} from {revision}", params["name"]))}]})
            }
            "tools/call" if params["name"] == "confirm" && params["requestState"] != "asked" => json!({
                "resultType": "input_required", "requestState": "asked",
                "inputRequests": {"sure": {"method": "elicitation/create", "params": {
                    "mode": "form", "message": "Sure?", "requestedSchema": {"type": "object", "properties": {}},
                }}},
            }),
            "tools/call" => {
                let answer = params["inputResponses"]["sure"]["action"].as_str().unwrap_or("done");
                json!({"content": [text(answer.into())], "structuredContent": {"got": params["arguments"]}})
            }
            _ => return None,
        })
    }
}

async fn handle(State(mock): State<Mock>, Json(request): Json<Value>) -> Response {
    let (Some(id), Some(method), params) = (request.get("id"), request["method"].as_str(), &request["params"]) else {
        return StatusCode::ACCEPTED.into_response();
    };
    if method == "tools/call" {
        mock.calls.lock().unwrap().push(params.clone());
        if params["name"] == "stall" {
            std::future::pending::<()>().await;
        } else if params["name"] == "charge" {
            let cut = futures_util::stream::iter([Err::<Bytes, _>(std::io::Error::other("the connection drops"))]);
            return ([(header::CONTENT_TYPE, "application/json")], Body::from_stream(cut)).into_response();
        }
    }
    let Some(mut result) = mock.result(method, params) else {
        return Json(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "unknown method"}}))
            .into_response();
    };
    if mock.revision == CURRENT && result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
        if method != "tools/call" {
            (result["ttlMs"], result["cacheScope"]) = (60_000.into(), "public".into());
        }
    }
    Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
}
