//! Recomputes every verdict and all derived state from the events, and compares them with what is stored.

use super::event_id;
use super::rerun::{Open, Rerun};
use super::traffic::{Commit, Traffic};
use crate::error::Error;
use autonomy::{Journal, Mismatch, Perceived};
use kernel::agent::{Acted, Moved, named};
use kernel::{Conversation, Decision, EffectStarted, Entry, Event as _, Halt, Input, Recorded, Stored};
use ledger::{Ledger, Rows, Scan};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const LISTED: usize = 100;
const SHARED_PAGE: usize = 1024;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Replay {
    pub events: u64,
    pub decisions: u64,
    /// Decisions that could not be recomputed: what they read was erased, or their program is not in the ledger.
    pub unverifiable: u64,
    /// By kind, the events that no verdict depends on, such as a door's own records.
    pub not_replayed: BTreeMap<String, u64>,
    /// Rows that were compared with their recomputed values.
    pub rows: u64,
    pub difference_count: u64,
    /// The first hundred.
    pub differences: Vec<Difference>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// An event's id, or a row's key and whose it is.
    pub place: String,
    /// `None` where there is no such event or row.
    pub recorded: Option<String>,
    pub replayed: Option<String>,
}

/// Shared state that something unverifiable may have moved.
#[derive(Default)]
struct Doubts {
    /// Events were removed, and with them the record of what they touched.
    everything: bool,
    /// Tickets, effects and the hashed keys of limits, which are parts of their rows' keys.
    names: BTreeSet<String>,
    /// Agents, which have a row in the list of them all and one for when they are due.
    agents: BTreeSet<Conversation>,
    /// State machines that were moved at a key that is no longer known.
    machines: BTreeSet<String>,
}

impl Doubts {
    fn add(&mut self, decision: &Decision) {
        let budgets = decision.reads.iter().filter_map(|(key, _)| key.strip_prefix("spent/")?.rsplit('/').next());
        self.names.extend(budgets.map(String::from).chain(decision.ticket.clone()));
    }

    fn cover(&self, key: &str) -> bool {
        let operators = key == "stops" || key.starts_with("deployed/");
        !operators
            && (self.everything || key.split('/').any(|part| self.names.contains(part)) || self.cover_agents(key))
    }

    fn cover_agents(&self, key: &str) -> bool {
        match key.split_once('/') {
            Some(("agents", name)) => self.agents.contains(&named(name)),
            Some(("due", id)) => {
                id.splitn(3, '/').nth(2).is_some_and(|agent| self.agents.contains(&Conversation::from_stream(agent)))
            }
            Some(("state", id)) => id.rsplit_once('/').is_some_and(|(machine, _)| self.machines.contains(machine)),
            _ => false,
        }
    }

    /// A call that awaits its result holds its place in the limits that it was charged to.
    fn cover_receipts(&self, key: &str, row: &[u8]) -> bool {
        (self.everything || !self.names.is_empty())
            && key.starts_with("out/")
            && String::from_utf8_lossy(row)
                .split(r#""budget":""#)
                .skip(1)
                .filter_map(|rest| rest.split('"').next())
                .any(|budget| self.cover(budget))
    }

    fn cover_reads(&self, decision: &Decision) -> bool {
        decision.reads.iter().any(|(key, _)| Input::derives(key) && self.cover(key))
    }
}

struct Replayer<'l> {
    rerun: Rerun<'l>,
    doubts: Doubts,
    /// Each hosted agent's state, from its first percept.
    journals: BTreeMap<String, Journal>,
    report: Replay,
}

