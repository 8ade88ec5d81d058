//! The programs of docs/clients.md, run as they stand. `.ci/steps/40-clients.sh` installs what they need.

use super::{Rig, saying};
use crate::provider::{Asked, Provider, Say};
use crate::support::{Project, example, repository};
use kernel::Decision;
use serde_json::json;
use std::env::var_os;

/// Refunds before it has looked, and learns from the refusal. It signs its calls, so a lost exchange would show.
/// On Chat Completions only Gemini signs, and frameworks drop its signatures with or without Seamgate.
fn hasty_model(asked: &Asked) -> Say {
    let refund = Say::call("refund", json!({"order_id": "A-1", "amount": 20}));
    let say = match asked.results().first().map(|result| result.text.as_str()) {
        None => saying("Refunding it now.", refund),
        Some(text) if text.contains("Look up order A-1") => Say::call("get_order", json!({"order_id": "A-1"})),
        Some(text) if text.contains("delivered") => refund,
        Some(_) => Say::text("Refunded."),
    };
    if asked.path.ends_with("/chat/completions") { say } else { say.signed() }
}

/// Each block of code, under the file name on its first line.
fn programs(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| Some(block.split_once('\n')?.1));
    blocks
        .filter_map(|code| Some((code.lines().next()?.strip_prefix(['#', '/'])?.trim_matches(['/', ' ']), code)))
        .collect()
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_sdk_finishes_a_task_with_a_repair() {
    let page = std::fs::read_to_string(repository("docs/clients.md")).unwrap();
    let programs = programs(&page);
    assert_eq!(programs.len(), 9);
    for (name, _) in &programs[1..] {
        let provider = Provider::with(hasty_model).await;
        let server = Project::new(&example("refunds/rules.sprout")).serve(&["--upstream", &provider.url]);
        let (project, rig) = (server.project.clone(), Rig { provider, server });
        for (name, code) in &programs {
            project.write(name, code.replace("http://127.0.0.1:8787", &rig.server.url));
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(var_os("NODE_MODULES").unwrap(), project.path("node_modules")).unwrap();

        let mut command = tokio::process::Command::new(if name.ends_with(".py") { "python3" } else { "node" });
        command.arg(name).current_dir(project.path("")).env_clear().env("PATH", var_os("PATH").unwrap());
        command.envs([("OPENAI_API_KEY", "key"), ("ANTHROPIC_API_KEY", "key"), ("OPENAI_AGENTS_DISABLE_TRACING", "1")]);
        let output = command.output().await.unwrap();
        let problem = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            "ran get_order\nran refund\nRefunded.\n",
            "{name}: {problem}"
        );

        let last = rig.provider.asked().pop().unwrap();
        assert!(last.history.iter().any(|said| said.text.contains("Look up order A-1")), "{name}");
        let conversation = rig.all_events::<Decision>().await.remove(0).0;
        assert_eq!(
            rig.verdicts(&conversation).await,
            ["refuse refund look-first", "allow get_order", "allow refund"],
            "{name}"
        );
    }
}
