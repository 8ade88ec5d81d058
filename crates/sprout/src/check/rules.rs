//! The value layer: facts, handlers, values and limits.

use smallvec::SmallVec;

use super::Checker;
use super::body::{Binding, Body, Layer};
use crate::library::{forms, overloads};
use crate::source::Span;
use crate::syntax::ast::{Demand, Expr, Name, Rule, Selector, Subject, Typed};
use crate::vm::RESULT_INPUT;
use crate::{Bound, Entry, Fact, Gate, Handler, Inputs, Limit, NoHost, Param, Tool, Type, Unmet, ValueRule, Vm, ir};

/// What a rule is tried on.
enum Target {
    /// Each tool, with the slot of each of the rule's parameters.
    Tools(Vec<(usize, SmallVec<u8, 16>)>),
    /// The model's replies for a value, and its requests for a limit.
    Model,
}

impl<'a> Checker<'a> {
    pub(super) fn declare_fact(&mut self, Typed { name, ty }: &'a Typed<'a>) {
        let fact = Fact { name: name.text.to_string(), ty: self.ty(ty), initial: crate::Value::Nil };
        if self.program.scope.facts.insert(fact.name.clone(), self.program.facts.len()).is_some() {
            self.duplicate(name.span, &name.text);
        }
        self.program.facts.push(fact);
    }

    pub(super) fn define_fact(&mut self, binding: &'a Typed<'a>, initial: &'a Expr<'a>) {
        let id = self.program.scope.facts[&*binding.name.text];
        self.body = Body::new(Layer::Function);
        let initial = self.check(initial, &self.program.facts[id].ty.clone());
        match initial.as_constant() {
            Some(value) => self.program.facts[id].initial = value.clone(),
            None => {
                let entry = self.entry(initial);
                self.initials.push((id, entry));
            }
        }
    }

    pub(super) fn compute_initials(&mut self) {
        for (id, entry) in std::mem::take(&mut self.initials) {
            let code = &self.program.code;
            match Vm::new().evaluate(code, entry, &Inputs::default(), &mut NoHost) {
                Ok(value) => self.program.facts[id].initial = value,
                Err(fault) => {
                    let span = code.spans[code.functions[entry.0 as usize].start as usize];
                    self.refuse(span, Gate::Fault, "initial", format!("a fact's first value faults: {fault}"));
                }
            }
        }
    }

