//! Adds Seamgate to a host's settings and takes it out again. Comments, layout and other hooks stay as they were.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::Host;

/// What to write into the settings.
#[derive(Debug, Clone, Copy)]
pub struct Installation<'a> {
    /// A shell command line.
    pub command: &'a str,
    pub timeout_seconds: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("it is not valid JSON: {0}")]
    Syntax(#[from] jsonc_parser::errors::ParseError),
    #[error("{0} is not of the shape that the host expects")]
    Shape(String),
}

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

impl Host {
    /// The settings file, below a project or a home folder.
    pub fn settings_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit"],
            Self::Codex => &["PreToolUse", "PostToolUse", "UserPromptSubmit"],
            Self::Cursor => &["preToolUse", "postToolUse", "postToolUseFailure", "beforeSubmitPrompt"],
            Self::Gemini => &["BeforeTool", "AfterTool", "BeforeAgent"],
        }
    }

    /// No entry has a matcher, so each covers every tool.
    fn entry(self, Installation { command, timeout_seconds }: Installation) -> CstInputValue {
        let milliseconds = u64::from(timeout_seconds) * 1000;
        match self {
            Self::Claude => {
                json!({"hooks": [{"type": "command", "command": command, "timeout": timeout_seconds, "onFailure": "block"}]})
            }
            Self::Codex => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout_seconds}]}),
            Self::Cursor => json!({"command": command, "timeout": timeout_seconds, "failClosed": true}),
            Self::Gemini => {
                json!({"hooks": [{"name": "seamgate", "type": "command", "command": command, "timeout": milliseconds}]})
            }
        }
    }

    /// `settings` with Seamgate's hooks in it once, in place of any that were there.
    pub fn install(self, settings: &str, installation: Installation) -> Result<String, SettingsError> {
        edit(settings, |root| {
            if self == Self::Cursor && root.get("version").is_none() {
                root.insert(0, "version", json!(1));
            }
            let hooks = root.object_value_or_create("hooks").ok_or_else(|| SettingsError::Shape("`hooks`".into()))?;
            self.remove_from(&hooks);
            for event in self.events() {
                let entries = hooks.array_value_or_create(event);
                entries
                    .ok_or_else(|| SettingsError::Shape(format!("`hooks.{event}`")))?
                    .append(self.entry(installation));
            }
            Ok(())
        })
    }

    /// `settings` without Seamgate's hooks.
    pub fn uninstall(self, settings: &str) -> Result<String, SettingsError> {
        edit(settings, |root| {
            let Some(hooks) = root.object_value("hooks") else { return Ok(()) };
            // Cursor rejects a file that has no `hooks`.
            if self.remove_from(&hooks) && hooks.properties().is_empty() && self != Self::Cursor {
                root.get("hooks").into_iter().for_each(|hooks| hooks.remove());
            }
            Ok(())
        })
    }

    /// Removes our entries, and the lists that only they filled. True if there were any.
    fn remove_from(self, hooks: &CstObject) -> bool {
        let mut found = false;
        for event in hooks.properties() {
            let Some(entries) = event.array_value() else { continue };
            let removed = entries.elements().into_iter().filter(|entry| self.remove_entry(entry)).count();
            found |= removed > 0;
            if removed > 0 && entries.elements().is_empty() {
                event.remove();
            }
        }
        found
    }

    fn remove_entry(self, entry: &CstNode) -> bool {
        let Some(object) = entry.as_object() else { return false };
        let is_ours = match object.array_value("hooks") {
            Some(group) => {
                group.elements().iter().filter(|inner| self.remove_entry(inner)).count() > 0
                    && group.elements().is_empty()
            }
            None => command_of(&object).is_some_and(|command| self.is_run_by(&command)),
        };
        if is_ours {
            object.remove();
        }
        is_ours
    }

    fn is_run_by(self, command: &str) -> bool {
        let program = command.split_once(&format!(" hook {self}")).map(|(program, _)| program);
        program.is_some_and(|program| program.rsplit(['/', '\\']).next().is_some_and(|name| name.contains("seamgate")))
    }
}

fn command_of(entry: &CstObject) -> Option<String> {
    entry.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

fn edit(settings: &str, change: impl FnOnce(&CstObject) -> Result<(), SettingsError>) -> Result<String, SettingsError> {
    let text = settings.trim_start_matches(BYTE_ORDER_MARK);
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &strict)?;
    change(&root.object_value_or_create().ok_or_else(|| SettingsError::Shape("its top level".into()))?)?;
    Ok(format!("{}{root}", &settings[..settings.len() - text.len()]))
}
