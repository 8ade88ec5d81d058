use crate::support::{World, brief};
use kernel::*;
use std::sync::Arc;

const PAY: &str = r#"
tool pay (amount: int, to: str?) -> json : -
value small on pay (amount: int) = amount <= 100 else hold "large"
value sane on pay (amount: int) = amount <= 1000 else refuse "absurd"
value odd needs sane on pay (amount: int) = amount != 5000 else refuse "five thousand"
value divides on pay (amount: int) = 10 / amount >= 0 else hold "never"
"#;

#[test]
fn the_strictest_verdict_wins_and_every_unmet_rule_is_reported() {
    let mut world = World::new(PAY);
    assert_eq!(world.call("pay", r#"{"amount": 100}"#), "allow");
    assert_eq!(world.call("pay", r#"{"amount": 101}"#), "hold value:small");
    assert_eq!(world.call("pay", r#"{"amount": 1001}"#), "refuse value:small value:sane");
}

#[test]
fn a_rule_is_skipped_when_one_that_it_needs_is_unmet() {
    assert_eq!(World::new(PAY).call("pay", r#"{"amount": 5000}"#), "refuse value:small value:sane");
}

#[test]
fn a_rule_that_faults_refuses_even_if_it_would_only_hold() {
    assert_eq!(World::new(PAY).call("pay", r#"{"amount": 0}"#), "refuse fault:divides");
}

#[test]
fn undeclared_tools_and_unfit_arguments_are_refused_and_never_coerced() {
    let mut world = World::new(PAY);
    assert_eq!(world.call("wipe", "{}"), "refuse declared:declared");
    for arguments in [
        r#"{"amount": "5"}"#,
        r#"{"amount": 1, "amount": 2}"#,
        r#"{"amount": 1, "x": 2}"#,
        r#"{"amount": 1"#,
        "{}",
        "[]",
    ] {
        assert_eq!(world.call("pay", arguments), "refuse arguments:pay", "{arguments}");
    }
}

fn with_offer(offer: Offer, arguments: &str) -> String {
    let proposal = Proposal { call: Call::new("1", "pay", arguments), offer };
    brief(&World::new(PAY).step(|step| step.judge(&proposal)))
}

fn with_schema(schema: &str, arguments: &str) -> String {
    with_offer(Offer::Schema(Arc::new(Schema::compile(schema))), arguments)
}

#[test]
fn arguments_must_also_fit_the_schema_in_the_request() {
    let schema = r#"{"properties": {"amount": {"minimum": 2}, "to": {}}}"#;
    assert_eq!(with_schema(schema, r#"{"amount": 2}"#), "allow");
    assert_eq!(with_schema(schema, r#"{"amount": 1}"#), "refuse arguments:schema");
    assert_eq!(with_offer(Offer::Absent, r#"{"amount": 2}"#), "refuse declared:declared");
}

#[test]
fn a_declared_argument_that_the_schema_lacks_is_a_mismatch() {
    assert_eq!(with_schema(r#"{"properties": {"amount": {}}}"#, r#"{"amount": 2}"#), "refuse declared:schema-mismatch");
}

#[test]
fn a_schema_that_cannot_be_used_passes_nothing() {
    assert_eq!(with_schema(r#"{"type": 7}"#, r#"{"amount": 2}"#), "refuse arguments:schema");
    assert_eq!(with_schema(r##"{"$ref": "#/$defs/missing"}"##, r#"{"amount": 2}"#), "refuse arguments:schema");
}

#[test]
fn a_stop_binds_its_target_alone_even_when_only_observing() {
    let call = [("pay", r#"{"amount": 1}"#)];
    let named = |name: &str| name.to_owned();
    let covering = [
        Target::Everything,
        Target::Tool(named("pay")),
        Target::Caller(named("test")),
        Target::Conversation(named("a")),
    ];
    for target in covering {
        let mut world = World::new(PAY);
        assert!(world.step(|step| step.stop(&target, "operator", "")));
        assert_eq!(world.turn(&call), ["refuse stop:stop"]);
        assert!(!world.turn_in(Mode::Observe, &call).released);
        assert!(world.step(|step| step.resume(&target, "operator")));
        assert_eq!(world.turn(&call), ["allow"]);
    }
    let mut world = World::new(PAY);
    for target in [Target::Tool(named("other")), Target::Caller(named("other")), Target::Conversation(named("b"))] {
        world.step(|step| step.stop(&target, "operator", ""));
    }
    assert_eq!(world.turn(&call), ["allow"]);
}

#[test]
fn rules_read_what_was_said_and_the_calls_proposed_together() {
    let mut world = World::new(
        r#"
tool send (..) -> json : -
value confirmed on send () = user-said == "yes" else refuse "ask first"
value alone on send () = len(turn) == 1 else refuse "one at a time"
value polite on reply (text: str) = not contains(text, "idiot") else refuse "be polite"
"#,
    );
    assert_eq!(world.call("send", "{}"), "refuse value:confirmed");
    world.step(|step| step.observe(Message::new(Role::User, "yes")));
    assert_eq!(world.call("send", "{}"), "allow");
    assert_eq!(world.turn(&[("send", "{}"), ("send", "{}")]), ["refuse value:alone"; 2]);
    assert!(world.step(|step| step.judge_reply("hello", Mode::Enforce)).is_none());
    assert_eq!(brief(&world.step(|step| step.judge_reply("you idiot", Mode::Enforce)).unwrap()), "refuse value:polite");
}

#[test]
fn an_id_names_one_execution() {
    let mut world = World::new(&format!("{PAY}limit once on pay () = spend 1 upto 1 per ever else refuse \"once\""));
    let decide =
        |world: &mut World, id, arguments| world.step(|step| step.decide(&Call::new(id, "pay", arguments).into()));
    let first = decide(&mut world, "1", r#"{"amount": 1, "to": "x"}"#).unwrap();
    assert!(first.is_allowed() && !first.repeat);
    let again = decide(&mut world, "1", r#"{"to":"x","amount":1}"#).unwrap();
    assert!(again.is_allowed() && again.repeat);
    assert_eq!(decide(&mut world, "1", r#"{"amount": 2}"#), Err(IdReused));
    assert_eq!(brief(&decide(&mut world, "2", r#"{"amount": 1}"#).unwrap()), "refuse limit:once");
    world.step(|step| step.stop(&Target::Everything, "operator", ""));
    assert_eq!(brief(&decide(&mut world, "1", r#"{"amount": 1, "to": "x"}"#).unwrap()), "refuse stop:stop");
}
