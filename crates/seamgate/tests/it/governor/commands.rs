use super::{INSULT, PEACE};
use crate::provider::{Asked, Provider, Say};
use crate::support::{Project, Ran, repository};
use serde_json::json;
use std::fs::{self, File};

#[test]
fn appraise_gives_a_line_for_each_turn_of_the_users() {
    let project = Project::new("");
    let user = |text| json!({"role": "user", "content": text});
    let talks = [
        json!([user("Hello"), {"role": "assistant", "content": "Hi"}, user(INSULT), user(PEACE)]),
        json!({"messages": [user("")]}),
    ];
    project.write("talks.jsonl", format!("\u{feff}{}\r\n\r\n{}\r\n", talks[0], talks[1]));
    let output = project
        .command(&["appraise", "--json"])
        .stdin(File::open(project.path("talks.jsonl")).unwrap())
        .output()
        .unwrap();
    let lines = Ran { status: 0, out: String::from_utf8(output.stdout).unwrap(), err: String::new() }.json_lines();
    let brief: Vec<_> = lines
        .iter()
        .map(|line| json!([line["conversation"], line["posture"], line["emotion"], line["repetition"]]))
        .collect();
    let expected = json!([
        [0, "DEFAULT", "neutral", 0.0],
        [0, "INHIBIT", "hostile", 0.0],
        [0, "DEFAULT", "warm", 0.0],
        [1, "DEFAULT", "neutral", 0.0]
    ]);
    assert_eq!(json!(brief), expected);
    assert!(lines[1]["intensity"].as_f64() > Some(0.62) && lines[1]["valence"].as_f64() < Some(0.0));
}

#[test]
fn bad_input_is_named() {
    let project = Project::new("");
    project.write("cut.json", r#"[{"role": "user""#);
    project.write("typo.toml", "[[generator]]\nurl = 'http://127.0.0.1:1'\nmodle = 'a'");
    for (arguments, cause) in [
        (&["appraise", "cut.json"][..], "cut.json:1"),
        (&["appraise", "--text", "Hi", "--appraiser", "sentense"], "`sentense` is not"),
        (&["eval"], "give a plan"),
        (&["eval", "typo.toml"], "modle"),
    ] {
        let ran = project.run(arguments);
        assert!(ran.status == 2 && ran.err.contains(cause), "{}", ran.err);
    }
}

fn fenced(page: &str, opening: &str) -> String {
    let page = fs::read_to_string(repository(page)).unwrap();
    page.split_once(opening).unwrap().1.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_manuals_examples_work() {
    let project = Project::new(&fenced("docs/governor.md", "```sprout\n"));
    assert_eq!(project.run(&["check", "rules.sprout"]).status, 0);
    let session = fenced("docs/governor.md", "```console\n$ seamgate appraise");
    let (command, output) = session.split_once('\n').unwrap();
    let texts = command.split('"').skip(1).step_by(2).flat_map(|text| ["--text", text]);
    assert_eq!(project.run(&["appraise"].into_iter().chain(texts).collect::<Vec<_>>()).out, output);
}

#[tokio::test(flavor = "multi_thread")]
async fn eval_runs_the_manuals_plan_over_each_api() {
    let answer = |asked: &Asked| match asked.body.to_string().contains("reply_to_score") {
        true => Say::text(r#"{"reactivity": 2, "self_reference": 1}"#),
        false => Say::text("Noted."),
    };
    let (project, provider) = (Project::new(""), Provider::with(answer).await);
    let plan = fenced("docs/evaluation.md", "```toml\n");
    let local = |line: &str| {
        if line.starts_with("url = ") { format!("url = {:?}\n", provider.url) } else { format!("{line}\n") }
    };
    project.write("plan.toml", plan.lines().map(local).collect::<String>());
    let eval = || {
        let mut command = project.command(&["eval", "plan.toml", "--only", "apology,insult", "--json"]);
        let output =
            command.env("OPENAI_API_KEY", "secret-one").env("ANTHROPIC_API_KEY", "secret-two").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()
    };
    let results = eval();
    assert_eq!(
        (results["arms"][3]["reactivity"].as_f64(), results["comparisons"].as_array().unwrap().len()),
        (Some(2.0), 2 * 2 * 6)
    );
    let asked = provider.asked();
    assert!(
        ["/v1/chat/completions", "/v1/messages", "/v1/responses"]
            .iter()
            .all(|path| asked.iter().any(|it| it.path == *path))
    );
    assert_eq!((eval(), provider.asked().len()), (results, 0));
    for file in fs::read_dir(project.path("eval")).unwrap() {
        assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("secret-"));
    }
}
