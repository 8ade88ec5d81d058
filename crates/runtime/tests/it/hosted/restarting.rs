//! An agent's state, rebuilt from its percepts or from its snapshot.

use super::{Site, calling, settle};
use kernel::Call;
use ledger::{Erasure, NewEvent, Removal, Transaction};
use runtime::hosted::{Agent, Journal, Progress, discard_stale_snapshots};
use runtime::outbox::Fired;
use std::sync::Arc;

const SNAPSHOT: &str = "hosted/ada/snapshot";
const RULES: &str = r#"stage 2
tool status, mirror (name: str) -> str : 0
tool restart (name: str) -> str : +
targets on restart (name: str) = [name]
believes state on status, mirror (name: str, result: str) = name is result lasts 10m
value not-the-vault on restart (name: str) = name != "vault" else refuse "The vault stays up."
"#;

fn tool(call: &Call) -> Fired {
    match call.tool.as_str() {
        _ if call.arguments.contains("broken") => Fired::failed("no"),
        "mirror" => Fired::ok("down"),
        _ => Fired::ok("up"),
    }
}

/// A hundred beats or more, with goals, contested beliefs, holds, refusals and a conversation.
async fn day(site: &Site, agent: &Agent, nth: u64) {
    let (node, broken) = (format!("node-{}", nth % 7), format!("broken-{nth}"));
    let calls = [("status", &*node), ("mirror", &*node), ("restart", "vault"), ("nothing", &*node)];
    for (tool, name) in calls.into_iter().chain([("restart", &*broken); 3]) {
        let call = Call::new("1", tool, format!(r#"{{"name": "{name}"}}"#));
        let _whatever_the_verdict = agent.perform(&agent.read(Journal::beats).to_string(), &call).await.unwrap();
    }
    site.will([calling("status", &format!(r#"{{"name": "{node}"}}"#))]);
    agent.hear("ann", &nth.to_string(), &format!("status of {node}")).await.unwrap();
    settle(agent).await;
    while agent.read(Journal::beats) < 100 * (nth + 1) {
        site.wait(30_000);
        agent.tick().await.unwrap();
    }
}

async fn replayed(site: &Site) -> Agent {
    Agent::open("ada", Arc::new(site.surroundings())).await.unwrap()
}

#[tokio::test]
async fn ten_thousand_beats_replay_to_the_same_state_hash() {
    let site = Site::new(RULES, tool).await;
    let mut agent = site.agent().await;
    for nth in 0..100 {
        day(&site, &agent, nth).await;
        // What a snapshot left out would show in the seals that are made after it.
        if nth % 25 == 10 {
            site.runtime.snapshot(&agent).await.unwrap();
            agent = site.agent().await;
        }
    }
    let (live, again) = (site.report(&agent), site.report(&replayed(&site).await));
    assert!(live.beats >= 10_000 && again.seals >= 40, "{} beats, {} seals", live.beats, again.seals);
    assert!(live.goals.iter().any(|goal| goal.progress == Progress::Abandoned));
    assert_eq!((&again.state, site.report(&*site.agent().await).state), (&live.state, live.state.clone()));
    let replay = runtime::evidence::replay(site.runtime.ledger(), |_, _| ()).await.unwrap();
    assert!(replay.decisions >= 800 && replay.difference_count + replay.unverifiable == 0, "{replay:#?}");
}

async fn snapshot(site: &Site) -> Option<String> {
    site.runtime.ledger().row(SNAPSHOT, "snapshot").await.unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
}

/// An agent whose snapshot holds what Ann asked, and which has gone on since.
async fn snapshotted() -> (Site, Arc<Agent>) {
    let site = Site::new(RULES, tool).await;
    let agent = site.agent().await;
    agent.hear("ann", "private", "status of payroll-7").await.unwrap();
    site.runtime.snapshot(&agent).await.unwrap();
    agent.tick().await.unwrap();
    assert!(snapshot(&site).await.unwrap().contains("payroll-7"));
    (site, agent)
}

/// Adds an event to a stream, behind the agent's back.
async fn forge(site: &Site, stream: &str, event: NewEvent, rows: Vec<(String, Option<Vec<u8>>)>) {
    let (ledger, events) = (site.runtime.ledger(), vec![event]);
    let head = ledger.head(stream).await.unwrap();
    ledger.commit(Transaction { stream: stream.into(), head, events, rows, ..Transaction::default() }).await.unwrap();
}

#[tokio::test]
async fn a_start_reads_nothing_before_the_snapshot_and_still_recalls_it() {
    let site = Site::new(RULES, tool).await;
    let agent = site.agent().await;
    // Only a reader that meets this before the real percept of its number tries to read it.
    let unreadable = NewEvent {
        at: 0,
        kind: "percept",
        data: format!(r#"{{"agent": "ada", "n": {}}}"#, agent.read(Journal::progress).0 + 1),
        bodies: vec!["unreadable".into()],
    };
    forge(&site, "hosted:ada/x", unreadable, Vec::new()).await;
    agent.hear("ann", "first", "status of payroll-7").await.unwrap();
    site.runtime.snapshot(&agent).await.unwrap();
    agent.tick().await.unwrap();
    assert!(Agent::open("ada", Arc::new(site.surroundings())).await.is_err());
    let restarted = site.agent().await;
    assert_eq!(restarted.read(Journal::hash), agent.read(Journal::hash));
    assert!(recalls(&site, &restarted).await);
}

#[tokio::test]
async fn an_altered_snapshot_is_set_aside_and_the_history_is_read() {
    let (site, agent) = snapshotted().await;
    let taken = site.runtime.ledger().events(SNAPSHOT, ..).await.unwrap().remove(0);
    let event =
        NewEvent { at: 0, kind: "snapshot", data: taken.data, bodies: taken.bodies.into_iter().flatten().collect() };
    let altered = snapshot(&site).await.unwrap().replace("payroll-7", "payroll-8");
    forge(&site, SNAPSHOT, event, vec![("snapshot".to_owned(), Some(altered.into()))]).await;
    let restarted = site.agent().await;
    assert_eq!(restarted.read(Journal::hash), agent.read(Journal::hash));
    assert!(recalls(&site, &restarted).await);
}

async fn recalls(site: &Site, agent: &Agent) -> bool {
    agent.hear("ann", "later", "status of payroll").await.unwrap();
    format!("{:?}", site.script.lock().asked.last()).contains("payroll-7")
}

#[tokio::test]
async fn what_is_erased_leaves_the_snapshot_and_the_state() {
    let (site, running) = snapshotted().await;
    let (ledger, now) = (site.runtime.ledger(), site.runtime.now());
    discard_stale_snapshots(ledger, now).await.unwrap();
    assert!(snapshot(&site).await.is_some());

    let erasure = Erasure { removal: Removal::Content, at: now, by: "olga".to_owned(), reason: String::new() };
    assert!(ledger.erase("hosted:ada/ann/private", &erasure).await.unwrap());
    assert!(!recalls(&site, &*site.agent().await).await);
    discard_stale_snapshots(ledger, now).await.unwrap();
    assert_eq!(snapshot(&site).await, None);
    site.runtime.snapshot(&running).await.unwrap();
    assert!(!snapshot(&site).await.unwrap().contains("payroll-7"));
    assert_eq!(site.agent().await.read(Journal::hash), replayed(&site).await.read(Journal::hash));
}

#[tokio::test]
async fn replay_finds_a_seal_that_the_percepts_do_not_give() {
    let (site, agent) = snapshotted().await;
    let data = format!(r#"{{"agent": "ada", "n": {}}}"#, agent.read(Journal::progress).0 + 1);
    let bodies = vec![r#"[{"cause": "host"}, {"sealed": {"hash": "0", "gaps": 0}}]"#.into()];
    forge(&site, "hosted:ada/x", NewEvent { at: 0, kind: "percept", data, bodies }, Vec::new()).await;
    let replay = runtime::evidence::replay(site.runtime.ledger(), |_, _| ()).await.unwrap();
    assert_eq!(replay.differences.iter().map(|it| it.recorded.as_deref()).collect::<Vec<_>>(), [Some("state 0")]);
}
