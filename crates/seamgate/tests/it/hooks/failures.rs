use super::{HOSTS, before, feed, project};
use crate::support::Ran;
use serde_json::json;
use std::process::Stdio;

#[track_caller]
fn assert_denies(ran: &Ran, cause: &str) {
    assert!(ran.status == 2 && ran.out.is_empty() && ran.err.contains(cause), "{} {} {}", ran.status, ran.out, ran.err);
}

#[test]
fn whatever_goes_wrong_is_a_denial_with_a_reason() {
    let project = project("value broken");
    project.write("not-a-ledger", "Some other file, which is long enough to have a header of its own.".repeat(9));
    for host in HOSTS {
        let call = before(&project, host, "ls").to_string();
        let run =
            |arguments: &[&str], input: &str| feed(project.command(&[&["hook", host], arguments].concat()), input);
        assert_denies(&run(&[], ""), "not what the host should send");
        assert_denies(&run(&[], &call[..call.len() - 1]), "not what the host should send");
        assert_denies(
            &run(&[], &json!({"hook_event_name": "Novel", "tool_name": "Bash"}).to_string()),
            "not one that Seamgate knows",
        );
        assert_denies(&run(&["missing.sprout"], &call), "missing.sprout");
        assert_denies(&run(&["rules.sprout"], &call), "does not check");
        assert_denies(&run(&["--ledger", "not-a-ledger"], &call), "not-a-ledger");
    }
}

#[test]
fn a_ledger_that_hangs_is_a_denial_before_the_hosts_deadline() {
    let project = project("");
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let ledger = format!("postgres://seamgate@{}/ledger", silent.local_addr().unwrap());
    let command = project.command(&["hook", "claude", "--deadline", "300ms", "--ledger", &ledger]);
    assert_denies(&feed(command, before(&project, "claude", "ls")), "no verdict within 300ms");
}

#[test]
fn so_is_input_that_never_ends() {
    let project = project("");
    let mut child = project
        .command(&["hook", "codex", "--deadline", "100ms"])
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _kept_open = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(2));
}
