//! Code that tries to take more than its share. Tests run on threads with a 2 MB stack.

use sprout::{Budget, Type, Value};

use crate::support::{World, assert_all, compile, judge, outcome, rules, try_compile};

const SMALL: Budget = Budget { fuel: 2_000_000, memory: 4 << 20 };

fn within_a_small_budget(source: &str) -> String {
    let mut world = World::new(source);
    world.budget = Some(SMALL);
    world.cycle()
}

#[test]
fn endless_work_runs_out_of_fuel() {
    const FUEL: &str = "fault fuel";
    let shared = "a: list[int] = range(0, 1000)\nb: list[list[int]] = each(i: int in a, a)\n\
        c: list[list[list[int]]] = each(i: int in a, b)\n";
    assert_all(
        &[
            ("while true ( nil )", FUEL),
            ("for i: int in range(0, 9000000000000000000) ( nil )", FUEL),
            ("fn f (n: int) -> int = if n == 0 then 0 else f(n - 1) + f(n - 1)\nf(90)", FUEL),
            ("while true ( try( while true ( nil ) ) )", FUEL),
            ("while true ( try( range(0, 9000000000) ) )", FUEL),
            ("while true ( enact(quote( while true ( nil ) )) )", FUEL),
            ("s: str = repeat(\"a\", 1000000)\nwhile true ( contains(s, \"b\") )", FUEL),
            ("matches(repeat(\"a\", 100000), r\"(a{1,100}){1,100}b\")", FUEL),
            (&format!("{shared}c == c"), FUEL),
            (&format!("{shared}c"), FUEL),
            ("fn f (n: int) -> int = f(n + 1)\nf(0)", "fault depth"),
        ],
        within_a_small_budget,
    );
}

#[test]
fn memory_bombs_are_refused_before_they_are_built() {
    const MEMORY: &str = "fault memory";
    let wide: String = (0..100).map(|n| format!("f{n}: int?, ")).collect();
    assert_all(
        &[
            ("s: str = \"ab\"\nwhile true ( s := s + s )", MEMORY),
            ("l: list[int] = [1]\nwhile true ( l := l + l )", MEMORY),
            ("l: list[int] = []\nwhile true ( l := push(l, 1) )", MEMORY),
            ("m: map[int, int] = {}\nwhile true ( m[len(m)] := 1 )", MEMORY),
            ("each(i: int in range(0, 10000), {i: i}) == []", MEMORY),
            ("range(0, 9000000000000000000)", MEMORY),
            ("repeat(\"ab\", 9000000000000000000)", MEMORY),
            ("s: str = repeat(\"a\", 10000)\nreplace(s, \"a\", s)", MEMORY),
            ("s: str = repeat(\"a\", 10000)\nreplace-matches(s, \"a\", s)", MEMORY),
            ("s: str = repeat(\"a\", 10000)\njoin(chars(s), s)", MEMORY),
            ("chars(repeat(\"a\", 1000000))", MEMORY),
            (
                &format!(
                    "type W = {{ {wide} }}\nw: list[W]? = parse-json(\"[\" + repeat(r\"{{}},\", 9000) + r\"{{}}]\")"
                ),
                MEMORY,
            ),
            (
                &format!(
                    "type L = {{ {}: int? }}\nl: L = {{}}\nlen(\"{{each(i: int in range(0, 20000), l)}}\")",
                    "f".repeat(250)
                ),
                MEMORY,
            ),
        ],
        within_a_small_budget,
    );
}

#[test]
fn code_that_grows_itself_is_refused() {
    assert_all(
        &[
            ("c: code = quote( must(enact(c)) )\nmust(enact(c))", "fault depth"),
            ("verb #V () -> json : 0 = must(enact(quote( #V )))\n#V", "fault depth"),
            ("c: code = quote( [enact(c), enact(c), enact(c)] == [] )\nenact(c)\n1", "1"),
            ("template t () = [t(), t(), t(), t()]\nquote( t() )", "fault memory"),
            ("c: code = quote( [0, 0] )\nwhile true ( c := must(splice(c, replace(\"0\", c))) )", "fault fuel"),
            ("j: json = 1\nwhile true ( j := [j] )", "fault invalid"),
        ],
        within_a_small_budget,
    );
}

