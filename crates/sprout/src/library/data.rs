//! JSON, results and code.

use super::{BuiltIn, Call, collections, forms};
use crate::{Fault, FaultKind, Gate, Unmet, Value, code};

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("to-json(value: T) -> json", "The value as JSON.", forms::to_json),
    BuiltIn::new("from-json(value: json) -> T?", "The JSON as the type that the place declares, if it fits.", |call| {
        let text = encode(call)?;
        decode(call, &text)
    }),
    BuiltIn::new("parse-json(text: str) -> T?", "JSON text as the type that the place declares, if it fits.", |call| {
        decode(call, call.text(0)?)
    }),
    BuiltIn::new("json-text(value: T) -> str", "The value as JSON text.", |call| encode(call).map(Value::from)),
    BuiltIn::new("kind(value: json) -> str", "`null`, `bool`, `number`, `string`, `array` or `object`.", |call| {
        Ok(kind(call.value(0)).into())
    })
    .uncharged(),
    BuiltIn::new("as-str(value: json) -> str?", "It, if it is a string.", |call| only(call, "string")).uncharged(),
    BuiltIn::new("as-bool(value: json) -> bool?", "It, if it is a boolean.", |call| only(call, "bool")).uncharged(),
    BuiltIn::new("as-int(value: json) -> int?", "It, if it is a whole number.", |call| {
        Ok(call.value(0).as_int().into())
    })
    .uncharged(),
    BuiltIn::new("as-dec(value: json) -> dec?", "It, if it is a number.", |call| Ok(call.value(0).as_dec().into()))
        .uncharged(),
    BuiltIn::new("as-list(value: json) -> list[json]?", "It, if it is an array.", |call| only(call, "array"))
        .uncharged(),
    BuiltIn::new("as-map(value: json) -> map[str, json]?", "It, if it is an object.", |call| only(call, "object"))
        .uncharged(),
    BuiltIn::new("len(value: json) -> int", "The length of an array, object or string.", collections::len).uncharged(),
    BuiltIn::new("has(value: json, key: str) -> bool", "Whether it is an object with this key.", collections::has)
        .uncharged(),
    BuiltIn::new("keys(value: json) -> list[str]", "An object's keys.", collections::keys).shallow(),
    BuiltIn::new("strings(value: json) -> list[str]", "Every string value in it, at any depth.", |call| {
        let mut found = Vec::new();
        strings(call.value(0), &mut found);
        Ok(Value::list(found))
    }),
    BuiltIn::new(
        "must(outcome: result[T]) -> T",
        "The value. A refusal ends the enclosing `try`, `enact` or cycle.",
        |call| match call.value(0) {
            Value::Refused(unmet) => Err(FaultKind::Refused(unmet.to_vec()).into()),
            value => Ok(value.clone()),
        },
    )
    .uncharged(),
    BuiltIn::new("must(value: T?) -> T", "The value. `none` is a fault.", |call| match call.value(0) {
        Value::Nil => Err(Fault::invalid("a value that must be there is none")),
        value => Ok(value.clone()),
    })
    .uncharged(),
    BuiltIn::new("refused(outcome: result[T]) -> bool", "Whether it is a refusal.", |call| {
        Ok(matches!(call.value(0), Value::Refused(_)).into())
    })
    .uncharged(),
    BuiltIn::new("unmet(outcome: result[T]) -> list[Unmet]", "Why it was refused; empty if it was not.", |call| {
        let unmet = if let Value::Refused(unmet) = call.value(0) { &unmet[..] } else { &[] };
        Ok(Value::list(unmet.iter().map(record)))
    }),
    BuiltIn::new("ok(value: T) -> result[T]", "A result that holds the value.", |call| Ok(call.value(0).clone()))
        .uncharged(),
    BuiltIn::new("refusal(message: str) -> result[T]", "A result that is refused for this reason.", |call| {
        Ok(Value::refused(vec![Unmet::new(Gate::Fault, "refusal", call.text(0)?)]))
    }),
    BuiltIn::new("fail(message: str) -> T", "Faults with this message.", |call| Err(Fault::invalid(call.text(0)?))),
    BuiltIn::new("to-code(value: T) -> code", "The literal that spells the value.", |call| {
        call.afford_text()?;
        Ok(code::literal(call.value(0), &call.site.types[0]).into())
    }),
    BuiltIn::new("tokens(code: code) -> list[str]", "Its tokens, as `splice` counts them.", |call| {
        call.meter.burn(call.text(0)?.len())?;
        call.pieces(crate::syntax::words(call.text(0)?).into_iter())
    }),
];

pub(super) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "null",
        Value::Bool(_) => "bool",
        Value::Str(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
        _ => "number",
    }
}

fn only(call: &Call<'_>, wanted: &str) -> Result<Value, Fault> {
    Ok(if kind(call.value(0)) == wanted { call.value(0).clone() } else { Value::Nil })
}

fn encode(call: &Call<'_>) -> Result<String, Fault> {
    call.afford_text()?;
    Ok(call.value(0).to_json(&call.site.types[0]))
}

fn decode(call: &mut Call<'_>, text: &str) -> Result<Value, Fault> {
    call.meter.burn(text.len())?;
    Ok(Value::decode_within(&call.site.returns, text, call.meter)?.ok().into())
}

fn strings(value: &Value, found: &mut Vec<Value>) {
    match value {
        Value::Str(_) => found.push(value.clone()),
        Value::List(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Map(entries) => entries.values().for_each(|item| strings(item, found)),
        _ => {}
    }
}

fn record(unmet: &Unmet) -> Value {
    let always = [unmet.gate.as_str(), &unmet.rule, &unmet.message].map(Value::text);
    let at = unmet.at.as_ref().map(ToString::to_string);
    let sometimes = [&at, &unmet.expected, &unmet.actual, &unmet.declared, &unmet.derived, &unmet.help];
    Value::record(always.into_iter().chain(sometimes.map(|field| field.as_deref().into())))
}
