use crate::browsing::Browser;
use crate::overseeing::{cancel, hold, shop};
use crate::support::{AGENT_KEY, OPERATOR_TOKEN, eventually};
use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// Takes whatever is posted to it, unless it is down.
#[derive(Default)]
struct Receiver {
    is_down: AtomicBool,
    refused: Mutex<usize>,
    taken: Mutex<Vec<(HeaderMap, String)>>,
}

impl Receiver {
    async fn start() -> (Arc<Self>, String) {
        let (receiver, listener) =
            (Arc::new(Self::default()), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (url, this) = (format!("http://{}", listener.local_addr().unwrap()), receiver.clone());
        let take = async move |headers: HeaderMap, body: String| {
            if this.is_down.load(Ordering::SeqCst) {
                *this.refused.lock().unwrap() += 1;
                return StatusCode::SERVICE_UNAVAILABLE;
            }
            this.taken.lock().unwrap().push((headers, body));
            StatusCode::OK
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        (receiver, url)
    }

    fn taken(&self) -> Vec<(HeaderMap, String)> {
        self.taken.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_hold_is_announced_signed_and_through_an_outage_and_a_kill() {
    let (project, (receiver, url)) = (shop(), Receiver::start().await);
    let flags = ["--webhook", &format!("{url}/SECRET"), "--public-url", "https://gate.example"];
    receiver.is_down.store(true, Ordering::SeqCst);
    let server = project.serve(&flags);
    let ticket = hold(&server, "c").await;
    eventually("a retry", async || *receiver.refused.lock().unwrap() >= 2).await;
    drop(server);

    receiver.is_down.store(false, Ordering::SeqCst);
    let server = project.serve(&flags);
    eventually("the announcement", async || server.log().contains("hold announced")).await;
    let (headers, body) = receiver.taken().remove(0);
    let secret = fs::read_to_string(project.path(".seamgate/ledger.db.webhook-secret")).unwrap();
    let key = STANDARD.decode(secret.trim().strip_prefix("whsec_").unwrap()).unwrap();
    let header = |name: &str| headers[name].to_str().unwrap();
    let signed = format!("{}.{}.{body}", header("webhook-id"), header("webhook-timestamp"));
    let signature = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(signed).finalize().into_bytes();
    assert_eq!(header("webhook-signature"), format!("v1,{}", STANDARD.encode(signature)));
    let body: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(body["url"], format!("https://gate.example/console/approvals/{ticket}"));
    assert_eq!(body["data"]["call"]["arguments"], json!({"id": "A", "amount": 900}));
    drop(server);

    let server = project.serve(&flags);
    let next = hold(&server, "d").await;
    eventually("the next", async || receiver.taken().iter().any(|(_, body)| body.contains(&next))).await;
    assert_eq!(receiver.taken().iter().filter(|(_, body)| body.contains(&ticket)).count(), receiver.taken().len() - 1);
    assert!(receiver.taken().len() <= 3 && !server.log().contains("SECRET"));
}

#[tokio::test]
async fn spans_have_the_genai_names_and_no_text() {
    let (project, (receiver, url)) = (shop(), Receiver::start().await);
    let mut command =
        project.command(&["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", "--otlp-endpoint", &url]);
    command.env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20abc==");
    let server = project.start(command);
    hold(&server, "c").await;
    assert_eq!(tokio::task::spawn_blocking(|| server.terminate()).await.unwrap(), Some(0));

    let mut spans = Vec::new();
    for (headers, body) in receiver.taken() {
        assert!(headers["authorization"] == "Basic abc==" && !body.contains("pending"), "{body}");
        let batch: Value = serde_json::from_str(&body).unwrap();
        spans.extend(batch["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone());
    }
    let names: Vec<_> = spans.iter().map(|span| &span["name"]).collect();
    assert_eq!(names, ["decide get_order", "execute_tool get_order", "decide cancel"]);
    assert_eq!((&spans[1]["parentSpanId"], &spans[1]["traceId"]), (&spans[0]["spanId"], &spans[2]["traceId"]));
    assert_eq!(
        spans[1]["attributes"][0],
        json!({"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}})
    );
}

#[tokio::test]
async fn metrics_count_verdicts_rules_and_waiting_calls() {
    let server = shop().serve(&[]);
    cancel(&server, "c", "early", 1).await;
    hold(&server, "c").await;
    let scrape = server.client.get(format!("{}/metrics", server.url)).bearer_auth(OPERATOR_TOKEN).send().await;
    let metrics = scrape.unwrap().text().await.unwrap();
    for line in [
        r#"seamgate_verdicts_total{verdict="refuse"} 1"#,
        r#"seamgate_rule_hits_total{rule="daily"} 1"#,
        r#"seamgate_request_duration_seconds_count{door="decide",status="2xx"} 4"#,
        "seamgate_approvals_waiting 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in\n{metrics}");
    }
}

#[tokio::test]
async fn the_log_is_json_and_no_key_reaches_it_or_the_private_ledger() {
    let project = shop();
    let server = project.serve(&["--log", "trace", "--log-format", "json"]);
    let ticket = hold(&server, "c").await;
    server.act(&format!("approvals/{ticket}/approve"), json!({})).await;
    Browser::sign_in(&server, OPERATOR_TOKEN).await.submit("/console/sign-out", &[]).await;
    Browser::new(&server).submit("/console/sign-in", &[("token", AGENT_KEY)]).await;
    let misplaced = server.get(&format!("/operator/stops?key={AGENT_KEY}"), AGENT_KEY).await.1;
    assert!(!misplaced.to_string().contains(AGENT_KEY));

    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["ticket"] == ticket && line["by"] == "operator"));
    assert!(lines.iter().any(|line| line["kind"] == "decision" && line["conversation"] == "agent/c"));
    for file in fs::read_dir(project.path(".seamgate"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([project.path("server.log")])
    {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(AGENT_KEY) && !text.contains(OPERATOR_TOKEN), "{file:?}");
        #[cfg(unix)]
        if !file.ends_with("server.log") {
            assert_eq!(
                std::os::unix::fs::PermissionsExt::mode(&fs::metadata(&file).unwrap().permissions()) & 0o077,
                0,
                "{file:?}"
            );
        }
    }
}
