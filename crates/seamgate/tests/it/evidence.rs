//! `explain`, `replay` and `backtest`, on the ledger of a server that was really used.

use crate::browsing::Browser;
use crate::support::{OPERATOR_TOKEN, Project, Server, brief, eventually, example, shared};
use serde_json::{Value, json};
use std::collections::BTreeSet;

async fn refund(server: &Server, conversation: &str, id: &str, amount: u32) -> Value {
    server.decide(conversation, id, "refund", json!({"order_id": conversation, "amount": amount})).await
}

async fn look_up(server: &Server, conversation: &str, status: &str) {
    server.decide(conversation, "look", "get_order", json!({"order_id": conversation})).await;
    server.result(conversation, "look", json!({"id": conversation, "status": status, "total": 900})).await;
}

/// In A a refund is refused twice. In B one is held, approved and then allowed.
async fn used() -> (Project, Server) {
    let project = Project::new(&example("refunds/rules.sprout"));
    let server = project.serve(&["--ticket-lifetime", "2h"]);
    look_up(&server, "A", "shipped").await;
    for id in ["1", "2"] {
        assert_eq!(brief(&refund(&server, "A", id, 10).await), "refuse delivered");
    }
    look_up(&server, "B", "delivered").await;
    assert_eq!(brief(&refund(&server, "B", "1", 200).await), "allow");
    let held = refund(&server, "B", "2", 400).await;
    let approval =
        project.command(&["approvals", "approve", held["ticket"].as_str().unwrap()]).env("USER", "ana").output();
    assert!(approval.unwrap().status.success());
    assert_eq!(brief(&refund(&server, "B", "2", 400).await), "allow");
    (project, server)
}

