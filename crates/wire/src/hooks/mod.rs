//! The hook dialects of four coding agents: what each sends, how each is answered, and where each keeps its settings.

mod answer;
mod request;
mod settings;

use std::fmt;
use std::str::FromStr;

pub use answer::Answer;
pub use request::{Hook, Moment};
pub use settings::{Installation, SettingsError};

/// A coding agent that runs hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Claude,
    Codex,
    Cursor,
    Gemini,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Cursor, Self::Gemini];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected claude, codex, cursor or gemini")]
pub struct UnknownHost;

impl FromStr for Host {
    type Err = UnknownHost;

    fn from_str(name: &str) -> Result<Self, UnknownHost> {
        Self::ALL.into_iter().find(|host| host.name() == name).ok_or(UnknownHost)
    }
}
