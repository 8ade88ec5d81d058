//! Effects and batches, and the gates on them: polarity and checkpoints.

use super::Checker;
use super::body::Layer;
use super::control::{action, is_close};
use super::literals::Member;
use crate::bytecode::{Action, Callee};
use crate::ir::{self, Node};
use crate::source::Span;
use crate::syntax::ast::{Defer, Expr, ExprKind};
use crate::types::TASK;
use crate::{Decimal, DefinitionKind, Gate, Param, Polarity, Type, Unmet, Value};

const DAY: i64 = 24 * 60 * 60 * 1000;

impl<'a> Checker<'a> {
    /// Gives the most that the body may do.
    pub(super) fn require_policy(&mut self, what: &str, span: Span) -> Polarity {
        if let Layer::Policy(ceiling) = self.body.layer {
            return ceiling;
        }
        let unmet =
            Unmet::new(Gate::Polarity, "impure", format!("{what} cannot stand in a function, a rule or a handler"));
        self.report(span, unmet.help("effects belong in a verb or at the top level"));
        Polarity::Neutral
    }

    fn require_no_batch(&mut self, what: &str, span: Span) -> Polarity {
        if self.body.in_batch || self.body.in_defer {
            let unmet = Unmet::new(Gate::Polarity, "open-batch", format!("{what} cannot stand inside an open batch"));
            self.report(span, unmet.help("move it out of the sequence that ends with `!`"));
        }
        self.require_policy(what, span)
    }

    fn exert(&mut self, polarity: Polarity, name: &str, span: Span) {
        self.require_policy(&format!("`{name}`"), span);
        if polarity > self.body.derived.0 {
            self.body.derived = (polarity, span);
        }
        let is_covered = self.body.checkpointed.is_some_and(|end| end <= span.end);
        if polarity == Polarity::Destructive && self.enacted.is_some() && !is_covered {
            let message =
                format!("`{name}` is destructive, so enacted code needs a `checkpoint` on every path before it");
            self.report(span, Unmet::new(Gate::Checkpoint, "missing", message).help("write `( checkpoint ; … ; ! )`"));
        }
    }

