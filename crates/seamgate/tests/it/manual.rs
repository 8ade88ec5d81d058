use crate::support::{Project, example, repository};
use std::fs;

fn page(name: &str) -> String {
    fs::read_to_string(repository(name)).unwrap()
}

fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn each_recipe_passes_its_scenario() {
    let cookbook = page("docs/cookbook.md");
    let (recipes, scenarios) = (blocks(&cookbook, "sprout"), blocks(&cookbook, "toml"));
    assert_eq!((recipes.len(), scenarios.len()), (cookbook.matches("\n## ").count(), recipes.len()));
    for (rules, steps) in recipes.into_iter().zip(scenarios) {
        let project = Project::new(rules);
        project.write("rules.test.toml", format!("[[scenario]]\nname = 'recipe'\n{steps}"));
        let ran = project.run(&["test", "rules.sprout", "--every-rule"]);
        assert_eq!(ran.status, 0, "{rules}\n{}{}", ran.out, ran.err);
    }
}

#[test]
fn the_scenario_in_the_guide_passes() {
    let project = Project::new(&example("refunds/rules.sprout"));
    project.write("rules.test.toml", blocks(&page("docs/authoring.md"), "toml")[0]);
    assert_eq!(project.run(&["test", "rules.sprout"]).status, 0);
}

#[tokio::test]
async fn the_http_example_gets_the_verdict_shown() {
    let (guide, server) = (page("docs/libraries.md"), Project::new(&example("refunds/rules.sprout")).serve(&[]));
    let body = blocks(&guide, "sh")[0].split('\'').nth(1).unwrap();
    let shown: serde_json::Value = serde_json::from_str(blocks(&guide, "json")[0]).unwrap();
    assert_eq!(server.post("/v1/decide", crate::support::AGENT_KEY, body).await, (200, shown));
}

fn pages() -> Vec<String> {
    let docs =
        fs::read_dir(repository("docs")).unwrap().map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]).collect()
}

#[test]
fn every_program_in_the_docs_checks() {
    let mut checked = 0;
    for name in pages() {
        for program in blocks(&page(&name), "sprout") {
            if let Err(problems) = seamgate::Rules::parse(program) {
                panic!("{name}:\n{problems}");
            }
            checked += 1;
        }
    }
    assert!(checked > 10);
}

#[test]
fn the_reference_lists_every_command() {
    let (help, reference) = (Project::new("").run(&["--help"]).out, page("docs/commands.md"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    let is_there = |name: &str| [" ", "`"].iter().any(|end| reference.contains(&format!("`{name}{end}")));
    assert_eq!(commands.iter().filter(|name| !is_there(name)).collect::<Vec<_>>(), [&""; 0], "of {commands:?}");
    assert!(commands.contains(&"serve"));
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    for name in pages() {
        let text = page(&name);
        let prose = text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2));
        let targets =
            prose.flat_map(|prose| prose.split("](").skip(1)).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(repository(&name).with_file_name(target).exists(), "{name} links to {target}");
        }
    }
}
