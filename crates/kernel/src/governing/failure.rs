//! Chat Completions and Responses have no error flag, so a failure often shows only in its text.

use super::fingerprint::{ends, is_among, is_number, words};

/// How much of a result is searched for signs that it is an error.
const OPENING_BYTES: usize = 240;
const ERROR_WORDS: [&str; 12] = [
    "error",
    "err",
    "failed",
    "failure",
    "fatal",
    "exception",
    "traceback",
    "cannot",
    "unable",
    "invalid",
    "timeout",
    "denied",
];
const ERROR_PHRASES: [&str; 12] = [
    "not found",
    "no such file",
    "permission denied",
    "timed out",
    "connection refused",
    "unavailable",
    "rate limit",
    "internal server error",
    "could not",
    "does not exist",
    " failed",
    " error:",
];
const ERROR_FIELDS: [&str; 7] = [
    r#""error":""#,
    r#""error":{"#,
    r#""error":true"#,
    r#""errors":[{"#,
    r#""success":false"#,
    r#""ok":false"#,
    r#""status":"error""#,
];
const STATUS_FIELDS: [&str; 4] = [r#""status":"#, r#""status_code":"#, r#""statuscode":"#, r#""error":"#];
/// A log has this many lines with a time of day in its first bytes.
const LOG_LINES: usize = 3;
const LOG_BYTES: usize = 2048;

/// The parts of a result that may show it to be a failure.
pub(super) struct Signs<'r> {
    result: &'r str,
    opening: &'r str,
    is_whole: bool,
    /// The opening of an object without its spaces, spelt the same whether it is JSON or was printed by Python.
    packed: Option<String>,
}

impl<'r> Signs<'r> {
    pub(super) fn of(result: &'r str) -> Self {
        let result = result.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let opening = &result[..result.floor_char_boundary(OPENING_BYTES)];
        let packed = opening.starts_with('{').then(|| {
            let mut bytes = opening.replace('\'', "\"").into_bytes();
            bytes.make_ascii_lowercase();
            bytes.retain(|byte| !byte.is_ascii_whitespace());
            String::from_utf8(bytes).unwrap_or_default()
        });
        Self { result, opening, is_whole: result.len() <= OPENING_BYTES, packed }
    }

    /// Whether the result is worded as an error.
    pub(super) fn read_as_error(&self) -> bool {
        let Self { opening, is_whole, .. } = *self;
        if let Some(packed) = &self.packed {
            return ERROR_FIELDS.iter().any(|field| own_values(packed, field).any(|rest| is_filled(field, rest)));
        }
        let first = words(opening).next().unwrap_or_default();
        let labelled = is_among(first, &ERROR_WORDS) || first.ends_with("Error") || first.ends_with("Exception");
        // Only a short line is an error for holding such a phrase; a document may mention anything.
        let is_notice = is_whole && !opening.trim_end().contains('\n') && !opening.starts_with('[');
        labelled
            || is_notice && {
                let lower = opening.to_ascii_lowercase();
                ERROR_PHRASES.iter().any(|phrase| lower.contains(phrase)) && !none_failed(&lower)
            }
    }

    /// Whether it reports an HTTP error's status, an exit status other than 0, or a test run with failures.
    pub(super) fn show_bad_status(&self) -> bool {
        if let Some(packed) = &self.packed {
            let numbers = |field| own_values(packed, field).filter_map(|rest| words(rest).next()?.parse::<u16>().ok());
            return STATUS_FIELDS.into_iter().flat_map(numbers).any(|status| (400..600).contains(&status))
                || numbers(r#""exit_code":"#).any(|status| status != 0);
        }
        let is_some = |word: &str| is_number(word) && word != "0";
        let mut first = words(self.opening);
        let exited =
            ["exit", "code"].iter().all(|label| first.next().is_some_and(|word| word.eq_ignore_ascii_case(label)))
                && first.next().is_some_and(is_some);
        let result = self.result.trim_end();
        let tail = &result[result.ceil_char_boundary(result.len().saturating_sub(OPENING_BYTES))..];
        let summary = tail.rsplit('\n').next().unwrap_or_default();
        exited
            || summary.contains(" in ")
                && words(summary).zip(words(summary).skip(1)).any(|(count, what)| what == "failed" && is_some(count))
    }
}

fn none_failed(line: &str) -> bool {
    let parts = line.split([' ', ',', ';', ':', '=', '(', ')']).map(|part| part.trim_end().trim_end_matches('.'));
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    parts.windows(2).any(|pair| matches!(pair, ["0", "failed"] | ["failed", "0"]))
}

/// Whether a result is a page of a log, whose errors are not the call's own.
pub(super) fn is_log(result: &str) -> bool {
    let is_time = |text: &[u8]| {
        text[2] == b':' && text[5] == b':' && [0, 1, 3, 4, 6, 7].iter().all(|&at| text[at].is_ascii_digit())
    };
    let [head, _] = ends(result, LOG_BYTES);
    head.lines().filter(|line| line.as_bytes().windows(8).any(is_time)).count() >= LOG_LINES
}

/// What follows each use of a field. One inside a list belongs to one of the things listed, and not to the call.
fn own_values<'t>(packed: &'t str, field: &'static str) -> impl Iterator<Item = &'t str> {
    let is_listed = move |at: usize| packed[..at].matches('[').count() > packed[..at].matches(']').count();
    // Most fields are absent, which `contains` finds in less time than a search takes to set up.
    let uses = packed.contains(field).then(|| packed.match_indices(field)).into_iter().flatten();
    uses.filter(move |(at, _)| !is_listed(*at)).map(move |(at, _)| &packed[at + field.len()..])
}

/// `"error": ""` and `"error": {}` report that there was none.
fn is_filled(field: &str, rest: &str) -> bool {
    !matches!((field.as_bytes().last(), rest.as_bytes().first()), (Some(b'"'), Some(b'"')) | (Some(b'{'), Some(b'}')))
}
