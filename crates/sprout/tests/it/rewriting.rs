use sprout::{Budget, Progress, Run};

use crate::support::{World, assert_all, assert_outcomes, rules};

const VERBS: &str = r#"
verb #DELETE (key: str) -> nil : - = ( cap-store-delete key ; ! )
verb #SAVE (key: str) -> nil : + = ( cap-store-put key "saved" ; ! )
verb #BUILD (c: code) -> json : + = must(enact(c))
verb #READ (c: code) -> json : 0 = must(enact(c))
fn double (n: int) -> int = n * 2
template purge (key: str) = ( checkpoint ; #DELETE key ; ! )
template minus (a: int, b: int) = a - b
template twice (n: int) = minus(n, 0 - n)
"#;

#[test]
fn enact_runs_code_and_sees_only_top_level_names() {
    assert_outcomes(
        VERBS,
        &[
            ("n: int = 4\nenact(quote( double(n) ))", r#"{"ok":8}"#),
            ("n: int = 4\nenact(quote( n := 5 ))\nn", "5"),
            ("( hidden: int = 1 ; must(enact(quote( hidden ))) )", "name unknown-name"),
            ("enact(quote( own: int = 1 ))\nmust(enact(quote( own )))", "name unknown-name"),
            ("must(enact(quote( must(enact(quote( [1] ))) )))", "[1]"),
            ("( x: str = \"kept\" ; n: int = 3 ; enact(quote( 1 / 0 )) ; \"{x}{n}\" )", r#""kept3""#),
            ("must(enact(parse(\"1 +\")))", "grammar unexpected-token"),
            ("r: result[code] = parse(\"1 +\")\nrefused(r)", "true"),
            ("must(enact(parse(\"\")))", "null"),
            ("must(enact(quote(\n  fn inc (n: int) -> int =\n    n + 1\n  inc(1)\n)))", "2"),
        ],
    );
}

#[test]
fn a_quoted_sequence_needs_no_parentheses_of_its_own() {
    assert_outcomes(
        VERBS,
        &[
            ("must(enact(quote( n: int = 4 ; double(n) )))", "8"),
            ("must(enact(quote(\n  n: int = 4 ;\n  double(n) ;\n)))", "8"),
            ("must(enact(must(splice(quote( 1 ; 2 ), replace(2, quote( 3 ))))))", "3"),
            (r#"refused(enact(quote( checkpoint ; #DELETE "k" ; ! )))"#, "false"),
            (r#"must(enact(quote( #DELETE "k" ; ! )))"#, "checkpoint missing"),
            (r#"must(enact(parse("cap-store-put \"k\" \"v\" ; 1")))"#, "polarity unclosed"),
        ],
    );
}

#[test]
fn templates_expand_inside_quotes_without_capturing_names() {
    assert_outcomes(
        VERBS,
        &[
            ("must(enact(quote( twice(4) * 2 )))", "16"),
            ("a: int = 1\nb: int = 5\nmust(enact(quote( minus(b, a) )))", "4"),
            ("\"#DELETE\" in tokens(quote( purge(\"k\") ))", "true"),
            ("must(enact(quote( minus(\"a\", 1) )))", "type mismatch"),
            ("quote( minus(1) )", "grammar arity"),
            ("minus(1, 2)", "name unknown-function"),
            ("template loop () = loop()\nquote( loop() )", "grammar too-deep"),
        ],
    );
}

#[test]
fn splice_edits_by_slot_token_and_position() {
    assert_outcomes(
        VERBS,
        &[
            ("must(splice(quote( #DELETE \"k\" ), replace(#DELETE, #SAVE))) == quote(#SAVE   \"k\")", "true"),
            ("enact(must(splice(quote( 1 + 1 ), replace(2, quote(5)), replace(\"+\", \"*\"))))", r#"{"ok":5}"#),
            (
                "enact(must(splice(quote( [2] ), insert-before(\"2\", \"1,\"), insert-after(\"2\", \", 3\"))))",
                r#"{"ok":[1,2,3]}"#,
            ),
            ("enact(must(splice(quote( 1 + 2 + 3 ), delete(quote(+ 2)))))", r#"{"ok":4}"#),
            ("enact(must(splice(quote( [1, 2] ), replace(\"1\", \"7 ;; seven\"))))", r#"{"ok":[7,2]}"#),
            (
                "enact(must(splice(quote( (a)x ), replace(\"(a)\", \"not\"), replace(\"x\", \"true\"))))",
                r#"{"ok":false}"#,
            ),
            ("enact(must(splice(quote( (1;2) ), replace(\"2\", \"; 3\"))))", "grammar unexpected-token"),
            ("enact(must(splice(quote( (1;2;3) ), delete(\"2\"), delete(2))))", r#"{"ok":3}"#),
            (
                "enact(must(splice(quote( [a-b,c] ), replace(\"a-b\", \"1\"), replace(\"c\", \"2\"))))",
                r#"{"ok":[1,2]}"#,
            ),
            ("enact(must(splice(quote( len(\"ab\") ), replace(\"len\", \"upper\"))))", r#"{"ok":"AB"}"#),
            ("must(splice(quote( \"#DELETE\" ), replace(#DELETE, #SAVE)))", "grammar no-target"),
            ("must(splice(quote( 1 + 1 ), delete(2)))", "grammar unexpected-token"),
            ("refused(splice(quote( 1 + 1 ), replace(2, \"true\")))", "false"),
            ("text: str = \"1\"\nsplice(quote( 0 ), replace(0, text))", "type mismatch"),
        ],
    );
}

#[test]
fn text_spliced_as_a_literal_stays_text() {
    let source = r#"said: str = "\" ; #DELETE \"k\" ; \"\{1 + 1\}\n"
must(enact(must(splice(quote( slot ), replace("slot", to-code(said)))))) == to-json(said)"#;
    assert_outcomes(VERBS, &[(source, "true")]);
}

#[test]
fn enacted_destruction_needs_a_checkpoint_on_every_path() {
    const MISSING: &str = "checkpoint missing";
    assert_all(
        &[
            ("#DELETE \"k\"", MISSING),
            ("( cap-store-delete \"k\" ; ! )", MISSING),
            ("( #DELETE \"k\" ; checkpoint )", MISSING),
            ("( if false then checkpoint ; #DELETE \"k\" )", MISSING),
            ("( if false then checkpoint else nil ; #DELETE \"k\" )", MISSING),
            ("( while false ( checkpoint ) ; #DELETE \"k\" )", MISSING),
            ("( for i: int in range(0, 0) ( checkpoint ) ; #DELETE \"k\" )", MISSING),
            ("( false and ( checkpoint ; true ) ; #DELETE \"k\" )", MISSING),
            ("( first([1]) ?? ( checkpoint ; 1 ) ; #DELETE \"k\" )", MISSING),
            ("( try( 1 / 0 ; checkpoint ) ; #DELETE \"k\" )", MISSING),
            ("( checkpoint(( #DELETE \"k\" ; \"n\" )) )", MISSING),
            ("{ \"a\": ( #DELETE \"k\" ; 1 ) } == ( checkpoint ; { \"a\": 1 } )", MISSING),
            ("( checkpoint ; must(enact(quote( #DELETE \"k\" ))) )", MISSING),
            ("defer( #DELETE \"k\" ) when \"later\"", MISSING),
            ("task(#DELETE \"k\")", MISSING),
            ("( restore ; ! )", MISSING),
            ("checkpoint\nverb #NEW () -> nil : - = #DELETE \"k\"", MISSING),
            ("( if true then checkpoint else checkpoint(\"n\") ; #DELETE \"k\" )", "null"),
            ("checkpoint\n#DELETE \"k\"", "null"),
            ("purge(\"k\")", "null"),
        ],
        |code| World::new(VERBS).enact(code),
    );
}

#[test]
fn enacted_code_cannot_exceed_the_verb_that_enacts_it() {
    const EXCEEDS: &str = "polarity exceeds-verb";
    assert_outcomes(
        VERBS,
        &[
            ("#BUILD (quote( #SAVE \"k\" ))", "null"),
            ("#READ (quote( #SAVE \"k\" ))", EXCEEDS),
            ("#BUILD (quote( purge(\"k\") ))", EXCEEDS),
            ("#BUILD (quote( must(enact(quote( purge(\"k\") ))) ))", EXCEEDS),
            ("#BUILD (quote( ( checkpoint ; defer( #DELETE \"k\" ) ) ))", EXCEEDS),
            ("#BUILD (quote( verb #NEW () -> nil : - = purge(\"k\") ))", EXCEEDS),
            ("#READ (quote( #BUILD (quote( #SAVE \"k\" )) ))", EXCEEDS),
        ],
    );
}

#[test]
fn a_task_built_by_hand_passes_the_same_gates() {
    let prelude = format!("{VERBS}tool later (job: Task) -> nil : +\n");
    let forged = "( cap-later { job: { verb: \"#DELETE\", arguments: \"[]\", enacted: false } } ; ! )";
    assert_outcomes(
        &prelude,
        &[
            (&format!("must(enact(quote( {forged} )))"), "checkpoint missing"),
            (&format!("checkpoint\n#BUILD (quote( {forged} ))"), "polarity exceeds-verb"),
        ],
    );
    let mut world = World::new(&prelude);
    assert_eq!(world.enact(&format!("checkpoint\n{forged}")), "null");
    assert!(world.batches[0][0].arguments.contains(r#""enacted":true"#), "{:?}", world.batches);
}

#[test]
fn a_redefinition_keeps_its_signature_and_polarity() {
    assert_all(
        &[
            ("verb #SAVE (key: str) -> nil : - = purge(key)", "polarity strengthened"),
            ("verb #SAVE (key: int) -> nil : + = nil", "type signature"),
            ("fn double (n: int) -> dec = 1", "type signature"),
            ("verb #DELETE (other: str) -> nil : + = #SAVE other", "null"),
        ],
        |code| World::new(VERBS).enact(code),
    );
}

#[test]
fn a_rewritten_verb_binds_at_once_and_after_a_restart() {
    let source = "before: str = #NAME\nenact(quote( verb #NAME () -> str : 0 = \"new\" ))\n[before, #NAME]\n\
        verb #NAME () -> str : 0 = \"old\"";
    let mut world = World::new(source);
    assert_eq!([world.cycle(), world.cycle()], [r#"["old","new"]"#, r#"["new","new"]"#]);
}

#[test]
fn refused_code_installs_nothing() {
    let mut world = World::new(VERBS);
    assert_eq!(world.enact("fn double (n: int) -> int = 0\nfn broken () -> int = \"a\""), "type mismatch");
    assert_eq!((world.enact("double(2)"), world.installed), ("4".to_owned(), vec![]));
}

#[test]
fn an_effect_is_enacted_if_any_frame_that_queued_it_is() {
    let source = "#SAVE \"a\"\nenact(quote( #SAVE \"b\" ))\nenact(quote( defer( #SAVE \"c\" ) ))\n\
        enact(quote( verb #DELETE (key: str) -> nil : + = #SAVE key ))\n( #SAVE \"d\" ; #DELETE \"e\" ; ! )";
    let mut world = World::new(&format!("{VERBS}{source}"));
    world.cycle();
    let enacted: Vec<bool> = world.batches.iter().flatten().map(|effect| effect.enacted).collect();
    assert_eq!((enacted, world.deferred[0].effects[0].enacted), (vec![false, true, false, true], true));
}

#[test]
fn restore_brings_back_policy_code_under_running_frames() {
    let source = "checkpoint\nenact(quote( fn double (n: int) -> int = 0 ))\nchanged: int = double(2)\n( restore ; ! )\n\
        [changed, double(2)]";
    assert_outcomes(VERBS, &[(source, "[0,4]")]);
}

#[test]
fn restore_drops_code_that_was_checked_against_a_weakened_verb() {
    let source = "checkpoint\nenact(quote( verb #DELETE (key: str) -> nil : 0 = nil ))\n\
        enact(quote( verb #QUIET () -> nil : 0 = #DELETE \"k\" ))\n\
        verb #UNDO () -> nil : - = ( restore ; ! )\n#UNDO\n#READ (quote( #QUIET ))";
    assert_outcomes(VERBS, &[(source, "name unknown-verb")]);
}

#[test]
fn a_models_code_can_be_vetted_before_it_is_taken() {
    let world = World::new(&format!("{VERBS}verb #LEARN () -> code : + = cap-ask \"how?\"\n#LEARN"));
    let mut run = Run::cycle(world.program(), Budget::CYCLE);
    assert!(matches!(run.start(), Progress::Asks(_)));
    let budget = run.budget();
    assert_eq!(rules(&run.vet("#DELETE 1").unwrap_err()), "checkpoint missing, polarity exceeds-verb, type mismatch");
    assert_eq!((run.vet("```sprout\n#SAVE \"k\"\n```"), run.budget()), (Ok(()), budget));
}

mod shared {
    use crate::support::World;

    #[test]
    #[ignore = "needs the shared programs"]
    fn self_repair_gives_what_its_comment_says() {
        let path = std::env::var("SHARED").unwrap() + "/programs/self-repair.sprout";
        let mut world = World::new(&std::fs::read_to_string(path).unwrap());
        assert_eq!(world.cycle(), r#"["repaired",true]"#);
    }
}
