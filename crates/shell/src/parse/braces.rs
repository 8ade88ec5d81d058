//! Brace expansion, which the grammar leaves as plain text.

use super::Parsed;
use crate::syntax::{Part, Word};

const MOST_WORDS: usize = 256;
const MOST_PIECES: usize = 512;

pub(super) fn expand(word: Word) -> Parsed<Vec<Word>> {
    if !word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{'))) {
        return Ok(vec![word]);
    }
    let mut pending = vec![word.into_iter().flat_map(split_at_marks).collect::<Word>()];
    let mut words = Vec::new();
    while let Some(word) = pending.pop() {
        if words.len() + pending.len() >= MOST_WORDS || word.len() > MOST_PIECES {
            return Err(format!("its braces expand to more than {MOST_WORDS} words"));
        }
        match (0..word.len()).find_map(|open| choices(&word, open)) {
            Some(choices) => pending.extend(choices.into_iter().rev()),
            None => words.push(word),
        }
    }
    Ok(words)
}

fn split_at_marks(part: Part) -> Word {
    const MARKS: [char; 3] = ['{', ',', '}'];
    let Part::Bare(text) = part else { return vec![part] };
    let pieces = text
        .split_inclusive(MARKS)
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(MARKS).len())));
    pieces.filter(|piece| !piece.is_empty()).map(|piece| Part::Bare(piece.into())).collect()
}

fn bare(part: &Part) -> &str {
    if let Part::Bare(text) = part { text } else { "" }
}

/// The words that the braces opening at `open` stand for. A range such as `{a..z}` becomes a wildcard.
fn choices(word: &[Part], open: usize) -> Option<Vec<Word>> {
    if bare(&word[open]) != "{" {
        return None;
    }
    let mut cuts = vec![open];
    let mut depth = 0;
    let close = (open..word.len()).find(|&at| {
        match bare(&word[at]) {
            "{" => depth += 1,
            "}" => depth -= 1,
            "," if depth == 1 => cuts.push(at),
            _ => {}
        }
        depth == 0
    })?;
    let around = |choice: &[Part]| [&word[..open], choice, &word[close + 1..]].concat();
    if cuts.len() == 1 {
        let inside: String = word[open + 1..close].iter().map(bare).collect();
        let (from, to) = inside.split_once("..")?;
        let is_end = |end: &str| end.starts_with(|first: char| first.is_ascii_alphanumeric());
        return (is_end(from) && is_end(to)).then(|| vec![around(&[Part::Bare("*".into())])]);
    }
    cuts.push(close);
    Some(cuts.windows(2).map(|cut| around(&word[cut[0] + 1..cut[1]])).collect())
}
