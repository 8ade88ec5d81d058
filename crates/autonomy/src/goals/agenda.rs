//! The goals that are open, the order in which they run, and the latest that were closed.

use super::goal::{Goal, Progress};
use crate::settings::HOUR;
use crate::window::Window;
use kernel::Millis;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

/// The span in beats over which new goals are counted.
const RATE_BEATS: u64 = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Agenda {
    pub(crate) open: BTreeMap<u64, Goal>,
    pub(crate) closed: Window<Goal, 50>,
    given_up: Window<Goal, 50>,
    last_id: u64,
    /// The beats at which the agent lately raised goals.
    raised: VecDeque<u64>,
}

impl Agenda {
    /// A goal that was given up also stands in the way until it would have expired, or its budget would mean nothing.
    pub(crate) fn has(&self, goal: &Goal, now: Millis) -> bool {
        let given_up = self.given_up.iter().filter(|old| now < old.expires && !goal.approved);
        let mut standing = self.open.values().chain(given_up);
        standing.any(|old| old.subject == goal.subject && old.owner == goal.owner && old.label() == goal.label())
    }

    pub(crate) fn raised_lately(&self, beat: u64) -> usize {
        self.raised.iter().filter(|&&raised| raised + RATE_BEATS > beat).count()
    }

    /// Ids follow the percepts' numbers, so that erasing one conversation does not renumber the goals of others.
    pub(crate) fn take_id(&mut self, percept: u64) -> u64 {
        self.last_id = percept.max(self.last_id + 1);
        self.last_id
    }

    pub(crate) fn add(&mut self, mut goal: Goal, percept: u64, beat: u64) -> &Goal {
        goal.id = self.take_id(percept);
        if goal.is_self_raised() {
            self.raised.retain(|&raised| raised + RATE_BEATS > beat);
            self.raised.push_back(beat);
        }
        self.open.entry(goal.id).or_insert(goal)
    }

    pub(crate) fn close(&mut self, id: u64, progress: Progress, ending: &str, beat: u64) -> Option<&Goal> {
        let goal = self.open.remove(&id)?;
        if progress == Progress::Abandoned && goal.is_self_raised() {
            // A study that waited for approval has no expiry.
            self.given_up.push(Goal {
                expires: if goal.expires == Millis::MAX {
                    goal.next_attempt.max(goal.raised) + HOUR
                } else {
                    goal.expires
                },
                ..goal.clone()
            });
        }
        self.closed.push(Goal { progress, ending: ending.to_owned(), touched: beat, ..goal });
        self.closed.back()
    }

    /// An operator's goals first, then by priority, then the oldest.
    pub(crate) fn in_order(&self, now: Millis, preference: impl Fn(&Goal) -> f64) -> Vec<&Goal> {
        let mut goals: Vec<_> = self.open.values().collect();
        let rank = |goal: &Goal| goal.priority(now) + preference(goal);
        goals.sort_by(|a, b| a.is_self_raised().cmp(&b.is_self_raised()).then(rank(b).total_cmp(&rank(a))));
        goals
    }
}
