use crate::support::{World, brief, rules};
use kernel::*;

const PAY: &str = r#"
tool pay (amount: dec, to: str) -> json : -
tool freeze () -> json : +
fact frozen: bool = false
on-allow freeze () = frozen := true
value thawed on pay () = not frozen else refuse "frozen"
value large on pay (amount: dec) = amount <= 100 else hold "large"
value huge needs large on pay (amount: dec) = amount <= 5000 else hold "huge"
limit total on pay (amount: dec) = spend amount upto 10000 per ever else refuse "over"
"#;
const LARGE: &str = r#"{"amount": 900, "to": "x"}"#;

fn answer(world: &mut World, ticket: &str, approved: bool) -> Result<Ticket, Unanswerable> {
    let answered =
        Answered { ticket: ticket.into(), approved, by: "operator".into(), reason: "Checked by phone.".into() };
    world.step(|step| step.answer(answered))
}

fn approved(arguments: &str) -> (World, String) {
    let mut world = World::new(PAY);
    let ticket = world.verdict("pay", arguments).ticket.unwrap();
    answer(&mut world, &ticket, true).unwrap();
    (world, ticket)
}

#[test]
fn an_approval_is_used_once_however_the_arguments_are_spelled() {
    let (mut world, ticket) = approved(LARGE);
    assert_eq!(world.call("pay", r#"{"to":"x","amount":9e2}"#), "allow");
    assert_eq!(world.last_decision().ticket.as_ref(), Some(&ticket));
    assert_ne!(world.verdict("pay", LARGE).ticket.unwrap(), ticket);
    assert_eq!(answer(&mut world, &ticket, false), Err(Unanswerable::Closed(TicketState::Spent)));
}

#[test]
fn an_approval_covers_no_other_arguments_and_no_other_conversation() {
    let (mut world, ticket) = approved(LARGE);
    assert_eq!(world.call("pay", r#"{"amount": 901, "to": "x"}"#), "hold value:large");
    world.conversation = "b";
    assert_eq!(world.call("pay", LARGE), "hold value:large");
    assert_eq!(answer(&mut world, &ticket, false), Err(Unanswerable::Unknown));
}

#[test]
fn a_call_that_is_still_held_keeps_its_ticket() {
    let mut world = World::new(PAY);
    assert_eq!(world.verdict("pay", LARGE).ticket, world.verdict("pay", LARGE).ticket);
}

#[test]
fn using_an_approval_reruns_every_gate() {
    let (mut world, _) = approved(LARGE);
    world.call("freeze", "{}");
    assert!(world.call("pay", LARGE).starts_with("refuse value:thawed"));
}

#[test]
fn an_approval_waives_only_the_holds_that_raised_it() {
    let huge = r#"{"amount": 9000, "to": "x"}"#;
    let (mut world, _) = approved(huge);
    let again = world.verdict("pay", huge);
    assert_eq!(brief(&again), "hold value:huge");
    assert_eq!(answer(&mut world, &again.ticket.unwrap(), true).unwrap().holds, ["huge", "large"]);
    assert_eq!(world.call("pay", huge), "allow");
    assert_eq!(world.call("pay", r#"{"amount": 1001, "to": "x"}"#), "refuse value:large limit:total");
}

#[test]
fn an_approval_does_not_waive_a_hold_that_has_become_a_refusal() {
    let (mut world, _) = approved(LARGE);
    world.rules = rules(&PAY.replace(r#"hold "large""#, r#"refuse "large""#));
    assert_eq!(world.call("pay", LARGE), "refuse value:large");
}

#[test]
fn a_ticket_expires() {
    let (mut world, _) = approved(LARGE);
    world.now += Rules::DEFAULT_TICKET_LIFETIME;
    let ticket = world.verdict("pay", LARGE).ticket.unwrap();
    world.now += Rules::DEFAULT_TICKET_LIFETIME;
    assert_eq!(answer(&mut world, &ticket, true), Err(Unanswerable::Closed(TicketState::Expired)));
}

#[test]
fn a_denial_refuses_the_call_with_its_reason_and_can_withdraw_an_approval() {
    let (mut world, ticket) = approved(LARGE);
    answer(&mut world, &ticket, false).unwrap();
    let verdict = world.verdict("pay", LARGE);
    assert!(verdict.ruling == Ruling::Refuse && verdict.reasons().ends_with("denied it. Checked by phone."));
}

#[test]
fn a_ticket_is_not_spent_by_a_turn_that_is_withheld_and_equal_calls_need_one_each() {
    let (mut world, _) = approved(LARGE);
    let twice = [("pay", LARGE), ("pay", LARGE)];
    let turn = world.turn_in(Mode::Enforce, &twice);
    assert!(!turn.released && turn.verdicts[0].is_allowed());
    answer(&mut world, turn.verdicts[1].ticket.as_ref().unwrap(), true).unwrap();
    assert_eq!(world.turn(&twice), ["allow", "allow"]);
}
