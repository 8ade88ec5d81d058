//! What can go wrong.

/// The ledger could not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    #[error("there is no ledger at {location}")]
    Missing { location: String },
    #[error("{location} is not a Seamgate ledger")]
    Foreign { location: String },
    #[error("{location} has format {found}, but this Seamgate reads up to format {supported}; upgrade Seamgate")]
    NewerFormat { location: String, found: i64, supported: i64 },
    #[error("the disk that holds the ledger {location} is full")]
    Full { location: String },
    #[error("the ledger {location} stayed locked by another process")]
    Busy { location: String },
    #[error("cannot use the ledger {location}: {cause}")]
    Unavailable { location: String, cause: String },
    #[error("the ledger is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Io(String),
    #[error("the ledger is closed")]
    Closed,
}

/// Why a transaction was not acknowledged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CommitError {
    /// Nothing was written. Load again and retry.
    #[error("the stream or a shared row changed since it was read")]
    Conflict,
    #[error(transparent)]
    Failed(#[from] LedgerError),
}

pub(crate) type Result<T, E = LedgerError> = std::result::Result<T, E>;
