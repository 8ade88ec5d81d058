//! Commands in these tests are strings to classify. None is run.

mod dialects;
mod failures;
mod install;
mod sessions;

use crate::support::{Project, Ran};
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Stdio};

const HOSTS: [&str; 4] = ["claude", "codex", "cursor", "gemini"];

/// A project in a home folder of its own.
fn project(rules: &str) -> Project {
    let project = Project::new(rules);
    project.write("app/README.md", "");
    project
}

fn feed(mut command: Command, input: impl ToString) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _it_may_have_failed_already = child.stdin.take().unwrap().write_all(input.to_string().as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

/// What `host` sends before it runs a shell command in the project's `app` folder.
pub(crate) fn before(project: &Project, host: &str, command: &str) -> Value {
    let (cwd, input) = (project.path("app"), json!({"command": command}));
    match host {
        "cursor" => json!({
            "hook_event_name": "preToolUse", "conversation_id": "s", "workspace_roots": [cwd], "cursor_version": "2",
            "tool_name": "Shell", "tool_input": input.to_string(), "tool_use_id": "t1",
        }),
        "gemini" => {
            json!({"hook_event_name": "BeforeTool", "session_id": "s", "cwd": cwd, "tool_name": "run_shell_command", "tool_input": input})
        }
        _ => {
            json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": cwd, "tool_name": "Bash", "tool_input": input, "tool_use_id": "t1"})
        }
    }
}

/// What it sends once that call has given `output`.
pub(crate) fn after(mut before: Value, output: &str) -> Value {
    let (event, key, result) = match before["hook_event_name"].as_str().unwrap() {
        "preToolUse" => ("postToolUse", "tool_output", json!(output)),
        "BeforeTool" => ("AfterTool", "tool_response", json!({"llmContent": output, "returnDisplay": ""})),
        _ => ("PostToolUse", "tool_response", json!(output)),
    };
    (before["hook_event_name"], before[key]) = (event.into(), result);
    before
}

/// Runs the hook, which must not fail, on the ledger that other commands use by default.
pub(crate) fn hook(project: &Project, arguments: &[&str], input: &Value) -> Ran {
    let ran = feed(project.command(&[&["hook", "--ledger", project.ledger()], arguments].concat()), input);
    assert_eq!((ran.status, ran.err.as_str()), (0, ""));
    ran
}

/// `allow`, `ask` or `deny`, in any dialect.
fn decision(ran: &Ran) -> String {
    let reply: Value = serde_json::from_str(&ran.out).unwrap_or_default();
    let places = [&reply["hookSpecificOutput"]["permissionDecision"], &reply["permission"], &reply["decision"]];
    places.iter().find_map(|place| place.as_str()).unwrap_or("allow").to_owned()
}
