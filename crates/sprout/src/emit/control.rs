//! Sequences, statements and loops.

use rust_decimal::Decimal;

use super::{Emitter, Label, Target, register, temporary};
use crate::bytecode::{Item, Location, Op, ValueOp};
use crate::ir::{Expr, Node, Update, Variable};
use crate::syntax::ast::{Arithmetic, Comparison, LoopKind};
use crate::{Type, Value};

impl Emitter<'_> {
    pub(super) fn sequence(&mut self, steps: &[Expr], target: Target) {
        let Some((last, first)) = steps.split_last() else { return self.expr(&Expr::nil(self.span), target) };
        for step in first {
            match step.node {
                // Its register stays taken until the sequence ends.
                Node::Bind(_) => self.statement(step),
                _ => self.expr(step, Target::Nowhere),
            }
        }
        self.expr(last, target);
    }

    pub(super) fn conditional(&mut self, parts: &[Expr], target: Target) {
        let (mut otherwise, mut done) = (Label::new(), Label::new());
        self.branch(&parts[0], false, &mut otherwise);
        self.expr(&parts[1], target);
        let has_nothing_else = matches!((&parts[2].node, target), (Node::Constant(_), Target::Nowhere));
        if !has_nothing_else && !matches!(target, Target::Caller) {
            self.jump(&mut done, Op::Jump { target: 0 });
        }
        self.land(otherwise);
        self.expr(&parts[2], target);
        self.land(done);
    }

    pub(super) fn statement(&mut self, expr: &Expr) {
        let operands = &expr.operands[..];
        match expr.node {
            Node::Bind(Variable::Local(local)) => {
                let target = self.declare(local);
                self.expr(&operands[0], target);
            }
            Node::Bind(Variable::Global { index, .. }) => {
                let (used, value) = (self.used, self.value(&operands[0]));
                self.push_value(ValueOp::Copy { place: Location::Global(index).into(), value });
                self.push_value(ValueOp::Bound { globals: index as u32 + 1 });
                self.used = used;
            }
            Node::Assign(Variable::Local(local)) => {
                let (is_word, register) = (operands[0].ty.scalar().is_some(), self.locals[local]);
                self.expr(&operands[0], if is_word { Target::Word(register) } else { Target::Value(register) });
            }
            Node::Assign(global) => {
                let (value, place) = (self.value(&operands[0]), self.place(global));
                self.push_value(ValueOp::Copy { place, value });
            }
            Node::Update(variable, update) => {
                let (given, place) = (self.values(operands), self.place(variable));
                self.push_value(match update {
                    Update::Push => ValueOp::Push { place, item: given[0] },
                    Update::Insert => ValueOp::Insert { place, key: given[0], value: given[1] },
                    Update::Remove => ValueOp::Remove { place, key: given[0] },
                    Update::Field(field) => ValueOp::SetField { place, field: field as u8, value: given[0] },
                });
            }
            Node::Loop(_, item) => self.each(expr, item, |emitter, body, _| emitter.expr(body, Target::Nowhere)),
            _ => self.repetition(&operands[0], &operands[1]),
        }
    }

    /// What one turn of a loop that began at `start` costs. Proven code has paid already.
    fn cost_since(&self, start: u32) -> u32 {
        if self.function.bound.is_some() { 0 } else { self.here() - start + 1 }
    }

    fn repetition(&mut self, condition: &Expr, body: &Expr) {
        let mut done = Label::new();
        let is_at_hand = |expr: &Expr| matches!(expr.node, Node::Constant(_) | Node::Variable(Variable::Local(_)));
        match (&condition.node, &condition.operands[..]) {
            (Node::Compare(Comparison::Less), [a, b]) if a.ty == Type::Int && is_at_hand(a) && is_at_hand(b) => {
                let (a, b) = self.words(a, b);
                self.jump(&mut done, Op::JumpNotLess { a, b, target: 0 });
                let target = self.here();
                self.expr(body, Target::Nowhere);
                self.push(Op::RepeatLess { a, b, cost: self.cost_since(target), target });
            }
            _ => {
                let target = self.here();
                self.branch(condition, false, &mut done);
                self.expr(body, Target::Nowhere);
                self.push(Op::Repeat { cost: self.cost_since(target), target });
            }
        }
        self.land(done);
    }

    /// Emits `turn` for each item. It is given the body, and a label that leaves the loop.
    fn each(&mut self, expr: &Expr, item: usize, turn: impl FnOnce(&mut Self, &Expr, &mut Label)) {
        let Some((body, over)) = expr.operands.split_last() else { return };
        let (a, b, list) = if let [from, to] = over {
            (self.fresh_word(from), self.fresh_word(to), None)
        } else {
            let list = self.new_value();
            self.expr(&over[0], Target::Value(list));
            let (a, b) = (self.new_word(), self.new_word());
            self.push(Op::Load { to: a, bits: 0 });
            self.push(Op::Length { to: b, list });
            (a, b, Some(list))
        };
        let mut done = Label::new();
        self.jump(&mut done, Op::JumpNotLess { a, b, target: 0 });
        let target = self.here();
        match list {
            Some(list) => self.bind_item(item, Item { list, index: a, field: None }),
            None => self.locals[item] = a,
        }
        turn(self, body, &mut done);
        self.push(Op::RepeatCounting { a, b, cost: self.cost_since(target), target });
        self.land(done);
        if let Some(list) = list {
            // A reference left here would make the next change to the list copy it.
            self.expr(&Expr::nil(self.span), Target::Value(list));
        }
    }

    fn bind_item(&mut self, local: usize, item: Item) {
        if matches!(self.function.locals[local], Type::Record(_)) {
            self.items.insert(local, item);
            return;
        }
        match self.declare(local) {
            Target::Word(to) => self.push(Op::ItemWord { to, item }),
            _ => self.push(Op::Item { into: self.locals[local], item }),
        }
    }

    /// `all`, `any`, `count`, and `sum` of words.
    pub(super) fn fold_words(&mut self, expr: &Expr, kind: LoopKind, item: usize) -> u8 {
        let total = self.new_word();
        self.push(Op::Load { to: total, bits: (kind == LoopKind::All).into() });
        self.each(expr, item, |emitter, body, done| {
            if kind == LoopKind::Sum {
                let b = emitter.word(body);
                return emitter.push(Op::Add { to: total, a: total, b });
            }
            let mut next = Label::new();
            emitter.branch(body, kind == LoopKind::All, &mut next);
            if kind == LoopKind::Count {
                emitter.push(Op::AddConstant { to: total, a: total, b: 1 });
            } else {
                emitter.push(Op::Load { to: total, bits: (kind == LoopKind::Any).into() });
                emitter.jump(done, Op::Jump { target: 0 });
            }
            emitter.land(next);
        });
        total
    }

    /// `filter`, `each`, and `sum` of decimals.
    pub(super) fn fold_values(&mut self, expr: &Expr, kind: LoopKind, item: usize, into: u8) {
        if kind == LoopKind::Sum {
            return self.sum_decimals(expr, item, into);
        }
        let start = self.new_word();
        self.push(Op::BeginList { to: start });
        self.each(expr, item, |emitter, body, _| {
            let mut next = Label::new();
            let item = if kind == LoopKind::Filter {
                emitter.branch(body, false, &mut next);
                let ty = emitter.function.locals[item].clone();
                emitter.value(&Expr::leaf(Node::Variable(Variable::Local(item)), ty, body.span))
            } else {
                emitter.value(body)
            };
            emitter.push(Op::Gather { item });
            emitter.land(next);
        });
        self.push(Op::EndList { into, start });
    }

    fn sum_decimals(&mut self, expr: &Expr, item: usize, into: u8) {
        let (total, value) = (self.new_value(), self.constant(Value::Dec(Decimal::ZERO)));
        self.push_value(ValueOp::Copy { place: register(total), value });
        self.each(expr, item, |emitter, body, _| {
            let b = emitter.value(body);
            emitter.push_value(ValueOp::Decimal { operator: Arithmetic::Add, into: total, a: register(total), b });
        });
        self.deliver(temporary(total), &expr.ty, Target::Value(into));
    }
}
