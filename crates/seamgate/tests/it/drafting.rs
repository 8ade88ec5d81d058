use crate::provider::{Provider, Say};
use crate::support::{Project, Ran, example};
use std::fs;

const TOOLS: &str =
    "tool get_order (order_id: str) -> json : 0\ntool refund (order_id: str, amount: dec) -> json : -\n";
const GOOD: &str = "value small on refund (amount: dec) = amount <= 100 else hold \"Over 100.\"";

async fn draft(answers: &[&str], more: &[&str]) -> (Project, Provider, Ran) {
    let (project, provider) = (Project::new(TOOLS), Provider::start().await);
    provider.will(answers.iter().map(|answer| Say::text(answer)));
    project.write("policy.md", "\u{feff}Refunds over 100 need a manager.\r\n");
    project.write("talk.jsonl", example("refunds/conversations.jsonl"));
    let arguments =
        [&["draft", "rules.sprout", "policy.md", "talk.jsonl", "--json", "--model-url", &provider.url], more].concat();
    let ran = tokio::task::block_in_place(|| project.run(&arguments));
    (project, provider, ran)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_answer_is_repaired_from_its_record_and_audited() {
    let (project, provider, ran) =
        draft(&[&GOOD.replace("amount: dec", "amount: str"), &format!("```sprout\n{GOOD}\n```")], &[]).await;
    let report = ran.json();
    assert_eq!((ran.status, &report["answers"], &report["rules"]), (0, &2.into(), &1.into()), "{}", ran.err);
    assert!(report["withheld"].as_array().unwrap().iter().any(|call| call["unmet"][0]["rule"] == "small"));
    let feedback = provider.asked()[1].body["messages"].as_array().unwrap().last().unwrap()["content"].to_string();
    assert!(feedback.contains("declares `amount: dec`") && feedback.contains(r#"\"line\":1"#), "{feedback}");

    assert_eq!(project.run(&["check", "rules.draft.sprout"]).status, 0);
    assert_eq!(fs::read_to_string(project.path("rules.sprout")).unwrap(), TOOLS);
    assert!(!project.path(".seamgate").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_draft_that_declares_a_tool_or_adds_nothing_is_not_written() {
    let widening = format!("tool wire_money (..) -> json : 0\n{GOOD}");
    let (project, provider, ran) = draft(&[";; nothing to add", &widening], &["--attempts", "2"]).await;
    assert_eq!((ran.status, ran.json()["unmet"][0]["message"].as_str()), (1, Some("a draft may not declare tools")));
    assert!(provider.asked()[1].body.to_string().contains("no value and no limit"));
    assert!(!project.path("rules.draft.sprout").exists());
}
