//! Splits a file into records, holding only one at a time. A list at the top is opened, and its elements come
//! one by one, so that a huge `.json` file costs no more memory than a `.jsonl` one.

use super::records::{Record, Skimmed};
use super::{Cause, TranscriptError};
use std::io::Read;

const FIRST_READ: usize = 256 << 10;
/// The largest record, which is usually one conversation.
pub(super) const MOST_RECORD_BYTES: usize = 256 << 20;
/// Files that were joined together have one at each seam.
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(super) enum Token {
    Record(Record),
    ListOpened,
    ListClosed,
    End,
}

pub(super) struct Values<R> {
    input: R,
    text: String,
    /// What was read after `text`, and is not UTF-8 so far.
    undecoded: Vec<u8>,
    at: usize,
    in_list: bool,
    /// The line, from 1, on which `text[counted]` lies.
    line: usize,
    counted: usize,
}

impl<R: Read> Values<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, text: String::new(), undecoded: Vec::new(), at: 0, in_list: false, line: 1, counted: 0 }
    }

    /// An error names the line on which its token starts.
    pub(super) fn next(&mut self) -> Result<Token, TranscriptError> {
        self.token().map_err(|cause| TranscriptError { line: self.count_lines(), cause })
    }

    fn token(&mut self) -> Result<Token, Cause> {
        match (self.skip_space()?, self.in_list) {
            (None, false) => Ok(Token::End),
            (None, true) => Err(Cause::Unclosed),
            (Some('['), false) | (Some(']'), true) => {
                self.at += 1;
                self.in_list = !self.in_list;
                Ok(if self.in_list { Token::ListOpened } else { Token::ListClosed })
            }
            (Some('[' | '{'), _) => self.record().map(Token::Record),
            (Some('\0' | '\u{80}'..), _) => Err(Cause::Encoding),
            (Some(_), _) => Err(Cause::Shape),
        }
    }

    fn skip_space(&mut self) -> Result<Option<char>, Cause> {
        loop {
            match self.text[self.at..].chars().next() {
                None if self.fill()? => {}
                Some(c) if c.is_ascii_whitespace() || c == BYTE_ORDER_MARK || (c == ',' && self.in_list) => {
                    self.at += c.len_utf8();
                }
                first => return Ok(first),
            }
        }
    }

    /// The record that starts here, reading more until it is whole.
    fn record(&mut self) -> Result<Record, Cause> {
        loop {
            let mut records = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<Skimmed>();
            let error = match records.next().ok_or(Cause::Shape)? {
                Ok(skimmed) => {
                    let record = Record::read(skimmed)?;
                    self.at += records.byte_offset();
                    return Ok(record);
                }
                Err(error) => error,
            };
            if error.is_data() {
                return Err(Cause::Form(error));
            }
            // A number that a read has cut short is reported as invalid, and not as the end of the input.
            let may_be_cut = error.is_eof() || self.text.ends_with(['-', '+', '.', 'e', 'E']);
            if !(may_be_cut && self.fill()?) {
                return Err(Cause::Json(error));
            }
        }
    }

    /// At least doubles what is held, so that a large value is scanned only a few times. Gives false at the end.
    fn fill(&mut self) -> Result<bool, Cause> {
        self.count_lines();
        self.text.drain(..self.at);
        (self.at, self.counted) = (0, 0);
        let room = MOST_RECORD_BYTES.checked_sub(self.text.len()).filter(|&room| room > 0).ok_or(Cause::TooLarge)?;
        let wanted = self.text.len().min(room).max(FIRST_READ);
        self.input.by_ref().take(wanted as u64).read_to_end(&mut self.undecoded)?;
        let decoded = match str::from_utf8(&self.undecoded) {
            Ok(all) => all,
            Err(_) => Some(self.undecoded.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
                .filter(|valid| !valid.is_empty())
                .ok_or(Cause::Encoding)?,
        };
        self.text.push_str(decoded);
        Ok(self.undecoded.drain(..decoded.len()).len() > 0)
    }

    fn count_lines(&mut self) -> usize {
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.counted..self.at]).count();
        self.counted = self.at;
        self.line
    }
}
