use serde_json::json;
use sprout::{Type, Value, canonical_json};

use crate::support::{assert_outcomes, compile};

#[test]
fn lists() {
    assert_outcomes(
        "xs: list[int] = [3, 1, 2, 1]\nempty: list[int] = []\nsome: list[int?] = [1, none]",
        &[
            ("[len(xs), len(empty)]", "[4,0]"),
            ("[get(xs, 0), get(xs, 4), get(xs, -1), first(xs), last(xs), first(empty)]", "[3,null,null,3,1,null]"),
            (
                "[push(empty, 1), take(xs, 2), take(xs, -1), take(xs, 9), skip(xs, 3), skip(xs, 9)]",
                "[[1],[3,1],[],[3,1,2,1],[1],[]]",
            ),
            (
                "[reverse(xs), sort(xs), unique(xs), flatten([xs, empty, [9]]), present(some)]",
                "[[1,2,1,3],[1,1,2,3],[3,1,2],[3,1,2,1,9],[1]]",
            ),
            ("[index-of(xs, 1), index-of(xs, 7), min(xs), max(xs), max(empty)]", "[1,null,1,3,null]"),
            ("[range(-1, 2), range(2, 2), range(2, 1)]", "[[-1,0,1],[],[]]"),
            ("sort([10, 9.5, -1])", "[-1,9.5,10]"),
            ("len(1)", "type mismatch"),
            ("push(xs, \"a\")", "type mismatch"),
        ],
    );
}

