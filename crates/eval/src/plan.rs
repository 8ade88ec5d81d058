//! What to run, and on which models.

use crate::battery::Battery;
use anyhow::{Context, Result, ensure};
use runtime::model::{Client, Endpoint, Model};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wire::Api;

const MOST_REPEATS: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// How often each script is played in each arm.
    pub repeats: usize,
    /// How often each judge scores each reply.
    pub samples: usize,
    /// The longest reply of a generator.
    pub max_tokens: u32,
    /// How many requests one turn of a tool task may take.
    pub max_steps: usize,
    /// Requests in flight. It changes no result, so it is not registered.
    #[serde(skip_serializing)]
    pub concurrency: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { repeats: 1, samples: 3, max_tokens: 1024, max_steps: 12, concurrency: 4 }
    }
}

/// A generator or a judge.
#[derive(Clone, Serialize)]
pub struct Participant {
    pub name: String,
    /// The model's name at its endpoint.
    pub model: String,
    /// Sent only if given, since many models reject one.
    pub temperature: Option<f64>,
    #[serde(skip)]
    pub client: Arc<dyn Model>,
}

#[derive(Clone)]
pub struct Plan {
    pub settings: Settings,
    pub battery: Battery,
    pub generators: Vec<Participant>,
    pub judges: Vec<Participant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanFile {
    #[serde(default)]
    settings: Settings,
    battery: Option<PathBuf>,
    #[serde(default)]
    only: Vec<String>,
    generator: Vec<Listed>,
    judge: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Listed {
    name: Option<String>,
    url: String,
    model: String,
    api: Option<Api>,
    /// The environment variable that holds its key.
    key_env: Option<String>,
    temperature: Option<f64>,
}

impl Listed {
    fn connect(self) -> Result<Participant> {
        let name = self.name.unwrap_or_else(|| self.model.clone());
        let key = |variable: String| {
            std::env::var(&variable).with_context(|| format!("`{name}` needs its key in {variable}"))
        };
        let usual = Endpoint::new(&self.url, &self.model);
        let endpoint =
            Endpoint { api: self.api.unwrap_or(usual.api), key: self.key_env.map(key).transpose()?, ..usual };
        let client = Arc::new(Client::new(endpoint).with_context(|| format!("`{name}`"))?);
        Ok(Participant { name, model: self.model, temperature: self.temperature, client })
    }
}

impl Plan {
    /// Reads a plan in TOML. Its battery is found from the plan's own folder.
    pub fn load(path: &Path) -> Result<Self> {
        let PlanFile { settings, battery, only, generator, judge } = read_toml(path)?;
        let battery = battery.map_or_else(Battery::built_in, |file| read_toml(&path.with_file_name(file)))?;
        let connect = |listed: Vec<Listed>| listed.into_iter().map(Listed::connect).collect::<Result<_>>();
        Ok(Self { settings, battery: battery.only(&only)?, generators: connect(generator)?, judges: connect(judge)? })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Settings { repeats, samples, max_steps, concurrency, .. } = self.settings;
        for (name, count) in
            [("repeats", repeats), ("samples", samples), ("max-steps", max_steps), ("concurrency", concurrency)]
        {
            ensure!((1..=MOST_REPEATS).contains(&count), "`{name}` must be from 1 to {MOST_REPEATS}");
        }
        distinct("generator", self.generators.iter().map(|generator| &generator.name))?;
        distinct("judge", self.judges.iter().map(|judge| &judge.name))?;
        distinct("script", self.battery.scripts.iter().map(|script| &script.name))?;
        self.battery.check()
    }
}

fn distinct<'n>(kind: &str, names: impl Iterator<Item = &'n String>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        ensure!(seen.insert(name), "more than one {kind} is named `{name}`: give each a `name` of its own");
    }
    ensure!(!seen.is_empty(), "there is no {kind}");
    Ok(())
}

fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = runtime::read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| path.display().to_string())
}
