//! E-mail addresses. Whatever two mail programs could deliver to different people does not parse.

use super::BuiltIn;
use crate::Value;

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new(
        "parse-email(text: str) -> Email?",
        "One address, bare or as `Name <address>`. The domain is in lower case.",
        |call| Ok(parse(call.text(0)?).into()),
    ),
    BuiltIn::new(
        "parse-emails(text: str) -> list[Email]?",
        "Addresses between commas or semicolons, if all parse.",
        |call| {
            let pieces = call.text(0)?.split([',', ';']).filter(|piece| !piece.trim().is_empty());
            Ok(pieces.map(parse).collect::<Option<Vec<_>>>().map(Value::list).into())
        },
    ),
];

fn parse(text: &str) -> Option<Value> {
    let text = text.trim();
    let address = match text.strip_suffix('>').and_then(|rest| rest.split_once('<')) {
        Some((name, address)) if !name.contains(|c: char| c.is_control() || "@,;:>".contains(c)) => address,
        _ => text,
    };
    let (local, domain) = address.split_once('@')?;
    // `%` and `!` are left out, because some servers route by them.
    let is_atom =
        |atom: &str| !atom.is_empty() && atom.chars().all(|c| c.is_alphanumeric() || "#$&'*+-/=?^_`{|}~".contains(c));
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-');
    (local.split('.').all(is_atom) && domain.split('.').all(is_label)).then(|| {
        let domain = domain.to_ascii_lowercase();
        Value::record([local.into(), domain.as_str().into(), format!("{local}@{domain}").into()])
    })
}
