//! Why the runtime could not answer. Whatever the cause, no call is released.

use kernel::Halt;
use ledger::LedgerError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Kernel(#[from] Halt),
    #[error("the checker failed, so nothing was decided")]
    Panicked,
    #[error("too many writers are changing the same state; try again")]
    Contended,
    #[error("the system gave no random bytes: {0}")]
    Random(#[from] getrandom::Error),
}
