//! What a host writes to a hook's standard input.

use kernel::{Call, Outcome};

use super::Host;
use crate::json::{self, Object, quote};
use crate::{Error, fingerprint_call};

/// One run of a hook, in terms common to all hosts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hook {
    /// The dialect to answer in. Cursor also runs the hooks that were set up for Claude Code.
    pub host: Host,
    pub session: String,
    /// Where the agent's commands start.
    pub directory: Option<String>,
    /// The folder that the agent was opened on, where the host says so.
    pub project: Option<String>,
    pub moment: Moment,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Moment {
    /// The user has said something.
    Prompt(String),
    /// `can_ask` is whether the host would put a question to its user, and wait for the answer.
    Before {
        call: Call,
        can_ask: bool,
    },
    After {
        id: String,
        outcome: Outcome,
        text: String,
    },
    /// An event that involves no tool, such as the start of a session.
    Other,
}

impl Host {
    pub fn read(self, input: &str) -> Result<Hook, Error> {
        let input = input.trim_start_matches('\u{FEFF}');
        json::check_depth(input)?;
        let fields = Object::parse(input)?;
        let host = if self == Self::Claude && fields.has("cursor_version") { Self::Cursor } else { self };
        let present = |key| fields.text(key).filter(|text| !text.is_empty()).map(String::from);
        let project = fields.list("workspace_roots")?.first().and_then(|root| json::text(root)).map(String::from);
        Ok(Hook {
            host,
            session: present("conversation_id").or_else(|| present("session_id")).unwrap_or_else(|| "unnamed".into()),
            directory: present("cwd").or_else(|| project.clone()),
            project,
            moment: moment(host, &fields)?,
        })
    }
}

fn moment(host: Host, fields: &Object) -> Result<Moment, Error> {
    let before = |call, can_ask| Ok(Moment::Before { call, can_ask });
    match fields.string("hook_event_name").as_str() {
        "PreToolUse" | "preToolUse" | "BeforeTool" => before(tool_call(fields)?, host == Host::Claude),
        "beforeMCPExecution" => before(tool_call(fields)?, host == Host::Cursor),
        "beforeShellExecution" => before(bare_call(fields, "Shell", "command")?, host == Host::Cursor),
        "beforeReadFile" => before(bare_call(fields, "Read", "file_path")?, false),
        "PostToolUse" | "postToolUse" | "AfterTool" | "afterMCPExecution" => {
            after(tool_call(fields)?, fields, Outcome::Ok)
        }
        "PostToolUseFailure" | "postToolUseFailure" => after(tool_call(fields)?, fields, Outcome::Failed),
        "afterShellExecution" => after(bare_call(fields, "Shell", "command")?, fields, Outcome::Ok),
        // What a sub-agent is told was written by a model.
        "UserPromptSubmit" | "beforeSubmitPrompt" | "BeforeAgent" if !fields.has("agent_id") => {
            Ok(Moment::Prompt(fields.string("prompt")))
        }
        "" => Err(Error::Shape { field: "hook_event_name", expected: "the name of a hook event" }),
        _ if fields.has("tool_name") || fields.has("command") => {
            Err(Error::Unsupported("this hook event carries a call, and is not one that Seamgate knows"))
        }
        _ => Ok(Moment::Other),
    }
}

fn tool_call(fields: &Object) -> Result<Call, Error> {
    let tool = fields.text("tool_name").ok_or(Error::Shape { field: "tool_name", expected: "a string" })?;
    let raw = fields.raw("tool_input").unwrap_or("{}");
    let arguments = match json::text(raw) {
        Some(text) if text.trim_start().starts_with('{') => text.into_owned(),
        Some(_) => format!(r#"{{"input":{raw}}}"#),
        None => raw.to_owned(),
    };
    Ok(identified(fields, &tool, arguments))
}

/// Cursor's older events put the one argument beside the event's name.
fn bare_call(fields: &Object, tool: &str, key: &'static str) -> Result<Call, Error> {
    let value = fields.raw(key).ok_or(Error::Shape { field: key, expected: "a string" })?;
    Ok(identified(fields, tool, format!("{{{}:{value}}}", quote(key))))
}

/// Where the host gives no id, a result is paired with its call by what was asked.
fn identified(fields: &Object, tool: &str, arguments: String) -> Call {
    let mut call = Call::new(fields.string("tool_use_id"), tool, arguments);
    if call.id.is_empty() {
        call.id = format!("{:016x}", fingerprint_call(&call));
    }
    call
}

fn after(call: Call, fields: &Object, reported: Outcome) -> Result<Moment, Error> {
    const RESULT_KEYS: [&str; 6] = ["tool_response", "tool_output", "result_json", "output", "error", "error_message"];
    let raw = RESULT_KEYS.iter().find_map(|key| fields.raw(key)).unwrap_or(r#""""#);
    let response = Object::parse(raw).unwrap_or_default();
    let failed = response.has("error") || response.flag("isError");
    // Gemini wraps every result, and MCP tools give a list of parts. Rules want the text that the model reads.
    let text = if response.has("llmContent") {
        response.content("llmContent").ok()
    } else if raw.starts_with('[') {
        fields.content("tool_response").ok().filter(|text| !text.is_empty())
    } else if response.raw("content").is_some_and(|content| content.starts_with('[')) {
        response.content("content").ok()
    } else {
        json::text(raw).map(String::from)
    };
    let outcome = if failed { Outcome::Failed } else { reported };
    Ok(Moment::After { id: call.id, outcome, text: text.unwrap_or_else(|| raw.to_owned()) })
}
