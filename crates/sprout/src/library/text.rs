//! Text. Positions and lengths count characters.

use super::{BuiltIn, Call, collections, forms};
use crate::{Fault, Value};

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("len(text: str) -> int", "How many characters it has.", collections::len).uncharged(),
    BuiltIn::new("to-str(value: T) -> str", "The value as `\"{value}\"` gives it.", forms::text).uncharged(),
    BuiltIn::new("starts-with(text: str, start: str) -> bool", "Whether it starts so.", |call| {
        call.meter.scan(call.text(1)?.len())?;
        Ok(call.text(0)?.starts_with(call.text(1)?).into())
    })
    .uncharged(),
    BuiltIn::new("ends-with(text: str, end: str) -> bool", "Whether it ends so.", |call| {
        call.meter.scan(call.text(1)?.len())?;
        Ok(call.text(0)?.ends_with(call.text(1)?).into())
    })
    .uncharged(),
    BuiltIn::new("contains(text: str, part: str) -> bool", "Whether the part is in it.", |call| {
        Ok(call.text(0)?.contains(call.text(1)?).into())
    }),
    BuiltIn::new("index-of(text: str, part: str) -> int?", "Where the part first starts.", |call| {
        let text = call.text(0)?;
        Ok(text.find(call.text(1)?).map(|at| text[..at].chars().count() as i64).into())
    }),
    BuiltIn::new("strip-prefix(text: str, start: str) -> str?", "The rest, if it starts so.", |call| {
        Ok(call.text(0)?.strip_prefix(call.text(1)?).into())
    }),
    BuiltIn::new("strip-suffix(text: str, end: str) -> str?", "The rest, if it ends so.", |call| {
        Ok(call.text(0)?.strip_suffix(call.text(1)?).into())
    }),
    BuiltIn::new("take(text: str, count: int) -> str", "The first so many characters.", |call| Ok(cut(call)?.0.into())),
    BuiltIn::new("skip(text: str, count: int) -> str", "All but the first so many characters.", |call| {
        Ok(cut(call)?.1.into())
    }),
    BuiltIn::new("lower(text: str) -> str", "In lower case.", |call| Ok(call.text(0)?.to_lowercase().into())),
    BuiltIn::new("upper(text: str) -> str", "In upper case.", |call| Ok(call.text(0)?.to_uppercase().into())),
    BuiltIn::new("trim(text: str) -> str", "Without white space at either end.", |call| {
        Ok(call.text(0)?.trim().into())
    }),
    BuiltIn::new("split(text: str, separator: str) -> list[str]", "The pieces between separators.", |call| {
        call.pieces(call.text(0)?.split(nonempty(call.text(1)?)?))
    }),
    BuiltIn::new("lines(text: str) -> list[str]", "Its lines, without their ends.", |call| {
        call.pieces(call.text(0)?.lines())
    }),
    BuiltIn::new("words(text: str) -> list[str]", "The pieces between white space.", |call| {
        call.pieces(call.text(0)?.split_whitespace())
    }),
    BuiltIn::new("chars(text: str) -> list[str]", "Its characters.", |call| {
        call.pieces(call.text(0)?.split_inclusive(|_| true))
    }),
    BuiltIn::new("join(pieces: list[str], separator: str) -> str", "The pieces with separators between.", |call| {
        let (pieces, separator): (Vec<&str>, _) =
            (call.list(0)?.iter().filter_map(Value::as_str).collect(), call.text(1)?);
        call.afford(pieces.iter().map(|piece| piece.len() + separator.len()).sum())?;
        Ok(pieces.join(separator).into())
    }),
    BuiltIn::new("replace(text: str, old: str, new: str) -> str", "With every `old` replaced.", |call| {
        let (text, old, new) = (call.text(0)?, nonempty(call.text(1)?)?, call.text(2)?);
        call.afford(text.matches(old).count().saturating_mul(new.len()))?;
        Ok(text.replace(old, new).into())
    }),
    BuiltIn::new("repeat(text: str, count: int) -> str", "The text so many times over.", |call| {
        call.afford(call.text(0)?.len().saturating_mul(call.count(1)?))?;
        Ok(call.text(0)?.repeat(call.count(1)?).into())
    }),
];

fn cut<'c>(call: &Call<'c>) -> Result<(&'c str, &'c str), Fault> {
    let text = call.text(0)?;
    Ok(text.split_at(text.char_indices().nth(call.count(1)?).map_or(text.len(), |(at, _)| at)))
}

fn nonempty(text: &str) -> Result<&str, Fault> {
    if text.is_empty() { Err(Fault::invalid("the text to look for is empty")) } else { Ok(text) }
}
