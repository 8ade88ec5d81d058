//! Regular expressions. They have no backtracking, so a search takes time in proportion to the text and the pattern.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::{BuiltIn, Call};
use crate::bytecode::Callee;
use crate::{Budget, Fault, Value};

/// A built-in's parameter of this name is compiled with the program, if it is a constant.
pub(crate) const PARAMETER: &str = "pattern";
const MAX_PATTERN_BYTES: usize = 16 << 10;
/// The most that one pattern may weigh, and all the constant patterns of a program together.
const MAX_WEIGHT: usize = 100_000;
pub(crate) const MAX_PROGRAM_WEIGHT: usize = 2_000_000;
/// What any pattern weighs besides its parts.
const BASE_WEIGHT: usize = 100;
const FUEL_PER_WEIGHT: usize = 200;
const BYTES_PER_WEIGHT: usize = 64;

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("matches(text: str, pattern: str) -> bool", "Whether the pattern occurs anywhere in it.", |call| {
        Ok(pattern(call)?.regex.is_match(call.text(0)?).into())
    }),
    BuiltIn::new("find(text: str, pattern: str) -> str?", "The first match.", |call| {
        Ok(pattern(call)?.regex.find(call.text(0)?).map(|found| found.as_str()).into())
    }),
    BuiltIn::new("find-all(text: str, pattern: str) -> list[str]", "Every match.", |call| {
        let (text, found) = (call.text(0)?, every_match(call)?);
        call.pieces(found.into_iter().map(|range| &text[range]))
    }),
    BuiltIn::new("captures(text: str, pattern: str) -> list[str]?", "The groups of the first match.", |call| {
        let Some(groups) = pattern(call)?.regex.captures(call.text(0)?) else { return Ok(Value::Nil) };
        call.afford(groups.iter().flatten().map(|group| group.len()).sum())?;
        call.pieces(groups.iter().skip(1).map(|group| group.map_or("", |group| group.as_str())))
    }),
    BuiltIn::new("replace-matches(text: str, pattern: str, new: str) -> str", "With every match replaced.", |call| {
        let (text, new, found) = (call.text(0)?, call.text(2)?, every_match(call)?);
        call.afford(found.len().saturating_mul(new.len()))?;
        let (mut replaced, mut copied) = (String::new(), 0);
        for range in found {
            replaced.extend([&text[copied..range.start], new]);
            copied = range.end;
        }
        Ok((replaced + &text[copied..]).into())
    }),
];

#[derive(Debug)]
pub(crate) struct Pattern {
    regex: Regex,
    size: Size,
}

/// Counted from the pattern's syntax with every repetition written out, so it is the same on any machine.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size {
    /// How many places in it a search can be at.
    positions: usize,
    /// The same, with a class counted once for each of its ranges. Compiling costs this.
    pub(crate) weight: usize,
    /// Whether a match can be of any length.
    is_unbounded: bool,
}

impl Size {
    pub(crate) fn of(pattern: &str) -> Result<Size, String> {
        let too_large = || "the pattern is too large".to_owned();
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(too_large());
        }
        let hir = regex_syntax::ParserBuilder::new().nest_limit(50).build().parse(pattern).map_err(invalid)?;
        let weight = count(&hir, true).saturating_add(BASE_WEIGHT + pattern.len());
        let is_unbounded = hir.properties().maximum_len().is_none();
        (weight <= MAX_WEIGHT)
            .then(|| Size { positions: count(&hir, false), weight, is_unbounded })
            .ok_or_else(too_large)
    }
}

fn count(hir: &Hir, by_range: bool) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) if by_range => class.ranges().len().max(1),
        HirKind::Repetition(repeated) => {
            count(&repeated.sub, by_range).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize)
        }
        other => other.subs().iter().fold(1, |sum, part| sum.saturating_add(count(part, by_range))),
    }
}

impl Pattern {
    pub(crate) fn compile(pattern: &str, size: Size) -> Result<Arc<Pattern>, String> {
        let regex = RegexBuilder::new(pattern).size_limit(MAX_WEIGHT * BYTES_PER_WEIGHT).build().map_err(invalid)?;
        Ok(Arc::new(Pattern { regex, size }))
    }
}

/// The library draws the pattern above its last line, which gives the cause.
fn invalid(error: impl ToString) -> String {
    let drawn = error.to_string();
    format!("the pattern is not valid: {}", drawn.lines().last().unwrap_or_default().trim_start_matches("error: "))
}

/// Pays for compiling patterns of this weight.
pub(crate) fn pay_to_compile(meter: &mut Budget, weight: usize) -> Result<(), Fault> {
    meter.burn(weight * FUEL_PER_WEIGHT)?;
    meter.allocate(weight * BYTES_PER_WEIGHT)
}

/// The call's pattern, with one pass over the text paid for.
fn pattern(call: &mut Call<'_>) -> Result<Arc<Pattern>, Fault> {
    let pattern = match &call.site.callee {
        Callee::Library(_, Some(compiled)) => compiled.clone(),
        _ => {
            let written = call.text(1)?;
            call.meter.burn(written.len() * FUEL_PER_WEIGHT)?;
            let size = Size::of(written).map_err(Fault::invalid)?;
            pay_to_compile(call.meter, size.weight)?;
            Pattern::compile(written, size).map_err(Fault::invalid)?
        }
    };
    call.meter.burn(call.text(0)?.len() / 4 * (1 + pattern.size.positions / 32))?;
    Ok(pattern)
}

fn every_match(call: &mut Call<'_>) -> Result<Vec<std::ops::Range<usize>>, Fault> {
    let (pattern, text) = (pattern(call)?, call.text(0)?);
    let paid = |found: regex::Match<'_>| {
        // To know that a match is the longest, the search may have read to the end of the text.
        let read_ahead = if pattern.size.is_unbounded { text.len() - found.end() } else { 0 };
        call.meter.burn(16 + read_ahead / 512).map(|()| found.range())
    };
    pattern.regex.find_iter(text).map(paid).collect()
}
