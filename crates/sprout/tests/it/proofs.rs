use sprout::{Budget, Run};

use crate::support::{World, assert_all, rules, try_compile_with};

const MAIN: &str = "use \"m.sprout\"\nfn endless () -> int = endless()\n";

/// How many destructive effects the module's first verb can have, or why that is not shown.
fn proof(module: &str) -> String {
    match try_compile_with(MAIN, &format!("proven\n{module}")) {
        Ok(program) => program.proofs()[0].destructive.to_string(),
        Err(unmet) => rules(&unmet),
    }
}

#[test]
fn a_proven_module_bounds_its_destruction() {
    let verb = |body: &str| {
        proof(&format!(
            "verb #A (keys: list[str]) -> nil : - = ( {body} ; ! )\nverb #B () -> nil : - = ( cap-store-delete \"b\" ; ! )"
        ))
    };
    assert_all(
        &[
            ("cap-store-put \"k\" \"v\"", "0"),
            ("#B ; #B", "2"),
            ("if len(keys) > 0 then ( #B ; #B ; #B ) else #B", "3"),
            ("for key: str in take(keys, 20) ( cap-store-delete key ; #B )", "40"),
            ("for i: int in range(0, 3) ( for key: str in [\"a\", \"b\"] ( #B ) )", "6"),
            ("for key: str in filter(k: str in take(keys, 4), k != \"\") ( #B )", "4"),
            ("for key: str in keys ( #B )", "proof unbounded"),
            ("while false ( nil )", "proof unbounded"),
            ("#A keys", "proof recursion"),
            ("endless()", "proof recursion"),
            ("for i: int in range(0, 9000000000000000000) ( for j: int in range(0, 9) ( nil ) )", "proof too-costly"),
        ],
        verb,
    );
    assert_eq!(proof("verb #A (c: code) -> json : 0 = must(enact(c))"), "proof open-ended");
    assert_eq!(proof("1 + 1"), "proof statement");
}

#[test]
fn proven_code_is_charged_its_bound_once_and_is_still_judged() {
    let module = "proven\nfn work (n: int) -> int = if n == 0 then 0 else sum(i: int in range(0, 1000), i)\n\
        verb #PUT () -> nil : + = ( cap-store-put \"k\" \"v\" ; ! )";
    let compiled = |top: &str| World::of(try_compile_with(&format!("{MAIN}{top}"), module).unwrap());
    let used = |top: &str| {
        let mut run = Run::cycle(compiled(top).program(), Budget::CYCLE);
        run.start();
        Budget::CYCLE.fuel - run.budget().fuel
    };
    let bound = compiled("").program().proofs().iter().find(|proof| proof.name == "work").unwrap().fuel;
    assert_eq!(used("work(0)"), used("work(1)"));
    assert!((bound..bound + 20).contains(&used("work(1)")));
    assert_eq!(compiled("value no on + () = false else refuse \"no\"\n#PUT").cycle(), "value no");
}
