//! Where text came from. The host keeps the conversation; this decides what to look for.

use linkify::{LinkFinder, LinkKind};
use rust_decimal::Decimal;

use super::{BuiltIn, Call};
use crate::{Fault, Value};

/// A search of a long conversation takes about as long as this many instructions.
const SEARCH_FUEL: usize = 4000;

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new(
        "origin(text: str) -> str",
        "Where the text first appeared in the conversation: `operator`, `user`, `trusted`, `tool` or `model`.",
        |call| origin(call, &[call.text(0)?.to_owned()]),
    )
    .of_conversation(),
    BuiltIn::new("origins(value: json) -> list[str]", "The origin of every string and number in it.", |call| {
        let mut found = Vec::new();
        origins(call, call.value(0), &mut found)?;
        Ok(Value::list(found))
    })
    .of_conversation(),
    BuiltIn::new("links(text: str) -> list[str]", "The URLs in free text, with or without a scheme.", |call| {
        let text = call.text(0)?;
        call.meter.burn(4 * text.len())?;
        call.pieces(
            LinkFinder::new().kinds(&[LinkKind::Url]).url_must_have_scheme(false).links(text).map(|link| link.as_str()),
        )
    }),
];

fn origin(call: &mut Call<'_>, spellings: &[String]) -> Result<Value, Fault> {
    call.meter.burn(SEARCH_FUEL)?;
    call.host.origin(spellings)
}

fn origins(call: &mut Call<'_>, value: &Value, found: &mut Vec<Value>) -> Result<(), Fault> {
    let spellings = match value {
        Value::List(items) => return items.iter().try_for_each(|item| origins(call, item, found)),
        Value::Map(entries) => return entries.values().try_for_each(|item| origins(call, item, found)),
        Value::Str(text) | Value::Number(text) => vec![text.to_string()],
        other => match other.as_dec() {
            Some(number) => spellings(number.normalize()),
            None => return Ok(()),
        },
    };
    found.push(origin(call, &spellings)?);
    Ok(())
}

/// JSON gives a number's value and not its spelling: 1200.5 may have been written 1,200.50.
fn spellings(number: Decimal) -> Vec<String> {
    let plain = (number.scale()..=number.scale().max(2)).map(|places| format!("{number:.*}", places as usize));
    let mut all: Vec<String> = plain.flat_map(|plain| [plain.clone(), grouped(plain)]).collect();
    all.dedup();
    all
}

fn grouped(mut number: String) -> String {
    let (first, point) = (usize::from(number.starts_with('-')), number.find('.').unwrap_or(number.len()));
    (first + 1..point).rev().skip(2).step_by(3).for_each(|at| number.insert(at, ','));
    number
}
