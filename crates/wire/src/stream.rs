//! One stream to the client, made from any number of attempts.

use crate::api::Api;
use crate::sse::{self, Framer};
use crate::{Error, Problem, Reply, Request, Stamp};

/// Turns the provider's events into the client's. Text passes at once; calls wait for a verdict.
///
/// For each attempt: [`feed`](Self::feed) it, [`finish`](Self::finish) it, then either
/// [`withhold`](Self::withhold) it or end the stream with [`release`](Self::release).
/// [`conclude`](Self::conclude) and [`fail`](Self::fail) end it too. [`take`](Self::take) gives what is ready to send.
pub struct Stream {
    framer: Framer,
    events: Box<dyn Events>,
    out: Output,
}

/// The client's side of a stream.
#[derive(Default)]
pub(crate) struct Output {
    ready: String,
    /// Whether text waits for a verdict too.
    pub(crate) holds_text: bool,
    /// Whether more than the opening has been written.
    pub(crate) has_content: bool,
    /// The id that the opening announced.
    pub(crate) id: Option<String>,
    /// The text that the client has been given by attempts that are over, and by us.
    pub(crate) text: String,
    /// What our own events are made from.
    pub(crate) stamp: Stamp,
}

impl Output {
    pub(crate) fn event(&mut self, name: &str, data: &str) {
        sse::write(&mut self.ready, name, data);
    }

    pub(crate) fn comment(&mut self) {
        self.ready.push_str(": waiting\n\n");
    }
}

/// One protocol's events.
pub(crate) trait Events: Send + Sync {
    fn read(&mut self, data: &str, out: &mut Output) -> Result<(), Error>;
    fn is_finished(&self) -> bool;
    fn reply(&mut self) -> Result<Reply, Error>;
    /// Forgets the attempt, with all that it held back.
    fn withhold(&mut self, out: &mut Output);
    /// Writes what the attempt held back, and its ending.
    fn release(&mut self, out: &mut Output) -> Result<(), Error>;
    /// Writes an opening of our own.
    fn open(&mut self, out: &mut Output);
    fn say(&mut self, text: &str, out: &mut Output);
    /// Writes a normal ending of our own.
    fn close(&mut self, out: &mut Output);
    fn fail(&mut self, problem: &Problem, out: &mut Output);
    fn keep_alive(&mut self, out: &mut Output);
}

impl Stream {
    pub fn new(api: Api, request: &Request, holds_text: bool, stamp: Stamp) -> Self {
        let out = Output { holds_text, stamp, ..Output::default() };
        Self { framer: Framer::default(), events: api.protocol().events(request), out }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (events, out) = (&mut self.events, &mut self.out);
        self.framer.feed(bytes, |data| if events.is_finished() { Ok(()) } else { events.read(data, out) })
    }

    /// Whether the attempt's last event has arrived.
    pub fn is_finished(&self) -> bool {
        self.events.is_finished()
    }

    /// The attempt as a whole, once the provider has no more to send.
    pub fn finish(&mut self) -> Result<Reply, Error> {
        // Some servers leave out the last blank line. An event that is really cut does not parse.
        self.feed(b"\n\n").map_err(|error| if matches!(error, Error::Json(_)) { Error::Cut } else { error })?;
        self.framer = Framer::default();
        let reply = self.events.reply()?;
        self.out.stamp.usage = reply.usage.unwrap_or_default();
        Ok(reply)
    }

    pub fn withhold(&mut self) {
        self.events.withhold(&mut self.out);
    }

    pub fn release(&mut self) -> Result<(), Error> {
        self.events.release(&mut self.out)
    }

    /// Adds text of our own between attempts.
    pub fn say(&mut self, text: &str) {
        if self.out.id.is_none() {
            self.events.open(&mut self.out);
        }
        self.out.has_content = true;
        self.out.text.push_str(text);
        self.events.say(text, &mut self.out);
    }

    /// Ends the stream with text of our own and a normal stop.
    pub fn conclude(&mut self, text: &str) {
        self.say(text);
        self.events.close(&mut self.out);
    }

    pub fn fail(&mut self, problem: &Problem) {
        self.events.fail(problem, &mut self.out);
    }

    /// Writes something that resets the client's idle timer and means nothing.
    pub fn keep_alive(&mut self) {
        if self.out.id.is_some() {
            self.events.keep_alive(&mut self.out);
        }
    }

    /// Whether the client has been given more than an opening.
    pub fn has_content(&self) -> bool {
        self.out.has_content
    }

    /// The reply id that the client was told.
    pub fn id(&self) -> Option<&str> {
        self.out.id.as_deref()
    }

    /// The text that the client has from withheld attempts and from us.
    pub fn earlier_text(&self) -> &str {
        &self.out.text
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.out.ready)
    }
}
