use crate::support::{Project, example};
use serde_json::json;

#[test]
fn a_sound_program_checks_however_it_was_saved() {
    let rules = example("refunds/rules.sprout");
    for saved in [rules.clone(), format!("\u{feff}{}\r\n\r\n", rules.replace('\n', "\r\n"))] {
        let ran = Project::new(&saved).run(&["check", "rules.sprout", "--json"]);
        assert_eq!((ran.status, ran.json()), (0, json!({"unmet": []})));
    }
}

#[test]
fn a_misspelt_field_is_shown_to_people_and_recorded_for_models() {
    let project = Project::new(&example("refunds/rules.sprout").replace(".total", ".totl"));
    let shown = project.run(&["check", "rules.sprout"]);
    assert_eq!(shown.status, 1);
    assert!(shown.err.contains("rules.sprout:25") && shown.err.contains("did you mean `total`?"), "{}", shown.err);
    let unmet = &project.run(&["check", "rules.sprout", "--json"]).json()["unmet"][0];
    assert_eq!((&unmet["at"]["file"], &unmet["at"]["line"]), (&json!("rules.sprout"), &json!(25)));
}

#[test]
fn files_are_used_from_the_folder_of_the_file_that_names_them() {
    let project = Project::new("use \"parts/tools.sprout\"\nvalue few on pay (n: int) = n < most() else refuse \"no\"");
    project.write("parts/tools.sprout", "use \"../most.sprout\"\ntool pay (n: int) -> json : -");
    project.write("most.sprout", "fn most () -> int = 3");
    assert_eq!(project.run(&["check", "rules.sprout"]).status, 0);
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let ran = Project::new("").run(&["check", "missing.sprout"]);
    assert!(ran.status == 2 && ran.err.contains("cannot read missing.sprout"), "{}", ran.err);
}
