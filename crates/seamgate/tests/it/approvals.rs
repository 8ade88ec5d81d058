use crate::overseeing::{cancel, hold, look_up, shop};
use crate::support::{brief, eventually};
use futures_util::future::join_all;
use serde_json::json;

#[tokio::test]
async fn a_ticket_outlives_a_kill_and_lets_out_one_of_two_clients() {
    let project = shop();
    let ticket = hold(&project.serve(&[]), "c").await;

    let (server, other) = (project.serve(&[]), project.serve(&[]));
    assert_eq!(project.run(&["approvals", "list", "--json"]).json()["approvals"][0]["ticket"], ticket);
    let approved = project.run(&["approvals", "approve", &ticket, "--as", "ana", "--reason", "Phoned them", "--json"]);
    let answer = &approved.json()["answer"];
    assert_eq!((approved.status, &answer["by"], &answer["reason"]), (0, &json!("ana"), &json!("Phoned them")));

    let (first, second) = tokio::join!(cancel(&server, "c", "a", 900), cancel(&other, "c", "b", 900));
    let mut verdicts = [brief(&first), brief(&second)];
    verdicts.sort();
    assert_eq!(verdicts, ["allow", "hold daily"]);
    assert_eq!(server.read(&format!("approvals/{ticket}")).await["state"], "spent");
}

#[tokio::test]
async fn an_approved_call_is_refused_if_its_order_has_shipped() {
    let server = shop().serve(&[]);
    let ticket = hold(&server, "c").await;
    assert_eq!(server.act(&format!("approvals/{ticket}/approve"), json!({})).await.0, 200);
    look_up(&server, "c", "shipped").await;
    let verdict = cancel(&server, "c", "again", 900).await;
    assert_eq!((&verdict["verdict"], &verdict["unmet"][0]["rule"]), (&json!("refuse"), &json!("pending-only")));
    let saw = server.read("decisions").await["decisions"][0]["saw"][0].take();
    assert_eq!(saw["value"], r#"{"id":"A","status":"shipped"}"#);
}

#[tokio::test]
async fn other_arguments_and_other_conversations_need_tickets_of_their_own() {
    let server = shop().serve(&[]);
    let ticket = hold(&server, "c").await;
    server.act(&format!("approvals/{ticket}/approve"), json!({})).await;
    let more = cancel(&server, "c", "more", 901).await;
    assert!(more["verdict"] == "hold" && more["ticket"] != ticket, "{more}");
    assert_ne!(hold(&server, "d").await, ticket);
    let respelled = json!(r#"{"amount": 900.0, "id": "A"}"#);
    assert_eq!(brief(&server.decide("c", "same", "cancel", respelled).await), "allow");
}

#[tokio::test]
async fn the_model_is_told_why_a_call_was_denied_and_the_denial_stands() {
    let project = shop();
    let server = project.serve(&[]);
    let ticket = hold(&server, "c").await;
    assert_eq!(project.run(&["approvals", "deny", &ticket, "--reason", "Suspected fraud"]).status, 0);
    let verdict = cancel(&server, "c", "held", 900).await;
    assert!(verdict["verdict"] == "refuse" && verdict.to_string().contains("Suspected fraud"), "{verdict}");

    let late = project.run(&["approvals", "approve", &ticket]);
    assert!(late.status == 1 && late.err.contains("already denied"), "{}", late.err);
    assert_eq!(server.act(&format!("approvals/{ticket}/approve"), json!({})).await.0, 409);
    assert_eq!(project.run(&["approvals", "approve", "tk_none"]).status, 2);
    assert_eq!(project.run(&["approvals", "list", "--ledger", "mistyped.db"]).status, 2);
}

#[tokio::test]
async fn an_approval_can_be_withdrawn_until_it_is_spent() {
    let server = shop().serve(&[]);
    let ticket = hold(&server, "c").await;
    server.act(&format!("approvals/{ticket}/approve"), json!({})).await;
    assert_eq!(server.act(&format!("approvals/{ticket}/deny"), json!({})).await.1["state"], "denied");
    assert_eq!(cancel(&server, "c", "again", 900).await["verdict"], "refuse");
    assert_eq!(server.read("approvals?answered=true").await["approvals"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn an_expired_ticket_leaves_the_inbox_and_cannot_be_approved() {
    let server = shop().serve(&["--ticket-lifetime", "1s"]);
    let ticket = hold(&server, "c").await;
    eventually("expiry", async || server.read(&format!("approvals/{ticket}")).await["state"] == "expired").await;
    assert_eq!(server.read("approvals").await["approvals"], json!([]));
    assert_eq!(server.act(&format!("approvals/{ticket}/approve"), json!({})).await.0, 409);
    assert_ne!(cancel(&server, "c", "again", 900).await["ticket"], ticket);
}

#[tokio::test]
async fn the_inbox_pages_through_every_ticket_once() {
    let server = shop().serve(&[]);
    let mut raised = join_all(["a", "b", "c", "d", "e"].map(|name| hold(&server, name))).await;
    let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = server.read(&format!("approvals?limit=2&cursor={after}")).await;
        listed.extend(
            page["approvals"].as_array().unwrap().iter().map(|held| held["ticket"].as_str().unwrap().to_owned()),
        );
        cursor = page["next"].as_str().map(str::to_owned);
    }
    raised.sort();
    listed.sort();
    assert_eq!(listed, raised);
}

#[tokio::test]
async fn a_call_cannot_write_to_the_operators_terminal() {
    let project = shop();
    let server = project.serve(&[]);
    look_up(&server, "c", "pending").await;
    let held = server.decide("c", "1", "cancel", json!({"id": "A", "amount": 900, "note": "\u{9b}2J\u{202e}"})).await;
    let shown = project.run(&["approvals", "show", held["ticket"].as_str().unwrap()]).out;
    assert!(shown.contains(r"\u{9b}2J\u{202e}") && shown.contains("saw "), "{shown}");
}

#[tokio::test]
async fn sixty_four_parallel_calls_never_overshoot_a_limit() {
    let server = shop().serve(&[]);
    let names: Vec<String> = (0..64).map(|n| n.to_string()).collect();
    join_all(names.iter().map(|name| look_up(&server, name, "pending"))).await;
    let verdicts = join_all(names.iter().map(|name| cancel(&server, name, "1", 30))).await;
    assert_eq!(verdicts.iter().filter(|verdict| verdict["verdict"] == "allow").count(), 500 / 30);
    assert_eq!(server.read("approvals").await["approvals"].as_array().unwrap().len(), 64 - 500 / 30);
}
