//! URLs, as browsers read them. One that another parser could take to a different host does not parse.

use url::Url;

use super::BuiltIn;
use crate::Value;

pub(super) const BUILT_INS: &[BuiltIn] = &[BuiltIn::new(
    "parse-url(text: str) -> Url?",
    "An absolute URL. The host is in lower case and in ASCII, and the path has no `..`.",
    |call| {
        let text = call.text(0)?;
        call.meter.burn(4 * text.len())?;
        Ok(parse(text).into())
    },
)];

fn parse(text: &str) -> Option<Value> {
    let text = text.trim();
    let authority = text.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next()).unwrap_or_default();
    let url = Url::parse(text).ok().filter(|_| !text.contains(char::is_control) && !authority.contains('\\'))?;
    // Browsers supply missing slashes and skip extra ones, and other programs do neither.
    if authority.matches('@').count() > 1 || url.has_host() && authority.is_empty() {
        return None;
    }
    Some(Value::record([
        url.scheme().into(),
        url.username().into(),
        url.host_str().unwrap_or_default().trim_end_matches('.').to_ascii_lowercase().into(),
        url.port_or_known_default().map(i64::from).into(),
        url.path().into(),
        url.query().unwrap_or_default().into(),
        url.fragment().unwrap_or_default().into(),
    ]))
}
