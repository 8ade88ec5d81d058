use sprout::{Source, render};

use crate::support::try_compile;

#[test]
fn refused_programs_explain_the_repair() {
    insta::glob!(env!("CARGO_MANIFEST_DIR"), "tests/refused/*.sprout", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let unmet = try_compile(&text).unwrap_err();
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!("refused", render(&[Source { name: "main.sprout".into(), text }], &unmet, false));
        });
    });
}
