use sprout::{Budget, Run, Task, Wants};

use crate::support::{World, assert_all, assert_outcomes};

const TOOLS: &str = r#"
type Sent = { to: str }
tool send (to: str, note: str?) -> Sent : +
tool wipe (..) -> json : -
tool look (..) -> json : 0
tool "odd.name" (n: int) -> str : 0
value no-eve on send (to: str) = to != "eve" else refuse "Not to Eve."
verb #SEND (to: str) -> nil : + = ( cap-send to ; ! )
"#;

/// The program's outcome, then what fired.
fn effects(source: &str) -> String {
    let mut world = World::new(&format!("{TOOLS}{source}"));
    format!("{} / {}", world.cycle(), world.fired())
}

#[test]
fn a_batch_fires_whole_or_not_at_all() {
    assert_all(
        &[
            (r#"( cap-send "a" ; cap-wipe {} ; ! ; cap-send "b" ; ! )"#, "null / send wipe; send"),
            (r#"( #SEND "a" ; ( cap-wipe {} ; ! ) ; #SEND "b" ; ! )"#, "null / send wipe send"),
            (r#"( #SEND "a" ; #SEND "b" )"#, "null / send; send"),
            (r#"( for to: str in ["a", "b"] ( cap-send to ) ; ! )"#, "null / send send"),
            (r#"( cap-wipe {} ; #SEND "eve" ; ! ; #SEND "a" )"#, "value no-eve / "),
            ("( cap-wipe {} ; 1 / 0 ; ! )", "fault division-by-zero / "),
            ("( if false then cap-wipe {} ; ! )", "null / "),
            ("( for i: int in range(0, 1001) ( cap-wipe {} ) ; ! )", "limit batch / "),
        ],
        effects,
    );
}

#[test]
fn reads_return_at_once_and_do_not_see_queued_writes() {
    assert_outcomes(
        TOOLS,
        &[
            (
                "seen: str? = \"\"\n( cap-store-put \"k\" \"v\" ; seen := cap-store-get \"k\" ; ! )\n[seen, cap-store-get \"k\"]",
                r#"[null,"v"]"#,
            ),
            ("cap-look { a: [1], b: { c: none }, d: 1.5, e: 1h }", r#"{"a":[1],"b":{"c":null},"d":1.5,"e":"1h"}"#),
            ("cap-tool \"odd.name\" { n: 1 }", r#""{\"n\":1}""#),
            ("(cap-store-get \"k\") ?? \"nothing\"", r#""nothing""#),
            ("cap-store-get \"k\" ?? \"nothing\"", r#""nothing""#),
        ],
    );
}

#[test]
fn try_gives_the_results_or_the_refusal() {
    assert_all(
        &[
            (
                r#"try( cap-send "a" ; cap-send "b" "hi" ; ! )"#,
                r#"{"ok":[{"to":"a"},{"note":"hi","to":"b"}]} / send send"#,
            ),
            ("r: result[Sent] = try( cap-send \"a\" ; ! )\nmust(r).to", r#""a" / send"#),
            ("r: result[nil] = try( #SEND \"eve\" )\n#SEND \"a\"\nunmet(r)[0].rule", r#""no-eve" / send"#),
            ("refused(try( cap-wipe {} ; 1 / 0 ; ! ))\n#SEND \"a\"", "null / send"),
            ("must(try( #SEND \"eve\" ))\n#SEND \"a\"", "value no-eve / "),
            ("try( must(try( 2 )) + 1 )", r#"{"ok":3} / "#),
            (
                "fn deep (n: int) -> int = if n == 0 then 1 / n else deep(n - 1)\n( x: str = \"kept\" ; try( deep(9) ) ; x )",
                r#""kept" / "#,
            ),
        ],
        effects,
    );
}

#[test]
fn try_defer_and_enact_cannot_stand_in_an_open_batch() {
    assert_outcomes(
        TOOLS,
        &[
            ("( cap-wipe {} ; try( 1 ) ; ! )", "polarity open-batch"),
            ("( cap-wipe {} ; defer( #SEND \"a\" ) ; ! )", "polarity open-batch"),
            ("( cap-wipe {} ; enact(quote(1)) ; ! )", "polarity open-batch"),
        ],
    );
    for hidden in ["try( 1 )", "defer( #SEND \"a\" )", "enact(quote(1))"] {
        let source = format!("verb #V () -> nil : + = ( {hidden} ; nil )\n( cap-wipe {{}} ; #V ; ! )");
        assert_eq!(effects(&source), "polarity open-batch / ", "{hidden}");
    }
}

#[test]
fn polarity_is_derived_and_compared() {
    assert_outcomes(
        TOOLS,
        &[
            ("verb #V () -> nil : 0 = #SEND \"a\"", "polarity understated"),
            ("verb #V () -> nil : + = if false then ( cap-wipe {} ; ! )", "polarity understated"),
            ("verb #V () -> nil : - = #SEND \"a\"", "null"),
            ("verb #V () -> nil : - = nil\nverb #W () -> nil : + = #V", "polarity understated"),
            ("verb #V () -> nil : + = ( restore ; ! )", "polarity understated"),
            ("verb #V () -> Task : 0 = task(#SEND \"a\")", "polarity understated"),
            ("cap-send \"a\"", "polarity unclosed"),
            ("( cap-wipe {} ; ! ; cap-wipe {} )", "polarity unclosed"),
            ("value v on send () = ( #SEND \"a\" ; true ) else refuse \"no\"", "polarity impure"),
        ],
    );
}

#[test]
fn a_deferred_batch_is_handed_over_and_not_fired() {
    let source = "defer( cap-send \"a\" ; ! ) when \"night\" strength 0.4\ndefer( #SEND \"b\" ) threshold 2 expires 1h";
    let mut world = World::new(&format!("{TOOLS}{source}"));
    assert_eq!((&*world.cycle(), &*world.fired()), ("null", ""));
    let shown = |it: &sprout::Deferral| {
        format!("{} {:?} {} {} {}", it.effects[0].arguments, it.context, it.strength, it.threshold, it.expires)
    };
    let deferred: Vec<String> = world.deferred.iter().map(shown).collect();
    assert_eq!(deferred, [r#"{"to":"a"} Some("night") 0.4 1 86400000"#, r#"{"to":"b"} None 1 2 3600000"#]);
    assert_eq!(effects("defer( #SEND \"a\" ) strength 0"), "fault invalid / ");
}

#[test]
fn a_model_is_asked_for_what_its_place_declares() {
    let source = "text: str = cap-ask \"a\"\nsent: Sent = cap-ask \"b\"\nc: code = cap-ask \"c\"\n\
        n: result[int] = try( cap-ask \"d\" )\n\"{text} {sent.to} {must(enact(c))} {unmet(n)[0].rule}\"";
    let mut world = World::new(&format!("{TOOLS}{source}"));
    world.answers =
        ["hi", "```json\n{\"to\": \"bo\"}\n```", "Here:\r\n```\r\nx: int = 6\r\nx * 7\r\n```", "six"].into();
    assert_eq!(world.cycle(), r#""hi bo 42 result""#);
    let wants: Vec<&Wants> = world.questions.iter().map(|question| &question.wants).collect();
    assert!(matches!(wants[..], [Wants::Text, Wants::Value { schema }, Wants::Code, _] if schema.contains("\"to\"")));
}

#[test]
fn a_task_runs_its_verb_later() {
    let source = "verb #MIX (n: int, s: str, b: bool) -> str : 0 = \"{n}{s}{b}\"\ntask(#MIX (1 + 1) \"a\" true)";
    let mut world = World::new(source);
    let task: Task = serde_json::from_str(&world.cycle()).unwrap();
    assert_eq!(world.finish(Run::task(world.program(), &task, Budget::CYCLE).unwrap()), r#""2atrue""#);
    assert!(Run::task(world.program(), &Task { arguments: "[1]".into(), ..task }, Budget::CYCLE).is_err());
}
