//! Steps that need many rows which their process has not loaded.

use kernel::{Call, Conversation, Halt, Mode, Outcome, Proposal, Rules, Step};
use ledger::Ledger;
use runtime::Runtime;
use serde_json::json;
use std::sync::Arc;

const RULES: &str = r#"
tool search () -> list[str] : 0
tool read () -> str : 0
tool order (ids: list[str]) -> json : +
tool send (to: str) -> json : +
tool pay (to: int) -> json : -
tool ping () -> json : 0
fact items: map[str, bool] = {}
on-result search (result: list[str]) = for id: str in result ( items[id] := true )
value found on order (ids: list[str]) = all(id: str in ids, has(items, id)) else refuse "Search first."
value named on send (to: str) = origin(to) != "tool" else refuse "A file named it."
limit once on pay (to: int) = spend 1 upto 1 by to per ever else refuse "Paid."
limit rate on ping () = spend 1 upto 3000 per 1m else refuse "Wait."
"#;

/// A process with nothing cached.
struct Node(Runtime);

impl Node {
    fn new(ledger: &Ledger, now: i64) -> Self {
        let program = sprout::compile("rules.sprout", RULES, &mut |_, _| Err(String::new())).unwrap();
        Self(Runtime::with_clock(ledger.clone(), Rules::new(program), Arc::new(move || now)))
    }

    /// Also gives how many times the step was run.
    async fn step<T>(&self, work: impl Fn(&mut Step<'_>) -> Result<T, Halt>) -> (T, usize) {
        let mut runs = 0;
        let counted = |step: &mut Step<'_>| {
            runs += 1;
            work(step)
        };
        let answer = self.0.transact(&Conversation::new("app", "c"), counted).await.unwrap();
        (answer, runs)
    }

    async fn propose(&self, tool: &str, calls: impl IntoIterator<Item = serde_json::Value>) -> (bool, usize) {
        let call = |(id, arguments): (usize, serde_json::Value)| Call::new(id.to_string(), tool, arguments.to_string());
        let turn: Vec<Proposal> = calls.into_iter().enumerate().map(call).map(Proposal::from).collect();
        self.step(|step| Ok(step.propose(&turn, Mode::Enforce)?.released)).await
    }

    async fn learn(&self, tool: &str, result: &str) {
        assert!(self.propose(tool, [json!({})]).await.0);
        assert_eq!(self.step(|step| step.result("0", Outcome::Ok, result)).await.0, Some(Outcome::Ok));
    }
}

#[tokio::test]
async fn a_rule_that_reads_many_stored_facts_is_run_a_few_times() {
    let (ledger, mut ids) = (Ledger::in_memory().unwrap(), Vec::from_iter((0..1000).map(|n| format!("item/{n}"))));
    Node::new(&ledger, 1).learn("search", &json!(ids).to_string()).await;
    assert!(matches!(Node::new(&ledger, 1).propose("order", [json!({"ids": ids})]).await, (true, ..20)));
    ids.push("item/unknown".into());
    assert!(matches!(Node::new(&ledger, 1).propose("order", [json!({"ids": ids})]).await, (false, ..20)));
}

#[tokio::test]
async fn a_turn_that_opens_many_budgets_is_run_once_and_lists_each_once() {
    let (ledger, calls) = (Ledger::in_memory().unwrap(), |to: std::ops::Range<i64>| to.map(|to| json!({"to": to})));
    assert_eq!(Node::new(&ledger, 1).propose("pay", calls(0..300)).await, (true, 1));
    let events = ledger.events("app/c", ..).await.unwrap();
    assert_eq!(events.iter().map(|event| event.data.matches("spent/once/").count()).sum::<usize>(), 300);
    assert!(matches!(Node::new(&ledger, 1).propose("pay", calls(299..600)).await, (false, ..6)));
    assert!(matches!(Node::new(&ledger, 1).propose("pay", calls(300..600)).await, (true, ..6)));
}

#[tokio::test]
async fn a_long_window_of_charges_expires_in_a_few_runs() {
    let ledger = Ledger::in_memory().unwrap();
    let busy = Node::new(&ledger, 1);
    for _ in 0..3 {
        assert!(busy.propose("ping", vec![json!({}); 1000]).await.0);
    }
    assert!(!Node::new(&ledger, 2).propose("ping", [json!({})]).await.0);
    assert!(matches!(Node::new(&ledger, 120_000).propose("ping", [json!({})]).await, (true, ..20)));
}

#[tokio::test]
async fn a_long_conversation_stays_cached_and_still_knows_its_start() {
    let ledger = Ledger::in_memory().unwrap();
    let node = Node::new(&ledger, 1);
    node.learn("search", r#"["first"]"#).await;
    for file in 0..25 {
        node.learn("read", &format!("name-{file} {}", " ".repeat(100_000))).await;
    }
    assert!(node.propose("order", [json!({"ids": ["first"]})]).await.0);
    for file in [0, 12, 24] {
        assert!(!node.propose("send", [json!({"to": format!("name-{file}")})]).await.0);
    }
    assert!(node.propose("send", [json!({"to": "someone"})]).await.0);
    assert_eq!(node.propose("send", [json!({"to": "another"})]).await, (true, 1));
}
