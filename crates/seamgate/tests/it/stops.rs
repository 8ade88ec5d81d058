use crate::overseeing::{cancel, hold, shop};
use crate::support::{Project, Server, brief};
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Which of `a read`, `a write` and `b read` are stopped.
async fn stopped(server: &Server) -> [bool; 3] {
    static IDS: AtomicUsize = AtomicUsize::new(0);
    let is_stopped = async |conversation, tool| {
        let id = IDS.fetch_add(1, Ordering::Relaxed).to_string();
        server.decide(conversation, &id, tool, json!({})).await["unmet"][0]["gate"] == "stop"
    };
    [is_stopped("a", "read").await, is_stopped("a", "write").await, is_stopped("b", "read").await]
}

#[tokio::test]
async fn each_kind_of_stop_binds_the_next_decision_and_no_other() {
    let project = Project::new("tool * (..) -> json : -");
    let server = project.serve(&[]);
    for (flags, expected) in [
        (&[][..], [true, true, true]),
        (&["--conversation", "a"], [true, true, false]),
        (&["--conversation", "agent/b"], [false, false, true]),
        (&["--caller", "agent"], [true, true, true]),
        (&["--caller", "another"], [false, false, false]),
        (&["--tool", "write"], [false, true, false]),
    ] {
        assert_eq!(project.run(&[&["stop", "--json"], flags].concat()).json()["changed"], true);
        assert_eq!(stopped(&server).await, expected, "{flags:?}");
        assert_eq!(project.run(&[&["resume", "--json"], flags].concat()).json(), json!({"changed": true, "stops": []}));
        assert_eq!(stopped(&server).await, [false; 3], "{flags:?}");
    }
}

#[tokio::test]
async fn stops_outlive_a_kill_and_are_lifted_one_by_one() {
    let project = Project::new("tool * (..) -> json : -");
    let server = project.serve(&[]);
    server.act("stop", json!({"tool": "write", "reason": "Incident 7"})).await;
    server.act("stop", json!({})).await;
    drop(server);

    let server = project.serve(&[]);
    assert_eq!(stopped(&server).await, [true; 3]);
    let resumed = project.run(&["resume"]).out;
    assert!(resumed.contains("1 stop in force") && resumed.contains("Incident 7"), "{resumed}");
    assert_eq!(stopped(&server).await, [false, true, false]);
    assert!(!server.decide("a", "told", "write", json!({})).await.to_string().contains("Incident 7"));
    assert_eq!(project.run(&["stop", "--list", "--json"]).json()["stops"], server.read("stops").await["stops"]);
}

#[tokio::test]
async fn a_stop_beats_an_approval_without_spending_it() {
    let server = shop().serve(&[]);
    let ticket = hold(&server, "c").await;
    server.act(&format!("approvals/{ticket}/approve"), json!({})).await;
    server.act("stop", json!({})).await;
    assert_eq!(brief(&cancel(&server, "c", "1", 900).await), "refuse stop");
    server.act("resume", json!({})).await;
    assert_eq!(brief(&cancel(&server, "c", "2", 900).await), "allow");
}

#[tokio::test]
async fn an_unclear_target_stops_and_resumes_nothing() {
    let project = shop();
    let server = project.serve(&[]);
    for body in [json!({"tol": "cancel"}), json!({"tool": " "}), json!({"tool": "cancel", "caller": "agent"})] {
        assert_eq!(server.act("stop", body.clone()).await.0, 400, "{body}");
    }
    assert_eq!(project.run(&["stop", "--tool", "cancel", "--caller", "agent"]).status, 2);
    assert_eq!(server.read("stops").await["stops"], json!([]));
    server.act("stop", json!({})).await;
    assert_eq!(server.act("resume", json!({"tol": "cancel"})).await.0, 400);
    assert_eq!(server.read("stops").await["stops"][0]["target"], json!({"kind": "everything"}));
}

#[tokio::test]
async fn a_stop_on_a_name_that_was_never_seen_says_so() {
    let project = shop();
    hold(&project.serve(&[]), "c").await;
    for (flag, name) in
        [("--conversation", "c"), ("--conversation", "agent/c"), ("--caller", "agent"), ("--tool", "cancel")]
    {
        let doubts = |name: &str| project.run(&["stop", flag, name]).out.contains("check its spelling");
        assert_eq!((doubts(name), doubts(&format!("{name}x"))), (false, true), "{flag}");
    }
}