    pub(super) fn define_failure(&mut self, params: &'a [Typed<'a>], body: &'a Expr<'a>, span: Span) {
        self.body = Body::new(Layer::Rule);
        self.single_input(params, &Type::Str, "`failure` takes `(text: str)`");
        let body = self.check(body, &Type::Bool);
        let entry = self.entry(body);
        if self.program.failure.replace(entry).is_some() {
            self.duplicate(span, "failure");
        }
    }

    pub(super) fn define_handler(&mut self, on_result: bool, subject: &'a Subject<'a>, body: &'a Expr<'a>, span: Span) {
        self.body = Body::new(Layer::Handler);
        let (tools, result) = self.bind_tools(subject, on_result);
        let body = ir::Expr::sequence(vec![self.discard(body), ir::Expr::nil(span)], span);
        let (at, writes) = (self.program.files.place(span), self.body.writes.iter().copied().collect());
        let handler = Handler { at, body: self.entry(body), result, writes, fingerprint: String::new() };
        self.attach(tools, self.program.handlers.len(), |tool| {
            if on_result { &mut tool.on_result } else { &mut tool.on_allow }
        });
        self.program.handlers.push(handler);
    }

    pub(super) fn define_rule(&mut self, rule: &'a Rule<'a>, span: Span) {
        self.body = Body::new(Layer::Rule);
        let (name, at, otherwise) = (rule.name.text.to_string(), self.program.files.place(span), rule.otherwise);
        let (target, fingerprint) = (self.target(rule), String::new());
        let message = self.part(&rule.message, &Type::Str);
        match &rule.demand {
            Demand::Value(condition) => {
                let (index, condition) = (self.program.values.len(), self.part(condition, &Type::Bool));
                let needs = rule.needs.iter().filter_map(|needed| self.needed(needed)).collect();
                match target {
                    Target::Tools(tools) => self.attach(tools, index, |tool| &mut tool.values),
                    Target::Model => self.program.reply_values.push(index),
                }
                self.program.scope.values.insert(name.clone(), index);
                self.program.values.push(ValueRule { name, at, otherwise, needs, condition, message, fingerprint });
            }
            Demand::Limit { amount, cap, key, window } => {
                if name == "destruction" {
                    self.refuse(rule.name.span, Gate::Name, "duplicate", "`destruction` is a built-in limit");
                }
                let (index, amount, cap) = (self.program.limits.len(), self.amount(amount), self.amount(cap));
                let key = key.iter().map(|key| self.infer(key, None)).collect();
                let key = self.entry(super::literals::text_of(key, span));
                match target {
                    Target::Tools(tools) => self.attach(tools, index, |tool| &mut tool.limits),
                    Target::Model => self.program.model_limits.push(index),
                }
                let window = *window;
                self.program.limits.push(Limit { name, at, otherwise, window, amount, cap, key, message, fingerprint });
            }
        }
    }

    fn part(&mut self, expr: &'a Expr<'a>, ty: &Type) -> Entry {
        let body = self.check(expr, ty);
        self.entry(body)
    }

    /// A budget counts in `dec`, and also takes a count such as `tokens`.
    fn amount(&mut self, expr: &'a Expr<'a>) -> Entry {
        let amount = self.infer(expr, Some(&Type::Dec));
        let body = match overloads("to-dec") {
            Some([to_dec]) if amount.ty == Type::Int => {
                forms::call(to_dec.built_in, vec![amount], Type::Dec, expr.span)
            }
            _ => self.fit(amount, &Type::Dec),
        };
        self.entry(body)
    }

    fn needed(&mut self, name: &Name<'_>) -> Option<usize> {
        let found = self.program.scope.values.get(&*name.text).copied();
        self.uses.extend(found.map(|_| (crate::DefinitionKind::Value, name.text.to_string())));
        if found.is_none() {
            let mut unmet = self.unknown("value", &name.text, self.program.scope.values.keys().map(String::as_str));
            unmet.help.get_or_insert_with(|| "a value can need only those above it".to_owned());
            self.report(name.span, unmet);
        }
        found
    }

    fn target(&mut self, rule: &'a Rule<'a>) -> Target {
        let (word, ty, form) = match rule.demand {
            Demand::Value(_) => ("reply", Type::Str, "`on reply` takes `(text: str)`"),
            Demand::Limit { .. } => ("model", Type::Int, "`on model` takes `(tokens: int)`"),
        };
        let subject = &rule.subject;
        if !matches!(&subject.selectors[..], [Selector::Named(name)] if self.program.files.text(name.span) == word) {
            return Target::Tools(self.bind_tools(subject, false).0);
        }
        if self.program.scope.tools.contains_key(word) && subject.params.is_empty() {
            let unmet = Unmet::new(Gate::Name, "ambiguous", format!("`{word}` is also the name of a tool"));
            self.report(subject.span, unmet.help(format!("write `on \"{word}\"` for the tool; {form}")));
        }
        self.single_input(&subject.params, &ty, form);
        Target::Model
    }

    fn single_input(&mut self, params: &'a [Typed<'a>], ty: &Type, form: &str) {
        for (at, (written, param)) in params.iter().zip(self.params(params)).enumerate() {
            if at > 0 || !param.ty.agrees(ty) {
                self.report(written.ty.span, Unmet::new(Gate::Type, "parameter", form).mismatch(ty, &param.ty));
            }
            self.name_local(&written.name.text, Binding::Input(0, param.ty), written.name.span);
        }
    }

    /// Compares the parameters with each tool's declaration. Gives with the slots the type of `result`, if it is read.
    pub(super) fn bind_tools(
        &mut self,
        subject: &'a Subject<'a>,
        has_result: bool,
    ) -> (Vec<(usize, SmallVec<u8, 16>)>, Option<Type>) {
        self.body.judges_calls = true;
        let (params, mut selected) = (self.params(&subject.params), self.select(&subject.selectors));
        let is_result = |param: &Param| has_result && param.name == "result";
        // A polarity or `*` takes in Seamgate's own tools only as far as they have the arguments.
        let is_named = |tool: &Tool| {
            subject.selectors.iter().any(|it| matches!(it, Selector::Named(name) if name.text == tool.name))
        };
        let suits = |tool: &Tool, param: &Param| {
            if is_result(param) { result_problem(tool, param) } else { param_problem(tool, param) }.is_none()
        };
        selected.retain(|index| {
            let tool = &self.program.tools[*index];
            !tool.hosted || is_named(tool) || params.iter().all(|param| suits(tool, param))
        });
        let (mut inputs, mut result) = (Vec::new(), None);
        for (written, param) in subject.params.iter().zip(params) {
            let mut tools = selected.iter().map(|index| &self.program.tools[*index]);
            let is_nowhere = !selected.is_empty() && tools.clone().all(|tool| tool.slot(&param.name).is_none());
            let (input, problem) = if is_result(&param) {
                result = Some(param.ty.clone());
                (RESULT_INPUT, tools.find_map(|tool| result_problem(tool, &param)))
            } else {
                inputs.push(&*written.name.text);
                let problem =
                    |tool| if is_nowhere { Some(undeclared(tool, &param)) } else { param_problem(tool, &param) };
                (inputs.len() - 1, tools.find_map(problem))
            };
            if let Some(problem) = problem {
                self.report(written.name.span.to(written.ty.span), problem);
            }
            self.name_local(&written.name.text, Binding::Input(input, param.ty), written.name.span);
        }
        let slots =
            |tool: &Tool| inputs.iter().map(|name| tool.slot(name).unwrap_or(tool.params.len()) as u8).collect();
        (selected.into_iter().map(|index| (index, slots(&self.program.tools[index]))).collect(), result)
    }

    pub(super) fn attach(
        &mut self,
        tools: Vec<(usize, SmallVec<u8, 16>)>,
        index: usize,
        list: impl Fn(&mut Tool) -> &mut Vec<Bound>,
    ) {
        for (tool, slots) in tools {
            let tool = &mut self.program.tools[tool];
            tool.keeps_text |= self.body.reads_arguments;
            list(tool).push(Bound { index, slots });
        }
    }
}

