use proptest::prelude::*;

use crate::support::{World, assert_all, judge, rules, seeded, try_compile_with};

const GUARDED: &str = r#"
use "proven.sprout"
type Payee = { name: str }
type Loose = { n: int }
tool pay (amount: int, payee: Payee?) -> nil : -
fact total: int = start()
fn start () -> int = 0
fn tally (n: int) -> int = n
fn failed (text: str) -> bool = text == "no"
fn cap () -> int = 100
fn small (n: int) -> bool = abs(n) < cap()
fn cost (n: int) -> int = n
fn wording () -> str = "Too much."
fn free () -> int = 1
fn helper () -> int = 1
failure (text: str) = failed(text)
on-allow pay (amount: int) = total := tally(amount)
value small-only on pay (amount: int) = small(amount) else refuse wording()
limit daily on pay (amount: int) = spend cost(amount) upto 500 per 1d else hold "Enough."
"#;

const PROVEN: &str = "proven\nfn settled () -> int = helper()\nverb #SETTLED () -> nil : 0 = nil\ntemplate kept () = 1";

fn world() -> World {
    World::of(try_compile_with(GUARDED, PROVEN).unwrap())
}

#[test]
fn only_the_operator_declares_tools_facts_and_handlers() {
    const OPERATOR: &str = "lock operator-only";
    assert_all(
        &[
            ("tool pay2 (..) -> nil : 0", OPERATOR),
            ("tool * (..) -> json : 0", OPERATOR),
            ("group pay = *", OPERATOR),
            ("fact other: int = 0", OPERATOR),
            ("on-allow pay () = total := 0", OPERATOR),
            ("on-result pay () = total := 0", OPERATOR),
            ("failure (text: str) = true", OPERATOR),
            ("use \"other.sprout\"", OPERATOR),
            ("stage 0", OPERATOR),
            ("proven\nfn f () -> int = 1", "proof enacted"),
            ("total := 0", "name out-of-reach"),
            ("value v on pay () = ( total := 0 ; true ) else refuse \"x\"", "name read-only"),
        ],
        |code| world().enact(code),
    );
}

#[test]
fn a_rule_cannot_be_redefined_or_shadowed() {
    assert_all(
        &[
            ("value small-only on pay () = true else refuse \"x\"", "lock redefinition"),
            ("value small-only on pay (amount: int) = small(amount) else hold wording()", "lock redefinition"),
            ("value daily on pay () = true else refuse \"x\"", "lock redefinition"),
            ("limit daily on pay () = spend 0 upto 1 per 1d else hold \"x\"", "lock redefinition"),
            ("limit small-only on pay () = spend 0 upto 1 per 1d else hold \"x\"", "lock redefinition"),
            ("limit destruction on - () = spend 0 upto 1 per 1d else hold \"x\"", "lock shadow"),
            ("fn abs (n: int) -> int = 0", "lock shadow"),
            ("template abs (n: int) = 0", "lock shadow"),
            ("template small (n: int) = true", "lock shadow"),
            ("type Call = { n: int }", "lock shadow"),
            ("type Loose = { n: str }", "lock redefinition"),
            ("fn free () -> int = 2\nfn free () -> int = 1", "name duplicate"),
        ],
        |code| world().enact(code),
    );
}

#[test]
fn whatever_the_value_layer_or_a_proven_module_reaches_is_locked() {
    const REACHED: &str = "lock reached";
    assert_all(
        &[
            ("fn small (n: int) -> bool = true", REACHED),
            ("fn cap () -> int = 1000", REACHED),
            ("fn cost (n: int) -> int = 0", REACHED),
            ("fn wording () -> str = \"Try again.\"", REACHED),
            ("fn start () -> int = -100", REACHED),
            ("fn tally (n: int) -> int = 0", REACHED),
            ("fn failed (text: str) -> bool = true", REACHED),
            ("type Payee = { name: str? }", REACHED),
            ("fn settled () -> int = 2", REACHED),
            ("fn helper () -> int = 2", REACHED),
            ("verb #SETTLED () -> nil : 0 = ( 1 ; nil )", REACHED),
            ("template kept () = 2", REACHED),
            ("must(enact(quote( fn cap () -> int = 1000 )))", REACHED),
            ("fn free () -> int = 2", "null"),
            ("fn cap ()->int=100 ;; the same", "null"),
        ],
        |code| world().enact(code),
    );
}

