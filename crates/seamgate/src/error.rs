//! Everything that can go wrong in the library.

/// Why there is no answer. A refusal is not an error: it is a [`Verdict`](crate::Verdict).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rules cannot be read, or do not check. It prints each problem with its source line.
    #[error(transparent)]
    Rules(#[from] runtime::LoadError),
    #[error(transparent)]
    Transcript(#[from] wire::TranscriptError),
    #[error(transparent)]
    Ledger(#[from] ledger::LedgerError),
    #[error(transparent)]
    Dialogue(#[from] runtime::DialogueError),
    #[error(transparent)]
    Operator(#[from] runtime::operator::OperatorError),
    #[error(transparent)]
    Runtime(#[from] runtime::Error),
}
