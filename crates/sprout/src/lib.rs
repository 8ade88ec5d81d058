//! The Sprout language: checker, bytecode and metered VM.
