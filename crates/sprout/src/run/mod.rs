//! Policy code in motion. A run stops at whatever it needs from outside, and goes on when it is answered.
//!
//! The same answers always give the same requests, so a host resumes a run by replaying them.

mod actions;
mod enact;
mod request;

use std::sync::Arc;

pub use request::{Answer, Deferral, Effect, Progress, Question, Request, Task, Wants};

use crate::bytecode::Site;
use crate::program::Script;
use crate::vm::{BYTES_PER_FUEL, Exit, Machine, Position};
use crate::{Budget, Definition, Entry, Fault, FaultKind, Gate, Inputs, NoHost, Polarity, Program, Type, Unmet, Value};
use enact::{Checked, Enacting};

pub struct Run {
    program: Arc<Program>,
    machine: Machine,
    /// The type of the run's own value.
    returns: Type,
    state: State,
    /// The effects queued so far, and how many sequences have yet to close.
    batch: Vec<Effect>,
    open_batches: usize,
    /// The `try`s and `enact`s under way, innermost last.
    guards: Vec<Guard>,
    /// For a run that enacted code began, the most that it may do.
    ceiling: Option<Polarity>,
    has_checkpoint: bool,
}

enum State {
    Ready,
    /// It begins by enacting this.
    Plan(String),
    /// The answer goes into this register.
    Waiting(u8, Arc<Site>),
    Installing(u8, Box<Checked>),
    Ended(Progress),
}

/// Where a refusal goes on from.
struct Guard {
    position: Position,
    into: u8,
    enacting: Option<Enacting>,
}

/// What an action leads to.
enum Next {
    Go,
    Ask(Request),
    End(Progress),
}

impl Run {
    fn new(program: Arc<Program>, budget: Budget) -> Self {
        let mut machine = Machine::default();
        machine.prepare(budget, program.scope.globals.len());
        let (batch, guards, state) = (Vec::new(), Vec::new(), State::Ended(Progress::Done("null".to_owned())));
        Self {
            program,
            machine,
            returns: Type::Nil,
            state,
            batch,
            open_batches: 0,
            guards,
            ceiling: None,
            has_checkpoint: false,
        }
    }

    /// One run of the program's top level.
    pub fn cycle(program: Arc<Program>, budget: Budget) -> Self {
        let mut run = Self::new(program, budget);
        if let Some(script) = run.program.top_level.clone() {
            run.begin(script);
        }
        run
    }

    /// Runs code as `enact` would, and ends with its value or its refusal.
    pub fn enact(program: Arc<Program>, code: &str, ceiling: Polarity, budget: Budget) -> Self {
        Self { state: State::Plan(code.to_owned()), ceiling: Some(ceiling), ..Self::new(program, budget) }
    }

    /// Runs one verb. Top-level names are not bound.
    pub fn task(program: Arc<Program>, task: &Task, budget: Budget) -> Result<Self, Vec<Unmet>> {
        let wrong = |gate, message| vec![Unmet::new(gate, "task", message)];
        let verb = program.scope.callables.get(&task.verb).filter(|verb| verb.polarity.is_some()).cloned();
        let verb = verb.ok_or_else(|| wrong(Gate::Name, format!("there is no verb `{}`", task.verb)))?;
        let fields = verb.params.iter().map(|param| &param.ty);
        let given: Vec<&serde_json::value::RawValue> = serde_json::from_str(&task.arguments).unwrap_or_default();
        let decoded =
            fields.zip(&given).map(|(ty, text)| Some((Value::decode(ty, text.get()).ok()?, ty.scalar().is_some())));
        let arguments = decoded.collect::<Option<Vec<_>>>().filter(|_| given.len() == verb.params.len());
        let arguments =
            arguments.ok_or_else(|| wrong(Gate::Type, format!("these are not the arguments of `{}`", task.verb)))?;
        let mut run = Self { ceiling: verb.polarity.filter(|_| task.enacted), ..Self::new(program, budget) };
        // Whoever packed an enacted destructive task had passed the checkpoint gate.
        run.has_checkpoint = run.ceiling == Some(Polarity::Destructive);
        run.begin(Script { entry: Entry(verb.slot), ty: verb.returns.clone() });
        run.machine.pass(arguments.into_iter());
        Ok(run)
    }

    fn begin(&mut self, Script { entry, ty }: Script) {
        let (function, budget) = (&self.program.code.functions[entry.0 as usize], self.machine.registers.meter);
        self.returns = ty;
        self.state = match self.machine.begin(function, budget, self.program.scope.globals.len()) {
            Ok(()) => State::Ready,
            Err(fault) => State::Ended(Progress::Refused(fault.into_unmet())),
        };
    }

