//! Regular expressions. They have no backtracking, so a search takes time in proportion to the text and the pattern.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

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
/// A step moves one place in the pattern on by one byte.
const STEPS_PER_FUEL: usize = 4;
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
#[derive(Debug, Clone)]
pub(crate) struct Size {
    /// How many places in it a search can be at, at one time.
    width: usize,
    /// How many places it has, with a class counted once for each of its ranges. Compiling costs this.
    pub(crate) weight: usize,
    /// The characters that it can take any number of.
    looped: ClassUnicode,
    /// The most other characters that a match can hold.
    longest: usize,
}

impl Size {
    pub(crate) fn of(pattern: &str) -> Result<Size, String> {
        let too_large = || format!("the pattern has over {MAX_WEIGHT} parts, with its repetitions written out");
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("the pattern is longer than {} KiB", MAX_PATTERN_BYTES >> 10));
        }
        let hir = regex_syntax::ParserBuilder::new().nest_limit(50).build().parse(pattern).map_err(invalid)?;
        let weight = weight(&hir).saturating_add(BASE_WEIGHT + pattern.len());
        let size = || Size { width: width(&hir), weight, looped: looped(&hir, false), longest: longest(&hir) };
        (weight <= MAX_WEIGHT).then(size).ok_or_else(too_large)
    }

    /// How far past a match the search may have read, to know that there is no better one.
    fn read_ahead(&self, rest: &str) -> usize {
        let ranges = self.looped.ranges();
        let is_looped = |next: char| {
            ranges.get(ranges.partition_point(|range| range.end() < next)).is_some_and(|range| range.start() <= next)
        };
        rest.char_indices().filter(|(_, next)| !is_looped(*next)).nth(self.longest).map_or(rest.len(), |(at, _)| at)
    }
}

fn copies(repeated: &Repetition) -> usize {
    repeated.max.unwrap_or(repeated.min).max(1) as usize
}

fn weight(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len().max(1),
        HirKind::Repetition(repeated) => weight(&repeated.sub).saturating_mul(copies(repeated)),
        other => other.subs().iter().fold(1, |sum, part| sum.saturating_add(weight(part))),
    }
}

fn width(hir: &Hir) -> usize {
    let properties = hir.properties();
    match hir.kind() {
        // A search is at two places in a word only if the word has begun again.
        HirKind::Literal(word) => word.0.iter().filter(|byte| Some(*byte) == word.0.first()).count(),
        // A choice of plain words is searched as one tree.
        HirKind::Alternation(_) if properties.is_alternation_literal() => properties.maximum_len().unwrap_or(1),
        // So is a word in either case, whose letters are classes.
        HirKind::Concat(letters) if letters.iter().all(|letter| matches!(letter.kind(), HirKind::Class(_))) => {
            let first = looped(&letters[0], true);
            let begins_again = |letter: &&Hir| {
                let mut shared = looped(letter, true);
                shared.intersect(&first);
                !shared.ranges().is_empty()
            };
            letters.iter().filter(begins_again).count().max(1)
        }
        HirKind::Repetition(repeated) => width(&repeated.sub) * copies(repeated),
        other => other.subs().iter().map(width).sum::<usize>().max(1),
    }
}

fn longest(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(word) => word.0.len(),
        HirKind::Class(_) => 1,
        HirKind::Repetition(repeated) => repeated.max.map_or(0, |max| longest(&repeated.sub) * max as usize),
        HirKind::Alternation(choices) => choices.iter().map(longest).max().unwrap_or(0),
        other => other.subs().iter().map(longest).sum(),
    }
}

fn looped(hir: &Hir, in_loop: bool) -> ClassUnicode {
    match hir.kind() {
        HirKind::Literal(word) if in_loop => {
            ClassUnicode::new(String::from_utf8_lossy(&word.0).chars().map(|one| ClassUnicodeRange::new(one, one)))
        }
        HirKind::Class(Class::Unicode(class)) if in_loop => class.clone(),
        HirKind::Class(Class::Bytes(class)) if in_loop => class.to_unicode_class().unwrap_or_else(ClassUnicode::empty),
        HirKind::Repetition(repeated) => looped(&repeated.sub, in_loop || repeated.max.is_none()),
        other => other.subs().iter().fold(ClassUnicode::empty(), |mut all, part| {
            all.union(&looped(part, in_loop));
            all
        }),
    }
}

impl Pattern {
    pub(crate) fn compile(pattern: &str, size: Size) -> Result<Arc<Pattern>, String> {
        let regex = RegexBuilder::new(pattern).size_limit(MAX_WEIGHT * BYTES_PER_WEIGHT).build().map_err(invalid)?;
        Ok(Arc::new(Pattern { regex, size }))
    }

    /// The price is the slowest search's, since some text sends any pattern down that path.
    fn pay_to_read(&self, bytes: usize, meter: &mut Budget) -> Result<(), Fault> {
        meter.burn(bytes.saturating_mul(self.size.width) / STEPS_PER_FUEL)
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
    pattern.pay_to_read(call.text(0)?.len(), call.meter)?;
    Ok(pattern)
}

fn every_match(call: &mut Call<'_>) -> Result<Vec<std::ops::Range<usize>>, Fault> {
    let (pattern, text) = (pattern(call)?, call.text(0)?);
    let paid = |found: regex::Match<'_>| {
        call.meter.burn(16)?;
        pattern.pay_to_read(pattern.size.read_ahead(&text[found.end()..]), call.meter).map(|()| found.range())
    };
    pattern.regex.find_iter(text).map(paid).collect()
}
