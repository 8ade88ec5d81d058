//! Thresholds that a rule file may tune, each within a range in which its mechanism still does its job.

use kernel::{Millis, Tolerances};
use serde::{Deserialize, Serialize};
use sprout::SettingValue;

pub(crate) const SECOND: Millis = 1000;
pub(crate) const MINUTE: Millis = 60 * SECOND;
pub(crate) const HOUR: Millis = 60 * MINUTE;
pub(crate) const DAY: Millis = 24 * HOUR;

const BREAKER: Tolerances = Tolerances::DEFAULT;

/// A type that a setting can have.
trait Unit: PartialOrd + Copy {
    fn read(value: SettingValue) -> Option<Self>;
    fn show(self) -> String;
}

impl Unit for f64 {
    fn read(value: SettingValue) -> Option<Self> {
        value.number()
    }

    fn show(self) -> String {
        self.to_string()
    }
}

impl Unit for usize {
    fn read(value: SettingValue) -> Option<Self> {
        value.count()
    }

    fn show(self) -> String {
        self.to_string()
    }
}

impl Unit for Millis {
    fn read(value: SettingValue) -> Option<Self> {
        value.span()
    }

    fn show(self) -> String {
        sprout::Value::Span(self).to_string()
    }
}

/// A setting as the documentation lists it.
pub struct Described {
    pub name: &'static str,
    pub default: String,
    pub least: String,
    pub most: String,
}

macro_rules! settings {
    ($($field:ident $name:literal: $unit:ty = $default:expr, $least:expr, $most:expr;)*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub struct Settings {
            $(pub $field: $unit,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Settings {
            pub fn described() -> Vec<Described> {
                vec![$(Described {
                    name: $name,
                    default: <$unit>::show($default),
                    least: <$unit>::show($least),
                    most: <$unit>::show($most),
                },)*]
            }

            /// Gives false if there is no such setting, or if the value is not in its range.
            pub(crate) fn set(&mut self, name: &str, value: SettingValue) -> bool {
                match name {
                    $($name => <$unit>::read(value)
                        .filter(|value| ($least..=$most).contains(value))
                        .map(|value| self.$field = value)
                        .is_some(),)*
                    _ => false,
                }
            }
        }
    };
}

settings! {
    context_tokens "context-tokens": usize = 1000, 20, 100_000;
    steps "steps": usize = 30, 1, 500;
    intent_score "intent-score": f64 = 0.5, 0.3, 0.95;
    buffer_events "buffer-events": usize = 50, 10, 500;
    repeats "repeats": usize = 3, 2, 10;
    poor_health "poor-health": f64 = -0.5, -0.95, -0.1;
    entity_lifetime "entity-lifetime": Millis = 7 * DAY, MINUTE, 365 * DAY;
    topic_turns "topic-turns": usize = 10, 2, 50;
    remind_within "remind-within": Millis = HOUR, SECOND, 7 * DAY;
    goal_rate "goal-rate": usize = 5, 1, 50;
    goal_attempts "goal-attempts": usize = 8, 1, 50;
    goal_lifetime "goal-lifetime": Millis = HOUR, SECOND, 30 * DAY;
    goal_retry "goal-retry": Millis = 10 * SECOND, 10, HOUR;
    recalled "recalled": usize = 5, 1, 20;
    breaker_error "breaker-error": f64 = BREAKER.error, 0.1, 0.6;
    breaker_chance "breaker-chance": f64 = BREAKER.chance, 0.1, 0.6;
    breaker_calls "breaker-calls": usize = BREAKER.calls, 2, 20;
    breaker_wait "breaker-wait": Millis = BREAKER.wait, 10, HOUR;
    breaker_longest_wait "breaker-longest-wait": Millis = BREAKER.longest_wait, 10, DAY;
    profile_step "profile-step": f64 = 0.05, 0.01, 0.1;
    profile_drift "profile-drift": f64 = kernel::PROFILE_DRIFT, 0.1, 0.6;
    tolerance "tolerance": f64 = 0.5, 0.1, 0.52;
    tolerance_factor "tolerance-factor": f64 = 1.0, 0.5, 1.5;
    contradiction "contradiction": f64 = 0.6, 0.1, 0.9;
    churn_limit "churn-limit": f64 = 0.7, 0.5, 0.9;
    stability_floor "stability-floor": f64 = 0.5, 0.2, 0.8;
    cooldown "cooldown": Millis = 30 * SECOND, 10, HOUR;
    gap_score "gap-score-limit": f64 = 0.7, 0.5, 0.9;
    daily_tokens "daily-tokens": usize = 10_000_000, 1000, 1_000_000_000_000;
}
