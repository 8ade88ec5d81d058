//! Typed bytecode. It is made only by `emit` and is never stored or loaded.
//!
//! A frame has two register files: untagged words for `bool`, `int`, `time` and `span`, and values for the rest.

use std::ops::Range;
use std::sync::Arc;

use crate::library::BuiltIn;
use crate::library::patterns::Pattern;
use crate::source::Span;
use crate::syntax::ast::{Arithmetic, Comparison};
use crate::types::Scalar;
use crate::{Ambient, FactId, Polarity, Type, Value};

/// Registers of each kind in a frame. A byte names one, so indexing a frame's words needs no bounds check.
pub(crate) const REGISTERS: usize = 256;

/// A piece of a program that [`Vm`](crate::Vm) can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry(pub(crate) u32);

#[derive(Debug, Clone, Default)]
pub(crate) struct Code {
    pub(crate) ops: Vec<Op>,
    /// Where each instruction came from.
    pub(crate) spans: Vec<Span>,
    pub(crate) constants: Vec<Value>,
    pub(crate) sites: Vec<Arc<Site>>,
    /// Runs of operands, for instructions that take many.
    pub(crate) operands: Vec<Operand>,
    pub(crate) fields: Vec<Field>,
    /// Calls go through this table, so a redefinition replaces one row and running frames finish their old code.
    pub(crate) functions: Vec<Function>,
    /// Each stretch of enacted instructions, in order, with the most that it may do.
    pub(crate) enacted: Vec<(Range<usize>, Polarity)>,
    /// What its constant patterns weigh together.
    pub(crate) pattern_weight: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Function {
    pub(crate) start: u32,
    /// How many value registers it uses.
    pub(crate) values: u32,
    /// The fuel charged on entry: its length, or its whole bound if it is proven.
    pub(crate) cost: i64,
    pub(crate) returns: Option<Scalar>,
}

/// Where an instruction finds a value, without copying it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Operand(u32);

pub(crate) enum Location {
    Register(usize),
    /// A register that nothing reads again, so its value may be moved out.
    Temporary(usize),
    Global(usize),
    Input(usize),
    Constant(usize),
}

impl From<Location> for Operand {
    fn from(location: Location) -> Self {
        let (index, tag) = match location {
            Location::Register(index) => (index, 0),
            Location::Temporary(index) => (index, 1),
            Location::Global(index) => (index, 2),
            Location::Input(index) => (index, 3),
            Location::Constant(index) => (index, 4),
        };
        Self((index as u32) << 3 | tag)
    }
}

impl Operand {
    #[inline(always)]
    pub(crate) fn location(self) -> Location {
        let index = (self.0 >> 3) as usize;
        match self.0 & 7 {
            0 => Location::Register(index),
            1 => Location::Temporary(index),
            2 => Location::Global(index),
            3 => Location::Input(index),
            _ => Location::Constant(index),
        }
    }
}

/// Where a new record's field comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Field {
    Word(u8, Scalar),
    Value(Operand),
}

/// The item that a loop is at, or one field of it, read where it lies.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Item {
    pub(crate) list: u8,
    /// The word that holds its position.
    pub(crate) index: u8,
    pub(crate) field: Option<u8>,
}

/// `to`, `a` and `b` name words if they are bytes. `into` names a value register.
#[derive(Debug, Clone, Copy)]
// A tag of its own, not one shared with `ValueOp`, keeps dispatch to a load and a jump.
#[repr(u8)]
pub(crate) enum Op {
    Load {
        to: u8,
        bits: i64,
    },
    Move {
        to: u8,
        a: u8,
    },
    Add {
        to: u8,
        a: u8,
        b: u8,
    },
    Subtract {
        to: u8,
        a: u8,
        b: u8,
    },
    Multiply {
        to: u8,
        a: u8,
        b: u8,
    },
    Divide {
        to: u8,
        a: u8,
        b: u8,
    },
    Remainder {
        to: u8,
        a: u8,
        b: u8,
    },
    AddConstant {
        to: u8,
        a: u8,
        b: i64,
    },
    MultiplyConstant {
        to: u8,
        a: u8,
        b: i64,
    },
    DivideConstant {
        to: u8,
        a: u8,
        b: u32,
    },
    RemainderConstant {
        to: u8,
        a: u8,
        b: u32,
    },

    Jump {
        target: u32,
    },
    JumpLess {
        a: u8,
        b: u8,
        target: u32,
    },
    JumpNotLess {
        a: u8,
        b: u8,
        target: u32,
    },
    JumpEqual {
        a: u8,
        b: u8,
        target: u32,
    },
    JumpNotEqual {
        a: u8,
        b: u8,
        target: u32,
    },
    JumpLessConstant {
        a: u8,
        b: i64,
        target: u32,
    },
    JumpNotLessConstant {
        a: u8,
        b: i64,
        target: u32,
    },
    JumpEqualConstant {
        a: u8,
        b: i64,
        target: u32,
    },
    JumpNotEqualConstant {
        a: u8,
        b: i64,
        target: u32,
    },
    JumpCompare {
        comparison: Comparison,
        a: Operand,
        b: Operand,
        target: u32,
    },
    JumpContains {
        when: bool,
        item: Operand,
        collection: Operand,
        target: u32,
    },
    JumpPresent {
        value: Operand,
        target: u32,
    },

