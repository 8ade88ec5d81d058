//! Turns a turn into hashed features, sentence by sentence. Training and inference both use it.

use crate::lexicon::{ADDRESSEE, Class, Lexicon, NEGATOR, UNKNOWN};
use crate::prose::{is_invisible, prose};

const BUCKET_BITS: u32 = 17;
/// How many weights each head has.
pub const BUCKETS: usize = 1 << BUCKET_BITS;
/// A run-on sentence is cut here, so that length cannot dilute an insult.
const SENTENCE_WORDS: usize = 24;
/// A longer run of letters is an identifier or a blob.
const WORD_BYTES: usize = 28;
/// How many words a negator reaches.
const NEGATION_REACH: u8 = 6;

/// Receives the features of each sentence.
pub trait Sink {
    /// Adds `count` to a bucket below [`BUCKETS`].
    fn feature(&mut self, bucket: usize, count: i32);
    /// Ends a sentence, whose sums are to be multiplied by `scale`.
    fn sentence(&mut self, scale: f64);
}

/// The kinds of feature. Each has its own hash space, and coarser kinds count for more.
#[derive(Clone, Copy)]
enum Kind {
    Letters,
    Word,
    WordPair,
    AddressedWord,
    Class,
    ClassPair,
    ClassesTogether,
    Ending,
}

impl Kind {
    fn count(self) -> i32 {
        match self {
            Self::Letters => 1,
            Self::WordPair | Self::AddressedWord | Self::Ending => 2,
            Self::Word | Self::ClassPair | Self::ClassesTogether => 3,
            Self::Class => 5,
        }
    }
}

/// Sends the features of `text` to `sink`.
pub fn extract(text: &str, lexicon: Lexicon<'_>, sink: &mut impl Sink) {
    let mut reader = Reader { lexicon, sink, sentence: Sentence::default() };
    for line in prose(text) {
        reader.line(line);
    }
}

#[derive(Default)]
struct Sentence {
    words: [u32; SENTENCE_WORDS],
    len: usize,
    /// One bit for each class seen, and one for each seen under negation.
    classes: u64,
    last_class: Class,
    negated_for: u8,
}

struct Reader<'a, S> {
    lexicon: Lexicon<'a>,
    sink: &'a mut S,
    sentence: Sentence,
}

impl<S: Sink> Reader<'_, S> {
    fn line(&mut self, line: &str) {
        let mut rest = line;
        while let Some(next) = rest.chars().next() {
            let mut taken = next.len_utf8();
            if is_ideograph(next) {
                self.word(&rest[..taken]);
            } else if next.is_alphanumeric() {
                let (length, is_word) = token(rest);
                if is_word {
                    self.word(&rest[..length]);
                }
                taken = length;
            } else if let Some(length) = quotation(rest, next).filter(|&length| length < line.len()) {
                taken = length;
            } else {
                self.mark(next);
            }
            rest = &rest[taken..];
        }
        self.end('.');
    }

    fn mark(&mut self, mark: char) {
        match mark {
            '.' | '!' | '?' | '。' | '！' | '？' => self.end(mark),
            ',' | ';' | ':' | '—' => self.sentence.negated_for = 0,
            '\u{1f300}'..='\u{1faff}' => self.word(mark.encode_utf8(&mut [0; 4])),
            _ => {}
        }
    }

    fn word(&mut self, word: &str) {
        let negated = u32::from(self.sentence.negated_for > 0);
        // The letters of "stupid" say "insult" whatever surrounds them, so a known word under negation goes unspelt.
        let is_excused = negated == 1 && self.lexicon.class(word_hash(word)) != UNKNOWN;
        let hash = if is_excused { word_hash(word) } else { self.spell(word) };
        let class = self.lexicon.class(hash);
        let previous = self.sentence.len.checked_sub(1).map_or(0, |at| self.sentence.words[at]);
        self.emit(Kind::Word, hash, negated);
        self.emit(Kind::WordPair, hash ^ negated, previous);
        if class != UNKNOWN {
            let class = class + 32 * negated;
            self.emit(Kind::Class, class, 0);
            self.emit(Kind::ClassPair, class, self.sentence.last_class);
            self.sentence.classes |= 1 << class;
            self.sentence.last_class = class;
        }
        let sentence = &mut self.sentence;
        sentence.negated_for = if class == NEGATOR { NEGATION_REACH } else { sentence.negated_for.saturating_sub(1) };
        sentence.words[sentence.len] = hash ^ negated;
        sentence.len += 1;
        if sentence.len == SENTENCE_WORDS {
            self.end(',');
        }
    }

    /// Emits a word's runs of letters, which survive misspelling and inflection, and returns its hash.
    fn spell(&mut self, word: &str) -> u32 {
        let mut hash = 0;
        let mut recent = u64::from(b' ');
        for_each_letter(word, |letter| {
            hash = mix(hash, letter.into());
            recent = recent << 16 | u64::from(letter as u16);
            // A Hangul syllable or an ideograph says as much as two or three letters.
            let (short, long) = if letter < '\u{1100}' { (recent << 16, recent) } else { (recent << 48, recent << 32) };
            self.emit_key(Kind::Letters, short.rotate_right(16));
            self.emit_key(Kind::Letters, !long);
        });
        self.emit_key(Kind::Letters, !(recent << 16 | u64::from(b' ')));
        hash
    }

    fn end(&mut self, mark: char) {
        if self.sentence.len == 0 {
            return;
        }
        let Sentence { words, len, classes, .. } = std::mem::take(&mut self.sentence);
        let addressed = classes & (1 << ADDRESSEE) != 0;
        if addressed {
            words[..len].iter().for_each(|&word| self.emit(Kind::AddressedWord, word, 0));
        }
        for first in bits(classes) {
            for second in bits(classes >> first >> 1) {
                self.emit(Kind::ClassesTogether, first, second);
            }
        }
        self.emit(Kind::Ending, u32::from(mark == '?'), u32::from(addressed));
        self.sink.sentence(1.0 / (len as f64 + 4.0).sqrt());
    }

    fn emit(&mut self, kind: Kind, first: u32, second: u32) {
        self.emit_key(kind, u64::from(first) << 32 | u64::from(second));
    }

    fn emit_key(&mut self, kind: Kind, key: u64) {
        let salted = key ^ (kind as u64).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let bucket = (salted ^ salted >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS);
        self.sink.feature(bucket as usize, kind.count());
    }
}

