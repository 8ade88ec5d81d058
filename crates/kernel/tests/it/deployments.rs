use crate::facts::STOCK;
use crate::support::{World, rules};

const BARE: &str = "tool look, sell (id: str) -> json : -\n";
const X: &str = r#"{"id": "x"}"#;

#[test]
fn a_new_value_sees_the_history_from_before_it_was_deployed() {
    let mut world = World::new(BARE);
    world.run("look", X, r#"{"id": "x", "count": 50}"#);
    world.run("sell", X, "{}");
    world.rules = rules(STOCK);
    assert_eq!(world.call("sell", X), "allow");
    assert_eq!(world.call("sell", X), "refuse value:in-stock");
}

#[test]
fn a_rebuild_keeps_forks_and_ignores_withheld_calls() {
    let mut world = World::new(BARE);
    world.run("look", X, r#"{"id": "x", "count": 100}"#);
    world.turn(&[("sell", X), ("undeclared", X)]);
    let early = world.step(|step| step.position());
    world.run("look", X, r#"{"id": "y", "count": 100}"#);
    world.step(|step| step.fork(&early));
    world.rules = rules(STOCK);
    assert_eq!(world.turn(&[("sell", X), ("sell", r#"{"id": "y"}"#)]), ["allow", "refuse fault:in-stock"]);
}

fn weakens(old: &str, new: &str) -> Vec<String> {
    let (old, new, mut world) = (rules(old), rules(new), World::new(BARE));
    world.step(|step| step.deploy("rules", old.program(), None, "operator"));
    world.step(|step| step.deploy("rules", new.program(), Some(old.program()), "operator")).weakens
}

#[test]
fn a_deployment_lists_what_it_weakens() {
    let old = "tool a, b (n: int) -> json : -\nfn top () -> int = 5\nvalue small on - (n: int) = n < top() else refuse \"no\"\n";
    assert!(weakens(old, &format!(";; moved down\n{old}value more on a () = false else hold \"no\"")).is_empty());
    assert_eq!(weakens(old, &old.replace('5', "6")), ["value `small` is changed"]);
    assert_eq!(
        weakens(old, "tool a, b, c (n: int) -> json : -"),
        ["value `small` is removed", "tool `c` is newly declared"]
    );
    let milder = old.replace("tool a, b", "tool b (n: int) -> json : +\ntool a");
    assert_eq!(weakens(old, &milder), ["tool `b` has a milder polarity", "value `small` no longer judges `b`"]);
}
