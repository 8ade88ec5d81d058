//! What `report` and `diverge` estimate, held to cases whose answers are known.

use kernel::{Call, Conversation, Mode, Rules, Usage};
use ledger::Ledger;
use runtime::Runtime;
use runtime::evidence::{Influence, MarkKind, Report, Selection, report};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

const DAY: i64 = 86_400_000;
const DAYS: i64 = 30;
const CONVERSATIONS: i64 = 150;
const CALLS: usize = 6;

/// A month of traffic. A call passes with the chance that `chance` gives for the day, and each conversation is
/// better or worse than that by a fifth, so that its calls are correlated.
async fn month(seed: u8, chance: impl Fn(f64) -> f64) -> Ledger {
    let mut random = blake3::Hasher::new().update(&[seed]).finalize_xof();
    let mut uniform = || {
        let mut bytes = [0; 2];
        random.fill(&mut bytes);
        f64::from(u16::from_le_bytes(bytes)) / 65_536.0
    };
    let program =
        sprout::compile("rules.sprout", "tool good (..) -> json : 0", &mut |_, _| Err(String::new())).unwrap();
    let now = Arc::new(AtomicI64::new(0));
    let clock = Arc::new({
        let now = now.clone();
        move || now.load(Ordering::Relaxed)
    });
    let runtime = Runtime::with_clock(Ledger::in_memory().unwrap(), Rules::new(program), clock);
    for number in 0..CONVERSATIONS {
        let at = number * DAYS * DAY / CONVERSATIONS;
        now.store(20_000 * DAY + at, Ordering::Relaxed);
        let chance = chance(at as f64 / DAY as f64) + if uniform() < 0.5 { 0.2 } else { -0.2 };
        let calls = [(); CALLS].map(|()| Call::new("", if uniform() < chance { "good" } else { "bad" }, "{}").into());
        let usage = Usage { model: if at < 20 * DAY { "old" } else { "new" }.into(), input: 10, output: 1 };
        let answer = |step: &mut kernel::Step<'_>| {
            step.charge_usage(usage.clone()).and_then(|()| step.propose(&calls, Mode::Enforce))
        };
        runtime.transact(&Conversation::new("app", &number.to_string()), answer).await.unwrap();
    }
    runtime.ledger().clone()
}

async fn reported(ledger: &Ledger, since: Option<i64>) -> Report {
    report(ledger, &Selection { caller: None, since }, |_, _| {}).await.unwrap()
}

/// The intervals are 95%, so of 40 months a few may miss. Were calls taken as independent, about seven would.
#[tokio::test]
async fn a_planted_drift_is_recovered_and_pure_noise_shows_none() {
    let (mut found, mut covered, mut alarms) = (0, 0, 0);
    for seed in 0..20 {
        let drifting = reported(&month(seed, |day| 0.8 - 0.015 * day).await, None).await.reliability.unwrap();
        let steady = reported(&month(100 + seed, |_| 0.7).await, None).await.reliability.unwrap();
        found += usize::from(drifting.drifting);
        covered += usize::from((drifting.drift.low..drifting.drift.high).contains(&-0.015));
        covered += usize::from((steady.noise.low..steady.noise.high).contains(&f64::sqrt(0.7 * 0.3)));
        alarms += usize::from(steady.drifting);
    }
    assert!(found == 20 && covered >= 37 && alarms <= 1, "{found} {covered} {alarms}");
}

#[tokio::test]
async fn a_change_of_model_is_marked_with_the_step_that_it_made() {
    let ledger = month(0, |day| if day < 20.0 { 0.8 } else { 0.4 }).await;
    let all = reported(&ledger, None).await;
    let [old, new] = &all.marks[..] else { panic!("{:?}", all.marks) };
    assert_eq!((new.kind, new.name.as_str(), new.at), (MarkKind::Model, "new", 20_020 * DAY));
    assert!(old.after.reliability().unwrap().low > 0.7 && new.after.reliability().unwrap().high < 0.5);
    assert_eq!((all.step_ms, all.points.len(), all.total.input_tokens), (DAY / 2, 60, 1500));
    assert_eq!(reported(&ledger, Some(new.at)).await.total.calls, 300);
}

#[test]
fn gates_that_refuse_three_of_four_choices_narrow_them_by_1_19_bits() {
    let gated = Influence::of((0..32).map(|sample| (sample % 4, sample % 4 == 0)));
    assert_eq!(
        [gated.raw_bits, gated.gap_bits, gated.divergence_bits, gated.changed].map(|figure| (figure * 100.0).round()),
        [200.0, 119.0, 75.0, 75.0]
    );
    let open = Influence::of((0..32).map(|sample| (sample % 4, true)));
    assert_eq!((open.gap_bits, open.divergence_bits, open.changed), (0.0, 0.0, 0.0));
}
