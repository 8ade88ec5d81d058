//! Where a text first appeared in a conversation.
//!
//! While some rule asks, all that is said is appended to small pages. Pages fill a volume, and a full volume gets an
//! index, once. A search reads the indexes, the few old pages that they point to, and the pages of the open volume.

mod index;
mod passages;
mod words;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sprout::Value;

use crate::facts::{Reading, Unreadable};
use crate::input::{Outcome, Role};
use crate::messages::Message;
use crate::rows::{Halt, Row, Scope};
use crate::scratch::Scratch;
use crate::step::Step;
use index::Block;
pub use passages::SUMMARY_OPENINGS;
use words::Needle;

/// A page is rewritten whenever it grows, so it is closed early.
const PAGE_BYTES: usize = 4 << 10;
const VOLUME_BYTES: usize = 64 << 10;
/// Stands between passages, so that no match spans two.
const SEPARATOR: char = '\0';

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Operator,
    User,
    Trusted,
    Tool,
    Model,
}

impl Origin {
    fn as_str(self) -> &'static str {
        match self {
            Self::Operator => "operator",
            Self::User => "user",
            Self::Trusted => "trusted",
            Self::Tool => "tool",
            Self::Model => "model",
        }
    }
}

/// The start of a passage in its page, who wrote it, and the event that holds it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Mark(usize, Origin, u64);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Page {
    text: String,
    marks: Vec<Mark>,
}

/// Where the next passage goes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Shelf {
    volume: usize,
    page: usize,
    volume_bytes: usize,
    /// Some text was erased, so no appearance is known to be the first.
    erased: bool,
}

#[derive(Serialize, Deserialize)]
struct Index(Vec<Block>);

impl Row for Page {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "origin-page";
}

impl Row for Shelf {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "origin-shelf";
}

impl Row for Index {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "origin-index";
}

fn volume_id(volume: usize) -> String {
    format!("{volume:06}/")
}

fn page_id(volume: usize, page: usize) -> String {
    format!("{volume:06}/{page:02}")
}

fn shelf(rows: &mut Scratch<'_>) -> Result<Shelf, Halt> {
    Ok(rows.get::<Shelf>("")?.map(|shelf| *shelf).unwrap_or_default())
}

impl Step<'_> {
    pub(crate) fn trace_message(&mut self, message: &Message, event: u64) -> Result<(), Halt> {
        let text = &message.text;
        let author = match message.role {
            _ if message.reminder || !self.rules.program().asks_origin() => return Ok(()),
            Role::Model => return self.trace(Origin::Model, text, event),
            Role::Operator => Origin::Operator,
            Role::User => Origin::User,
        };
        passages::by_author(author, text).into_iter().try_for_each(|(origin, text)| self.trace(origin, text, event))
    }

    /// A failure may quote anything, so only a result that succeeded is trusted.
    pub(crate) fn trace_result(&mut self, tool: &str, outcome: Outcome, text: &str, event: u64) -> Result<(), Halt> {
        let trusted = || outcome == Outcome::Ok && self.rules.program().tool(tool).is_some_and(|tool| tool.trusted);
        self.trace(
            if self.rules.program().asks_origin() && trusted() { Origin::Trusted } else { Origin::Tool },
            text,
            event,
        )
    }

    pub(crate) fn trace(&mut self, origin: Origin, text: &str, event: u64) -> Result<(), Halt> {
        if !self.rules.program().asks_origin() || text.is_empty() {
            return Ok(());
        }
        let mut shelf = shelf(&mut self.rows)?;
        let id = page_id(shelf.volume, shelf.page);
        let mut page = self.rows.get::<Page>(&id)?.map(|page| Page::clone(&page)).unwrap_or_default();
        let start = page.text.len();
        page.marks.push(Mark(start, origin, event));
        page.text.push_str(&passages::decoded(text));
        page.text.push(SEPARATOR);
        shelf.volume_bytes += page.text.len() - start;
        shelf.page += usize::from(page.text.len() >= PAGE_BYTES);
        self.rows.put(&id, page);
        if shelf.volume_bytes >= VOLUME_BYTES {
            let pages = self.rows.all::<Page>(&volume_id(shelf.volume))?;
            let blocks = pages.iter().enumerate().flat_map(|(number, (_, page))| index::blocks(number, &page.text));
            self.rows.put(&volume_id(shelf.volume), Index(blocks.collect()));
            shelf = Shelf { volume: shelf.volume + 1, page: 0, volume_bytes: 0, ..shelf };
        }
        self.rows.put("", shelf);
        Ok(())
    }

    /// Drops what was traced, before history is read again.
    pub(crate) fn forget_origins(&mut self) -> Result<(), Halt> {
        if self.rows.get::<Shelf>("")?.is_some() {
            self.rows.remove_all::<Page>("")?;
            self.rows.remove_all::<Index>("")?;
            self.rows.remove::<Shelf>("");
        }
        Ok(())
    }

    pub(crate) fn trace_erasure(&mut self) -> Result<(), Halt> {
        if self.rules.program().asks_origin() {
            let shelf = shelf(&mut self.rows)?;
            self.rows.put("", Shelf { erased: true, ..shelf });
        }
        Ok(())
    }
}

/// Who first wrote any of `spellings`, and in which event. What never appeared is the model's own.
pub(crate) fn first_appearance(rows: &mut Scratch<'_>, spellings: &[String]) -> Result<Reading<Value>, Unreadable> {
    let shelf = shelf(rows)?;
    if shelf.erased {
        return Err(Unreadable::Stale("part of this conversation was erased".into()));
    }
    let (origin, written) =
        search(rows, shelf, spellings)?.map_or((Origin::Model, None), |mark| (mark.1, Some(mark.2)));
    Ok(Reading { value: Value::text(origin.as_str()), written })
}

fn search(rows: &mut Scratch<'_>, shelf: Shelf, spellings: &[String]) -> Result<Option<Mark>, Halt> {
    let searchable = spellings.iter().filter(|text| !text.is_empty() && !text.contains(SEPARATOR));
    let needles: Vec<_> = searchable.map(|text| (Needle::new(text), index::probe(text))).collect();
    let search = |page: &Page, starts: Range<usize>| {
        let at = needles.iter().filter_map(|(needle, _)| needle.find(&page.text, starts.clone())).min()?;
        page.marks.iter().rfind(|mark| mark.0 <= at).copied()
    };
    let indexes = if shelf.volume == 0 { Vec::new() } else { rows.all::<Index>("")? };
    for (volume, (_, index)) in indexes.iter().enumerate() {
        for block in index.0.iter().filter(|block| needles.iter().any(|(_, probe)| block.may_hold(probe))) {
            let page = rows.get::<Page>(&page_id(volume, block.page))?;
            let page = page.ok_or_else(|| Halt::corrupt(Page::TABLE, "an indexed page is missing"))?;
            if let Some(found) = search(&page, block.starts.clone()) {
                return Ok(Some(found));
            }
        }
    }
    let open = rows.all::<Page>(&volume_id(shelf.volume))?;
    Ok(open.iter().find_map(|(_, page)| search(page, 0..page.text.len())))
}
