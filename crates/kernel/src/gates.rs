//! The gates, in order: stop, declared, arguments, values, limits, regulation, loop. They read state and change none.

use crate::budget::Budget;
use crate::decision::{Mode, Subject};
use crate::reader::{Occasion, Reader};
use crate::rows::Halt;
use crate::schema::{Offer, Proposal};
use crate::step::Step;
use crate::verdict::{Ruling, Saw, shorten};
use rust_decimal::Decimal;
use sprout::{
    Arguments, Bound, Entry, Fault, Gate, Inputs, Limit, Otherwise, Place, Program, Tool, Unmet, Value, Vm, Window,
};

const NAME_BYTES: usize = 128;

/// One proposal before the gates.
#[derive(Clone, Copy)]
pub(crate) struct Case<'c> {
    pub(crate) subject: Subject,
    pub(crate) mode: Mode,
    pub(crate) proposal: &'c Proposal,
    pub(crate) occasion: Occasion<'c>,
    /// Holds that a person has approved, by rule.
    pub(crate) waived: &'c [String],
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) ruling: Ruling,
    pub(crate) unmet: Vec<Unmet>,
    pub(crate) saw: Vec<Saw>,
    /// What letting the call out would cost.
    pub(crate) costs: Vec<(Budget, Decimal)>,
    pub(crate) ticket: Option<String>,
    pub(crate) chance: Option<f64>,
}

impl Findings {
    pub(crate) fn refusing(unmet: Vec<Unmet>) -> Self {
        Self { ruling: Ruling::Refuse, unmet, ..Self::default() }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.unmet.iter().any(|unmet| unmet.gate == Gate::Stop)
    }

    fn add(&mut self, rule: Rule<'_>, message: Result<Value, Fault>, saw: Vec<Saw>) {
        let (ruling, gate, message) = match (message, rule.otherwise) {
            (Ok(message), Otherwise::Hold) => (Ruling::Hold, rule.gate, message.to_string()),
            (Ok(message), Otherwise::Refuse) => (Ruling::Refuse, rule.gate, message.to_string()),
            (Err(fault), _) => (Ruling::Refuse, Gate::Fault, format!("The rule could not be checked: {fault}")),
        };
        self.ruling = self.ruling.max(ruling);
        self.unmet.push(Unmet::new(gate, rule.name, message).at(rule.at.clone()));
        self.saw.extend(saw);
    }
}

/// What values and limits have in common.
#[derive(Clone, Copy)]
struct Rule<'p> {
    gate: Gate,
    name: &'p str,
    at: &'p Place,
    otherwise: Otherwise,
}

impl Case<'_> {
    fn waives(&self, rule: Rule<'_>) -> bool {
        rule.otherwise == Otherwise::Hold && self.waived.iter().any(|name| name == rule.name)
    }
}

/// What one call asks of a limit.
pub(crate) struct Claim {
    pub(crate) amount: Decimal,
    pub(crate) cap: Decimal,
    pub(crate) key: String,
}

pub(crate) fn claim(
    vm: &mut Vm,
    reader: &mut Reader<'_, '_>,
    program: &Program,
    limit: &Limit,
    inputs: Inputs<'_>,
) -> Result<Claim, Fault> {
    let mut run = |entry: Entry| vm.run(program, entry, inputs, reader);
    let number = |value: Value| value.as_dec().ok_or_else(|| Fault::host(format!("{value} is not a number")));
    let amount = number(run(limit.amount)?)?;
    if amount < Decimal::ZERO {
        return Err(Fault::host(format!("the amount {amount} is negative")));
    }
    Ok(Claim { amount, cap: number(run(limit.cap)?)?, key: run(limit.key)?.to_string() })
}

fn bound<'i>(rules: &'i [Bound], arguments: &'i Arguments) -> impl Iterator<Item = (usize, Inputs<'i>)> {
    rules.iter().map(move |bound| (bound.index, Inputs::call(bound, arguments)))
}

fn given<'i>(rules: &'i [usize], values: &'i [Value]) -> impl Iterator<Item = (usize, Inputs<'i>)> {
    rules.iter().map(move |&index| (index, Inputs::values(values)))
}

fn check_arguments(tool: &Tool, Proposal { call, offer }: &Proposal) -> (Option<Arguments>, Vec<Unmet>) {
    match (tool.arguments(&call.arguments), offer) {
        (Err(unmet), _) => (None, unmet),
        (Ok(arguments), Offer::Unknown) => (Some(arguments), Vec::new()),
        (Ok(arguments), Offer::Schema(schema)) => (Some(arguments), schema.check(tool, call)),
        (Ok(arguments), Offer::Absent) => (Some(arguments), vec![undeclared(&call.tool, "The request offers")]),
    }
}

fn undeclared(tool: &str, whose: &str) -> Unmet {
    Unmet::new(Gate::Declared, "declared", format!("{whose} no tool named `{}`", shorten(tool.to_owned(), NAME_BYTES)))
}

