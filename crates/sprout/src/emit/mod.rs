//! Checked trees to bytecode. Registers are handed out like a stack.

mod branch;
mod control;
mod operation;

use std::collections::BTreeMap;

use crate::bytecode::{self, Code, Item, Location, Op, Operand, REGISTERS, ValueOp};
use crate::ir::{Expr, Function, Node, Variable};
use crate::source::Span;
use crate::syntax::ast::LoopKind;
use crate::unmet::Problem;
use crate::{Gate, Type, Unmet, Value};

/// Where an expression's value should go.
#[derive(Clone, Copy)]
enum Target {
    Word(u8),
    Value(u8),
    Nowhere,
    Caller,
}

/// How many registers of each kind are in use.
#[derive(Clone, Copy, Default)]
struct Used {
    words: usize,
    values: usize,
}

/// Forward jumps that wait for their target.
type Label = smallvec::SmallVec<usize, 4>;

struct Emitter<'e> {
    code: &'e mut Code,
    function: &'e Function,
    /// The register of each local.
    locals: Vec<u8>,
    /// A loop over records leaves each in its list, so that reading a field counts no reference.
    items: BTreeMap<usize, Item>,
    used: Used,
    most: Used,
    span: Span,
}

/// Appends the function's code and points its slot at it.
pub(crate) fn emit(code: &mut Code, function: &Function) -> Result<(), Problem> {
    let (start, span) = (code.ops.len(), function.body.span);
    let (items, used, most) = Default::default();
    let mut emitter = Emitter { code, function, locals: vec![0; function.locals.len()], items, used, most, span };
    for param in 0..function.params {
        emitter.declare(param);
    }
    emitter.expr(&function.body, Target::Caller);
    let most = emitter.most;
    if most.words.max(most.values) >= REGISTERS {
        let unmet = Unmet::new(Gate::Grammar, "too-large", format!("this holds {REGISTERS} or more values at once"));
        return Err(Problem::new(span, unmet.help("move part of it to a function")));
    }
    for op in &mut code.ops[start..] {
        if let Op::ReturnWord { clear, .. } | Op::ReturnValue { clear, .. } = op {
            *clear = most.values as u16;
        }
    }
    code.functions[function.slot as usize] = bytecode::Function {
        start: start as u32,
        values: most.values as u32,
        cost: function.bound.unwrap_or((code.ops.len() - start) as i64),
        returns: function.body.ty.scalar(),
    };
    Ok(())
}

