//! The protocol's library holds JSON as maps and 64-bit numbers. What those would change is not passed on.

use rmcp::model::JsonObject;
use serde_json::Value;

/// The fewest digits of a whole number that does not fit 64 bits.
const LONG_DIGITS: usize = 19;

/// Fails, with words for a model, if `parsed`, which a server would get, is not what was `written`.
pub(crate) fn check_arguments(written: &str, parsed: &str) -> Result<(), String> {
    if written == parsed {
        return Ok(());
    }
    let is_whole = || serde_json::from_str(parsed).is_ok_and(|sent| !was_rounded(&sent, written));
    let cause = match sprout::canonical_json(written) {
        Ok(exact) if sprout::canonical_json(parsed).is_ok_and(|sent| sent == exact) && is_whole() => return Ok(()),
        Ok(_) => "a number in its arguments does not fit 64 bits, and would be rounded on the way".to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(format!("The call was not run: {cause}."))
}

pub(crate) fn parse_arguments(written: &str) -> Result<JsonObject, String> {
    let unreadable = |cause| format!("The call was not run: its arguments are not an object: {cause}.");
    let arguments = serde_json::from_str(written).map_err(unreadable)?;
    check_arguments(written, &serde_json::to_string(&arguments).map_err(unreadable)?).map(|()| arguments)
}

/// Whether a result's structured copy has rounded a whole number that its text gives in full.
pub(crate) fn was_rounded(structured: &Value, text: &str) -> bool {
    let long = text.split(|next: char| !next.is_ascii_digit()).filter(|digits| digits.len() >= LONG_DIGITS);
    let mut rounded: Vec<f64> = long.filter_map(|digits| digits.parse().ok()).collect();
    rounded.sort_by(f64::total_cmp);
    !rounded.is_empty() && holds_any(structured, &rounded)
}

fn holds_any(value: &Value, sorted: &[f64]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds_any(item, sorted)),
        Value::Object(fields) => fields.values().any(|field| holds_any(field, sorted)),
        Value::Number(number) if number.is_f64() => {
            number.as_f64().is_some_and(|number| sorted.binary_search_by(|it| it.total_cmp(&number.abs())).is_ok())
        }
        _ => false,
    }
}
