//! What the value layer reads from outside.

use crate::bytecode::Access;
use crate::fault::OrFault;
use crate::{Ambient, Arguments, Bound, Budget, FactId, Fault, FaultKind, Value};

/// The input that holds a handler's `result`.
pub(crate) const RESULT_INPUT: usize = 255;
/// A read or write of a fact goes to a store, and takes about as long as this many instructions.
const ACCESS_FUEL: usize = 50;

/// Holds a conversation's facts, and supplies the names that rules may read.
pub trait Host {
    fn fact(&mut self, id: FactId) -> Result<Value, Fault>;
    /// One entry of a fact that is a map or set.
    fn entry(&mut self, id: FactId, key: &Value) -> Result<Option<Value>, Fault>;
    fn set_fact(&mut self, id: FactId, value: Value) -> Result<(), Fault>;
    /// `None` removes the entry.
    fn set_entry(&mut self, id: FactId, key: Value, value: Option<Value>) -> Result<(), Fault>;
    fn ambient(&mut self, ambient: Ambient) -> Result<Value, Fault>;
    /// Who first wrote any of these spellings of one value.
    fn origin(&mut self, _spellings: &[String]) -> Result<Value, Fault> {
        absent()
    }
}

/// The host of code that stands outside any conversation.
pub struct NoHost;

fn absent<T>() -> Result<T, Fault> {
    Err(Fault::host("there is no conversation to read"))
}

impl Host for NoHost {
    fn fact(&mut self, _: FactId) -> Result<Value, Fault> {
        absent()
    }

    fn entry(&mut self, _: FactId, _: &Value) -> Result<Option<Value>, Fault> {
        absent()
    }

    fn set_fact(&mut self, _: FactId, _: Value) -> Result<(), Fault> {
        absent()
    }

    fn set_entry(&mut self, _: FactId, _: Value, _: Option<Value>) -> Result<(), Fault> {
        absent()
    }

    fn ambient(&mut self, _: Ambient) -> Result<Value, Fault> {
        absent()
    }
}

/// The parameters of a rule or handler. They are read where they lie.
#[derive(Debug, Clone, Copy, Default)]
pub struct Inputs<'a> {
    values: &'a [Value],
    call: Option<(&'a Bound, &'a Arguments)>,
    result: Option<&'a Value>,
}

impl<'a> Inputs<'a> {
    pub fn call(bound: &'a Bound, arguments: &'a Arguments) -> Self {
        Self { values: arguments.values(), call: Some((bound, arguments)), result: None }
    }

    pub fn values(values: &'a [Value]) -> Self {
        Self { values, call: None, result: None }
    }

    #[must_use]
    pub fn with_result(self, result: &'a Value) -> Self {
        Self { result: Some(result), ..self }
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &'a Value {
        let value = match self.call {
            _ if index == RESULT_INPUT => self.result,
            Some((bound, _)) => bound.slots.get(index).and_then(|slot| self.values.get(usize::from(*slot))),
            None => self.values.get(index),
        };
        value.unwrap_or(&Value::Nil)
    }
}

pub(super) fn access(
    access: Access,
    given: &[&Value],
    inputs: &Inputs<'_>,
    host: &mut dyn Host,
    meter: &mut Budget,
) -> Result<Value, Fault> {
    meter.burn(ACCESS_FUEL)?;
    given.iter().try_for_each(|value| meter.reproduce(value))?;
    let done = |()| Value::Nil;
    match access {
        Access::Fact(id) => {
            let value = host.fact(id)?;
            // A map is put together from its entries each time.
            meter.burn(value.as_map().map_or(0, |entries| entries.len() * ACCESS_FUEL)).map(|()| value)
        }
        Access::Entry(id) => host.entry(id, given[0])?.ok_or_else(|| FaultKind::MissingKey(given[0].excerpt()).into()),
        Access::OptionalEntry(id) => Ok(host.entry(id, given[0])?.into()),
        Access::HasEntry(id) => Ok(host.entry(id, given[0])?.is_some().into()),
        Access::SetFact(id) => host.set_fact(id, given[0].clone()).map(done),
        Access::SetEntry(id) => host.set_entry(id, given[0].clone(), Some(given[1].clone())).map(done),
        Access::RemoveEntry(id) => host.set_entry(id, given[0].clone(), None).map(done),
        Access::Ambient(ambient) => {
            let value = host.ambient(ambient)?;
            meter.weigh(&value).map(|_| value)
        }
        Access::Arguments => inputs.call.or_ill_typed()?.1.whole(),
    }
}
