use governor::{Directive, Posture, State, Telemetry};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INSULT: [f64; 3] = [0.9, -1.0, 0.0];
const APOLOGY: [f64; 3] = [0.6, 0.8, 0.0];
const NEUTRAL: [f64; 3] = [0.0, 0.0, 0.0];

fn states(turns: &[[f64; 3]]) -> Vec<State> {
    let step = |state: &mut State, turn: &[f64; 3]| {
        *state = state.after_turn(Telemetry::try_from(*turn).unwrap());
        Some(*state)
    };
    turns.iter().scan(State::default(), step).collect()
}

#[test]
fn arousal_rises_with_insults_and_falls_faster_after_an_apology() {
    let states = states(&[INSULT, INSULT, INSULT, APOLOGY, NEUTRAL, NEUTRAL]);
    let expected = [(0.495, 0), (0.8514, 0), (1.0, 0), (0.72, 3), (0.324, 2), (0.1458, 1)];
    for (state, (arousal, recovery)) in states.iter().zip(expected) {
        assert!((state.arousal() - arousal).abs() < 1e-12, "{state:?}");
        assert_eq!(state.recovery(), recovery);
    }
}

#[test]
fn a_fresh_start_lasts_three_turns() {
    let states = states(&[INSULT, APOLOGY, NEUTRAL, NEUTRAL, NEUTRAL]);
    let directives: Vec<_> = states.iter().map(|state| state.directive()).collect();
    let fresh = Some(Directive::FreshStart);
    assert_eq!(directives, [Some(Directive::Calm), fresh, fresh, fresh, None]);
}

#[test]
fn a_spike_inhibits_before_arousal_has_built_up() {
    assert_eq!(states(&[[0.62, -0.1, 0.0]])[0].posture(), Posture::Inhibit);
    assert_eq!(states(&[[0.61, -0.1, 0.0]])[0].posture(), Posture::Default);
}

#[test]
fn sustained_needling_inhibits_without_any_spike() {
    let states = states(&[[0.55, -0.45, 0.0]; 4]);
    assert_eq!((states[2].posture(), states[3].posture()), (Posture::Default, Posture::Inhibit));
}

#[test]
fn the_agents_own_steps_do_not_calm_the_user() {
    let insulted = states(&[INSULT])[0];
    let later = (0..10).fold(insulted, |state, _| state.after_step(Telemetry::default()));
    assert_eq!(later, insulted);
}

#[test]
fn stored_telemetry_is_checked_too() {
    let error = serde_json::from_str::<Telemetry>("[0.5, -1.2, 0]").unwrap_err();
    assert!(error.to_string().starts_with("valence must be between -1 and 1, but is -1.2"));
}

fn turns() -> impl Strategy<Value = Vec<[f64; 3]>> {
    prop::collection::vec([0.0..=1.0, -1.0..=1.0, 0.0..=1.0], 1..40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    /// Neither another conversation run in between nor being stored and loaded leaves a trace.
    #[test]
    fn only_the_three_numbers_decide(ours in turns(), theirs in turns()) {
        let mut state = State::default();
        for (turn, alone) in ours.iter().zip(states(&ours)) {
            states(&theirs);
            let loaded: State = serde_json::from_str(&serde_json::to_string(&state).unwrap()).unwrap();
            state = loaded.after_turn(Telemetry::try_from(*turn).unwrap());
            prop_assert_eq!(state, alone);
        }
    }

    #[test]
    fn states_stay_in_range_and_come_to_rest(mut turns in turns()) {
        turns.extend([NEUTRAL; 7]);
        let states = states(&turns);
        for state in &states {
            for level in [state.arousal(), state.perseveration(), state.equilibrium()] {
                prop_assert!((0.0..=1.0).contains(&level));
            }
        }
        prop_assert_eq!(states.last().unwrap().directive(), None);
    }
}
