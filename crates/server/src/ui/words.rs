//! Numbers, times and addresses as people read them.

use super::{Html, html};
use kernel::{Conversation, Millis};
use runtime::operator::Period;
use serde::Serialize;

/// `12,345`.
pub fn number(value: i64) -> String {
    let digits = value.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0 { "-" } else { "" }, groups.join(","))
}

/// `950`, `12.3k`, `4M`.
pub fn compact(value: f64) -> String {
    let (size, suffix) =
        [(1e9, "B"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| value.abs() >= *size).unwrap_or((1.0, ""));
    let places = if suffix.is_empty() { 100.0 } else { 10.0 };
    format!("{}{suffix}", (value / size * places).round() / places)
}

/// `1 call`, `2 calls`.
pub fn count(value: i64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

pub fn capitalised(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

/// The word by which a plain enum is known in JSON.
pub fn plain(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

pub fn period_name(period: Period) -> &'static str {
    match period {
        Period::Hour => "hour",
        Period::Day => "24 hours",
        Period::Week => "7 days",
        Period::Month => "30 days",
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeStyle {
    /// `5 minutes ago`, `in 2 hours`.
    Relative,
    Clock,
    Day,
    Full,
}

/// In UTC, until the script puts it in the reader's own zone.
pub fn time(at: Millis, style: TimeStyle) -> Html {
    let at = jiff::Timestamp::from_millisecond(at).unwrap_or(jiff::Timestamp::MAX);
    let text = at.strftime("%b %-d, %H:%M UTC").to_string();
    html!(r#"<time datetime="{}" data-style="{}">{}</time>"#, at.to_string(), plain(&style), text)
}

/// Parameters that are empty are left out.
pub fn url(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// The name goes in the query, since in a path a browser would resolve `..`.
pub fn timeline_url(conversation: &Conversation) -> String {
    url("/console/timeline", &[("conversation", conversation.stream())])
}

pub fn event_url(conversation: &Conversation, event: u64) -> String {
    format!("{}&event={event}#e{event}", timeline_url(conversation))
}
