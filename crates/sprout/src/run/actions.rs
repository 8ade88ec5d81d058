//! Each thing that policy code does outside the instruction loop.

use std::sync::Arc;

use super::{Answer, Deferral, Effect, Guard, Next, Question, Request, Run, State, Wants, refusal};
use crate::bytecode::{Action, Callee, Site};
use crate::code::{dedented, expanded, grammatical, unfenced};
use crate::fault::OrFault;
use crate::json::quote;
use crate::types::TASK;
use crate::{Decimal, Fault, FaultKind, Gate, Place, Polarity, Type, Unmet, Value};

const MAX_BATCH: usize = 1000;
/// Leaving the instruction loop takes about as long as this many instructions.
const ACTION_FUEL: usize = 100;

impl Run {
    pub(super) fn act(&mut self, into: u8, site: Arc<Site>) -> Result<Next, Fault> {
        let Callee::Action(action) = site.callee else { return Err(FaultKind::IllTyped.into()) };
        let given = self.machine.registers.take_all(&self.program.code, &site);
        let meter = &mut self.machine.registers.meter;
        meter.burn(ACTION_FUEL)?;
        given.iter().zip(&site.types).try_for_each(|(value, ty)| meter.write_out(value, ty))?;
        let text = |at: usize| given.get(at).and_then(Value::as_str);
        let request = match action {
            Action::OpenBatch => {
                self.open_batches += 1;
                return Ok(Next::Go);
            }
            Action::Effect { tool } => match self.effect(tool, &given, &site.types)? {
                read @ Effect { polarity: Polarity::Neutral, .. } => Request::Call(read),
                _ if self.batch.len() >= MAX_BATCH => {
                    return Err(refusal(
                        Gate::Limit,
                        "batch",
                        format!("a batch may hold {MAX_BATCH} effects"),
                        self.here(),
                    ));
                }
                effect => {
                    self.batch.push(effect);
                    return Ok(self.give(into, Value::Nil));
                }
            },
            Action::CloseBatch | Action::Defer => match self.close(action, &given)? {
                Some(request) => request,
                None => return self.answered(&site, Answer::Results(Vec::new())).map(|value| self.give(into, value)),
            },
            Action::BeginTry => {
                self.require_no_batch("`try`")?;
                self.guards.push(Guard { position: self.machine.position(), into, enacting: None });
                self.machine.skip();
                return Ok(Next::Go);
            }
            Action::EndTry => {
                self.guards.pop();
                return Ok(Next::Go);
            }
            Action::Enact { ceiling } => return self.enact_here(into, text(0).or_ill_typed()?, ceiling),
            Action::Checkpoint => Request::Checkpoint(text(0).map(str::to_owned)),
            Action::Now => Request::Now,
            Action::Ask { .. } => {
                Request::Ask(Question { prompt: text(0).or_ill_typed()?.to_owned(), wants: wants(&site.returns) })
            }
            Action::Task => {
                let arguments: Vec<String> =
                    given.iter().zip(&site.types).skip(1).map(|(value, ty)| value.to_json(ty)).collect();
                let fields = [
                    given[0].clone(),
                    format!("[{}]", arguments.join(",")).into(),
                    self.enacted_ceiling()?.is_some().into(),
                ];
                return Ok(self.give(into, Value::record(fields)));
            }
            Action::Quote => {
                let code = expanded(&self.program, text(0).or_ill_typed()?, meter)?;
                return Ok(self.give(into, code.into()));
            }
            Action::Parse => {
                let code = self.parsed(text(0).or_ill_typed()?)?;
                let code = if site.returns == Type::Code {
                    code.into()
                } else {
                    grammatical(code, &mut self.machine.registers.meter)?
                };
                return Ok(self.give(into, code));
            }
        };
        self.state = State::Waiting(into, site);
        Ok(Next::Ask(request))
    }

    pub(super) fn parsed(&mut self, answer: &str) -> Result<String, Fault> {
        expanded(&self.program, &dedented(unfenced(answer)), &mut self.machine.registers.meter)
    }

    pub(super) fn here(&self) -> Place {
        self.program.place_of(self.machine.trace().next().unwrap_or(0))
    }

