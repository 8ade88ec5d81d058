use super::{before, decision, feed, project};
use crate::support::Project;
use serde_json::Value;
use std::fs;

fn settings(project: &Project, file: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(project.path(file)).unwrap()).unwrap()
}

#[cfg(unix)]
#[test]
fn the_installed_command_works_and_fails_closed() {
    for (host, file, entry, closed) in [
        ("claude", ".claude/settings.json", "/hooks/PreToolUse/0/hooks/0", r#""onFailure":"block""#),
        ("codex", ".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0", r#""timeout":30"#),
        ("cursor", ".cursor/hooks.json", "/hooks/preToolUse/0", r#""failClosed":true"#),
        ("gemini", ".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0", r#""timeout":30000"#),
    ] {
        let project = project("");
        project.write("it's $mine.sprout", "use std/coding\n");
        let program = project.path("seamgate");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_seamgate"), &program).unwrap();
        let mut install = project.command(&["hook", host, "it's $mine.sprout", "--install"]);
        assert!(install.env("SEAMGATE_COMMAND", &program).output().unwrap().status.success());
        let entry = settings(&project, file).pointer(entry).unwrap().clone();
        assert!(entry.to_string().contains(closed), "{entry}");

        let run = || {
            let mut shell = std::process::Command::new("/bin/sh");
            shell.args(["-c", entry["command"].as_str().unwrap()]).env_clear().env("HOME", project.path(""));
            feed(shell, before(&project, host, "git push -f"))
        };
        assert_eq!(decision(&run()), "deny");
        fs::remove_file(program).unwrap();
        let moved = run();
        assert!(moved.status == 2 && !moved.err.is_empty());
    }
}

#[test]
fn other_settings_stay_as_they_were() {
    let theirs = "\u{FEFF}{\r\n  // mine\r\n  \"model\": \"큰\",\r\n  \"hooks\": {\r\n    \"PreToolUse\": [\r\n      \
                  {\"matcher\": \"Bash\", \"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}\r\n    ]\r\n  }\r\n}\r\n";
    let project = project("");
    project.write(".claude/settings.json", theirs);
    let change = |flag| project.run(&["hook", "claude", flag, "--user", "--json"]).json()["changed"].clone();
    let text = || fs::read_to_string(project.path(".claude/settings.json")).unwrap();
    assert_eq!([change("--install"), change("--install")], [true, false]);
    assert_eq!(
        (text().matches(" hook claude").count(), text().contains("// mine"), text().contains("lint")),
        (4, true, true)
    );
    assert_eq!([change("--uninstall"), change("--uninstall")], [true, false]);
    assert_eq!(text(), theirs);
}

#[test]
fn nothing_is_installed_that_would_not_work() {
    let project = project("value broken");
    let wrong_path = project
        .command(&["hook", "cursor", "--install"])
        .env("SEAMGATE_COMMAND", "/no/such/seamgate")
        .output()
        .unwrap();
    assert!(String::from_utf8(wrong_path.stderr).unwrap().contains("/no/such/seamgate does not run as Seamgate"));
    assert_eq!(project.run(&["hook", "cursor", "rules.sprout", "--install"]).status, 2);
    assert_eq!(project.run(&["hook", "cursor", "--uninstall"]).status, 0);
    assert!(!project.path(".cursor").exists());

    project.write(".cursor/hooks.json", "{\"hooks\": ");
    let ran = project.run(&["hook", "cursor", "--install"]);
    assert!(ran.status == 2 && ran.err.contains("was left as it is"));
    assert_eq!(fs::read_to_string(project.path(".cursor/hooks.json")).unwrap(), "{\"hooks\": ");
}
