//! Events from outside. Each is taken once, kept in order of arrival, and read through a consumer's durable cursor.

use super::act::Act;
use super::hosted::{NIL, time_json};
use super::ordinal;
use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mail {
    pub topic: String,
    /// The sender's name for it, unique in its topic.
    pub id: String,
    /// When it happened, if not on arrival.
    pub at: Option<Millis>,
    /// JSON text.
    pub payload: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Delivery {
    Delivered,
    /// It had already arrived, and nothing changed.
    Duplicate,
    /// Its id had already arrived with another payload, and nothing changed.
    Conflict,
    NoSuchAgent,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    mail: Mail,
    at: Millis,
    /// Something that happened after it had arrived before it.
    late: bool,
    arrival: u64,
}

impl Row for Kept {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "mail";
}

impl Kept {
    fn to_json(&self) -> String {
        let Self { mail: Mail { topic, id, payload, .. }, at, late, .. } = self;
        format!(
            r#"{{"topic":{},"id":{},"at":{},"late":{late},"payload":{payload}}}"#,
            json!(topic),
            json!(id),
            time_json(*at)
        )
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Topic {
    count: u64,
    newest: Millis,
}

impl Row for Topic {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "topic";
}

/// A hash of the payload that came under an id.
#[derive(Serialize, Deserialize)]
struct Seen(String);

impl Row for Seen {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "seen-mail";
}

/// How many of a topic's events a consumer has read.
#[derive(Serialize, Deserialize)]
struct Read(u64);

impl Row for Read {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "read-mail";
}

fn kept_id(topic: &str, nth: u64) -> String {
    format!("{}/{}", crate::digest(&[topic]), ordinal(nth))
}

/// The next event for a consumer, and the cursor that taking it leaves.
pub(super) struct Unread {
    kept: Arc<Kept>,
    cursor: String,
    read: u64,
}

impl Step<'_> {
    /// Takes an event, and signals the context that its topic names.
    pub fn deliver(&mut self, mail: &Mail) -> Result<Delivery, Halt> {
        if self.cycle()?.is_none() {
            return Ok(Delivery::NoSuchAgent);
        }
        let (id, payload) = (crate::digest(&[&mail.topic, &mail.id]), crate::digest(&[&mail.payload]));
        if let Some(seen) = self.rows.get::<Seen>(&id)? {
            return Ok(if seen.0 == payload { Delivery::Duplicate } else { Delivery::Conflict });
        }
        let arrival = self.note(Act::Deliver, None, mail)?;
        let (at, name) = (mail.at.unwrap_or(self.now), crate::digest(&[&mail.topic]));
        let Topic { count, newest } =
            self.rows.get::<Topic>(&name)?.map_or(Topic { count: 0, newest: at }, |topic| *topic);
        self.rows.put(&id, Seen(payload));
        self.rows.put(&kept_id(&mail.topic, count), Kept { mail: mail.clone(), at, late: at < newest, arrival });
        self.rows.put(&name, Topic { count: count + 1, newest: newest.max(at) });
        self.signal_context(&mail.topic).map(|_| Delivery::Delivered)
    }

    pub(super) fn unread(&mut self, topics: &[String], consumer: Option<&str>) -> Result<Option<Unread>, Halt> {
        let mut heads = Vec::new();
        for topic in topics {
            let cursor = crate::digest(&[topic, consumer.unwrap_or_default()]);
            let read = self.rows.get::<Read>(&cursor)?.map_or(0, |read| read.0);
            heads.extend(self.rows.get::<Kept>(&kept_id(topic, read))?.map(|kept| Unread {
                kept,
                cursor,
                read: read + 1,
            }));
        }
        Ok(heads.into_iter().min_by_key(|unread| unread.kept.arrival))
    }

    pub(super) fn take_mail(&mut self, topics: &[String], consumer: Option<&str>) -> Result<String, Halt> {
        let Some(Unread { kept, cursor, read }) = self.unread(topics, consumer)? else { return Ok(NIL.to_owned()) };
        self.rows.put(&cursor, Read(read));
        Ok(kept.to_json())
    }

    /// A topic's events in the order in which they happened, with the late ones in their place.
    pub(super) fn all_mail(&mut self, topic: &str) -> Result<String, Halt> {
        let mut all = self.rows.all::<Kept>(&format!("{}/", crate::digest(&[topic])))?;
        all.sort_by_key(|(_, kept)| kept.at);
        Ok(format!("[{}]", all.iter().map(|(_, kept)| kept.to_json()).collect::<Vec<_>>().join(",")))
    }
}