#[tokio::test]
async fn explain_gives_the_rule_what_it_read_where_that_came_from_and_who_approved() {
    let (project, _server) = used().await;
    let refused = project.run(&["explain", "A", "--json"]).json();
    let (rule, saw) = (&refused["unmet"][0], &refused["unmet"][0]["saw"][0]);
    assert!(rule["source"].as_str().unwrap().starts_with("value delivered needs look-first"), "{rule}");
    assert!(saw["name"].as_str().unwrap().starts_with("orders[") && saw["value"].as_str().unwrap().contains("shipped"));
    assert_eq!(saw["from"]["what"], r#"the result of get_order {"order_id":"A"}"#);
    assert_eq!(refused["deployment"]["program"], refused["program"]);

    let allowed = project.run(&["explain", "B#6", "--json"]).json();
    assert_eq!(
        (&allowed["waived"][0]["rule"], &allowed["approval"]["answers"][0]["by"]),
        (&json!("daily-refunds"), &json!("ana"))
    );
    assert!(allowed["met"][1]["saw"][0]["from"]["id"].as_str().unwrap().ends_with("/B#2"), "{allowed}");
    let by_ticket = project.run(&["explain", allowed["approval"]["ticket"].as_str().unwrap()]).out;
    assert!(
        by_ticket.starts_with("hold refund")
            && by_ticket.contains("spent = 200")
            && by_ticket.contains("approved by ana")
    );

    for (id, cause) in [("B#2", "of kind `result`"), ("B#99", "no decision"), ("Z", "no decision")] {
        let ran = project.run(&["explain", id]);
        assert!(ran.status == 2 && ran.err.contains(cause), "{}", ran.err);
    }
}

#[tokio::test]
async fn replay_agrees_across_a_deployment_and_finds_edited_state() {
    let (project, server) = used().await;
    project.write(
        "rules.sprout",
        example("refunds/rules.sprout").replace("orders", "known").replace("\"delivered\"", "\"shipped\""),
    );
    eventually("the deployment", async || server.log().contains("deployed")).await;
    assert_eq!(brief(&refund(&server, "A", "3", 10).await), "hold daily-refunds");
    assert_eq!(project.assert_replays()["decisions"], 8);
    drop(server);

    for (sql, place) in [
        ("UPDATE stream_rows SET bytes = CAST(replace(CAST(bytes AS TEXT), '900', '901') AS BLOB)", "row entry/"),
        ("DELETE FROM shared_rows WHERE key LIKE 'spent/daily%'", "shared row spent/daily-refunds/"),
        ("UPDATE commits SET lines = replace(lines, 'refuse', 'allow') WHERE seq = 3", "/A#3"),
        ("DELETE FROM commits WHERE lines LIKE '% answer %'", "/B#6"),
    ] {
        assert_eq!(project.run(&["backup", "copy.db"]).status, 0);
        project.tamper("copy.db", sql);
        let ran = project.run(&["replay", "--ledger", "copy.db"]);
        assert!(ran.status == 1 && ran.out.contains(place), "{sql}: {}{}", ran.out, ran.err);
        std::fs::remove_file(project.path("copy.db")).unwrap();
    }
}

#[tokio::test]
async fn backtest_counts_changes_by_rule_and_fails_only_if_a_refusal_is_lost() {
    let (project, _server) = used().await;
    let backtest = |from: &str, to: &str| {
        project.write("new.sprout", example("refunds/rules.sprout").replace(from, to));
        let ran = project.run(&["backtest", "new.sprout", "--json"]);
        (ran.status, ran.json())
    };
    let (status, same) = backtest("", "");
    assert_eq!((status, &same["decisions"], &same["changed"]), (0, &json!(7), &json!(0)));

    let (status, stricter) = backtest("upto 500", "upto 100");
    assert_eq!((status, &stricter["added_approvals"]), (0, &json!(1)));
    assert_eq!(stricter["rules"]["daily-refunds"]["changes"], json!({"allow->hold": 1}));

    let (status, looser) = backtest("== \"delivered\"", "!= \"pending\"");
    assert_eq!((status, &looser["loosened"]), (1, &json!(2)));
    let examples = looser["rules"]["delivered"]["examples"].as_array().unwrap();
    assert_eq!(Vec::from_iter(examples.iter().map(|example| &example["hypothetical"])), [false, true]);
    assert!(project.run(&["backtest", "new.sprout"]).out.contains("delivered: 2 refuse to allow"));
}

#[tokio::test]
async fn backtest_leaves_out_the_traffic_of_other_rule_files() {
    let (project, _server) = used().await;
    project.write("mail.sprout", "tool send (..) -> json : +");
    let mail = project.start(project.command(&["serve", "mail.sprout", "--json", "--listen", "127.0.0.1:0"]));
    assert_eq!(brief(&mail.decide("M", "1", "get_order", json!({"order_id": "M"})).await), "refuse declared");

    project.write("new.sprout", example("refunds/rules.sprout"));
    let unclear = project.run(&["backtest", "new.sprout"]);
    assert!(unclear.status == 2 && unclear.err.contains("--replacing") && unclear.err.contains("mail.sprout"));
    for (arguments, expected) in [
        (&["rules.sprout"][..], (0, 7)),
        (&["new.sprout", "--replacing", "rules.sprout"], (0, 7)),
        (&["new.sprout", "--replacing", "mail.sprout"], (1, 1)),
    ] {
        let ran = project.run(&[&["backtest", "--json"], arguments].concat());
        assert_eq!((ran.status, ran.json()["decisions"].as_u64().unwrap()), expected, "{arguments:?}");
    }
}

#[tokio::test]
async fn the_console_explains_verifies_backtests_and_reports() {
    let (_project, server) = used().await;
    let browser = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    assert!(browser.page("/console/evidence?whole=true").await.contains("the share of 6 calls not refused"));
    assert!(browser.page("/console/evidence/explain?id=B%236").await.contains("Approved by ana"));
    assert!(!browser.page("/console/evidence/explain?id=%3Cscript%3Ealert").await.contains("<script>alert"));
    assert!(browser.page("/console/evidence/backtest").await.contains("limit daily-refunds"));

    let submit = async |path: &str, rules: &str| {
        browser.submit(&format!("/console/evidence/{path}"), &[("rules", rules)]).await.text().await.unwrap()
    };
    assert!(submit("integrity", "").await.contains("Replay finds no difference"));
    assert!(
        submit("backtest", &example("refunds/rules.sprout").replace("upto 500", "upto 100"))
            .await
            .contains("1 allow to hold")
    );
    assert!(submit("backtest", "tool refund (").await.contains("These rules do not check"));
}

mod shared {
    use super::*;

    #[tokio::test]
    #[ignore = "needs the shared data"]
    async fn removing_pending_only_changes_exactly_the_verdicts_that_it_decided() {
        let read = |path| std::fs::read_to_string(shared(path)).unwrap();
        let rules = read("programs/retail.sprout");
        let project = Project::new(&rules);
        let server = project.serve(&[]);
        let mut decided = BTreeSet::new();
        for (number, line) in read("data/retail/conversations.jsonl").lines().enumerate() {
            let (conversation, mut events) = (number.to_string(), 0);
            for message in serde_json::from_str::<Value>(line).unwrap()["messages"].as_array().unwrap() {
                for call in message["tool_calls"].as_array().into_iter().flatten() {
                    let text = |value: &Value| value.as_str().unwrap().to_owned();
                    let arguments = serde_json::from_str(&text(&call["function"]["arguments"])).unwrap();
                    let verdict = server
                        .decide(&conversation, &text(&call["id"]), &text(&call["function"]["name"]), arguments)
                        .await;
                    events += 1;
                    if brief(&verdict) == "refuse pending-only" {
                        decided.insert(format!("{conversation}#{events}"));
                    }
                }
                if let Some(id) = message["tool_call_id"].as_str() {
                    events += u32::from(server.result(&conversation, id, message["content"].as_str().unwrap()).await);
                }
            }
        }
        assert_eq!(project.assert_replays()["decisions"], 873);

        let without: Vec<_> = rules.split("\n\n").filter(|item| !item.starts_with("value pending-only")).collect();
        project.write("without.sprout", without.join("\n\n"));
        let ran = project.run(&["backtest", "without.sprout", "--all", "--json"]);
        let report = ran.json();
        let changes = report["changes"].as_array().unwrap().iter();
        // A limit that was never reached may now refuse the call in its place, which changes the reason alone.
        let changed: BTreeSet<_> =
            changes.map(|change| change["id"].as_str().unwrap().split_once('/').unwrap().1.to_owned()).collect();
        assert!(ran.status == 1 && !decided.is_empty());
        assert_eq!(changed, decided);
    }
}
