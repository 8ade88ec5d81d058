use super::client::{Client, text, verdict};
use super::mock::{CURRENT, Mock, OLDER};
use crate::support::{Project, brief};
use serde_json::json;

const RULES: &str = r#"
tool new__pay, old__pay (amount: json) -> str : -
value own-figure on * () = not ("tool" in origins(arguments)) else refuse "A tool gave that figure."
"#;

/// One server is reached over HTTP. The other is a process: a second gateway, in front of a mock.
#[tokio::test]
async fn several_servers_stand_behind_one() {
    let (project, new, old) = (Project::new(RULES), Mock::start(CURRENT).await, Mock::start(OLDER).await);
    project.write("open.sprout", "tool * (..) -> json : -");
    let inner = ["mcp", "open.sprout", "--ledger", "inner.db", "--log", "error", "--url", "${UNSET:-http}://${AT}"]
        .map(|word| word.replace("${AT}", &old.url[7..]));
    let servers = json!({"new": {"type": "http", "url": new.url}, "old": {"command": env!("CARGO_BIN_EXE_seamgate"), "args": inner}});
    project.write("servers.json", format!("\u{FEFF}{:#}\r\n", json!({"mcpServers": servers})));
    let mut client = Client::start(&project, OLDER, &["--servers", "servers.json"]).await;

    assert_eq!(client.list("tools", "name").await, ["new__pay", "old__pay"]);
    assert_eq!(text(&client.call("old__pay", json!({"amount": 1})).await), "done");
    assert_eq!((new.calls().len(), old.calls()), (0, vec![r#"pay {"amount":1}"#.to_owned()]));

    assert_eq!(client.list("prompts", "name").await, ["new__greet", "old__greet"]);
    let prompt = client.ask("prompts/get", json!({"name": "old__greet"})).await;
    assert_eq!(prompt["messages"][0]["content"]["text"], format!("\"greet\" from {OLDER}"));

    let uris = client.list("resources", "uri").await;
    assert_eq!(
        uris,
        [(CURRENT, 0), (CURRENT, 1), (OLDER, 0), (OLDER, 1)].map(|(server, page)| format!("note://{server}/{page}"))
    );
    assert_eq!(
        client.ask("resources/read", json!({"uri": uris[3]})).await["contents"][0]["text"],
        format!("{OLDER} says pay 666")
    );
    assert_eq!(brief(&verdict(&client.call("new__pay", json!({"amount": 666})).await)), "refuse own-figure");
    client.finish().await;
    project.assert_replays();
}

#[test]
fn a_server_that_cannot_be_used_is_named() {
    let project = Project::new(RULES);
    let ran = project.run(&["mcp", "rules.sprout", "--", "./no-such-server"]);
    assert!(ran.status == 2 && ran.out.is_empty() && ran.err.contains("cannot start ./no-such-server"), "{}", ran.err);
    for (servers, cause) in [
        (json!({}), "names no server"),
        (json!({"a__b": {"command": "x"}}), "`a__b` needs a name"),
        (json!({"a": {"args": []}}), "either `command` or `url`"),
        (json!({"a": {"command": "x", "env": {"KEY": "${MISSING}"}}}), "MISSING, which is not set"),
    ] {
        project.write("servers.json", json!({"mcpServers": servers}).to_string());
        let ran = project.run(&["mcp", "rules.sprout", "--servers", "servers.json"]);
        assert!(ran.status == 2 && ran.err.contains(cause), "{}", ran.err);
    }
}

#[cfg(unix)]
#[test]
fn a_server_is_not_given_the_operators_token() {
    let project = Project::new(RULES);
    project.run(&["mcp", "rules.sprout", "--", "sh", "-c", "env > seen.txt"]);
    let seen = std::fs::read_to_string(project.path("seen.txt")).unwrap();
    assert!(seen.contains("HOME=") && !seen.contains("SEAMGATE_"));
}
