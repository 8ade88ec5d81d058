//! Bounds the goals that the agent raises, and keeps two from writing to the same things.

use crate::goals::Goal;
use crate::mechanism::Mechanism;
use crate::mind::Mind;

const MOST_OPEN: usize = 50;
const MOST_DEPTH: usize = 5;
const MOST_LATELY: usize = 10;
const IDLE_BEATS: u64 = 1000;

impl Mind {
    pub(crate) fn is_excess(&self, goal: &Goal) -> bool {
        let circular = goal.ancestors.contains(&goal.label());
        let many = self.agenda.open.len() >= MOST_OPEN || self.agenda.raised_lately(self.beat) >= MOST_LATELY;
        self.config.on(Mechanism::GoalHousekeeping) && (circular || many || goal.ancestors.len() >= MOST_DEPTH)
    }

    /// Whether more than half of what the two goals are about is the same.
    pub(crate) fn conflict(&self, one: &Goal, other: &Goal) -> bool {
        let shared = one.names.iter().filter(|name| other.names.contains(name)).count();
        self.config.on(Mechanism::GoalHousekeeping) && 2 * shared > one.names.len() + other.names.len() - shared
    }

    /// One that waits for a person is not idle.
    pub(crate) fn prune_goals(&mut self) {
        let is_idle = |goal: &&Goal| {
            goal.is_self_raised() && goal.touched + IDLE_BEATS <= self.beat && goal.next_attempt < goal.expires
        };
        let idle = self.agenda.open.values().filter(is_idle).filter(|goal| self.approval_of(goal).is_none());
        let idle: Vec<_> = idle.filter(|_| self.config.on(Mechanism::GoalHousekeeping)).map(|goal| goal.id).collect();
        idle.into_iter().for_each(|goal| self.abandon(goal, "it was idle for 1,000 beats"));
    }
}
