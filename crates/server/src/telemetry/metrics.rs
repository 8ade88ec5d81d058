//! `GET /metrics`, for Prometheus.

use crate::app::App;
use crate::failure::Failure;
use crate::operator::Reading;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use runtime::operator::{Operator, OperatorError};
use std::sync::Arc;
use std::time::Duration;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Each of the ledger's tallies that is exported: the tally, the metric, its label and its help.
const COUNTERS: [[&str; 4]; 7] = [
    ["verdict", "verdicts", "verdict", "Verdicts that were enforced"],
    ["observed", "observed_verdicts", "verdict", "Verdicts that were recorded while the call left anyway"],
    ["rule", "rule_hits", "rule", "Times that a rule was unmet"],
    ["answer", "answers", "answer", "Tickets that a person answered"],
    ["repair", "repairs", "outcome", "Model requests in which a call was refused"],
    ["steered", "steered_requests", "posture", "Model requests that the governor steered"],
    ["tokens", "tokens", "direction", "Tokens that models used"],
];

/// A group of routes. Paths themselves would make labels without bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Model,
    Decide,
    Operator,
    Console,
    Health,
}

impl Door {
    pub(crate) fn of(path: &str) -> Self {
        match path {
            "/v1/decide" | "/v1/result" | "/v1/observe" => Self::Decide,
            "/healthz" => Self::Health,
            _ if path == "/" || path.starts_with("/console") => Self::Console,
            _ if path == "/metrics" || path == "/openapi.json" || path.starts_with("/operator") => Self::Operator,
            _ => Self::Model,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Decide => "decide",
            Self::Operator => "operator",
            Self::Console => "console",
            Self::Health => "health",
        }
    }
}

/// This process's requests, by door and class of status.
#[derive(Clone)]
pub(crate) struct Traffic(Family<[(&'static str, &'static str); 2], Histogram>);

impl Default for Traffic {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 4.0, 10))))
    }
}

impl Traffic {
    pub(crate) fn count(&self, door: Door, status: StatusCode, took: Duration) {
        let class = ["1xx", "2xx", "3xx", "4xx"].get(usize::from(status.as_u16() / 100 - 1)).unwrap_or(&"5xx");
        self.0.get_or_create(&[("door", door.label()), ("status", class)]).observe(took.as_secs_f64());
    }

    pub(crate) fn routes(&self) -> Router<Arc<App>> {
        let traffic = self.clone();
        let scrape = async move |Reading(operator): Reading| -> Result<_, Failure> {
            let mut registry = from_ledger(&operator).await?;
            registry.register("request_duration_seconds", "Time until a response began", traffic.0);
            let mut text = String::new();
            prometheus_client::encoding::text::encode(&mut text, &registry)
                .map_err(|cause| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "unwritable", cause))?;
            Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
        };
        Router::new().route("/metrics", get(scrape))
    }
}

async fn from_ledger(operator: &Operator) -> Result<Registry, OperatorError> {
    let (ledger, mut registry) = (operator.runtime().ledger(), Registry::with_prefix("seamgate"));
    for [tally, metric, label, help] in COUNTERS {
        let family = Family::<[(&str, String); 1], Counter>::default();
        for (value, total) in ledger.totals(tally, 0..i64::MAX).await? {
            family.get_or_create(&[(label, value)]).inc_by(total.unsigned_abs());
        }
        registry.register(metric, help, family);
    }
    let status = runtime::evidence::status(ledger).await?;
    let gauges = [
        (
            "approvals_waiting",
            "Held calls that await an answer",
            operator.waiting(None, usize::MAX).await?.0.len() as i64,
        ),
        ("stops", "Stops in force", operator.stops().await?.len() as i64),
        ("ledger_position", "Events that the ledger has recorded", status.events as i64),
        ("ledger_unsigned_events", "Events that no checkpoint covers yet", status.unsigned_events as i64),
        ("ledger_bytes", "The size of the ledger", status.usage.bytes as i64),
    ];
    let free = status
        .usage
        .disk_free_bytes
        .map(|free| ("ledger_disk_free_bytes", "Room left on the ledger's disk", free as i64));
    for (metric, help, value) in gauges.into_iter().chain(free) {
        registry.register(metric, help, ConstGauge::new(value));
    }
    Ok(registry)
}
