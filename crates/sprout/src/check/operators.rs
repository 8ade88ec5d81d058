//! Prefix and infix operators.

use super::Checker;
use super::expr::{follows, is_flexible, keyed_fact};
use crate::bytecode::{Access, Callee};
use crate::ir::{self, Node};
use crate::library::forms;
use crate::source::Span;
use crate::syntax::ast::{Arithmetic, Comparison, Expr, ExprKind, Operator};
use crate::{Decimal, Gate, Type, Unmet, Value};

/// Up to this length a constant list is searched faster than a set.
const SHORT_LIST: usize = 8;

impl<'a> Checker<'a> {
    pub(super) fn logical(&mut self, node: Node, operands: &'a [Expr<'a>], span: Span) -> ir::Expr {
        let mut checked: Vec<ir::Expr> = operands.iter().take(1).map(|first| self.check(first, &Type::Bool)).collect();
        self.perhaps(|checker| {
            checked.extend(operands.iter().skip(1).map(|operand| checker.check(operand, &Type::Bool)))
        });
        ir::Expr::new(node, checked, Type::Bool, span)
    }

    pub(super) fn negation(&mut self, inner: &'a Expr<'a>, hint: Option<&Type>, span: Span) -> ir::Expr {
        let inner = self.infer(inner, numeric(hint));
        let zero = match inner.ty {
            Type::Int => Value::Int(0),
            Type::Dec => Value::Dec(Decimal::ZERO),
            Type::Span => Value::Span(0),
            _ => return self.not_a(&inner.ty, "a number or a span", inner.span),
        };
        let ty = inner.ty.clone();
        ir::Expr::new(
            Node::Arithmetic(Arithmetic::Subtract),
            vec![ir::Expr::constant(zero, ty.clone(), span), inner],
            ty,
            span,
        )
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
        hint: Option<&Type>,
        span: Span,
    ) -> ir::Expr {
        match operator {
            Operator::Arithmetic(operator) => {
                let (left, right) =
                    self.pair(left, right, hint.map(Type::required).filter(|hint| **hint != Type::Json));
                self.arithmetic(operator, left, right, span)
            }
            Operator::Compare(comparison) => {
                let (left, right) = self.pair(left, right, None);
                self.comparison(comparison, left, right, span)
            }
            Operator::In => self.membership(left, right, span),
            Operator::NotIn => ir::Expr::new(Node::Not, vec![self.membership(left, right, span)], Type::Bool, span),
            Operator::Default => self.default(left, right, hint, span),
        }
    }

    /// Two operands, of which a literal takes the other's type.
    fn pair(&mut self, left: &'a Expr<'a>, right: &'a Expr<'a>, hint: Option<&Type>) -> (ir::Expr, ir::Expr) {
        if follows(left, right) {
            let right = self.infer(right, hint);
            (self.infer(left, Some(&right.ty)), right)
        } else {
            let left = self.infer(left, hint);
            let right = self.infer(right, Some(&left.ty));
            (left, right)
        }
    }

    fn arithmetic(&mut self, operator: Arithmetic, left: ir::Expr, right: ir::Expr, span: Span) -> ir::Expr {
        use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
        let ty = match (&left.ty, operator, &right.ty) {
            (Type::Unknown, ..) | (.., Type::Unknown) => return ir::Expr::unknown(span),
            (Type::Int, _, Type::Int) | (Type::Span, Divide, Type::Span) => Type::Int,
            (Type::Dec, _, Type::Dec) => Type::Dec,
            (Type::Time, Add | Subtract, Type::Span) | (Type::Span, Add, Type::Time) => Type::Time,
            (Type::Time, Subtract, Type::Time) | (Type::Span, Add | Subtract | Remainder, Type::Span) => Type::Span,
            (Type::Span, Multiply | Divide, Type::Int) | (Type::Int, Multiply, Type::Span) => Type::Span,
            (Type::Str, Add, Type::Str) => return forms::call(&forms::TEXT, vec![left, right], Type::Str, span),
            (list @ Type::List(_), Add, other) if list.agrees(other) => {
                let ty = list.clone();
                return forms::call(&forms::JOIN_LISTS, vec![left, right], ty, span);
            }
            (Type::Int | Type::Dec, ..) | (Type::Str | Type::List(_), Add, _) => return self.fit(right, &left.ty),
            (Type::Time | Type::Span, ..) => {
                let message = format!("`{}` does not apply to {} and {}", operator.symbol(), left.ty, right.ty);
                return self.refuse(span, Gate::Type, "operator", message);
            }
            (other, ..) => return self.not_a(other, "a number", left.span),
        };
        ir::Expr::new(Node::Arithmetic(operator), vec![left, right], ty, span)
    }

    fn comparison(&mut self, comparison: Comparison, left: ir::Expr, right: ir::Expr, span: Span) -> ir::Expr {
        let ty = if left.ty.fits(&right.ty) { right.ty.clone() } else { left.ty.clone() };
        if !comparison.is_equality() && !ty.is_ordered() {
            return self.not_a(
                &ty,
                "a number, text, a time or a span",
                if ty == left.ty { left.span } else { right.span },
            );
        }
        let operands = [left, right].map(|operand| match self.fit(operand, &ty) {
            code if ty == Type::Code => forms::call(&forms::SPELLING, vec![code], Type::Str, span),
            other => other,
        });
        ir::Expr::new(Node::Compare(comparison), operands.into(), Type::Bool, span)
    }

    fn membership(&mut self, item: &'a Expr<'a>, collection: &'a Expr<'a>, span: Span) -> ir::Expr {
        let known = (!is_flexible(item)).then(|| self.infer(item, None));
        let hint = known.as_ref().and_then(|item| match collection.kind {
            ExprKind::List(_) => Some(Type::list(item.ty.clone())),
            ExprKind::Braces(_) => Some(Type::set(item.ty.clone())),
            _ => None,
        });
        let mut collection = self.infer(collection, hint.as_ref());
        let ty = match &collection.ty {
            Type::List(item) | Type::Set(item) => Type::clone(item),
            Type::Map(entry) => entry.0.clone(),
            Type::Str => Type::Str,
            other => return self.not_a(other, "a list, a map, a set or text", collection.span),
        };
        let item = known.unwrap_or_else(|| self.infer(item, Some(&ty)));
        let item = self.fit(item, &ty);
        if let Some(id) = keyed_fact(&collection) {
            return ir::Expr::site(Callee::Host(Access::HasEntry(id)), vec![item], Type::Bool, span);
        }
        if let Some(items) =
            collection.as_constant().and_then(Value::as_list).filter(|items| items.len() > SHORT_LIST && ty.is_key())
        {
            collection = ir::Expr::constant(Value::set(items.iter().cloned()), Type::set(ty), collection.span);
        }
        ir::Expr::new(Node::Contains, vec![item, collection], Type::Bool, span)
    }

    fn default(
        &mut self,
        optional: &'a Expr<'a>,
        otherwise: &'a Expr<'a>,
        hint: Option<&Type>,
        span: Span,
    ) -> ir::Expr {
        let optional = self.infer(optional, hint.map(|hint| Type::optional(hint.clone())).as_ref());
        if !matches!(optional.ty, Type::Optional(_) | Type::Json | Type::Unknown) {
            let unmet = Unmet::new(
                Gate::Type,
                "mismatch",
                format!("`??` unwraps a `T?`, but a {} is never `none`", optional.ty),
            );
            return self.report(optional.span, unmet.mismatch("T?", &optional.ty));
        }
        let inner = optional.ty.required();
        let hint = if matches!(otherwise.kind, ExprKind::None) { &optional.ty } else { inner };
        let otherwise = self.perhaps(|checker| checker.infer(otherwise, Some(hint)));
        let ty = if otherwise.ty.is_optional() { optional.ty.clone() } else { inner.clone() };
        let otherwise = self.fit(otherwise, &ty);
        ir::Expr::new(Node::Default, vec![optional, otherwise], ty, span)
    }
}

/// The hint, if arithmetic can give it.
pub(super) fn numeric(hint: Option<&Type>) -> Option<&Type> {
    hint.map(Type::required).filter(|hint| matches!(hint, Type::Int | Type::Dec | Type::Span))
}
