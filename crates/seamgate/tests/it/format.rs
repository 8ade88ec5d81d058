//! The ledger that `format-1/make.py` made with the first release, which every later one must read alike.

use crate::support::{Project, repository};
use serde_json::json;

#[test]
fn a_ledger_of_format_1_opens_verifies_and_replays() {
    let project = Project::new("");
    let kept = |name: &str| std::fs::read(repository("crates/seamgate/tests/format-1").join(name)).unwrap();
    project.write(".seamgate/ledger.db", kept("ledger.db"));
    project.write("checkpoints.jsonl", kept("checkpoints.jsonl"));

    let ran = project.run(&["verify", "--checkpoints", "checkpoints.jsonl", "--json"]);
    let (verified, replayed) = (ran.json(), project.run(&["replay", "--json"]).json());
    assert!(ran.status == 0 && verified["unsigned_events"] == 0, "{verified:#}");
    // The one decision that cannot be recomputed is that of the erased conversation.
    assert_eq!((&replayed["differences"], &replayed["unverifiable"]), (&json!([]), &json!(1)));
    assert!(replayed["events"] == verified["events"] && replayed["decisions"].as_u64() > Some(30), "{replayed:#}");
}
