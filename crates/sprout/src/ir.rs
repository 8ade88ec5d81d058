//! Checked code: a tree in which every name is resolved and every node has its type.

use crate::bytecode::Callee;
use crate::source::Span;
use crate::syntax::ast::{Arithmetic, Comparison, LoopKind};
use crate::{Type, Value};

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) slot: u32,
    /// Its first locals.
    pub(crate) params: usize,
    pub(crate) locals: Vec<Type>,
    pub(crate) body: Expr,
    /// The most fuel that it can use, if that is proven.
    pub(crate) bound: Option<i64>,
}

#[derive(Debug, Clone)]
pub(crate) struct Expr {
    pub(crate) node: Node,
    /// In the order in which they are evaluated.
    pub(crate) operands: Vec<Expr>,
    pub(crate) ty: Type,
    pub(crate) span: Span,
    /// Whether evaluating it may change a variable.
    pub(crate) assigns: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variable {
    Local(usize),
    /// A top-level name. Unless it is known to be bound, that is checked at each use.
    Global {
        index: usize,
        bound: bool,
    },
}

/// A change to part of a variable, made in place.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Update {
    /// Operands: the item.
    Push,
    /// Operands: the key or index, and the value.
    Insert,
    /// Operands: the key.
    Remove,
    /// Operands: the value.
    Field(usize),
}

#[derive(Debug, Clone)]
pub(crate) enum Node {
    Constant(Value),
    Variable(Variable),
    /// A parameter of a rule or handler.
    Input(usize),
    Sequence,
    Bind(Variable),
    Assign(Variable),
    Update(Variable, Update),
    If,
    While,
    /// Binds this local to each item. Operands: a list, or the two ends of a range; then the body.
    Loop(LoopKind, usize),
    Not,
    And,
    Or,
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// Operands: the item and the collection.
    Contains,
    Default,
    /// The same value under a wider type.
    Widen,
    List,
    Record,
    Field(usize),
    Index,
    Call {
        slot: u32,
        is_verb: bool,
    },
    /// Work that is done outside the instruction loop.
    Site(Callee),
    Try,
}

impl Expr {
    pub(crate) fn new(node: Node, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
        let itself = matches!(
            node,
            Node::Assign(_) | Node::Update(..) | Node::Call { is_verb: true, .. } | Node::Site(Callee::Action(_))
        );
        let assigns = itself || operands.iter().any(|operand| operand.assigns);
        Expr { node, operands, ty, span, assigns }
    }

    pub(crate) fn leaf(node: Node, ty: Type, span: Span) -> Expr {
        Expr::new(node, Vec::new(), ty, span)
    }

    pub(crate) fn constant(value: Value, ty: Type, span: Span) -> Expr {
        Expr::leaf(Node::Constant(value), ty, span)
    }

    pub(crate) fn nil(span: Span) -> Expr {
        Expr::constant(Value::Nil, Type::Nil, span)
    }

    /// Stands for something already reported.
    pub(crate) fn unknown(span: Span) -> Expr {
        Expr::constant(Value::Nil, Type::Unknown, span)
    }

    pub(crate) fn site(callee: Callee, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
        Expr::new(Node::Site(callee), operands, ty, span)
    }

    pub(crate) fn sequence(mut steps: Vec<Expr>, span: Span) -> Expr {
        if steps.len() == 1 && !matches!(steps[0].node, Node::Bind(_)) {
            return steps.remove(0);
        }
        let ty = steps.last().map_or(Type::Nil, |last| last.ty.clone());
        Expr::new(Node::Sequence, steps, ty, span)
    }

    pub(crate) fn widened(self, ty: Type) -> Expr {
        match self.node {
            Node::Constant(_) => Expr { ty, ..self },
            _ => {
                let span = self.span;
                Expr::new(Node::Widen, vec![self], ty, span)
            }
        }
    }

    pub(crate) fn as_constant(&self) -> Option<&Value> {
        if let Node::Constant(value) = &self.node { Some(value) } else { None }
    }
}

/// The values of these expressions, if all are constants.
pub(crate) fn constants(exprs: &[Expr]) -> Option<Vec<Value>> {
    exprs.iter().map(|expr| expr.as_constant().cloned()).collect()
}
