use crate::support::{Project, Ran, brief, example};
use serde_json::{Value, json};

fn audit(transcript: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    let project = Project::new(&example("refunds/rules.sprout"));
    project.write("t.json", transcript);
    project.run(&[&["audit", "rules.sprout", "t.json"], options].concat())
}

fn verdicts(transcript: impl AsRef<[u8]>) -> Vec<String> {
    let ran = audit(transcript, &["--json"]);
    assert!(ran.status < 2, "{}", ran.err);
    ran.json_lines().iter().map(|line| format!("{}.{} {}", line["conversation"], line["call"], brief(line))).collect()
}

fn recorded() -> Vec<Value> {
    example("refunds/conversations.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

#[test]
fn every_layout_of_a_file_gives_the_same_verdicts() {
    let expected = [
        "0.0 allow",
        "0.1 allow",
        "1.0 refuse look-first",
        "2.0 allow",
        "2.1 allow",
        "2.2 refuse order-total",
        "3.0 allow",
        "3.1 hold daily-refunds",
    ];
    let bare: Vec<Value> = recorded().iter().map(|record| record["messages"].clone()).collect();
    let layouts = [
        lines(recorded()),
        format!("\u{feff}\r\n{}", lines(recorded()).replace('\n', "\r\n\r\n")),
        lines(bare.clone()),
        serde_json::to_string_pretty(&recorded()).unwrap(),
        serde_json::to_string_pretty(&bare).unwrap(),
    ];
    for layout in layouts {
        assert_eq!(verdicts(&layout), expected, "{layout}");
    }
    assert_eq!(verdicts(lines(bare[0].as_array().unwrap().clone())), expected[..2]);
}

#[test]
fn all_three_protocols_and_claude_code_files_are_read() {
    let order = r#"{"id": "A", "status": "shipped", "total": 5}"#;
    let (look, refund) = (json!({"order_id": "A"}), json!({"order_id": "A", "amount": 5}));
    let anthropic = [
        json!({"role": "user", "content": "Refund A"}),
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "get_order", "input": look}]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": order}]}]}),
        json!({"role": "assistant", "content": [{"type": "text", "text": "On it."}]}),
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "2", "name": "refund", "input": refund}]}),
    ];
    let responses = json!({
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Refund A"}]},
            {"type": "reasoning", "id": "rs_1", "summary": []},
            {"type": "function_call", "call_id": "1", "name": "get_order", "arguments": look.to_string()},
            {"type": "function_call_output", "call_id": "1", "output": order},
        ],
        "output": [{"type": "function_call", "call_id": "2", "name": "refund", "arguments": refund.to_string()}],
    });
    let claude_code = anthropic.iter().flat_map(|message| {
        [
            json!({"type": "file-history-snapshot", "messageId": "m"}),
            json!({"type": message["role"], "sessionId": "s", "message": message}),
        ]
    });
    for transcript in
        [json!({"system": "Help.", "messages": anthropic}).to_string(), responses.to_string(), lines(claude_code)]
    {
        assert_eq!(verdicts(&transcript), ["0.0 allow", "0.1 refuse delivered"], "{transcript}");
    }
}

#[test]
fn limits_carry_across_conversations_only_when_asked() {
    let twice = lines([recorded()[0].clone(), recorded()[0].clone()]);
    assert_eq!(audit(&twice, &[]).status, 0);
    let joined = audit(&twice, &["--join", "--json", "--now", "2027-01-04"]);
    assert_eq!((joined.status, brief(&joined.json_lines()[3])), (1, "refuse order-total".to_owned()));
}

#[test]
fn a_bad_record_is_named_by_file_and_line() {
    let good = format!("{}\n\n", recorded()[0]);
    let deep = "[".repeat(100_000);
    let bad = [
        r#"{"messages": [{"role": "user""#,
        r#"{"messages": [{"role": "model", "parts": []}]}"#,
        r#"{"turns": []}"#,
        "7",
        &deep,
    ];
    for record in bad {
        let ran = audit(format!("{good}{record}\n{good}"), &[]);
        assert!(ran.status == 2 && ran.err.contains("t.json:3:"), "{record:.50}: {}", ran.err);
    }
    assert!(audit(b"\xe9{}", &[]).err.contains("t.json:1: this is not JSON in UTF-8"));
    assert!(audit("\n", &[]).err.contains("no conversation"));
}

#[test]
fn a_record_may_cross_the_end_of_a_read_at_any_byte() {
    const READ_BYTES: usize = 256 << 10;
    let record = r#"{"n":[-1.5e+3,true],"role":"user","content":"\ud83d\ude00한"}"#;
    for cut in 0..record.len() {
        let file = " ".repeat(READ_BYTES - cut) + record;
        let read: Result<Vec<_>, _> = wire::Transcripts::new(file.as_bytes()).collect();
        assert_eq!(read.unwrap()[0].messages[0].text, "😀한", "{cut}");
    }
}

#[test]
fn recorded_text_cannot_drive_the_terminal() {
    let call = json!({"id": "1", "type": "function", "function": {"name": "a\u{1b}[2J\rb", "arguments": "{}"}});
    let ran = audit(json!([{"role": "assistant", "tool_calls": [call]}]).to_string(), &["--calls"]);
    assert!(ran.out.contains(r"a\u{1b}[2J\rb") && !ran.out.contains(['\u{1b}', '\r']), "{}", ran.out);
}

mod shared {
    use crate::support::{Project, shared};
    use serde_json::{Value, json};

    #[test]
    #[ignore = "needs the shared data"]
    fn the_retail_conversations_get_the_expected_verdicts() {
        let (rules, recorded) = (shared("programs/retail.sprout"), shared("data/retail/conversations.jsonl"));
        let lines = Project::new("").run(&["audit", &rules, &recorded, "--json"]).json_lines();
        let expected = std::fs::read_to_string(shared("data/retail/expected.jsonl")).unwrap();
        assert_eq!((lines.len(), expected.lines().count()), (873, 873));
        for (line, expected) in lines.iter().zip(expected.lines()) {
            let mut rules: Vec<_> =
                line["unmet"].as_array().unwrap().iter().map(|unmet| unmet["rule"].as_str()).collect();
            rules.sort();
            let got = json!({"conversation": line["conversation"], "call": line["call"], "tool": line["tool"], "verdict": line["verdict"], "rules": rules});
            assert_eq!(got, serde_json::from_str::<Value>(expected).unwrap());
        }
    }
}
