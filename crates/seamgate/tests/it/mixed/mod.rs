//! Every door on one ledger at once. `SEAMGATE_TEST_DECISIONS` makes the run longer.

mod doors;

use crate::support::{Project, eventually};
use doors::Doors;
use futures_util::future::{join, join_all};
use serde_json::{Value, json};
use std::cell::Cell;

pub(crate) const RULES: &str = include_str!("rules.sprout");

/// Gives replay's report.
pub(crate) async fn mix(project: &Project) -> Value {
    let wanted = std::env::var("SEAMGATE_TEST_DECISIONS").map_or(600, |number| number.parse().unwrap());
    let (doors, visits, decided) = (Doors::open(project).await, Cell::new(0), Cell::new(0));
    let (doors, operated) = (&doors, Cell::new(false));
    let work = async |worker: usize| {
        while decided.get() < wanted || !operated.get() {
            let visit = visits.replace(visits.get() + 1);
            let decisions = match worker {
                0..3 => doors.gateway(visit).await,
                3 => doors.program(visit).await,
                4 => doors.mcp().await,
                5 => doors.hook(visit).await,
                _ => doors.http(visit).await,
            };
            decided.update(|decided| decided + decisions);
        }
    };
    let under_load_for = async |decisions: usize| {
        let enough = decided.get() + decisions;
        while decided.get() < enough {
            let before = decided.get();
            eventually("more decisions", async || decided.get() > before).await;
        }
    };
    let operate = async {
        under_load_for(wanted / 4).await;
        doors.operate("stop", json!({"tool": "refund"})).await;
        under_load_for(wanted / 20).await;
        doors.operate("resume", json!({"tool": "refund"})).await;
        doors.redeploy();
        eventually("the deployment", async || doors.rules_in_force().await.contains("known[")).await;
        under_load_for(wanted / 4).await;
        operated.set(true);
    };
    join(join_all((0..12).map(work)), operate).await;

    let replayed = project.assert_replays();
    assert!(replayed["decisions"].as_u64().unwrap() >= wanted as u64, "{replayed}");
    for (file, least) in [("rules.sprout", wanted / 4), ("program.sprout", 12)] {
        let same = project.run(&["backtest", file, "--json"]).json();
        assert!(same["changed"] == 0 && same["decisions"].as_u64().unwrap() >= least as u64, "{same:#}");
    }
    replayed
}

#[tokio::test]
async fn decisions_from_every_door_replay_and_backtest_without_a_difference() {
    println!("{}", mix(&Project::new(RULES)).await);
}
