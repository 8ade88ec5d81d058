//! Built-ins that stand behind a piece of syntax and have no name of their own.

use std::fmt::Write;

use super::{BuiltIn, Call};
use crate::bytecode::Callee;
use crate::ir::Expr;
use crate::json::to_json_value;
use crate::source::Span;
use crate::{Fault, Type, Value, code, syntax};

/// Joins the texts of its operands.
pub(crate) static TEXT: BuiltIn = BuiltIn::new("", "", text).uncharged();

pub(crate) static TO_JSON: BuiltIn = BuiltIn::new("", "", to_json);

/// Operands: keys and values in turn.
pub(crate) static MAP: BuiltIn = BuiltIn::new("", "", |call| {
    call.arguments.iter().step_by(2).try_for_each(|key| call.meter.weigh(key).map(drop))?;
    Ok(Value::map(call.arguments.chunks(2).map(|entry| (entry[0].clone(), entry[1].clone())).collect()))
})
.shallow();

/// The keys of a map, the members of a set, or the items of a JSON array.
pub(crate) static ITEMS: BuiltIn = BuiltIn::new("", "", |call| match (call.value(0), &call.site.types[0]) {
    (list @ Value::List(_), _) => Ok(list.clone()),
    (other, Type::Json) => {
        Err(Fault::invalid(format!("a loop needs an array, but this is {}", super::data::kind(other))))
    }
    _ => Ok(Value::list(call.map(0)?.keys().cloned())),
})
.shallow();

pub(crate) static JOIN_LISTS: BuiltIn =
    BuiltIn::new("", "", |call| Ok(Value::list([call.list(0)?, call.list(1)?].concat()))).shallow();

/// A member or item of a `json`, or null.
pub(crate) static MEMBER: BuiltIn = BuiltIn::new("", "", super::collections::get).uncharged();

/// Code as its tokens alone, so that layout does not make two pieces differ.
pub(crate) static SPELLING: BuiltIn = BuiltIn::new("", "", |call| {
    call.meter.burn(call.text(0)?.len())?;
    Ok(syntax::spelling(call.text(0)?).into())
});

/// Operands: the code; then each edit's action, target and new code.
pub(crate) static SPLICE: BuiltIn = BuiltIn::new("", "", |call| {
    let edits = call.arguments[1..].chunks(3).map(|edit| code::Edit {
        action: edit[0].as_str().unwrap_or_default(),
        target: edit[1],
        new: edit[2].as_str().unwrap_or_default(),
    });
    code::splice(call.text(0)?, edits, call.meter)
});

pub(super) fn text(call: &mut Call<'_>) -> Result<Value, Fault> {
    let mut joined = String::new();
    for (part, ty) in call.arguments.iter().zip(&call.site.types) {
        call.meter.write_out(part, ty)?;
        match part {
            Value::Str(text) => joined.push_str(text),
            Value::List(_) | Value::Map(_) | Value::Record(_) | Value::Refused(_) => joined.push_str(&part.to_json(ty)),
            Value::Nil if *ty == Type::Json => joined.push_str("null"),
            _ => drop(write!(joined, "{part}")),
        }
    }
    Ok(joined.into())
}

pub(super) fn to_json(call: &mut Call<'_>) -> Result<Value, Fault> {
    call.afford_text()?;
    to_json_value(call.value(0), &call.site.types[0]).map_err(Fault::invalid)
}

pub(crate) fn call(built_in: &'static BuiltIn, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
    Expr::site(Callee::Library(built_in, None), operands, ty, span)
}
