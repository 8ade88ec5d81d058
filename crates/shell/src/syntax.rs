//! The few forms that all of the shell's grammar is lowered to.

use std::rc::Rc;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Statement {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Redirected(Box<Statement>, Vec<Redirect>),
    Sequence(Vec<Statement>),
    /// `a && b || c`. Each later statement runs if the status so far is success (`true`) or failure.
    Chain(Box<Statement>, Vec<(bool, Statement)>),
    /// The earlier stages, and the last.
    Pipeline(Vec<Statement>, Box<Statement>),
    Not(Box<Statement>),
    Subshell(Box<Statement>),
    If {
        condition: Box<Statement>,
        then: Box<Statement>,
        otherwise: Box<Statement>,
    },
    /// Runs any number of times.
    Loop(Box<Statement>),
    For {
        variable: String,
        values: Vec<Word>,
        body: Box<Statement>,
    },
    Function(String, Rc<Statement>),
    /// A test or a sum: only its substitutions run anything.
    Expand(Word),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) value: Value,
    pub(crate) appends: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Value {
    One(Word),
    Array(Vec<Word>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Redirect {
    Read(Word),
    Write {
        target: Word,
        takes_output: bool,
        appends: bool,
    },
    /// A here-document or here-string.
    Feed(Word),
}

pub(crate) type Word = Vec<Part>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Part {
    /// Unquoted text, in which braces and a leading `~` still have a meaning.
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        edit: Edit,
        quoted: bool,
    },
    Output {
        of: Rc<Statement>,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` when it `reads`.
    Pipe {
        to: Rc<Statement>,
        reads: bool,
    },
    /// Text that is described by `gives`, whatever the parts inside expand to.
    Computed {
        inside: Word,
        gives: char,
    },
}

/// What `${name…}` does to the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Edit {
    None,
    Default(Word),
    Trim { pattern: Word, from_end: bool, longest: bool },
    Replace { pattern: Word, with: Word, everywhere: bool },
}
