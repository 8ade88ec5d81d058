//! Exact decimal arithmetic. `rust_decimal` rounds a sum or product that does not fit; here that is an overflow.

use std::cmp::Ordering;

use rust_decimal::Decimal;

use crate::fault::{Fault, FaultKind, OrFault};
use crate::syntax::ast::Arithmetic;

/// A 96-bit mantissa times any of these still fits an `i128`.
const POWERS_OF_TEN: [i64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

#[inline(always)]
pub(crate) fn compare(a: &Decimal, b: &Decimal) -> Ordering {
    let (left, right) = (a.mantissa(), b.mantissa());
    match POWERS_OF_TEN.get(a.scale().abs_diff(b.scale()) as usize) {
        Some(&power) if a.scale() < b.scale() => left.wrapping_mul(power.into()).cmp(&right),
        Some(&power) => left.cmp(&right.wrapping_mul(power.into())),
        None => a.cmp(b),
    }
}

pub(crate) fn apply(operator: Arithmetic, a: Decimal, b: Decimal) -> Result<Decimal, Fault> {
    match operator {
        Arithmetic::Add => add(a, b).or_else(|| add(a.normalize(), b.normalize())),
        Arithmetic::Subtract => return apply(Arithmetic::Add, a, -b),
        Arithmetic::Multiply => multiply(a, b).or_else(|| multiply(a.normalize(), b.normalize())),
        Arithmetic::Divide | Arithmetic::Remainder if b.is_zero() => return Err(FaultKind::DivisionByZero.into()),
        Arithmetic::Divide => a.checked_div(b),
        Arithmetic::Remainder => a.checked_rem(b),
    }
    .or_overflow()
}

fn add(a: Decimal, b: Decimal) -> Option<Decimal> {
    let scale = a.scale().max(b.scale());
    let widened = |number: Decimal| number.mantissa().checked_mul(10_i128.pow(scale - number.scale()));
    exact(widened(a)?.checked_add(widened(b)?)?, scale)
}

fn multiply(a: Decimal, b: Decimal) -> Option<Decimal> {
    exact(a.mantissa().checked_mul(b.mantissa())?, a.scale() + b.scale())
}

/// `mantissa / 10^scale`, if dropping trailing zeros is enough to make it fit.
fn exact(mut mantissa: i128, mut scale: u32) -> Option<Decimal> {
    loop {
        match Decimal::try_from_i128_with_scale(mantissa, scale) {
            Ok(number) => return Some(number),
            Err(_) if scale > 0 && mantissa % 10 == 0 => (mantissa, scale) = (mantissa / 10, scale - 1),
            Err(_) => return None,
        }
    }
}

/// The number as an `int`, if it is whole and in range.
pub(crate) fn whole(number: Decimal) -> Option<i64> {
    let number = number.normalize();
    if number.scale() == 0 { number.mantissa().try_into().ok() } else { None }
}
