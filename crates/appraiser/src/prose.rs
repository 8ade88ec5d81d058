//! Finds the user's own words among the code, logs and quotations of a turn.

use memchr::memmem;

/// A longer turn is read for this many bytes from each end, where people put what they have to say.
const END_BYTES: usize = 2048;
/// How much of a line shows whether a machine wrote it.
const SAMPLE_BYTES: usize = 96;
/// Spans that are code, or that a coding agent's host adds to the user's turn.
const BLOCKS: [(&str, &str); 3] =
    [("```", "```"), ("<system-reminder>", "</system-reminder>"), ("<environment_context>", "</environment_context>")];
const OPENING_PIECES: usize = 6;
const LEVELS: [&str; 12] =
    ["failed", "error", "err", "fatal", "warn", "warning", "info", "debug", "trace", "panic", "critical", "fail"];
const OPENINGS: [&str; 10] =
    ["> ", "$ ", "// ", "#include", "Traceback (", "File \"", "npm ERR", "thread '", "Caused by:", "Exception in "];

/// The lines of a turn that its author wrote, from about 4 KB of it at most.
pub fn prose(text: &str) -> impl Iterator<Item = &str> {
    ends(outside_blocks(text)).into_iter().flat_map(str::lines).filter_map(own_words)
}

/// Whether a turn holds only what a coding agent's host put in the user's place.
pub fn is_from_host(text: &str) -> bool {
    text.trim_start().starts_with('<') && outside_blocks(text).iter().all(|piece| piece.trim().is_empty())
}

fn outside_blocks(text: &str) -> Vec<&str> {
    let mut pieces = vec![text];
    if memchr::memchr2(b'`', b'<', text.as_bytes()).is_some() {
        for (open, close) in BLOCKS {
            pieces = pieces.into_iter().flat_map(|piece| outside(piece, open, close)).collect();
        }
    }
    pieces
}

/// A block that is never closed hides nothing.
fn outside<'t>(mut text: &'t str, open: &str, close: &str) -> Vec<&'t str> {
    let split = |text: &'t str, mark: &str| {
        memmem::find(text.as_bytes(), mark.as_bytes()).map(|at| (&text[..at], &text[at + mark.len()..]))
    };
    let mut pieces = Vec::new();
    while let Some((before, inside)) = split(text, open)
        && let Some((_, after)) = split(inside, close)
    {
        pieces.push(before);
        text = after;
    }
    pieces.push(text);
    pieces
}

/// Keeps both ends. Blank space around a piece is free, so it cannot push words out of reach.
fn ends(mut pieces: Vec<&str>) -> Vec<&str> {
    for piece in &mut pieces {
        *piece = piece.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
    }
    let total: usize = pieces.iter().map(|piece| piece.len()).sum();
    if total <= 2 * END_BYTES {
        return pieces;
    }
    let mut start = 0;
    let mut kept = Vec::new();
    for piece in pieces {
        let head = piece.floor_char_boundary(END_BYTES.saturating_sub(start));
        let tail = piece.ceil_char_boundary((total - END_BYTES).saturating_sub(start));
        kept.extend([&piece[..head], &piece[tail..]].into_iter().filter(|part| !part.is_empty()));
        start += piece.len();
    }
    kept
}

/// Characters that take no room, and so must not split a word.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// A machine's line is dropped, but for any sentence that was typed after it.
fn own_words(line: &str) -> Option<&str> {
    let line = line.trim();
    if is_log(line) || is_code(line) {
        line.split_once(". ").map(|(_, rest)| rest).filter(|rest| !is_code(rest))
    } else {
        Some(line).filter(|line| !line.is_empty())
    }
}

fn is_log(line: &str) -> bool {
    let bare = line.trim_start_matches('[');
    // A level or an exception's name comes early, though perhaps after a date, a host or a package.
    let mut opening = bare.split_inclusive(|c: char| !c.is_ascii_alphabetic()).take(OPENING_PIECES).enumerate();
    let labelled = opening.any(|(nth, piece)| is_label(piece, nth == 0));
    let stamped = matches!(
        bare.as_bytes(),
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-' | b'/', b'0'..=b'9', b'0'..=b'9', b'-' | b'/', ..]
            | [b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':', ..]
    );
    labelled || stamped || OPENINGS.iter().any(|opening| line.starts_with(opening))
}

/// `piece` is a word and the character after it.
fn is_label(piece: &str, is_first: bool) -> bool {
    let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let is_marked = piece.ends_with([':', ']', '[']);
    let is_shouted = word.bytes().all(|byte| byte.is_ascii_uppercase());
    (is_marked || is_shouted && is_first) && LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
        || is_marked && (word.ends_with("Error") || word.ends_with("Exception"))
}

/// Code is dense in symbols and, unlike a sentence that mentions code, does not end in plain words.
fn is_code(line: &str) -> bool {
    let is_symbol = |byte: &&u8| matches!(byte, b'{' | b'}' | b'(' | b')' | b'[' | b']' | b'=' | b';' | b'<' | b'>');
    let sample = &line.as_bytes()[..line.len().min(SAMPLE_BYTES)];
    line.ends_with([';', '{', '}', ')', ']', ',', '>', ':'])
        && sample.iter().filter(is_symbol).count() >= (sample.len() / 20).max(3)
}
