//! Model APIs, hook dialects and transcripts, to and from kernel inputs.
