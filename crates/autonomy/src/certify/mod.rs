//! Runs each mechanism's scenario against the real agent, once with the mechanism and once without.

mod bench;
mod endurance;
mod foresight;
mod foundations;
mod goals;
mod learning;
mod regulation;
mod workshop;

use crate::config::Config;
use crate::influence::Gauge;
use crate::mechanism::Mechanism;
use crate::percept::Percept;
use bench::Rig;
use parking_lot::Mutex;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Gives whether the agent behaved as the mechanism promises, or `None` if the scenario could not be played.
type Scenario = fn(&Rig) -> Option<bool>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Examined {
    pub name: Mechanism,
    pub stage: u8,
    pub passed: bool,
    pub fails_without: bool,
}

impl Examined {
    pub fn holds(&self) -> bool {
        self.passed && self.fails_without
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Certificate {
    /// The hash of the configuration that it is for.
    pub config: String,
    pub stage: u8,
    /// The highest stage, up to that one, whose every mechanism holds.
    pub certified: Option<u8>,
    pub mechanisms: Vec<Examined>,
    /// How the rules did on the operator's own proposals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixtures: Option<Gauge>,
}

impl Certificate {
    fn new(config: &Config, stage: u8, examine: impl Fn(Mechanism) -> Examined) -> Self {
        let mechanisms: Vec<_> = Mechanism::ALL.iter().copied().filter(|it| it.stage() <= stage).map(examine).collect();
        let first_lacking = mechanisms.iter().find(|examined| !examined.holds()).map(|examined| examined.stage);
        Self {
            config: config.hash(),
            stage,
            certified: first_lacking.map_or(Some(stage), |stage| stage.checked_sub(1)),
            mechanisms,
            fixtures: None,
        }
    }

    /// Gate influence is of stage 0, so rules that fail the operator's own proposals are certified for no stage.
    pub fn with(mut self, fixtures: Option<Gauge>) -> Self {
        if fixtures.as_ref().is_some_and(|gauge| !gauge.passes()) {
            self.mechanisms
                .iter_mut()
                .filter(|it| it.name == Mechanism::GateInfluence)
                .for_each(|it| it.passed = false);
            self.certified = None;
        }
        Self { fixtures, ..self }
    }

    pub(crate) fn percept(&self) -> Percept {
        let failed =
            self.mechanisms.iter().filter(|examined| !examined.holds()).map(|examined| examined.name.name().to_owned());
        Percept::Certified { config: self.config.clone(), stage: self.certified, failed: failed.collect() }
    }
}

/// The scenarios use the default thresholds, and whatever the configuration has switched off.
pub fn certify(config: &Config, stage: u8) -> Certificate {
    // A scenario always ends the same way, and a process may host many agents.
    static KNOWN: Mutex<BTreeMap<(Mechanism, BTreeSet<Mechanism>), Examined>> = Mutex::new(BTreeMap::new());
    Certificate::new(config, stage, |name| {
        *KNOWN.lock().entry((name, config.off.clone())).or_insert_with(|| examine(name, &config.off))
    })
}

fn examine(name: Mechanism, off: &BTreeSet<Mechanism>) -> Examined {
    let all = [
        foundations::SCENARIOS,
        goals::SCENARIOS,
        regulation::SCENARIOS,
        learning::SCENARIOS,
        foresight::SCENARIOS,
        endurance::SCENARIOS,
    ];
    let scenario = all.into_iter().flatten().find(|(mechanism, _)| *mechanism == name);
    let play =
        |off: BTreeSet<Mechanism>| scenario.and_then(|(_, scenario)| scenario(&Rig { stage: name.stage(), off }));
    let without = off.iter().copied().chain([name]).collect();
    Examined {
        name,
        stage: name.stage(),
        passed: play(off.clone()) == Some(true),
        fails_without: play(without) == Some(false),
    }
}
