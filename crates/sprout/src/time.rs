//! Times and spans as text. Both are counts of milliseconds.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

const UNITS: [(&str, i64); 6] =
    [("w", 604_800_000), ("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];

/// RFC 3339 in UTC. Past the calendar's range it is `@` and the count, so that every time has a text.
pub(crate) fn format_time(millis: i64) -> String {
    Timestamp::from_millisecond(millis).map_or_else(|_| format!("@{millis}"), |time| time.to_string())
}

/// Reads a time with an offset, or a bare date as its midnight in UTC.
pub(crate) fn parse_time(text: &str) -> Option<i64> {
    if let Some(count) = text.strip_prefix('@') {
        return count.parse().ok().filter(|millis| Timestamp::from_millisecond(*millis).is_err());
    }
    if text.len() == "2000-01-01".len() {
        let midnight = text.parse::<Date>().ok()?.at(0, 0, 0, 0);
        return Offset::UTC.to_timestamp(midnight).ok().map(Timestamp::as_millisecond);
    }
    text.parse().ok().map(Timestamp::as_millisecond)
}

/// The span in the largest unit, up to days, that divides it.
pub(crate) fn format_span(millis: i64) -> String {
    let (unit, size) = UNITS[1..].iter().find(|(_, size)| millis % size == 0).unwrap_or(&("ms", 1));
    if millis == 0 { "0s".to_owned() } else { format!("{}{unit}", millis / size) }
}

pub(crate) fn parse_span(text: &str) -> Option<i64> {
    let (count, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let (_, size) = UNITS.iter().find(|(name, _)| *name == unit)?;
    count.parse::<i64>().ok()?.checked_mul(*size)
}