    // Every backward jump is one of these, and pays for the loop's length.
    Repeat {
        cost: u32,
        target: u32,
    },
    RepeatLess {
        a: u8,
        b: u8,
        cost: u32,
        target: u32,
    },
    /// Adds one to `a`, and repeats while it is below `b`.
    RepeatCounting {
        a: u8,
        b: u8,
        cost: u32,
        target: u32,
    },

    Length {
        to: u8,
        list: u8,
    },
    Item {
        into: u8,
        item: Item,
    },
    ItemWord {
        to: u8,
        item: Item,
    },
    /// Notes where a list under construction starts. Its items are gathered outside any value, so none is shared.
    BeginList {
        to: u8,
    },
    Gather {
        item: Operand,
    },
    EndList {
        into: u8,
        start: u8,
    },

    /// The callee's frame starts at these registers, which hold its arguments and receive its result.
    Call {
        slot: u32,
        words: u8,
        values: u8,
        metered: bool,
    },
    /// Both returns first clear this many value registers, so that no stale reference forces a copy.
    ReturnWord {
        a: u8,
        clear: u16,
    },
    ReturnValue {
        value: Operand,
        clear: u16,
    },

    Box {
        into: u8,
        a: u8,
        kind: Scalar,
    },
    Unbox {
        to: u8,
        value: Operand,
    },
    FieldWord {
        to: u8,
        record: Operand,
        field: u8,
    },
    Record {
        into: u8,
        count: u8,
        first: u32,
    },
    Value(ValueOp),
    /// Leaves the loop for [`Run`](crate::Run).
    Act {
        into: u8,
        site: u32,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum ValueOp {
    Copy {
        place: Operand,
        value: Operand,
    },
    /// Marks so many top-level names as bound.
    Bound {
        globals: u32,
    },
    RequireBound {
        global: u32,
    },
    Decimal {
        operator: Arithmetic,
        into: u8,
        a: Operand,
        b: Operand,
    },
    List {
        into: u8,
        first: u32,
        count: u32,
    },
    Field {
        into: u8,
        record: Operand,
        field: u8,
    },
    Index {
        into: u8,
        collection: Operand,
        key: Operand,
    },
    Push {
        place: Operand,
        item: Operand,
    },
    Insert {
        place: Operand,
        key: Operand,
        value: Operand,
    },
    Remove {
        place: Operand,
        key: Operand,
    },
    SetField {
        place: Operand,
        field: u8,
        value: Operand,
    },
    Site {
        into: u8,
        site: u32,
    },
}

impl Op {
    pub(crate) fn target(&mut self) -> Option<&mut u32> {
        match self {
            Op::Jump { target }
            | Op::JumpLess { target, .. }
            | Op::JumpNotLess { target, .. }
            | Op::JumpEqual { target, .. }
            | Op::JumpNotEqual { target, .. }
            | Op::JumpLessConstant { target, .. }
            | Op::JumpNotLessConstant { target, .. }
            | Op::JumpEqualConstant { target, .. }
            | Op::JumpNotEqualConstant { target, .. }
            | Op::JumpCompare { target, .. }
            | Op::JumpContains { target, .. }
            | Op::JumpPresent { target, .. } => Some(target),
            _ => None,
        }
    }
}

/// A call out of the instruction loop, with the types that it was checked at.
#[derive(Debug)]
pub(crate) struct Site {
    pub(crate) callee: Callee,
    pub(crate) operands: Vec<Operand>,
    pub(crate) types: Vec<Type>,
    pub(crate) returns: Type,
}

#[derive(Debug, Clone)]
pub(crate) enum Callee {
    /// With its pattern, if that is a constant.
    Library(&'static BuiltIn, Option<Arc<Pattern>>),
    Host(Access),
    Action(Action),
}

/// What the value layer asks of its [`Host`](crate::Host).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Fact(FactId),
    /// The entry at a key, which must be there.
    Entry(FactId),
    OptionalEntry(FactId),
    HasEntry(FactId),
    SetFact(FactId),
    SetEntry(FactId),
    RemoveEntry(FactId),
    Ambient(Ambient),
    Arguments,
}

/// What policy code asks of its [`Run`](crate::Run).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Operands: the tool's name, then each argument's name and value.
    Effect {
        tool: usize,
    },
    OpenBatch,
    CloseBatch,
    /// Closes the batch. Operands: context, strength, threshold and lifetime.
    Defer,
    /// The next instruction jumps to where a refusal resumes.
    BeginTry,
    EndTry,
    Checkpoint,
    Ask {
        ceiling: Polarity,
    },
    Enact {
        ceiling: Polarity,
    },
    /// Packs a verb's name and arguments.
    Task,
    Quote,
    Parse,
    Now,
}
