//! A rule that reads history, after few and after many earlier calls.

use crate::timing::side_by_side;
use anyhow::{Result, ensure};
use kernel::{Call, Conversation, Memory, Mode, Outcome, Rules, Thread};

const RULES: &str = r#"
type Order = { id: str, total: dec }
tool look (id: str) -> Order : 0
tool refund (id: str, amount: dec) -> json : -
fact orders: map[str, Order] = {}
on-result look (result: Order) = orders[result.id] := result
value seen on refund (id: str, amount: dec) = has(orders, id) and amount <= orders[id].total else refuse "look first"
limit daily on * () = spend 1 upto 1000000 per 1d else hold "too many"
"#;

/// A whole decision, with its charge and its record, that is not kept, so that the history stays as long as it was.
fn after(calls: usize, rules: &Rules) -> Result<impl FnMut() -> Result<()>> {
    let (mut memory, conversation, mut thread) =
        (Memory::default(), Conversation::new("bench", "1"), Thread::default());
    for n in 0..calls {
        memory.run(rules, &conversation, &mut thread, n as i64, |step| {
            step.propose(&[Call::new("1", "look", format!(r#"{{"id": "order-{n}"}}"#)).into()], Mode::Enforce)?;
            step.result("1", Outcome::Ok, &format!(r#"{{"id": "order-{n}", "total": 50}}"#))
        })?;
    }
    let turn = [Call::new("2", "refund", r#"{"id": "order-7", "amount": 20}"#).into()];
    Ok(move || {
        let (turn, _) =
            memory.try_out(rules, &conversation, &thread, calls as i64, |step| step.propose(&turn, Mode::Enforce))?;
        ensure!(turn.released, "wrong verdict");
        Ok(())
    })
}

pub fn run() -> Result<()> {
    let rules = Rules::new(crate::compile(RULES)?);
    for calls in [100, 10_000] {
        let (many, few) = side_by_side(after(calls, &rules)?, after(10, &rules)?)?;
        println!(
            "| History rule after {calls} calls | {many:.2} µs | after 10 calls {few:.2} µs | {:.2}x the time |",
            many / few
        );
    }
    Ok(())
}
