//! Sequences, conditionals and loops.

use super::Checker;
use super::body::Binding;
use super::expr::follows;
use super::operators::numeric;
use crate::bytecode::{Action, Callee};
use crate::ir::{self, Node, Variable};
use crate::library::forms;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Loop, LoopKind, Typed};
use crate::{Gate, Type, Unmet};

/// What becomes of an expression's value.
#[derive(Clone, Copy)]
pub(super) enum Use<'t> {
    /// With the type that its place declares.
    Value(Option<&'t Type>),
    Discarded,
}

pub(super) fn action(action: Action, operands: Vec<ir::Expr>, ty: Type, span: Span) -> ir::Expr {
    ir::Expr::site(Callee::Action(action), operands, ty, span)
}

pub(super) fn is_close(step: &Expr<'_>) -> bool {
    matches!(step.kind, ExprKind::Close)
}

impl<'a> Checker<'a> {
    /// An expression whose value nothing reads, so that its branches need not agree.
    pub(super) fn discard(&mut self, expr: &'a Expr<'a>) -> ir::Expr {
        match &expr.kind {
            ExprKind::Sequence(steps) => self.sequence(steps, Use::Discarded, expr.span),
            ExprKind::If(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise.as_deref(), Use::Discarded, expr.span)
            }
            _ => self.infer(expr, None),
        }
    }

    fn used(&mut self, expr: &'a Expr<'a>, how: Use<'_>) -> ir::Expr {
        match how {
            Use::Value(hint) => self.infer(expr, hint),
            Use::Discarded => self.discard(expr),
        }
    }

    /// Each `!` closes the steps since the one before it.
    pub(super) fn sequence(&mut self, steps: &'a [Expr<'a>], how: Use<'_>, span: Span) -> ir::Expr {
        self.scoped(|checker| {
            let mut checked = Vec::with_capacity(steps.len());
            for run in steps.split_inclusive(is_close) {
                let Some((last, first)) = run.split_last() else { continue };
                let outer = checker.body.in_batch;
                if is_close(last) {
                    checker.require_policy("`!`", last.span);
                    checker.body.in_batch = true;
                    checked.push(action(Action::OpenBatch, Vec::new(), Type::Nil, span));
                }
                checked.extend(first.iter().map(|step| checker.discard(step)));
                checked.push(if is_close(last) {
                    action(Action::CloseBatch, Vec::new(), Type::Nil, last.span)
                } else {
                    checker.used(last, how)
                });
                checker.body.in_batch = outer;
            }
            ir::Expr::sequence(checked, span)
        })
    }

    pub(super) fn bind(&mut self, binding: &'a Typed<'a>, value: &'a Expr<'a>, span: Span) -> ir::Expr {
        let ty = self.ty(&binding.ty);
        let value = self.check(value, &ty);
        let local = self.body.local(ty);
        self.name_local(&binding.name.text, Binding::Variable(local), binding.name.span);
        ir::Expr::new(Node::Bind(Variable::Local(local)), vec![value], Type::Nil, span)
    }

    pub(super) fn conditional(
        &mut self,
        condition: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: Option<&'a Expr<'a>>,
        how: Use<'_>,
        span: Span,
    ) -> ir::Expr {
        let condition = self.check(condition, &Type::Bool);
        let Some(otherwise) = otherwise else {
            let then = as_nil(self.perhaps(|checker| checker.discard(then)));
            return ir::Expr::new(Node::If, vec![condition, then, ir::Expr::nil(span)], Type::Nil, span);
        };
        let swapped = follows(then, otherwise);
        let (first, second) = if swapped { (otherwise, then) } else { (then, otherwise) };
        let before = self.body.checkpointed;
        let first = self.used(first, how);
        let after_first = std::mem::replace(&mut self.body.checkpointed, before);
        let (first, second) = match how {
            Use::Discarded => (as_nil(first), as_nil(self.discard(second))),
            Use::Value(hint) => {
                let own = if matches!(second.kind, ExprKind::None) {
                    Type::optional(first.ty.clone())
                } else {
                    first.ty.clone()
                };
                let declared = hint.filter(|hint| first.ty.fits(hint) && first.ty != Type::Unknown);
                let second = self.infer(second, Some(declared.unwrap_or(&own)));
                let ty = if first.ty.fits(&second.ty) { second.ty.clone() } else { first.ty.clone() };
                let ty = if second.ty.fits(&ty) { ty } else { hint.cloned().unwrap_or(ty) };
                (self.fit(first, &ty), self.fit(second, &ty))
            }
        };
        self.body.checkpointed = self.body.checkpointed.zip(after_first).map(|(a, b)| a.max(b));
        let ty = first.ty.clone();
        ir::Expr::new(
            Node::If,
            if swapped { vec![condition, second, first] } else { vec![condition, first, second] },
            ty,
            span,
        )
    }

    pub(super) fn repetition(&mut self, condition: &'a Expr<'a>, body: &'a Expr<'a>, span: Span) -> ir::Expr {
        let operands = vec![self.check(condition, &Type::Bool), self.perhaps(|checker| checker.discard(body))];
        ir::Expr::new(Node::While, operands, Type::Nil, span)
    }

    pub(super) fn each(&mut self, each: &'a Loop<'a>, hint: Option<&Type>, span: Span) -> ir::Expr {
        let item = self.ty(&each.item.ty);
        let mut operands = self.items_of(each, &item);
        let local = self.body.local(item.clone());
        let (body, ty) = self.perhaps(|checker| {
            checker.name_local(&each.item.name.text, Binding::Item(local), each.item.name.span);
            match each.kind {
                LoopKind::For => (checker.discard(&each.body), Type::Nil),
                LoopKind::All | LoopKind::Any => (checker.check(&each.body, &Type::Bool), Type::Bool),
                LoopKind::Count => (checker.check(&each.body, &Type::Bool), Type::Int),
                LoopKind::Filter => (checker.check(&each.body, &Type::Bool), Type::list(item)),
                LoopKind::Each => {
                    let body = match hint.map(Type::required) {
                        Some(Type::List(declared)) => checker.check(&each.body, declared),
                        _ => checker.infer(&each.body, None),
                    };
                    let ty = Type::list(body.ty.clone());
                    (body, ty)
                }
                LoopKind::Sum => {
                    let body = checker.infer(&each.body, numeric(hint));
                    let ty = numeric(Some(&body.ty)).filter(|ty| **ty == body.ty).cloned();
                    let ty = ty.unwrap_or_else(|| checker.not_a(&body.ty, "a number or a span", body.span).ty);
                    (body, ty)
                }
            }
        });
        operands.push(body);
        ir::Expr::new(Node::Loop(each.kind, local), operands, ty, span)
    }

    /// A list, or the two ends of a range, which is then never built.
    fn items_of(&mut self, each: &'a Loop<'a>, item: &Type) -> Vec<ir::Expr> {
        let hint = match &each.over.kind {
            ExprKind::Braces(members) => {
                members.iter().all(|(_, value)| value.is_none()).then(|| Type::set(item.clone()))
            }
            _ => Some(Type::list(item.clone())),
        };
        let over = self.infer(&each.over, hint.as_ref());
        let held = match &over.ty {
            Type::List(held) | Type::Set(held) => Type::clone(held),
            Type::Map(entry) => entry.0.clone(),
            Type::Json => Type::Json,
            other => return vec![self.not_a(other, "a list, a map, a set or a json array", over.span)],
        };
        if !held.agrees(item) {
            let unmet =
                Unmet::new(Gate::Type, "mismatch", format!("this loop is over {}, so each item is {held}", over.ty));
            self.report(each.item.ty.span, unmet.mismatch(&held, item));
        }
        match (&over.node, &over.ty, over.span) {
            (Node::Site(Callee::Library(built_in, _)), ..) if built_in.name() == "range" => over.operands,
            (_, Type::List(_), _) => vec![over],
            (.., span) => vec![forms::call(&forms::ITEMS, vec![over], Type::list(held), span)],
        }
    }
}

fn as_nil(expr: ir::Expr) -> ir::Expr {
    let span = expr.span;
    if expr.ty == Type::Nil { expr } else { ir::Expr::sequence(vec![expr, ir::Expr::nil(span)], span) }
}