impl Step<'_> {
    pub(crate) fn try_gates(&mut self, case: Case<'_>) -> Result<Findings, Halt> {
        let call = &case.proposal.call;
        let tool = (case.subject == Subject::Call).then_some(call.tool.as_str());
        if case.mode != Mode::Recorded
            && let Some(stop) = self.stopped(tool)?
        {
            return Ok(Findings::refusing(vec![stop]));
        }
        let program = self.rules.program();
        let mut found = Findings::default();
        match case.subject {
            Subject::Call => {
                found = self.try_call(case)?;
                self.regulate(case, &mut found)?;
            }
            Subject::Reply => {
                self.try_values(case, given(program.reply_values(), &[Value::text(&call.arguments)]), &mut found)?
            }
            Subject::Model => self.try_limits(case, given(program.model_limits(), &[Value::Int(0)]), &mut found)?,
        }
        if found.ruling != Ruling::Refuse
            && case.subject != Subject::Reply
            && let Some(unmet) = self.looping(tool.and(Some(call)))?
        {
            found.ruling = Ruling::Refuse;
            found.unmet.push(unmet);
        }
        Ok(found)
    }

    fn try_call(&mut self, case: Case<'_>) -> Result<Findings, Halt> {
        let name = &case.proposal.call.tool;
        // Only a program's own code can call what Seamgate hosts.
        let Some(tool) = self.rules.program().tool(name).filter(|tool| !tool.hosted || self.enacted.is_some()) else {
            return Ok(Findings::refusing(vec![undeclared(name, "The rules declare")]));
        };
        let (arguments, unmet) = check_arguments(tool, case.proposal);
        let Some(arguments) = arguments else { return Ok(Findings::refusing(unmet)) };
        let mut found = if unmet.is_empty() { Findings::default() } else { Findings::refusing(unmet) };
        if found.ruling == Ruling::Allow {
            self.try_values(case, bound(&tool.values, &arguments), &mut found)?;
        }
        self.try_effect_gates(&case.proposal.call, tool, &mut found)?;
        if found.ruling != Ruling::Refuse {
            self.try_limits(case, bound(&tool.limits, &arguments), &mut found)?;
        } else if case.mode != Mode::Enforce {
            // The call runs anyway, so it is charged, but its limits were not what refused it.
            let mut unreported = Findings::default();
            self.try_limits(case, bound(&tool.limits, &arguments), &mut unreported)?;
            found.costs = unreported.costs;
        }
        Ok(found)
    }

    fn try_values<'i>(
        &mut self,
        case: Case<'_>,
        values: impl Iterator<Item = (usize, Inputs<'i>)>,
        found: &mut Findings,
    ) -> Result<(), Halt> {
        let program = self.rules.program();
        self.evaluate(case.occasion, |vm, reader| {
            let mut not_met: Vec<usize> = Vec::new();
            for (index, inputs) in values {
                let value = &program.values()[index];
                if !not_met.is_empty() && value.needs.iter().any(|need| not_met.contains(need)) {
                    not_met.push(index);
                    continue;
                }
                let outcome = vm.test(program, value.condition, inputs, reader);
                if matches!(outcome, Ok(true)) {
                    continue;
                }
                let rule = Rule { gate: Gate::Value, name: &value.name, at: &value.at, otherwise: value.otherwise };
                if outcome.is_ok() && case.waives(rule) {
                    continue;
                }
                not_met.push(index);
                let saw = reader.watch(rule.name, |reader| drop(vm.test(program, value.condition, inputs, reader)));
                found.add(rule, outcome.and_then(|_| vm.run(program, value.message, inputs, reader)), saw);
            }
        })
    }

    fn try_limits<'i>(
        &mut self,
        case: Case<'_>,
        limits: impl Iterator<Item = (usize, Inputs<'i>)>,
        found: &mut Findings,
    ) -> Result<(), Halt> {
        let program = self.rules.program();
        for (index, inputs) in limits {
            let limit = &program.limits()[index];
            let rule = Rule { gate: Gate::Limit, name: &limit.name, at: &limit.at, otherwise: limit.otherwise };
            let figures = match self.evaluate(case.occasion, |vm, reader| claim(vm, reader, program, limit, inputs))? {
                Ok(_) if limit.window == Window::Conversation && self.rows.base.was_erased() => {
                    Err(Fault::host("this conversation was erased, and with it the count of what was spent"))
                }
                Ok(Claim { amount, cap, key }) => {
                    let counter = self.counter(rule.name);
                    let budget = Budget::open(&mut self.rows, &counter, limit.window, &key, self.now)?;
                    let spent = budget.spent();
                    found.costs.push((budget, amount));
                    // A model request's tokens are not known yet, so it needs some room, however little.
                    let exhausted = case.subject == Subject::Model && spent >= cap;
                    if case.waives(rule) || (!exhausted && spent.checked_add(amount).is_some_and(|total| total <= cap))
                    {
                        continue;
                    }
                    Ok([
                        ("amount", amount.to_string()),
                        ("spent", spent.to_string()),
                        ("cap", cap.to_string()),
                        ("key", key),
                    ])
                }
                Err(fault) => Err(fault),
            };
            self.evaluate(case.occasion, |vm, reader| {
                let mut saw = reader.watch(rule.name, |reader| drop(claim(vm, reader, program, limit, inputs)));
                let message = figures.and_then(|figures| {
                    saw.extend(figures.map(|(name, value)| Saw {
                        rule: rule.name.to_owned(),
                        name: name.to_owned(),
                        value: Some(value),
                        from: None,
                    }));
                    vm.run(program, limit.message, inputs, reader)
                });
                found.add(rule, message, saw);
            })?;
        }
        Ok(())
    }
}
