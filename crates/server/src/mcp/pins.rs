//! Pins: a model reads a tool's definition as instructions, so only one that was accepted is offered.
//!
//! What a server defines when it is first seen is accepted. After that a changed or new definition waits for an operator.

use kernel::{Conversation, Event, Halt, Row, Scope, Step};
use runtime::{Error, Runtime, recorded};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// All that is pinned under one rule file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Pins {
    /// The digest of each command line or URL that has been listed.
    servers: BTreeSet<String>,
    tools: BTreeMap<String, Pin>,
}

impl Row for Pins {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "pins";
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Pin {
    accepted: Vec<Version>,
    withheld: Option<Version>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Version {
    hash: String,
    /// The [`Pinned`] event that holds its text.
    event: u64,
}

#[derive(Serialize, Deserialize)]
struct Pinned {
    hash: String,
    accepted: bool,
    /// `None` where Seamgate itself accepted or withheld it.
    by: Option<String>,
    #[serde(skip)]
    tool: String,
    #[serde(skip)]
    definition: String,
}

impl Event for Pinned {
    const KIND: &'static str = "pin";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.tool, &mut self.definition]
    }
}

/// A server was listed for the first time. The event holds only a digest, since a command line may hold a secret.
#[derive(Serialize, Deserialize)]
struct Met {
    server: String,
}

impl Event for Met {
    const KIND: &'static str = "mcp-server";
}

/// What one server defines now.
pub(super) struct Sighting {
    pub(super) address: String,
    /// Each name with its JSON.
    pub(super) definitions: Vec<(String, String)>,
}

impl Pins {
    pub(super) fn withholds(&self, tool: &str) -> bool {
        self.tools.get(tool).is_some_and(|pin| pin.withheld.is_some())
    }
}

fn hash(definition: &str) -> String {
    kernel::digest(&[sprout::canonical_json(definition).as_deref().unwrap_or(definition)])
}

/// Gives the names to withhold. Run it on [`Conversation::control`].
pub(super) fn review(step: &mut Step<'_>, scope: &str, sightings: &[Sighting]) -> Result<BTreeSet<String>, Halt> {
    let before = step.get::<Pins>(scope)?.unwrap_or_default();
    let (mut pins, mut withheld) = (Pins::clone(&before), BTreeSet::new());
    for Sighting { address, definitions } in sightings {
        let server = kernel::digest(&[address]);
        let first_sight = pins.servers.insert(server.clone());
        if first_sight {
            step.record(Met { server })?;
        }
        for (tool, definition) in definitions {
            let (accepted, hash) = (first_sight && !pins.tools.contains_key(tool), hash(definition));
            let pin = pins.tools.entry(tool.clone()).or_default();
            if pin.accepted.iter().any(|version| version.hash == hash) {
                continue;
            }
            if pin.withheld.as_ref().is_none_or(|version| version.hash != hash) {
                let pinned = Pinned {
                    hash: hash.clone(),
                    accepted,
                    by: None,
                    tool: tool.clone(),
                    definition: definition.clone(),
                };
                let version = Version { hash, event: step.record(pinned)? };
                if accepted { pin.accepted.push(version) } else { pin.withheld = Some(version) }
            }
            withheld.extend((!accepted).then(|| tool.clone()));
        }
    }
    if pins != *before {
        step.put(scope, pins);
    }
    Ok(withheld)
}

/// A definition that waits for an operator.
#[derive(Debug, Clone, Serialize)]
pub struct Withheld {
    pub tool: String,
    pub hash: String,
    pub definition: String,
    /// The latest that was accepted. A new tool has none.
    pub accepted: Option<String>,
    #[serde(skip)]
    scope: String,
}

pub async fn withheld(runtime: &Runtime) -> Result<Vec<Withheld>, Error> {
    let text = async |version: &Version| {
        let event =
            runtime.ledger().events(Conversation::control().stream(), version.event..=version.event).await?.pop();
        let pinned = event.map(|event| recorded(event).read::<Pinned>()).transpose()?.flatten();
        Ok::<_, Error>(pinned.map(|pinned| pinned.definition).unwrap_or_default())
    };
    let mut found = Vec::new();
    for (scope, pins) in runtime.shared_page::<Pins>(None, u32::MAX as usize).await? {
        for (tool, pin) in &pins.tools {
            let Some(version) = &pin.withheld else { continue };
            let accepted = match pin.accepted.last() {
                Some(accepted) => Some(text(accepted).await?),
                None => None,
            };
            let (tool, hash, scope) = (tool.clone(), version.hash.clone(), scope.clone());
            found.push(Withheld { tool, hash, definition: text(version).await?, accepted, scope });
        }
    }
    Ok(found)
}

impl Withheld {
    /// Gives false if the server has changed it again since it was read.
    pub async fn accept(&self, runtime: &Runtime, by: &str) -> Result<bool, Error> {
        let accept = |step: &mut Step<'_>| {
            let mut pins = Pins::clone(&step.get::<Pins>(&self.scope)?.unwrap_or_default());
            let pin = pins.tools.entry(self.tool.clone()).or_default();
            let Some(version) = pin.withheld.take_if(|version| version.hash == self.hash) else { return Ok(false) };
            pin.accepted.push(version);
            step.put(&self.scope, pins);
            let Self { tool, hash, definition, .. } = self.clone();
            step.record(Pinned { hash, accepted: true, by: Some(by.to_owned()), tool, definition }).map(|_| true)
        };
        runtime.transact(&Conversation::control(), accept).await
    }
}
