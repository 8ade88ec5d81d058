use crate::support::World;
use kernel::*;

pub(crate) const STOCK: &str = r#"
type Item = { id: str, count: int }
tool look (id: str) -> Item : 0
tool sell (id: str) -> json : -
tool close () -> json : -
failure (text: str) = starts-with(text, "Error")
fact stock: map[str, int] = {}
fact looks: int = 0
on-result look (result: Item) = ( looks := looks + 1 ; stock[result.id] := 100 / result.count )
on-allow sell (id: str) = stock[id] := stock[id] - 1
value in-stock on sell (id: str) = has(stock, id) and stock[id] > 0 else refuse "none left"
value looked on close () = looks > 0 and len(stock) > 0 else refuse "look first"
"#;

const X: &str = r#"{"id": "x"}"#;
const Y: &str = r#"{"id": "y"}"#;
const ONE_X: &str = r#"{"id": "x", "count": 100}"#;
const ONE_Y: &str = r#"{"id": "y", "count": 100}"#;

#[test]
fn facts_come_from_results_and_belong_to_one_conversation() {
    let mut world = World::new(STOCK);
    assert_eq!(world.call("sell", X), "refuse value:in-stock");
    world.run("look", X, ONE_X);
    assert_eq!(world.call("close", "{}"), "allow");
    world.conversation = "b";
    assert_eq!(world.call("sell", X), "refuse value:in-stock");
}

#[test]
fn a_result_counts_once_and_only_for_a_call_that_was_let_out() {
    let mut world = World::new(STOCK);
    assert_eq!(world.result("look", Outcome::Ok, ONE_X), None);
    world.run("look", X, ONE_X);
    assert_eq!(world.result("look", Outcome::Ok, ONE_Y), None);
    assert_eq!(world.call("sell", Y), "refuse value:in-stock");
}

#[test]
fn a_failure_teaches_nothing_and_spoils_nothing() {
    let mut world = World::new(STOCK);
    world.run("look", X, ONE_X);
    world.call("look", Y);
    assert_eq!(world.result("look", Outcome::Ok, "Error: no such item"), Some(Outcome::Failed));
    assert_eq!(world.call("sell", X), "allow");
}

#[test]
fn the_next_call_of_a_turn_sees_on_allow_writes_which_are_kept_only_if_the_turn_leaves() {
    let mut world = World::new(STOCK);
    world.run("look", X, ONE_X);
    assert_eq!(world.turn(&[("sell", X), ("sell", X)]), ["allow", "refuse value:in-stock"]);
    assert_eq!(world.result("sell", Outcome::Ok, "{}"), None);
    assert_eq!(world.call("sell", X), "allow");
    assert_eq!(world.call("sell", X), "refuse value:in-stock");
}

#[test]
fn a_fault_a_bad_result_or_an_unknown_outcome_makes_facts_stale_and_names_the_cause() {
    let spoilers = [
        (Outcome::Ok, r#"{"id": "y", "count": 0}"#, "its handler faulted"),
        (Outcome::Ok, "<html>", "did not decode"),
        (Outcome::Unknown, "", "outcome is unknown"),
    ];
    for (outcome, text, cause) in spoilers {
        let mut world = World::new(STOCK);
        world.run("look", X, ONE_X);
        world.call("look", Y);
        world.result("look", outcome, text);
        let verdict = world.verdict("sell", X);
        assert!(verdict.ruling == Ruling::Refuse && verdict.reasons().contains(cause), "{verdict:?}");
        assert_eq!(world.call("close", "{}"), "refuse fault:looked");
    }
}

#[test]
fn a_keyed_write_refreshes_only_its_key() {
    let mut world = World::new(&STOCK.replace("looks := looks + 1 ;", ""));
    world.run("look", X, ONE_X);
    world.run("look", Y, "<html>");
    world.run("look", Y, ONE_Y);
    assert_eq!(world.call("sell", Y), "allow");
    assert_eq!(world.call("sell", X), "refuse fault:in-stock");
    assert_eq!(world.call("sell", r#"{"id": "z"}"#), "refuse fault:in-stock");
}

#[test]
fn facts_written_after_a_fork_point_are_stale_on_the_new_branch_alone() {
    let mut world = World::new(STOCK);
    world.run("look", X, ONE_X);
    let early = world.step(|step| step.position());
    world.run("look", Y, ONE_Y);
    let late = world.step(|step| step.position());
    world.step(|step| step.fork(&early));
    assert_eq!(world.turn(&[("sell", X), ("sell", Y)]), ["allow", "refuse fault:in-stock"]);
    world.step(|step| step.fork(&late));
    assert_eq!(world.call("sell", Y), "allow");
}

#[test]
fn operators_see_what_a_rule_read_and_where_it_came_from() {
    let mut world = World::new(STOCK);
    world.run("look", X, r#"{"id": "x", "count": 1000}"#);
    world.call("sell", X);
    let saw = Saw { rule: "in-stock".into(), name: "stock[x]".into(), value: Some("0".into()), from: Some(2) };
    assert_eq!(world.last_decision().details().unwrap().saw, [saw]);
}
