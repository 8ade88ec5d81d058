//! Reading the past: events, streams, text search and tallies.

use std::collections::HashMap;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use bytes::Bytes;
use regex::bytes::RegexBuilder;

use crate::bodies::Short;
use crate::chain::{self, Hash, Line};
use crate::error::{LedgerError, Result};
use crate::store::{Commit, END, HOUR_MS, MINUTE_MS};
use crate::{Head, Ledger};

/// A page ends early once its bodies pass this size.
pub(crate) const PAGE_BYTES: usize = 8 << 20;
pub(crate) const PAGE_COMMITS: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// Its place in the order of all commits, from 1.
    pub position: u64,
    pub stream: Arc<str>,
    pub seq: u64,
    pub at: i64,
    pub kind: String,
    pub data: String,
    /// `None` for a body that was erased. Empty if bodies were not asked for.
    pub bodies: Vec<Option<Bytes>>,
    /// The position of the last event of its transaction, which is that transaction's `Committed::version`.
    pub commit: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stream {
    pub name: Arc<str>,
    pub head: Head,
    /// The position of its newest event other than a record of removal, or 0 if none is left.
    pub position: u64,
    pub started_at: i64,
    pub active_at: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    OldestFirst,
    NewestFirst,
}

/// Asks for one page of all events, in commit order.
#[derive(Debug, Clone)]
pub struct Scan {
    pub order: Order,
    /// Start beyond this position, in the direction of `order`.
    pub cursor: Option<u64>,
    /// Empty for every kind.
    pub kinds: Vec<String>,
    pub bodies: bool,
    pub limit: usize,
}

impl Default for Scan {
    fn default() -> Self {
        Self { order: Order::OldestFirst, cursor: None, kinds: Vec::new(), bodies: false, limit: 1000 }
    }
}

/// Asks for the newest events with a body that holds `text`, in any letter case.
#[derive(Debug, Clone)]
pub struct Search {
    pub text: String,
    /// Start below this position.
    pub cursor: Option<u64>,
    pub limit: usize,
    /// Roughly how many bytes to look through before giving back a cursor.
    pub budget: usize,
}

impl Default for Search {
    fn default() -> Self {
        Self { text: String::new(), cursor: None, limit: 50, budget: 16 << 20 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    pub events: Vec<Event>,
    /// The cursor for the next page, or `None` at the end. A short page is not the end.
    pub next: Option<u64>,
}

/// A counter's total for one label in the bucket that starts at `at`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sum {
    pub at: i64,
    pub label: String,
    pub amount: i64,
}

/// An event, and the stream id and hash of each body that it still lacks.
type Unfilled = (Event, Vec<(u64, Hash)>);

impl Ledger {
    /// The position of the newest event, or 0.
    pub async fn position(&self) -> Result<u64> {
        self.store.position().await
    }

    pub async fn stream(&self, name: &str) -> Result<Option<Stream>> {
        Ok(self.store.load(name, 0).await?.map(|(stream, _)| stream))
    }

    /// Streams whose names start with `prefix`, by latest activity. To page, pass the last one's `position`.
    pub async fn streams(&self, prefix: &str, before: Option<u64>, limit: usize) -> Result<Vec<Stream>> {
        // Sorting is quick if the streams are few, and walking back through the commits if none is very busy. Which
        // holds is not known, so the two take turns, with about the same effort and more each time.
        const EVENTS_PER_STREAM: u64 = 16;
        let before = before.map_or(END, |before| before.min(END));
        let (mut most, mut found) = (2000, Vec::new());
        let mut walked_to = before.min(self.position().await? + 1);
        while found.len() < limit && walked_to > 0 {
            let mut all = self.store.named_streams(prefix, most).await?;
            if all.len() < most {
                all.sort_by_key(|stream| std::cmp::Reverse(stream.position));
                return Ok(all
                    .into_iter()
                    .filter(|stream| (1..before).contains(&stream.position))
                    .take(limit)
                    .collect());
            }
            let stretch = walked_to.saturating_sub(most as u64 * EVENTS_PER_STREAM)..walked_to;
            (walked_to, most) = (stretch.start, most * 4);
            found.extend(self.store.recent_streams(prefix, stretch, limit - found.len()).await?);
        }
        Ok(found)
    }

    /// Pages through every stream, oldest first. An empty page is the end.
    pub async fn all_streams(&self, after: Option<&Stream>) -> Result<Vec<Stream>> {
        self.store.streams(after.map_or(0, |stream| stream.head.id), PAGE_COMMITS).await
    }