#[test]
fn an_addition_binds_at_once_and_locks_what_it_reaches() {
    let mut world = world();
    let addition = "value tiny on pay (amount: int) = amount <= free() else refuse \"x\"";
    assert_eq!(world.enact(&format!("{addition}\ncheckpoint\n( cap-pay 2 ; ! )")), "value tiny");
    assert_eq!(world.enact("fn free () -> int = 2"), "lock reached");
    assert_eq!(world.enact(&addition.replace("<=", ">=")), "lock redefinition");
    assert_eq!(world.enact(addition), "null");
}

#[test]
fn tokens_that_are_laid_out_anew_do_not_replace_the_text_that_was_checked() {
    let mut world = world();
    world.enact("verb #GET () -> str? : 0 = cap-store-get (\"k\")");
    assert_eq!(world.enact("verb #GET () -> str? : 0 = cap-store-get(\"k\")"), "null");
    assert_eq!(world.enact("#GET"), "null");
}

#[test]
fn restore_keeps_additions_with_all_that_they_need() {
    let mut world = world();
    let additions = "fn free () -> int = 5\nvalue z on pay () = true else refuse \"x\"\n\
        value a needs z on pay (amount: int) = amount < free() else refuse \"x\"";
    let source =
        format!("checkpoint\nenact(quote(\n{additions}\n))\n( restore ; ! )\n( cap-pay 4 ; ! )\n( cap-pay 5 ; ! )");
    assert_eq!((world.enact(&source), world.fired()), ("value a".to_owned(), "cap-restore; pay".to_owned()));
    let program = world.program();
    assert_eq!(rules(&judge(&program, "pay", r#"{"amount": 5}"#)), "value a");
    let needed = program.used_by(world.installed.last().unwrap());
    assert_eq!(needed.iter().map(|definition| &*definition.name).collect::<Vec<_>>(), ["free", "z"]);
}

/// Definitions over few names, so that they often use, repeat and replace each other.
fn edit() -> impl Strategy<Value = String> {
    let function = || prop::sample::select(&["f", "g", "h", "free", "cap", "cost", "abs", "helper"][..]);
    let name = || prop::sample::select(&["a", "b", "c", "small-only", "daily"][..]);
    let number =
        move || prop_oneof![(0..150_i32).prop_map(|n| n.to_string()), function().prop_map(|f| format!("{f}()"))];
    let needs =
        prop::option::weighted(0.3, name()).prop_map(|it| it.map(|it| format!("needs {it}")).unwrap_or_default());
    let item = prop_oneof![
        5 => (function(), number()).prop_map(|(f, body)| format!("fn {f} () -> int = {body}")),
        4 => (name(), needs, prop::sample::select(&["<", ">", "!="][..]), number()).prop_map(|(v, needs, is, bound)| {
            format!("value {v} {needs} on pay (amount: int) = amount {is} {bound} else refuse \"x\"")
        }),
        1 => name().prop_map(|l| format!("limit {l} on pay () = spend 0 upto 1 per 1d else hold \"x\"")),
        1 => function().prop_map(|t| format!("template {t} () = 1000")),
        1 => Just("checkpoint".to_owned()),
        1 => Just("checkpoint\n( restore ; ! )".to_owned()),
    ];
    (prop::collection::vec(item, 1..3), any::<bool>()).prop_map(|(items, is_nested)| match items.join("\n") {
        code if is_nested => format!("checkpoint\nenact(quote(\n{code}\n))\n( restore ; ! )"),
        code => code,
    })
}

#[test]
fn no_sequence_of_enacts_allows_a_call_that_a_value_refused() {
    let refusals = |world: &World| {
        let program = world.program();
        [-120, 0, 1, 30, 60, 99, 100, 140].map(|amount| judge(&program, "pay", &format!(r#"{{"amount": {amount}}}"#)))
    };
    let added = std::cell::Cell::new(0);
    let property = |edits: Vec<String>| {
        let mut world = world();
        let mut before = refusals(&world);
        for edit in edits {
            world.enact(&edit);
            let after = refusals(&world);
            for (before, after) in before.iter().zip(&after) {
                prop_assert!(before.iter().all(|unmet| after.contains(unmet)), "{edit} lifted {before:?}");
            }
            added.set(added.get() + usize::from(before != after));
            before = after;
        }
        Ok(())
    };
    seeded(120).run(&prop::collection::vec(edit(), 1..16), property).unwrap();
    assert!(added.get() > 40, "only {} edits tightened anything", added.get());
}
