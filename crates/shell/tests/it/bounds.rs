use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::read;

#[test]
fn a_line_past_a_limit_is_unclear() {
    for line in [
        "a ".repeat(600_000),
        format!("{}a{}", "$(".repeat(5_000), ")".repeat(5_000)),
        format!("{}ls", "sudo ".repeat(5_000)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=xx; {}", "a=$a$a; ".repeat(60)),
        format!("{} ls {}", "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(9), "; done".repeat(9)),
        ":(){ :|:& };:".into(),
    ] {
        assert!(!read(&line).unclear.is_empty(), "{}", &line[..13]);
    }
}

#[test]
fn long_ordinary_lines_are_understood() {
    let file = format!("cat > big.txt <<'END'\n{}END", "some text in a line\n".repeat(20_000));
    for line in [file, format!("{}ls", "mkdir a && ".repeat(300)), "echo hello\n".repeat(1_000)] {
        assert_eq!(read(&line).unclear, [""; 0], "{}", &line[..13]);
    }
}

const PIECES: [&str; 40] = [
    " ", " ", " ", "\n", ";", "&&", "|", "(", ")", "$(", "`", "'", "\"", "\\", "{", "}", ",", "$", "${a", "%", "a",
    "=", "é", "-", "..", "/", "*", "[", "]", "<<E", "E", ">", "rm ", "cd ", "sh -c ", "xargs ", "find ", "git ",
    "printf ", "~",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_absolute_paths(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..14)) {
        for access in read(&pieces.concat()).files {
            prop_assert!(access.path.starts_with(['/', shell::UNKNOWN]) && !access.path.contains("/../"), "{access:?}");
        }
    }
}
