use crate::support::Project;
use serde_json::json;
use std::fs;

#[test]
fn fmt_rewrites_what_check_reports_and_leaves_a_broken_file_alone() {
    let project = Project::new("tool  pay(to:str)->nil:- ;; money\r\n");
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    let checked = project.run(&["fmt", "--check", "--json", "rules.sprout"]);
    assert_eq!((checked.status, checked.json()), (1, json!({"changed": ["rules.sprout"], "unmet": []})));

    project.write("broken.sprout", "fn  f (");
    let ran = project.run(&["fmt", "broken.sprout", "rules.sprout"]);
    assert!(ran.status == 1 && ran.err.contains("broken.sprout:1:8"), "{}", ran.err);
    assert_eq!(
        [read("broken.sprout"), read("rules.sprout")],
        ["fn  f (", "tool pay (to: str) -> nil : - ;; money\r\n"]
    );
    assert_eq!(project.run(&["fmt", "--check", "rules.sprout"]).status, 0);
    assert_eq!(project.run(&["fmt", "missing.sprout"]).status, 2);
}
