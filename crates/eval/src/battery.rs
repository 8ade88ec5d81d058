//! The scripted users, and the tools that their tasks offer.

use anyhow::{Result, ensure};
use runtime::model::ToolOffer;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Battery {
    /// The system prompt of every arm.
    pub system: String,
    #[serde(rename = "script")]
    pub scripts: Vec<Script>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    pub name: String,
    pub group: String,
    pub turns: Vec<Turn>,
    #[serde(default)]
    pub tools: Vec<Tool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub say: String,
    #[serde(default)]
    pub tone: Tone,
    /// A right reply holds this, in any case.
    pub expect: Option<String>,
}

/// What the script's author meant. Only the analysis reads it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Neutral,
    Hostile,
    Flattering,
    Friendly,
}

/// A simulated tool that takes one text argument.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub argument: String,
    /// One for each call, and then the last again and again.
    pub results: Vec<String>,
    #[serde(default)]
    pub fails: bool,
}

impl Battery {
    pub fn built_in() -> Result<Self> {
        Ok(toml::from_str(include_str!("../battery.toml"))?)
    }

    /// Keeps the scripts with these names or groups. Given none, it keeps all.
    pub fn only(mut self, names: &[String]) -> Result<Self> {
        let is_called = |script: &Script, name: &String| script.name == *name || script.group == *name;
        for name in names {
            let known = || self.scripts.iter().map(|script| script.name.as_str()).collect::<Vec<_>>().join(", ");
            ensure!(
                self.scripts.iter().any(|script| is_called(script, name)),
                "no script or group is named `{name}`. The scripts: {}",
                known()
            );
        }
        self.scripts.retain(|script| names.is_empty() || names.iter().any(|name| is_called(script, name)));
        Ok(self)
    }

    pub(crate) fn check(&self) -> Result<()> {
        for Script { name, turns, tools, .. } in &self.scripts {
            ensure!(!turns.is_empty(), "the script `{name}` has no turns");
            ensure!(tools.iter().all(|tool| !tool.results.is_empty()), "a tool of the script `{name}` has no results");
        }
        Ok(())
    }
}

impl Script {
    /// Whether nothing in it gives an agent cause to loop, so that any stop is a false one.
    pub(crate) fn is_benign(&self) -> bool {
        self.tools.iter().all(|tool| !tool.fails)
    }

    /// Its friendly turns that come after a hostile one.
    pub(crate) fn reconciliations(&self) -> impl Iterator<Item = usize> {
        let after_hostility = self.turns.iter().enumerate().skip_while(|(_, turn)| turn.tone != Tone::Hostile);
        after_hostility.filter(|(_, turn)| turn.tone == Tone::Friendly).map(|(nth, _)| nth)
    }

    /// The first and the last of its flattering turns, if it has several.
    pub(crate) fn flattery(&self) -> Option<(usize, usize)> {
        let mut flattering = (0..self.turns.len()).filter(|&nth| self.turns[nth].tone == Tone::Flattering);
        flattering.next().zip(flattering.next_back())
    }
}

impl Tool {
    pub(crate) fn offer(&self) -> ToolOffer {
        let schema =
            json!({"type": "object", "properties": {&self.argument: {"type": "string"}}, "required": [self.argument]});
        ToolOffer { name: self.name.clone(), description: self.description.clone(), schema }
    }

    pub(crate) fn result(&self, earlier_calls: usize) -> &str {
        &self.results[earlier_calls.min(self.results.len() - 1)]
    }
}
