//! Loading a rule file is a recorded act.

use crate::event::Event;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Program, Source};

/// Deployments are told apart by name, usually the file's path, so that several rule files can share a ledger.
pub(crate) fn id(name: &str) -> String {
    crate::digest(&[name])
}

/// The program in force under one name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deployed {
    pub name: String,
    pub program: String,
    /// Its [`Deployment`] event, in [`Conversation::control`](crate::Conversation::control).
    pub event: u64,
}

impl Row for Deployed {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "deployed";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deployment {
    pub name: String,
    pub program: String,
    pub previous: Option<String>,
    /// Each way in which it may permit what the previous program did not.
    pub weakens: Vec<String>,
    pub by: String,
    #[serde(skip)]
    sources: String,
}

impl Event for Deployment {
    const KIND: &'static str = "deployment";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.sources]
    }
}

impl Deployment {
    pub fn sources(&self) -> Result<Vec<Source>, Halt> {
        serde_json::from_str(&self.sources).map_err(|cause| Halt::corrupt(Self::KIND, cause))
    }

    /// Programs are stored as text only: bytecode is never loaded.
    pub fn compile(&self) -> Result<Program, Halt> {
        Program::from_sources(&self.sources()?).map_err(|unmet| {
            Halt::corrupt(Self::KIND, unmet.first().map_or("it does not compile", |first| &first.message))
        })
    }
}

impl Step<'_> {
    /// Run this on [`Conversation::control`](crate::Conversation::control). `previous` is the program that the caller
    /// found deployed; if another has replaced it since, this halts as superseded.
    pub fn deploy(
        &mut self,
        name: &str,
        program: &Program,
        previous: Option<&Program>,
        by: &str,
    ) -> Result<Deployment, Halt> {
        let id = id(name);
        let in_force = self.rows.get::<Deployed>(&id)?.map(|deployed| deployed.program.clone());
        if previous.is_some_and(|previous| Some(previous.hash()) != in_force.as_deref()) {
            return Err(Halt::Superseded);
        }
        let deployment = Deployment {
            name: name.to_owned(),
            program: program.hash().to_owned(),
            previous: in_force,
            weakens: previous.map(|previous| crate::weakening::list(previous, program)).unwrap_or_default(),
            by: by.to_owned(),
            sources: serde_json::to_string(program.sources())
                .map_err(|cause| Halt::corrupt(Deployment::KIND, cause))?,
        };
        let event = self.record(deployment.clone())?;
        self.rows.put(&id, Deployed { name: name.to_owned(), program: deployment.program.clone(), event });
        Ok(deployment)
    }
}
