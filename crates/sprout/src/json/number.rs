//! The exact value of a number's text.

use rust_decimal::Decimal;

use crate::{Value, decimal};

/// Digits that always fit an `i64`.
const SHORT: usize = 18;

/// Reads a well-formed JSON number as its one `json` form: `Int` if it can be, else `Dec`, else `Number`.
/// Gives `None` only for an exponent beyond 32 bits.
pub(crate) fn parse(text: &str) -> Option<Value> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    short(negative, digits).or_else(|| long(negative, digits))
}

fn short(negative: bool, digits: &str) -> Option<Value> {
    if digits.len() > SHORT {
        return None;
    }
    let (mut mantissa, mut scale) = (0_i64, 0);
    for (at, byte) in digits.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => mantissa = mantissa * 10 + i64::from(byte - b'0'),
            b'.' => scale = (digits.len() - at - 1) as u32,
            _ => return None,
        }
    }
    while scale > 0 && mantissa % 10 == 0 {
        (mantissa, scale) = (mantissa / 10, scale - 1);
    }
    let mantissa = if negative { -mantissa } else { mantissa };
    Some(if scale == 0 { Value::Int(mantissa) } else { Value::Dec(Decimal::new(mantissa, scale)) })
}

fn long(negative: bool, text: &str) -> Option<Value> {
    let (significand, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let padded = format!("{whole}{fraction}");
    let trailing_zeros = padded.len() - padded.trim_end_matches('0').len();
    let digits = padded.trim_matches('0');
    if digits.is_empty() {
        return Some(Value::Int(0));
    }
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64 + trailing_zeros as i64;
    let exponent = i32::try_from(exponent).ok()?;
    let signed = format!("{}{digits}", if negative { "-" } else { "" });
    Some(match fitted(&signed, exponent) {
        Some(number) => from_dec(number),
        // Long identifiers keep their digits, since a reader may not take an exponent for an integer.
        None if (0..=SHORT as i32).contains(&exponent) => {
            Value::Number((signed + &"0".repeat(exponent as usize)).into())
        }
        None => Value::Number(format!("{signed}e{exponent}").into()),
    })
}

fn fitted(digits: &str, exponent: i32) -> Option<Decimal> {
    let mantissa = digits.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(exponent.max(0).unsigned_abs())?)?;
    Decimal::try_from_i128_with_scale(mantissa, exponent.min(0).unsigned_abs()).ok()
}

/// A `dec` in its `json` form.
pub(crate) fn from_dec(number: Decimal) -> Value {
    decimal::whole(number).map_or(Value::Dec(number), Value::Int)
}
