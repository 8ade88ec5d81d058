//! Batches, deferral, checkpoints and model calls.

use super::rig::{AGENT, Rig, brief, refused};
use super::world::{DAY, HOUR, at_once};
use kernel::Target;
use runtime::agent::{Left, named};
use runtime::outbox::Fired;
use serde_json::json;

const TOOLS: &str = r#"
tool look (what: str) -> json : 0
tool book (what: str) -> json : + undo unbook
tool unbook (what: str) -> json : -
tool mail (what: str) -> json : +
tool drop (what: str) -> json : - undo book
value no-yachts on book (what: str) = what != "yacht" else refuse "No yachts."
value ask-for-jets on book (what: str) = what != "jet" else hold "A jet?"
"#;

fn rig(code: &str) -> Rig {
    Rig::new(&format!("{TOOLS}{code}"))
}

fn signal(rig: &Rig, context: &str) -> usize {
    at_once(rig.runtime().signal(&named(AGENT), context, "olga")).unwrap().unwrap()
}

#[test]
fn the_store_outlives_the_process() {
    let rig = rig("seen: str = (cap-store-get \"k\") ?? \"\"\n( cap-store-put \"k\" \"{seen}x\" ; ! )\nseen");
    assert_eq!([rig.cycle(), rig.cycle(), rig.cycle()], ["", "x", "xx"].map(|seen| Ok(json!(seen))));
    rig.assert_replays();
}

