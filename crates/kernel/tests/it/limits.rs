use crate::support::World;
use kernel::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn capped(window: &str) -> World {
    World::new(&format!(
        r#"
tool pay (amount: dec, to: str?) -> json : - atomic
tool wire (amount: dec, to: str?) -> json : -
value not-13 on - (amount: dec) = amount != 13 else refuse "unlucky"
limit cap on - (amount: dec, to: str?) = spend amount upto 500 by to ?? "" per {window} else refuse "over"
"#
    ))
}

fn amount(amount: impl std::fmt::Display) -> String {
    format!(r#"{{"amount": {amount}}}"#)
}

#[test]
fn a_budget_counts_the_current_call_and_no_refused_one() {
    let mut world = capped("1d");
    assert_eq!(world.call("pay", &amount(900)), "refuse limit:cap");
    assert_eq!(world.call("pay", &amount(20)), "allow");
    assert_eq!(world.turn(&[("pay", &amount(300)), ("pay", &amount(300))]), ["allow", "refuse limit:cap"]);
    assert_eq!(world.call("pay", &amount(480)), "allow");
    assert_eq!(world.call("pay", &amount("0.000000001")), "refuse limit:cap");
    assert_eq!(world.call("pay", r#"{"amount": 500, "to": "another key"}"#), "allow");
}

#[test]
fn limits_are_tried_only_if_no_value_refuses_and_a_negative_amount_faults() {
    let mut world = capped("ever");
    world.call("pay", &amount(500));
    assert_eq!(world.call("pay", &amount(13)), "refuse value:not-13");
    assert_eq!(world.call("pay", &amount(-1)), "refuse fault:cap");
}

#[test]
fn only_a_conversation_window_starts_again_in_another_conversation() {
    for (window, verdict) in [("conversation", "allow"), ("ever", "refuse limit:cap"), ("1h", "refuse limit:cap")] {
        let mut world = capped(window);
        world.call("pay", &amount(500));
        world.conversation = "b";
        assert_eq!(world.call("pay", &amount(1)), verdict);
    }
}

#[test]
fn only_the_failure_of_an_atomic_tool_is_refunded() {
    for window in ["conversation", "ever", "1h"] {
        for (tool, outcome, verdict) in [
            ("pay", Outcome::Failed, "allow"),
            ("pay", Outcome::Unknown, "refuse limit:cap"),
            ("wire", Outcome::Failed, "refuse limit:cap"),
        ] {
            let mut world = capped(window);
            world.call(tool, &amount(500));
            world.result(tool, outcome, "");
            assert_eq!(world.call("pay", &amount(500)), verdict, "{window} {tool} {outcome:?}");
        }
    }
}

#[test]
fn a_call_that_ran_anyway_is_charged_whatever_its_verdict() {
    for mode in [Mode::Recorded, Mode::Observe] {
        let mut world = capped("ever");
        assert!(world.turn_in(mode, &[("pay", &amount(13))]).released);
        assert_eq!(world.call("pay", &amount(488)), "refuse limit:cap");
    }
}

#[test]
fn charges_that_left_the_window_leave_no_rows_behind() {
    let mut world = capped("1s");
    for _ in 0..2000 {
        world.now += 10;
        assert_eq!(world.call("pay", &amount(1)), "allow");
    }
    assert!(world.shared_rows() <= 6, "{} rows", world.shared_rows());
}

#[test]
fn model_limits_are_tried_before_a_request_and_charged_from_its_usage() {
    let mut world = World::new(
        r#"
limit tokens on model (tokens: int) = spend tokens upto 1000 per 1h else refuse "tokens"
limit requests on model (tokens: int) = spend 1 upto 2 per 1m else refuse "requests"
"#,
    );
    let admit = |world: &mut World| world.step(|step| step.admit_model(Mode::Enforce)).map(|verdict| verdict.reasons());
    let usage = Usage { model: "m".into(), input: 400, output: 100 };
    assert_eq!((admit(&mut world), admit(&mut world)), (None, None));
    assert_eq!(admit(&mut world).unwrap(), "requests.");
    world.step(|step| step.charge_usage(usage.clone()));
    world.now += 60_000;
    assert_eq!(admit(&mut world), None);
    world.step(|step| step.charge_usage(usage.clone()));
    assert_eq!(admit(&mut world).unwrap(), "tokens.");
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_sliding_window_agrees_with_summing_every_charge(
        steps in prop::collection::vec((0..25_i64, 1..13_i64, prop::option::weighted(0.3, 1..90_usize)), 100..300)
    ) {
        let mut world = capped("1s");
        // So many failures of one call would rightly be stopped as a loop.
        world.step(|step| step.set_governed(false));
        let mut charges: Vec<(Millis, i64)> = Vec::new();
        for (wait, cost, fail_back) in steps {
            world.now += wait;
            let spent: i64 = charges.iter().filter(|(at, _)| at + 1000 > world.now).map(|(_, cost)| cost).sum();
            let call = Call::new(charges.len().to_string(), "pay", amount(cost));
            let released = world.step(|step| step.propose(&[call.into()], Mode::Enforce)).released;
            prop_assert_eq!(released, spent + cost <= 500);
            charges.push((world.now, if released { cost } else { 0 }));
            if let Some(failed) = fail_back.and_then(|back| charges.len().checked_sub(back)) {
                world.result(&failed.to_string(), Outcome::Failed, "");
                charges[failed].1 = 0;
            }
        }
    }
}
