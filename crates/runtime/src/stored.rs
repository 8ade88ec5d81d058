//! Between the kernel's types and the ledger's, which know nothing of each other.

use kernel::{Change, Conversation, Entry, Halt, Recorded, Stored, Tally, Versioned, Writes};
use ledger::{Head, NewEvent, Transaction};

/// A ledger event as the kernel reads it. The record of a pruning stands for the events that are gone, so it reads as
/// erased: what was derived from them must go stale, not start afresh.
pub fn recorded(event: ledger::Event) -> Recorded {
    let bodies = if event.kind == ledger::PRUNED { vec![None] } else { event.bodies };
    Recorded { seq: event.seq, at: event.at, kind: event.kind, data: event.data, bodies }
}

pub(crate) fn versioned(row: Option<ledger::Versioned>) -> Versioned {
    row.map_or_else(Versioned::default, |row| Versioned {
        version: row.version,
        row: Some(Stored::from_bytes(row.bytes)),
    })
}

/// Moves the events and tallies out of `change`, and leaves its rows for the cache.
pub(crate) fn transaction(
    conversation: &Conversation,
    head: Option<Head>,
    change: &mut Change,
) -> Result<Transaction, Halt> {
    let event = |Entry { at, kind, data, bodies }| NewEvent { at, kind, data, bodies };
    let tally = |Tally { name, label, amount }| ledger::Tally { name, label, amount };
    Ok(Transaction {
        stream: conversation.stream().clone(),
        head,
        events: change.events.drain(..).map(event).collect(),
        rows: encode(&change.rows.own)?,
        reads: change.rows.reads.iter().map(|(key, version)| (key.to_string(), *version)).collect(),
        writes: encode(&change.rows.shared)?,
        tallies: change.tallies.drain(..).map(tally).collect(),
    })
}

type Encoded = Vec<(String, Option<Vec<u8>>)>;

fn encode(writes: &Writes) -> Result<Encoded, Halt> {
    writes.iter().map(|(key, row)| Ok((key.to_string(), row.as_ref().map(Stored::to_bytes).transpose()?))).collect()
}