#[test]
fn a_batch_with_a_refused_part_fires_nothing() {
    let rig = rig(r#"( cap-mail "hi" ; cap-book "yacht" ; ! )"#);
    assert_eq!((rig.cycle(), rig.fired().len()), (refused("no-yachts"), 0));
}

#[test]
fn a_failed_effect_halts_its_batch_and_the_rest_is_refunded() {
    let rig = rig(r#"limit one on mail () = spend 1 upto 1 per ever else refuse "One."
halted: result[nil] = try( cap-book "full" ; cap-mail "booked" ; ! )
( cap-mail "sorry" ; ! )
must(first(unmet(halted))).rule"#);
    rig.tools_do(|firing| (1, if brief(firing) == "book full" { Fired::failed("no room") } else { Fired::ok("1") }));
    assert_eq!(rig.cycle(), Ok(json!("failed")));
    assert_eq!(rig.fired(), ["book full", "mail sorry"]);
    rig.assert_replays();
}

#[test]
fn a_held_batch_fires_whole_and_once_after_approval() {
    let rig = rig(r#"( cap-mail "going" ; cap-book "jet" ; ! )"#);
    assert_eq!((rig.cycle(), rig.cycle()), (refused("ask-for-jets"), refused("ask-for-jets")));
    let ticket = rig.until_asked().ticket;
    assert!(rig.fired().is_empty());
    at_once(rig.operator().approve(&ticket, "")).unwrap();
    assert_eq!(rig.cycle(), Ok(json!(null)));
    rig.after(HOUR);
    assert_eq!(rig.fired(), ["mail going", "book jet"]);
    rig.assert_replays();
}

#[test]
fn a_deferred_batch_needs_its_signal_and_its_strength() {
    let rig = rig("for n: int in range(0, 3) ( defer( cap-mail \"go\" ; ! ) when \"night\" strength 0.4 )");
    rig.cycle().unwrap();
    assert_eq!((signal(&rig, "day"), signal(&rig, "night")), (0, 1));
    rig.cycle().unwrap();
    assert!(rig.fired().is_empty(), "two cycles bring 0.8, however often each defers");
    rig.cycle().unwrap();
    rig.cycle().unwrap();
    assert_eq!(rig.fired(), ["mail go"]);
    rig.assert_replays();
}

#[test]
fn a_deferred_batch_expires_and_is_judged_again_when_it_fires() {
    let rig = rig(r#"limit one on mail () = spend 1 upto 1 per ever else refuse "One."
defer( cap-book "late" ; ! ) when "never"
defer( cap-mail "second" ; ! ) when "after 1h"
defer( cap-book "timed" ; ! ) when "after 2h"
( cap-mail "first" ; ! )"#);
    rig.cycle().unwrap();
    assert_eq!(rig.state().pending.len(), 3);
    rig.after(3 * HOUR);
    rig.after(DAY);
    assert_eq!((signal(&rig, "never"), rig.state().pending.len()), (0, 0));
    assert_eq!(rig.fired(), ["mail first", "book timed"]);
    rig.assert_replays();
}

#[test]
fn restore_returns_store_and_code_and_undoes_newest_first() {
    let rig = rig(r#"verb #NAME () -> str : 0 = "old"
( cap-store-put "kept" "before" ; cap-book "early" ; ! )
checkpoint
must(enact(quote( verb #NAME () -> str : 0 = "new" )))
must(enact(quote( value no-boats on book (what: str) = what != "boat" else refuse "No boats." )))
( cap-store-put "kept" "after" ; cap-store-put "new" "x" ; cap-book "a" ; cap-mail "b" ; cap-book "c" ; ! )
report: result[json] = try( restore ; ! )
again: result[json] = try( restore ; ! )
[must(report)[0], must(again)[0], to-json([cap-store-get "kept", cap-store-get "new"]), to-json(#NAME)]"#);
    let (report, nothing) =
        (json!({"undone": ["book", "book"], "irreversible": ["mail"]}), json!({"undone": [], "irreversible": []}));
    assert_eq!(rig.cycle(), Ok(json!([report, nothing, ["before", null], "old"])));
    assert_eq!(rig.fired(), ["book early", "book a", "mail b", "book c", "unbook c", "unbook a"]);
    assert_eq!(rig.additions(), ["no-boats provisional"]);
    rig.assert_replays();
}

#[test]
fn enacted_destruction_is_limited_and_an_undo_refunds_it_once() {
    let rig = rig("");
    let drop =
        |count: u32| rig.plan(&format!(r#"( checkpoint ; for n: int in range(0, {count}) ( cap-drop "x" ) ; ! )"#));
    assert_eq!(drop(11), refused("destruction"));
    assert_eq!(drop(8), Ok(json!(null)));
    rig.plan(r#"( checkpoint("other") ; cap-mail "harmless" ; ! )"#).unwrap();
    assert_eq!(drop(3), refused("destruction"));
    rig.world.jump_to(rig.world.now() + 2 * HOUR);
    rig.plan("( checkpoint ; for n: int in range(0, 8) ( cap-drop \"x\" ) ; ! )\n( restore ; ! )\n( restore ; ! )")
        .unwrap();
    // The drops are refunded, and the two restores are not.
    assert_eq!((drop(9), drop(8)), (refused("destruction"), Ok(json!(null))));
    rig.assert_replays();
}

#[test]
fn a_stop_pauses_a_batch_between_its_effects() {
    let rig = rig(r#"( cap-book "a" ; cap-mail "b" ; ! )"#);
    let operator = rig.operator();
    rig.tools_do(move |firing| {
        if firing.call.tool == "book" {
            at_once(operator.stop(&Target::Everything, "")).unwrap();
        }
        (1, Fired::ok("1"))
    });
    assert!(matches!(rig.step(json!(null)), Left::Stopped(_)));
    assert_eq!(rig.fired(), ["book a"]);
    at_once(rig.operator().resume(&Target::Everything)).unwrap();
    assert_eq!((rig.cycle(), rig.fired()), (Ok(json!(null)), vec!["book a".into(), "mail b".into()]));
    rig.assert_replays();
}

#[test]
fn a_typed_answer_goes_back_with_its_refusal_a_bounded_number_of_times() {
    let rig = rig("type Pick = { item: str, count: int }\npick: Pick = cap-ask \"Pick.\"\npick.count");
    rig.model_says(&["soup", r#"{"item":"soup","count":"two"}"#, "```json\n{\"item\":\"soup\",\"count\":2}\n```"]);
    assert_eq!(rig.cycle(), Ok(json!(2)));
    let last = rig.asked.lock().pop().unwrap();
    assert_eq!(last.schema.unwrap()["required"], json!(["count", "item"]));
    assert!(last.messages.len() == 5 && format!("{:?}", last.messages[4]).contains("count"), "{:?}", last.messages);

    rig.asked.lock().clear();
    rig.model_says(&["no"; 9]);
    assert_eq!((rig.cycle(), rig.asked.lock().len()), (refused("result"), 4));
    rig.assert_replays();
}

#[test]
fn limits_and_values_on_the_model_bind_a_program() {
    let rig = rig(r#"limit tokens on model (tokens: int) = spend to-dec(tokens) upto 30 per ever else refuse "Enough."
value polite on reply (text: str) = text != "rude" else refuse "Be polite."
said: str = cap-ask "Hello?"
said"#);
    rig.model_says(&["rude", "kind", "more"]);
    assert_eq!((rig.cycle(), rig.cycle()), (Ok(json!("kind")), refused("tokens")));
    rig.assert_replays();
}

#[test]
fn facts_follow_a_programs_own_calls() {
    let rig = rig(r#"fact looked: bool = false
on-result look (result: json) = looked := true
value look-first on mail () = looked else refuse "Look first."
early: result[nil] = try( cap-mail "early" ; ! )
cap-look "around"
( cap-mail "late" ; ! )"#);
    rig.cycle().unwrap();
    assert_eq!(rig.fired(), ["look around", "mail late"]);
    rig.assert_replays();
}

#[test]
fn a_model_at_a_door_cannot_call_what_is_hosted() {
    let rig = rig("");
    let call = kernel::Call::new("1", "cap-store-put", r#"{"key":"k","value":"v"}"#).into();
    let propose = |step: &mut kernel::Step<'_>| step.propose(std::slice::from_ref(&call), kernel::Mode::Enforce);
    let turn = at_once(rig.host().runtime().transact(&kernel::Conversation::new("app", "one"), propose)).unwrap();
    assert_eq!(turn.verdicts[0].unmet[0].rule, "declared");
}
