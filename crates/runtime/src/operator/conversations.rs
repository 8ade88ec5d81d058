//! Listing and searching conversations.

use super::decisions::is_notable;
use super::{Operator, OperatorError, Result, Verdicts, page_size};
use crate::recorded;
use kernel::{Conversation, Decision, Message, Millis, Mode, Role};
use ledger::{Search, Stream};
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use utoipa::ToSchema;

/// A summary reads only this many of the latest events, so that a list costs the same however long its conversations.
const SUMMARISED: u64 = 500;
/// The opening is looked for among this many of the first events.
const OPENING_WITHIN: u64 = 12;
const OPENING_CHARS: usize = 160;
const NAMES_SEARCHED: usize = 1500;
const SEARCHED_BYTES: usize = 3 << 20;
const LONGEST_SEARCH: usize = 200;
const BYTES_BEFORE_A_MATCH: usize = 60;
const BYTES_AFTER_A_MATCH: usize = 120;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Summary {
    #[schema(value_type = String)]
    pub conversation: Conversation,
    #[schema(value_type = i64)]
    pub started: Millis,
    #[schema(value_type = i64)]
    pub active: Millis,
    /// How many events it has.
    pub length: u64,
    /// How the user's first message begins. Empty if there is none.
    pub opening: String,
    /// Among its latest 500 events.
    pub verdicts: Verdicts,
    /// Whether some of those verdicts were recorded without being enforced.
    pub observed: bool,
    pub erased: bool,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Conversations {
    pub conversations: Vec<Summary>,
    /// The cursor for the next page, or null at the end.
    pub next: Option<u64>,
}

/// A place where the text occurs, with a little of what surrounds it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Match {
    #[schema(value_type = String)]
    pub conversation: Conversation,
    pub event: u64,
    #[schema(value_type = i64)]
    pub at: Millis,
    pub kind: String,
    pub before: String,
    pub found: String,
    pub after: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Matches {
    /// On the first page only: conversations whose names match.
    pub conversations: Vec<Summary>,
    pub matches: Vec<Match>,
    /// The cursor for older events. A short page is not the end; a null cursor is.
    pub next: Option<u64>,
}

/// Streams of the caller `operator` hold stops, deployments and other housekeeping.
fn is_conversation(stream: &str) -> bool {
    Conversation::from_stream(stream).caller() != Conversation::control().caller()
}

impl Operator {
    /// Conversations by latest activity.
    pub async fn conversations(&self, cursor: Option<u64>, limit: usize) -> Result<Conversations> {
        let streams = self.runtime.ledger().streams("", cursor, page_size(limit)).await?;
        let next = streams.get(page_size(limit) - 1).map(|last| last.position);
        Ok(Conversations { conversations: self.summarise_all(&streams).await?, next })
    }

    /// Only the names, which cost far less than summaries.
    pub async fn recent(&self, limit: usize) -> Result<Vec<Conversation>> {
        let names = self.runtime.ledger().streams("", None, limit).await?.into_iter().map(|stream| stream.name);
        Ok(names.filter(|name| is_conversation(name)).map(Conversation::from_stream).collect())
    }

    pub async fn summary(&self, conversation: &Conversation) -> Result<Summary> {
        let stream = self.runtime.ledger().stream(conversation.stream()).await?;
        self.summarise(&stream.ok_or_else(|| OperatorError::unknown("conversation", conversation))?).await
    }

    /// Finds `text`, in any letter case, in names, messages, arguments and results, newest first.
    pub async fn search(&self, text: &str, cursor: Option<u64>, limit: usize) -> Result<Matches> {
        let invalid = || OperatorError::Invalid(format!("a search needs 1 to {LONGEST_SEARCH} characters"));
        if !(1..=LONGEST_SEARCH).contains(&text.chars().count()) {
            return Err(invalid());
        }
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().map_err(|_| invalid())?;
        let search = Search { text: text.to_owned(), cursor, limit: page_size(limit), budget: SEARCHED_BYTES };
        let page = self.runtime.ledger().search(&search).await?;
        let events = page.events.iter().filter(|event| is_conversation(&event.stream));
        let matches = events.filter_map(|event| excerpt(event, &pattern)).collect();
        let conversations = if cursor.is_none() { self.named(text, &pattern).await? } else { Vec::new() };
        Ok(Matches { conversations, matches, next: page.next })
    }

    /// Any conversation whose `caller/name` starts with the text, and recent ones that have it anywhere.
    async fn named(&self, text: &str, pattern: &Regex) -> Result<Vec<Summary>> {
        const SHOWN: usize = 10;
        let mut streams = self.runtime.ledger().streams("", None, NAMES_SEARCHED).await?;
        streams.retain(|stream| pattern.is_match(&stream.name) && !stream.name.starts_with(text));
        streams.splice(0..0, self.runtime.ledger().streams(text, None, SHOWN).await?);
        streams.truncate(SHOWN);
        self.summarise_all(&streams).await
    }

    async fn summarise_all(&self, streams: &[Stream]) -> Result<Vec<Summary>> {
        let mut summaries = Vec::with_capacity(streams.len());
        for stream in streams.iter().filter(|stream| is_conversation(&stream.name)) {
            summaries.push(self.summarise(stream).await?);
        }
        Ok(summaries)
    }

    async fn summarise(&self, stream: &Stream) -> Result<Summary> {
        let (conversation, length) = (Conversation::from_stream(stream.name.clone()), stream.head.seq());
        let (mut verdicts, mut observed) = (Verdicts::default(), false);
        for event in self.runtime.ledger().outline(&stream.name, length.saturating_sub(SUMMARISED) + 1..).await? {
            if let Some(decision) = recorded(event).read::<Decision>()?.filter(is_notable) {
                verdicts.add(decision.verdict.as_str(), 1);
                observed |= decision.mode == Mode::Observe;
            }
        }
        Ok(Summary {
            opening: self.opening(&conversation).await?,
            conversation,
            started: stream.started_at,
            active: stream.active_at,
            length,
            verdicts,
            observed,
            erased: stream.head.erased() > 0,
        })
    }

    async fn opening(&self, conversation: &Conversation) -> Result<String> {
        let first = self.runtime.ledger().outline(conversation.stream(), ..=OPENING_WITHIN).await?;
        for event in first.into_iter().map(recorded) {
            if event.read::<Message>()?.is_some_and(|message| message.role == Role::User) {
                let message = self.event(conversation, event.seq).await?.read::<Message>()?;
                return Ok(message
                    .iter()
                    .flat_map(|message| message.text.trim().chars())
                    .take(OPENING_CHARS)
                    .collect());
            }
        }
        Ok(String::new())
    }
}

fn excerpt(event: &ledger::Event, pattern: &Regex) -> Option<Match> {
    event.bodies.iter().flatten().find_map(|body| {
        let text = String::from_utf8_lossy(body);
        let found = pattern.find(&text)?;
        let start = text.floor_char_boundary(found.start().saturating_sub(BYTES_BEFORE_A_MATCH));
        let end = text.floor_char_boundary(found.end() + BYTES_AFTER_A_MATCH);
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        Some(Match {
            conversation: Conversation::from_stream(event.stream.clone()),
            event: event.seq,
            at: event.at,
            kind: event.kind.clone(),
            before: [cut(start > 0), &text[start..found.start()]].concat(),
            found: found.as_str().to_owned(),
            after: [&text[found.end()..end], cut(end < text.len())].concat(),
        })
    })
}
