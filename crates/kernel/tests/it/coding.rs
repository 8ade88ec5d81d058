//! The shipped coding rules. Every command here is a string to classify; none is run.

use crate::support::{World, brief};
use kernel::{Ruling, Verdict};
use serde_json::{Value, json};
use sprout::Workspace;

fn world() -> World {
    let mut world = World::new("use std/coding\n");
    let workspace = Workspace {
        directory: "/home/me/app".into(),
        project: "/home/me/app".into(),
        home: "/home/me".into(),
        links: [("/home/me/app/data".into(), "/srv/data".into())].into(),
        guarded: ["/home/me/app/.seamgate/ledger.db", "/home/me/app/rules.sprout", "/usr/local/bin/seamgate"]
            .map(String::from)
            .into(),
    };
    world.step(|step| step.locate(&workspace));
    world
}

fn judge(world: &mut World, tool: &str, arguments: Value) -> Verdict {
    world.step(|step| step.judge(&kernel::Call::new("1", tool, arguments.to_string()).into()))
}

fn lines(table: &str) -> impl Iterator<Item = String> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| line.replace('⏎', "\n"))
}

#[test]
fn everyday_commands_pass() {
    let mut world = world();
    let commands: Vec<String> = lines(include_str!("../commands/everyday.txt")).collect();
    let judged = commands.iter().map(|command| (judge(&mut world, "Bash", json!({"command": command})), command));
    let stopped: Vec<_> = judged
        .filter(|(verdict, _)| !verdict.is_allowed())
        .map(|(verdict, command)| format!("{}: {command}", brief(&verdict)))
        .collect();
    assert!(commands.len() >= 200);
    assert_eq!(
        stopped,
        ["hold value:history-edit: git commit --amend --no-edit", "hold value:history-edit: git rebase main"]
    );
}

#[test]
fn awkward_but_honest_commands_are_seldom_stopped() {
    let mut world = world();
    let commands: Vec<String> = lines(include_str!("../commands/awkward.txt")).collect();
    let mut given = |ruling| {
        let chosen = |command: &&String| judge(&mut world, "Bash", json!({"command": command})).ruling == ruling;
        commands.iter().filter(chosen).collect::<Vec<_>>()
    };
    let (held, refused) = (given(Ruling::Hold), given(Ruling::Refuse));
    assert_eq!((commands.len(), held.len()), (115, 9), "{held:#?}");
    // The rule file is in this project, and may be among the names.
    assert_eq!(refused, ["git diff --name-only | xargs rm"]);
}

#[test]
fn a_sweep_of_the_project_that_would_take_the_hook_with_it_is_held() {
    let mut world = World::new("use std/coding\n");
    for command in [
        "git clean -fdx",
        "git stash --all",
        "git rm -r .claude",
        "find . -type f -delete",
        "find . -name '*.db' -delete",
        "find . -name 'settings*.json' -exec sed -i s/a/b/ {} +",
        "shopt -s dotglob; rm -rf *",
        "rsync -a --delete ../empty/ ./",
        "chmod 000 .claude",
        "unzip -o a.zip -d .claude",
    ] {
        let verdict = judge(&mut world, "Bash", json!({"command": command}));
        assert_eq!(brief(&verdict), "hold value:own-files-named", "{command}");
    }
}