impl Emitter<'_> {
    fn push(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.spans.push(self.span);
    }

    fn push_value(&mut self, op: ValueOp) {
        self.push(Op::Value(op));
    }

    fn here(&self) -> u32 {
        self.code.ops.len() as u32
    }

    fn jump(&mut self, label: &mut Label, op: Op) {
        label.push(self.code.ops.len());
        self.push(op);
    }

    fn land(&mut self, label: Label) {
        let here = self.here();
        for at in label {
            if let Some(target) = self.code.ops[at].target() {
                *target = here;
            }
        }
    }

    fn new_word(&mut self) -> u8 {
        self.used.words += 1;
        self.most.words = self.most.words.max(self.used.words);
        (self.used.words - 1) as u8
    }

    fn new_value(&mut self) -> u8 {
        self.used.values += 1;
        self.most.values = self.most.values.max(self.used.values);
        (self.used.values - 1) as u8
    }

    fn new_register(&mut self, ty: &Type) -> Target {
        if ty.scalar().is_some() { Target::Word(self.new_word()) } else { Target::Value(self.new_value()) }
    }

    fn declare(&mut self, local: usize) -> Target {
        let target = self.new_register(&self.function.locals[local]);
        if let Target::Word(register) | Target::Value(register) = target {
            self.locals[local] = register;
        }
        target
    }

    fn constant(&mut self, value: Value) -> Operand {
        self.code.constants.push(value);
        Location::Constant(self.code.constants.len() - 1).into()
    }

    /// Evaluates `expr`, and frees the registers that this took.
    fn expr(&mut self, expr: &Expr, target: Target) {
        let outer = (self.used, std::mem::replace(&mut self.span, expr.span));
        match (&expr.node, target) {
            (Node::Sequence, _) => self.sequence(&expr.operands, target),
            (Node::If, _) => self.conditional(&expr.operands, target),
            (Node::Constant(_), Target::Nowhere) => {}
            (Node::Not | Node::And | Node::Or | Node::Compare(_) | Node::Contains, Target::Caller) => {
                self.verdict(expr)
            }
            (Node::Bind(_) | Node::Assign(_) | Node::Update(..) | Node::While | Node::Loop(LoopKind::For, _), _) => {
                self.statement(expr);
                self.expr(&Expr::nil(expr.span), target);
            }
            (_, Target::Word(to)) if is_word(expr) => self.word_operation(expr, to),
            _ if is_word(expr) => {
                let a = self.word(expr);
                self.deliver_word(a, &expr.ty, target);
            }
            (_, Target::Value(into)) if let Some(item) = self.item(expr) => self.push(Op::Item { into, item }),
            (_, Target::Value(into)) if !is_stored(expr) => self.value_operation(expr, into),
            _ => {
                let value = self.value(expr);
                self.deliver(value, &expr.ty, target);
            }
        }
        (self.used, self.span) = outer;
    }

    fn deliver_word(&mut self, a: u8, ty: &Type, target: Target) {
        match (target, ty.scalar()) {
            (Target::Word(to), _) if to != a => self.push(Op::Move { to, a }),
            (Target::Value(into), Some(kind)) => self.push(Op::Box { into, a, kind }),
            (Target::Caller, _) => self.push(Op::ReturnWord { a, clear: 0 }),
            _ => {}
        }
    }

    fn deliver(&mut self, value: Operand, ty: &Type, target: Target) {
        match target {
            Target::Word(to) => self.push(Op::Unbox { to, value }),
            Target::Value(into) => self.push_value(ValueOp::Copy { place: register(into), value }),
            Target::Caller if ty.scalar().is_some() => {
                let to = self.new_word();
                self.push(Op::Unbox { to, value });
                self.push(Op::ReturnWord { a: to, clear: 0 });
            }
            Target::Caller => self.push(Op::ReturnValue { value, clear: 0 }),
            Target::Nowhere => {}
        }
    }

    /// A word register that holds `expr`. It may be a variable's own.
    fn word(&mut self, expr: &Expr) -> u8 {
        match expr.node {
            Node::Variable(Variable::Local(local)) => self.locals[local],
            Node::Call { slot, .. } => {
                let outer = std::mem::replace(&mut self.span, expr.span);
                let result = self.call(slot, &expr.operands, &expr.ty).words as u8;
                self.span = outer;
                result
            }
            _ => self.fresh_word(expr),
        }
    }

    fn fresh_word(&mut self, expr: &Expr) -> u8 {
        let to = self.new_word();
        self.expr(expr, Target::Word(to));
        to
    }

    fn words(&mut self, a: &Expr, b: &Expr) -> (u8, u8) {
        (if b.assigns { self.fresh_word(a) } else { self.word(a) }, self.word(b))
    }

    /// An operand that holds `expr`. It may be a variable itself.
    fn value(&mut self, expr: &Expr) -> Operand {
        match &expr.node {
            Node::Constant(value) => self.constant(value.clone()),
            Node::Input(index) => Location::Input(*index).into(),
            Node::Variable(variable) if !is_word(expr) && self.item(expr).is_none() => self.place(*variable),
            _ => self.fresh_value(expr),
        }
    }

    /// Where `expr` lies, if it is a loop's record or a field of one.
    fn item(&self, expr: &Expr) -> Option<Item> {
        let whole = |expr: &Expr| match expr.node {
            Node::Variable(Variable::Local(local)) => self.items.get(&local).copied(),
            _ => None,
        };
        match expr.node {
            Node::Field(field) => Some(Item { field: Some(field as u8), ..whole(&expr.operands[0])? }),
            _ => whole(expr),
        }
    }

    fn fresh_value(&mut self, expr: &Expr) -> Operand {
        let into = self.new_value();
        self.expr(expr, Target::Value(into));
        temporary(into)
    }

    /// Operands for each of `exprs`, copying a variable that a later one may change.
    fn values(&mut self, exprs: &[Expr]) -> smallvec::SmallVec<Operand, 4> {
        let settled = exprs.iter().rposition(|expr| expr.assigns).unwrap_or(0);
        let operand = |(at, expr): (usize, &Expr)| match expr.node {
            Node::Variable(_) if at < settled => self.fresh_value(expr),
            _ => self.value(expr),
        };
        exprs.iter().enumerate().map(operand).collect()
    }

    fn place(&mut self, variable: Variable) -> Operand {
        match variable {
            Variable::Local(local) => register(self.locals[local]),
            Variable::Global { index, bound } => {
                if !bound {
                    self.push_value(ValueOp::RequireBound { global: index as u32 });
                }
                Location::Global(index).into()
            }
        }
    }
}

fn register(index: u8) -> Operand {
    Location::Register(index.into()).into()
}

fn temporary(index: u8) -> Operand {
    Location::Temporary(index.into()).into()
}

/// Whether the instructions for this node leave a word, not a value.
fn is_word(expr: &Expr) -> bool {
    let is_boxed = matches!(
        expr.node,
        Node::Variable(Variable::Global { .. }) | Node::Input(_) | Node::Default | Node::Index | Node::Site(_)
    );
    expr.ty.scalar().is_some() && !is_boxed
}

fn is_stored(expr: &Expr) -> bool {
    matches!(expr.node, Node::Constant(_) | Node::Variable(_) | Node::Input(_))
}
