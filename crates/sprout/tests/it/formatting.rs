use std::path::Path;

use sprout::syntax::{Kind, format, lex, parse};

use crate::support::{assert_all, rules};

fn formatted(text: &str) -> String {
    format("main.sprout", text).unwrap_or_else(|unmet| rules(&unmet))
}

#[test]
fn spaces_and_indentation_are_set() {
    assert_all(
        &[
            ("fn  f(x:int,y : list[ str ] ?)->int=x*-1- -x", "fn f (x: int, y: list[str]?) -> int = x * -1 - -x\n"),
            ("tool a,b( n:int , .. )->json:- atomic", "tool a, b (n: int, ..) -> json : - atomic\n"),
            ("verb #V()->nil:-=(cap-a {n:1};!)", "verb #V () -> nil : - = ( cap-a { n: 1 } ; ! )\n"),
            (
                "value v on a,-( )=not(f( 1 )in[ 1 ])else hold\"x\"",
                "value v on a, - () = not (f(1) in [1]) else hold \"x\"\n",
            ),
            ("  use std / shell\ngroup g=+,-\n-1", "use std/shell\ngroup g = +, -\n-1\n"),
            ("try(#V [1] xs[0] . a;!)\nwhile f(x) (  {}  )", "try( #V [1] xs[0].a ; ! )\nwhile f(x) ( {} )\n"),
            ("\n\n;;top \n\n\n\nx:int=1;;why\n    ;; last\n\n", ";;top\n\nx: int = 1 ;;why\n;; last\n"),
            (
                "fn f () -> int =\n      ;; how\n(\na: int =\n1;\nif a > 0 then\n2\nelse\n3\n;; end\n    )",
                "fn f () -> int =\n  ;; how\n  (\n    a: int =\n      1 ;\n    if a > 0 then\n      2\n    else\n      3\n    ;; end\n  )\n",
            ),
            (
                "value v on a () =\n     if x then y\nelse refuse \"no\"",
                "value v on a () =\n  if x then y\n  else refuse \"no\"\n",
            ),
            (
                "c:code=quote(\n   fn f()->int=1 ;;as is\n   f()\n )",
                "c: code = quote(\n   fn f()->int=1 ;;as is\n   f()\n )\n",
            ),
            ("\u{feff}x:int=1\r\n\r\nx", "\u{feff}x: int = 1\r\n\r\nx\r\n"),
            ("machine m={a,b}\n go:a,b->b", "machine m = { a, b }\n  go: a, b -> b\n"),
            ("if a then ( b ;\nf(c,\nd) )", "if a then ( b ;\n            f(c,\n              d) )\n"),
            ("", ""),
            ("fn f (", "grammar unexpected-token"),
        ],
        formatted,
    );
}

/// The tree without its places, and the comments.
fn meaning(text: &str) -> (String, Vec<&str>) {
    let tokens = lex(text, 0);
    let tree = format!("{:?}", parse(text, &tokens).0);
    let tree = tree.split("Span { file: 0, start").map(|rest| rest.split_once('}').map_or(rest, |(_, rest)| rest));
    let comments = tokens.iter().filter(|token| token.kind == Kind::Comment);
    (tree.collect(), comments.map(|token| text[token.span.range()].trim_end()).collect())
}

#[track_caller]
fn assert_kept(text: &str) {
    let once = format("main.sprout", text).unwrap_or_else(|unmet| panic!("{text}\n{unmet:?}"));
    assert_eq!(meaning(&once), meaning(text), "{text}");
    assert_eq!(formatted(&once), once);
}

/// Every `.sprout` file under `path`, and every Sprout block of its pages.
fn programs(path: &Path) -> Vec<String> {
    let text = || std::fs::read_to_string(path).unwrap();
    match path.file_name().unwrap_or_default().to_str().unwrap() {
        name if name.starts_with('.') || ["target", "refused", "node_modules"].contains(&name) => Vec::new(),
        _ if path.is_dir() => path.read_dir().unwrap().flat_map(|entry| programs(&entry.unwrap().path())).collect(),
        name if name.ends_with(".sprout") => vec![text()],
        name if name.ends_with(".md") => {
            text().split("```sprout\n").skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_program_in_the_repository_keeps_its_meaning() {
    let programs = programs(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap());
    assert!(!programs.is_empty());
    programs.iter().for_each(|program| assert_kept(program));
}

#[test]
fn generated_programs_keep_their_meaning() {
    for program in crate::generated::programs(40) {
        assert_kept(&program);
        // Text cannot span lines.
        let broken = program.lines().filter(|line| !line.contains("\"{"));
        assert_kept(
            &broken
                .map(|line| line.replace(" ; ", ";\n").replace(" then ", " ;; so\n then\n") + "\n")
                .collect::<String>(),
        );
    }
}
