//! The checker: syntax trees to typed `ir`, with every problem reported in one pass.
//!
//! It extends a [`Program`] in place, so a source file and enacted code take the same path.

mod assign;
mod body;
mod calls;
mod conduct;
mod control;
mod effects;
mod expr;
mod fingerprint;
mod items;
mod literals;
mod lock;
mod machines;
mod operators;
mod overloads;
mod proof;
mod rules;
mod tools;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use proof::Proof;
pub(crate) use tools::PREDECLARED_TOOLS;

use crate::emit::emit;
use crate::library::patterns::Pattern;
use crate::load::{Lexed, MAX_SOURCE_BYTES, too_large};
use crate::program::Script;
use crate::scope::Key;
use crate::source::{File, Span};
use crate::syntax::ast::{Item, Typed};
use crate::syntax::{Token, lex, parse, parse_quoted};
use crate::unmet::Problem;
use crate::{Definition, Gate, Polarity, Program, Source, Unmet, code, ir};
use body::Body;

pub(crate) const MAX_PROBLEMS: usize = 100;

struct Checker<'a> {
    program: &'a mut Program,
    problems: Vec<Problem>,
    /// For enacted code, the most that it may do.
    enacted: Option<Polarity>,
    /// Declared records that nothing has needed yet.
    unresolved: BTreeMap<&'a str, (Span, &'a [Typed<'a>])>,
    resolving: Vec<&'a str>,
    /// How many written types enclose the one at hand, through every record.
    type_depth: usize,
    /// Each constant pattern so far.
    patterns: BTreeMap<String, Arc<Pattern>>,
    proven_files: BTreeSet<u32>,
    /// What the item at hand uses.
    uses: BTreeSet<Key>,
    body: Body<'a>,
    /// With the declared polarity of each.
    functions: Vec<(ir::Function, Polarity)>,
    /// Facts whose first value is computed once there is code to run.
    initials: Vec<(usize, crate::Entry)>,
    definitions: Vec<Definition>,
    script: Option<Script>,
}

/// What enacted code holds.
pub(crate) struct Enacted {
    pub(crate) definitions: Vec<Definition>,
    pub(crate) script: Option<Script>,
}

/// Checks an operator's files. The first is the main one.
pub(crate) fn program(files: Vec<Lexed>) -> Result<Program, Vec<Unmet>> {
    let mut program =
        Program { sources: files.iter().map(|(source, _)| source.clone()).collect(), ..Program::default() };
    let mut files: Vec<_> = files.into_iter().map(|(source, tokens)| (program.files.add(source).1, tokens)).collect();
    // What a file uses stands before it, so its handlers run first and its values can be needed.
    files.reverse();
    match extend(&mut program, &files, None) {
        Ok(checked) => program.top_level = checked.script,
        Err(problems) => return Err(problems.into_iter().map(|(_, unmet)| unmet).collect()),
    }
    Ok(program)
}

/// Adds enacted code to a program, which is of no further use if there are problems. Each names its text by position.
pub(crate) fn enacted(
    program: &mut Program,
    texts: &[&str],
    ceiling: Polarity,
) -> Result<Enacted, Vec<(usize, Unmet)>> {
    if let Some(at) = texts.iter().position(|text| text.len() > MAX_SOURCE_BYTES) {
        return Err(vec![(at, too_large())]);
    }
    let (mut files, mut first) = (Vec::new(), None);
    for text in texts {
        let (number, file) = program.files.add(Source::cleaned(code::FILE, text));
        first.get_or_insert(number);
        files.push((file.clone(), lex(&file.source.text, number)));
    }
    let position = |file: u32| file.saturating_sub(first.unwrap_or(0)) as usize;
    extend(program, &files, Some(ceiling))
        .map_err(|all| all.into_iter().map(|(file, unmet)| (position(file), unmet)).collect())
}

fn extend(
    program: &mut Program,
    files: &[(Arc<File>, Vec<Token>)],
    enacted: Option<Polarity>,
) -> Result<Enacted, Vec<(u32, Unmet)>> {
    let (mut items, mut problems) = (Vec::<Item<'_>>::new(), Vec::new());
    let parse = if enacted.is_some() { parse_quoted } else { parse };
    for (file, tokens) in files {
        let (parsed, broken) = parse(&file.source.text, tokens);
        items.extend(parsed);
        problems.extend(broken);
    }
    let mut checker = Checker {
        program,
        problems,
        enacted,
        unresolved: BTreeMap::new(),
        resolving: Vec::new(),
        type_depth: 0,
        patterns: BTreeMap::new(),
        proven_files: BTreeSet::new(),
        uses: BTreeSet::new(),
        body: Body::default(),
        functions: Vec::new(),
        initials: Vec::new(),
        definitions: Vec::new(),
        script: None,
    };
    checker.items(&items);
    checker.finish()
}

impl Checker<'_> {
    fn finish(mut self) -> Result<Enacted, Vec<(u32, Unmet)>> {
        // Each of these needs all that went before it to be sound.
        for stage in [Self::prove, Self::emit_all, Self::compute_initials] {
            if self.problems.is_empty() {
                stage(&mut self);
            }
        }
        if self.problems.is_empty() {
            return Ok(Enacted { definitions: self.definitions, script: self.script });
        }
        self.problems.sort_by_key(|problem| (problem.span.file, problem.span.start));
        self.problems.dedup_by(|a, b| a.span == b.span && a.unmet == b.unmet);
        let placed = |problem: Problem| (problem.span.file, problem.unmet.at(self.program.files.place(problem.span)));
        Err(self.problems.into_iter().take(MAX_PROBLEMS).map(placed).collect())
    }

    fn emit_all(&mut self) {
        let code = &mut self.program.code;
        for (function, polarity) in &self.functions {
            let start = code.ops.len();
            self.problems.extend(emit(code, function).err());
            code.enacted.extend(self.enacted.map(|_| (start..code.ops.len(), *polarity)));
        }
    }

    fn report(&mut self, span: Span, unmet: Unmet) -> ir::Expr {
        self.problems.push(Problem::new(span, unmet));
        ir::Expr::unknown(span)
    }

    fn refuse(&mut self, span: Span, gate: Gate, rule: &str, message: impl Into<String>) -> ir::Expr {
        self.report(span, Unmet::new(gate, rule, message))
    }

    /// Looking for a near name takes time in proportion to the program, so it stops once enough is reported.
    fn unknown<'k>(&self, what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Unmet {
        let unmet = Unmet::new(Gate::Name, format!("unknown-{what}"), format!("there is no {what} `{name}`"));
        if self.problems.len() < MAX_PROBLEMS { unmet.suggest(name, known) } else { unmet }
    }

    fn duplicate(&mut self, span: Span, name: &str) {
        self.refuse(span, Gate::Name, "duplicate", format!("`{name}` is defined twice"));
    }
}
