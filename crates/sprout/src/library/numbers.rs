//! Numbers, and conversions between them.

use rust_decimal::{Decimal, RoundingStrategy};

use super::{BuiltIn, Call};
use crate::fault::OrFault;
use crate::{Fault, Type, Value, decimal};

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("min(a: T, b: T) -> T", "The lesser.", |call| Ok(call.value(0).min(call.value(1)).clone())),
    BuiltIn::new("max(a: T, b: T) -> T", "The greater.", |call| Ok(call.value(0).max(call.value(1)).clone())),
    BuiltIn::new("min(items: list[T]) -> T?", "The least item.", |call| Ok(call.list(0)?.iter().min().cloned().into())),
    BuiltIn::new("max(items: list[T]) -> T?", "The greatest item.", |call| {
        Ok(call.list(0)?.iter().max().cloned().into())
    }),
    BuiltIn::new("abs(number: int) -> int", "Its distance from zero.", |call| {
        call.int(0)?.checked_abs().or_overflow().map(Value::Int)
    }),
    BuiltIn::new("abs(number: dec) -> dec", "Its distance from zero.", |call| Ok(call.dec(0)?.abs().into())),
    BuiltIn::new("to-dec(number: int) -> dec", "The same number.", |call| Ok(call.dec(0)?.into())),
    BuiltIn::new("floor(number: dec) -> int", "The whole number at or below it.", |call| whole(call.dec(0)?.floor())),
    BuiltIn::new("ceil(number: dec) -> int", "The whole number at or above it.", |call| whole(call.dec(0)?.ceil())),
    BuiltIn::new("round(number: dec) -> int", "The nearest whole number; halves go away from zero.", |call| {
        whole(rounded(call.dec(0)?, 0))
    }),
    BuiltIn::new("round(number: dec, places: int) -> dec", "The number to so many decimal places.", |call| {
        Ok(rounded(call.dec(0)?, call.count(1)?).into())
    }),
    BuiltIn::new("parse-int(text: str) -> int?", "The whole number that the text spells.", |call| {
        Ok(call.text(0)?.trim().parse::<i64>().ok().into())
    }),
    BuiltIn::new("parse-dec(text: str) -> dec?", "The number that the text spells, as JSON writes one.", parse_dec),
];

fn whole(number: Decimal) -> Result<Value, Fault> {
    decimal::whole(number).or_overflow().map(Value::Int)
}

fn rounded(number: Decimal, places: usize) -> Decimal {
    let places = places.min(Decimal::MAX_SCALE as usize) as u32;
    number.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero)
}

fn parse_dec(call: &mut Call<'_>) -> Result<Value, Fault> {
    Ok(Value::decode(&Type::Dec, call.text(0)?).ok().into())
}
