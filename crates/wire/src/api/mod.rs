//! The three model APIs. Each only translates to and from the internal forms.

mod chat;
mod messages;
mod responses;

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::json::{Object, quote};
use crate::request::History;
use crate::stream::Events;
use crate::{Error, Memory, Message, Problem, Reply, Request, Stamp, Tool};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    /// OpenAI Chat Completions.
    Chat,
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
}

impl Api {
    pub const ALL: [Api; 3] = [Api::Chat, Api::Messages, Api::Responses];

    pub(crate) fn protocol(self) -> &'static dyn Protocol {
        match self {
            Api::Chat => &chat::Chat,
            Api::Messages => &messages::Messages,
            Api::Responses => &responses::Responses,
        }
    }

    /// Decodes one message of a history. In Responses one reply is a run of items: join them with [`Message::absorb`].
    pub fn decode(self, message: &RawValue) -> Result<Message, Error> {
        self.protocol().decode(&Object::parse(message.get())?)
    }

    /// Reads a reply that was not streamed.
    pub fn reply(self, body: &[u8]) -> Result<Reply, Error> {
        let body = str::from_utf8(body)?;
        let fields = Object::parse(body)?;
        if fields.has("error") {
            return Err(Error::Provider(Problem::from_provider(502, body)));
        }
        self.protocol().reply(&fields)
    }

    /// The messages that replay a withheld reply and answer each of its calls with a failure, in order.
    /// `None` if one of the calls cannot be answered in words.
    pub fn withheld(self, request: &Request, reply: &Reply, answers: &[String]) -> Option<(Vec<String>, Vec<String>)> {
        let answers = self.protocol().answers(reply, answers).filter(|_| reply.unknown.is_empty())?;
        Some((self.replay(request, reply), answers))
    }

    /// The messages that stand for a reply in a later request.
    pub fn replay(self, request: &Request, reply: &Reply) -> Vec<String> {
        self.protocol().replay(request, reply)
    }

    /// A message of plain text; `role` is `user`, `assistant`, `system` or `developer`.
    pub fn message(self, role: &str, text: &str) -> String {
        format!(r#"{{"role":{},"content":{}}}"#, quote(role), quote(text))
    }

    /// The body of a reply of our own: plain text and a normal stop.
    pub fn plain(self, text: &str, stamp: &Stamp) -> String {
        self.protocol().plain(text, stamp)
    }

    /// The id that [`Api::plain`] gives its reply.
    pub fn plain_id(self, stamp: &Stamp) -> String {
        format!("{}{}", self.protocol().id_prefix(), stamp.nonce)
    }

    /// The body of an error.
    pub fn problem(self, problem: &Problem) -> String {
        self.protocol().problem(problem)
    }
}

/// A change to a request's field.
pub(crate) type Setting = (&'static str, Option<String>);

pub(crate) trait Protocol: Sync {
    fn id_prefix(&self) -> &'static str;

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn instructions_field(&self) -> Option<&'static str>;

    fn history<'a>(&self, history: History<'a>) -> Result<Vec<Cow<'a, str>>, Error> {
        match history {
            History::List(messages) => Ok(messages),
            _ => Err(Error::Shape { field: self.history_field(), expected: "a list" }),
        }
    }

    /// Whether one reply becomes several messages of the history.
    fn splits_replies(&self) -> bool {
        false
    }

    /// Rejects a request whose calls could get past the gateway.
    fn admit(&self, _request: &Request) -> Result<(), Error> {
        Ok(())
    }

    fn memory(&self, _request: &Request) -> Memory {
        Memory::Request
    }

    fn is_stored(&self, _request: &Request) -> bool {
        false
    }

    fn continue_from(&self, _id: Option<&str>) -> Option<Setting> {
        None
    }

    fn meter(&self, _request: &Request) -> Option<Setting> {
        None
    }

    fn tools<'r>(&self, request: &'r Request) -> Result<Vec<Tool<'r>>, Error>;

    fn decode(&self, message: &Object) -> Result<Message, Error>;

    fn reply(&self, body: &Object) -> Result<Reply, Error>;

    fn replay(&self, _request: &Request, reply: &Reply) -> Vec<String> {
        reply.items.clone()
    }

    fn answers(&self, reply: &Reply, answers: &[String]) -> Option<Vec<String>>;

    fn plain(&self, text: &str, stamp: &Stamp) -> String;

    fn problem(&self, problem: &Problem) -> String {
        format!(r#"{{"error":{}}}"#, problem.openai())
    }

    fn events(&self, request: &Request) -> Box<dyn Events>;
}
