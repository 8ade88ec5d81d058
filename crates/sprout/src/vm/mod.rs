//! The metered virtual machine.

mod host;
mod machine;
mod meter;
mod registers;

pub(crate) use host::RESULT_INPUT;
pub use host::{Host, Inputs, NoHost};
pub(crate) use machine::{Exit, Machine, Position};
pub use meter::Budget;
pub(crate) use meter::{BYTES_PER_FUEL, ENTRY_BYTES, NODE_BYTES, SLOT_BYTES};

use crate::bytecode::Code;
use crate::fault::OrFault;
use crate::{Entry, Fault, FaultKind, Program, Value};

/// Runs rules and handlers, each with [`Budget::RULE`]. Keep one and reuse it: it holds only its registers.
#[derive(Default)]
pub struct Vm {
    machine: Machine,
}

impl Vm {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn run(
        &mut self,
        program: &Program,
        entry: Entry,
        inputs: Inputs<'_>,
        host: &mut dyn Host,
    ) -> Result<Value, Fault> {
        self.evaluate(&program.code, entry, &inputs, host).map_err(|fault| self.located(program, fault))
    }

    /// Runs a condition.
    #[inline]
    pub fn test(
        &mut self,
        program: &Program,
        entry: Entry,
        inputs: Inputs<'_>,
        host: &mut dyn Host,
    ) -> Result<bool, Fault> {
        match self.finish(&program.code, entry, &inputs, host) {
            Ok(()) => Ok(self.machine.result_word() != 0),
            Err(fault) => Err(self.located(program, fault)),
        }
    }

    pub(crate) fn evaluate(
        &mut self,
        code: &Code,
        entry: Entry,
        inputs: &Inputs<'_>,
        host: &mut dyn Host,
    ) -> Result<Value, Fault> {
        self.finish(code, entry, inputs, host)?;
        let value = self.machine.result(code.functions[entry.0 as usize].returns);
        self.machine.registers.meter.weigh(&value).map(|_| value)
    }

    #[inline(always)]
    fn finish(&mut self, code: &Code, entry: Entry, inputs: &Inputs<'_>, host: &mut dyn Host) -> Result<(), Fault> {
        self.machine.begin(code.functions.get(entry.0 as usize).or_ill_typed()?, Budget::RULE, 0)?;
        match self.machine.execute(code, inputs, host)? {
            Exit::Returned => Ok(()),
            Exit::Act { .. } => Err(FaultKind::IllTyped.into()),
        }
    }

    /// Gives the fault its place, and lets go of whatever the run held.
    #[cold]
    fn located(&mut self, program: &Program, fault: Fault) -> Fault {
        std::mem::take(&mut self.machine).locate(program, fault)
    }
}
