//! What is known while one body is checked.

use std::collections::BTreeSet;

use super::Checker;
use crate::bytecode::{self, REGISTERS};
use crate::source::Span;
use crate::{Entry, FactId, Gate, Polarity, Type, ir};

/// What kind of code a body is, which decides what it may read and do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Layer {
    /// Reads only its parameters.
    #[default]
    Function,
    /// Also reads facts and the conversation.
    Rule,
    /// Also writes facts.
    Handler,
    /// Has effects up to this polarity, and reads top-level names.
    Policy(Polarity),
}

#[derive(Debug, Clone)]
pub(super) enum Binding {
    Variable(usize),
    /// A loop's item, which may not be assigned.
    Item(usize),
    Input(usize, Type),
}

#[derive(Default)]
pub(super) struct Body<'a> {
    pub(super) layer: Layer,
    pub(super) locals: Vec<Type>,
    /// Innermost last.
    pub(super) names: Vec<(&'a str, Binding)>,
    /// For the top level, how many of its names are bound so far.
    pub(super) bound_globals: Option<usize>,
    /// The strongest effect so far, and the first place that has it.
    pub(super) derived: (Polarity, Span),
    /// If every path to here has passed a `checkpoint`, where in the text that is first so.
    /// Literals are checked after their neighbours, so having been checked does not put it before an effect.
    pub(super) checkpointed: Option<u32>,
    /// Whether a `!` follows that closes what is queued here.
    pub(super) in_batch: bool,
    pub(super) in_defer: bool,
    pub(super) judges_calls: bool,
    pub(super) reads_arguments: bool,
    pub(super) writes: BTreeSet<FactId>,
}

impl<'a> Body<'a> {
    pub(super) fn new(layer: Layer) -> Self {
        Self { layer, ..Self::default() }
    }

    pub(super) fn binding(&self, name: &str) -> Option<&Binding> {
        self.names.iter().rev().find(|(known, _)| *known == name).map(|(_, binding)| binding)
    }

    /// A local that no name refers to yet.
    pub(super) fn local(&mut self, ty: Type) -> usize {
        self.locals.push(ty);
        self.locals.len() - 1
    }

    pub(super) fn reads_facts(&self) -> bool {
        matches!(self.layer, Layer::Rule | Layer::Handler)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn name_local(&mut self, name: &'a str, binding: Binding, span: Span) {
        // Registers would run out anyway; stopping here keeps the search for a name short.
        if self.body.names.len() >= 2 * REGISTERS {
            self.refuse(span, Gate::Grammar, "too-large", format!("this binds {REGISTERS} or more names at once"));
            self.body.names.pop();
        }
        self.body.names.push((name, binding));
    }

    /// Checks something whose names end with it.
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.names.len();
        let checked = check(self);
        self.body.names.truncate(outer);
        checked
    }

    /// Checks something that may not run, so that a checkpoint in it covers nothing after it.
    pub(super) fn perhaps<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.body.checkpointed;
        let checked = self.scoped(check);
        self.body.checkpointed = before;
        checked
    }

    pub(super) fn new_slot(&mut self) -> u32 {
        self.program.code.functions.push(bytecode::Function::default());
        self.program.code.functions.len() as u32 - 1
    }

    /// Queues the body at hand for emission.
    pub(super) fn function(&mut self, slot: u32, params: usize, body: ir::Expr) -> Entry {
        let polarity = if let Layer::Policy(polarity) = self.body.layer { polarity } else { Polarity::Neutral };
        let locals = std::mem::take(&mut self.body.locals);
        self.functions.push((ir::Function { slot, params, locals, body, bound: None }, polarity));
        Entry(slot)
    }

    pub(super) fn entry(&mut self, body: ir::Expr) -> Entry {
        let slot = self.new_slot();
        self.function(slot, 0, body)
    }
}