fn param_problem(tool: &Tool, param: &Param) -> Option<Unmet> {
    match tool.slot(&param.name).map(|slot| &tool.params[slot].ty) {
        Some(declared) if declared.fits(&param.ty) => None,
        Some(declared) => {
            let message = format!("`{}` declares `{}: {declared}`", tool.name, param.name);
            Some(Unmet::new(Gate::Type, "parameter", message).mismatch(declared, &param.ty))
        }
        // An open tool may be given the argument, and the rule would not see it.
        None if param.ty.is_optional() && !tool.open => None,
        None => Some(undeclared(tool, param)),
    }
}

fn undeclared(tool: &Tool, param: &Param) -> Unmet {
    let unmet = Unmet::new(Gate::Name, "parameter", format!("`{}` declares no argument `{}`", tool.name, param.name));
    let unmet = unmet.help(format!("add it to the tool's declaration, or read `arguments.{}`", param.name));
    unmet.suggest(&param.name, tool.params.iter().map(|declared| declared.name.as_str()))
}

/// Any result can be read as its text or as `json`, and a `json` one as any type.
fn result_problem(tool: &Tool, param: &Param) -> Option<Unmet> {
    let suits =
        matches!(param.ty, Type::Str | Type::Json) || tool.returns == Type::Json || tool.returns.fits(&param.ty);
    let message = || format!("`{}` is declared to give {}", tool.name, tool.returns);
    (!suits).then(|| Unmet::new(Gate::Type, "parameter", message()).mismatch(&tool.returns, &param.ty))
}
