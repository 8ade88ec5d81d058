//! Several processes on one ledger, each with a cache of its own.

use kernel::{Call, Conversation, Mode, Rules};
use ledger::Ledger;
use runtime::Runtime;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

const RULES: &str = r#"
tool pay () -> json : -
limit few on pay () = spend 1 upto 100 per 1m else refuse "Wait."
"#;

#[tokio::test]
async fn a_cached_row_that_points_at_one_since_deleted_is_read_again() {
    let (ledger, now) = (Ledger::in_memory().unwrap(), Arc::new(AtomicI64::new(1)));
    let [idle, busy] = [(); 2].map(|()| {
        let (program, now) = (sprout::compile("rules.sprout", RULES, &mut |_, _| Err(String::new())), now.clone());
        Runtime::with_clock(ledger.clone(), Rules::new(program.unwrap()), Arc::new(move || now.load(Ordering::Relaxed)))
    });
    let pay = async |node: &Runtime, conversation: &str, calls: usize| {
        let turn = Vec::from_iter((0..calls).map(|id| Call::new(id.to_string(), "pay", "{}").into()));
        let conversation = Conversation::new("app", conversation);
        node.transact(&conversation, |step| step.propose(&turn, Mode::Enforce)).await.unwrap().released
    };
    assert!(pay(&busy, "a", 70).await && pay(&idle, "b", 1).await);
    now.store(120_000, Ordering::Relaxed);
    assert!(pay(&busy, "a", 1).await);
    assert!(pay(&idle, "b", 99).await && !pay(&idle, "b", 1).await);
}
