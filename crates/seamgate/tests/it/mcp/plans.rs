//! Sprout code that calls a server's tools: a model's plans, an operator's programs, and drafted declarations.

use super::client::{Client, text, verdict};
use super::mock::{CURRENT, Mock};
use super::{RULES, approve, count_events};
use crate::support::{Project, eventually};
use serde_json::{Value, json};

async fn start(rules: &str) -> (Project, Mock, Client) {
    let (project, mock) = (Project::new(rules), Mock::start(CURRENT).await);
    let client = Client::start(&project, CURRENT, &["--url", &mock.url, "--code-mode"]).await;
    (project, mock, client)
}

async fn enact(client: &mut Client, code: &str) -> Value {
    client.call("enact", json!({"code": code})).await
}

fn gates(record: &Value) -> Vec<&str> {
    record["unmet"].as_array().unwrap().iter().map(|unmet| unmet["gate"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_plan_is_told_of_the_tools_on_offer_and_runs_over_them() {
    let typed = "type Line = { sum: dec }\ntype Bill = { lines: list[Line] }\ntool wipe (..) -> Bill? : 0\n";
    let (project, mock, mut client) = start(&format!("{RULES}{typed}")).await;
    let tools = client.ask("tools/list", json!({})).await["tools"].as_array().unwrap().clone();
    let told = tools.last().unwrap()["inputSchema"]["properties"]["code"]["description"].as_str().unwrap();
    for line in ["tool look (amount: dec?) -> str : 0", "tool pay (amount: dec) -> str : -", "type Line = { sum: dec }"]
    {
        assert!(told.contains(line), "{told}");
    }
    let plan = r#"( seen: str = cap-look { amount: 1 } ;
                    ( checkpoint ; for amount: dec in [2, 3] ( cap-pay { amount: amount } ) ; ! ) ;
                    upper(seen) )"#;
    assert_eq!(text(&enact(&mut client, plan).await), r#"{"value":"DONE"}"#);
    assert_eq!(mock.calls(), [r#"look {"amount":1}"#, r#"pay {"amount":2}"#, r#"pay {"amount":3}"#]);
    client.finish().await;
    project.assert_replays();
}

#[tokio::test]
async fn a_plan_that_does_not_check_runs_nothing_even_where_the_rules_cover_every_tool() {
    let (project, mock, mut client) = start("tool * (..) -> json : +").await;
    let plan = r#"( ( cap-look {} ; ! ) ; ( cap-pay { amount: "ten" } ; cap-pya {} ; ! ) )"#;
    let refused = enact(&mut client, plan).await;
    assert!(text(&refused).starts_with("The plan was not run."));
    assert_eq!(gates(&verdict(&refused)), ["type", "name"]);
    assert_eq!((count_events(&project, "mcp-plan-refused").await, mock.calls().len()), (1, 0));
}

#[tokio::test]
async fn a_batch_is_judged_whole_and_the_model_is_told_how_far_its_plan_got() {
    let (_project, mock, mut client) = start(RULES).await;
    let plan = "( cap-look {} ; ( checkpoint ; cap-pay { amount: 5 } ; cap-pay { amount: 5000 } ; ! ) )";
    let record = verdict(&enact(&mut client, plan).await);
    assert_eq!(record["unmet"][0]["rule"], "no-fortunes");
    assert_eq!(record["sent"], json!([{"tool": "look", "outcome": "ok"}]));
    assert_eq!(gates(&verdict(&enact(&mut client, "( checkpoint ; cap-wipe {} ; ! )").await))[0], "name");
    assert_eq!(mock.calls(), ["look {}"]);
}

#[tokio::test]
async fn a_held_batch_runs_once_when_it_is_approved() {
    let (project, mock, mut client) = start(RULES).await;
    let plan = "( checkpoint ; cap-pay { amount: 5 } ; cap-pay { amount: 200 } ; ! )";
    let (held, again) = (verdict(&enact(&mut client, plan).await), verdict(&enact(&mut client, plan).await));
    assert!(held["ticket"] == again["ticket"] && mock.calls().is_empty());
    let shown = project.run(&["approvals", "show", held["ticket"].as_str().unwrap()]).out;
    assert!(shown.contains(plan) && shown.contains(r#"pay {"amount":5}"#), "{shown}");
    approve(&project, &held);
    eventually("the batch", async || count_events(&project, "result").await == 2).await;
    assert_ne!(verdict(&enact(&mut client, plan).await)["ticket"], held["ticket"]);
    assert_eq!(mock.calls(), [r#"pay {"amount":5}"#, r#"pay {"amount":200}"#]);
    client.finish().await;
    project.assert_replays();
}

#[tokio::test]
async fn a_program_calls_the_tools_of_a_server() {
    let (project, mock) = (Project::new(RULES), Mock::start(CURRENT).await);
    project.write("job.sprout", "use \"rules.sprout\"\n( ( cap-pay { amount: 7 } ; ! ) ; cap-look {} )\n");
    project.write("servers.json", json!({"mcpServers": {"bank": {"url": mock.url}}}).to_string());
    let run = async || {
        let project = project.clone();
        let run = move || project.run(&["run", "job.sprout", "--servers", "servers.json", "--json"]).json();
        tokio::task::spawn_blocking(run).await.unwrap()
    };
    assert_eq!(run().await, json!({"value": "done"}));
    mock.tools.lock().unwrap()[0][1]["description"] = "Now it does something else.".into();
    assert!(run().await["unmet"].to_string().contains("withheld until an operator accepts it"));
    assert_eq!(mock.calls(), [r#"pay {"amount":7}"#, "look {}"]);
}

#[tokio::test]
async fn init_drafts_declarations_from_every_page_of_a_server() {
    let (project, mock) = (Project::new("tool * (..) -> json : -"), Mock::start(CURRENT).await);
    mock.tools.lock().unwrap()[0][0]["annotations"] = json!({"readOnlyHint": true});
    let drafting = move || {
        let server = [env!("CARGO_BIN_EXE_seamgate"), "mcp", "rules.sprout", "--log", "error", "--url", &mock.url];
        let ran = project.run(&[&["init", "--json", "-o", "draft.sprout", "--"], server.as_slice()].concat());
        (ran.json(), project.run(&["check", "draft.sprout"]).status)
    };
    let (drafted, checked) = tokio::task::spawn_blocking(drafting).await.unwrap();
    assert_eq!((&drafted["tools"], checked), (&json!(6), 0));
    for line in ["tool look (amount: dec?) -> json : 0", "tool stall (amount: dec?) -> json : -"] {
        assert!(drafted["rules"].as_str().unwrap().contains(line), "{drafted}");
    }
}

#[tokio::test]
async fn a_plan_sends_no_number_that_would_be_rounded() {
    let (_project, mock, mut client) = start(RULES).await;
    let ended = enact(&mut client, "( checkpoint ; cap-pay { amount: 5.0000000000000000001 } ; ! )").await;
    assert!(ended.to_string().contains("would be rounded") && mock.calls().is_empty(), "{ended}");
}