    /// A stream's events by sequence number, with their bodies.
    pub async fn events(&self, stream: &str, seqs: impl RangeBounds<u64>) -> Result<Vec<Event>> {
        self.stretch(stream, seqs, true).await
    }

    /// The same events without their bodies.
    pub async fn outline(&self, stream: &str, seqs: impl RangeBounds<u64>) -> Result<Vec<Event>> {
        self.stretch(stream, seqs, false).await
    }

    async fn stretch(&self, stream: &str, seqs: impl RangeBounds<u64>, with_bodies: bool) -> Result<Vec<Event>> {
        let Some(head) = self.head(stream).await? else { return Ok(Vec::new()) };
        let mut next = match seqs.start_bound() {
            Bound::Included(&seq) | Bound::Excluded(&seq) => seq.max(1),
            Bound::Unbounded => 1,
        };
        let last = match seqs.end_bound() {
            Bound::Included(&seq) | Bound::Excluded(&seq) => seq.min(head.seq),
            Bound::Unbounded => head.seq,
        };
        let mut found = Vec::new();
        while next <= last {
            let limit = (last - next + 1).min(PAGE_COMMITS as u64) as usize;
            let commits = self.store.chains((head.id, next)..=(head.id, END), limit).await?;
            next = commits.last().map_or(END, |commit| commit.seq + 1);
            for commit in &commits {
                found.extend(
                    unpack(commit, with_bodies, |_| true)?.into_iter().filter(|(event, _)| seqs.contains(&event.seq)),
                );
            }
        }
        self.fill(found, usize::MAX).await
    }

    /// The event at a position, with its bodies.
    pub async fn event(&self, position: u64) -> Result<Option<Event>> {
        let scan = Scan { cursor: Some(position.saturating_sub(1)), bodies: true, limit: 1, ..Scan::default() };
        Ok(self.scan(&scan).await?.events.pop().filter(|event| event.position == position))
    }

    pub async fn scan(&self, scan: &Scan) -> Result<Page> {
        let limit = scan.limit.max(1);
        let mut found = self.find(scan, limit).await?;
        let more = found.len() >= limit;
        found.truncate(limit);
        let count = found.len();
        let events = self.fill(found, PAGE_BYTES).await?;
        let next = events.last().filter(|_| more || events.len() < count).map(|event| event.position);
        Ok(Page { events, next })
    }

    /// At least `limit` of the events that the scan asks for, unless there are fewer.
    async fn find(&self, scan: &Scan, limit: usize) -> Result<Vec<Unfilled>> {
        let cursor = scan.cursor.map(|cursor| cursor.min(END - 1));
        let mut found = Vec::new();
        let (mut low, mut high) = (1, END);
        let wanted = match scan.order {
            Order::OldestFirst => {
                low = cursor.unwrap_or(0) + 1;
                low..END
            }
            Order::NewestFirst => {
                if let Some(cursor) = cursor {
                    // The cursor may point into the middle of a commit.
                    let holder = self.store.commits(cursor..=END, Order::OldestFirst, &[], 1).await?;
                    high = holder.first().map_or(END, |commit| commit.position);
                }
                1..cursor.unwrap_or(END)
            }
        };
        let of_kind = |kind: &str| scan.kinds.is_empty() || scan.kinds.iter().any(|wanted| wanted == kind);
        let mut batch = limit.div_ceil(4).min(PAGE_COMMITS);
        while found.len() < limit {
            let commits = self.store.commits(low..=high, scan.order, &scan.kinds, batch).await?;
            for commit in &commits {
                let mut events = unpack(commit, scan.bodies, of_kind)?;
                if scan.order == Order::NewestFirst {
                    events.reverse();
                }
                found.extend(events.into_iter().filter(|(event, _)| wanted.contains(&event.position)));
            }
            match (commits.get(batch - 1), scan.order) {
                (Some(last), Order::OldestFirst) => low = last.position + 1,
                (Some(last), Order::NewestFirst) => high = last.position.saturating_sub(1),
                (None, _) => break,
            }
            batch = (batch * 2).min(PAGE_COMMITS);
        }
        Ok(found)
    }