    /// The checker sees only one body, and a verb may be called inside another's batch.
    pub(super) fn require_no_batch(&self, what: &str) -> Result<(), Fault> {
        match self.open_batches {
            0 => Ok(()),
            _ => Err(refusal(
                Gate::Polarity,
                "open-batch",
                format!("{what} cannot stand inside an open batch"),
                self.here(),
            )),
        }
    }

    /// The most that the enacted frames under way may do, if there are any.
    pub(super) fn enacted_ceiling(&mut self) -> Result<Option<Polarity>, Fault> {
        if !self.machine.has_begun() {
            return Ok(self.ceiling);
        }
        let enacted = &self.program.code.enacted;
        let of_frame = |at: usize| {
            let (_, polarity) = enacted
                .get(enacted.partition_point(|(range, _)| range.end <= at))
                .filter(|(range, _)| range.contains(&at))?;
            Some(*polarity)
        };
        self.machine.registers.meter.burn(self.machine.trace().count())?;
        Ok(self.machine.trace().filter_map(of_frame).chain(self.ceiling).min())
    }

    fn effect(&mut self, tool: usize, given: &[Value], types: &[Type]) -> Result<Effect, Fault> {
        let (ceiling, mut members) = (self.enacted_ceiling()?, Vec::new());
        for (pair, ty) in given[1..]
            .chunks(2)
            .zip(types[1..].chunks(2))
            .filter(|(pair, ty)| !(pair[1].is_nil() && ty[1].is_optional()))
        {
            let value = match ceiling {
                Some(ceiling) if *ty[1].required() == *TASK => self.enacted_task(&pair[1], ceiling)?,
                _ => pair[1].clone(),
            };
            members.push(format!("{}:{}", quote(pair[0].as_str().or_ill_typed()?), value.to_json(&ty[1])));
        }
        let (polarity, arguments) = (self.program.tools[tool].polarity, format!("{{{}}}", members.join(",")));
        // A frame from before a restore may call a verb whose polarity has gone back up.
        self.check_ceiling(polarity, ceiling)?;
        let at = self.here();
        self.machine.registers.meter.scan(at.column as usize)?;
        Ok(Effect { tool: given[0].to_string(), arguments, polarity, enacted: ceiling.is_some(), at })
    }

    /// A task is data, so enacted code could build one that the checker never saw.
    fn enacted_task(&self, task: &Value, ceiling: Polarity) -> Result<Value, Fault> {
        let Some([name, arguments, _]) = task.as_record() else { return Err(FaultKind::IllTyped.into()) };
        let verb = name.as_str().or_ill_typed()?;
        let polarity = self.program.scope.callables.get(verb).and_then(|verb| verb.polarity).unwrap_or_default();
        if polarity == Polarity::Destructive && !self.has_checkpoint {
            return Err(refusal(
                Gate::Checkpoint,
                "missing",
                format!("`{verb}` is destructive, and no checkpoint came before it"),
                self.here(),
            ));
        }
        self.check_ceiling(polarity, Some(ceiling))?;
        Ok(Value::record([name.clone(), arguments.clone(), true.into()]))
    }

    fn check_ceiling(&self, polarity: Polarity, ceiling: Option<Polarity>) -> Result<(), Fault> {
        let Some(ceiling) = ceiling.filter(|ceiling| polarity > *ceiling) else { return Ok(()) };
        let unmet = Unmet::new(
            Gate::Polarity,
            "exceeds-verb",
            format!("this is `{polarity}`, but the code that runs it is `{ceiling}`"),
        );
        Err(FaultKind::Refused(vec![unmet.understated(ceiling, polarity).at(self.here())]).into())
    }

    /// Gives what the outermost batch asks, if this ends one that holds anything.
    fn close(&mut self, action: Action, clauses: &[Value]) -> Result<Option<Request>, Fault> {
        self.open_batches -= 1;
        if action == Action::Defer {
            self.require_no_batch("`defer`")?;
        }
        if self.open_batches > 0 || self.batch.is_empty() {
            return Ok(None);
        }
        let effects = std::mem::take(&mut self.batch);
        let [context, strength, threshold, expires] = clauses else { return Ok(Some(Request::Batch(effects))) };
        let (strength, threshold, expires) =
            (strength.as_dec().or_ill_typed()?, threshold.as_dec().or_ill_typed()?, expires.bits().or_ill_typed()?);
        if strength <= Decimal::ZERO || threshold <= Decimal::ZERO || expires <= 0 {
            return Err(Fault::invalid("a deferred batch's strength, threshold and lifetime must be above zero"));
        }
        Ok(Some(Request::Defer(Deferral {
            effects,
            context: context.as_str().map(str::to_owned),
            strength,
            threshold,
            expires,
        })))
    }

