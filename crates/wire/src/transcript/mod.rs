//! Recorded conversations: JSON or JSON Lines, in any of the three protocols or as Claude Code writes them.

mod records;
mod values;

use crate::Message;
use crate::encoding::{Utf8, as_utf8};
use records::Record;
use std::collections::BTreeMap;
use std::io::{self, Read};
use values::{MOST_RECORD_BYTES, Token, Values};

/// One recorded conversation. Everything that the model said and called in one go is one message.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Transcript {
    pub messages: Vec<Message>,
    /// The JSON Schema of each tool, where the record has them.
    pub schemas: BTreeMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct TranscriptError {
    /// Where the bad record starts, from 1.
    pub line: usize,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is not JSON in UTF-8")]
    Encoding,
    #[error("the record that starts here is not valid JSON: {0} of the record")]
    Json(serde_json::Error),
    #[error("`messages` must be a list of objects: {0} of the record")]
    Form(serde_json::Error),
    #[error("the file ends inside a list")]
    Unclosed,
    #[error("a record may be at most {} MiB", MOST_RECORD_BYTES >> 20)]
    TooLarge,
    #[error("expected a message, a list of messages, or an object with `messages`")]
    Shape,
    #[error("message {index}: {cause}")]
    Message { index: usize, cause: crate::Error },
    #[error(transparent)]
    Record(#[from] crate::Error),
}

/// Reads conversations one at a time. It ends after the first error.
pub struct Transcripts<R> {
    values: Values<Utf8<R>>,
    /// A conversation that is arriving a message at a time.
    open: Option<Transcript>,
    /// A whole conversation that came while another was open.
    next: Option<Transcript>,
    ended: bool,
}

impl<R: Read> Transcripts<R> {
    pub fn new(input: R) -> Self {
        Self { values: Values::new(as_utf8(input)), open: None, next: None, ended: false }
    }

    fn read(&mut self) -> Result<Option<Transcript>, TranscriptError> {
        loop {
            let finished = match self.values.next()? {
                Token::End => return Ok(self.open.take()),
                Token::ListClosed => self.open.take(),
                Token::ListOpened => self.open.replace(Transcript::default()),
                Token::Record(record) => match record {
                    Record::Bookkeeping => None,
                    Record::Message(message) => {
                        self.open.get_or_insert_default().push(message);
                        None
                    }
                    Record::Conversation(whole) => match self.open.take().filter(|open| !open.messages.is_empty()) {
                        Some(open) => self.next.replace(whole).or(Some(open)),
                        None => Some(whole),
                    },
                },
            };
            if finished.is_some() {
                return Ok(finished);
            }
        }
    }
}

impl<R: Read> Iterator for Transcripts<R> {
    type Item = Result<Transcript, TranscriptError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.next.is_some() || self.ended {
            return self.next.take().map(Ok);
        }
        let read = self.read().transpose();
        self.ended = !matches!(read, Some(Ok(_)));
        read
    }
}

impl Transcript {
    fn push(&mut self, message: Message) {
        match self.messages.last_mut() {
            Some(last) if last.role == kernel::Role::Model && message.role == last.role => last.absorb(message),
            _ => self.messages.push(message),
        }
    }
}
