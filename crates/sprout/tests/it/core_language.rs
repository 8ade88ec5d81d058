use crate::support::{assert_outcomes, compile, judge, outcome, rules};

#[test]
fn arithmetic_is_exact_and_checked() {
    assert_outcomes(
        "",
        &[
            ("1 + 2 * 3 - 4 / 2 % 3", "5"),
            ("[-7 / 2, -7 % 2, 7 % -2, -(1 + 1), 1_000]", "[-3,-1,1,-2,1000]"),
            ("0.1 + 0.2 == 0.3", "true"),
            ("x: dec = 1\nx / 4", "0.25"),
            ("x: dec = 1 / 4\nx", "0.25"),
            ("[1 + 0.5, 2 * 1.25, 7.5 % 2]", "[1.5,2.5,1.5]"),
            ("1 + 2 * 0.5", "2"),
            ("1 < 2 * 0.75", "true"),
            ("-9223372036854775808", "-9223372036854775808"),
            ("9223372036854775807 + 1", "fault overflow"),
            ("x: int = -9223372036854775808\nx / -1", "fault overflow"),
            ("x: int = -9223372036854775808\n0 - x", "fault overflow"),
            ("9223372036854775808", "type overflow"),
            ("79228162514264337593543950335.0 + 0.5", "type overflow"),
            ("7922816251426433759354395033.5 + 0.01", "fault overflow"),
            ("1 / 0", "fault division-by-zero"),
            ("1.0 % 0", "fault division-by-zero"),
            ("x: int = 1\nx + 0.5", "type mismatch"),
        ],
    );
}

