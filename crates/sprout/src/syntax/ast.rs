//! The syntax tree. It borrows names from the text that it was parsed from.

use std::borrow::Cow;

use crate::source::Span;
use crate::{Otherwise, Polarity, Window};

#[derive(Debug, Clone)]
pub struct Name<'a> {
    pub text: Cow<'a, str>,
    pub span: Span,
}

/// `name`, `name[T, …]`, either with `?` after it.
#[derive(Debug, Clone)]
pub struct TypeExpr<'a> {
    pub name: Name<'a>,
    pub arguments: Vec<TypeExpr<'a>>,
    pub optional: bool,
    pub span: Span,
}

/// `name: T`
#[derive(Debug, Clone)]
pub struct Typed<'a> {
    pub name: Name<'a>,
    pub ty: TypeExpr<'a>,
}

#[derive(Debug)]
pub struct Item<'a> {
    pub kind: ItemKind<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ItemKind<'a> {
    UseFile,
    UseStd(Name<'a>),
    Stage(u8),
    Proven,
    Type { name: Name<'a>, fields: Vec<Typed<'a>> },
    Tool(ToolDecl<'a>),
    Machine(MachineDecl<'a>),
    Group { name: Name<'a>, members: Vec<Selector<'a>> },
    Failure { params: Vec<Typed<'a>>, body: Expr<'a> },
    Fact { binding: Typed<'a>, initial: Expr<'a> },
    Handler { on_result: bool, subject: Subject<'a>, body: Expr<'a> },
    Rule(Box<Rule<'a>>),
    Function(Function<'a>),
    Template { name: Name<'a>, params: Vec<Typed<'a>>, body: Expr<'a> },
    Conduct(Box<super::ConductItem<'a>>),
    Statement(Expr<'a>),
}

#[derive(Debug)]
pub struct ToolDecl<'a> {
    pub names: Vec<Name<'a>>,
    pub params: Vec<Typed<'a>>,
    pub open: bool,
    pub returns: TypeExpr<'a>,
    pub polarity: Polarity,
    pub flags: Vec<Name<'a>>,
    pub undo: Option<Name<'a>>,
}

#[derive(Debug)]
pub struct MachineDecl<'a> {
    pub name: Name<'a>,
    pub states: Vec<Name<'a>>,
    pub transitions: Vec<TransitionDecl<'a>>,
}

/// `name: from, … -> to`
#[derive(Debug)]
pub struct TransitionDecl<'a> {
    pub name: Name<'a>,
    pub from: Vec<Name<'a>>,
    pub to: Name<'a>,
}

/// A `fn`, or a `verb` if it has a polarity.
#[derive(Debug)]
pub struct Function<'a> {
    pub name: Name<'a>,
    pub params: Vec<Typed<'a>>,
    pub returns: TypeExpr<'a>,
    pub polarity: Option<(Polarity, Span)>,
    pub body: Expr<'a>,
}

#[derive(Debug)]
pub enum Selector<'a> {
    /// A tool or a group; alone in a rule, also `reply` or `model`.
    Named(Name<'a>),
    Polarity(Polarity),
    Every,
}

/// The tools that a rule or handler applies to, and the arguments that it reads.
#[derive(Debug)]
pub struct Subject<'a> {
    pub selectors: Vec<Selector<'a>>,
    pub params: Vec<Typed<'a>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Rule<'a> {
    pub name: Name<'a>,
    pub needs: Vec<Name<'a>>,
    pub subject: Subject<'a>,
    pub demand: Demand<'a>,
    pub otherwise: Otherwise,
    pub message: Expr<'a>,
}

#[derive(Debug)]
pub enum Demand<'a> {
    Value(Expr<'a>),
    Limit { amount: Expr<'a>, cap: Expr<'a>, key: Option<Expr<'a>>, window: Window },
}

#[derive(Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

type Child<'a> = Box<Expr<'a>>;

#[derive(Debug)]
pub enum ExprKind<'a> {
    Nil,
    None,
    Bool(bool),
    Number {
        digits: &'a str,
        negative: bool,
    },
    Duration(i64),
    Text(Cow<'a, str>),
    Interpolation(Vec<Expr<'a>>),
    Name(&'a str),
    List(Vec<Expr<'a>>),
    /// A record, map or set, as its place declares.
    Braces(Vec<(Expr<'a>, Option<Expr<'a>>)>),
    Sequence(Vec<Expr<'a>>),
    Bind(Box<Typed<'a>>, Child<'a>),
    Assign(Child<'a>, Child<'a>),
    If(Child<'a>, Child<'a>, Option<Child<'a>>),
    While(Child<'a>, Child<'a>),
    Loop(Box<Loop<'a>>),
    Not(Child<'a>),
    Negate(Child<'a>),
    And(Vec<Expr<'a>>),
    Or(Vec<Expr<'a>>),
    Binary(Operator, Child<'a>, Child<'a>),
    Field(Child<'a>, Name<'a>),
    Index(Child<'a>, Child<'a>),
    Call(Name<'a>, Vec<Expr<'a>>),
    /// A verb or capability with its arguments.
    Effect(Name<'a>, Vec<Expr<'a>>),
    /// `!`
    Close,
    Defer(Box<Defer<'a>>),
    /// The text between the parentheses.
    Quote(Span),
    Splice(Child<'a>, Vec<Edit<'a>>),
    /// Stands for a body that did not parse, so that its definition is still declared.
    Invalid,
}

/// `for x: T in xs ( … )` or `all(x: T in xs, e)` and its kin.
#[derive(Debug)]
pub struct Loop<'a> {
    pub kind: LoopKind,
    pub item: Typed<'a>,
    pub over: Expr<'a>,
    pub body: Expr<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopKind {
    For,
    All,
    Any,
    Count,
    Sum,
    Filter,
    Each,
}

#[derive(Debug)]
pub struct Defer<'a> {
    pub batch: Expr<'a>,
    /// `when`, `strength`, `threshold` and `expires`, as far as they are given.
    pub clauses: Vec<(Name<'a>, Expr<'a>)>,
}

/// One edit of a `splice`, such as `replace(#OLD, #NEW)`.
#[derive(Debug)]
pub struct Edit<'a> {
    pub action: Name<'a>,
    pub operands: Vec<Expr<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    In,
    NotIn,
    Default,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Arithmetic::Add => "+",
            Arithmetic::Subtract => "-",
            Arithmetic::Multiply => "*",
            Arithmetic::Divide => "/",
            Arithmetic::Remainder => "%",
        }
    }
}

/// Each discriminant has a bit for less, equal and greater, set if the comparison then holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less = 0b001,
    Equal = 0b010,
    LessOrEqual = 0b011,
    Greater = 0b100,
    NotEqual = 0b101,
    GreaterOrEqual = 0b110,
}

impl Comparison {
    #[inline(always)]
    pub(crate) fn holds(self, ordering: std::cmp::Ordering) -> bool {
        self as u8 >> (ordering as i8 + 1) & 1 == 1
    }

    pub(crate) fn is_equality(self) -> bool {
        matches!(self, Comparison::Equal | Comparison::NotEqual)
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Comparison::Less => Comparison::GreaterOrEqual,
            Comparison::Equal => Comparison::NotEqual,
            Comparison::LessOrEqual => Comparison::Greater,
            Comparison::Greater => Comparison::LessOrEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::GreaterOrEqual => Comparison::Less,
        }
    }
}
