//! All that an agent's decisions depend on besides its events. The model is no part of it.

use crate::mechanism::Mechanism;
use crate::pipeline::Wiring;
use crate::settings::Settings;
use serde::{Deserialize, Serialize};
use sprout::{Gate, Implication, Polarity, Program, Setting, SettingValue, Unmet};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// The rule file's hash.
    pub program: String,
    /// The stage that the file asks for. Its gates bind whether or not it is certified.
    pub stage: u8,
    pub off: BTreeSet<Mechanism>,
    pub settings: Settings,
    pub(crate) implications: Vec<Implication>,
    pub(crate) tools: BTreeMap<String, ToolTraits>,
    pub(crate) jobs: BTreeMap<String, JobTraits>,
    /// A certificate holds for the code that earned it.
    version: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolTraits {
    pub(crate) domain: String,
    pub(crate) peer: Option<String>,
    /// Whether a call whose answer was lost can be made again.
    pub(crate) repeatable: bool,
    pub(crate) definition: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobTraits {
    pub(crate) about: String,
    pub(crate) domain: String,
    pub(crate) practised: bool,
}

impl Config {
    /// Reports every setting that is unknown, out of range or would leave a model ungated.
    pub fn check(program: &Program) -> Result<(), Vec<Unmet>> {
        if program.conduct().settings.is_empty() {
            return Ok(());
        }
        let (config, mut unmet) = Self::read(program);
        for setting in &program.conduct().settings {
            let Some(mechanism) = Mechanism::named(&setting.name).filter(|named| config.off.contains(named)) else {
                continue;
            };
            let alone = Self { off: [mechanism].into(), ..config.clone() };
            let cause = match Wiring::of(&alone).check(&alone) {
                Err(cause) => cause.to_string(),
                Ok(()) if mechanism.is_invariant() => "every stage rests on it".to_owned(),
                Ok(()) => continue,
            };
            unmet.push(problem(setting, format!("`{}` cannot be switched off: {cause}", setting.name)));
        }
        if unmet.is_empty() { Ok(()) } else { Err(unmet) }
    }

    pub fn of(program: &Program) -> Self {
        Self::read(program).0
    }

    fn read(program: &Program) -> (Self, Vec<Unmet>) {
        let tool = |tool: &sprout::Tool| ToolTraits {
            domain: tool.domain().to_owned(),
            peer: tool.peer.clone(),
            repeatable: tool.idempotent || tool.polarity == Polarity::Neutral,
            definition: crate::dispatch::definition(tool),
        };
        let job = |job: &sprout::Job| JobTraits {
            about: job.about.clone(),
            domain: job.domain.clone(),
            practised: !job.practice.is_empty(),
        };
        let mut config = Self {
            tools: program.own_tools().map(|it| (it.name.clone(), tool(it))).collect(),
            jobs: program.conduct().jobs.iter().map(|it| (it.name().to_owned(), job(it))).collect(),
            program: program.hash().to_owned(),
            stage: program.stage(),
            implications: program.conduct().implications.clone(),
            version: VERSION.to_owned(),
            ..Self::default()
        };
        let unmet = program
            .conduct()
            .settings
            .iter()
            .filter_map(|setting| config.set(setting).err())
            .map(|unmet| *unmet)
            .collect();
        (config, unmet)
    }

    fn set(&mut self, setting: &Setting) -> Result<(), Box<Unmet>> {
        let name = setting.name.as_str();
        match (Mechanism::named(name), setting.value) {
            (Some(_), SettingValue::Switch(true)) => {}
            (Some(mechanism), SettingValue::Switch(false)) => drop(self.off.insert(mechanism)),
            (Some(_), _) => {
                return Err(problem(setting, format!("`{name}` is a mechanism, so it is `on` or `off`")).into());
            }
            (None, value) if self.settings.set(name, value) => {}
            (None, _) => return Err(misfit(setting).into()),
        }
        Ok(())
    }

    pub fn on(&self, mechanism: Mechanism) -> bool {
        mechanism.stage() <= self.stage && !self.off.contains(&mechanism)
    }

    /// Everything else in it follows from these two.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.program == other.program && self.version == other.version
    }

    /// Another version may fold the same percepts to another state.
    pub(crate) fn is_of_this_version(&self) -> bool {
        self.version == VERSION
    }

    pub fn hash(&self) -> String {
        crate::sha256(self)
    }
}

fn problem(setting: &Setting, message: String) -> Unmet {
    Unmet::new(Gate::Name, "setting", message).at(setting.at.clone())
}

fn misfit(setting: &Setting) -> Unmet {
    let (name, known) = (&setting.name, Settings::described());
    match known.iter().find(|known| known.name == name) {
        Some(known) => problem(setting, format!("`{name}` must be from {} to {}", known.least, known.most)),
        None => {
            let names = known.iter().map(|known| known.name).chain(Mechanism::ALL.iter().map(|known| known.name()));
            problem(setting, format!("there is no setting `{name}`")).suggest(name, names)
        }
    }
}
