//! Where names, numbers, addresses and URLs begin and end, so that a match is never a part of a longer one.

use std::ops::Range;

use memchr::memmem::Finder;

/// Korean writes these straight after a name, an address or a number.
const PARTICLES: [&str; 30] = [
    "은",
    "는",
    "이",
    "가",
    "을",
    "를",
    "의",
    "에",
    "와",
    "과",
    "도",
    "만",
    "로",
    "께",
    "님",
    "씨",
    "랑",
    "으로",
    "에게",
    "에서",
    "한테",
    "부터",
    "까지",
    "이랑",
    "하고",
    "보다",
    "처럼",
    "께서",
    "입니다",
    "이고",
];

/// Scripts that are written without spaces, or with words joined, end a word where the script changes.
#[derive(Clone, Copy, PartialEq)]
enum Script {
    Spaced,
    Hangul,
    Han,
    Hiragana,
    Katakana,
    Thai,
}

fn script(character: char) -> Option<Script> {
    match character {
        '0'..='9' | 'a'..='z' | 'A'..='Z' | '_' | '\u{300}'..='\u{36F}' => Some(Script::Spaced),
        '\0'..='\x7F' => None,
        '\u{1100}'..='\u{11FF}' | '\u{3131}'..='\u{318E}' | '\u{AC00}'..='\u{D7A3}' => Some(Script::Hangul),
        '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{323AF}' => Some(Script::Han),
        '\u{3041}'..='\u{309F}' => Some(Script::Hiragana),
        '\u{30A1}'..='\u{30FA}' | '\u{30FC}' => Some(Script::Katakana),
        '\u{E01}'..='\u{E4E}' => Some(Script::Thai),
        other => other.is_alphanumeric().then_some(Script::Spaced),
    }
}

const JOINERS: &str = ".-@/+:=?&#%~,'’";

fn is_joiner(character: char) -> bool {
    JOINERS.contains(character)
}

/// Whether `marks`, between the word so far and more word, makes them one.
fn joins(marks: &str, last: char, rest: &str, in_address: bool) -> bool {
    let next_is_digit = rest.starts_with(|next: char| next.is_ascii_digit());
    match marks {
        "," => last.is_ascii_digit() && next_is_digit,
        "'" | "’" => !rest.strip_prefix('s').is_some_and(|after| after.chars().next().and_then(script).is_none()),
        ":" => in_address || last.is_ascii_digit() && next_is_digit,
        "://" => true,
        _ if marks.contains([',', '\'', '’']) => false,
        _ => in_address || !marks.contains([':', '=', '?', '&', '#', '%', '~']),
    }
}

/// The length of the word at the start of `text`.
fn word_length(text: &str) -> usize {
    let (mut end, mut in_address) = (0, false);
    loop {
        let run = &text[end..];
        let first = run.chars().next().and_then(script);
        end += run.find(|next| script(next) != first).unwrap_or(run.len());
        let rest = text[end..].trim_start_matches(is_joiner);
        let marks = &text[end..text.len() - rest.len()];
        let last = text[..end].chars().next_back().unwrap_or_default();
        if marks.is_empty() || rest.chars().next().and_then(script).is_none() || !joins(marks, last, rest, in_address) {
            return end;
        }
        in_address |= marks.contains(['.', '/']);
        end += marks.len();
    }
}

/// The words of `text` from `start`, which must not lie inside one.
pub(super) fn words(text: &str, mut start: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        start += text[start..].find(|next| script(next).is_some())?;
        let word = start..start + word_length(&text[start..]);
        start = word.end;
        Some(word)
    })
}

/// What a word is indexed under: itself, or for Korean its first syllable, since a particle may follow.
pub(super) fn stem(word: &str) -> &str {
    match word.char_indices().find(|(_, character)| script(*character) == Some(Script::Hangul)) {
        Some((at, syllable)) => &word[..at + syllable.len_utf8()],
        None => word,
    }
}

fn is_particles(text: &str, most: usize) -> bool {
    text.is_empty()
        || most > 0
            && PARTICLES
                .iter()
                .any(|particle| text.strip_prefix(particle).is_some_and(|rest| is_particles(rest, most - 1)))
}

/// A longer text is not tried again at each next byte, which could take quadratic time.
const SHORT_BYTES: usize = 32;

/// Text to look for.
pub(super) struct Needle<'a> {
    finder: Finder<'a>,
    text: &'a str,
}

impl<'a> Needle<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { finder: Finder::new(text), text }
    }

    /// The first whole match in `text` that starts within `starts`, which must not begin inside a word.
    pub(super) fn find(&self, text: &str, starts: Range<usize>) -> Option<usize> {
        let bytes = &text.as_bytes()[..text.len().min(starts.end + self.text.len())];
        // `settled` is never inside a word, and only moves on, so no text is read twice.
        let (mut from, mut settled) = (starts.start, starts.start);
        loop {
            let start = from + self.finder.find(bytes.get(from..)?)?;
            if start >= starts.end {
                return None;
            }
            if self.is_plainly_a_part(text.as_bytes(), start) {
                from = start + 1;
                continue;
            }
            let run = text[settled..start].trim_end_matches(|before| script(before).is_some() || is_joiner(before));
            settled += run.len();
            let mut around = words(text, settled).skip_while(|word| word.end <= start).peekable();
            let first = around.peek().cloned();
            if self.is_whole(text, start, around) {
                return Some(start);
            }
            settled = first.filter(|word| word.start <= start).map_or(start, |word| word.end);
            from = settled.max(start + 1);
        }
    }

    /// A short text is met again and again inside longer ones, and its neighbours mostly show that without more reading.
    fn is_plainly_a_part(&self, text: &[u8], start: usize) -> bool {
        let (before, own, after) = (text[..start].last(), self.text.as_bytes(), text.get(start + self.text.len()));
        let joined = |one: Option<&u8>, other: Option<&u8>| {
            one.is_some_and(u8::is_ascii_alphanumeric) && other.is_some_and(u8::is_ascii_alphanumeric)
        };
        own.len() <= SHORT_BYTES
            && (matches!(before, Some(b'-' | b'.' | b'/')) || joined(before, own.first()) || joined(own.last(), after))
    }

    fn is_whole(&self, text: &str, start: usize, around: impl Iterator<Item = Range<usize>>) -> bool {
        let end = start + self.text.len();
        // A sign, a decimal point or a folder before it makes it something else: `-13`, `.env`, `~/bin`.
        let before = &text[..start];
        let prefixed = before.ends_with(['-', '.', '/']) || before.ends_with('~') && self.text.starts_with('/');
        let ends_in_hangul = self.text.chars().next_back().and_then(script) == Some(Script::Hangul);
        let fits = |word: Range<usize>| {
            word.start >= start && (word.end <= end || ends_in_hangul && is_particles(&text[end..word.end], 3))
        };
        !prefixed && around.take_while(|word| word.start < end).all(fits)
    }
}
