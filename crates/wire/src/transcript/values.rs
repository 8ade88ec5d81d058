//! Splits a file into JSON values, holding only one at a time. A list at the top is opened, and its elements come
//! one by one, so that a huge `.json` file costs no more memory than a `.jsonl` one.

use super::{Cause, TranscriptError};
use serde::de::IgnoredAny;
use std::io::Read;

const FIRST_READ: usize = 1 << 20;
/// The largest record, which is usually one conversation.
pub(super) const MOST_RECORD_BYTES: usize = 256 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) enum Token<'v> {
    Value(&'v str),
    ListOpened,
    ListClosed,
    End,
}

pub(super) struct Values<R> {
    input: R,
    buffer: Vec<u8>,
    at: usize,
    exhausted: bool,
    in_list: bool,
    /// The line, from 1, on which `buffer[counted]` lies.
    line: usize,
    counted: usize,
}

impl<R: Read> Values<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), at: 0, exhausted: false, in_list: false, line: 1, counted: 0 }
    }

    /// The next token and the line on which it starts.
    pub(super) fn next(&mut self) -> Result<(usize, Token<'_>), TranscriptError> {
        let first = self.skip_space()?;
        let line = self.count_lines();
        let fail = |cause| TranscriptError { line, cause };
        match (first, self.in_list) {
            (None, false) => Ok((line, Token::End)),
            (None, true) => Err(fail(Cause::Unclosed)),
            (Some(b'['), false) | (Some(b']'), true) => {
                self.at += 1;
                self.in_list = !self.in_list;
                Ok((line, if self.in_list { Token::ListOpened } else { Token::ListClosed }))
            }
            _ => {
                let length = self.measure().map_err(fail)?;
                self.at += length;
                let text = str::from_utf8(&self.buffer[self.at - length..self.at]);
                Ok((line, Token::Value(text.map_err(|_| fail(Cause::Encoding))?)))
            }
        }
    }

    fn skip_space(&mut self) -> Result<Option<u8>, TranscriptError> {
        loop {
            let rest = &self.buffer[self.at..];
            match rest.first() {
                _ if rest.len() < BYTE_ORDER_MARK.len() && !self.exhausted => {
                    self.fill().map_err(|cause| TranscriptError { line: self.line, cause })?;
                }
                // Files that were joined together have a mark at each seam.
                _ if rest.starts_with(BYTE_ORDER_MARK) => self.at += BYTE_ORDER_MARK.len(),
                Some(byte) if byte.is_ascii_whitespace() || (*byte == b',' && self.in_list) => self.at += 1,
                Some(byte) if !byte.is_ascii() || *byte == 0 => {
                    return Err(TranscriptError { line: self.count_lines(), cause: Cause::Encoding });
                }
                first => return Ok(first.copied()),
            }
        }
    }

    /// The length of the value that starts here, reading more until it is whole.
    fn measure(&mut self) -> Result<usize, Cause> {
        loop {
            let mut values = serde_json::Deserializer::from_slice(&self.buffer[self.at..]).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Err(error)) if error.is_eof() && !self.exhausted => self.fill()?,
                Some(Err(error)) => return Err(Cause::Json(error)),
                _ => return Ok(values.byte_offset()),
            }
        }
    }

    /// At least doubles what is held, so that a large value is scanned only a few times.
    fn fill(&mut self) -> Result<(), Cause> {
        self.count_lines();
        self.buffer.drain(..self.at);
        (self.at, self.counted) = (0, 0);
        if self.buffer.len() >= MOST_RECORD_BYTES {
            return Err(Cause::TooLarge);
        }
        let wanted = self.buffer.len().max(FIRST_READ).min(MOST_RECORD_BYTES - self.buffer.len());
        self.exhausted = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
        Ok(())
    }

    fn count_lines(&mut self) -> usize {
        self.line += memchr::memchr_iter(b'\n', &self.buffer[self.counted..self.at]).count();
        self.counted = self.at;
        self.line
    }
}