#[test]
fn maps_and_sets() {
    assert_outcomes(
        "m: map[str, int] = {\"b\": 2, \"a\": 1}\ns: set[int] = {2, 1}",
        &[
            ("[len(m), len(s), get(m, \"a\") ?? 0, get(m, \"z\") ?? 0]", "[2,2,1,0]"),
            ("[has(m, \"a\"), has(m, \"z\"), has(s, 1), has(s, 3)]", "[true,false,true,false]"),
            ("\"{keys(m)} {values(m)}\"", r#""[\"a\",\"b\"] [1,2]""#),
            (
                "[put(m, \"a\", 5), remove(m, \"a\"), merge(m, {\"b\": 7}), m]",
                r#"[{"a":5,"b":2},{"b":2},{"a":1,"b":7},{"a":1,"b":2}]"#,
            ),
            (
                "[add(s, 0), remove(s, 1), union(s, {3}), intersection(s, {2, 3}), difference(s, {2, 3})]",
                "[[0,1,2],[2],[1,2,3],[2],[1]]",
            ),
            ("to-list(to-set([2, 1, 2]))", "[1,2]"),
            ("to-set([[1]])", "type key"),
        ],
    );
}

#[test]
fn numbers() {
    assert_outcomes(
        "",
        &[
            (
                "[min(1, 2), max(1, 2), abs(-3), floor(-1.5), ceil(-1.5), round(2.5), round(-2.5), floor(2)]",
                "[1,2,3,-2,-1,3,-3,2]",
            ),
            (
                "[abs(-1.5), to-dec(2), round(1.005, 2), round(1.5, 99), max(1, 1.5), min(2.5, 2)]",
                "[1.5,2,1.01,1.5,1.5,2]",
            ),
            ("x: dec = abs(-2)\nx", "2"),
            ("[parse-int(\" 12 \"), parse-int(\"1.5\"), parse-int(\"99999999999999999999\")]", "[12,null,null]"),
            (
                "[parse-dec(\"1e2\"), parse-dec(\"0.10\"), parse-dec(\"1,000\"), parse-dec(\"1e99\")]",
                "[100,0.1,null,null]",
            ),
            ("abs(-9223372036854775808)", "fault overflow"),
            ("round(99999999999999999999.5)", "fault overflow"),
        ],
    );
}

#[test]
fn text_counts_characters() {
    assert_outcomes(
        "s: str = \"añb c\"",
        &[
            ("[len(s), index-of(s, \"b\") ?? -1, index-of(s, \"z\") ?? -1]", "[5,2,-1]"),
            ("[starts-with(s, \"añ\"), ends-with(s, \"b\"), contains(s, \"b \")]", "[true,false,true]"),
            ("[strip-prefix(s, \"a\"), strip-suffix(s, \" c\"), strip-prefix(s, \"b\")]", r#"["ñb c","añb",null]"#),
            (
                "[take(s, 2), skip(s, 2), take(s, 9), upper(s), lower(\"ÑA\"), trim(\" a\\n\")]",
                r#"["añ","b c","añb c","AÑB C","ña","a"]"#,
            ),
            (
                "[split(\"a,,b\", \",\"), lines(\"a\\r\\nb\\n\"), words(\" a  b \"), chars(\"añ\")]",
                r#"[["a","","b"],["a","b"],["a","b"],["a","ñ"]]"#,
            ),
            (
                "[join([\"a\", \"b\"], \"-\"), replace(\"aXa\", \"a\", \"bb\"), repeat(\"ab\", 2), repeat(\"a\", -1)]",
                r#"["a-b","bbXbb","abab",""]"#,
            ),
            ("[to-str(1.50), to-str(true), to-str([\"a\"])]", r#"["1.5","true","[\"a\"]"]"#),
            ("split(s, \"\")", "fault invalid"),
        ],
    );
}

#[test]
fn patterns() {
    assert_outcomes(
        "s: str = \"a1 b22\"",
        &[
            (r#"[matches(s, r"\d{2}"), matches(s, r"^\d"), matches(s, "(?i)" + "B")]"#, "[true,false,true]"),
            (r#"[find(s, r"\d+"), find(s, "z")]"#, r#"["1",null]"#),
            (r#"find-all(s, r"\d+")"#, r#"["1","22"]"#),
            (r#"[captures(s, r"(b)(x)?(\d+)"), captures(s, "z")]"#, r#"[["b","","22"],null]"#),
            (r#"replace-matches(s, r"(\d)+", "$1")"#, r#""a$1 b$1""#),
            (r#"matches(s, "(")"#, "grammar pattern"),
            (r#"matches(s, "(" + s)"#, "fault invalid"),
        ],
    );
}

#[test]
fn json_results_and_code() {
    let prelude =
        "type P = { n: int, at: time? }\nj: json = { n: 1, d: 1.5, s: \"x\", b: true, l: [\"y\", { k: \"z\" }] }";
    assert_outcomes(
        prelude,
        &[
            ("p: P? = from-json(j)\np", r#"{"n":1,"at":null}"#),
            ("p: P? = from-json(j.l)\np", "null"),
            (
                "p: P = must(parse-json(\"\\{\\\"n\\\": 2.0, \\\"at\\\": \\\"2027-01-01\\\"\\}\"))\njson-text(p)",
                r#""{\"n\":2,\"at\":\"2027-01-01T00:00:00Z\"}""#,
            ),
            (
                "each(v: json in [j, j.l, j.n, j.d, j.s, j.b, j.no], kind(v))",
                r#"["object","array","number","number","string","bool","null"]"#,
            ),
            (
                "\"{as-str(j.s)} {as-str(j.n)} {as-bool(j.b)} {as-int(j.n)} {as-int(j.d)} {as-dec(j.n)} {as-dec(j.s)}\"",
                r#""x none true 1 none 1 none""#,
            ),
            (
                "[len(must(as-list(j.l))), len(must(as-map(j))), len(j), len(j.s), len(keys(j)), len(keys(j.n))]",
                "[2,5,5,1,5,0]",
            ),
            ("[has(j, \"n\"), has(j.n, \"n\"), as-list(j) == none]", "[true,false,true]"),
            ("strings(j)", r#"["y","z","x"]"#),
            ("to-json(1.0) == j.n", "true"),
            ("r: result[int] = ok(1)\n\"{must(r)} {refused(r)} {unmet(r)}\"", r#""1 false []""#),
            ("r: result[int] = refusal(\"why\")\nunmet(r)[0].message", r#""why""#),
            ("n: int = if false then 1 else fail(\"why\")", "fault invalid"),
            ("n: int = if true then fail(\"why\") else 1", "fault invalid"),
            ("tokens(quote( f(1.5, \"a b\") ))", r#"["f","(","1.5",",","\"a b\"",")"]"#),
        ],
    );
}

#[test]
fn to_code_spells_a_value_of_any_type() {
    let cases = [
        ("int", "-5"),
        ("dec", "-1.5"),
        ("dec", "2"),
        ("span", "-90s"),
        ("str?", "none"),
        ("bool", "true"),
        ("nil", "nil"),
        ("time", "from-unix(5)"),
        ("json", "{ a: [1, none] }"),
        ("json", "none"),
        ("list[dec]", "[]"),
        ("set[str]", "{\"a\"}"),
        ("map[int, P]", "{-1: { \"odd name\": \"\\{\" }}"),
        ("result[int]", "ok(1)"),
        ("code", "quote( 1 + \"a\" )"),
    ];
    let cases = cases.map(|(ty, value)| {
        format!("x: {ty} = {value}\nmust(enact(must(splice(quote( ( y: {ty} = slot ; y == x ) ), replace(\"slot\", to-code(x))))))")
    });
    assert_outcomes("type P = { \"odd name\": str }", &cases.each_ref().map(|source| (&**source, "true")));
}

#[test]
fn times() {
    assert_outcomes(
        "t: time = must(parse-time(\"2027-01-31T23:30:00-01:00\"))",
        &[
            (
                "[year(t), month(t), day(t), weekday(t), hour(t), minute(t), to-unix(from-unix(-1) + 1ms)]",
                "[2027,2,1,1,0,30,-1]",
            ),
            ("date(t)", r#""2027-02-01""#),
            ("[parse-time(\"2027-02-30\"), parse-time(\"2027-01-31T10:00:00\")]", "[null,null]"),
            ("[parse-span(\"120s\"), parse-span(\"soon\")]", r#"["2m",null]"#),
            ("year(from-unix(9000000000000000))", "fault invalid"),
        ],
    );
}

#[test]
fn an_address_that_could_reach_two_people_does_not_parse() {
    assert_outcomes(
        "",
        &[
            (
                "parse-email(\"Bo <Bo@Example.COM>\")",
                r#"{"local":"Bo","domain":"example.com","address":"Bo@example.com"}"#,
            ),
            (
                r#"present(each(a: str in ["a@b@c.com", "a%c@b.com", "a@b.com <c@d.com>", "a@b.com\nBcc: c", "a@"], parse-email(a)))"#,
                "[]",
            ),
            ("len(must(parse-emails(\"a@b.com; c@d.com,\")))", "2"),
            ("parse-emails(\"a@b.com, c\")", "null"),
        ],
    );
}

#[test]
fn json_numbers_never_pass_through_a_float() {
    let text =
        r#"{"b": [1.0, 1e2, -0, 0.1, 9007199254740993, 123456789012345678901234567890123, 1e400], "a": "\u00e9"}"#;
    let canonical = r#"{"a":"é","b":[1,100,0,0.1,9007199254740993,123456789012345678901234567890123,1e400]}"#;
    assert_eq!(canonical_json(text).unwrap(), canonical);
    for bad in [r#"{"a": 1, "\u0061": 2}"#, "[1,]", "01", "1 1", r#""\ud800""#, "nul", ""] {
        assert!(canonical_json(bad).is_err(), "{bad}");
    }
    assert!(Value::decode(&Type::Int, "1.5").is_err());
}

#[test]
fn every_wrong_argument_of_a_call_is_reported() {
    let program =
        compile("type Line = { n: int }\ntool t (count: int, lines: list[Line], note: str?, to: str) -> nil : +");
    let arguments = json!({"count": "1", "lines": [{"n": 1}, {}], "note": null, "too": "x"}).to_string();
    let unmet = program.tool("t").unwrap().arguments(&arguments).unwrap_err();
    assert_eq!(
        unmet.iter().map(|unmet| &*unmet.message).collect::<Vec<_>>(),
        [
            "`count` must be int, but is a string",
            "`lines[1].n` must be int, but is missing",
            "`too` is not an argument of this tool",
            "`to` must be str, but is missing",
        ]
    );
}
