use std::collections::BTreeSet;

use sprout::{GUIDE, built_ins};

use crate::support::{compile, outcome};

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_reference_lists_every_built_in_and_no_other() {
    let (mut tables, mut section) = (String::new(), "");
    for (heading, built_in) in built_ins() {
        if std::mem::replace(&mut section, heading) != heading {
            tables += &format!("\n### {heading}\n\n| Function | Gives |\n|---|---|\n");
        }
        tables += &format!("| `{}` | {} |\n", built_in.signature, built_in.doc);
    }
    let page = page("language.md");
    assert!(page[page.find("\n### ").unwrap()..] == tables, "docs/language.md must end with:\n{tables}");
}

#[test]
fn the_tutorial_gives_the_values_that_it_shows() {
    let page = page("tutorial.md");
    let steps: Vec<_> = page.split("```sprout\n").skip(1).map(|rest| rest.split_once("```").unwrap()).collect();
    assert_eq!(steps.len(), 4);
    for (program, after) in steps {
        assert_eq!(outcome(program), after.split_once("the value `").unwrap().1.split('`').next().unwrap());
    }
}

#[test]
fn the_guide_for_models_shows_code_that_checks_and_built_ins_that_exist() {
    let example: Vec<&str> = GUIDE.lines().filter_map(|line| line.strip_prefix("    ")).collect();
    assert_eq!(compile(&example.join("\n")).limits().len(), 1);

    let names: BTreeSet<&str> = built_ins().map(|(_, built_in)| built_in.name()).collect();
    let listed = GUIDE.split_once("Built in: `").unwrap().1.split('`').next().unwrap();
    assert_eq!(listed.split_whitespace().filter(|name| !names.contains(name)).collect::<Vec<_>>(), [""; 0]);
}
