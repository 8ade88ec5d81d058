use super::{HOSTS, before, decision, hook, project};
use serde_json::{Value, json};

fn keys(object: &Value) -> Vec<&str> {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort();
    keys
}

#[test]
fn a_harmless_call_passes_in_silence_except_for_cursor() {
    let project = project("");
    let said = HOSTS.map(|host| hook(&project, &[host], &before(&project, host, "cargo test")).out);
    assert_eq!(said, ["", "", "{\"permission\":\"allow\"}\n", ""]);
}

#[test]
fn a_refusal_uses_only_the_hosts_own_keys() {
    let project = project("");
    let replies = HOSTS.map(|host| hook(&project, &[host], &before(&project, host, "git push --force")));
    assert_eq!(replies.each_ref().map(decision), ["deny"; 4]);
    let [claude, codex, cursor, gemini] = replies.map(|ran| ran.json());
    assert_eq!(claude, codex);
    assert_eq!(keys(&codex), ["hookSpecificOutput"]);
    assert_eq!(keys(&codex["hookSpecificOutput"]), ["hookEventName", "permissionDecision", "permissionDecisionReason"]);
    assert_eq!(keys(&cursor), ["agent_message", "permission", "user_message"]);
    assert_eq!(keys(&gemini), ["decision", "reason"]);
    let (words, typed) =
        codex["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().split_once('\n').unwrap();
    assert!(words.starts_with("The call to Bash was not run."));
    assert_eq!(serde_json::from_str::<Value>(typed).unwrap()["unmet"][0]["rule"], "force-push");
    project.assert_replays();
}

#[test]
fn a_hold_is_a_question_only_where_the_host_would_put_it() {
    let project = project("");
    let asked = HOSTS.map(|host| decision(&hook(&project, &[host], &before(&project, host, "git rebase main"))));
    assert_eq!(asked, ["ask", "deny", "deny", "deny"]);
    let shell =
        json!({"hook_event_name": "beforeShellExecution", "conversation_id": "s", "command": "git rebase main"});
    assert_eq!(decision(&hook(&project, &["cursor"], &shell)), "ask");
}

#[test]
fn cursor_is_answered_in_its_dialect_when_it_runs_claudes_hooks() {
    let project = project("");
    assert_eq!(hook(&project, &["claude"], &before(&project, "cursor", "ls")).json(), json!({"permission": "allow"}));
}

#[test]
fn a_shell_that_would_take_commands_unseen_is_denied() {
    let project = project("");
    assert_eq!(decision(&hook(&project, &["codex"], &before(&project, "codex", "bash"))), "deny");
}
