//! Checks the chain of checkpoints, and that every head they signed is still in its stream.

use std::collections::BTreeSet;

use super::{Fault, Problem, Report};
use crate::chain::{Hash, Line};
use crate::checkpoint::SignedHead;
use crate::erase::Record;
use crate::error::Result;
use crate::history::PAGE_COMMITS;
use crate::store::{Commit, END};
use crate::{Checkpoint, Ledger, PublicKey, Removal, Statement};

pub(super) async fn check(
    ledger: &Ledger,
    keys: &[PublicKey],
    copies: impl Iterator<Item = Result<Checkpoint>>,
    report: &mut Report,
) -> Result<()> {
    let mut keys: BTreeSet<_> = keys.iter().copied().collect();
    for copy in copies {
        let copy = copy?;
        if check_copy(ledger, &copy, report).await? {
            keys.insert(copy.signed.key);
        }
    }
    report.signers_checked = !keys.is_empty();

    let (mut last, mut previous, mut position) = (0, Some(Hash::default()), 0);
    while let Some((number, json)) = ledger.store.checkpoint(Some(last)).await? {
        report.checkpoints += 1;
        if number != last + 1 {
            report.add(problem(last + 1, Fault::Missing));
            previous = None;
        }
        last = number;
        let Ok(checkpoint) = serde_json::from_slice::<Checkpoint>(&json) else {
            report.add(problem(number, Fault::Altered));
            previous = None;
            continue;
        };
        let (signed, digest) = (&checkpoint.signed, checkpoint.signed.digest());
        let follows = previous.replace(digest).is_none_or(|digest| digest == signed.previous);
        if !checkpoint.is_signed(&digest) {
            report.add(problem(number, Fault::BadSignature));
            previous = None;
            continue;
        }
        // A stranger's key is reported once.
        if report.signers_checked && keys.insert(signed.key) {
            report.add(problem(number, Fault::UnknownKey { key: signed.key }));
        }
        if !follows || signed.number != number {
            report.add(problem(number, Fault::Reordered));
        }
        position = signed.position;
        check_heads(ledger, signed, report).await?;
    }
    report.unsigned_events = ledger.position().await?.saturating_sub(position);
    Ok(())
}

fn problem(number: u64, fault: Fault) -> Problem {
    Problem { stream: None, events: None, checkpoint: Some(number), fault }
}

/// Gives whether the copy itself is sound.
async fn check_copy(ledger: &Ledger, copy: &Checkpoint, report: &mut Report) -> Result<bool> {
    let number = copy.signed.number;
    if !copy.is_signed(&copy.signed.digest()) {
        report.add(problem(number, Fault::BadSignature));
        return Ok(false);
    }
    let stored = ledger.store.checkpoint(Some(number.saturating_sub(1).min(END))).await?;
    let fault = match stored.filter(|stored| stored.0 == number) {
        Some((_, json)) if json == copy.to_json().as_bytes() => return Ok(true),
        Some(_) => Fault::Replaced,
        None => Fault::Missing,
    };
    report.add(problem(number, fault));
    check_heads(ledger, &copy.signed, report).await?;
    Ok(true)
}

async fn check_heads(ledger: &Ledger, signed: &Statement, report: &mut Report) -> Result<()> {
    for heads in signed.heads.chunks(PAGE_COMMITS) {
        let wanted = heads.iter().map(|SignedHead(stream, seq, ..)| (stream.clone(), END.min(*seq))).collect();
        for (head, commit) in heads.iter().zip(ledger.store.holders(wanted).await?) {
            let &SignedHead(ref stream, seq, ..) = head;
            let (first, fault) = match commit {
                Some(commit) => match compare(head, &commit) {
                    Some(fault) => (seq, fault),
                    None => continue,
                },
                None => match ledger.head(stream).await? {
                    Some(now) => (seq.min(now.seq + 1), Fault::TailCut),
                    None => (1, Fault::StreamDeleted),
                },
            };
            report.add(Problem {
                stream: Some(stream.clone()),
                events: Some((first, seq)),
                ..problem(signed.number, fault)
            });
        }
    }
    Ok(())
}

/// `commit` is the stream's first at or after the signed head.
fn compare(&SignedHead(_, seq, position, hash): &SignedHead, commit: &Commit) -> Option<Fault> {
    if commit.seq == seq && commit.hash == hash {
        return (commit.position != position).then_some(Fault::Reordered);
    }
    match Line::parse_all(&commit.lines).and_then(|lines| Record::parse(lines.first()?)) {
        Some((Removal::Events, record)) if record.events > seq || (record.events, record.hash) == (seq, hash) => None,
        _ => Some(Fault::Rewritten),
    }
}
