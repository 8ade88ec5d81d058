//! Declared state machines, on rows that every agent shares and that move by compare-and-swap.

use super::hosted::NIL;
use super::{Met, refusal};
use crate::event::Event;
use crate::input::{Conversation, Millis};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sprout::{Effect, Gate, Machine, MachineUse, Transition};

/// One key's state. A key without a row is in its machine's first state, at version 0.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct MachineRow {
    machine: String,
    state: String,
    version: i64,
    at: Millis,
    by: Conversation,
}

impl Row for MachineRow {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "state";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    pub machine: String,
    pub from: String,
    pub to: String,
    pub version: i64,
    #[serde(skip)]
    pub key: String,
}

impl Event for Moved {
    const KIND: &'static str = "moved";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.key]
    }
}

/// A state as a program read it.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    machine: String,
    key: String,
    name: String,
    version: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    key: String,
    state: String,
    seen: Seen,
}

fn arguments(effect: &Effect) -> Arguments {
    serde_json::from_str(&effect.arguments).unwrap_or_default()
}

/// The key is hashed, since it is often user text and shared rows outlive erasure.
fn row_id(machine: &str, key: &str) -> String {
    format!("{machine}/{}", crate::digest(&[key]))
}

impl Step<'_> {
    /// Gives `None` if the effect is not one of a machine's tools.
    pub(super) fn use_machine(&mut self, task: &str, effect: &Effect) -> Result<Option<Met<String>>, Halt> {
        let Some((machine, used)) = self.rules.program().machine_tool(&effect.tool) else { return Ok(None) };
        let Arguments { key, state, seen } = arguments(effect);
        let (present, to) = match used {
            MachineUse::Read => return Ok(Some(Ok(json!(self.state_of(machine, &key)?).to_string()))),
            MachineUse::Move(transition) => (self.check_move(machine, transition, &seen)?, &transition.to),
            MachineUse::Adopt if !machine.states.contains(&state) => {
                (refusal(Gate::Arguments, "state", format!("`{}` has no state `{state:.64}`", machine.name)), &state)
            }
            MachineUse::Adopt => match self.state_of(machine, &key)? {
                present @ Seen { version: 0, .. } => (Ok(present), &state),
                // The row is the truth from its first version on, whatever a later reading of the events says.
                _ => return Ok(Some(Ok(NIL.to_owned()))),
            },
        };
        Ok(Some(match present {
            Ok(present) => {
                self.log_move(task, effect)?;
                self.move_to(present, to).map(|()| Ok(NIL.to_owned()))?
            }
            Err(unmet) => Err(unmet),
        }))
    }

    /// A batch with a stale move does nothing at all, wherever in it the move stands.
    pub(super) fn check_moves(&mut self, effects: &[Effect]) -> Result<Met<()>, Halt> {
        for effect in effects {
            if let Some((machine, MachineUse::Move(transition))) = self.rules.program().machine_tool(&effect.tool)
                && let Err(unmet) = self.check_move(machine, transition, &arguments(effect).seen)?
            {
                return Ok(Err(unmet.into_iter().map(|unmet| unmet.at(effect.at.clone())).collect()));
            }
        }
        Ok(Ok(()))
    }

    fn check_move(&mut self, machine: &Machine, transition: &Transition, seen: &Seen) -> Result<Met<Seen>, Halt> {
        let present = self.state_of(machine, &seen.key)?;
        let (name, state) = (&transition.name, &present.name);
        Ok(if seen.machine != machine.name {
            refusal(Gate::Arguments, "transition", format!("`{name}` moves a state of `{}`", machine.name))
        } else if seen.version != present.version {
            refusal(Gate::Arguments, "stale", format!("The state has moved since it was read, and is now `{state}`"))
        } else if !transition.from.contains(state) {
            refusal(Gate::Arguments, "transition", format!("`{name}` does not lead out of `{state}`"))
        } else {
            Ok(present)
        })
    }

    fn state_of(&mut self, machine: &Machine, key: &str) -> Result<Seen, Halt> {
        let row = self.rows.get::<MachineRow>(&row_id(&machine.name, key))?;
        let first = || (machine.states.first().cloned().unwrap_or_default(), 0);
        let (name, version) = row.map_or_else(first, |row| (row.state.clone(), row.version));
        Ok(Seen { machine: machine.name.clone(), key: key.to_owned(), name, version })
    }

    fn move_to(&mut self, Seen { machine, key, name, version }: Seen, to: &str) -> Result<(), Halt> {
        let (version, by) = (version + 1, self.conversation.clone());
        self.rows.put(
            &row_id(&machine, &key),
            MachineRow { machine: machine.clone(), state: to.to_owned(), version, at: self.now, by },
        );
        if version > 1 {
            self.tally("state", format!("{machine}/{name}"), -1);
        }
        self.tally("state", format!("{machine}/{to}"), 1);
        self.record(Moved { machine, from: name, to: to.to_owned(), version, key }).map(drop)
    }
}