fn bits(mut set: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(lowest)
    })
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}')
}

/// The length of the token that opens `text`, and whether it is a word and not a number, path or identifier.
fn token(text: &str) -> (usize, bool) {
    let mut digits = 0;
    let mut joined = false;
    let mut length = text.len();
    for (at, c) in text.char_indices() {
        if c.is_ascii_alphabetic() {
            continue;
        }
        let continues = || text.as_bytes().get(at + 1).is_some_and(|next| next.is_ascii_lowercase() || *next == b'/');
        match c {
            '0'..='9' => digits += 1,
            '_' | '=' | '\\' => joined = true,
            '/' | ':' | '@' if continues() => joined = true,
            '.' if is_extension(&text[at + 1..]) => joined = true,
            '\'' | '’' | '*' => {}
            _ if !c.is_ascii() && (is_invisible(c) || c.is_alphabetic() && !is_ideograph(c)) => {}
            _ if at == 0 => {}
            _ => {
                length = at;
                break;
            }
        }
    }
    (length, !joined && digits < length.min(3) && length <= WORD_BYTES)
}

/// Tells `idiot.py` from a full stop that lacks its space.
fn is_extension(text: &str) -> bool {
    let letters = text.bytes().take(5).take_while(u8::is_ascii_lowercase).count();
    (1..=4).contains(&letters) && !text.starts_with("you")
}

/// The length of the inline code or quotation that `text` opens, if it is closed.
fn quotation(text: &str, open: char) -> Option<usize> {
    let close = match open {
        '`' | '"' => open,
        '“' => '”',
        _ => return None,
    };
    text[open.len_utf8()..].find(close).map(|at| open.len_utf8() + at + close.len_utf8())
}

/// Lower-cases a word and undoes apostrophes, digits for letters, and stretching.
fn for_each_letter(word: &str, mut each: impl FnMut(char)) {
    let mut last = ' ';
    let mut run = 0;
    for c in word.chars() {
        let letter = match c {
            'a'..='z' | 'A'..='Z' => c.to_ascii_lowercase(),
            '0' => 'o',
            '1' => 'i',
            '3' => 'e',
            '4' => 'a',
            '5' => 's',
            '\'' | '’' => continue,
            '\u{1100}'.. if !is_invisible(c) => c,
            _ if is_invisible(c) => continue,
            _ => c.to_lowercase().next().unwrap_or(c),
        };
        run = if letter == last { run + 1 } else { 0 };
        last = letter;
        if run < 2 {
            each(letter);
        }
    }
}

pub(crate) fn word_hash(word: &str) -> u32 {
    let mut hash = 0;
    for_each_letter(word, |letter| hash = mix(hash, letter.into()));
    hash
}

fn mix(hash: u32, value: u32) -> u32 {
    (hash ^ value).wrapping_mul(0x9e37_79b1).rotate_left(15)
}
