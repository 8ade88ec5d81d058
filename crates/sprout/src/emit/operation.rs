//! Operators and calls. Each writes its register last, so `x := f(x)` may compute straight into `x`.

use std::sync::Arc;

use super::{Emitter, Label, Target, Used, register, temporary};
use crate::bytecode::{Action, Callee, Field, Op, Site, ValueOp};
use crate::ir::{Expr, Node, Variable};
use crate::syntax::ast::Arithmetic;
use crate::{Type, Value};

impl Emitter<'_> {
    pub(super) fn word_operation(&mut self, expr: &Expr, to: u8) {
        let a = match (&expr.node, &expr.operands[..]) {
            (Node::Constant(value), _) => return self.push(Op::Load { to, bits: value.bits().unwrap_or_default() }),
            (Node::Arithmetic(operator), [a, b]) => return self.arithmetic(*operator, to, a, b),
            _ if let Some(item) = self.item(expr) => return self.push(Op::ItemWord { to, item }),
            (Node::Field(field), [record]) => {
                let record = self.value(record);
                return self.push(Op::FieldWord { to, record, field: *field as u8 });
            }
            (Node::Variable(Variable::Local(local)), _) => self.locals[*local],
            (Node::Loop(kind, item), _) => self.fold_words(expr, *kind, *item),
            (Node::Call { slot, .. }, arguments) => self.call(*slot, arguments, &expr.ty).words as u8,
            _ => return self.truth(expr, to),
        };
        self.deliver_word(a, &expr.ty, Target::Word(to));
    }

    fn arithmetic(&mut self, operator: Arithmetic, to: u8, a: &Expr, b: &Expr) {
        let constant = b.as_constant().and_then(Value::bits);
        let divisor = constant.and_then(|b| u32::try_from(b).ok()).filter(|b| *b > 0);
        let op = match (operator, constant, divisor) {
            (Arithmetic::Add, Some(b), _) => Op::AddConstant { to, a: self.word(a), b },
            (Arithmetic::Subtract, Some(b), _) if b > i64::MIN => Op::AddConstant { to, a: self.word(a), b: -b },
            (Arithmetic::Multiply, Some(b), _) => Op::MultiplyConstant { to, a: self.word(a), b },
            (Arithmetic::Divide, _, Some(b)) => Op::DivideConstant { to, a: self.word(a), b },
            (Arithmetic::Remainder, _, Some(b)) => Op::RemainderConstant { to, a: self.word(a), b },
            _ => {
                let (a, b) = self.words(a, b);
                match operator {
                    Arithmetic::Add => Op::Add { to, a, b },
                    Arithmetic::Subtract => Op::Subtract { to, a, b },
                    Arithmetic::Multiply => Op::Multiply { to, a, b },
                    Arithmetic::Divide => Op::Divide { to, a, b },
                    Arithmetic::Remainder => Op::Remainder { to, a, b },
                }
            }
        };
        self.push(op);
    }

    /// Gives the start of the callee's frame, where its result is.
    pub(super) fn call(&mut self, slot: u32, arguments: &[Expr], returns: &Type) -> Used {
        let frame = self.used;
        for argument in arguments {
            let target = self.new_register(&argument.ty);
            self.expr(argument, target);
        }
        let metered = self.function.bound.is_none();
        self.push(Op::Call { slot, words: frame.words as u8, values: frame.values as u8, metered });
        self.used = frame;
        self.new_register(returns);
        frame
    }

    pub(super) fn value_operation(&mut self, expr: &Expr, into: u8) {
        let operands = &expr.operands[..];
        let op = match &expr.node {
            Node::Loop(kind, item) => return self.fold_values(expr, *kind, *item, into),
            Node::Site(callee) => return self.site(callee.clone(), operands, &expr.ty, into),
            Node::Default => return self.default(&operands[0], &operands[1], into),
            Node::Try => return self.attempt(expr, into),
            Node::Call { slot, .. } => {
                let value = temporary(self.call(*slot, operands, &expr.ty).values as u8);
                ValueOp::Copy { place: register(into), value }
            }
            Node::Arithmetic(operator) => {
                let given = self.values(operands);
                ValueOp::Decimal { operator: *operator, into, a: given[0], b: given[1] }
            }
            Node::Record => return self.record(operands, into),
            Node::List => {
                let given = self.values(operands);
                let (first, count) = (self.code.operands.len() as u32, given.len() as u32);
                self.code.operands.extend(given);
                ValueOp::List { into, first, count }
            }
            Node::Field(field) => ValueOp::Field { into, record: self.value(&operands[0]), field: *field as u8 },
            Node::Index => {
                let given = self.values(operands);
                ValueOp::Index { into, collection: given[0], key: given[1] }
            }
            _ => return self.expr(&operands[0], Target::Value(into)),
        };
        self.push_value(op);
    }

    fn record(&mut self, given: &[Expr], into: u8) {
        let is_settled = !given.iter().any(|expr| expr.assigns);
        let field = |expr: &Expr| match expr.ty.scalar() {
            Some(kind) => Field::Word(if is_settled { self.word(expr) } else { self.fresh_word(expr) }, kind),
            None => Field::Value(if is_settled { self.value(expr) } else { self.fresh_value(expr) }),
        };
        let fields: Vec<Field> = given.iter().map(field).collect();
        self.push(Op::Record { into, count: fields.len() as u8, first: self.code.fields.len() as u32 });
        self.code.fields.extend(fields);
    }

    fn site(&mut self, callee: Callee, arguments: &[Expr], returns: &Type, into: u8) {
        let (operands, types) = (self.values(arguments).into_vec(), arguments.iter().map(|a| a.ty.clone()).collect());
        let site = self.code.sites.len() as u32;
        self.push(match callee {
            Callee::Action(_) => Op::Act { into, site },
            _ => Op::Value(ValueOp::Site { into, site }),
        });
        self.code.sites.push(Arc::new(Site { callee, operands, types, returns: returns.clone() }));
    }

    fn default(&mut self, optional: &Expr, otherwise: &Expr, into: u8) {
        let (held, mut done) = (self.new_value(), Label::new());
        self.expr(optional, Target::Value(held));
        self.jump(&mut done, Op::JumpPresent { value: register(held), target: 0 });
        self.expr(otherwise, Target::Value(held));
        self.land(done);
        self.deliver(temporary(held), &otherwise.ty, Target::Value(into));
    }

    fn attempt(&mut self, expr: &Expr, into: u8) {
        let (outcome, spare, mut done) = (self.new_value(), self.new_value(), Label::new());
        self.site(Callee::Action(Action::BeginTry), &[], &Type::Nil, outcome);
        self.jump(&mut done, Op::Jump { target: 0 });
        self.expr(&expr.operands[0], Target::Value(outcome));
        self.site(Callee::Action(Action::EndTry), &[], &Type::Nil, spare);
        self.land(done);
        self.deliver(temporary(outcome), &expr.ty, Target::Value(into));
    }
}
