//! Reduces calls and results to numbers that are equal when nothing has changed.

use super::failure::{Signs, is_log};
use crate::input::Call;
use std::collections::BTreeSet;

/// A failure's cause is at one of its ends.
const END_BYTES: usize = 2048;
/// A number beside one of these counts tries or time, so its change is no progress.
const COUNTERS: [&str; 18] = [
    "elapsed",
    "duration",
    "latency",
    "attempt",
    "retry",
    "try",
    "after",
    "pid",
    "id",
    "ms",
    "s",
    "sec",
    "second",
    "seconds",
    "took",
    "milliseconds",
    "attempts",
    "retries",
];
/// A number beside one of these measures work, however long it is.
const PROGRESS: [&str; 8] = ["done", "processed", "completed", "succeeded", "passed", "remaining", "left", "progress"];
/// Words that arguments and errors often share by chance.
const COMMON: [&str; 16] =
    ["a", "the", "to", "of", "in", "for", "is", "no", "not", "or", "and", "with", "file", "found", "error", "command"];
const EXIT_WORDS: [&str; 8] = ["exit", "exited", "code", "status", "with", "command", "error", "failed"];

/// What one finished step of the agent looked like.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Print {
    pub(super) call: CallPrint,
    /// A success is its call and its exact result. A failure is its tool and its words, less times and ids.
    pub(super) outcome: u32,
    /// A failure's words less those that echo its arguments, so that a reworded call matches. `None` on success.
    pub(super) gist: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct CallPrint {
    pub(super) tool: u32,
    pub(super) exact: u32,
}

impl CallPrint {
    pub(super) fn of(call: &Call) -> Self {
        let canonical = sprout::canonical_json(&call.arguments);
        let tool = word_hash(&call.tool);
        Self { tool, exact: mix(tool, text_hash(canonical.as_deref().unwrap_or(&call.arguments))) }
    }

    /// Quicker than [`CallPrint::of`], and enough to know a reply that is given twice.
    pub(super) fn as_written(call: &Call) -> u32 {
        mix(word_hash(&call.tool), text_hash(&call.arguments))
    }
}

impl Print {
    pub(super) fn of(call: &Call, result: &str, flagged: bool) -> Self {
        let print = CallPrint::of(call);
        let signs = Signs::of(result);
        let is_error = flagged || signs.read_as_error();
        if !is_error && !signs.show_bad_status() {
            return Self { call: print, outcome: mix(print.exact, text_hash(result)), gist: None };
        }
        let said = steady_words(result);
        // A bare exit status says nothing about its cause: four searches that find nothing are four different facts.
        let bare = said.iter().any(|word| word.starts_with("exit") || word.starts_with("Exit"))
            && said.iter().all(|word| is_among(word, &EXIT_WORDS) || is_number(word));
        // Nor does a status in what may be a record, or an error in a log, show that another call fails alike.
        let seed = if bare || !is_error || is_log(result) { print.exact } else { print.tool };
        let echoes: BTreeSet<u32> =
            ends(&call.arguments, END_BYTES).into_iter().flat_map(words).map(word_hash).collect();
        let own = said.iter().filter(|word| !is_among(word, &COMMON)).map(|word| word_hash(word));
        let gist = own.filter(|word| !echoes.contains(word)).fold(seed, mix);
        Self { call: print, outcome: said.iter().map(|word| word_hash(word)).fold(seed, mix), gist: Some(gist) }
    }

    /// Something that the model produced and that nothing answered.
    pub(super) fn unanswered(output: u32) -> Self {
        Self { call: CallPrint::default(), outcome: output, gist: None }
    }
}

/// The words of a failure, less those that differ on every try. A count stays, since "2 tests failed" after
/// "3 tests failed" is progress.
fn steady_words(text: &str) -> Vec<&str> {
    let is_edge = |c: char| !c.is_alphanumeric() && c != '%';
    let tokens: Vec<&str> = ends(text, END_BYTES)
        .into_iter()
        .flat_map(|end| end.split(|c: char| is_edge(c) && !matches!(c, '.' | ':' | '-')))
        .map(|token| token.trim_matches(is_edge))
        .filter(|token| !token.is_empty())
        .collect();
    let is_beside = |at: usize, list: &[&str]| {
        [at.wrapping_sub(1), at + 1].iter().filter_map(|&near| tokens.get(near)).any(|word| is_among(word, list))
    };
    let number = |at: usize| tokens.get(at).and_then(|token| token.parse::<u32>().ok());
    let is_part_of_whole = |at: usize| {
        let whole = number(at + 1 + usize::from(tokens.get(at + 1) == Some(&"of")));
        number(at).is_some_and(|part| Some(part) <= whole)
    };
    let is_steady = |&(at, token): &(usize, &&str)| {
        let is_place = token.contains(':') && token.starts_with(char::is_alphabetic);
        let is_code = token.len() <= 6 && token.starts_with(|c: char| c.is_ascii_uppercase());
        // A long number is an id, unless it says how many of something there are.
        let is_amount = || {
            token.len() <= 3
                || tokens.get(at + 1).is_some_and(|next| is_plural(next))
                || is_beside(at, &PROGRESS)
                || is_part_of_whole(at)
        };
        let is_count = is_number(token) && is_amount() && !is_beside(at, &COUNTERS);
        is_place || is_code || is_count || token.ends_with('%') || !token.bytes().any(|byte| byte.is_ascii_digit())
    };
    tokens.iter().enumerate().filter(is_steady).flat_map(|(_, token)| words(token)).collect()
}

pub(super) fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_plural(word: &str) -> bool {
    word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")
}

pub(super) fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The first and last `bytes` of a text, which do not overlap.
pub(super) fn ends(text: &str, bytes: usize) -> [&str; 2] {
    let (head, rest) = text.split_at(text.floor_char_boundary(bytes));
    [head, &rest[rest.ceil_char_boundary(rest.len().saturating_sub(bytes))..]]
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let word;
        rest = &rest[run_length::<false>(rest)..];
        (word, rest) = rest.split_at(run_length::<true>(rest));
        (!word.is_empty()).then_some(word)
    })
}

/// How many bytes at the start of a text are letters and digits, or are not. ASCII needs no decoding.
#[inline]
fn run_length<const IN_WORD: bool>(text: &str) -> usize {
    let ascii = text.bytes().take_while(|byte| byte.is_ascii() && byte.is_ascii_alphanumeric() == IN_WORD).count();
    match text.as_bytes().get(ascii) {
        Some(0x80..) => {
            text[ascii..].find(|c: char| c.is_alphanumeric() != IN_WORD).map_or(text.len(), |at| ascii + at)
        }
        _ => ascii,
    }
}

/// Ignores ASCII case.
pub(super) fn word_hash(word: &str) -> u32 {
    word.bytes().map(|byte| byte.to_ascii_lowercase().into()).fold(0, mix)
}

pub(super) fn text_hash(text: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32
}

pub(super) fn mix(hash: u32, value: u32) -> u32 {
    (hash.rotate_left(13) ^ value).wrapping_mul(0x9e37_79b1)
}