    pub(super) fn effect(
        &mut self,
        name: &str,
        arguments: &'a [Expr<'a>],
        hint: Option<&Type>,
        span: Span,
    ) -> ir::Expr {
        let tools = &self.program.scope.tools;
        let tool = if tools.contains_key(name) { name } else { name.strip_prefix("cap-").unwrap_or(name) };
        match (name, arguments) {
            _ if name.starts_with('#') => self.verb(name, arguments, span),
            _ if tools.contains_key(tool) => self.capability(tool, arguments, span),
            ("cap-now", []) => {
                self.require_policy("`cap-now`", span);
                action(Action::Now, Vec::new(), Type::Time, span)
            }
            ("cap-ask", _) => {
                let ceiling = self.require_policy("`cap-ask`", span);
                let prompt =
                    self.positional(name, &[Param { name: "prompt".to_owned(), ty: Type::Str }], arguments, span);
                let wanted = match hint {
                    Some(Type::Result(inner)) => Type::clone(inner),
                    _ => hint.cloned().unwrap_or(Type::Str),
                };
                action(Action::Ask { ceiling }, prompt, wanted, span)
            }
            ("cap-tool", [Expr { kind: ExprKind::Text(tool), .. }, rest @ ..]) => self.capability(tool, rest, span),
            _ => self.capability(tool, arguments, span),
        }
    }

    /// A verb closes its own batches. Called inside an open one, it adds to that.
    fn verb(&mut self, name: &str, arguments: &'a [Expr<'a>], span: Span) -> ir::Expr {
        let Some(verb) = self.program.scope.callables.get(name).cloned() else {
            return self
                .report(span, self.unknown("verb", name, self.program.scope.callables.keys().map(String::as_str)));
        };
        self.uses.insert((DefinitionKind::Verb, name.to_owned()));
        let call = self.apply(name, &verb, arguments, span);
        self.exert(verb.polarity.unwrap_or_default(), name, span);
        call
    }

    fn capability(&mut self, name: &str, arguments: &'a [Expr<'a>], span: Span) -> ir::Expr {
        let Some(index) = self.program.tool_index(name) else {
            let shown = |tool: &String| if tool.starts_with("cap-") { tool.clone() } else { format!("cap-{tool}") };
            let known: Vec<String> = self.program.scope.tools.keys().map(shown).collect();
            let known = known.iter().map(String::as_str).chain(["cap-ask", "cap-now"]);
            return self.report(span, self.unknown("capability", &format!("cap-{name}"), known));
        };
        let tool = &self.program.tools[index];
        let (params, open, polarity, returns) = (tool.params.clone(), tool.open, tool.polarity, tool.returns.clone());
        let given = match arguments {
            [Expr { kind: ExprKind::Braces(members), .. }] => self.named_arguments(members, &params, open, span),
            _ => {
                let needed = params.iter().rposition(|param| !param.ty.is_optional()).map_or(0, |last| last + 1);
                let params = &params[..arguments.len().clamp(needed, params.len())];
                params
                    .iter()
                    .map(|param| param.name.as_str())
                    .zip(self.positional(name, params, arguments, span))
                    .collect()
            }
        };
        self.exert(polarity, name, span);
        if polarity != Polarity::Neutral && !self.body.in_batch && matches!(self.body.layer, Layer::Policy(_)) {
            let unmet = Unmet::new(
                Gate::Polarity,
                "unclosed",
                format!("`{name}` only joins a batch, and no `!` closes one here"),
            );
            self.report(span, unmet.help("end its sequence with `!`: `( … ; ! )`"));
        }
        let text = |text: &str| ir::Expr::constant(Value::text(text), Type::Str, span);
        let operands =
            std::iter::once(text(name)).chain(given.into_iter().flat_map(|(name, value)| [text(name), value]));
        action(
            Action::Effect { tool: index },
            operands.collect(),
            if polarity == Polarity::Neutral { returns } else { Type::Nil },
            span,
        )
    }

    fn named_arguments(
        &mut self,
        members: &'a [Member<'a>],
        params: &[Param],
        open: bool,
        span: Span,
    ) -> Vec<(&'a str, ir::Expr)> {
        let mut given = Vec::new();
        for (name, at, value) in self.named_members(members) {
            let is_braces = matches!(value.kind, ExprKind::Braces(_) | ExprKind::None)
                || matches!(&value.kind, ExprKind::List(_) if super::expr::is_flexible(value));
            given.push((
                name,
                match params.iter().find(|param| param.name == name) {
                    Some(param) => self.check(value, &param.ty),
                    None if open => self.infer(value, is_braces.then_some(&Type::Json)),
                    None => {
                        self.report(at, self.unknown("argument", name, params.iter().map(|param| param.name.as_str())))
                    }
                },
            ));
        }
        for Param { name, ty } in
            params.iter().filter(|param| !param.ty.is_optional() && given.iter().all(|(name, _)| *name != param.name))
        {
            self.report(
                span,
                Unmet::new(Gate::Type, "missing", format!("the argument `{name}` is missing")).mismatch(ty, "missing"),
            );
        }
        given
    }

    pub(super) fn checkpoint(&mut self, name: Option<&'a Expr<'a>>, span: Span) -> ir::Expr {
        self.require_policy("`checkpoint`", span);
        let name = name.map(|name| self.check(name, &Type::Str));
        self.body.checkpointed.get_or_insert(span.end);
        action(Action::Checkpoint, name.into_iter().collect(), Type::Nil, span)
    }

    pub(super) fn enact(&mut self, code: &'a Expr<'a>, span: Span) -> ir::Expr {
        let ceiling = self.require_no_batch("`enact`", span);
        action(Action::Enact { ceiling }, vec![self.check(code, &Type::Code)], Type::result(Type::Json), span)
    }

    /// A verb's call, packed to be run later. It counts as the call itself would.
    pub(super) fn task(&mut self, call: &'a Expr<'a>, span: Span) -> ir::Expr {
        match &call.kind {
            ExprKind::Effect(name, arguments) if name.text.starts_with('#') => {
                let mut operands = self.verb(&name.text, arguments, call.span).operands;
                operands.insert(0, ir::Expr::constant(Value::text(&name.text), Type::Str, span));
                action(Action::Task, operands, TASK.clone(), span)
            }
            _ => {
                self.refuse(call.span, Gate::Grammar, "task", "`task` takes a verb and its arguments: `task(#SEND to)`")
            }
        }
    }

    pub(super) fn attempt(&mut self, body: &'a Expr<'a>, hint: Option<&Type>, span: Span) -> ir::Expr {
        self.require_no_batch("`try`", span);
        let wanted = if let Some(Type::Result(inner)) = hint { Some(&**inner) } else { None };
        let mut checked = self.perhaps(|checker| checker.infer(body, wanted));
        if ends_closed(body) {
            self.give_results(&mut checked, wanted);
        } else if let Some(wanted) = wanted.filter(|wanted| checked.ty.fits(wanted)) {
            checked = self.fit(checked, wanted);
        }
        let ty = Type::result(checked.ty.clone());
        ir::Expr::new(Node::Try, vec![checked], ty, span)
    }

    /// Makes a batch give its effects' results, or the last effect's alone where the place declares that tool's type.
    fn give_results(&self, batch: &mut ir::Expr, wanted: Option<&Type>) {
        let last_effect = batch.operands.iter().rev().nth(1).and_then(|last| match last.node {
            Node::Site(Callee::Action(Action::Effect { tool })) => Some(&self.program.tools[tool]),
            _ => None,
        });
        let is_declared = |wanted: &Type| {
            last_effect.is_some_and(|tool| tool.polarity != Polarity::Neutral && tool.returns == *wanted)
        };
        let ty = wanted.filter(|wanted| matches!(wanted, Type::Nil | Type::Json) || is_declared(wanted));
        batch.ty = ty.cloned().unwrap_or_else(|| Type::list(Type::Json));
        match batch.operands.last_mut() {
            Some(inner) if matches!(inner.node, Node::Sequence) => {
                self.give_results(inner, wanted);
                batch.ty = inner.ty.clone();
            }
            Some(close) => close.ty = batch.ty.clone(),
            None => {}
        }
    }

    pub(super) fn defer(&mut self, defer: &'a Defer<'a>, span: Span) -> ir::Expr {
        self.require_no_batch("`defer`", span);
        let one = || (Value::Dec(Decimal::ONE), Type::Dec);
        let defaults = [
            ("when", (Value::Nil, Type::optional(Type::Str))),
            ("strength", one()),
            ("threshold", one()),
            ("expires", (Value::Span(DAY), Type::Span)),
        ];
        let outer = std::mem::replace(&mut self.body.in_defer, true);
        let batch = self.discard(&defer.batch);
        let clauses = defaults.map(|(clause, (default, ty))| {
            let mut given = defer.clauses.iter().filter(|(name, _)| name.text == clause);
            if let Some((again, _)) = given.clone().nth(1) {
                self.duplicate(again.span, clause);
            }
            given
                .next()
                .map_or_else(|| ir::Expr::constant(default, ty.clone(), span), |(_, value)| self.check(value, &ty))
        });
        self.body.in_defer = outer;
        let open = action(Action::OpenBatch, Vec::new(), Type::Nil, span);
        ir::Expr::sequence(vec![open, batch, action(Action::Defer, clauses.into(), Type::Nil, span)], span)
    }
}

fn ends_closed(expr: &Expr<'_>) -> bool {
    matches!(&expr.kind, ExprKind::Sequence(steps) if steps.last().is_some_and(|last| is_close(last) || ends_closed(last)))
}
