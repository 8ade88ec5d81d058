//! Times and spans. The calendar is UTC's; add a span to a time to read another zone's.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::{BuiltIn, Call};
use crate::fault::OrFault;
use crate::{Fault, Value, time};

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("parse-time(text: str) -> time?", "An RFC 3339 time, or a date as its midnight.", |call| {
        Ok(time::parse_time(call.text(0)?).map(Value::Time).into())
    }),
    BuiltIn::new("parse-span(text: str) -> span?", "A span such as `90s`.", |call| {
        Ok(time::parse_span(call.text(0)?).map(Value::Span).into())
    }),
    BuiltIn::new("from-unix(seconds: int) -> time", "The time so many seconds after 1970 began.", |call| {
        call.int(0)?.checked_mul(1000).or_overflow().map(Value::Time)
    }),
    BuiltIn::new("to-unix(when: time) -> int", "Whole seconds since 1970 began.", |call| {
        Ok(call.int(0)?.div_euclid(1000).into())
    }),
    BuiltIn::new("date(when: time) -> str", "Its date, as `2027-01-31`.", |call| {
        Ok(civil(call)?.date().to_string().into())
    }),
    BuiltIn::new("year(when: time) -> int", "Its year.", |call| part(civil(call)?.year())),
    BuiltIn::new("month(when: time) -> int", "Its month, from 1.", |call| part(civil(call)?.month())),
    BuiltIn::new("day(when: time) -> int", "Its day of the month, from 1.", |call| part(civil(call)?.day())),
    BuiltIn::new("weekday(when: time) -> int", "1 for Monday to 7 for Sunday.", |call| {
        part(civil(call)?.weekday().to_monday_one_offset())
    }),
    BuiltIn::new("hour(when: time) -> int", "Its hour, from 0 to 23.", |call| part(civil(call)?.hour())),
    BuiltIn::new("minute(when: time) -> int", "Its minute, from 0 to 59.", |call| part(civil(call)?.minute())),
];

fn civil(call: &Call<'_>) -> Result<DateTime, Fault> {
    Timestamp::from_millisecond(call.int(0)?).map(|when| Offset::UTC.to_datetime(when)).map_err(Fault::invalid)
}

fn part(number: impl Into<i64>) -> Result<Value, Fault> {
    Ok(Value::Int(number.into()))
}
