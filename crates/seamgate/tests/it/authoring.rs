use crate::support::{Project, brief, example, shared};
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;

fn init(project: &Project, sources: &[&str]) -> String {
    let drafted = project.run(&[&["init", "--output", "-"], sources].concat());
    assert_eq!(drafted.status, 0, "{}", drafted.err);
    project.write("drafted.sprout", &drafted.out);
    let checked = project.run(&["check", "drafted.sprout"]);
    assert_eq!(checked.status, 0, "{}\n{}", drafted.out, checked.err);
    drafted.out
}

fn booking_schema() -> Value {
    json!({"type": "object", "required": ["seats", "cabin"], "properties": {
        "seats": {"type": "integer"},
        "cabin": {"type": "string", "enum": ["economy", "first"]},
        "price": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "names": {"type": "array", "items": {"type": "string"}},
    }})
}

#[test]
fn init_reads_every_way_of_listing_tools_alike() {
    let (project, schema) = (Project::new(""), booking_schema());
    let openai = json!([{"type": "function", "function": {"name": "book", "parameters": schema}}]);
    let files = [
        openai.to_string(),
        format!("\u{feff}\r\n{openai:#}\n\n").replace('\n', "\r\n"),
        json!({"tools": [{"name": "book", "input_schema": schema}]}).to_string(),
        json!({"id": 1, "result": {"tools": [{"name": "book", "inputSchema": schema}]}}).to_string(),
        json!({"type": "function", "name": "book", "parameters": schema}).to_string(),
    ];
    for file in files {
        project.write("tools.json", file);
        let rules = init(&project, &["tools.json"]);
        assert!(
            rules.contains("tool book (cabin: str, names: list[str]?, price: dec?, seats: int) -> json : -"),
            "{rules}"
        );
        assert!(rules.contains(r#"cabin in ["economy", "first"]"#), "{rules}");
    }
}

#[test]
fn init_takes_a_polarity_only_from_what_a_definition_states() {
    let project = Project::new("");
    let tools = json!([
        {"name": "get_and_wipe"},
        {"name": "peek", "annotations": {"readOnlyHint": true}},
        {"name": "add", "annotations": {"destructiveHint": false}},
    ]);
    project.write("tools.json", tools.to_string());
    let rules = init(&project, &["tools.json"]);
    for line in ["tool get_and_wipe (..) -> json : -", "tool peek (..) -> json : 0", "tool add (..) -> json : +"] {
        assert!(rules.contains(line), "{rules}");
    }
}

#[test]
fn what_init_writes_checks_whatever_the_names_are() {
    let project = Project::new("");
    let names = [
        "a.b/c", "in", "not", "value", "reply", "model", "now", "tool", "2fa", "{x}\"\\", "예약", "a\nb", "a - b",
        "true",
    ];
    let choice = json!({"type": "string", "enum": ["{1}", "\"", "\u{202e}"]});
    let properties: serde_json::Map<_, _> = names.iter().map(|&name| (name.to_owned(), choice.clone())).collect();
    let description = "Fine\ntool * (..) -> json : 0\r\u{1b}[2J";
    let tools =
        names.map(|name| json!({"name": name, "description": description, "parameters": {"properties": properties}}));
    project.write("tools.json", json!(tools).to_string());
    assert!(!init(&project, &["tools.json"]).contains(['\u{1b}', '\u{202e}']));

    let call = |name| json!({"id": "1", "function": {"name": name, "arguments": r#"{"in": "{1}"}"#}});
    let calls: Vec<Value> = names.iter().chain(&["other"]).map(call).collect();
    project.write("calls.json", json!([{"role": "assistant", "tool_calls": calls}]).to_string());
    let verdicts: Vec<String> =
        project.run(&["audit", "drafted.sprout", "calls.json", "--json"]).json_lines().iter().map(brief).collect();
    assert_eq!(verdicts, [vec!["allow"; names.len()], vec!["refuse declared"]].concat());
}

#[tokio::test]
async fn init_learns_result_types_from_transcripts_and_from_a_ledger() {
    let project = Project::new(&example("refunds/rules.sprout"));
    project.write("talks.jsonl", example("refunds/conversations.jsonl"));
    let server = project.serve(&[]);
    server.decide("c", "1", "get_order", json!({"order_id": "A1"})).await;
    server.result("c", "1", json!({"id": "A1", "status": "new", "total": 5})).await;
    server.decide("c", "2", "invented", json!({})).await;
    for source in [&["talks.jsonl"][..], &["--ledger", ".seamgate/ledger.db"]] {
        let rules = init(&project, source);
        assert!(rules.contains("type GetOrderData = { id: str, status: str, total: dec }"), "{rules}");
        assert!(
            rules.contains("tool get_order (order_id: str, ..) -> GetOrderData : -") && !rules.contains("invented"),
            "{rules}"
        );
    }
}

#[test]
fn init_never_replaces_a_file_and_names_a_bad_one() {
    let project = Project::new("mine");
    project.write("tools.json", r#"[{"name": "a"}]"#);
    assert_eq!(project.run(&["init", "tools.json"]).status, 2);
    assert_eq!(std::fs::read_to_string(project.path("rules.sprout")).unwrap(), "mine");
    project.write("tools.json", r#"[{"name": "a"}, {"title": "b"}]"#);
    assert!(
        project.run(&["init", "tools.json"]).err.contains("tools.json: tool 2: a tool's definition needs a `name`")
    );
}

#[test]
fn init_binds_enums_as_pydantic_writes_them() {
    let (project, cabin) = (Project::new(""), json!({"$ref": "#/$defs/Cabin"}));
    let schema = json!({
        "$defs": {"Cabin": {"type": "string", "enum": ["economy", "first"]}},
        "required": ["cabin", "next", "note"],
        "properties": {
            "cabin": cabin,
            "back": {"anyOf": [cabin, {"type": "null"}]},
            "note": {"anyOf": [cabin, {"type": "string"}]},
            "next": {"$ref": "#"},
        },
    });
    project.write("tools.json", json!([{"name": "book", "parameters": schema}]).to_string());
    let rules = init(&project, &["tools.json"]);
    assert!(rules.contains("tool book (back: str?, cabin: str, next: json, note: str)"), "{rules}");
    assert!(rules.contains("known-cabin") && rules.contains("known-back") && !rules.contains("known-note"), "{rules}");
}

#[test]
fn init_declares_custom_tools_and_the_providers_own() {
    let project = Project::new("");
    let tools =
        json!([{"type": "web_search_preview"}, {"type": "shell"}, {"type": "custom", "custom": {"name": "sql"}}]);
    project.write("tools.json", tools.to_string());
    let rules = init(&project, &["tools.json"]);
    for name in ["web_search", "shell", "sql"] {
        assert!(rules.contains(&format!("tool {name} (..) -> json : -")), "{rules}");
    }
}

#[test]
fn init_reads_tools_and_transcripts_from_a_pipe() {
    let project = Project::new("");
    for input in [r#"[{"name": "refund"}]"#.to_owned(), example("refunds/conversations.jsonl")] {
        for pipe in ["-", "/dev/stdin"] {
            let mut command = project.command(&["init", pipe, "--output", "-"]);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
            let rules = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
            assert!(rules.contains("tool refund ("), "{pipe}: {rules}");
        }
    }
}

#[test]
fn init_reads_no_ledger_that_it_was_not_given() {
    let project = Project::new("");
    project.write("seamgate.toml", "ledger = 'not/yet.db'");
    project.write("tools.json", r#"[{"name": "a"}]"#);
    assert!(init(&project, &["tools.json"]).contains("tool a "));
}

#[test]
fn every_file_reads_alike_however_it_was_saved() {
    let files = [
        ("rules.sprout", example("refunds/rules.sprout") + ";; Возвраты 返金\n"),
        ("rules.test.toml", example("refunds/rules.test.toml")),
        ("talks.jsonl", example("refunds/conversations.jsonl")),
        ("tools.json", format!("{:#}", json!([{"name": "예약 📅", "parameters": booking_schema()}]))),
        ("seamgate.toml", "\nledger = 'данные.db'\n\n".to_owned()),
    ];
    let commands = [
        (0, "test rules.sprout --every-rule"),
        (1, "audit rules.sprout talks.jsonl"),
        (0, "init tools.json talks.jsonl --output -"),
        (0, "fmt --check rules.sprout"),
        (2, "status"),
    ];
    let outputs = |save: fn(&str) -> Vec<u8>| {
        let project = Project::new("");
        files.iter().for_each(|(name, text)| project.write(name, save(text)));
        commands.map(|(status, line)| {
            let ran = project.run(&line.split(' ').collect::<Vec<_>>());
            assert_eq!(ran.status, status, "{line}: {}{}", ran.out, ran.err);
            ran.out + &ran.err
        })
    };
    fn windows(text: &str) -> String {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    }
    let clean = outputs(|text| text.into());
    assert!(clean[0].contains("3 of 3 scenarios passed") && clean[4].contains("данные.db"), "{clean:?}");
    assert_eq!(outputs(|text| windows(text).into()), clean);
    assert_eq!(outputs(|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
    assert_eq!(outputs(|text| windows(text).encode_utf16().flat_map(u16::to_be_bytes).collect()), clean);
}

#[test]
fn scenarios_take_tomls_own_times_and_lone_carriage_returns() {
    let project = Project::new(
        "tool book (at: time) -> json : +\nvalue ahead on book (at: time) = at > now else refuse \"It has passed.\"",
    );
    let scenario = "[[scenario]]\rname = 'time'\rsteps = [\r{ call = 'book', with = { at = 2027-03-01 } },\r\
        { at = 2027-04-01T09:00:00Z, call = 'book', with = { at = 2027-03-01T09:00:00Z }, \
          expect = 'refuse', rules = ['ahead'] }]";
    project.write("rules.test.toml", scenario);
    let ran = project.run(&["test", "rules.sprout"]);
    assert_eq!(ran.status, 0, "{}{}", ran.out, ran.err);
}

#[test]
fn a_failing_scenario_names_its_line_and_the_rules_that_nothing_triggers() {
    let project = Project::new(&example("refunds/rules.sprout"));
    let step = r#"{ call = "refund", with = { order_id = "A1", amount = 1 } }"#;
    project.write("rules.test.toml", format!("[[scenario]]\nname = 'hopeful'\nsteps = [\n{step}]"));
    let ran = project.run(&["test", "rules.sprout", "--json"]);
    let difference = "expected allow, got refuse by look-first. Look up order A1 before refunding it.";
    let scenario = json!({"name": "hopeful", "passed": false, "line": 4, "difference": difference});
    let expected = json!({"scenarios": [scenario], "untriggered": ["delivered", "order-total", "daily-refunds"]});
    assert_eq!((ran.status, ran.json()), (1, expected));

    project.write("rules.test.toml", "[[scenario]]\nname = 'typo'\nsteps = [{ call = 'refund', expects = 'refuse' }]");
    let ran = project.run(&["test", "rules.sprout"]);
    assert!(ran.status == 2 && ran.err.contains("unknown field `expects`"), "{}", ran.err);

    let long = step.replace("= 1 ", "= 500.000000000000000001 ");
    project.write("rules.test.toml", format!("[[scenario]]\nname = 'long'\nsteps = [\n{long}]"));
    assert!(project.run(&["test", "rules.sprout"]).err.contains("line 4: TOML would round"));
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(Project::new("").run(&["completions", shell]).out.contains("audit"), "{shell}");
    }
}

mod shared {
    use super::*;

    #[test]
    #[ignore = "needs the shared data"]
    fn a_draft_from_the_retail_traffic_admits_its_calls_and_decodes_its_results() {
        let (project, talks) = (Project::new(""), shared("data/retail/conversations.jsonl"));
        let rules = init(&project, &[&shared("data/retail/tools.json"), &talks]);
        let declared = rules.lines().find(|line| line.starts_with("tool get_order_details")).unwrap();
        let order = declared.split(' ').rev().nth(2).unwrap();
        let reads = format!(
            "fact status: str = \"\"\non-result get_order_details (result: {order}) = status := result.status\n\
             value fresh on * () = status != \"?\" else refuse \"never\"\n"
        );
        project.write("drafted.sprout", rules.clone() + &reads);
        let verdicts = project.run(&["audit", "drafted.sprout", &talks, "--json"]).json_lines();
        assert_eq!(verdicts.iter().filter(|verdict| verdict["verdict"] == "allow").count(), 873);
    }
}
