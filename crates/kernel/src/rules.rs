//! A program together with the settings that verdicts depend on.

use crate::input::Millis;
use sprout::{Ambient, Program, Unmet};
use std::sync::Arc;

const DAY: Millis = 24 * 60 * 60 * 1000;

#[derive(Clone)]
pub struct Rules {
    program: Arc<Program>,
    /// The program as it was deployed, if `program` also holds what an agent has enacted.
    operators: Option<Arc<Program>>,
    /// Stops everything, if a rule that the agent enacted no longer checks and so cannot bind.
    pub(crate) misfit: Option<Arc<Unmet>>,
    /// Names everything that decides what is derived from a conversation's history. Empty if nothing is.
    pub(crate) derivation: String,
    /// The deployment that must still hold this program when a decision commits.
    pub(crate) deployment: Option<String>,
    pub(crate) ticket_lifetime: Millis,
}

impl Rules {
    pub const DEFAULT_TICKET_LIFETIME: Millis = DAY;

    pub fn new(program: impl Into<Arc<Program>>) -> Self {
        let program = program.into();
        let trusted = program.tools().iter().filter(|tool| tool.trusted).map(|tool| tool.name.as_str());
        let origin = format!("+origin{:?}", trusted.collect::<Vec<_>>());
        let parts = [
            (!program.facts().is_empty(), program.facts_hash()),
            (program.reads(Ambient::UserSaid), "+user-said"),
            (program.reads(Ambient::ModelSaid), "+model-said"),
            (program.asks_origin(), &origin),
        ];
        let derivation = parts.into_iter().filter_map(|(used, name)| used.then_some(name)).collect();
        Self {
            program,
            operators: None,
            misfit: None,
            derivation,
            deployment: None,
            ticket_lifetime: Self::DEFAULT_TICKET_LIFETIME,
        }
    }

    /// Every tool is declared and no value forbids anything.
    pub fn open() -> Self {
        Self::new(Program::open())
    }

    /// Decisions will commit only while this program is the one deployed as `name`.
    pub fn deployed_as(self, name: &str) -> Self {
        Self { deployment: Some(crate::deployment::id(name)), ..self }
    }

    pub fn with_ticket_lifetime(self, ticket_lifetime: Millis) -> Self {
        Self { ticket_lifetime, ..self }
    }

    /// The same settings around another program.
    pub fn with_program(&self, program: impl Into<Arc<Program>>) -> Self {
        Self { deployment: self.deployment.clone(), ticket_lifetime: self.ticket_lifetime, ..Self::new(program) }
    }

    pub(crate) fn extended_to(&self, program: Arc<Program>, misfit: Option<Arc<Unmet>>) -> Self {
        Self { operators: Some(self.operators().clone()), misfit, ..self.with_program(program) }
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.operators.is_some()
    }

    /// The program without an agent's additions, which are state of its conversation. Records name this one.
    pub fn operators(&self) -> &Arc<Program> {
        self.operators.as_ref().unwrap_or(&self.program)
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The id of the [`Deployed`](crate::Deployed) row that these rules answer to.
    pub fn deployment(&self) -> Option<&str> {
        self.deployment.as_deref()
    }
}
