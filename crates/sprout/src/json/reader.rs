//! A pull reader over JSON text.

use std::borrow::Cow;
use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::DecodeError;
use crate::value::excerpt;

type Read<T> = Result<T, DecodeError>;

#[derive(Clone)]
pub(crate) struct Reader<'a> {
    text: &'a str,
    at: usize,
    /// How many more levels may be opened.
    pub(super) room: usize,
    /// How many more bytes the values that it builds may take. Two bytes of text can stand for a wide record.
    pub(super) memory: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(text: &'a str, room: usize) -> Self {
        Self { text: text.strip_prefix('\u{feff}').unwrap_or(text), at: 0, room, memory: super::MAX_DECODED_BYTES }
    }

    pub(super) fn allocate(&mut self, bytes: usize) -> Read<()> {
        self.memory = self.memory.checked_sub(bytes).ok_or(DecodeError::TooLarge)?;
        Ok(())
    }

    /// The next byte that is not white space, or 0 at the end.
    #[inline]
    pub(crate) fn peek(&mut self) -> u8 {
        while matches!(self.byte(), b' ' | b'\n' | b'\r' | b'\t') {
            self.at += 1;
        }
        self.byte()
    }

    #[inline]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[cold]
    pub(super) fn expected(&self, expected: &'static str) -> DecodeError {
        DecodeError::Syntax { offset: self.at, expected }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    pub(crate) fn finish(&mut self) -> Read<()> {
        self.peek();
        if self.at == self.text.len() { Ok(()) } else { Err(self.expected("the end of the text")) }
    }

    /// Reads `true`, `false` or `null`, the last as `None`.
    pub(super) fn word(&mut self) -> Read<Option<bool>> {
        let words = [("true", Some(true)), ("false", Some(false)), ("null", None)];
        let found = words.into_iter().find(|(word, _)| self.text[self.at..].starts_with(word));
        let (word, meaning) = found.ok_or_else(|| self.expected("a value"))?;
        self.at += word.len();
        Ok(meaning)
    }

    pub(super) fn number(&mut self) -> Read<&'a str> {
        let start = self.at;
        self.at += usize::from(self.byte() == b'-');
        if self.byte() == b'0' {
            self.at += 1;
        } else {
            self.digits()?;
        }
        if self.byte() == b'.' {
            self.at += 1;
            self.digits()?;
        }
        if matches!(self.byte(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(&self.text[start..self.at])
    }

    fn digits(&mut self) -> Read<()> {
        let start = self.at;
        while self.byte().is_ascii_digit() {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(self.expected("a digit")) }
    }

    #[inline]
    pub(super) fn string(&mut self) -> Read<Cow<'a, str>> {
        const SHORT: usize = 32;
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let start = self.at + 1;
        let rest = &self.text.as_bytes()[start..];
        match rest.iter().take(SHORT).position(|&byte| byte == b'"' || byte == b'\\' || byte < b' ') {
            Some(length) if rest[length] == b'"' => {
                self.at = start + length + 1;
                Ok(Cow::Borrowed(&self.text[start..start + length]))
            }
            _ => self.long_string(),
        }
    }

    fn long_string(&mut self) -> Read<Cow<'a, str>> {
        #[derive(serde::Deserialize)]
        struct Borrowing<'a>(#[serde(borrow)] Cow<'a, str>);
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let Borrowing(text) =
            strings.next().and_then(Result::ok).ok_or_else(|| self.expected("a well-formed string"))?;
        self.at += strings.byte_offset();
        Ok(text)
    }

    /// Calls `item` at each element of the array, or member of the object, that starts here.
    #[inline]
    fn delimited(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        self.room = self.room.checked_sub(1).ok_or(DecodeError::TooDeep)?;
        self.at += 1;
        let mut more = !self.eat(close);
        while more {
            item(self)?;
            more = self.eat(b',');
            if !more && !self.eat(close) {
                return Err(self.expected("a comma or a closing bracket"));
            }
        }
        self.room += 1;
        Ok(())
    }

    pub(super) fn array(&mut self, item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        self.delimited(b']', item)
    }

    #[inline]
    pub(crate) fn object(&mut self, mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Read<()>) -> Read<()> {
        self.delimited(b'}', |reader| {
            let key = reader.string()?;
            if reader.eat(b':') { member(reader, key) } else { Err(reader.expected("a colon")) }
        })
    }

    /// Checks a value without building it.
    pub(crate) fn skip(&mut self) -> Read<()> {
        match self.peek() {
            b'"' => self.string().map(drop),
            b'-' | b'0'..=b'9' => self.number().map(drop),
            b'[' => self.array(Self::skip),
            b'{' => {
                let mut keys = Keys::default();
                self.object(|reader, key| keys.note(key).and_then(|()| reader.skip()))
            }
            _ => self.word().map(drop),
        }
    }

    /// Names the kind of the value that starts here, which must be well formed.
    pub(crate) fn describe(&mut self) -> Read<&'static str> {
        let kind = match self.peek() {
            b'"' => "a string",
            b'[' => "an array",
            b'{' => "an object",
            b't' | b'f' => "a boolean",
            b'n' => "null",
            _ => "a number",
        };
        self.skip().map(|()| kind)
    }
}

/// The keys that an object has shown so far.
#[derive(Default)]
pub(crate) struct Keys<'a> {
    first: SmallVec<Cow<'a, str>, 8>,
    rest: BTreeSet<Cow<'a, str>>,
}

impl<'a> Keys<'a> {
    pub(crate) fn note(&mut self, key: Cow<'a, str>) -> Read<()> {
        if self.first.contains(&key) || self.rest.contains(&key) {
            return Err(DecodeError::DuplicateKey(excerpt(&key)));
        }
        if self.first.len() < self.first.capacity() {
            self.first.push(key);
        } else {
            self.rest.insert(key);
        }
        Ok(())
    }
}