#[test]
fn a_search_pays_for_its_slowest_path() {
    assert_all(
        &[
            (r#"matches(repeat("ab", 50000), r"a[ab]{400}c")"#, "fault fuel"),
            (r#"len(find-all(repeat("A", 5000), ".*[^A-Z]|[A-Z]"))"#, "fault fuel"),
            (r#"matches(repeat("ab", 50000), "(?i)password|secret")"#, "false"),
            (r#"len(find-all(repeat("one two ", 4000), "[a-z]+"))"#, "8000"),
        ],
        within_a_small_budget,
    );
}

#[test]
fn the_caller_of_a_runaway_enact_goes_on() {
    assert_all(
        &[
            ("unmet(enact(quote( while true ( nil ) )))[0].rule", r#""fuel""#),
            ("unmet(enact(quote( ( s: str = \"ab\" ; while true ( s := s + s ) ) )))[0].rule", r#""memory""#),
            ("unmet(enact(parse(repeat(\"1\\n\", 20000))))[0].rule", r#""fuel""#),
            (r#"unmet(enact(quote( matches("", r"\w{40}") )))[0].rule"#, r#""fuel""#),
        ],
        within_a_small_budget,
    );
}

#[test]
fn a_rule_that_never_ends_refuses() {
    let program = compile("tool t () -> nil : 0\nvalue v on t () = ( while true ( nil ) ; true ) else refuse \"no\"");
    assert_eq!(rules(&judge(&program, "t", "{}")), "value v");
}

#[test]
fn nesting_is_refused_before_the_stack_ends() {
    let prelude =
        "type R = { n: int }\nfn f (n: int) -> int = n\nverb #V (n: int) -> int : 0 = n\nxs: list[int] = [0]\n";
    let shapes = [
        ("(", ")"),
        ("[", "]"),
        ("f(", ")"),
        ("abs(", ")"),
        ("- ", ""),
        ("", " + 0"),
        ("xs[", "]"),
        ("#V (", ")"),
        ("if true then ", " else 0"),
        ("if false then 0 else ", ""),
        ("len(\"{", "}\")"),
        ("must(try(", "))"),
        ("sum(x: int in xs, ", ")"),
        ("( r: R = { n: ", " } ; r.n )"),
        ("first(xs) ?? ", ""),
        ("{ 1: ", " }[1]"),
        ("( xs[0] := ", " ; 0 )"),
        ("( for x: int in xs ( ", " ) ; 0 )"),
        ("( defer( ", " ) ; 0 )"),
    ];
    for (before, after) in shapes {
        let nested =
            |depth: usize| outcome(&format!("{prelude}( {}xs[0]{} )", before.repeat(depth), after.repeat(depth)));
        assert_eq!(nested(20_000), "grammar too-deep", "{before}");
        let deepest = (1..=100).rev().map(nested).find(|outcome| outcome != "grammar too-deep");
        assert!(deepest.is_some_and(|outcome| !outcome.contains("unexpected-token")), "{before}");
    }
}

#[test]
fn long_chains_of_definitions_do_not_recurse() {
    let records: String = (0..200)
        .map(|n| format!("type T{n} = {{ a: {}T{}{} }}\n", "list[".repeat(90), n + 1, "]".repeat(90)))
        .collect();
    assert!(outcome(&records).starts_with("type too-deep"));

    let chain = |n| format!("fn f{n} () -> bool = f{}()\nvalue v{n} on * () = f{n}() else refuse \"no\"\n", n + 1);
    let chain = (0..3000).map(chain).collect::<String>() + "fn f3000 () -> bool = true\n";
    assert_eq!(compile(&chain).values().len(), 3000);
    assert!(outcome(&format!("proven\n{chain}")).starts_with("proof too-deep"));
}

#[test]
fn oversized_programs_are_refused_with_few_problems() {
    let patterns: String = (0..130).map(|n| format!("matches(\"\", \"(?x){n:16000}\")\n")).collect();
    let locals: String = (0..300).map(|n| format!("x{n}: int = 1 ; ")).collect();
    assert_all(
        &[
            (&" ".repeat(5 << 20), "grammar too-large"),
            (&format!("{}: int = 1", "x".repeat(257)), "grammar too-large"),
            (&format!("( {locals} 1 )"), "grammar too-large"),
            (r#"matches("", r"(\w{100}){100}")"#, "grammar pattern"),
        ],
        outcome,
    );
    assert!(try_compile(&patterns).unwrap_err()[0].message.contains("too large together"));
    assert_eq!(try_compile(&"unknown\n".repeat(10_000)).unwrap_err().len(), 100);
    assert!(Value::decode(&Type::Json, &"[".repeat(100_000)).is_err());
}
