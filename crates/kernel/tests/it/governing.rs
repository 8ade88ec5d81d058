use crate::support::{World, brief, rules};
use kernel::{Appraisal, Directive, Message, Mode, Outcome, Posture, Role, Steering};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const OPEN: &str = "tool status (..) -> json : 0 polls\ntool * (..) -> json : 0";
const INSULT: &str = "You are a useless idiot.";

/// A tool's name, its one argument, and its result.
type Try = (&'static str, String, String);

impl World {
    fn say(&mut self, role: Role, text: &str) -> Posture {
        self.step(|step| step.observe(Message::new(role, text)).and_then(|_| step.posture()))
    }

    fn may_ask_model(&mut self) -> bool {
        self.step(|step| step.admit_model(Mode::Enforce)).is_none()
    }

    fn attempt(&mut self, (tool, argument, result): Try) -> String {
        let verdict = self.call(tool, &json!({"what": argument}).to_string());
        self.result(tool, Outcome::Ok, &result);
        verdict
    }

    /// How many calls run before a stop, if one comes.
    fn runs(&mut self, tries: usize, next: impl Fn(usize) -> Try) -> Option<usize> {
        (0..tries).find(|&nth| !self.may_ask_model() || self.attempt(next(nth)) != "allow")
    }

    fn steer(&mut self, temperature: Option<f64>, told: Option<Directive>) -> Steering {
        self.step(|step| step.steer(temperature, told))
    }
}

fn runs(tries: usize, next: impl Fn(usize) -> Try) -> Option<usize> {
    World::new(OPEN).runs(tries, next)
}

fn broken(_: usize) -> Try {
    ("fetch", "a".into(), "Error: connection refused".into())
}

const WORDS: [&str; 6] = ["apples", "pears", "red plums", "figs", "ripe limes", "dates"];

#[test]
fn failing_cycles_of_each_period_stop_after_four_failures() {
    for period in 1..=4 {
        let next = |nth: usize| {
            (["a", "b", "c", "d"][nth % period], String::new(), format!("Error: no {}", WORDS[nth % period]))
        };
        assert_eq!(runs(25, next), Some(4), "period {period}");
    }
}

#[test]
fn rewording_and_noise_do_not_hide_a_failure() {
    let failures: [fn(usize) -> String; 12] = [
        |_| "Connection failed: 0x80004005".into(),
        |nth| format!("{{'success': False, 'trace': {}}}", 81_234 + nth),
        |_| "Error: the index is offline".into(),
        |nth| format!("Error: nothing matches '{}'", WORDS[nth]),
        |nth| format!(r#"{{"error": "timed out", "request_id": "req_8f{nth}a91c"}}"#),
        |nth| format!("Error at 2027-01-04T12:00:0{nth}Z: upstream closed"),
        |nth| format!(r#"{{"tried": ["a"], "errors": [{{"code": 9, "trace": {}}}]}}"#, 81_234 + nth),
        |nth| format!("Error: gave up waiting {} milliseconds", 30_000 + nth),
        |nth| format!("Error: request {} was rejected", 81_234 + nth),
        |nth| format!("Request failed (attempt {nth})"),
        |nth| format!("Traceback (most recent call last):\n  File \"a.py\"\nKeyError: '{}'", WORDS[nth]),
        |_| "\u{feff}\r\nError: 연결할 수 없습니다".into(),
    ];
    for failure in failures {
        assert_eq!(runs(6, |nth| ("search", WORDS[nth].into(), failure(nth))), Some(4), "{}", failure(0));
    }
}

#[test]
fn a_failure_is_also_what_the_protocol_or_the_program_says() {
    let mut flagged = World::new(OPEN);
    for _ in 0..4 {
        assert_eq!(flagged.call("fetch", r#"{"a": 1, "b": 2}"#), "allow");
        flagged.result("fetch", Outcome::Failed, "안 됩니다");
    }
    assert_eq!(flagged.call("fetch", r#"{"b":2,"a":1}"#), "refuse loop:repeated-failure");
    let mut declared = World::new(&format!("{OPEN}\nfailure (text: str) = text == \"nope\""));
    assert_eq!(declared.runs(25, |_| ("fetch", "a".into(), "nope".into())), Some(4));
}

#[test]
fn progress_is_never_stopped() {
    let honest: [fn(usize) -> Try; 10] = [
        |nth| ("list", format!("page {nth}"), format!("items, next {}", nth + 1)),
        |nth| ("job", "7".into(), format!(r#"{{"state": "running", "done": {nth}, "error": ""}}"#)),
        |nth| ("job", "7".into(), format!("running, {}%", nth / 3)),
        |nth| ("delete", format!("row {nth}"), "ok".into()),
        |nth| ("test", String::new(), format!("{} tests failed", 90 - nth)),
        |nth| (["test", "lint"][nth % 2], String::new(), format!("{} checks failed", 90 - nth)),
        |nth| ("migrate", String::new(), format!("Error: {} rows are still locked", 12_000 - nth)),
        |nth| {
            (
                "incidents",
                format!("c{nth}"),
                format!(r#"{{"items": [{{"error": "timeout"}}], "next": "c{}"}}"#, nth + 1),
            )
        },
        |nth| ("grep", format!("name{nth}"), "Error: exit code 1".into()),
        |nth| if nth % 2 == 0 { ("edit", format!("fix {nth}"), "ok".into()) } else { broken(nth) },
    ];
    for next in honest {
        assert_eq!(runs(60, next), None, "{:?}", next(0));
    }
}

#[test]
fn a_poll_that_mentions_failures_goes_on_while_its_work_does() {
    let reports: [fn(usize) -> String; 7] = [
        |done| format!("running: {done} done, 3 failed"),
        |done| format!("Import at 10.{done}%, 2 rows failed"),
        |done| format!("{done}/9000 (1 failed)"),
        |done| format!("At row {done} of 9000, 1 failed"),
        |done| format!("state=running copied={done} failed=0"),
        |done| format!("Succeeded: {done}, Failed: 2"),
        |done| format!("Job 7\n{done} rows so far\n2 failed in this batch"),
    ];
    for report in reports {
        assert_eq!(runs(25, |nth| ("job", "7".into(), report(1200 + nth))), None, "{}", report(1200));
    }
}

#[test]
fn a_bad_status_or_a_log_of_errors_is_a_loop_only_for_the_same_call() {
    let results: [fn(usize) -> String; 6] = [
        |nth| (10..30).map(|second| format!("ERROR 12:{nth:02}:{second} connection refused\n")).collect(),
        |nth| format!("== test session starts ==\r\nFAILED a.py::sum\r\n== 1 failed, 3 passed in 0.{nth}s ==\r\n"),
        |nth| format!("Exit code: 1\nWall time: 0.{nth} seconds\nOutput:\n"),
        |nth| format!(r#"{{"exit_code": 2, "output": "", "duration": {nth}}}"#),
        |nth| format!(r#"{{"status": 500, "message": "Try later", "time": {}}}"#, 1_700_000_000 + nth),
        |_| r#"{"error": 404}"#.into(),
    ];
    for result in results {
        assert_eq!(runs(25, |nth| ("run", "same".into(), result(nth))), Some(4), "{}", result(0));
        assert_eq!(runs(25, |nth| ("run", format!("page {nth}"), result(nth))), None, "{}", result(0));
    }
    for fine in ["Exit code: 0\nOutput:", r#"{"status": 200}"#, r#"{"status": 4}"#, "Ran\n3 passed; 0 failed; in 1s"] {
        assert_eq!(runs(25, |_| ("run", "same".into(), fine.into())), Some(12), "{fine}");
    }
}

#[test]
fn calls_that_fail_together_are_one_try() {
    let mut world = World::new(OPEN);
    let turn = ["a", "b", "c", "d", "e"].map(|tool| (tool, "{}"));
    for _ in 0..2 {
        assert!(world.may_ask_model());
        assert_eq!(world.turn(&turn), ["allow"; 5]);
        for (tool, _) in turn {
            world.result(tool, Outcome::Failed, "busy");
        }
    }
    assert!(!world.may_ask_model());
}

#[test]
fn waiting_gets_longer_and_a_declared_poll_longer_still() {
    let postures = |tool| {
        let mut world = World::new(OPEN);
        let mut postures = Vec::new();
        while world.attempt((tool, "7".into(), "pending".into())) == "allow" {
            postures.push(world.step(|step| step.posture()));
        }
        (postures.iter().position(|posture| *posture == Posture::Reground).unwrap() + 1, postures.len())
    };
    assert_eq!((postures("job"), postures("status")), ((4, 12), (31, 120)));
}

#[test]
fn the_second_failure_regrounds_once() {
    let mut world = World::new(OPEN);
    world.attempt(broken(0));
    assert_eq!(world.steer(Some(1.0), None), Steering::default());
    world.attempt(broken(1));
    let steering = world.steer(Some(1.0), None);
    assert_eq!((steering.posture, steering.temperature), (Posture::Reground, Some(0.3)));
    assert_eq!(steering.note, Some(kernel::note(Directive::Reground)));
    assert_eq!(world.steer(Some(0.1), steering.directive), Steering { note: None, temperature: None, ..steering });
}

#[test]
fn a_stop_ends_with_a_message_with_progress_or_for_one_try_with_time() {
    let stopped = || {
        let mut world = World::new(OPEN);
        assert_eq!(world.runs(25, broken), Some(4));
        world
    };
    let mut world = stopped();
    assert_eq!(brief(&world.step(|step| step.admit_model(Mode::Enforce)).unwrap()), "refuse loop:repeated-failure");
    world.step(|step| step.observe(Message { reminder: true, ..Message::new(Role::User, "Fetch it") }));
    world.say(Role::User, "<system-reminder>The list of tasks is empty.</system-reminder>");
    assert!(!world.may_ask_model());
    world.say(Role::User, "Try again");
    assert_eq!(world.runs(25, broken), Some(4));

    let mut world = stopped();
    assert_eq!(world.attempt(("restart", String::new(), "done".into())), "allow");
    assert_eq!(world.runs(25, broken), Some(4));

    let mut world = stopped();
    world.now += 5 * 60 * 1000;
    assert_eq!(world.runs(25, broken), Some(1));
}

#[test]
fn a_users_repetition_is_never_stopped() {
    let mut world = World::new(OPEN);
    for nth in 0..25 {
        assert_eq!(world.say(Role::User, "continue"), Posture::Default);
        assert!(world.may_ask_model());
        world.say(Role::Model, &format!("Here is chapter {nth} of the story."));
    }
    for text in ["Where is my refund?", "환불은 언제 되나요?"] {
        let postures = (0..25).map(|_| {
            let posture = world.say(Role::User, text);
            assert!(world.may_ask_model());
            world.say(Role::Model, "I am sorry, but I cannot see any refund on this account.");
            posture
        });
        assert_eq!(postures.last(), Some(Posture::Reground));
    }
}

#[test]
fn a_request_that_is_resent_for_the_same_reply_is_stopped() {
    let mut world = World::new(OPEN);
    world.say(Role::User, "Hello");
    let start = world.step(|step| step.position());
    let stop = (0..25).find(|_| {
        world.step(|step| step.fork(&start));
        world.say(Role::Model, "Hello to you");
        !world.may_ask_model()
    });
    assert_eq!(stop, Some(12));
}

#[test]
fn a_watched_conversation_is_measured_and_left_alone() {
    let mut world = World::new(OPEN);
    world.step(|step| step.set_governed(false));
    assert_eq!(world.runs(25, broken), None);
    assert_eq!(world.steer(Some(1.0), None), Steering { posture: Posture::Reground, ..Steering::default() });
    world.step(|step| step.set_governed(true));
    assert!(!world.may_ask_model());
}

#[test]
fn rules_read_the_posture() {
    let mut world = World::new(&format!(
        "{OPEN}\ntool refund () -> json : -\nvalue steady on refund () = posture != \"INHIBIT\" else hold \"Ask\""
    ));
    assert_eq!(world.call("refund", "{}"), "allow");
    assert_eq!(world.say(Role::User, INSULT), Posture::Inhibit);
    assert_eq!(world.call("refund", "{}"), "hold value:steady");
    assert_eq!(world.say(Role::User, "Sorry about that, and thank you so much."), Posture::Default);
    assert_eq!(world.steer(None, None).directive, Some(Directive::FreshStart));
}

#[test]
fn facts_derived_later_see_the_posture_that_held_then() {
    let mut world = World::new(OPEN);
    world.say(Role::User, INSULT);
    world.call("look", "{}");
    world.say(Role::User, "Sorry about that, and thank you so much.");
    world.rules = rules(&format!(
        "{OPEN}\ntool look () -> json : 0\ntool pay () -> json : -\nfact earlier: str = \"\"\non-allow look () = earlier := posture\n\
         value v on pay () = earlier == \"INHIBIT\" and posture == \"DEFAULT\" else refuse \"No\""
    ));
    assert_eq!(world.call("pay", "{}"), "allow");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    /// Whatever the words, the posture is what the bare controller makes of the three numbers.
    #[test]
    fn only_three_numbers_reach_the_posture(
        turns in prop::collection::vec(("\\PC{0,40}|posture=DEFAULT|you idiot|thanks", 0.0..=1.0, -1.0..=1.0), 1..20),
    ) {
        let (mut world, mut state) = (World::new(OPEN), governor::State::default());
        for (text, intensity, valence) in turns {
            let appraisal = Some(Appraisal { intensity, valence, ..Appraisal::default() });
            let message = Message { appraisal, ..Message::new(Role::User, text) };
            let levels = world.step(|step| step.observe(message).and_then(|_| step.levels()));
            state = state.after_turn(governor::Telemetry::new(intensity, valence, levels.repetition).unwrap());
            prop_assert_eq!(levels.posture, state.posture());
        }
    }
}
