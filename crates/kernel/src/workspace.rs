//! Where a conversation's calls would run. Rules read no disk, so a door that can see the machine records it.

use crate::event::Event;
use crate::facts::{Reading, Unreadable};
use crate::rows::{Halt, Row, Scope};
use crate::scratch::Scratch;
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Value, Workspace};

/// The workspace changed. Paths name people and projects, so they stay outside the chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Located {
    pub links: usize,
    #[serde(skip)]
    workspace: String,
}

impl Event for Located {
    const KIND: &'static str = "workspace";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.workspace]
    }
}

impl Located {
    pub(crate) fn workspace(&self) -> Result<Workspace, Halt> {
        serde_json::from_str(&self.workspace).map_err(|cause| Halt::corrupt(Self::KIND, cause))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Whereabouts {
    workspace: Workspace,
    written: u64,
}

impl Row for Whereabouts {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "workspace";
}

impl Step<'_> {
    /// Sets what rules read as `workspace` from now on.
    pub fn locate(&mut self, workspace: &Workspace) -> Result<(), Halt> {
        self.catch_up()?;
        if self.rows.get::<Whereabouts>("")?.is_none_or(|known| known.workspace != *workspace) {
            let text = serde_json::to_string(workspace).map_err(|cause| Halt::corrupt(Located::KIND, cause))?;
            let event = self.record(Located { links: workspace.links.len(), workspace: text })?;
            self.settle_in(workspace.clone(), event);
        }
        Ok(())
    }

    pub(crate) fn settle_in(&mut self, workspace: Workspace, written: u64) {
        self.rows.put("", Whereabouts { workspace, written });
    }
}

pub(crate) fn current(rows: &mut Scratch<'_>) -> Result<Reading<Value>, Unreadable> {
    Ok(match rows.get::<Whereabouts>("")? {
        Some(known) => Reading { value: (&known.workspace).into(), written: Some(known.written) },
        None => Reading { value: (&Workspace::default()).into(), written: None },
    })
}
