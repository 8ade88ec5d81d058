mod calls;
pub(crate) mod client;
mod http;
pub(crate) mod mock;
mod pins;
mod plans;
mod servers;

use crate::support::Project;
use serde_json::Value;

/// The mock's second page of tools, `wipe`, is not declared.
const RULES: &str = r#"
tool look, stall (..) -> str : 0
tool confirm (..) -> str : +
tool pay, charge (amount: dec) -> str : -

value no-fortunes on pay (amount: dec) = amount < 1000 else refuse "That is too much."
value approved on pay, charge (amount: dec) = amount < 100 else hold "Large payments need approval."
limit one-confirmation on confirm () = spend 1 upto 1 per conversation else refuse "Once is enough."
"#;

fn approve(project: &Project, verdict: &Value) {
    let ran = project.run(&["approvals", "approve", verdict["ticket"].as_str().unwrap()]);
    assert_eq!(ran.status, 0, "{}", ran.err);
}

fn unknown_effects(project: &Project) -> Vec<String> {
    let listed = project.run(&["effects", "list", "--json"]).json();
    listed["unknown"].as_array().unwrap().iter().map(|effect| effect["tool"].as_str().unwrap().to_owned()).collect()
}

async fn count_events(project: &Project, kind: &str) -> usize {
    let ledger = ledger::Ledger::open_existing(project.path(".seamgate/ledger.db").to_str().unwrap()).await.unwrap();
    ledger.scan(&ledger::Scan { kinds: vec![kind.into()], ..Default::default() }).await.unwrap().events.len()
}
