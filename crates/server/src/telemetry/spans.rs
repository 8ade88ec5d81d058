//! OpenTelemetry spans with the GenAI names, sent as OTLP over HTTP in JSON. A conversation is a trace.
//!
//! Spans are made from events' chained data alone, so they hold no user or model text.

use super::outbound::{Endpoint, SetupError};
use crate::ui::plain;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use kernel::{Conversation, Decision, Event, Finished, Millis, Outcome, Usage};
use ledger::{Ledger, Scan};
use runtime::operator::OperatorError;
use runtime::recorded;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

pub struct SpanExporter {
    endpoint: Endpoint,
    ledger: Ledger,
    /// The position of the last event exported.
    cursor: u64,
}

impl SpanExporter {
    /// Exports what is recorded from now on, with the headers that `OTEL_EXPORTER_OTLP_HEADERS` names.
    pub async fn new(collector: &str, ledger: Ledger) -> Result<Self, SetupError> {
        let headers = headers(&std::env::var("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default());
        let url = format!("{}/v1/traces", collector.trim_end_matches('/').trim_end_matches("/v1/traces"));
        let endpoint = Endpoint::new("the collector", &url, headers.ok_or(SetupError::Headers)?)?;
        Ok(Self { endpoint, cursor: ledger.position().await?, ledger })
    }

    /// Runs until `finished`, and then sends what is left. A collector that is down loses nothing until then.
    pub async fn export(mut self, finished: CancellationToken) {
        let (mut pause, mut last) = (LOOK_EVERY, false);
        while !last {
            last = finished.run_until_cancelled(sleep(pause)).await.is_none();
            pause = match self.catch_up().await {
                Ok(()) => LOOK_EVERY,
                Err(cause) => {
                    tracing::warn!(%cause, "spans were not exported");
                    (pause * 2).min(LONGEST_RETRY)
                }
            };
        }
    }

    async fn catch_up(&mut self) -> Result<(), String> {
        loop {
            let (spans, cursor) = self.next_spans().await.map_err(|cause| cause.to_string())?;
            if spans.is_empty() {
                return Ok(());
            }
            let batch = json!({"resourceSpans": [{
                "resource": {"attributes": [text("service.name", "seamgate")]},
                "scopeSpans": [{"scope": {"name": "seamgate", "version": env!("CARGO_PKG_VERSION")}, "spans": spans}],
            }]});
            self.endpoint.post(&[], batch.to_string()).await?;
            self.cursor = cursor;
        }
    }

    async fn next_spans(&self) -> Result<(Vec<Value>, u64), OperatorError> {
        let kinds = [Decision::KIND, Finished::KIND, Usage::KIND].map(String::from).into();
        let events =
            self.ledger.scan(&Scan { cursor: Some(self.cursor), kinds, limit: 512, ..Scan::default() }).await?.events;
        let cursor = events.last().map_or(self.cursor, |event| event.position);
        let mut spans = Vec::with_capacity(events.len());
        for event in events {
            let (conversation, seq, at) = (Conversation::from_stream(event.stream.clone()), event.seq, event.at);
            spans.extend(self.span_of(event).await?.map(|span| span.to_json(&conversation, seq, at)));
        }
        Ok((spans, cursor))
    }

    async fn span_of(&self, event: ledger::Event) -> Result<Option<Span>, OperatorError> {
        let (stream, event) = (event.stream.clone(), recorded(event));
        let earlier =
            async |seq: u64| self.ledger.outline(&stream, seq..=seq).await.map(|mut found| found.pop().map(recorded));
        if let Some(finished) = event.read::<Finished>()? {
            let Some(decided) = earlier(finished.call).await? else { return Ok(None) };
            return Ok(decided
                .read()
                .map(|decision| decision.map(|call| Span::execution(&call, &finished, decided.at)))?);
        }
        if let Some(usage) = event.read::<Usage>()? {
            // What a request brings is recorded with the time at which it came, and its usage follows directly.
            let asked = earlier(event.seq - 1).await?.map_or(event.at, |before| before.at);
            return Ok(Some(Span::chat(&usage, asked)));
        }
        Ok(event.read()?.map(|decision| Span::decision(&decision, event.at)))
    }
}

/// Reads `NAME=VALUE,NAME=VALUE`, where values are percent-encoded.
fn headers(list: &str) -> Option<HeaderMap> {
    let header = |entry: &str| {
        let (name, value) = entry.split_once('=')?;
        let value: Vec<u8> = percent_encoding::percent_decode_str(value.trim()).collect();
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((name.trim().parse::<HeaderName>().ok()?, value))
    };
    list.split(',').filter(|entry| !entry.trim().is_empty()).map(header).collect()
}

/// It ends at the time of the event that it is made from.
struct Span {
    name: String,
    kind: u8,
    began: Millis,
    /// The event of the span that it follows from.
    parent: Option<u64>,
    attributes: Vec<Value>,
    failed: bool,
}

impl Span {
    fn new(name: String, began: Millis, attributes: Vec<Value>) -> Self {
        Self { name, kind: INTERNAL, began, parent: None, attributes, failed: false }
    }

    fn decision(decision: &Decision, at: Millis) -> Self {
        let rules: Vec<Value> = decision.unmet.iter().map(|(_, rule)| json!({"stringValue": rule})).collect();
        let mut attributes = vec![
            text("gen_ai.tool.name", &decision.tool),
            text("seamgate.verdict", decision.verdict.as_str()),
            text("seamgate.mode", &plain(&decision.mode)),
            json!({"key": "seamgate.released", "value": {"boolValue": decision.released}}),
            json!({"key": "seamgate.rules", "value": {"arrayValue": {"values": rules}}}),
        ];
        attributes.extend(decision.ticket.iter().map(|ticket| text("seamgate.ticket", ticket)));
        Self::new(format!("decide {}", decision.tool), at, attributes)
    }

    fn execution(call: &Decision, finished: &Finished, began: Millis) -> Self {
        let failed = finished.outcome != Outcome::Ok;
        let mut attributes = vec![text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.name", &call.tool)];
        attributes.extend(failed.then(|| text("error.type", &plain(&finished.outcome))));
        Self {
            parent: Some(finished.call),
            failed,
            ..Self::new(format!("execute_tool {}", call.tool), began, attributes)
        }
    }

    fn chat(usage: &Usage, began: Millis) -> Self {
        let number = |key: &str, value: u32| json!({"key": key, "value": {"intValue": value.to_string()}});
        let attributes = vec![
            text("gen_ai.operation.name", "chat"),
            text("gen_ai.request.model", &usage.model),
            number("gen_ai.usage.input_tokens", usage.input),
            number("gen_ai.usage.output_tokens", usage.output),
        ];
        Self { kind: CLIENT, ..Self::new(format!("chat {}", usage.model), began, attributes) }
    }

    fn to_json(&self, conversation: &Conversation, seq: u64, ended: Millis) -> Value {
        let span_id = |seq: u64| kernel::digest(&[conversation.stream(), &seq.to_string()])[..16].to_owned();
        let attributes = [&self.attributes[..], &[text("gen_ai.conversation.id", conversation.stream())]].concat();
        json!({
            "traceId": kernel::digest(&[conversation.stream()]),
            "spanId": span_id(seq),
            "parentSpanId": self.parent.map(span_id).unwrap_or_default(),
            "name": self.name,
            "kind": self.kind,
            "startTimeUnixNano": format!("{}000000", self.began.min(ended)),
            "endTimeUnixNano": format!("{ended}000000"),
            "attributes": attributes,
            "status": {"code": if self.failed { STATUS_ERROR } else { 0 }},
        })
    }
}

fn text(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}
