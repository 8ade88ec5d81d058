//! The model proposes, deterministic code decides, a ledger remembers.
