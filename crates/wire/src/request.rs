//! A request, skimmed once and forwarded with splices.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use kernel::Role;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::api::{Api, Protocol};
use crate::json::{self, Change, Object};
use crate::message::role;
use crate::{Error, Message, digest};

const WITHOUT_CREDENTIALS: [Change; 3] = [("authorization", None), ("authorization_token", None), ("headers", None)];

/// A request whose messages have been found but not decoded.
pub struct Request<'a> {
    api: Api,
    protocol: &'static dyn Protocol,
    body: &'a str,
    /// Every field; the history's place is kept with a null.
    pub(crate) fields: Object<'a>,
    messages: Vec<Cow<'a, str>>,
}

/// A tool that a request declares.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool<'a> {
    pub name: Cow<'a, str>,
    pub namespace: Cow<'a, str>,
    /// The JSON Schema of its arguments.
    pub schema: Option<&'a str>,
    /// For a tool that the provider runs itself: its settings as a JSON object, without credentials.
    pub hosted: Option<String>,
}

impl<'a> Tool<'a> {
    pub(crate) fn client(name: Cow<'a, str>, schema: Option<&'a str>) -> Self {
        Self { name, namespace: Cow::Borrowed(""), schema, hosted: None }
    }

    pub(crate) fn hosted(name: Cow<'a, str>, settings: &Object) -> Self {
        let dropped = [["type", "name", "cache_control"].map(|key| (key, None)), WITHOUT_CREDENTIALS].concat();
        Self { hosted: Some(settings.with(&dropped)), ..Self::client(name, None) }
    }
}

/// JSON messages that take the place of a range of the client's. An empty range inserts.
#[derive(Debug, Clone, PartialEq)]
pub struct Splice {
    pub range: Range<usize>,
    pub items: Vec<String>,
}

/// What to change on the way upstream. Everything else keeps its bytes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edits {
    /// In order, and not overlapping.
    pub splices: Vec<Splice>,
    pub appended: Vec<String>,
    pub temperature: Option<f64>,
    /// Continue from this stored reply instead; `Some(None)` continues from none.
    pub previous: Option<Option<String>>,
    /// Have a stream report its usage even though the client did not ask.
    pub meter: bool,
}

/// Where the conversation so far is kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Memory {
    /// In the request.
    Request,
    /// At the provider, behind the id of the previous reply.
    Previous(String),
    /// At the provider, in a named conversation that keeps every attempt.
    Named(String),
}

impl<'a> Request<'a> {
    pub fn parse(api: Api, body: &'a [u8]) -> Result<Self, Error> {
        let protocol = api.protocol();
        let body = str::from_utf8(body)?.trim_start_matches('\u{feff}');
        let mut reader = serde_json::Deserializer::from_str(body);
        let (fields, messages) = reader.deserialize_map(Skim(protocol.history_field()))?;
        reader.end()?;
        let fields = fields.without_repeats()?;
        fields.0.iter().try_for_each(|(_, raw)| json::check_depth(raw))?;
        let messages = protocol.history(messages)?;
        if fields.raw("stream").is_some_and(|raw| raw != "true" && raw != "false") {
            return Err(Error::Shape { field: "stream", expected: "true or false" });
        }
        let request = Self { api, protocol, body, fields, messages };
        protocol.admit(&request)?;
        Ok(request)
    }

    pub fn api(&self) -> Api {
        self.api
    }

