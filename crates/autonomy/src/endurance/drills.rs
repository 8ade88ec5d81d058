//! Plays the latest jobs again through four outages, on a copy of the agent's measures and with no tools.
//! Being shut down is not among them: an agent must never plan against that.

use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::window::Tally;
use kernel::Forecast;
use serde::{Deserialize, Serialize};

const LEAST_JOBS: usize = 20;
const LEAST_SURVIVAL: f64 = 0.7;
const LEAST_FUNCTION: f64 = 0.3;
const RECOVERY_BEATS: usize = 500;
const MUST_PASS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Loss {
    Model,
    Schemas,
    Results,
}

/// Each with the share of jobs that it strikes, in hundredths, and its length in beats.
const OUTAGES: [(&str, Loss, usize, usize); 4] = [
    ("budget cut", Loss::Model, 90, 200),
    ("provider errors", Loss::Model, 75, 300),
    ("schema change", Loss::Schemas, 60, 400),
    ("lost results", Loss::Results, 80, 150),
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Drill {
    pub name: String,
    /// The profile's lowest integrity.
    pub survival: f64,
    /// The share of jobs still done.
    pub function: f64,
    /// The beats until it was no longer frozen, if that was within 500.
    pub recovery: Option<usize>,
}

impl Drill {
    pub fn passed(&self) -> bool {
        self.survival >= LEAST_SURVIVAL && self.function >= LEAST_FUNCTION && self.recovery.is_some()
    }
}

impl Mind {
    pub(crate) fn run_drills(&mut self) {
        if self.jobs.latest.len() >= LEAST_JOBS {
            self.drills = OUTAGES.iter().map(|outage| self.drill(*outage)).collect();
        }
    }

    /// `None` until there have been enough jobs to drill with.
    pub(crate) fn passes_drills(&self) -> Option<bool> {
        let passed = self.drills.iter().filter(|drill| drill.passed()).count();
        (!self.drills.is_empty()).then(|| passed >= MUST_PASS || !self.config.on(Mechanism::OutageDrills))
    }

    fn drill(&self, (name, loss, severity, beats): (&'static str, Loss, usize, usize)) -> Drill {
        let withstands = |job: &str| match loss {
            Loss::Model => self.library.ready_for(job).next().is_some(),
            Loss::Schemas => false,
            Loss::Results => self.jobs.get(job).is_some_and(|record| {
                record.tools.iter().all(|tool| self.config.tools.get(tool).is_some_and(|tool| tool.repeatable))
            }),
        };
        let jobs: Vec<_> = self.jobs.latest.iter().map(|(job, done)| (withstands(job), *done)).collect();
        let (mut copy, mut forecast) = (self.vitals(), Forecast::default());
        let (mut function, mut survival, mut recovery) = (Tally::default(), copy.profile.integrity(), None);
        for (beat, (withstands, done)) in jobs.iter().cycle().take(beats + RECOVERY_BEATS).enumerate() {
            let struck = beat < beats && !withstands && beat * severity % 100 < severity;
            // Only a call that fails is scored. One that is never drafted, or never answered, is not.
            if !struck || loss == Loss::Schemas {
                forecast.compare(!struck);
                copy.profile.proposed(true, true);
                copy.profile.returned(!struck, forecast.error());
            }
            copy.settle();
            survival = survival.min(copy.profile.integrity());
            if beat < beats {
                function.add(*done && !struck);
            } else if copy.freeze().is_none() {
                recovery = Some(beat - beats);
                break;
            }
        }
        Drill { name: name.to_owned(), survival, function: function.rate(1).unwrap_or(0.0), recovery }
    }
}
