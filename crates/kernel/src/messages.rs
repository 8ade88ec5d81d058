//! What was said in a conversation.

use crate::event::Event;
use crate::facts::{Reading, Unreadable, check_branch};
use crate::governing::Levels;
use crate::input::Role;
use crate::lineage::Gaps;
use crate::rows::{Halt, Row, Scope};
use crate::scratch::Scratch;
use crate::step::Step;
use appraiser::Appraisal;
use serde::{Deserialize, Serialize};
use sprout::{Ambient, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    /// A user's message without one gets that of the built-in appraiser. Replay reads it from here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub appraisal: Option<Appraisal>,
    /// The governor after this message, unless it is at rest. The kernel fills it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Levels>,
    /// It was said before a fork, and is given again only for rules to read on the new branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reminder: bool,
    #[serde(skip)]
    pub text: String,
}

impl Message {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, appraisal: None, levels: None, reminder: false, text: text.into() }
    }
}

impl Event for Message {
    const KIND: &'static str = "message";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.text]
    }
}

/// The latest message of one role, kept only while some rule reads it.
#[derive(Serialize, Deserialize)]
struct Said {
    text: String,
    written: u64,
}

impl Row for Said {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "said";
}

fn readable_as(role: Role) -> Option<(Ambient, &'static str)> {
    match role {
        Role::Operator => None,
        Role::User => Some((Ambient::UserSaid, "user")),
        Role::Model => Some((Ambient::ModelSaid, "model")),
    }
}

impl Step<'_> {
    /// Records a message and gives its event's number.
    pub fn observe(&mut self, mut message: Message) -> Result<u64, Halt> {
        self.catch_up()?;
        self.govern_message(&mut message)?;
        self.remember_said(message.role, &message.text, self.seq() + 1);
        self.trace_message(&message, self.seq() + 1)?;
        self.record(message)
    }

    pub(crate) fn remember_said(&mut self, role: Role, text: &str, written: u64) {
        if let Some((_, id)) = readable_as(role).filter(|&(ambient, _)| self.rules.program().reads(ambient)) {
            self.rows.put(id, Said { text: text.to_owned(), written });
        }
    }
}

pub(crate) fn latest(rows: &mut Scratch<'_>, gaps: &Gaps, role: Role) -> Result<Reading<Value>, Unreadable> {
    let said = readable_as(role).map(|(_, id)| rows.get::<Said>(id)).transpose()?.flatten();
    let written = said.as_ref().map(|said| said.written);
    check_branch(gaps, written)?;
    Ok(Reading { value: Value::text(said.as_ref().map_or("", |said| &said.text)), written })
}