    /// Fetches each long body once. Past `budget` bytes it leaves out the remaining events, but never the first.
    async fn fill(&self, found: Vec<Unfilled>, budget: usize) -> Result<Vec<Event>> {
        let most = found.iter().map(|(_, bodies)| bodies.len()).sum();
        let (mut places, mut wanted) = (HashMap::with_capacity(most), Vec::with_capacity(most));
        let mut place = |body: &(u64, Hash)| {
            *places.entry(*body).or_insert_with(|| {
                wanted.push(*body);
                wanted.len() - 1
            })
        };
        let found: Vec<(Event, Vec<usize>)> =
            found.into_iter().map(|(event, bodies)| (event, bodies.iter().map(&mut place).collect())).collect();
        let first =
            wanted[..found.first().and_then(|(_, places)| places.iter().max()).map_or(0, |last| last + 1)].to_vec();
        let mut bodies = if wanted.is_empty() { Vec::new() } else { self.store.bodies(wanted, budget).await? };
        if bodies.len() < first.len() {
            bodies = self.store.bodies(first, usize::MAX).await?;
        }
        let filled = found.into_iter().map_while(|(mut event, places)| {
            for (gap, place) in event.bodies.iter_mut().filter(|body| body.is_none()).zip(places) {
                gap.clone_from(bodies.get(place)?);
            }
            Some(event)
        });
        Ok(filled.collect())
    }

    pub async fn search(&self, search: &Search) -> Result<Page> {
        /// What looking at an event costs besides its bodies, as bytes of text.
        const EVENT_COST: usize = 512;
        let pattern = RegexBuilder::new(&regex::escape(&search.text)).case_insensitive(true).build();
        let pattern = pattern.map_err(|_| LedgerError::Invalid("the text to search for is too long".into()))?;
        let mut scan = Scan { order: Order::NewestFirst, cursor: search.cursor, bodies: true, ..Scan::default() };
        let (mut events, mut spent) = (Vec::new(), 0);
        loop {
            let page = self.scan(&scan).await?;
            for event in page.events {
                let next = Some(event.position);
                spent += EVENT_COST + event.bodies.iter().flatten().map(Bytes::len).sum::<usize>();
                if event.bodies.iter().flatten().any(|body| pattern.is_match(body)) {
                    events.push(event);
                }
                if events.len() >= search.limit || spent >= search.budget {
                    return Ok(Page { events, next });
                }
            }
            if page.next.is_none() {
                return Ok(Page { events, next: None });
            }
            scan.cursor = page.next;
        }
    }

    /// A counter by label, in buckets of `step_ms`, ordered by time and label. Empty buckets are left out.
    ///
    /// The step is rounded up to whole minutes. The range widens to whole minutes, or to whole hours if the step is in hours.
    pub async fn tallies(&self, name: &str, during: Range<i64>, step_ms: i64) -> Result<Vec<Sum>> {
        let step = ((step_ms.clamp(1, i64::MAX / 2) - 1) / MINUTE_MS + 1) * MINUTE_MS;
        let span = if step % HOUR_MS == 0 { HOUR_MS } else { MINUTE_MS };
        self.store.tallies(name, span, during.start.max(0) / span * span..during.end, step).await
    }

    /// A counter by label over whole hours, largest first.
    pub async fn totals(&self, name: &str, during: Range<i64>) -> Result<Vec<(String, i64)>> {
        let mut sums = self.tallies(name, during, HOUR_MS << 32).await?;
        sums.sort_by_key(|sum| std::cmp::Reverse(sum.amount));
        Ok(sums.into_iter().map(|sum| (sum.label, sum.amount)).collect())
    }
}

fn unpack(commit: &Commit, with_bodies: bool, of_kind: impl Fn(&str) -> bool) -> Result<Vec<Unfilled>> {
    let lines = Line::parse_all(&commit.lines).filter(|lines| lines.len() as u64 <= commit.seq.min(commit.position));
    let lines = lines.ok_or_else(|| {
        LedgerError::Damaged(format!("event {} of stream {:?} cannot be read", commit.seq, commit.stream))
    })?;
    let (mut short, mut events) = (Short(commit.short_bodies.clone()), Vec::with_capacity(lines.len()));
    for (line, back) in lines.iter().zip((0..lines.len() as u64).rev()) {
        let (mut bodies, mut lacking) = (Vec::new(), Vec::new());
        for hash in line.bodies().take_while(|_| with_bodies) {
            if bodies.push_mut(short.take()).is_none() {
                lacking.push((commit.stream_id, chain::from_hex(hash)));
            }
        }
        if of_kind(line.kind) {
            let event = Event {
                position: commit.position - back,
                stream: commit.stream.clone(),
                seq: commit.seq - back,
                at: line.at,
                kind: line.kind.into(),
                data: line.data.into(),
                bodies,
                commit: commit.position,
            };
            events.push((event, lacking));
        }
    }
    Ok(events)
}
