use crate::overseeing::{RULES, hold, shop};
use crate::support::{Project, repository};
use serde_json::json;

#[tokio::test]
async fn a_flag_beats_its_variable_which_beats_the_file() {
    let project = shop();
    let file = "\u{feff}rules = 'rules.sprout'\r\nlisten = '127.0.0.1:0'\r\n\r\nticket_lifetime = '1h'\r\n";
    project.write("seamgate.toml", file);
    for (variable, flag, hours) in
        [(None, None, 1), (Some("2h"), None, 2), (Some("2h"), Some("--ticket-lifetime=3d"), 72)]
    {
        let mut command = project.command(&["serve", "--json"]);
        command.args(flag).envs(variable.map(|value| ("SEAMGATE_TICKET_LIFETIME", value)));
        let server = project.start(command);
        let held = server.read(&format!("approvals/{}", hold(&server, &hours.to_string()).await)).await;
        assert_eq!(held["expires"].as_i64().unwrap() - held["call"]["at"].as_i64().unwrap(), hours * 3_600_000);
    }
}

#[tokio::test]
async fn other_commands_find_the_servers_ledger_and_paths_start_at_the_file() {
    let project = Project::new("");
    project.write("etc/shop.sprout", RULES);
    project.write("etc/gate.toml", "rules = 'shop.sprout'\nledger = 'data/shop.db'\noperator = ['ana', 'bo']");
    let server =
        project.start(project.command(&["serve", "--json", "--config", "etc/gate.toml", "--listen", "127.0.0.1:0"]));
    let ticket = hold(&server, "c").await;
    assert!(project.path("etc/data/shop.db.operator-token.bo").exists());
    let approved = project.command(&["approvals", "approve", &ticket]).env("SEAMGATE_CONFIG", "etc/gate.toml").output();
    assert!(approved.unwrap().status.success());
    assert_eq!(server.read("approvals").await["approvals"], json!([]));
}

#[test]
fn a_bad_setting_is_named_and_no_secret_is_repeated() {
    let project = shop();
    for (file, cause) in [
        ("lissen = 'x'", "no setting \"lissen\""),
        ("listen = ['a', 'b']", "\"listen\" takes text"),
        ("\nwebhook = 'http://host/SECRET", "line 2"),
        ("ticket-lifetime = 'soon'", "seamgate.toml"),
        ("log = 'verbose'", "--log takes"),
        ("listen = '127.0.0.1:0'\nwebhook = 'ftp://host/SECRET'", "http or https"),
    ] {
        project.write("seamgate.toml", file);
        let ran = project.run(&["serve"]);
        assert!(ran.status == 2 && ran.err.contains(cause) && !ran.err.contains("SECRET"), "{file}: {}", ran.err);
    }
    assert!(!project.run(&["serve", "--help"]).out.contains("SECRET"));
    assert!(project.run(&["serve", "--config", "missing.toml"]).err.contains("missing.toml"));
}

/// The text of each block of that language on a page of the manual.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository("docs").join(page)).unwrap();
    page.split(&format!("```{language}\n")).skip(1).map(|block| block.split("```").next().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn the_manuals_settings_and_throttles_work() {
    let project = Project::new(&blocks("approvals.md", "sprout").concat());
    project.write("seamgate.toml", &blocks("operating.md", "toml")[0]);
    let server = project.start(project.command(&["serve", "--json", "--listen", "127.0.0.1:0"]));
    let mut allowed = 0;
    for n in 0..70 {
        allowed +=
            u32::from(server.decide("c", &n.to_string(), "search", json!({"page": n})).await["verdict"] == "allow");
    }
    assert_eq!(allowed, 60);
    assert_eq!(server.decide("c", "big", "refund", json!({"amount": 900})).await["unmet"][0]["gate"], "limit");
}
