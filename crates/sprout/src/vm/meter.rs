//! Fuel and memory. Both count work done, never time, so a run ends the same way on any machine.

use crate::{Fault, FaultKind, Type, Value};

/// The bytes that a value takes where it is held.
pub(crate) const SLOT_BYTES: usize = 24;
/// A map's entry is a key and a value in a tree that is at least half full.
pub(crate) const ENTRY_BYTES: usize = 4 * SLOT_BYTES;
/// The smallest tree has room for eleven entries.
pub(crate) const NODE_BYTES: usize = 24 * SLOT_BYTES;
/// Text is scanned at about this many bytes for each instruction's worth of time.
pub(crate) const BYTES_PER_FUEL: usize = 16;

/// What one run may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// One unit is about one instruction.
    pub fuel: i64,
    /// Bytes allocated over the whole run, whether or not they are still held.
    pub memory: i64,
}

impl Budget {
    /// For one rule or handler.
    pub const RULE: Budget = Budget { fuel: 20_000_000, memory: 128 << 20 };
    /// For one cycle of an agent.
    pub const CYCLE: Budget = Budget { fuel: 200_000_000, memory: 256 << 20 };

    #[inline(always)]
    pub(crate) fn burn(&mut self, fuel: usize) -> Result<(), Fault> {
        spend(&mut self.fuel, fuel, FaultKind::Fuel)
    }

    /// Pays for reading so many bytes of text.
    #[inline(always)]
    pub(crate) fn scan(&mut self, bytes: usize) -> Result<(), Fault> {
        self.burn(bytes / BYTES_PER_FUEL)
    }

    #[inline(always)]
    pub(crate) fn allocate(&mut self, bytes: usize) -> Result<(), Fault> {
        spend(&mut self.memory, bytes, FaultKind::Memory)
    }

    #[inline(always)]
    pub(crate) fn allocate_slots(&mut self, slots: usize) -> Result<(), Fault> {
        self.allocate(slots.saturating_add(1).saturating_mul(SLOT_BYTES))
    }

    pub(crate) fn allocate_map(&mut self, entries: usize) -> Result<(), Fault> {
        self.allocate(NODE_BYTES + entries * ENTRY_BYTES)
    }

    /// Pays for visiting all of a value, and gives the bytes that it would take if it shared nothing.
    /// Sharing lets a small value stand for a vast one, so this comes before comparing or printing.
    pub(crate) fn weigh(&mut self, value: &Value) -> Result<usize, Fault> {
        self.burn(1)?;
        let inside = match value {
            Value::Str(text) | Value::Number(text) => self.scan(text.len()).map(|()| text.len())?,
            Value::List(items) => self.weigh_all(items.iter())?,
            Value::Record(fields) => self.weigh_all(fields.iter())?,
            Value::Map(entries) => self.weigh_all(entries.keys())? + self.weigh_all(entries.values())?,
            Value::Refused(unmet) => {
                let bytes = unmet.iter().map(|unmet| size_of_val(unmet) + unmet.message.len()).sum();
                self.scan(bytes).map(|()| bytes)?
            }
            _ => 0,
        };
        Ok(SLOT_BYTES + inside)
    }

    fn weigh_all<'v>(&mut self, values: impl Iterator<Item = &'v Value>) -> Result<usize, Fault> {
        values.map(|value| self.weigh(value)).sum()
    }

    /// Pays for a whole copy of a value, such as its text.
    pub(crate) fn reproduce(&mut self, value: &Value) -> Result<(), Fault> {
        let bytes = self.weigh(value)?;
        self.allocate(bytes)
    }

    /// Pays for a value's text, which also spells the name of each field of each record in it.
    pub(crate) fn write_out(&mut self, value: &Value, ty: &Type) -> Result<(), Fault> {
        let bytes = self.weigh(value)?;
        self.allocate(bytes.saturating_mul(1 + ty.longest_field() / (2 * SLOT_BYTES)))
    }
}

#[inline(always)]
fn spend(left: &mut i64, wanted: usize, lack: FaultKind) -> Result<(), Fault> {
    match i64::try_from(wanted) {
        Ok(wanted) if wanted <= *left => {
            *left -= wanted;
            Ok(())
        }
        _ => Err(lack.into()),
    }
}