    pub(super) fn answered(&mut self, site: &Site, answer: Answer) -> Result<Value, Fault> {
        let ty = &site.returns;
        self.has_checkpoint |= matches!(site.callee, Callee::Action(Action::Checkpoint));
        match (&site.callee, answer) {
            _ if *ty == Type::Nil => Ok(Value::Nil),
            (Callee::Action(Action::Now), Answer::Time(now)) => Ok(Value::Time(now)),
            (Callee::Action(Action::Ask { .. }), Answer::Text(text)) => self.understood(&text, ty),
            (Callee::Action(Action::Effect { tool }), Answer::Text(text)) => {
                self.result(&text, ty, self.program.tools[*tool].hosted)
            }
            (Callee::Action(Action::CloseBatch), Answer::Results(texts))
                if *ty == Type::Json || *ty == Type::list(Type::Json) =>
            {
                let results =
                    texts.iter().map(|text| self.result(text, &Type::Json, false)).collect::<Result<Vec<_>, _>>()?;
                if *ty != Type::Json {
                    return Ok(Value::list(results));
                }
                crate::json::to_json_value(&Value::list(results), &Type::list(Type::Json)).map_err(Fault::invalid)
            }
            (Callee::Action(Action::CloseBatch), Answer::Results(texts)) => {
                self.result(texts.last().or_ill_typed()?, ty, false)
            }
            _ => Err(FaultKind::IllTyped.into()),
        }
    }

    /// A tool's `str` is its raw text, and so is a `json` that does not parse.
    fn result(&mut self, text: &str, ty: &Type, is_json: bool) -> Result<Value, Fault> {
        let meter = &mut self.machine.registers.meter;
        meter.allocate(text.len())?;
        let value = match ty {
            Type::Str if !is_json => Value::text(text),
            Type::Json => Value::decode_within(ty, text, meter)?.unwrap_or_else(|_| Value::text(text)),
            _ => Value::decode_within(ty, text, meter)?.map_err(|cause| {
                let unmet = Unmet::new(Gate::Type, "result", format!("this is not of the type {ty}: {cause}"));
                FaultKind::Refused(vec![unmet.mismatch(ty, crate::value::excerpt(text))])
            })?,
        };
        meter.weigh(&value).map(|_| value)
    }

    fn understood(&mut self, answer: &str, ty: &Type) -> Result<Value, Fault> {
        match ty {
            Type::Str => self.result(answer, ty, false),
            Type::Code => self.parsed(answer).map(Value::from),
            Type::Json => self.result(unfenced(answer), &Type::optional(Type::Json), true),
            _ => self.result(unfenced(answer), ty, true),
        }
    }

    /// Tries a model's answer to the open question, changing nothing. Code is checked as if it were enacted there.
    pub fn vet(&mut self, answer: &str) -> Result<(), Vec<Unmet>> {
        let State::Waiting(_, site) = &self.state else { return Ok(()) };
        let (site, budget) = (site.clone(), self.budget());
        let vetted = self.understood(answer, &site.returns).and_then(|value| {
            match (&site.callee, &site.returns, value.as_str()) {
                (Callee::Action(Action::Ask { ceiling }), Type::Code, Some(code)) => {
                    self.checked(code, *ceiling).map(drop)
                }
                _ => Ok(()),
            }
        });
        self.machine.registers.meter = budget;
        vetted.map_err(Fault::into_unmet)
    }
}

fn wants(ty: &Type) -> Wants {
    match ty {
        Type::Str | Type::Nil => Wants::Text,
        Type::Code => Wants::Code,
        _ => Wants::Value { schema: ty.schema().to_string() },
    }
}
