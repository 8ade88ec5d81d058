//! Regular expressions. They have no backtracking, so a search takes time in proportion to the text.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::{BuiltIn, Call};
use crate::bytecode::Callee;
use crate::{Fault, Value};

/// A built-in's parameter of this name is compiled with the program, if it is a constant.
pub(crate) const PARAMETER: &str = "pattern";
const MAX_COMPILED_BYTES: usize = 4 << 20;
/// Compiling a pattern at run time can take as long as this many instructions.
pub(crate) const COMPILE_FUEL: usize = 200_000;

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("matches(text: str, pattern: str) -> bool", "Whether the pattern occurs anywhere in it.", |call| {
        Ok(pattern(call)?.is_match(call.text(0)?).into())
    }),
    BuiltIn::new("find(text: str, pattern: str) -> str?", "The first match.", |call| {
        Ok(pattern(call)?.find(call.text(0)?).map(|found| found.as_str()).into())
    }),
    BuiltIn::new("find-all(text: str, pattern: str) -> list[str]", "Every match.", |call| {
        let pattern = pattern(call)?;
        call.pieces(pattern.find_iter(call.text(0)?).map(|found| found.as_str()))
    }),
    BuiltIn::new("captures(text: str, pattern: str) -> list[str]?", "The groups of the first match.", |call| {
        let Some(groups) = pattern(call)?.captures(call.text(0)?) else { return Ok(Value::Nil) };
        call.afford(groups.iter().flatten().map(|group| group.len()).sum())?;
        call.pieces(groups.iter().skip(1).map(|group| group.map_or("", |group| group.as_str())))
    }),
    BuiltIn::new("replace-matches(text: str, pattern: str, new: str) -> str", "With every match replaced.", |call| {
        let (pattern, text, new) = (pattern(call)?, call.text(0)?, call.text(2)?);
        call.afford(pattern.find_iter(text).count().saturating_mul(new.len()))?;
        Ok(Value::text(&pattern.replace_all(text, regex::NoExpand(new))))
    }),
];

pub(crate) fn compile(pattern: &str) -> Result<Arc<Regex>, String> {
    RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build().map(Arc::new).map_err(|error| {
        // The library draws the pattern above its last line, which gives the cause.
        let drawn = error.to_string();
        format!("the pattern is not valid: {}", drawn.lines().last().unwrap_or_default().trim_start_matches("error: "))
    })
}

fn pattern(call: &mut Call<'_>) -> Result<Arc<Regex>, Fault> {
    let (text, written) = (call.text(0)?, call.text(1)?);
    call.meter.burn(text.len() / 4 * (1 + written.len() / 256))?;
    match &call.site.callee {
        Callee::Library(_, Some(compiled)) => Ok(compiled.clone()),
        _ => {
            call.meter.burn(COMPILE_FUEL + 100 * written.len()).and_then(|()| compile(written).map_err(Fault::invalid))
        }
    }
}