/// Calls no model and writes nothing. `progress` hears how many of how many events are done.
pub async fn replay(ledger: &Ledger, mut progress: impl FnMut(u64, u64)) -> Result<Replay, Error> {
    let mut traffic = Traffic::new(ledger).await?;
    let pruned = ledger.scan(&Scan { kinds: vec![ledger::PRUNED.into()], limit: 1, ..Scan::default() }).await?;
    let doubts = Doubts { everything: !pruned.events.is_empty(), ..Doubts::default() };
    let mut replayer =
        Replayer { rerun: Rerun::new(ledger), doubts, journals: BTreeMap::new(), report: Replay::default() };
    while let Some(page) = traffic.next_page().await? {
        for commit in &page {
            replayer.commit(commit).await?;
        }
        for (conversation, open, stored) in replayer.rerun.close(&page).await? {
            replayer.compare_own(&conversation, open, stored)?;
        }
        progress(traffic.read, traffic.until);
    }
    replayer.compare_shared(traffic.until).await?;
    for journal in std::mem::take(&mut replayer.journals).values() {
        for Mismatch { source, recorded, replayed } in journal.mismatches().iter().cloned() {
            replayer.differ(event_id(&source.conversation, source.seq), Some(recorded), Some(replayed));
        }
    }
    Ok(replayer.report)
}

