//! `:=`. A change to part of a variable or a fact is made in place, without copying the whole.

use super::Checker;
use super::body::{Binding, Layer};
use super::expr::{index, keyed_fact};
use crate::bytecode::{Access, Callee};
use crate::ir::{self, Node, Update, Variable};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::{Gate, Type};

impl<'a> Checker<'a> {
    pub(super) fn assign(&mut self, target: &'a Expr<'a>, value: &'a Expr<'a>, span: Span) -> ir::Expr {
        let mut steps = Vec::new();
        let place = self.place(target, true, &mut steps);
        let value = self.check(value, &place.ty);
        if place.ty == Type::Unknown {
            return ir::Expr::nil(span);
        }
        self.store(place, value, span, &mut steps);
        ir::Expr::sequence(steps, span)
    }

    /// The expression that reads the target. Keys that will be needed twice are evaluated once, in `steps`.
    fn place(&mut self, target: &'a Expr<'a>, is_whole_target: bool, steps: &mut Vec<ir::Expr>) -> ir::Expr {
        let span = target.span;
        let place = match &target.kind {
            ExprKind::Name(name) => return self.variable(name, span),
            ExprKind::Field(record, name) => {
                let record = self.place(record, false, steps);
                self.field(record, name, span)
            }
            ExprKind::Index(collection, key) => {
                let collection = self.place(collection, false, steps);
                let key = self.key(&collection, key);
                index(collection, if is_whole_target && !key.assigns { key } else { self.held(key, steps) }, span)
            }
            _ => {
                return self.refuse(
                    span,
                    Gate::Grammar,
                    "assignment",
                    "only a variable, or a part of one, can be assigned",
                );
            }
        };
        match place.node {
            Node::Site(Callee::Library(..)) => {
                self.refuse(span, Gate::Type, "assignment", "a json value cannot be changed in place")
            }
            _ => place,
        }
    }

    fn variable(&mut self, name: &str, span: Span) -> ir::Expr {
        let Some(stored) = self.stored(name, span) else { return self.report(span, self.unknown_name(name)) };
        let why = match (self.body.binding(name), &stored.node) {
            (Some(Binding::Item(_)), _) => "it is a loop's item",
            (Some(Binding::Input(..)), _) => "it is an argument of the call",
            (_, Node::Site(Callee::Host(Access::Fact(id)))) if self.body.layer == Layer::Handler => {
                self.body.writes.insert(*id);
                return stored;
            }
            (_, Node::Site(_)) => "only `on-allow` and `on-result` write facts",
            _ => return stored,
        };
        self.refuse(span, Gate::Name, "read-only", format!("`{name}` cannot be assigned: {why}"))
    }

    /// Evaluates `value` in `steps`, and gives a way to read it again.
    pub(super) fn held(&mut self, value: ir::Expr, steps: &mut Vec<ir::Expr>) -> ir::Expr {
        let (variable, ty, span) = (Variable::Local(self.body.local(value.ty.clone())), value.ty.clone(), value.span);
        steps.push(ir::Expr::new(Node::Bind(variable), vec![value], Type::Nil, span));
        ir::Expr::leaf(Node::Variable(variable), ty, span)
    }

    fn store(&mut self, mut place: ir::Expr, value: ir::Expr, span: Span, steps: &mut Vec<ir::Expr>) {
        let statement = |node, operands| ir::Expr::new(node, operands, Type::Nil, span);
        let host = |access| Node::Site(Callee::Host(access));
        let update = match place.node {
            Node::Variable(_) | Node::Site(Callee::Host(Access::Fact(_))) => {
                return steps.push(replacement(&place, value, span));
            }
            Node::Site(Callee::Host(Access::Entry(id))) => {
                place.operands.push(value);
                return steps.push(statement(host(Access::SetEntry(id)), place.operands));
            }
            Node::Field(field) => Update::Field(field),
            _ => Update::Insert,
        };
        let (whole, mut given) = (place.operands.remove(0), place.operands);
        if let Node::Variable(variable) = whole.node {
            given.push(value);
            return steps.push(statement(Node::Update(variable, update), given));
        }
        // The part is changed in a copy of what holds it, which is then put back.
        given = given.into_iter().chain([value]).map(|operand| self.held(operand, steps)).collect();
        let copy = self.held(whole.clone(), steps);
        if let Node::Variable(variable) = copy.node {
            steps.push(statement(Node::Update(variable, update), given));
        }
        self.store(whole, copy, span, steps);
    }
}

/// `x := push(x, e)` and its kin become a change in place.
fn replacement(place: &ir::Expr, mut value: ir::Expr, span: Span) -> ir::Expr {
    let statement = |node, operands| ir::Expr::new(node, operands, Type::Nil, span);
    let is_place = |first: &ir::Expr| match (&first.node, &place.node) {
        (Node::Variable(a), Node::Variable(b)) => a == b,
        _ => keyed_fact(first).is_some() && keyed_fact(first) == keyed_fact(place),
    };
    let update = match (&value.node, value.operands.first()) {
        (Node::Site(Callee::Library(built_in, _)), Some(first)) if is_place(first) && !value.assigns => {
            match built_in.name() {
                "push" => Some(Update::Push),
                "put" => Some(Update::Insert),
                "remove" => Some(Update::Remove),
                "add" => {
                    value.operands.push(ir::Expr::nil(span));
                    Some(Update::Insert)
                }
                _ => None,
            }
        }
        _ => None,
    };
    let node = match (&place.node, update) {
        (Node::Variable(variable), Some(update)) => Node::Update(*variable, update),
        (Node::Variable(variable), None) => Node::Assign(*variable),
        (Node::Site(Callee::Host(Access::Fact(id))), _) => Node::Site(Callee::Host(match update {
            Some(Update::Remove) => Access::RemoveEntry(*id),
            Some(_) => Access::SetEntry(*id),
            None => Access::SetFact(*id),
        })),
        _ => return ir::Expr::unknown(span),
    };
    statement(node, if update.is_some() { value.operands.split_off(1) } else { vec![value] })
}