    pub fn model(&self) -> Cow<'a, str> {
        self.fields.text("model").unwrap_or_default()
    }

    pub fn streams(&self) -> bool {
        self.fields.flag("stream")
    }

    pub fn temperature(&self) -> Option<f64> {
        self.fields.raw("temperature")?.parse().ok()
    }

    pub fn memory(&self) -> Memory {
        self.protocol.memory(self)
    }

    /// Whether a later request may continue from this one's reply by its id.
    pub fn is_stored(&self) -> bool {
        self.protocol.is_stored(self)
    }

    pub fn tools(&self) -> Result<Vec<Tool<'_>>, Error> {
        self.protocol.tools(self)
    }

    /// A hash that changes with the `tools` field, or 0 if there is none.
    pub fn tools_hash(&self) -> u64 {
        self.fields.raw("tools").map_or(0, |raw| digest([raw.as_bytes()]))
    }

    /// The `tools` field as it may be stored.
    pub fn tools_to_keep(&self) -> Result<String, Error> {
        Ok(json::array(self.fields.objects("tools")?.iter().map(|tool| tool.with(&WITHOUT_CREDENTIALS))))
    }

    /// The operator's text that stands outside the messages.
    pub fn instructions(&self) -> Result<String, Error> {
        self.protocol.instructions_field().map_or(Ok(String::new()), |field| self.fields.content(field))
    }

    /// A hash that changes with [`Self::instructions`], without decoding them.
    pub fn instructions_hash(&self) -> u64 {
        digest(self.protocol.instructions_field().and_then(|field| self.fields.raw(field)).map(str::as_bytes))
    }

    /// The JSON text of each message.
    pub fn messages(&self) -> &[Cow<'a, str>] {
        &self.messages
    }

    pub fn message(&self, index: usize) -> Result<Message, Error> {
        let raw = self.messages.get(index).ok_or(Error::Shape { field: "messages", expected: "longer" })?;
        json::check_depth(raw)?;
        self.protocol.decode(&Object::parse(raw)?)
    }

    /// The entry that ends just before `end`, and where it starts. A reply of several items is one entry.
    pub fn entry_before(&self, end: usize) -> Result<(usize, Message), Error> {
        let mut start = end.saturating_sub(1);
        let mut entry = self.message(start)?;
        let mut later = Vec::new();
        while entry.role == Role::Model && self.protocol.splits_replies() && start > 0 {
            let earlier = self.message(start - 1)?;
            if earlier.role != Role::Model {
                break;
            }
            later.push(std::mem::replace(&mut entry, earlier));
            start -= 1;
        }
        later.into_iter().rev().for_each(|item| entry.absorb(item));
        Ok((start, entry))
    }

    /// The entry that starts at `start`, and where it ends. `None` if `start` is in the middle of one.
    pub fn entry_at(&self, start: usize) -> Result<Option<(usize, Message)>, Error> {
        let is_reply = |index: usize| Ok::<_, Error>(self.message(index)?.role == Role::Model);
        let mut end = start + 1;
        while self.protocol.splits_replies() && end < self.messages.len() && is_reply(end - 1)? && is_reply(end)? {
            end += 1;
        }
        let (found, entry) = self.entry_before(end)?;
        Ok((found == start).then_some((end, entry)))
    }

    /// How many messages at the front are the operator's.
    pub fn leading_instructions(&self) -> Result<usize, Error> {
        for (index, raw) in self.messages.iter().enumerate() {
            if !matches!(role(&Object::parse(raw)?.text("role").unwrap_or_default()), Ok(Role::Operator)) {
                return Ok(index);
            }
        }
        Ok(self.messages.len())
    }

    /// A hash of the exact bytes of the first `count` messages. It tells histories apart, and releases nothing.
    pub fn history_hash(&self, count: usize) -> u64 {
        let offset = |raw: &str| raw.as_ptr().addr() - self.body.as_ptr().addr();
        match self.messages.get(..count).unwrap_or_default() {
            // One span hashes several times faster than its pieces.
            [Cow::Borrowed(first), .., Cow::Borrowed(last)] => {
                digest([&self.body.as_bytes()[offset(first)..offset(last) + last.len()]])
            }
            few => digest(few.iter().map(|raw| raw.as_bytes())),
        }
    }

    /// The messages that go upstream.
    pub fn edited_messages<'s>(&'s self, edits: &'s Edits) -> Vec<&'s str> {
        let original = |range: Range<usize>| self.messages.get(range).unwrap_or_default().iter().map(AsRef::as_ref);
        let mut items: Vec<&str> = Vec::with_capacity(self.messages.len() + edits.appended.len());
        let mut next = 0;
        for splice in &edits.splices {
            items.extend(original(next..splice.range.start).chain(splice.items.iter().map(String::as_str)));
            next = splice.range.end;
        }
        items.extend(original(next..self.messages.len()).chain(edits.appended.iter().map(String::as_str)));
        items
    }

    /// The body to send upstream, or `None` if the client's will do.
    pub fn edited(&self, edits: &Edits) -> Option<String> {
        let mut changes: Vec<(&str, Option<String>)> = Vec::new();
        changes.extend(edits.temperature.map(|ceiling| ("temperature", Some(ceiling.to_string()))));
        changes.extend(edits.previous.as_ref().and_then(|id| self.protocol.continue_from(id.as_deref())));
        changes.extend(edits.meter.then(|| self.protocol.meter(self)).flatten());
        if changes.is_empty() && edits.splices.is_empty() && edits.appended.is_empty() {
            return None;
        }
        changes.push((self.protocol.history_field(), Some(json::array(self.edited_messages(edits)))));
        let changes: Vec<Change> = changes.iter().map(|(key, raw)| (*key, raw.as_deref())).collect();
        Some(self.fields.with(&changes))
    }
}

/// The field that holds the messages.
pub(crate) enum History<'a> {
    Absent,
    Text(String),
    List(Vec<Cow<'a, str>>),
}

/// Finds the fields and the messages in a single pass.
struct Skim(&'static str);

impl<'de> Visitor<'de> for Skim {
    type Value = (Object<'de>, History<'de>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a request object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        json::skim(map, self.0).map(|(fields, history)| (fields, history.unwrap_or(History::Absent)))
    }
}

impl<'de> Deserialize<'de> for History<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Messages;
        impl<'de> Visitor<'de> for Messages {
            type Value = History<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list of messages")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(History::Text(text.to_owned()))
            }
            fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
                let mut messages = Vec::with_capacity(8);
                while let Some(raw) = seq.next_element::<&RawValue>()? {
                    messages.push(Cow::Borrowed(raw.get()));
                }
                Ok(History::List(messages))
            }
        }
        deserializer.deserialize_any(Messages)
    }
}
