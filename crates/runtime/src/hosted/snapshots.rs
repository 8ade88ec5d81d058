//! Keeps one snapshot of each agent, as the only row of a stream of its own. That stream's last event has its hash.

use super::LISTED;
use autonomy::{Agent, Error, Journal, Snapshot};
use kernel::{Conversation, HOSTED, Halt, Millis};
use ledger::{CommitError, Erasure, Ledger, LedgerError, NewEvent, Removal, Scan, Transaction};
use serde::{Deserialize, Serialize};

const KIND: &str = "snapshot";
const ROW: &str = "snapshot";

#[derive(Serialize, Deserialize)]
struct Taken {
    agent: String,
    cursor: u64,
}

impl crate::Runtime {
    /// Lets the agent's next start begin from its present state.
    pub async fn snapshot(&self, agent: &Agent) -> Result<(), Error> {
        agent.catch_up().await?;
        let snapshot = agent.read(Snapshot::of).map_err(|cause| Halt::corrupt(KIND, cause))?;
        Ok(keep(self.ledger(), agent.name(), snapshot, self.now()).await?)
    }
}

fn stream(agent: &str) -> Conversation {
    Conversation::new(HOSTED, &format!("{agent}/{KIND}"))
}

async fn keep(ledger: &Ledger, agent: &str, snapshot: Snapshot, now: Millis) -> Result<(), crate::Error> {
    let (stream, taken) = (stream(agent).stream().clone(), Taken { agent: agent.to_owned(), cursor: snapshot.cursor });
    let data = serde_json::to_string(&taken).map_err(|cause| Halt::corrupt(KIND, cause))?;
    let transaction = Transaction {
        head: ledger.head(&stream).await?,
        events: vec![NewEvent { at: now, kind: KIND, data, bodies: vec![snapshot.digest().into()] }],
        rows: vec![(ROW.to_owned(), Some(snapshot.bytes))],
        stream,
        ..Transaction::default()
    };
    match ledger.commit(transaction).await {
        // Another process has just kept one.
        Ok(_) | Err(CommitError::Conflict) => {}
        Err(CommitError::Failed(cause)) => return Err(cause.into()),
    }
    // An erasure that came while it was being written has not seen it.
    Ok(discard_if_stale(ledger, agent, now).await?)
}

/// The agent's snapshot, or else an empty journal. The percepts are the record, so a bad snapshot costs only time.
pub(super) async fn latest(ledger: &Ledger, agent: &str) -> Result<Journal, crate::Error> {
    let Some((head, mut rows)) = ledger.load(stream(agent).stream(), 1).await? else { return Ok(Journal::new(agent)) };
    let journal = rows.pop().zip(taken(ledger, agent, head.seq()).await?).and_then(|((_, bytes), (cursor, digest))| {
        let warn = |cause: &String| tracing::warn!(agent, cause, "its snapshot is of no use, so its history is read");
        Snapshot { bytes, cursor }.journal(&digest).inspect_err(warn).ok()
    });
    Ok(journal.unwrap_or_else(|| Journal::new(agent)))
}

/// The cursor and the digest, if event `seq` records a snapshot.
async fn taken(ledger: &Ledger, agent: &str, seq: u64) -> Result<Option<(u64, String)>, LedgerError> {
    Ok(ledger.events(stream(agent).stream(), seq..=seq).await?.pop().and_then(|event| {
        let Taken { cursor, .. } = serde_json::from_str(&event.data).ok()?;
        Some((cursor, String::from_utf8_lossy(event.bodies.as_slice().first()?.as_ref()?).into_owned()))
    }))
}

/// Erases every snapshot that may hold something which has been erased. Whoever erases must call this afterwards.
pub async fn discard_stale_snapshots(ledger: &Ledger, now: Millis) -> Result<(), LedgerError> {
    let mut before = None;
    loop {
        let streams = ledger.streams(Conversation::new(HOSTED, "").stream(), before, LISTED).await?;
        for stream in &streams {
            let conversation = Conversation::from_stream(stream.name.clone());
            if let Some((agent, KIND)) = conversation.name().rsplit_once('/') {
                discard_if_stale(ledger, agent, now).await?;
            }
        }
        let Some(last) = streams.last() else { return Ok(()) };
        before = Some(last.position);
    }
}

async fn discard_if_stale(ledger: &Ledger, agent: &str, now: Millis) -> Result<(), LedgerError> {
    let own = stream(agent);
    let seq = ledger.head(own.stream()).await?.map_or(0, |head| head.seq());
    let mut cursor = taken(ledger, agent, seq).await?.map(|(cursor, _)| cursor);
    while cursor.is_some() {
        let kinds = [ledger::ERASED, ledger::PRUNED].map(String::from).into();
        let page = ledger.scan(&Scan { cursor, kinds, ..Scan::default() }).await?;
        if page.events.iter().any(|event| Journal::is_of(agent, &Conversation::from_stream(event.stream.clone()))) {
            let (by, reason) = ("seamgate".to_owned(), "it held what was erased".to_owned());
            ledger.erase(own.stream(), &Erasure { removal: Removal::Content, at: now, by, reason }).await?;
            break;
        }
        cursor = page.next;
    }
    Ok(())
}
