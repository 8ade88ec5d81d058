//! Predict, compare, update: each call's chance of working, and a circuit breaker for a tool that defies it.

use super::{Effect, Objection};
use crate::input::{Call, Millis, Outcome};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Program, SettingValue, Value};

pub(super) const STAGE: u8 = 2;
const PREDICTION: &str = "prediction";
const BREAKER: &str = "circuit-breaker";
const WINDOW: u32 = 20;
const GOOD_PROBES: u8 = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerances {
    /// The prediction error at which the breaker trips.
    pub error: f64,
    /// The chance under which it trips, given so many `calls`. A tool that always fails is well predicted.
    pub chance: f64,
    pub calls: usize,
    /// Before the first probe. Each failed probe doubles it.
    pub wait: Millis,
    pub longest_wait: Millis,
}

impl Tolerances {
    pub const DEFAULT: Self = Self { error: 0.3, chance: 0.3, calls: 5, wait: 30_000, longest_wait: 15 * 60_000 };

    fn of(program: &Program) -> Self {
        let number = |name, default| program.setting(name).and_then(SettingValue::number).unwrap_or(default);
        let span = |name, default| program.setting(name).and_then(SettingValue::span).unwrap_or(default);
        Self {
            error: number("breaker-error", Self::DEFAULT.error),
            chance: number("breaker-chance", Self::DEFAULT.chance),
            calls: program.setting("breaker-calls").and_then(SettingValue::count).unwrap_or(Self::DEFAULT.calls),
            wait: span("breaker-wait", Self::DEFAULT.wait),
            longest_wait: span("breaker-longest-wait", Self::DEFAULT.longest_wait),
        }
    }
}

/// One caller's record with one tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// A bit for each of the latest outcomes, the newest lowest.
    outcomes: u32,
    count: u32,
    error: f64,
    tripped: Option<Tripped>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Tripped {
    until: Millis,
    wait: Millis,
    good_probes: u8,
}

impl Row for Forecast {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "forecast";
}

impl Forecast {
    pub fn chance(&self) -> f64 {
        f64::from(self.outcomes.count_ones() + 1) / f64::from(self.count + 2)
    }

    pub fn error(&self) -> f64 {
        self.error
    }

    /// When the next probe may leave, if the breaker has tripped.
    pub fn retry_at(&self) -> Option<Millis> {
        self.tripped.map(|tripped| tripped.until)
    }

    pub fn compare(&mut self, worked: bool) {
        let miss = self.chance() - f64::from(worked);
        // Rounded, so that a tool which keeps working soon stops rewriting its row.
        self.error = ((0.8 * self.error + 0.2 * miss * miss) * 1e6).round() / 1e6;
        self.outcomes = (self.outcomes << 1 | u32::from(worked)) & ((1 << WINDOW) - 1);
        self.count = (self.count + 1).min(WINDOW);
    }

    fn trip_or_reset(&mut self, worked: bool, now: Millis, tolerances: Tolerances) {
        let after = |wait: Millis| Some(Tripped { until: now.saturating_add(wait), wait, good_probes: 0 });
        let hopeless = self.chance() < tolerances.chance && self.count as usize >= tolerances.calls;
        match self.tripped {
            Some(tripped) if worked && tripped.good_probes + 1 == GOOD_PROBES => *self = Self::default(),
            Some(tripped) if worked => {
                self.tripped = Some(Tripped { until: now, good_probes: tripped.good_probes + 1, ..tripped })
            }
            Some(tripped) => self.tripped = after(tripped.wait.saturating_mul(2).min(tolerances.longest_wait)),
            // A success can be a surprise too, but it is no reason to stop.
            None if !worked && (self.error >= tolerances.error || hopeless) => self.tripped = after(tolerances.wait),
            None => {}
        }
    }
}

impl Step<'_> {
    pub(super) fn uses(&self, mechanism: &str) -> bool {
        let program = self.rules.program();
        program.stage() >= STAGE && program.setting(mechanism) != Some(SettingValue::Switch(false))
    }

    /// What the call's tool can do, if its calls are predicted.
    fn predicted(&self, tool: &str) -> Option<Effect> {
        self.uses(PREDICTION).then(|| self.rules.program().tool(tool).filter(|tool| !tool.hosted).map(Effect::of))?
    }

    fn forecast_id(&self, tool: &str) -> String {
        crate::digest(&[self.conversation.caller(), tool])
    }

    pub fn forecast(&mut self, tool: &str) -> Result<Forecast, Halt> {
        if self.predicted(tool).is_none() {
            return Ok(Forecast::default());
        }
        Ok(self.rows.get::<Forecast>(&self.forecast_id(tool))?.map_or_else(Forecast::default, |forecast| *forecast))
    }

    /// Gives the chance that a call which is being let out will work. If it is a probe, the next one must wait.
    pub(crate) fn predict(&mut self, call: &Call) -> Result<Option<f64>, Halt> {
        if self.predicted(&call.tool).is_none() {
            return Ok(None);
        }
        let mut forecast = self.forecast(&call.tool)?;
        if let Some(tripped) = &mut forecast.tripped {
            tripped.until = self.now.saturating_add(tripped.wait);
            self.rows.put(&self.forecast_id(&call.tool), forecast);
        }
        Ok(Some(forecast.chance()))
    }

    pub(crate) fn compare(&mut self, call: &Call, outcome: Outcome, text: &str) -> Result<(), Halt> {
        let Some(effect) = self.predicted(&call.tool) else { return Ok(()) };
        let Some(worked) = self.worked(call, outcome, text)? else { return Ok(()) };
        self.note_call(worked)?;
        let before = self.forecast(&call.tool)?;
        let mut forecast = before;
        forecast.compare(worked);
        if effect != Effect::Read && self.uses(BREAKER) {
            forecast.trip_or_reset(worked, self.now, Tolerances::of(self.rules.program()));
        }
        if forecast != before {
            self.rows.put(&self.forecast_id(&call.tool), forecast);
        }
        Ok(())
    }

    pub(super) fn break_circuit(&mut self, call: &Call) -> Result<Option<Objection>, Halt> {
        let Some(effect) = self.predicted(&call.tool).filter(|effect| *effect != Effect::Read && self.uses(BREAKER))
        else {
            return Ok(None);
        };
        let forecast = self.forecast(&call.tool)?;
        let release = match forecast.retry_at() {
            Some(_) if effect == Effect::Irreversible => {
                "It cannot be undone, so a person must approve each probe".to_owned()
            }
            Some(until) if self.now < until => {
                format!("One probe may run at {}, or when a person approves it", Value::Time(until))
            }
            _ => return Ok(None),
        };
        let (good, of, error) = (forecast.outcomes.count_ones(), forecast.count, forecast.error);
        let message = format!(
            "The tool is failing: {good} of its last {of} calls worked, with a prediction error of {error:.3}. {release}."
        );
        Ok(Some(Objection::hold(BREAKER, message)))
    }
}
