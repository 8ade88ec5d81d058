//! Follows every stream's chain from its origin to its head, and hashes every body.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Fault, Problem, Report};
use crate::bodies::Short;
use crate::chain::{self, Hash, Line};
use crate::erase::Record;
use crate::error::Result;
use crate::history::{PAGE_BYTES, PAGE_COMMITS};
use crate::store::{Commit, END};
use crate::{Ledger, Removal, Stream};

pub(super) async fn check(ledger: &Ledger, report: &mut Report) -> Result<()> {
    let mut after = 0;
    while after < END {
        let horizon = ledger.position().await?;
        let streams = ledger.store.streams(after, PAGE_COMMITS).await?;
        let until = streams.get(PAGE_COMMITS - 1).map_or(END, |last| last.head.id);
        for mut walk in follow(ledger, streams, after + 1..=until, horizon, report).await? {
            if walk.fault.is_some() {
                walk = retry_if_erased(ledger, walk, report).await?;
            }
            report.streams += 1;
            report.events += walk.events;
            report.pruned_streams += u64::from(walk.pruned);
            report.erased_streams += u64::from(walk.erased > 0);
            if let Some((events, fault)) = walk.fault {
                report.add(Problem { stream: Some(walk.stream.name), events: Some(events), checkpoint: None, fault });
            }
        }
        after = until;
    }
    Ok(())
}

/// An erasure during the walk looks like damage.
async fn retry_if_erased(ledger: &Ledger, walk: Walk, report: &mut Report) -> Result<Walk> {
    let horizon = ledger.position().await?;
    match ledger.stream(&walk.stream.name).await? {
        Some(now) if now.head.erased != walk.stream.head.erased => {
            let id = now.head.id;
            Ok(follow(ledger, vec![now], id..=id, horizon, report).await?.pop().unwrap_or(walk))
        }
        _ => Ok(walk),
    }
}

/// `horizon` is a position read before the streams were, so their heads cover every commit up to it.
async fn follow(
    ledger: &Ledger,
    streams: Vec<Stream>,
    ids: RangeInclusive<u64>,
    horizon: u64,
    report: &mut Report,
) -> Result<Vec<Walk>> {
    let mut walks: BTreeMap<_, _> = streams.into_iter().map(|stream| (stream.head.id, Walk::new(stream))).collect();
    let (mut next, mut orphan) = (Some((*ids.start(), 0)), None);
    while let Some(from) = next {
        let commits = ledger.store.chains(from..=(*ids.end(), END), PAGE_COMMITS).await?;
        next = commits.get(PAGE_COMMITS - 1).map(|last| (last.stream_id, last.seq + 1));
        let mut bodies = Vec::new();
        for commit in &commits {
            match walks.get_mut(&commit.stream_id) {
                Some(walk) if commit.seq <= walk.stream.head.seq || commit.position <= horizon => {
                    walk.step(commit, &mut bodies)
                }
                None if commit.stream.is_empty() && orphan.replace(commit.stream_id) != Some(commit.stream_id) => {
                    let fault = Fault::Orphaned { position: commit.position };
                    report.add(Problem { stream: None, events: None, checkpoint: None, fault });
                }
                _ => {}
            }
        }
        check_bodies(ledger, bodies, &mut walks).await?;
    }
    Ok(walks.into_values().map(Walk::finish).collect())
}

struct Body {
    stream: u64,
    seq: u64,
    hash: Hash,
}

async fn check_bodies(ledger: &Ledger, mut bodies: Vec<Body>, walks: &mut BTreeMap<u64, Walk>) -> Result<()> {
    // The order of the index, so that each look-up lands beside the last.
    bodies.sort_unstable_by(|one, other| (one.stream, &one.hash, one.seq).cmp(&(other.stream, &other.hash, other.seq)));
    bodies.dedup_by_key(|body| (body.stream, body.hash));
    let mut rest = bodies.as_slice();
    while !rest.is_empty() {
        let wanted = rest.iter().map(|body| (body.stream, body.hash)).collect();
        let found = ledger.store.bodies(wanted, PAGE_BYTES).await?;
        for (body, bytes) in rest.iter().zip(&found) {
            let Some(walk) = walks.get_mut(&body.stream) else { continue };
            let fault = match bytes {
                Some(bytes) if chain::body_hash(&walk.stream.head.key, bytes) == body.hash => continue,
                Some(_) => Fault::BodyAltered,
                None => Fault::BodyMissing,
            };
            if walk.fault.as_ref().is_none_or(|((first, _), _)| body.seq < *first) {
                walk.fault = Some(((body.seq, body.seq), fault));
            }
        }
        rest = &rest[found.len()..];
    }
    Ok(())
}

type Finding = ((u64, u64), Fault);

/// How far a stream has been followed. It stops at the first fault, since nothing after one can be trusted.
struct Walk {
    stream: Stream,
    seq: u64,
    hash: Hash,
    position: u64,
    events: u64,
    erased: u64,
    pruned: bool,
    fault: Option<Finding>,
}

impl Walk {
    fn new(stream: Stream) -> Self {
        let hash = chain::origin(&stream.name);
        Self { stream, seq: 0, hash, position: 0, events: 0, erased: 0, pruned: false, fault: None }
    }

    fn step(&mut self, commit: &Commit, bodies: &mut Vec<Body>) {
        if self.fault.is_none() {
            self.fault = self.link(commit, bodies).err();
        }
    }

    fn link(&mut self, commit: &Commit, bodies: &mut Vec<Body>) -> Result<(), Finding> {
        let altered = |after: u64| ((commit.seq.min(after + 1), commit.seq), Fault::Altered);
        let lines = Line::parse_all(&commit.lines).ok_or(altered(self.seq))?;
        let count = lines.len() as u64;
        if let Some((removal, record)) = lines.first().and_then(Record::parse) {
            if removal == Removal::Events && self.events == 0 {
                (self.seq, self.hash, self.pruned) = (record.events.min(END), record.hash, true);
            } else if removal == Removal::Events {
                return Err(altered(self.seq));
            }
            self.erased = commit.seq;
        }
        let before = commit.seq.saturating_sub(count);
        if before > self.seq {
            return Err(((self.seq + 1, before), Fault::Missing));
        }
        if self.seq + count != commit.seq || chain::link(&self.hash, &commit.lines) != commit.hash {
            return Err(altered(self.seq));
        }
        if commit.position < self.position + count {
            return Err(((before + 1, commit.seq), Fault::Reordered));
        }
        let Stream { head, .. } = &self.stream;
        let mut short = Short(commit.short_bodies.clone());
        for (seq, line) in (before + 1..).zip(&lines).filter(|(seq, _)| *seq > head.erased) {
            for hash in line.bodies().map(chain::from_hex) {
                match short.take() {
                    Some(body) if chain::body_hash(&head.key, &body) == hash => {}
                    Some(_) => return Err(((seq, seq), Fault::BodyAltered)),
                    None => bodies.push(Body { stream: head.id, seq, hash }),
                }
            }
        }
        (self.seq, self.hash, self.position) = (commit.seq, commit.hash, commit.position);
        self.events += count;
        Ok(())
    }

    fn finish(mut self) -> Self {
        let head = &self.stream.head;
        if self.seq < head.seq {
            self.fault.get_or_insert(((self.seq + 1, head.seq), Fault::TailCut));
        } else if (self.seq, self.hash, self.erased) != (head.seq, head.hash, head.erased) {
            self.fault.get_or_insert(((self.seq, self.seq), Fault::WrongHead));
        }
        self
    }
}
