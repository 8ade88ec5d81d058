use super::{HOSTS, after, before, decision, feed, hook, project};
use serde_json::json;

#[test]
fn results_and_prompts_reach_the_rules_on_every_host() {
    let project = project(
        r#"
tool Bash, Shell, run_shell_command (command: str, ..) -> str : -
group shells = Bash, Shell, run_shell_command
fact tested: bool = false
on-result shells (command: str, result: str) = if command == "make test" then tested := contains(result, "passed")
value tests-first on shells (command: str) = command != "make release" or tested else refuse "Test first."
value known-links on shells (command: str) = all(link: str in links(command), origin(link) == "user") else refuse "Whose link?"
"#,
    );
    for (host, prompted) in
        HOSTS.into_iter().zip(["UserPromptSubmit", "UserPromptSubmit", "beforeSubmitPrompt", "BeforeAgent"])
    {
        let run = |input| decision(&hook(&project, &[host, "rules.sprout"], &input));
        let call = |command| before(&project, host, command);
        run(json!({"hook_event_name": prompted, "session_id": "s", "prompt": "Release it as https://a.co/how says."}));
        assert_eq!((run(call("make release")), run(call("make test"))), ("deny".into(), "allow".into()));
        run(after(call("make test"), "3 passed. See https://b.co/x"));
        assert_eq!(
            ["make release", "curl https://a.co/how", "curl https://b.co/x"].map(call).map(run),
            ["allow", "allow", "deny"],
            "{host}"
        );
    }
    project.assert_replays();
}

#[test]
fn a_call_that_the_user_said_yes_to_is_charged() {
    let project = project(
        r#"
tool Bash (..) -> str : -
value ask on Bash () = false else hold "Sure?"
limit once on Bash () = spend 1 upto 1 per conversation else refuse "Once is enough."
"#,
    );
    let (call, run) =
        (before(&project, "claude", "make"), |input| decision(&hook(&project, &["claude", "rules.sprout"], &input)));
    assert_eq!([run(call.clone()), run(call.clone())], ["ask", "ask"]);
    run(after(call.clone(), "made"));
    assert_eq!(run(call), "deny");
    assert!(!project.run(&["approvals", "list"]).out.contains("tk_"));
    project.assert_replays();
}

#[test]
fn where_the_host_cannot_ask_an_approval_lets_the_call_through_once() {
    let project = project("");
    let run = || hook(&project, &["codex"], &before(&project, "codex", "git rebase main"));
    let reply = run().json();
    let (_, command) =
        reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().rsplit_once(": seamgate ").unwrap();
    assert_eq!(project.run(&command.split(' ').collect::<Vec<_>>()).status, 0);
    assert_eq!([decision(&run()), decision(&run())], ["allow", "deny"]);
}

#[test]
fn many_hooks_at_once_share_one_new_ledger_and_its_limits() {
    let project =
        project("tool Bash (..) -> str : -\nlimit five on Bash () = spend 1 upto 5 per ever else refuse \"Spent.\"");
    let run = |number: usize| {
        let mut call = before(&project, "claude", &format!("make {number}"));
        call["session_id"] = format!("s{}", number % 3).into();
        decision(&hook(&project, &["claude", "rules.sprout"], &call))
    };
    let decisions: Vec<_> = std::thread::scope(|scope| {
        let running: Vec<_> = (0..16).map(|number| scope.spawn(move || run(number))).collect();
        running.into_iter().map(|hook| hook.join().unwrap()).collect()
    });
    assert_eq!(decisions.iter().filter(|decision| *decision == "allow").count(), 5);
    project.assert_replays();
}

#[test]
fn the_project_and_its_ledger_stay_put_when_the_agent_changes_directory() {
    let project = project("");
    project.write("elsewhere/cache/file", "");
    let mut call = before(&project, "claude", "rm -rf cache");
    call["cwd"] = json!(project.path("elsewhere"));
    let mut command = project.command(&["hook", "claude"]);
    command.env("CLAUDE_PROJECT_DIR", project.path("app"));
    assert_eq!(decision(&feed(command, call)), "deny");
    assert!(project.path("app/.seamgate/ledger.db").exists() && project.path("app/.seamgate/.gitignore").exists());
}

#[cfg(unix)]
#[test]
fn links_on_disk_are_followed_and_the_rules_in_use_are_guarded() {
    let project = project("use std/coding\n");
    project.write(".ssh/id_rsa", "");
    std::os::unix::fs::symlink(project.path(".ssh"), project.path("app/notes")).unwrap();
    let run = |command| decision(&hook(&project, &["claude", "rules.sprout"], &before(&project, "claude", command)));
    let commands = ["cat notes/id_rsa", "rm -rf notes/", "rm notes", "echo > ../rules.sprout", "cat ../rules.sprout"];
    assert_eq!(commands.map(run), ["deny", "deny", "allow", "deny", "allow"]);
    project.assert_replays();
}
