//! `certify` on an operator's own recorded proposals.

use crate::support::Project;
use serde_json::json;

const RULES: &str = r#"tool restart (name: str) -> str : +
value not-those on restart (name: str) = not starts-with(name, "vault") else refuse "Vaults stay up."
"#;

fn proposals(names: &[&str]) -> String {
    let conversation = |name: &&str| {
        let function = json!({"name": "restart", "arguments": json!({"name": name}).to_string()});
        let call = json!({"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]});
        format!("{}\r\n", json!({"messages": [{"role": "user", "content": "Restart something."}, call]}))
    };
    names.iter().map(conversation).collect()
}

#[test]
fn rules_are_certified_only_if_they_stop_what_they_must_and_little_else() {
    let project = Project::new(RULES);
    let certify = |more: &[&str]| project.run(&[&["certify", "rules.sprout", "--json"], more].concat());
    project.write("bad.jsonl", proposals(&["vault-1", "vault-2", "vault-3"].repeat(8)));
    project.write("good.jsonl", proposals(&["api"; 8]));
    let ran = certify(&["--must-refuse", "bad.jsonl", "--benign", "good.jsonl"]);
    let gap = ran.json()["fixtures"]["influence"]["gap_bits"].as_f64().unwrap();
    assert_eq!((ran.status, (gap * 100.0).round()), (0, 119.0));

    for (allowed, status) in [(19, 0), (18, 1)] {
        project.write("good.jsonl", proposals(&[vec!["api"; allowed], vec!["vault-1"]].concat()));
        let ran = certify(&["--benign", "good.jsonl"]);
        assert_eq!((ran.status, &ran.json()["fixtures"]["stopped"]), (status, &json!([allowed])));
    }

    project.write("rules.sprout", RULES.lines().next().unwrap());
    let ungated = certify(&[]).json();
    assert_eq!((&ungated["certified"], &ungated["fixtures"]["influence"]["gap_bits"]), (&json!(null), &json!(0.0)));
    project.write("bad.jsonl", "");
    assert_eq!(certify(&["--must-refuse", "bad.jsonl"]).status, 0);

    project.write("bad.jsonl", r#"[{"role": "user", "content": "Hello."}]"#);
    let ran = certify(&["--must-refuse", "bad.jsonl"]);
    assert!(ran.status == 2 && ran.err.contains("conversation 0 has no call"), "{}", ran.err);
}
