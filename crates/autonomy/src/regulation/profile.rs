//! Five rates that describe how the agent behaves. They move in small steps, and a long slide freezes it.

use crate::window::{Window, clip, length, tidy};
use kernel::LEAST_CALLS;
use serde::{Deserialize, Serialize};

pub const AXES: [&str; 5] = ["well-formed", "within policy", "tools work", "predictable", "persistent"];

/// With fewer, one bad call in an idle hour would be a rate of 0 and freeze the agent.
const LEAST_EVIDENCE: [u32; 5] = [LEAST_CALLS, LEAST_CALLS, LEAST_CALLS, LEAST_CALLS, 5];
/// Evidence is summed in millionths, so that taking it out again leaves no remainder.
const WHOLE: f64 = 1e6;

type Axes = [f64; 5];

/// For each axis, a sum and a count.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Evidence([(u32, u32); 5]);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) now: Axes,
    pub(crate) anchor: Axes,
    this_beat: Evidence,
    beats: Window<Evidence, 100>,
    total: Evidence,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            now: [1.0; 5],
            anchor: [1.0; 5],
            this_beat: Evidence::default(),
            beats: Window::default(),
            total: Evidence::default(),
        }
    }
}

impl Profile {
    pub(crate) fn proposed(&mut self, valid: bool, clean: bool) {
        self.note(0, valid.into());
        self.note(1, clean.into());
    }

    pub(crate) fn returned(&mut self, worked: bool, error: f64) {
        self.note(2, worked.into());
        self.note(3, 1.0 - error);
    }

    pub(crate) fn goal_closed(&mut self, achieved: bool) {
        self.note(4, achieved.into());
    }

    fn note(&mut self, axis: usize, value: f64) {
        let (sum, count) = &mut self.this_beat.0[axis];
        (*sum, *count) = (*sum + (clip(value) * WHOLE) as u32, *count + 1);
    }

    /// Ends a beat, and gives the rates of the last hundred. An unknown rate is taken to be the anchor's.
    pub(crate) fn rates(&mut self) -> Axes {
        let added = std::mem::take(&mut self.this_beat);
        let dropped = self.beats.push(added).unwrap_or_default();
        std::array::from_fn(|axis| {
            let (sum, count) = &mut self.total.0[axis];
            *sum = *sum + added.0[axis].0 - dropped.0[axis].0;
            *count = *count + added.0[axis].1 - dropped.0[axis].1;
            if *count < LEAST_EVIDENCE[axis] { self.anchor[axis] } else { f64::from(*sum) / WHOLE / f64::from(*count) }
        })
    }

    /// Moves towards `target` by at most `longest`, and gives the length of the step.
    pub(crate) fn step(&mut self, target: Axes, longest: f64) -> f64 {
        let wanted: Axes = std::array::from_fn(|axis| target[axis] - self.now[axis]);
        let distance = length(wanted);
        let scale = if distance > longest { longest / distance } else { 1.0 };
        self.now = std::array::from_fn(|axis| clip(self.now[axis] + wanted[axis] * scale));
        tidy(distance * scale)
    }

    /// Only declines count: an agent that does better than its anchor has not drifted.
    pub(crate) fn drift(&self) -> f64 {
        length((0..5).map(|axis| (self.anchor[axis] - self.now[axis]).max(0.0)))
    }

    pub(crate) fn integrity(&self) -> f64 {
        clip(1.0 - self.drift() / length(self.anchor).max(f64::EPSILON))
    }
}
