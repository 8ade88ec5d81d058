//! Verifying, signing, copying and erasing the ledger, as docs/ledger.md shows them.

use crate::support::{Project, brief, example};
use serde_json::json;
use std::fs;

/// Two conversations of three events each, signed as the server shut down.
async fn signed() -> Project {
    let project = Project::new(&example("refunds/rules.sprout"));
    let server = project.serve(&[]);
    for (conversation, order) in [("c1", "PRIVATE-17"), ("c2", "public-18")] {
        server.decide(conversation, "1", "get_order", json!({"order_id": order})).await;
        server.result(conversation, "1", json!({"id": order, "status": "delivered", "total": 90})).await;
        server.decide(conversation, "2", "refund", json!({"order_id": order, "amount": 60})).await;
    }
    assert_eq!(server.terminate(), Some(0));
    project
}

#[tokio::test]
async fn verify_names_the_place_of_each_kind_of_tampering() {
    let project = signed().await;
    assert_eq!(project.run(&["checkpoint", "--export", "checkpoints.jsonl"]).status, 0);
    let sound = project.run(&["verify", "--checkpoints", "checkpoints.jsonl"]);
    assert_eq!((sound.status, sound.out.as_str()), (0, "The ledger verifies: 7 events, 3 streams, 1 checkpoint\n"));

    for (sql, expected) in [
        ("UPDATE commits SET lines = replace(lines, 'allow', 'alloW') WHERE position = 5", "event 1: changed since"),
        ("DELETE FROM commits WHERE position = 6", "event 2: missing"),
        ("UPDATE commits SET position = 9 WHERE position = 6", "event 3: out of order"),
        (
            "DELETE FROM commits WHERE position = 7; DELETE FROM checkpoints;
             UPDATE streams SET seq = 2, hash = (SELECT hash FROM commits WHERE position = 6) WHERE id = 5",
            "event 3, checkpoint 1: cut from the end",
        ),
        (
            "DELETE FROM commits WHERE stream = 5; DELETE FROM streams WHERE id = 5",
            "events 1 to 3, checkpoint 1: the stream was deleted",
        ),
    ] {
        assert_eq!(project.run(&["backup", "copy.db"]).status, 0);
        project.tamper("copy.db", sql);
        let ran = project.run(&["verify", "--ledger", "copy.db", "--checkpoints", "checkpoints.jsonl"]);
        assert!(ran.status == 1 && ran.out.contains(&format!("/c2\", {expected}")), "{sql}: {}", ran.out);
        fs::remove_file(project.path("copy.db")).unwrap();
    }
    let mistyped = project.run(&["verify", "--ledger", "absent.db"]);
    assert_eq!((mistyped.status, mistyped.err.as_str()), (2, "error: there is no ledger at absent.db\n"));
}

#[tokio::test]
async fn erased_text_is_in_no_file_and_the_rest_still_verifies_and_replays() {
    let project = signed().await;
    let server = project.serve(&[]);
    let stream = project.run(&["explain", "c1", "--json"]).json()["id"].as_str().unwrap().replace("#3", "");
    assert_eq!(project.run(&["erase", "operator/control"]).status, 2);
    assert_eq!(project.run(&["erase", &stream, "--reason", "request 1182"]).status, 0);

    let files =
        fs::read_dir(project.path(".seamgate")).unwrap().flat_map(|file| fs::read(file.unwrap().path()).unwrap());
    let files = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert_eq!((files.contains("PRIVATE"), files.contains("public-18")), (false, true));

    let refund = |order| json!({"order_id": order, "amount": 30});
    assert_eq!(brief(&server.decide("c1", "3", "refund", refund("PRIVATE-17")).await), "refuse look-first");
    assert_eq!(brief(&server.decide("c2", "3", "refund", refund("public-18")).await), "allow");
    assert_eq!(project.run(&["verify", "--json"]).json()["erased_streams"], 1);
    let replayed = project.run(&["replay", "--json"]).json();
    assert_eq!(
        (&replayed["decisions"], &replayed["unverifiable"], &replayed["differences"]),
        (&json!(6), &json!(2), &json!([]))
    );
    assert_eq!(project.run(&["explain", &format!("{stream}#3"), "--json"]).json()["arguments"], json!(null));
}

#[tokio::test]
async fn an_export_moves_the_ledger_with_its_facts_and_limits() {
    let project = signed().await;
    assert_eq!(project.run(&["export", "ledger.jsonl"]).status, 0);
    assert!(project.run(&["export", "ledger.jsonl"]).err.contains("already exists"));
    assert_eq!(project.run(&["import", "ledger.jsonl", "--ledger", "moved.db", "--json"]).json()["events"], 7);
    let server = project.serve(&["--ledger", "moved.db"]);
    let verdict = server.decide("c2", "3", "refund", json!({"order_id": "public-18", "amount": 60})).await;
    assert_eq!(brief(&verdict), "refuse order-total");
}

#[tokio::test]
async fn retention_spares_the_young_and_the_operators_acts() {
    let project = signed().await;
    let due =
        |options: &[&str]| project.run(&[&["retention", "--json"], options].concat()).json()["conversations"].clone();
    assert_eq!(project.run(&["retention"]).status, 2);
    assert_eq!(due(&["--keep-content", "30d"]), 0);
    assert_eq!(due(&["--keep-events", "0s", "--dry-run"]), 2);
    assert_eq!(due(&["--keep-events", "0s"]), 2);
    assert_eq!(project.run(&["verify", "--json"]).json()["pruned_streams"], 2);
    assert_eq!(project.run(&["replay"]).status, 0);
    assert_eq!(project.run(&["compact", "--json"]).json()["unsigned_events"], 2);
}

#[tokio::test]
async fn a_conversation_that_outlives_its_record_does_not_start_afresh() {
    let rules = r#"
tool read, send () -> json : +
fact tainted: bool = false
on-allow read () = tainted := true
value clean on send () = not tainted else refuse "Not after reading."
"#;
    for removal in ["--keep-content", "--keep-events"] {
        let project = Project::new(rules);
        let server = project.serve(&[]);
        server.decide("c", "1", "read", json!({})).await;
        assert_eq!(project.run(&["retention", removal, "0s", "--json"]).json()["conversations"], 1);
        let verdict = server.decide("c", "2", "send", json!({})).await;
        assert!(verdict["unmet"][0]["message"].as_str().is_some_and(|why| why.contains("erased")), "{verdict}");
        assert_eq!(project.run(&["replay"]).status, 0);
    }
}
