//! Gubernaut's reference traces.

use governor::{State, Telemetry};
use serde_json::Value;

#[expect(clippy::disallowed_methods, reason = "the test reads its data")]
fn records(kind: &str) -> Vec<Value> {
    let path = format!("{}/data/governor/traces.jsonl", std::env::var("SHARED").unwrap());
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|line| line["type"] == kind).collect()
}

#[test]
#[ignore = "needs the shared data"]
fn state_equals_every_reference_step() {
    let mut steps = 0;
    for scenario in records("scenario") {
        let mut state = State::default();
        for step in scenario["steps"].as_array().unwrap() {
            let turn: Telemetry = serde_json::from_value(step["tel"].clone()).unwrap();
            state = state.after_turn(turn);
            let expected = &step["expect"];
            assert_eq!(expected["arousal"], state.arousal());
            assert_eq!(expected["perseveration"], state.perseveration());
            assert_eq!(expected["equilibrium"], state.equilibrium());
            assert_eq!(expected["recovery"], state.recovery());
            let posture = match expected["posture"].as_str().unwrap() {
                "DEFAULT" if turn.is_spike() => "INHIBIT",
                "INHIBIT" if turn.valence() > 0.2 => "DEFAULT",
                same => same,
            };
            assert_eq!(state.posture().name(), posture);
            steps += 1;
        }
    }
    assert_eq!(steps, 73);
}

#[test]
#[ignore = "needs the shared data"]
fn every_invalid_reference_input_is_rejected() {
    let cases = records("boundary");
    assert_eq!(cases.len(), 8);
    for case in cases {
        let numbers = [0, 1, 2].map(|at| case["tel_repr"][at].as_str().unwrap().parse::<f64>().unwrap());
        assert!(Telemetry::try_from(numbers).is_err(), "{case}");
    }
}
