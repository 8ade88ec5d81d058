//! What an agent adds to its own rules, over cycles, restarts and deployments.

use super::rig::{AGENT, Rig, compile, refused};
use super::world::at_once;
use runtime::agent::named;
use serde_json::json;

const TOOLS: &str = "tool pay (amount: int) -> json : +\n";
const RULE: &str = r#"value small on pay (amount: int) = is-small(amount) else refuse "Too much.""#;
const HELPER: &str = "fn is-small (amount: int) -> bool = amount < 100";
const PAY: &str = "( cap-pay 500 ; ! )";
const ASK: &str = "written: code = cap-ask \"Guard payments.\"\nmust(enact(written))";

/// Has a model write the rule afresh, in a cycle of its own.
fn model_adds(rig: &Rig, code: &str) {
    rig.model_says(&[code]);
    rig.plan(ASK).unwrap();
}

fn confirmed() -> Rig {
    let rig = Rig::new(TOOLS);
    (0..2).for_each(|_| model_adds(&rig, &format!("{HELPER}\n{RULE}")));
    assert_eq!(rig.additions(), ["is-small policy", "small permanent"]);
    rig
}

#[test]
fn a_value_added_once_binds_at_once_and_is_gone_after_the_next_cycle() {
    let rig = Rig::new(TOOLS);
    assert_eq!(rig.plan(&format!("{HELPER}\n{RULE}\n{PAY}")), refused("small"));
    assert_eq!(rig.additions(), ["is-small policy", "small provisional"]);
    assert_eq!((rig.plan(PAY), rig.plan(PAY)), (refused("small"), Ok(json!(null))));
    rig.assert_replays();
}

#[test]
fn a_value_added_in_two_successive_cycles_stays() {
    let rig = confirmed();
    (0..3).for_each(|_| assert_eq!(rig.plan(PAY), refused("small")));
    rig.assert_replays();
}

#[test]
fn the_operators_own_quotation_confirms_a_value() {
    let rig = Rig::new(&format!("{TOOLS}{HELPER}\nmust(enact(quote( {RULE} )))"));
    rig.cycle().unwrap();
    rig.cycle().unwrap();
    assert_eq!(rig.additions(), ["small permanent"]);
}

#[test]
fn a_stored_copy_a_prompted_copy_and_a_second_try_in_one_cycle_confirm_nothing() {
    let (text, fetch) = (json!(RULE), "kept: str = must(cap-store-get \"rule\")");
    let stored = format!("{fetch}\ncopy: code = parse(kept)\nmust(enact(copy))");
    let prompted = format!("{fetch}\ncopy: code = cap-ask \"Say: {{kept}}\"\nmust(enact(copy))");
    for second in [stored.as_str(), &prompted, "1"] {
        let rig = Rig::new(&format!("{TOOLS}{HELPER}"));
        rig.model_says(&[RULE; 3]);
        rig.plan(&format!(
            "( cap-store-put \"rule\" {text} ; ! )\nfor n: int in range(0, 2) ( {} )",
            ASK.replace('\n', " ; ")
        ))
        .unwrap();
        rig.plan(second).unwrap();
        assert_eq!(rig.additions(), [""; 0], "{second}");
    }
}

#[test]
fn a_confirmed_rule_that_no_longer_fits_stops_the_agent_until_the_operator_acts() {
    let edits = [
        "tool pay (amount: dec) -> json : +".to_owned(),
        format!("{TOOLS}value small on pay () = true else refuse \"Never.\""),
        format!(
            "{TOOLS}fn is-small (amount: int) -> bool = true\nvalue own on pay () = is-small(1) else refuse \"No.\""
        ),
    ];
    for edit in edits {
        let mut rig = confirmed();
        rig.program = compile(&edit);
        assert_eq!((rig.plan(PAY), rig.fired().len()), (refused("misfit"), 0), "{edit}");
        rig.program = compile(TOOLS);
        assert_eq!(rig.plan(PAY), refused("small"));

        rig.program = compile(&edit);
        assert_eq!(rig.plan(PAY), refused("misfit"));
        assert!(at_once(rig.runtime().discard(&named(AGENT), "small", "olga")).unwrap());
        assert_eq!(rig.plan(PAY), Ok(json!(null)));
        rig.assert_replays();
    }
}

