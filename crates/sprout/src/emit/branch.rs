//! Conditions as jumps.

use super::{Emitter, Label, Target};
use crate::bytecode::Op;
use crate::ir::{Expr, Node};
use crate::syntax::ast::Comparison;
use crate::{Type, Value};

impl Emitter<'_> {
    /// Jumps to `label` if `condition` is `when`, and otherwise falls through.
    pub(super) fn branch(&mut self, condition: &Expr, when: bool, label: &mut Label) {
        let outer = (self.used, std::mem::replace(&mut self.span, condition.span));
        match (&condition.node, &condition.operands[..]) {
            (Node::Constant(truth), _) if *truth == Value::Bool(when) => self.jump(label, Op::Jump { target: 0 }),
            (Node::Constant(_), _) => {}
            (Node::Not, [inner]) => self.branch(inner, !when, label),
            (Node::And | Node::Or, [first @ .., last]) => {
                let decisive = matches!(condition.node, Node::Or);
                let mut past = Label::new();
                for operand in first {
                    self.branch(operand, decisive, if decisive == when { &mut *label } else { &mut past });
                }
                self.branch(last, when, label);
                self.land(past);
            }
            (Node::Compare(comparison), [a, b]) => {
                let comparison = if when { *comparison } else { comparison.negated() };
                let op = if a.ty.scalar().is_some() {
                    self.compare_words(comparison, a, b)
                } else {
                    let operands = self.values(&condition.operands);
                    Op::JumpCompare { comparison, a: operands[0], b: operands[1], target: 0 }
                };
                self.jump(label, op);
            }
            (Node::Contains, operands) => {
                let operands = self.values(operands);
                self.jump(label, Op::JumpContains { when, item: operands[0], collection: operands[1], target: 0 });
            }
            _ => {
                let (a, b, target) = (self.word(condition), 0, 0);
                let op = if when {
                    Op::JumpNotEqualConstant { a, b, target }
                } else {
                    Op::JumpEqualConstant { a, b, target }
                };
                self.jump(label, op);
            }
        }
        (self.used, self.span) = outer;
    }

    fn compare_words(&mut self, comparison: Comparison, a: &Expr, b: &Expr) -> Op {
        let target = 0;
        if let Some(b) = b.as_constant().and_then(Value::bits).filter(|b| *b < i64::MAX) {
            let a = self.word(a);
            return match comparison {
                Comparison::Less => Op::JumpLessConstant { a, b, target },
                Comparison::LessOrEqual => Op::JumpLessConstant { a, b: b + 1, target },
                Comparison::Greater => Op::JumpNotLessConstant { a, b: b + 1, target },
                Comparison::GreaterOrEqual => Op::JumpNotLessConstant { a, b, target },
                Comparison::Equal => Op::JumpEqualConstant { a, b, target },
                Comparison::NotEqual => Op::JumpNotEqualConstant { a, b, target },
            };
        }
        let (a, b) = self.words(a, b);
        match comparison {
            Comparison::Less => Op::JumpLess { a, b, target },
            Comparison::LessOrEqual => Op::JumpNotLess { a: b, b: a, target },
            Comparison::Greater => Op::JumpLess { a: b, b: a, target },
            Comparison::GreaterOrEqual => Op::JumpNotLess { a, b, target },
            Comparison::Equal => Op::JumpEqual { a, b, target },
            Comparison::NotEqual => Op::JumpNotEqual { a, b, target },
        }
    }

    /// Returns a condition, as a rule does.
    pub(super) fn verdict(&mut self, condition: &Expr) {
        let mut fails = Label::new();
        self.branch(condition, false, &mut fails);
        self.expr(&Expr::constant(Value::Bool(true), Type::Bool, self.span), Target::Caller);
        self.land(fails);
        self.expr(&Expr::constant(Value::Bool(false), Type::Bool, self.span), Target::Caller);
    }

    /// Gives a condition as a word.
    pub(super) fn truth(&mut self, condition: &Expr, to: u8) {
        let (mut fails, mut done) = (Label::new(), Label::new());
        self.branch(condition, false, &mut fails);
        self.push(Op::Load { to, bits: 1 });
        self.jump(&mut done, Op::Jump { target: 0 });
        self.land(fails);
        self.push(Op::Load { to, bits: 0 });
        self.land(done);
    }
}
