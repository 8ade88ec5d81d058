//! `run`, `start`, `work` and what an operator does to their agents.

use crate::browsing::Browser;
use crate::provider::{Provider, Say};
use crate::support::{AGENT_KEY, OPERATOR_TOKEN, Project, Ran, eventually, example};
use serde_json::json;
use std::fs;
use std::process::Stdio;

const LOGGING: &str = "['*']\ncommand = ['tee', '-a', 'calls.log']\n";

fn project(program: &str) -> Project {
    let project = Project::new(program);
    project.write("rules.tools.toml", LOGGING);
    project
}

fn run(project: &Project, arguments: &[&str]) -> Ran {
    project.run(&[&["run", "rules.sprout", "--json"], arguments].concat())
}

fn calls(project: &Project) -> String {
    fs::read_to_string(project.path("calls.log")).unwrap_or_default()
}

#[test]
fn cycles_print_a_value_or_a_refusal_and_agents_are_kept_apart() {
    let project = project(
        "value few on cap-store-put (value: str) = len(value) < 3 else refuse \"Enough.\"
        \nn: str = (cap-store-get \"n\") ?? \"\"\n( cap-store-put \"n\" \"{n}x\" ; ! )\nlen(n)",
    );
    let ran = run(&project, &["--cycles", "2"]);
    assert_eq!((ran.status, ran.json_lines()), (0, vec![json!({"value": 0}), json!({"value": 1})]));
    let ran = run(&project, &[]);
    assert_eq!((ran.status, &ran.json()["unmet"][0]["rule"]), (1, &json!("few")));
    assert_eq!(run(&project, &["--agent", "другой"]).json(), json!({"value": 0}));
    let listed = project.run(&["programs", "list", "--json"]).json_lines();
    assert_eq!(listed.iter().map(|agent| &agent["status"]).collect::<Vec<_>>(), ["refused", "done"]);
    project.assert_replays();
}

#[test]
fn explain_shows_the_rules_that_an_agent_had_enacted() {
    const RULE: &str = r#"value short on cap-store-put (key: str) = len(key) < 3 else refuse "Too long.""#;
    let project = project(&format!(
        "use std/workflow\nenact(quote( {RULE} ))\ninput: json = cap-input\n( cap-store-put (must(as-str(input))) \"v\" ; ! )"
    ));
    for (key, findings) in [(r#""k""#, "met"), (r#""long""#, "unmet")] {
        run(&project, &["--input", key]);
        let explained = project.run(&["explain", "program/rules", "--json"]).json();
        assert_eq!(explained[findings][0]["source"], RULE, "{explained:#}");
    }
}

#[test]
fn erasing_an_agent_leaves_no_difference_in_replay() {
    let project = project(
        "machine door = { shut, open } enter: shut -> open  leave: open -> shut
seen: State = cap-door \"front\"
if seen.name == \"shut\" then ( cap-door-enter seen ; ! ) else ( cap-door-leave seen ; ! )
defer( cap-store-put \"k\" \"v\" ; ! ) when \"night\"
seen.name",
    );
    for (agent, state) in [("ana/1", "shut"), ("bo", "open")] {
        assert_eq!(run(&project, &["--agent", agent]).json(), json!({"value": state}));
    }
    assert_eq!(project.run(&["erase", "program/ana/1"]).status, 0);
    assert_eq!(project.run(&["programs", "list", "--json"]).json()["agent"], "bo");
    let replayed = project.run(&["replay", "--json"]).json();
    assert!(replayed["difference_count"] == 0 && replayed["unverifiable"] != 0, "{replayed:#}");
}

#[test]
fn bad_input_is_named_and_nothing_runs() {
    let project = project("tool mail () -> json : +\n( cap-mail ; ! )");
    project.write("stray.toml", "[mial]\ncommand = ['true']");
    project.write("twice.jsonl", "\u{feff}{\"id\": 1}\r\n\r\n{\"id\": 1}\r\n");
    let cases: [(&[&str], &str); 5] = [
        (&["run", "rules.sprout", "--input", "{"], "--input is not JSON"),
        (&["run", "rules.sprout", "--agent", ""], "an agent's name"),
        (&["run", "rules.sprout", "--tools", "stray.toml"], "binds `mial`"),
        (&["run", "missing.sprout"], "cannot read missing.sprout"),
        (&["start", "rules.sprout", "twice.jsonl"], "line 3"),
    ];
    for (arguments, cause) in cases {
        let ran = project.run(arguments);
        assert!(ran.status == 2 && ran.err.contains(cause), "{arguments:?}: {}", ran.err);
    }
    fs::remove_file(project.path("rules.tools.toml")).unwrap();
    assert_eq!((&run(&project, &[]).json()["unmet"][0]["rule"], calls(&project)), (&json!("unbound"), String::new()));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_agent_repairs_its_rewrite_and_keeps_it_until_it_is_promoted() {
    let (project, provider) = (Project::new(&example("pricing/pricing.sprout")), Provider::start().await);
    let reckless = r#"verb #PRICE (quantity: int) -> int : 0 = ( cap-store-delete "quote/1" ; ! ; quantity * 10 )"#;
    let repaired = "verb #PRICE (quantity: int) -> int : 0 = quantity * each-at(quantity)
fn each-at (quantity: int) -> int = if quantity < 100 then 12 else 10";
    provider.will([Say::text(reckless), Say::text(&format!("```sprout\n{repaired}\n```"))]);
    assert_eq!(run(&project, &["--model-url", &provider.url]).json(), json!({"value": 1500}));
    let asked = provider.asked();
    assert!(asked[0].body.to_string().contains("Sprout in brief"));
    assert!(asked[1].messages.last().unwrap().to_string().contains("understated"), "{:?}", asked[1].messages);
    assert_eq!(run(&project, &[]).json(), json!({"value": 1500}), "it needs no model now");

    let server = project.serve(&[]);
    let page = Browser::sign_in(&server, OPERATOR_TOKEN).await.page("/console/programs/agent?name=rules").await;
    assert!(page.contains("each-at") && page.contains("Enacted"));
    drop(server);

    let promote = ["programs", "promote", "rules.sprout", "#PRICE", "--json"];
    assert_eq!(project.run(&promote).json()["proofs"][0]["destructive"], 0);
    assert!(!project.path("rules.proven.sprout").exists());
    assert_eq!(project.run(&[&promote[..], &["--write"]].concat()).status, 0);
    assert_eq!(run(&project, &["--agent", "fresh"]).json(), json!({"value": 1500}));
    assert_eq!(run(&project, &[]).json(), json!({"value": 1500}));
    assert_eq!(project.run(&["programs", "show", "rules", "--json"]).json()["code"], json!([]));
    project.assert_replays();
}

#[test]
fn code_that_cannot_be_proven_is_not_promoted() {
    let program = "must(enact(quote( fn down (n: int) -> int = if n > 0 then down(n - 1) else 0 )))";
    let project = project(program);
    assert_eq!(run(&project, &[]).status, 0);
    let ran = project.run(&["programs", "promote", "rules.sprout", "down", "--write", "--json"]);
    assert_eq!((ran.status, &ran.json()["unmet"][0]["gate"]), (1, &json!("proof")));
    assert_eq!(fs::read_to_string(project.path("rules.sprout")).unwrap(), program);
}

#[tokio::test]
async fn an_effect_cut_off_by_kill_is_unknown_and_is_not_fired_again() {
    let project = project("tool pay (amount: int) -> json : -\n( cap-pay 5 ; ! )");
    let hang = "cat >> calls.log; while kill -0 $PPID 2>/dev/null; do sleep 0.1; done";
    project.write("rules.tools.toml", format!("[pay]\ncommand = ['sh', '-c', '{hang}']\ntimeout = '10m'"));
    let mut child = project.command(&["run", "rules.sprout"]).spawn().unwrap();
    eventually("the call", async || !calls(&project).is_empty()).await;
    child.kill().and_then(|()| child.wait()).unwrap();

    let unmet = &run(&project, &[]).json()["unmet"][0];
    assert_eq!((&unmet["rule"], calls(&project).as_str()), (&json!("unknown"), "{\"amount\":5}\n"));
    let server = project.serve(&[]);
    let (browser, key) = (Browser::sign_in(&server, OPERATOR_TOKEN).await, unmet["actual"].as_str().unwrap());
    assert!(browser.page("/console/programs").await.contains(key));
    browser.submit("/console/programs/settle", &[("key", key), ("done", "true")]).await;
    assert!(!browser.page("/console/programs").await.contains(key));
    project.assert_replays();
}

#[tokio::test]
async fn the_console_shows_pending_batches_and_provisional_values_as_text() {
    let project = project(
        r#"tool mail (text: str) -> json : +
must(enact(quote( value brief on mail (text: str) = len(text) < 99 else refuse "<i>Long</i>" )))
defer( cap-mail "<b>one</b>" ; ! ) when "night"
defer( cap-mail "two" ; ! ) when "day""#,
    );
    assert_eq!(run(&project, &[]).status, 0);
    let server = project.serve(&[]);
    let browser = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    let page = browser.page("/console/programs/agent?name=rules").await;
    assert!(
        page.contains("Provisional") && page.contains("night") && !page.contains("<b>one") && !page.contains("<i>Long")
    );
    browser.submit("/console/programs/signal", &[("name", "rules"), ("context", "night")]).await;
    assert_eq!(project.run(&["signal", "rules", "day", "--json"]).json(), json!({"signalled": 1}));
    assert_eq!(project.run(&["work", "rules.sprout", "--until-idle"]).status, 0);
    assert_eq!(calls(&project).lines().count(), 2);
}

#[tokio::test]
async fn a_worker_wakes_agents_for_events_sent_by_cli_and_http() {
    let project = project(
        r#"use std/workflow
tool ship (order: json, note: json) -> json : +
machine order = { open, shipped }
  ship: open -> shipped
event: Event = must(cap-next-event ["paid"] (now + 9d))
( cap-order-ship (cap-order (json-text(cap-input))) ; cap-ship (cap-input) event.payload ; ! )"#,
    );
    project.write("orders.jsonl", "{\"id\": 1}\n{\"id\": 2}\n{\"id\": 3}\n");
    let start = ["start", "rules.sprout", "orders.jsonl", "--json"];
    assert_eq!([(); 2].map(|()| project.run(&start).json()["started"].clone()), [3, 0]);
    let server = project.serve(&[]);
    let mut worker = project.command(&["work", "rules.sprout"]).stderr(Stdio::null()).spawn().unwrap();

    let send = ["send", "rules/1", "paid", "\"cli\"", "--id", "a", "--json"];
    assert_eq!([(); 2].map(|()| project.run(&send).json()["duplicate"].clone()), [0, 1]);
    let event = |agent: &str, payload: &str| json!({"agent": agent, "topic": "paid", "id": "a", "payload": payload});
    let mut statuses = vec![server.post("/operator/events", AGENT_KEY, event("rules/2", "http")).await.0];
    for (agent, payload) in [("rules/2", "http"), ("rules/2", "http"), ("rules/2", "other"), ("rules/9", "http")] {
        statuses.push(server.post("/operator/events", OPERATOR_TOKEN, event(agent, payload)).await.0);
    }
    let ended = || project.run(&["programs", "list"]).out.matches("done").count();
    eventually("both are shipped", async || ended() == 2).await;
    worker.kill().and_then(|()| worker.wait()).unwrap();
    assert_eq!((statuses, calls(&project).lines().count()), (vec![401, 200, 200, 409, 404], 2));

    let browser = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    assert!(browser.page("/console/programs").await.contains("Machine order"));
    assert_eq!(project.run(&["programs", "states", "--json"]).json()["states"][0]["keys"], 2);
    assert_eq!([(); 2].map(|()| project.run(&["programs", "cancel", "rules/3"]).status), [0, 2]);
    project.assert_replays();
}

#[test]
fn the_renewal_example_starts_and_sleeps() {
    let project = Project::new(&example("renewals/renewals.sprout"));
    project.write("rules.tools.toml", example("renewals/renewals.tools.toml"));
    project.write("customers.jsonl", example("renewals/customers.jsonl"));
    assert_eq!(project.run(&["start", "rules.sprout", "customers.jsonl"]).status, 0);
    assert!(project.run(&["work", "rules.sprout", "--until-idle", "--json"]).json()["next_due"].is_string());
    assert_eq!(
        project.run(&["programs", "show", "rules/C-1", "--json"]).json()["tasks"][0]["calling"]["tool"],
        "sleep"
    );
}

mod shared {
    use super::*;

    #[test]
    #[ignore = "needs the shared data"]
    fn the_self_repairing_program_prints_what_it_says() {
        let project = Project::new("");
        let ran = project.run(&["run", &crate::support::shared("programs/self-repair.sprout"), "--json"]);
        assert_eq!((ran.status, ran.json()), (0, json!({"value": ["repaired", true]})));
        project.assert_replays();
    }
}
