//! One cycle, with its process killed on each side of every commit in turn.

use super::rig::{AGENT, Rig, brief, commit, compile, outcome};
use super::world::at_once;
use futures_util::future::{Either, pending, select};
use runtime::agent::{Left, Stay, named};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::sync::Notify;

const PROGRAM: &str = r#"
tool charge (what: str) -> json : - undo refund
tool refund (what: str) -> json : +
tool level (what: str) -> json : + idempotent
verb #NAME () -> str : 0 = "old"
count: str = (cap-store-get "count") ?? ""
( cap-charge "a" ; cap-level "b" ; cap-store-put "count" "{count}x" ; cap-charge "c" ; ! )
written: code = cap-ask "Rename it."
must(enact(written))
checkpoint
( cap-charge (#NAME) ; ! )
( restore ; ! )
defer( cap-charge "deferred" ; ! )
cap-store-get "count"
"#;
const EFFECTS: [&str; 6] = ["charge a", "level b", "charge c", "charge new", "refund new", "charge deferred"];

/// Gives how the cycle ended in the next process, or `None` if it ended before that point.
fn kill_at(rig: &Rig, point: usize) -> Option<Result<Value, String>> {
    rig.model_says(&[r#"verb #NAME () -> str : 0 = "new""#; 2]);
    let (ledger, passed, killed) = (rig.ledger.clone(), Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let kill = killed.clone();
    let host = rig.process(
        "seat",
        rig.ledger.intercepted(move |transaction| {
            let survives = || passed.fetch_add(1, SeqCst) < point;
            let outcome = survives().then(|| commit(&ledger, transaction)).filter(|_| survives());
            if outcome.is_none() {
                kill.notify_one();
            }
            Box::pin(async move { if let Some(outcome) = outcome { outcome } else { pending().await } })
        }),
    );
    let agent = named(AGENT);
    let (cycle, killed) = (pin!(host.cycle(&agent, "null", Stay::UntilItEnds)), pin!(killed.notified()));
    if let Either::Left((left, _)) = rig.world.run(select(cycle, killed), Vec::new()) {
        assert!(matches!(left, Ok(Left::Ended(_))));
        return None;
    }
    let ended = at_once(rig.runtime().agent_state(&agent)).unwrap().and_then(|state| state.cycle.ended.clone());
    Some(ended.map_or_else(|| rig.cycle(), outcome))
}

#[test]
fn a_kill_at_any_step_fires_no_effect_twice_and_loses_none_silently() {
    let (program, mut in_doubt, mut points) = (compile(PROGRAM), BTreeSet::new(), 0);
    for point in 0.. {
        let rig = Rig::seeded(program.clone(), 0);
        let Some(ended) = kill_at(&rig, point) else { break };
        let mut fired = rig.tools.fired.lock().clone();
        fired.dedup_by(|(_, again), (_, first)| again.call.tool == "level" && again.key == first.key);
        let fired: Vec<String> = fired.iter().map(|(_, firing)| brief(firing)).collect();
        assert_eq!(fired, EFFECTS[..fired.len().min(EFFECTS.len())], "killed at {point}");
        match &at_once(rig.runtime().unsettled_effects(None, 9)).unwrap()[..] {
            [] => assert_eq!((ended, fired.len()), (Ok(json!("x")), EFFECTS.len()), "killed at {point}"),
            [unknown] => {
                assert_eq!(ended, Err("unknown".to_owned()), "killed at {point}");
                in_doubt.insert(format!("{} {}", unknown.tool, unknown.arguments));
            }
            several => panic!("killed at {point}: {several:?}"),
        }
        rig.assert_replays();
        points += 1;
    }
    assert!(points > 25 && in_doubt.len() == 5, "{points} points, {in_doubt:?}");
}
