//! `std/workflow` and state machines. The process is replaced at every wait.

use super::rig::{AGENT, Rig, brief, refused};
use super::world::{DAY, HOUR, SECOND, START, at_once};
use runtime::agent::{Delivery, Left, Stay, named};
use runtime::outbox::Fired;
use serde_json::{Value, json};

const COMMON: &str = r#"use std/workflow
tool fetch (what: str) -> json : 0
tool book (what: str) -> json : + undo unbook
tool unbook (what: str) -> json : -
tool mail (what: str) -> json : +
value ask-for-jets on book (what: str) = what != "jet" else hold "A jet?"
verb #FETCH (what: str, delay: span) -> json : 0 = ( cap-sleep delay ; cap-fetch what )
verb #BOOK (what: str, delay: span) -> str : + = ( cap-sleep delay ; ( cap-book what ; ! ) ; what )
machine order = { open, paid, lapsed }
  pay: open -> paid
  lapse: open -> lapsed
"#;

fn rig(code: &str) -> Rig {
    Rig::new(&format!("{COMMON}{code}"))
}

/// Each named call fails that many times, and every call otherwise gives its own brief.
fn failing(rig: &Rig, calls: &[(&'static str, u32)]) {
    let mut left: std::collections::BTreeMap<_, _> = calls.iter().copied().collect();
    rig.tools_do(move |firing| match left.get_mut(&*brief(firing)).filter(|left| **left > 0) {
        Some(left) => {
            *left -= 1;
            (1, Fired::failed("down"))
        }
        None => (1, Fired::ok(json!(brief(firing)).to_string())),
    });
}

fn times(rig: &Rig, call: &str) -> Vec<i64> {
    let fired = rig.tools.fired.lock();
    fired.iter().filter(|(_, firing)| brief(firing) == call).map(|(at, _)| (at - START) / SECOND).collect()
}

const DELEGATE: &str = r#"works: list[Task] = [task(#FETCH "slow" 1h), task(#FETCH "flaky" 1m), task(#FETCH "late" 9d), task(#FETCH "bad" 10m)]
need: int = must(as-int(cap-input))
children: list[Child] = #DELEGATE works ({ within: 1d, need: need, retries: 3 })
each(child: Child in children, "{child.state} {as-str(child.value) ?? must(first(child.unmet)).rule}")"#;

#[test]
fn delegation_merges_in_order_within_one_deadline_and_one_budget() {
    let rig = rig(DELEGATE);
    failing(&rig, &[("fetch flaky", 1), ("fetch bad", 99)]);
    let merged = json!(["done fetch slow", "done fetch flaky", "refused cancelled", "refused failed"]);
    assert_eq!(rig.cycle_with(json!(2)), Ok(merged));
    assert_eq!(["flaky", "bad", "late"].map(|what| times(&rig, &format!("fetch {what}")).len()), [2, 3, 0]);
    assert_eq!((rig.world.now() - START) / HOUR, 24);
    assert!(rig.cycle_with(json!(3)).is_err());
    rig.assert_replays();
}

#[test]
fn children_share_their_parents_rules_and_unknown_work_is_not_repeated() {
    let rig = rig(r#"limit two on book () = spend 1 upto 2 per conversation else refuse "Two."
children: list[Child] = #DELEGATE [task(#BOOK "lost" 1s), task(#BOOK "b" 1m), task(#BOOK "c" 2m)] ({ within: 1h, need: 0, retries: 2 })
each(child: Child in children, join(each(problem: Unmet in child.unmet, problem.rule), " "))"#);
    rig.tools_do(|firing| (1, if brief(firing) == "book lost" { Fired::unknown("cut off") } else { Fired::ok("1") }));
    assert_eq!(rig.cycle(), Ok(json!(["unknown", "", "two"])));
    assert_eq!(rig.fired(), ["book lost", "book b"]);
}

const SAGA: &str =
    r#"#SAGA [task(#BOOK "car" 2s), task(#BOOK "hotel" 1s), task(#BOOK "flight" 3s), task(#BOOK "tour" 1m)] 1h"#;

#[test]
fn a_saga_gives_every_value_or_undoes_newest_first() {
    let rig = rig(SAGA);
    failing(&rig, &[("book flight", 1), ("unbook car", 1)]);
    assert!(rig.cycle().is_err());
    assert_eq!(rig.fired(), ["book hotel", "book car", "book flight", "unbook car", "unbook car", "unbook hotel"]);
    assert_eq!(rig.cycle(), Ok(json!(["car", "hotel", "flight", "tour"])));
    rig.assert_replays();
}

#[test]
fn a_saga_puts_the_store_back_and_names_the_moves_that_stand() {
    let rig = rig(r#"machine door = { shut, open } enter: shut -> open
verb #WRITE () -> nil : - =
  ( seen: State = cap-door "front" ;
    ( cap-door-enter seen ; cap-store-put "old" "1" ; cap-store-put "old" "2" ; cap-store-put "new" "1" ;
      cap-store-put "gone" "1" ; cap-store-delete "gone" ; cap-store-put "shared" "1" ; ! ) )
verb #REWRITE () -> nil : + = ( cap-sleep 1s ; ( cap-store-put "old" "3" ; ! ) ; cap-sleep 1m ; fail("no") )
verb #BOTH () -> list[json] : - = #SAGA [task(#WRITE), task(#REWRITE)] 1h
( cap-store-put "old" "0" ; cap-store-put "gone" "0" ; ! )
tasks: list[str] = #SPAWN [task(#BOTH)]
cap-sleep 10s
( cap-store-put "shared" "mine" ; ! )
ended: list[Child] = cap-wait tasks 1 (now + 1h)
kept: str = reasons(ended[0].unmet)
for key: str in ["old", "new", "gone", "shared"] ( kept := kept + " " + ((cap-store-get key) ?? "none") )
kept"#);
    let kept = rig.cycle().unwrap().as_str().unwrap().to_owned();
    assert!(kept.contains("but for door-enter") && kept.ends_with(" 0 none 0 mine"), "{kept}");
    rig.assert_replays();
}

#[test]
fn two_failed_sagas_leave_neither_write_whichever_fails_first() {
    for anns_wait in ["10s", "30s"] {
        let rig = rig(&format!(
            r#"verb #SIT (name: str, start: span, end: span) -> nil : + =
  ( cap-sleep start ; ( cap-store-put "seat" name ; ! ) ; cap-sleep end ; fail("no") )
verb #TRY (name: str, start: span, end: span) -> list[json] : - = #SAGA [task(#SIT name start end)] 1h
( cap-store-put "seat" "free" ; ! )
tasks: list[str] = #SPAWN [task(#TRY "ann" 1s {anns_wait}), task(#TRY "bob" 2s 20s)]
ended: list[Child] = cap-wait tasks 2 (now + 1h)
(cap-store-get "seat") ?? "none""#
        ));
        assert_eq!(rig.cycle(), Ok(Value::from("free")), "{anns_wait}");
        rig.assert_replays();
    }
}

#[test]
fn an_undo_that_keeps_failing_goes_to_a_person() {
    let rig = rig(SAGA);
    failing(&rig, &[("book flight", 1), ("unbook car", 99)]);
    at_once(rig.operator().deny(&rig.until_asked().ticket, "Try again.")).unwrap();
    let ticket = rig.until_asked().ticket;
    assert_eq!((times(&rig, "unbook car").len(), times(&rig, "unbook hotel").len()), (6, 0));
    at_once(rig.operator().approve(&ticket, "Cancelled by phone.")).unwrap();
    assert!(rig.cycle().is_err());
    assert_eq!((times(&rig, "unbook car").len(), times(&rig, "unbook hotel").len()), (6, 1));
    rig.assert_replays();
}

#[test]
fn events_are_taken_once_in_order_and_late_ones_are_marked() {
    let rig = rig(r#"event: Event? = cap-next-event ["paid", "sent"] (now + 1h)
if event == none then join(each(known: Event in cap-events "paid", known.id), " ") else "{must(event).id} {must(event).late}""#);
    assert_eq!(rig.send("paid", "a", None, json!(1)), Delivery::NoSuchAgent);
    assert!(matches!(rig.step(json!(null)), Left::Waiting(_)));
    let sent =
        [("paid", "a", 20, 1), ("paid", "a", 20, 1), ("paid", "a", 20, 2), ("sent", "s", 5, 1), ("paid", "b", 10, 1)];
    let deliveries = sent.map(|(topic, id, at, payload)| rig.send(topic, id, Some(at), json!(payload)));
    assert_eq!(deliveries[..3], [Delivery::Delivered, Delivery::Duplicate, Delivery::Conflict]);
    assert_eq!([(); 4].map(|()| rig.cycle().unwrap()), ["a false", "s false", "b true", "b a"]);
    rig.assert_replays();
}

#[test]
fn an_event_signals_its_topic_and_an_answer_names_its_model() {
    let rig = rig("said: str = cap-ask \"Hi\"\ndefer( cap-mail said ; ! ) when \"paid\"\ncap-answered-by");
    rig.model_says(&["thanks"]);
    assert_eq!(rig.cycle(), Ok(json!("m-1")));
    rig.send("paid", "a", None, json!(null));
    rig.after(1);
    assert_eq!(rig.fired(), ["mail thanks"]);
}

const SUPERVISE: &str = r#"verb #STEADY () -> int : 0 = ( cap-fetch "steady" ; for n: int in range(0, 5) ( cap-sleep 40s ; cap-heartbeat ) ; 1 )
verb #SILENT () -> int : 0 = ( if refused(try(cap-fetch "silent")) then cap-sleep 1d ; 2 )
terms: Supervision = { restarts: 2, backoff: 10s, silence: 1m, person: 1h }
each(child: Child in #SUPERVISE [task(#STEADY), task(#SILENT), task(#FETCH "crashy" 0s)] terms, child.value)"#;

#[test]
fn a_supervisor_restarts_one_for_one_with_backoff_and_then_asks() {
    let rig = rig(SUPERVISE);
    failing(&rig, &[("fetch silent", 1), ("fetch crashy", 3)]);
    let ticket = rig.until_asked().ticket;
    assert_eq!(times(&rig, "fetch crashy"), [0, 10, 30]);
    at_once(rig.operator().approve(&ticket, "")).unwrap();
    assert_eq!(rig.cycle(), Ok(json!([1, 2, "fetch crashy"])));
    assert_eq!((times(&rig, "fetch steady"), times(&rig, "fetch silent")), (vec![0], vec![0, 70]));

    failing(&rig, &[("fetch crashy", 99)]);
    assert_eq!(rig.cycle(), Ok(json!([1, 2, null])), "with no answer, it is given up");
    rig.assert_replays();
}

#[test]
fn a_stale_move_and_a_stale_timer_do_nothing() {
    let rig = rig(r#"seen: State = cap-order "o1"
defer( cap-order-lapse seen ; cap-mail "lapsed o1" ; ! ) when "after 1d"
defer( cap-order-lapse (cap-order "o2") ; cap-mail "lapsed o2" ; ! ) when "after 1d"
( cap-order-pay seen ; ! )
stale: result[nil] = try( cap-mail "paid twice" ; cap-order-pay seen ; ! )
undeclared: result[nil] = try( cap-order-lapse (cap-order "o1") ; ! )
( cap-order-adopt "o1" "lapsed" ; cap-order-adopt "o3" "paid" ; ! )
[must(first(unmet(stale))).rule, must(first(unmet(undeclared))).rule]"#);
    assert_eq!(rig.cycle(), Ok(json!(["stale", "transition"])));
    rig.after(DAY);
    assert_eq!(rig.fired(), ["mail lapsed o2"]);
    let counts = at_once(rig.runtime().state_counts()).unwrap();
    assert_eq!(
        counts.iter().map(|count| (&*count.state, count.keys)).collect::<Vec<_>>(),
        [("lapsed", 1), ("paid", 2)]
    );
    rig.assert_replays();
}

#[test]
fn a_machine_is_checked_when_it_is_compiled() {
    let problems = |text: &str| -> Vec<String> {
        let compiled = sprout::compile("m.sprout", text, &mut |_, _| Err(String::new()));
        compiled.err().unwrap_or_default().into_iter().map(|unmet| unmet.rule).collect()
    };
    assert_eq!(problems("machine m = { a, b }\n  go: a -> c"), ["unknown-state"]);
    assert_eq!(problems("machine m = { a, b, c }\n  go: a -> b\n  back: c -> a"), ["unreachable-state"]);
    assert_eq!(problems("machine m = { a, a }"), ["duplicate"]);
    assert_eq!(problems("machine m = { a, b }\n  go: a -> b\n  go: b -> a"), ["duplicate"]);
    assert_eq!(problems("machine m = { }"), ["machine"]);
    assert_eq!(
        problems("machine m = { a, b }\n  go: a -> b\n( cap-m-stop (cap-m \"k\") ; ! )"),
        ["unknown-capability"]
    );
    assert_eq!(Rig::new("").plan("machine m = { a }"), refused("operator-only"));
}

#[test]
fn a_person_answers_in_time_or_the_fallback_runs_alone() {
    let rig = rig(r#"held: result[nil] = try( cap-book "jet" ; ! )
answer: Approval = #AWAIT (unmet(held)) 3d
if answer.fate != "fired" then ( cap-book "train" ; ! )
"{answer.fate} {answer.reason}""#);
    at_once(rig.operator().approve(&rig.until_asked().ticket, "Go.")).unwrap();
    assert_eq!(rig.cycle(), Ok(json!("fired Go.")));

    let unanswered = rig.until_asked().ticket;
    assert_eq!(rig.cycle(), Ok(json!("expired ")));
    assert_eq!((rig.world.now() - START) / HOUR, 72);
    assert!(at_once(rig.operator().approve(&unanswered, "")).is_err());
    assert!(at_once(rig.operator().approvals(None, 9)).unwrap().approvals.is_empty());

    at_once(rig.operator().deny(&rig.until_asked().ticket, "No.")).unwrap();
    assert_eq!(rig.cycle(), Ok(json!("refused No.")));
    assert_eq!(rig.fired(), ["book jet", "book train", "book train"]);
    rig.assert_replays();
}

#[test]
fn a_throttle_is_shared_by_agents() {
    let rig = rig("for n: int in range(0, 3) ( #THROTTLE \"mail\" 2 ; ( cap-mail \"hi\" ; ! ) )");
    let (host, agents) = (rig.host(), [named(AGENT), named("bob")]);
    let both = agents.iter().map(|agent| host.cycle(agent, "null", Stay::UntilItEnds));
    rig.world.run(futures_util::future::try_join_all(both), Vec::new()).unwrap();
    let at = times(&rig, "mail hi");
    assert!(at.len() == 6 && at.windows(3).all(|three| three[2] - three[0] >= 60), "{at:?}");
}

#[test]
fn a_quorum_needs_answers_that_agree() {
    let rig = rig("verb #JUDGE () -> int : 0 = cap-ask \"How many?\"\n#QUORUM (task(#JUDGE)) 3 5 1h");
    rig.model_says(&["7", "8", "7", "7"]);
    assert_eq!((rig.cycle(), rig.asked.lock().len()), (Ok(json!(7)), 4));
    rig.model_says(&["1", "2", "3", "4", "4"]);
    assert!(rig.cycle().is_err());
    rig.assert_replays();
}

#[test]
fn a_deferred_batch_fires_once_enough_answers_ask_for_it() {
    let rig =
        rig("for n: int in range(0, 5) ( what: str = cap-ask \"Which?\" ; defer( cap-book what ; ! ) threshold 3 )");
    rig.model_says(&["a", "b", "a", "a", "a"]);
    rig.cycle().unwrap();
    assert_eq!(rig.fired(), ["book a"]);
}

#[test]
fn recovery_retries_then_restores_then_asks() {
    let rig = rig(r#"verb #TRY (problems: list[Unmet]) -> json : + =
  ( ( cap-book "room" ; ! ) ; cap-fetch (if len(problems) == 0 then "first" else take(must(last(problems)).message, 8)) )
#RECOVER (task(#TRY [])) 1 1h"#);
    failing(&rig, &[("fetch first", 1), ("fetch The call", 2)]);
    at_once(rig.operator().approve(&rig.until_asked().ticket, "Be brief")).unwrap();
    assert_eq!(rig.cycle(), Ok(Value::from("fetch Be brief")));
    let (book, unbook, again) = ("book room", "unbook room", "fetch The call");
    assert_eq!(rig.fired(), [book, "fetch first", book, again, unbook, unbook, book, again, book, "fetch Be brief"]);
    rig.assert_replays();
}

#[test]
fn a_waiting_cycle_finishes_its_own_code_under_new_rules() {
    let mut rig = rig("cap-sleep 1d\n( cap-book \"old\" ; ! )\n( cap-mail \"old\" ; ! )");
    rig.step(json!(null));
    rig.program = super::rig::compile(&format!("{COMMON}value quiet on mail () = false else refuse \"Hush.\"\n1"));
    assert_eq!((rig.cycle(), rig.fired()), (refused("quiet"), vec!["book old".to_owned()]));
    rig.assert_replays();
}
