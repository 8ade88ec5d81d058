//! The loop detector: a state machine over the fingerprints of the agent's steps since the user last spoke.

use super::fingerprint::{CallPrint, Print};
use serde::{Deserialize, Serialize};

/// Enough for a cycle of period 4 with two calls a turn.
const STEPS_KEPT: usize = 8;
const MOST_FAILURES: u32 = 4;
/// An unchanged success may be honest waiting, so it gets longer.
const MOST_SUCCESSES: u8 = 12;
const MOST_POLLS: u8 = 120;

/// Why the agent must stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stall {
    Failing { failures: u32 },
    Unchanged { times: u8 },
}

/// What a step says about repetition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Novelty {
    New,
    /// Seen before, but too seldom to matter yet.
    Tolerated,
    Repeated,
    /// A failure that came straight back, which shows that its first sighting was wasted too.
    RepeatedFailure,
}

/// A distinct step. It is stored on every turn, so it is a tuple on disk.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
struct Seen {
    print: Print,
    /// Sightings since the last progress.
    times: u8,
    /// The turn of calls that last held it.
    round: u8,
    polls: bool,
    /// Its latest sighting had other arguments than one before.
    reworded: bool,
    /// It was first seen beside another call, before the model could learn from either.
    sibling: bool,
}

type Packed = (u32, u32, u32, Option<u32>, u8, u8, u8);

impl From<Seen> for Packed {
    fn from(Seen { print, times, round, polls, reworded, sibling }: Seen) -> Self {
        let flags = u8::from(polls) | u8::from(reworded) << 1 | u8::from(sibling) << 2;
        (print.call.tool, print.call.exact, print.outcome, print.gist, times, round, flags)
    }
}

impl From<Packed> for Seen {
    fn from((tool, exact, outcome, gist, times, round, flags): Packed) -> Self {
        let print = Print { call: CallPrint { tool, exact }, outcome, gist };
        Self { print, times, round, polls: flags & 1 != 0, reworded: flags & 2 != 0, sibling: flags & 4 != 0 }
    }
}

impl Seen {
    fn matches(&self, print: &Print) -> bool {
        self.print.outcome == print.outcome || (print.gist.is_some() && self.print.gist == print.gist)
    }

    fn is_failure(&self) -> bool {
        self.print.gist.is_some() && !self.polls
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cycles {
    /// Least recent first.
    seen: Vec<Seen>,
    /// How many of the latest steps form the cycle that is being repeated. 0 after a new step.
    period: usize,
}

impl Cycles {
    /// Calls that were proposed together share a `round`.
    pub(super) fn step(&mut self, print: Print, round: u8, polls: bool) -> Novelty {
        let Some(at) = self.seen.iter().rposition(|seen| seen.matches(&print)) else {
            self.advance(print, round, polls);
            return Novelty::New;
        };
        let mut seen = self.seen[at];
        seen.reworded |= seen.print.call != print.call;
        if seen.round == round {
            self.seen[at] = seen;
            return Novelty::Tolerated;
        }
        self.period = self.period.max(self.seen.len() - at);
        self.seen.remove(at);
        seen = Seen { print, round, times: seen.times.saturating_add(1), ..seen };
        self.seen.push(seen);
        match (seen.is_failure(), seen.times) {
            (true, 2) => Novelty::RepeatedFailure,
            (true, _) => Novelty::Repeated,
            (false, times) if times >= self.patience() / 4 => Novelty::Repeated,
            (false, _) => Novelty::Tolerated,
        }
    }

    fn advance(&mut self, print: Print, round: u8, polls: bool) {
        let sibling = self.seen.last().is_some_and(|last| last.round == round);
        // A new success may have mended what failed, so earlier failures start again from nothing.
        for seen in &mut self.seen {
            seen.times = if seen.is_failure() && print.gist.is_none() { 0 } else { seen.times.min(1) };
        }
        if self.seen.len() == STEPS_KEPT {
            self.seen.remove(0);
        }
        self.seen.push(Seen { print, times: 1, round, polls, reworded: false, sibling });
        self.period = 0;
    }

    fn cycle(&self) -> &[Seen] {
        &self.seen[self.seen.len().saturating_sub(self.period)..]
    }

    /// The sleep between two polls shares their budget.
    fn patience(&self) -> u8 {
        if self.cycle().iter().any(|seen| seen.polls) { MOST_POLLS } else { MOST_SUCCESSES }
    }

    pub(super) fn stall(&self) -> Option<Stall> {
        let counted = self.cycle().iter().filter(|seen| seen.is_failure() && (seen.times > 1 || !seen.sibling));
        let failures = counted.map(|seen| u32::from(seen.times)).sum();
        let times = self.cycle().iter().map(|seen| seen.times).max()?;
        if failures >= MOST_FAILURES {
            Some(Stall::Failing { failures })
        } else {
            (times >= self.patience()).then_some(Stall::Unchanged { times })
        }
    }

    /// Why a call may not go round again. Once a tool's calls have been reworded, any call to it would.
    pub(super) fn bars(&self, call: CallPrint) -> Option<Stall> {
        let repeats = |seen: &Seen| seen.print.call == call || (seen.reworded && seen.print.call.tool == call.tool);
        self.stall().filter(|_| self.cycle().iter().any(repeats)).or_else(|| {
            // The longest cycle has used up its failures before it comes round.
            let latest = self.seen.last_chunk::<{ MOST_FAILURES as usize }>()?;
            let all_failed = latest.iter().all(|seen| seen.is_failure() && seen.times > 0 && !seen.sibling);
            // One call that fails in a new way each time is getting somewhere.
            let calls = latest.map(|seen| seen.print.call);
            let all_differ = calls.iter().enumerate().all(|(at, call)| !calls[..at].contains(call));
            (all_failed && all_differ && calls.contains(&call)).then_some(Stall::Failing { failures: MOST_FAILURES })
        })
    }
}