    /// With whatever it has enacted so far.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// What it may still use.
    pub fn budget(&self) -> Budget {
        self.machine.registers.meter
    }

    /// Takes these as the agent's own definitions from here on. Frames under way finish their old code.
    pub fn reinstall(&mut self, definitions: &[Definition]) {
        self.program = Arc::new(self.program.relaid(definitions));
    }

    pub fn start(&mut self) -> Progress {
        self.resume(Answer::Done)
    }

    pub fn resume(&mut self, answer: Answer) -> Progress {
        let mut next = match (std::mem::replace(&mut self.state, State::Ready), answer) {
            (State::Ended(progress), _) => Ok(Next::End(progress)),
            (State::Ready, _) => Ok(Next::Go),
            (State::Plan(code), _) => self.plan(&code),
            (State::Installing(into, _), Answer::Refused(unmet)) => self.not_enacted(into, unmet),
            (State::Installing(into, checked), _) => self.installed(into, *checked),
            (State::Waiting(..), Answer::Refused(unmet)) => Err(FaultKind::Refused(unmet).into()),
            (State::Waiting(into, site), answer) => self.answered(&site, answer).map(|value| self.give(into, value)),
        };
        loop {
            next = match next {
                Ok(Next::Go) => self.advance(),
                Ok(Next::Ask(request)) => return Progress::Asks(request),
                Ok(Next::End(progress)) => {
                    self.state = State::Ended(progress.clone());
                    return progress;
                }
                Err(fault) => Ok(self.refuse(fault)),
            };
        }
    }

    fn advance(&mut self) -> Result<Next, Fault> {
        match self.machine.execute(&self.program.code, &Inputs::default(), &mut NoHost)? {
            Exit::Act { into, site } => self.act(into, self.program.code.sites[site as usize].clone()),
            Exit::Returned => match self.guards.last().and_then(|guard| guard.enacting.as_ref()) {
                Some(enacting) => {
                    let returns = enacting.returns.clone();
                    let value = self.returned(&returns)?;
                    let value = crate::json::to_json_value(&value, &returns).map_err(Fault::invalid)?;
                    Ok(self.leave_guard(value))
                }
                None => Ok(Next::End(Progress::Done(self.returned(&self.returns.clone())?.to_json(&self.returns)))),
            },
        }
    }

    fn returned(&mut self, ty: &Type) -> Result<Value, Fault> {
        let value = self.machine.result(ty.scalar());
        self.machine.registers.meter.write_out(&value, ty).map(|()| value)
    }

    fn give(&mut self, into: u8, value: Value) -> Next {
        self.machine.registers.set(into, value);
        Next::Go
    }

    /// The refusal that a fault amounts to. Code may go on after it, so work that it left unpaid is charged here.
    fn settled(&mut self, fault: Fault) -> Vec<Unmet> {
        let fault = self.machine.locate(&self.program, fault);
        let meter = &mut self.machine.registers.meter;
        let unpaid = match fault.kind() {
            FaultKind::Fuel => meter.fuel,
            FaultKind::Memory => meter.memory / BYTES_PER_FUEL as i64,
            // Finding its column reads the line.
            _ => fault.place().map_or(0, |place| i64::from(place.column) / BYTES_PER_FUEL as i64),
        };
        meter.fuel = (meter.fuel - unpaid).max(0);
        fault.into_unmet()
    }

    /// Ends the innermost `try` or `enact`, or else the run. Nothing that was still queued fires.
    fn refuse(&mut self, fault: Fault) -> Next {
        let unmet = self.settled(fault);
        (self.batch, self.open_batches) = (Vec::new(), 0);
        if self.guards.is_empty() {
            Next::End(Progress::Refused(unmet))
        } else {
            self.leave_guard(Value::refused(unmet))
        }
    }

    fn leave_guard(&mut self, outcome: Value) -> Next {
        let Some(Guard { position, into, enacting }) = self.guards.pop() else { return Next::Go };
        self.machine.unwind(position);
        if let Some(enacting) = enacting {
            self.end_enacting(enacting);
        }
        self.give(into, outcome)
    }
}

fn refusal(gate: Gate, rule: &str, message: impl Into<String>, at: crate::Place) -> Fault {
    FaultKind::Refused(vec![Unmet::new(gate, rule, message).at(at)]).into()
}