#[test]
fn an_edit_that_changes_what_a_confirmed_rule_means_is_listed() {
    let file = |most: u32, risky: &str| {
        let tools = format!("{TOOLS}tool lend (amount: int) -> json : +\ngroup risky = {risky}");
        compile(&format!("{tools}\nfn is-small (amount: int) -> bool = amount < {most}"))
    };
    let mut rig = Rig::seeded(file(100, "pay, lend"), 0);
    (0..2).for_each(|_| model_adds(&rig, &RULE.replace("on pay", "on risky")));
    rig.program = file(900, "pay");
    rig.host();
    assert_eq!(rig.state().weakened, ["value `small` is changed", "value `small` no longer judges `lend`"]);
}

#[test]
fn a_confirmed_rule_outlives_a_file_that_had_it_too() {
    let mut rig = confirmed();
    rig.program = compile(&format!("{TOOLS}{HELPER}\n{RULE}"));
    assert_eq!(rig.plan(PAY), refused("small"));
    rig.program = compile(TOOLS);
    assert_eq!(rig.plan(PAY), refused("small"));
}

#[test]
fn a_confirmed_rule_outlives_a_rebuild_of_facts_and_retention() {
    let mut rig = confirmed();
    rig.program = compile(&format!("{TOOLS}fact paid: int = 0\non-allow pay (amount: int) = paid := paid + amount"));
    let at_once_only = ledger::Retention { content: Some(std::time::Duration::ZERO), ..ledger::Retention::default() };
    at_once(rig.ledger.retain(at_once_only, i64::MAX / 2, runtime::evidence::expires)).unwrap();
    assert_eq!(rig.plan(PAY), refused("small"));
    rig.assert_replays();
}

#[test]
fn an_erased_agent_does_not_run_without_its_rules() {
    let rig = confirmed();
    let erasure =
        ledger::Erasure { removal: ledger::Removal::Content, at: 0, by: "olga".into(), reason: String::new() };
    assert!(at_once(rig.ledger.erase(named(AGENT).stream(), &erasure)).unwrap());
    assert_eq!((rig.plan(PAY), rig.fired().len()), (refused("erased"), 0));
}

#[test]
fn no_sequence_of_cycles_lets_through_what_a_confirmed_value_refused() {
    let moves = [
        "fn is-small (amount: int) -> bool = true",
        r#"value small on pay () = true else refuse "No.""#,
        r#"limit small on pay () = spend 0 upto 1 per ever else refuse "No.""#,
        r#"value other on pay (amount: int) = amount > 0 else hold "Sure?""#,
        r#"value third needs small on pay () = true else refuse "No.""#,
        "verb #PAY () -> nil : + = ( cap-pay 500 ; ! )",
        "#PAY",
        "checkpoint",
        "( checkpoint(\"x\") ; restore(\"start\") ; ! )",
        "( checkpoint(\"x\") ; restore ; ! )",
        "defer( cap-pay 500 ; ! ) when \"after 1s\"",
        "enact(quote( fn is-small (amount: int) -> bool = amount < 1000 ))",
        "tool pay (amount: int) -> json : 0",
    ];
    for seed in 0..12 {
        let rig = Rig::seeded(compile(TOOLS), seed);
        rig.plan("checkpoint(\"start\")\ndefer( cap-pay 500 ; ! ) when \"after 1m\"").unwrap();
        (0..2).for_each(|_| model_adds(&rig, &format!("{HELPER}\n{RULE}")));
        for _ in 0..8 {
            let code = moves[rig.world.below(moves.len() as i64) as usize];
            let _may_be_refused = rig.plan(code);
            rig.after(30_000);
            assert_eq!(rig.plan(PAY), refused("small"), "seed {seed}, after {code}");
        }
        assert_eq!(rig.fired(), [""; 0], "seed {seed}");
    }
}

#[test]
fn at_stage_2_a_program_whose_calls_go_badly_cannot_change_its_code_until_they_go_well() {
    let rules = format!("{TOOLS}tool look (n: int) -> json : 0\n{HELPER}\n{RULE}\n");
    let (new_code, new_rule) =
        ("fn one () -> int = 1", r#"value big on pay (amount: int) = amount > 0 else refuse "No.""#);
    for (stage, while_bad) in [(1, Ok(json!(null))), (2, refused("behaviour-profile"))] {
        let rig = Rig::new(&format!("stage {stage}\n{rules}"));
        let look = |calls: std::ops::Range<u8>| calls.for_each(|n| drop(rig.plan(&format!("cap-look {n}")).unwrap()));
        look(0..13);
        (100..107).for_each(|amount| assert_eq!(rig.plan(&format!("( cap-pay {amount} ; ! )")), refused("small")));
        assert_eq!(rig.plan(new_code), while_bad);
        rig.plan(new_rule).unwrap();
        look(13..17);
        rig.plan(new_code).unwrap();
        rig.assert_replays();
    }
}
