//! `enact`: code is checked and compiled into a copy of the program, and run above the frame that enacted it.

use std::sync::Arc;

use super::{Guard, Next, Progress, Request, Run, State, refusal};
use crate::library::patterns::pay_to_compile;
use crate::program::Script;
use crate::{Budget, Definition, Fault, FaultKind, Gate, Polarity, Program, Type, Unmet, Value, check};

const MAX_NESTING: usize = 16;
/// Checking a byte, or copying an instruction, takes about as long as this many instructions.
const FUEL_PER_BYTE: usize = 100;
const FUEL_PER_INSTRUCTION: usize = 20;
const FUEL_PER_DEFINITION: usize = 200;
/// The caller keeps this share of what it has left, so that it can act on a refusal for fuel or memory.
const RESERVED_SHARE: i64 = 16;

pub(super) struct Checked {
    program: Arc<Program>,
    definitions: Vec<Definition>,
    script: Option<Script>,
    /// The program that it was checked against.
    against: Arc<Program>,
}

pub(super) struct Enacting {
    pub(super) returns: Type,
    reserve: Budget,
    /// If the code defined nothing: the program with it, and the one to go back to.
    passing: Option<(Arc<Program>, Arc<Program>)>,
}

impl Run {
    pub(super) fn checked(&mut self, code: &str, ceiling: Polarity) -> Result<Checked, Fault> {
        let ceiling = self.enacted_ceiling()?.map_or(ceiling, |outer| outer.min(ceiling));
        let meter = &mut self.machine.registers.meter;
        meter.burn(
            code.len() * FUEL_PER_BYTE
                + self.program.code.ops.len() * FUEL_PER_INSTRUCTION
                + self.program.scope.definitions.len() * FUEL_PER_DEFINITION,
        )?;
        meter.allocate(code.len() * size_of::<Value>())?;
        let mut program = Program::clone(&self.program);
        program.beneath.get_or_insert_with(|| self.program.clone());
        let checked = check::enacted(&mut program, &[code], ceiling);
        pay_to_compile(meter, program.code.pattern_weight - self.program.code.pattern_weight)?;
        match checked {
            Ok(check::Enacted { definitions, script }) => {
                Ok(Checked { program: Arc::new(program), definitions, script, against: self.program.clone() })
            }
            Err(problems) => Err(FaultKind::Refused(problems.into_iter().map(|(_, unmet)| unmet).collect()).into()),
        }
    }

    pub(super) fn plan(&mut self, text: &str) -> Result<Next, Fault> {
        let code = self.parsed(text)?;
        let checked = self.checked(&code, Polarity::Destructive)?;
        self.install(0, checked)
    }

    pub(super) fn enact_here(&mut self, into: u8, code: &str, ceiling: Polarity) -> Result<Next, Fault> {
        self.require_no_batch("`enact`")?;
        let reserve = self.set_aside();
        let checked = match self.guards.iter().filter(|guard| guard.enacting.is_some()).count() {
            MAX_NESTING.. => {
                Err(refusal(Gate::Fault, "depth", format!("`enact` may nest {MAX_NESTING} levels deep"), self.here()))
            }
            _ => self.checked(code, ceiling),
        };
        let checked = checked.map_err(|fault| self.settled(fault));
        self.take_back(reserve);
        match checked {
            Ok(checked) => self.install(into, checked),
            Err(unmet) => self.not_enacted(into, unmet),
        }
    }

    fn set_aside(&mut self) -> Budget {
        let meter = &mut self.machine.registers.meter;
        let reserve = Budget { fuel: meter.fuel / RESERVED_SHARE, memory: meter.memory / RESERVED_SHARE };
        (meter.fuel, meter.memory) = (meter.fuel - reserve.fuel, meter.memory - reserve.memory);
        reserve
    }

    fn take_back(&mut self, reserve: Budget) {
        let meter = &mut self.machine.registers.meter;
        (meter.fuel, meter.memory) = (meter.fuel + reserve.fuel, meter.memory + reserve.memory);
    }

    fn install(&mut self, into: u8, checked: Checked) -> Result<Next, Fault> {
        if checked.definitions.is_empty() {
            return self.installed(into, checked);
        }
        let request = Request::Install(checked.definitions.clone());
        self.state = State::Installing(into, Box::new(checked));
        Ok(Next::Ask(request))
    }

    pub(super) fn not_enacted(&mut self, into: u8, unmet: Vec<Unmet>) -> Result<Next, Fault> {
        if self.machine.has_begun() {
            Ok(self.give(into, Value::refused(unmet)))
        } else {
            Err(FaultKind::Refused(unmet).into())
        }
    }

    pub(super) fn installed(
        &mut self,
        into: u8,
        Checked { program, definitions, script, against }: Checked,
    ) -> Result<Next, Fault> {
        // The host may have reinstalled meanwhile. The script's instructions are only in its own program.
        let meanwhile = (!Arc::ptr_eq(&against, &self.program)).then(|| self.program.enacted_definitions());
        self.program = meanwhile.map_or(program.clone(), |definitions| Arc::new(program.relaid(&definitions)));
        let Some(script) = script else {
            return Ok(if self.machine.has_begun() {
                self.give(into, Value::Nil)
            } else {
                Next::End(Progress::Done("null".to_owned()))
            });
        };
        if !self.machine.has_begun() {
            self.begin(script);
            return Ok(match &self.state {
                State::Ended(progress) => Next::End(progress.clone()),
                _ => Next::Go,
            });
        }
        let reserve = self.set_aside();
        let enacting =
            Enacting { returns: script.ty, reserve, passing: definitions.is_empty().then_some((program, against)) };
        self.guards.push(Guard { position: self.machine.position(), into, enacting: Some(enacting) });
        self.machine.enter(&self.program.code.functions[script.entry.0 as usize]).map(|()| Next::Go)
    }

    pub(super) fn end_enacting(&mut self, Enacting { reserve, passing, .. }: Enacting) {
        self.take_back(reserve);
        if let Some((_, before)) = passing.filter(|(during, _)| Arc::ptr_eq(during, &self.program)) {
            self.program = before;
        }
    }
}
