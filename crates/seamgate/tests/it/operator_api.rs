use crate::browsing::Browser;
use crate::overseeing::{cancel, hold, look_up, shop};
use crate::support::{AGENT_KEY, OPERATOR_TOKEN, Project};
use serde_json::json;
use std::fs;

fn token_of(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(&format!(".seamgate/ledger.db.operator-token.{name}"))).unwrap().trim().to_owned()
}

#[tokio::test]
async fn the_agent_key_opens_no_operator_route_and_a_viewer_changes_nothing() {
    let project = shop();
    let server = project.serve(&["--viewer", "vi"]);
    let (ticket, viewer) = (hold(&server, "c").await, token_of(&project, "vi"));
    let document = server.get("/openapi.json", "").await.1;
    let routes = document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/operator/"));
    assert!(routes.clone().count() >= 14);
    for (path, item) in routes.chain([(&"/metrics".to_owned(), &json!({}))]) {
        let path = path.replace("{ticket}", &ticket);
        for token in [AGENT_KEY, "", "wrong"] {
            let answer = if item["post"].is_null() {
                server.get(&path, token).await
            } else {
                server.post(&path, token, "{}").await
            };
            assert_eq!(answer.0, 401, "{path} with {token:?}");
        }
        if !item["post"].is_null() {
            assert_eq!(server.post(&path, &viewer, "{}").await.0, 403, "{path}");
        }
    }
    assert_eq!(server.get("/operator/approvals", &viewer).await.1["approvals"][0]["state"], "pending");
    assert_eq!(Browser::new(&server).submit("/console/sign-in", &[("token", AGENT_KEY)]).await.status(), 401);
}

#[tokio::test]
async fn an_act_is_recorded_under_the_name_that_holds_the_token() {
    let project = shop();
    let mut command = project.command(&["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0"]);
    command.args(["--operator", "ana,bo@shop.example"]).env("SEAMGATE_OPERATOR_TOKEN_BO_SHOP_EXAMPLE", "bo's token");
    let server = project.start(command);
    let approve = format!("/operator/approvals/{}/approve", hold(&server, "c").await);
    assert_eq!(server.post(&approve, &token_of(&project, "ana"), "").await.1["answer"]["by"], "ana");
    assert_eq!(server.post("/operator/stop", "bo's token", "").await.1["stops"][0]["by"], "bo@shop.example");
}

#[test]
fn a_shared_token_or_a_strange_name_does_not_start() {
    let project = shop();
    let serve = |name| project.command(&["serve", "--listen", "127.0.0.1:0", "--operator", name]);
    for (name, cause) in [("ana", "must differ"), ("../ana", "a person's name"), ("bo,bo", "must differ")] {
        let output = serve(name).env("SEAMGATE_OPERATOR_TOKEN_ANA", AGENT_KEY).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && error.contains(cause) && !error.contains(AGENT_KEY), "{error}");
    }
}

#[tokio::test]
async fn other_host_names_and_origins_are_refused() {
    let server = shop().serve(&["--public-url", "https://gate.example", "--allow-host", "gate.internal"]);
    for (header, value, status) in [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "gate.example", 200),
        ("host", "GATE.internal:8787", 200),
        ("host", "rebound.example", 403),
        ("host", "127.0.0.1.rebound.example", 403),
        ("origin", &server.url, 200),
        ("origin", "https://gate.example", 200),
        ("origin", "http://gate.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
    ] {
        let request = server.client.get(format!("{}/operator/stops", server.url)).bearer_auth(OPERATOR_TOKEN);
        assert_eq!(request.header(header, value).send().await.unwrap().status(), status, "{header}: {value}");
    }
    let model = server.client.post(format!("{}/v1/chat/completions", server.url)).header("host", "rebound.example");
    assert_eq!(model.send().await.unwrap().status(), 403);
}

#[tokio::test]
async fn what_happened_can_be_counted_listed_and_searched() {
    let server = shop().serve(&[]);
    let said = json!({"conversation": "c", "role": "user", "text": "Bitte die BESTELLUNG für Müller stornieren"});
    server.post("/v1/observe", AGENT_KEY, said).await;
    cancel(&server, "c", "early", 10).await;
    hold(&server, "c").await;
    look_up(&server, "d", "shipped").await;

    let overview = server.read("overview?period=hour").await;
    assert_eq!(overview["total"]["enforced"], json!({"allow": 2, "hold": 1, "refuse": 1}));
    let rules = server.read("rules").await;
    let hits: Vec<_> =
        rules["rules"].as_array().unwrap().iter().map(|rule| json!([rule["name"], rule["hits"]])).collect();
    assert_eq!(hits, [json!(["pending-only", 1]), json!(["daily", 1])]);
    assert_eq!(server.read("deployments").await["deployments"], json!([rules["deployment"]]));

    let conversations = server.read("conversations").await["conversations"].take();
    assert_eq!([&conversations[0]["conversation"], &conversations[1]["conversation"]], ["agent/d", "agent/c"]);
    assert_eq!(conversations[1]["verdicts"], json!({"allow": 1, "hold": 1, "refuse": 1}));
    assert_eq!(server.read("search?text=MÜLLER").await["matches"][0]["found"], "Müller");
    assert_eq!(server.read("search?text=.*").await["matches"], json!([]));

    let refused = server.read("decisions?rule=pending-only").await["decisions"].take();
    assert_eq!((refused.as_array().unwrap().len(), &refused[0]["arguments"]["amount"]), (1, &json!(10)));
    let events = server.read("timeline?conversation=agent/c").await["events"].take();
    assert!(events.as_array().unwrap().iter().any(|event| event["repairs"] == refused[0]["event"]), "{events}");
}

#[tokio::test]
async fn a_bad_question_gets_a_clear_error() {
    let server = shop().serve(&[]);
    for (route, status, cause) in [
        ("overview?period=year", 400, "year"),
        ("approvals?limt=1", 400, "limt"),
        ("approvals?answered=true&cursor=x", 400, "cursor"),
        ("approvals/tk_none", 404, "tk_none"),
        ("search?text=", 400, "1 to 200"),
        ("timeline?conversation=nobody", 404, "nobody"),
        ("rules?deployment=18446744073709551615", 404, "deployment"),
    ] {
        let (got, body) = server.get(&format!("/operator/{route}"), OPERATOR_TOKEN).await;
        assert!(got == status && body["error"]["message"].as_str().unwrap().contains(cause), "{route}: {got} {body}");
    }
    let ticket = hold(&server, "c").await;
    assert_eq!(server.act(&format!("approvals/{ticket}/deny"), json!({"reason": "x".repeat(2001)})).await.0, 400);
    for route in
        ["conversations?cursor=", "decisions?cursor=", "search?text=a&cursor=", "timeline?conversation=agent/c&from="]
    {
        server.read(&format!("{route}{0}&limit={0}", u64::MAX)).await;
    }
}
