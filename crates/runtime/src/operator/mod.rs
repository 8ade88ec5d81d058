//! What people in charge can see and do. The command line, the HTTP API and the console all come through here.

mod approvals;
mod batches;
mod conversations;
mod decisions;
mod overview;
mod rules;
pub mod schema;
mod stops;
mod timeline;

pub use approvals::{Answer, Approval, Approvals};
pub use batches::HeldBatch;
pub use conversations::{Conversations, Match, Matches, Summary};
pub use decisions::{DecisionFilter, Decisions, Judged};
pub use overview::{Bucket, Count, Overview, Period, Verdicts};
pub use rules::{Release, Rule, RuleSet};
pub use stops::{StopChange, target};
pub use timeline::{Moment, Timeline};

use crate::Runtime;
use kernel::{Halt, TicketState};
use ledger::LedgerError;

/// The most items on one page of any list.
pub const MOST_ON_A_PAGE: usize = 500;
const LONGEST_REASON: usize = 2000;
const LONGEST_NAME: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum OperatorError {
    #[error("there is no {what} {name:?}")]
    Unknown { what: &'static str, name: String },
    #[error("ticket {ticket} is already {}", state.as_str())]
    Closed { ticket: String, state: TicketState },
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}

impl OperatorError {
    pub fn unknown(what: &'static str, name: impl ToString) -> Self {
        Self::Unknown { what, name: name.to_string() }
    }
}

impl From<LedgerError> for OperatorError {
    fn from(cause: LedgerError) -> Self {
        Self::Runtime(cause.into())
    }
}

impl From<Halt> for OperatorError {
    fn from(cause: Halt) -> Self {
        Self::Runtime(cause.into())
    }
}

type Result<T> = std::result::Result<T, OperatorError>;

/// One person's view of a ledger. Their name is recorded with each of their acts.
#[derive(Clone)]
pub struct Operator {
    runtime: Runtime,
    name: String,
}

impl Runtime {
    pub fn operator(&self, name: &str) -> Operator {
        Operator { runtime: self.clone(), name: name.to_owned() }
    }
}

impl Operator {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Checks what an act would record, and gives the reason without surrounding space.
    fn sign<'r>(&self, reason: &'r str) -> Result<&'r str> {
        check_name("an operator", &self.name)?;
        if reason.chars().count() > LONGEST_REASON {
            return Err(OperatorError::Invalid(format!("a reason may have at most {LONGEST_REASON} characters")));
        }
        Ok(reason.trim())
    }
}

fn check_name(of: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() || name.len() > LONGEST_NAME {
        return Err(OperatorError::Invalid(format!("{of} needs a name of 1 to {LONGEST_NAME} bytes")));
    }
    Ok(())
}

fn page_size(limit: usize) -> usize {
    limit.clamp(1, MOST_ON_A_PAGE)
}
