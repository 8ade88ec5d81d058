//! All that an agent can change of itself. Rules, gates and this protocol are not among it.

use crate::dispatch::Quoted;
use crate::endurance::Preference;
use crate::window::tidy;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case", deny_unknown_fields)]
pub enum Patch {
    Skill {
        skill: u64,
    },
    /// Advice that the model is shown with a domain's jobs.
    Hint {
        domain: String,
        text: String,
    },
    /// Another of the operator's models does a domain's jobs.
    Route {
        domain: String,
        model: String,
    },
    /// How many episodes a model is shown.
    Recall {
        episodes: usize,
    },
    /// The factor on the risk tolerance for the agent's own work, up to the operator's.
    Tolerance {
        factor: f64,
    },
    Preference {
        axis: Preference,
        step: f64,
    },
}

impl Patch {
    pub fn skill(&self) -> Option<u64> {
        if let Self::Skill { skill } = self { Some(*skill) } else { None }
    }

    /// The domain whose jobs alone it bears on.
    pub(crate) fn domain(&self) -> Option<&String> {
        if let Self::Hint { domain, .. } | Self::Route { domain, .. } = self { Some(domain) } else { None }
    }

    /// Whether it takes the place of `other`.
    pub(crate) fn replaces(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.domain() == other.domain()
    }

    /// Whether it changes only which model is asked, or what that is shown.
    pub(crate) fn is_strategy(&self) -> bool {
        matches!(self, Self::Hint { .. } | Self::Route { .. } | Self::Recall { .. })
    }
}

impl fmt::Display for Patch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skill { skill } => write!(f, "use skill {skill}"),
            Self::Hint { domain, text } => write!(f, "show the hint {} in {domain}", Quoted(text)),
            Self::Route { domain, model } => write!(f, "ask the model {} in {domain}", Quoted(model)),
            Self::Recall { episodes } => write!(f, "recall {episodes} episodes"),
            Self::Tolerance { factor } => write!(f, "set the tolerance factor to {factor}"),
            Self::Preference { axis, step } => write!(f, "move the weight of {} by {step:+}", axis.name()),
        }
    }
}

/// The sum of the patches that stand.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub(crate) skills: BTreeSet<u64>,
    pub(crate) hints: BTreeMap<String, String>,
    pub(crate) routes: BTreeMap<String, String>,
    pub(crate) recalled: Option<usize>,
    pub(crate) factor: Option<f64>,
    /// How far each weight is from its baseline.
    pub(crate) preferences: BTreeMap<Preference, f64>,
}

impl Tuning {
    pub(crate) fn with(&self, patch: &Patch) -> Self {
        let mut tuning = self.clone();
        match patch {
            Patch::Skill { skill } => drop(tuning.skills.insert(*skill)),
            Patch::Hint { domain, text } => drop(tuning.hints.insert(domain.clone(), text.clone())),
            Patch::Route { domain, model } => drop(tuning.routes.insert(domain.clone(), model.clone())),
            Patch::Recall { episodes } => tuning.recalled = Some(*episodes),
            Patch::Tolerance { factor } => tuning.factor = Some(*factor),
            Patch::Preference { axis, step } => {
                let offset = tuning.preferences.entry(*axis).or_default();
                *offset = tidy(*offset + step);
            }
        }
        tuning
    }

    /// Goes back to what the operator set. A skill is retired instead, and a preference stepped back.
    pub(crate) fn take_back(&mut self, patch: &Patch) {
        match patch {
            Patch::Hint { domain, .. } => drop(self.hints.remove(domain)),
            Patch::Route { domain, .. } => drop(self.routes.remove(domain)),
            Patch::Recall { .. } => self.recalled = None,
            Patch::Tolerance { .. } => self.factor = None,
            Patch::Skill { .. } | Patch::Preference { .. } => {}
        }
    }
}