#[test]
fn times_and_spans_combine() {
    assert_outcomes(
        "t: time = must(parse-time(\"2027-01-31T10:00:00+02:00\"))",
        &[
            ("t + 1d", r#""2027-02-01T08:00:00Z""#),
            ("[t - (t - 90m), 2 * 30s, 1h / 4, 1w % 2d, -5ms]", r#"["90m","1m","15m","1d","-5ms"]"#),
            ("1d / 1h", "24"),
            ("t < t + 1ms and 59s < 1m", "true"),
            ("t + t", "type operator"),
            ("now", r#""1970-01-02T00:00:00Z""#),
        ],
    );
}

#[test]
fn conditions_short_circuit() {
    assert_outcomes(
        "",
        &[
            ("false and 1 / 0 == 1", "false"),
            ("true or 1 / 0 == 1", "true"),
            ("not 1 == 2 and not false or false", "true"),
            ("[2 in [1, 2], 3 not in {1, 2}, \"b\" in \"abc\", \"a\" in {\"a\": 1}]", "[true,true,true,true]"),
            ("9 in [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]", "true"),
            ("\"é\" > \"z\"", "true"),
            ("if 1 > 2 then \"a\" else if 2 > 1 then \"b\" else \"c\"", r#""b""#),
            ("if true then 5", "null"),
            ("if false then 1 else 2.5", "2.5"),
            ("1 < 2 < 3", "grammar unexpected-token"),
        ],
    );
}

#[test]
fn absent_values_are_unwrapped_on_purpose() {
    assert_outcomes(
        "no: int? = none\nfive: int? = 5",
        &[
            ("[no ?? 1, five ?? 1, no ?? no ?? 2, five ?? 1 / 0]", "[1,5,2,5]"),
            ("[no == none, five != none, five == 5, none == no]", "[true,true,true,true]"),
            ("must(no)", "fault invalid"),
            ("five + 1", "type mismatch"),
            ("if true then none else 1", "null"),
            ("x: int? = if false then none else 1\nx", "1"),
            ("five in [1, 5]", "true"),
            ("( xs: list[int] = [5] ; five in xs )", "type mismatch"),
        ],
    );
}

#[test]
fn text_is_interpolated_and_escaped() {
    assert_outcomes(
        "type P = { a: int, b: str? }\np: P = { a: 1 }",
        &[
            (r#""{p.a + 1} {p} {p.b} {[1.50]} {90s}""#, r#""2 {\"a\":1,\"b\":null} none [1.5] 90s""#),
            (r#""a{"b{"c"}"}" + "d""#, r#""abcd""#),
            (r#""\{\}\t\u{1F331}\"\\""#, r#""{}\t🌱\"\\""#),
            (r#"r"\d{3}""#, r#""\\d{3}""#),
            (r#""a ;; b""#, r#""a ;; b""#),
            (r#""\d""#, "grammar malformed-text"),
            ("이름: str = \"값\"\n이름", r#""값""#),
        ],
    );
}

#[test]
fn collections_are_values() {
    assert_outcomes(
        "type P = { n: int, tags: list[str] }",
        &[
            ("a: list[int] = [1]\nb: list[int] = a\nb[0] := 2\nb := push(b, 3)\n[a, b]", "[[1],[2,3]]"),
            ("m: map[int, str] = {10: \"b\", 9: \"a\"}\nm[1] := \"c\"\nvalues(m)", r#"["c","a","b"]"#),
            (
                "m: map[str, P] = {\"k\": { n: 1, tags: [\"a\"] }}\nold: P = m[\"k\"]\nm[\"k\"].tags[0] := \"b\"\n[old, m[\"k\"]]",
                r#"[{"n":1,"tags":["a"]},{"n":1,"tags":["b"]}]"#,
            ),
            ("( xs: list[int] = [1, 2] ; for x: int in xs ( xs := push(xs, x) ) ; xs )", "[1,2,1,2]"),
            ("( n: int = 1 ; tags: list[str] = [] ; p: P = { tags, n } ; p )", r#"{"n":1,"tags":[]}"#),
            ("s: set[int] = {}\ns := add(s, 2)\ns := add(s, 1)\ns := remove(s, 3)\ns", "[1,2]"),
            ("m: map[dec, int] = {1.0: 1}\nm[1.00] := 2\nlen(m)", "1"),
            ("[1] + [2] == [1, 2]", "true"),
            ("[1][1]", "fault out-of-range"),
            ("[1][-1]", "fault out-of-range"),
            ("{\"a\": 1}[\"b\"]", "fault missing-key"),
        ],
    );
}

#[test]
fn loops_fold_lists_maps_and_ranges() {
    assert_outcomes(
        "xs: list[int] = [1, 2, 3]\nempty: list[int] = []",
        &[
            ("[all(x: int in xs, x > 0), any(x: int in xs, x > 2), all(x: int in empty, false)]", "[true,true,true]"),
            (
                "[count(x: int in xs, x > 1), sum(x: int in range(0, 101), x), sum(x: int in range(5, 1), x)]",
                "[2,5050,0]",
            ),
            ("sum(x: int in xs, to-dec(x) / 2)", "3"),
            ("sum(x: int in xs, 1m)", r#""3m""#),
            ("each(x: int in filter(x: int in xs, x != 2), \"{x}\")", r#"["1","3"]"#),
            ("each(k: str in {\"b\": 1, \"a\": 2}, k)", r#"["a","b"]"#),
            ("any(x: int in [1, 0], 1 / x == 1)", "true"),
            ("each(x: int in xs, each(y: int in range(0, x), y))", "[[0],[0,1],[0,1,2]]"),
            ("each(x: int in xs, refused(try( each(y: int in xs, 1 / (x + y - 3)) )))", "[true,true,false]"),
            (
                "type P = { n: int, s: str }\nps: list[P] = each(x: int in xs, { n: x, s: \"{x}\" })\n\
            each(p: P in filter(p: P in ps, p.n != 2), ( ps := [] ; q: P = p ; \"{p.s}{q.n}{p == q}\" ))",
                r#"["11true","33true"]"#,
            ),
            ("i: int = 0\nwhile i * i < 50 ( i := i + 1 )\ni", "8"),
            ("for x: int in xs ( x := 1 )", "name read-only"),
        ],
    );
}

#[test]
fn operands_are_evaluated_from_the_left() {
    assert_outcomes(
        "type P = { a: int, b: int }\nfn pair (a: int, b: int) -> list[int] = [a, b]",
        &[
            ("( x: int = 1 ; x + ( x := 10 ; x ) )", "11"),
            ("( x: str = \"a\" ; x + ( x := \"b\" ; x ) )", r#""ab""#),
            ("( x: int = 1 ; pair(x, ( x := 2 ; x )) )", "[1,2]"),
            ("( x: int = 1 ; p: P = { b: x, a: ( x := 2 ; x ) } ; p )", r#"{"a":2,"b":1}"#),
            ("x: int = 1\nverb #BUMP () -> int : 0 = ( x := x + 1 ; x )\n[x, #BUMP, x]", "[1,2,2]"),
        ],
    );
}

#[test]
fn json_is_read_without_converting() {
    let prelude = "j: json = { a: [1, 2.50, \"x\", none], \"odd key\": { b: true } }";
    assert_outcomes(
        prelude,
        &[
            ("[j.a[1], j.\"odd key\".b, j.missing.deeper, j.a[9]]", "[2.5,true,null,null]"),
            (
                "[j.a[0] == 1, j.a[1] == 2.5, j.a[2] == \"x\", j.a[0] == 1.0, j.a[0] == \"1\"]",
                "[true,true,true,true,false]",
            ),
            ("j.missing ?? 7", "7"),
            ("count(item: json in j.a, true)", "4"),
            ("count(item: json in j, true)", "fault invalid"),
            ("j.a[0] + 1", "type mismatch"),
            ("j.a := 1", "type assignment"),
        ],
    );
}

#[test]
fn functions_are_pure_and_may_come_in_any_order() {
    let parity = "fn even (n: int) -> bool = n == 0 or odd(n - 1)\nfn odd (n: int) -> bool = n != 0 and even(n - 1)";
    assert_outcomes(
        parity,
        &[
            ("[even(10), odd(10)]", "[true,false]"),
            (
                "f(\"a\", 2, [3], true)\nfn f (s: str, n: int, l: list[int], b: bool) -> str = \"{b}{l}{n}{s}\"",
                r#""true[3]2a""#,
            ),
            ("x: int = 1\nfn f () -> int = x", "name out-of-reach"),
            ("fn f () -> str? = cap-store-get \"k\"", "polarity impure"),
            ("fn len (x: int) -> int = x\nlen(4)", "4"),
            ("verb #EARLY () -> int : 0 = late\n#EARLY\nlate: int = 1", "fault invalid"),
        ],
    );
}

#[test]
fn keywords_are_contextual_and_column_one_ends_an_item() {
    assert_outcomes(
        "",
        &[
            ("value: int = 1\ntype: int = 2\nlimit: int = value + type\nlimit", "3"),
            ("x: int =\n1 +\n2\nx", "3"),
            ("value: int = 1\nx: int = 1 +\nvalue\nx", "2"),
            ("if false then 1\nelse 2", "2"),
            ("x: int = 1\n-2", "-2"),
            ("x: int = 1\n  - 2\nx", "-1"),
            ("[1,\n2,\n]", "[1,2]"),
            ("a: int = 3\na-b: int = 4\n[a-b, a - a-b]", "[4,-1]"),
            ("tool t () -> nil : -\n5", "5"),
        ],
    );
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean =
        "tool pay (n: int) -> nil : -\n\n;; small\nvalue small on pay (n: int) =\n  n < 5\n  else refuse \"no\"\n1\n";
    for saved in [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace('\n', "\r")] {
        assert_eq!(compile(&saved).hash(), compile(clean).hash());
        assert_eq!(rules(&judge(&compile(&saved), "pay", r#"{"n": 5}"#)), "value small");
    }
    assert_eq!(outcome(""), "null");
}

#[test]
fn a_fingerprint_follows_what_a_rule_reaches_and_not_its_layout() {
    let source = "tool t (n: int) -> nil : -\nfn a (n: int) -> bool = n < 1 or b(n)\nfn b (n: int) -> bool = a(n - 1) and c(n)\n\
        fn c (n: int) -> bool = n < 7\nfn unused () -> int = 8\nvalue v on t (n: int) = a(n) else refuse \"no\"";
    let fingerprint = |source: &str| compile(source).values()[0].fingerprint.clone();
    assert_eq!(fingerprint(source), fingerprint(&source.replace(" = ", " = ;; so\n  ").replace('8', "9")));
    for (old, new) in [("n < 7", "n < 6"), ("n - 1", "n - 2"), ("n < 1", "n < 2"), ("refuse", "hold")] {
        assert_ne!(fingerprint(source), fingerprint(&source.replace(old, new)), "{old}");
    }
}