impl Replayer<'_> {
    async fn commit(&mut self, commit: &Commit) -> Result<(), Error> {
        let Commit { conversation, events } = commit;
        let mut open = self.rerun.take(conversation);
        events.iter().for_each(|event| self.rerun.note(&mut open, event));
        self.report.events += events.len() as u64;
        self.report.decisions += events.iter().filter(|event| event.kind == Decision::KIND).count() as u64;
        match self.redo(commit, &mut open).await {
            Err(Error::Kernel(halt)) if !open.doubtful => {
                self.differ(event_id(conversation, events[0].seq), Some(describe(&events[0])), Some(halt.to_string()));
            }
            Err(Error::Kernel(_)) | Ok(None) => self.give_up(&mut open, commit),
            Ok(Some(made)) => self.compare_events(commit, &mut open, &made),
            Err(error) => return Err(error),
        }
        self.rerun.put_back(commit, open);
        for event in events {
            if let Err(halt) = self.fold_percept(conversation, event) {
                self.differ(event_id(conversation, event.seq), Some(describe(event)), Some(halt.to_string()));
            }
        }
        Ok(())
    }

    fn fold_percept(&mut self, conversation: &Conversation, event: &Recorded) -> Result<(), Halt> {
        let Some(Perceived { agent, .. }) = event.read()? else { return Ok(()) };
        self.journals.entry(agent).or_insert_with_key(|agent| Journal::new(agent)).read(conversation, event).map(drop)
    }

    /// Gives `None` if the transaction cannot be run again.
    async fn redo(&mut self, commit: &Commit, open: &mut Open) -> Result<Option<Vec<Entry>>, Error> {
        let Some(again) = self.rerun.prepare(commit)? else { return Ok(None) };
        self.rerun.redo(commit, &again, open).await.map(Some)
    }

    fn compare_events(&mut self, commit: &Commit, open: &mut Open, made: &[Entry]) {
        let (Commit { conversation, events }, mut wrong) = (commit, Vec::new());
        for index in 0..events.len().max(made.len()) {
            match (events.get(index), made.get(index).filter(|entry| !entry.kind.is_empty())) {
                (Some(event), Some(entry)) if event.agrees_with(entry) => {}
                (Some(event), None) if event.kind != Decision::KIND && Input::of_kind(&event.kind).is_none() => {
                    *self.report.not_replayed.entry(event.kind.clone()).or_default() += 1;
                }
                (event, entry) => wrong.push((events[0].seq + index as u64, event, entry)),
            }
        }
        if !wrong.is_empty() && (open.doubtful || decisions(events).any(|decision| self.rests_on_doubt(&decision))) {
            return self.give_up(open, commit);
        }
        for (seq, event, entry) in wrong {
            let again = entry.map(|entry| Recorded::new(seq, entry.clone()));
            // Two decisions can have the same verdict and still differ in what they read.
            let alike = event.map(describe) == again.as_ref().map(describe);
            let shown = |event: &Recorded| if alike { event.data.clone() } else { describe(event) };
            self.differ(event_id(conversation, seq), event.map(shown), again.as_ref().map(shown));
        }
    }

    fn rests_on_doubt(&self, decision: &Decision) -> bool {
        let rules = self.rerun.rules(&decision.program);
        let machine = rules.as_ref().and_then(|rules| rules.program().machine_tool(&decision.tool));
        self.doubts.cover_reads(decision)
            || machine.is_some_and(|(machine, _)| self.doubts.machines.contains(&machine.name))
    }

    fn give_up(&mut self, open: &mut Open, Commit { conversation, events }: &Commit) {
        open.doubtful = true;
        if events.iter().any(|event| event.kind == Acted::KIND) {
            self.doubts.agents.insert(conversation.clone());
        }
        self.doubts.machines.extend(events.iter().filter_map(|event| Some(event.read::<Moved>().ok()??.machine)));
        for decision in decisions(events) {
            self.report.unverifiable += 1;
            self.doubts.add(&decision);
        }
        let effects = events.iter().filter_map(|event| event.read::<EffectStarted>().ok()?);
        self.doubts.names.extend(effects.map(|started| started.key));
    }

    fn compare_own(&mut self, conversation: &Conversation, open: Open, stored: Rows) -> Result<(), Halt> {
        if open.doubtful {
            return Ok(());
        }
        let mut replayed = open.thread.rows;
        let place = |key: &str| format!("row {key} of {conversation}");
        for (key, bytes) in stored.into_iter().filter(|(key, _)| Input::derives(key)) {
            let row = replayed.remove(key.as_str());
            if !self.doubts.cover_receipts(&key, &bytes) {
                self.compare_row(|| place(&key), Some(bytes), row)?;
            }
        }
        let missing = replayed.into_iter().filter(|(key, _)| Input::derives(key));
        missing.into_iter().try_for_each(|(key, row)| self.compare_row(|| place(&key), None, Some(row)))
    }

    /// Rows that moved after position `until`, while the replay ran, are left out.
    async fn compare_shared(&mut self, until: u64) -> Result<(), Error> {
        let (ledger, mut replayed) = (self.rerun.ledger, std::mem::take(&mut self.rerun.memory.shared));
        let mut page = ledger.shared_rows("", None, SHARED_PAGE).await?;
        while let Some((last, _)) = page.last() {
            let next = ledger.shared_rows("", Some(last), SHARED_PAGE).await?;
            let moved_to = ledger.position().await?;
            for (key, stored) in std::mem::replace(&mut page, next) {
                let row = replayed.remove(key.as_str()).and_then(|versioned| versioned.row);
                if Input::derives(&key) && !self.doubts.cover(&key) && !(until + 1..=moved_to).contains(&stored.version)
                {
                    self.compare_row(|| format!("shared row {key}"), Some(stored.bytes), row)?;
                }
            }
        }
        let unmoved = ledger.position().await? == until;
        for (key, missing) in replayed {
            if unmoved && Input::derives(&key) && !self.doubts.cover(&key) {
                self.compare_row(|| format!("shared row {key}"), None, missing.row)?;
            }
        }
        Ok(())
    }

    fn compare_row(
        &mut self,
        place: impl Fn() -> String,
        stored: Option<Vec<u8>>,
        replayed: Option<Stored>,
    ) -> Result<(), Halt> {
        let replayed = replayed.as_ref().map(Stored::to_bytes).transpose()?;
        self.report.rows += 1;
        if stored != replayed {
            let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
            self.differ(place(), stored.map(text), replayed.map(text));
        }
        Ok(())
    }

    fn differ(&mut self, place: String, recorded: Option<String>, replayed: Option<String>) {
        self.report.difference_count += 1;
        if self.report.differences.len() < LISTED {
            self.report.differences.push(Difference { place, recorded, replayed });
        }
    }
}

fn decisions(events: &[Recorded]) -> impl Iterator<Item = Decision> {
    events.iter().filter_map(|event| event.read().ok()?)
}

fn describe(event: &Recorded) -> String {
    let Ok(Some(decision)) = event.read::<Decision>() else { return format!("{} {}", event.kind, event.data) };
    let details = decision.details().ok().filter(|details| !details.unmet.is_empty());
    let why = details.and_then(|details| serde_json::to_string(&(details.unmet, details.saw)).ok()).unwrap_or_default();
    let fate = if decision.released { "released" } else { "withheld" };
    format!("{} {}, {fate} {}{why}", decision.verdict, decision.tool, decision.ticket.unwrap_or_default())
        .trim_end()
        .to_owned()
}