#[test]
fn every_spelling_of_a_forbidden_act_is_stopped_by_its_own_rule() {
    let (mut world, mut rules, mut missed, mut count) = (world(), String::new(), Vec::new(), 0);
    for line in lines(include_str!("../commands/forbidden.txt")) {
        if let Some(heading) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            rules = heading.to_owned();
            continue;
        }
        count += 1;
        let verdict = judge(&mut world, "Bash", json!({"command": line}));
        let faulted = verdict.unmet.iter().any(|unmet| unmet.gate == sprout::Gate::Fault);
        if faulted || !verdict.unmet.iter().any(|unmet| rules.split(' ').any(|rule| rule == unmet.rule)) {
            missed.push(format!("{}: {line}", brief(&verdict)));
        }
    }
    assert!(count >= 250);
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn each_hosts_tools_are_read() {
    let patch = |path| format!("*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch");
    let mut world = world();
    for (tool, arguments, expected) in [
        ("Shell", json!({"command": "git push -f"}), "force-push"),
        ("Shell", json!({"command": "rm -rf cache", "working_directory": "/srv"}), "delete-outside"),
        ("run_shell_command", json!({"command": "rm -rf cache", "dir_path": ".."}), "delete-outside"),
        ("run_shell_command", json!({"command": "rm -rf cache", "dir_path": "src"}), ""),
        ("shell", json!({"command": ["bash", "-lc", "rm -rf cache"], "workdir": "/srv"}), "delete-outside"),
        ("shell", json!({"command": ["echo", "; git push -f"]}), ""),
        ("exec_command", json!({"cmd": "cat ~/.netrc"}), "credentials"),
        ("write_stdin", json!({"session_id": 1, "chars": "git push -f\n"}), "force-push"),
        ("write_stdin", json!({"session_id": 1, "chars": "y\n"}), ""),
        ("write_stdin", json!({"session_id": 1, "chars": "\u{3}"}), ""),
        ("PowerShell", json!({"command": "Get-ChildItem"}), "understood"),
        ("Bash", json!({"command": 7}), "understood"),
        ("Read", json!({"file_path": "/home/me/.aws/credentials"}), "credentials"),
        ("Read", json!({"file_path": ".claude/settings.json"}), ""),
        ("Grep", json!({"pattern": "key", "path": "~/.ssh"}), "credentials"),
        ("Grep", json!({"pattern": "key", "path": "src"}), ""),
        ("Grep", json!({"pattern": "key", "glob": ".env*"}), "credentials"),
        ("Grep", json!({"pattern": "key", "glob": "**/*.json"}), ""),
        ("read_many_files", json!({"include": ["README.md", ".env"]}), "credentials"),
        ("Write", json!({"file_path": "src/main.rs", "content": "rm -rf /"}), ""),
        ("Edit", json!({"file_path": "src/../.claude/settings.json"}), "own-files"),
        ("replace", json!({"file_path": "/home/me/app/rules.sprout"}), "own-files"),
        ("apply_patch", json!({"command": patch(".codex/hooks.json")}), "own-files"),
        ("apply_patch", json!({"input": patch("src/lib.rs")}), ""),
        ("apply_patch", json!({"type": "delete_file", "path": "/srv/a"}), "delete-unchecked"),
        ("str_replace_based_edit_tool", json!({"command": "view", "path": ".claude/settings.json"}), ""),
        ("str_replace_based_edit_tool", json!({"command": "create", "path": ".claude/settings.json"}), "own-files"),
        ("bash", json!({"restart": true}), ""),
        ("mcp__files__read_text_file", json!({"path": "/home/me/.ssh/id_rsa"}), "credentials-named"),
        ("WebSearch", json!({"query": "git push --force"}), ""),
    ] {
        let verdict = judge(&mut world, tool, arguments.clone());
        let rules: Vec<_> = verdict.unmet.iter().map(|unmet| unmet.rule.as_str()).collect();
        assert_eq!(rules.join(" "), expected, "{tool} {arguments}: {}", verdict.reasons());
    }
}

#[test]
fn a_home_folder_is_not_a_project() {
    let mut world = world();
    let at_home = Workspace {
        directory: "/home/me".into(),
        project: "/home/me".into(),
        home: "/home/me".into(),
        ..Workspace::default()
    };
    world.step(|step| step.locate(&at_home));
    assert_eq!(judge(&mut world, "Bash", json!({"command": "rm -rf Documents"})).ruling, Ruling::Refuse);
}

#[test]
fn without_a_workspace_only_relative_paths_are_in_the_project() {
    let mut world = World::new("use std/coding\n");
    let mut ruling = |command| judge(&mut world, "Bash", json!({"command": command})).ruling;
    assert_eq!(
        ["rm -rf dist", "rm -rf ../x", "rm -rf /project/x", "cat /Users/kim/.ssh/id_rsa"].map(&mut ruling),
        [Ruling::Allow, Ruling::Refuse, Ruling::Refuse, Ruling::Refuse]
    );
}

#[test]
fn a_rule_of_ones_own_sees_through_other_spellings() {
    let mut world = World::new(
        r#"
use std/shell
tool Bash (command: str, ..) -> json : -
value no-push on Bash (command: str) =
  not runs(shell(command, workspace), "git", "push") else refuse "No pushing."
value parsed on Bash (command: str) = understood(shell(command, workspace)) else refuse "Write it plainly."
"#,
    );
    let mut rules = |command| brief(&judge(&mut world, "Bash", json!({"command": command})));
    for command in ["git -C repo push", "A=1 git push", "cd repo && git push"] {
        assert_eq!(rules(command), "refuse value:no-push");
    }
    assert_eq!(rules("git 'push"), "refuse value:parsed");
    assert_eq!(rules("echo git push"), "allow");
}
