//! `diverge` and `report`, on traffic that passed through the gateway.

use crate::agent::{Agent, MODES};
use crate::provider::{Asked, Provider, Say};
use crate::support::{Project, Ran, example};
use serde_json::{Value, json};

fn refund(amount: u32) -> Say {
    Say::call("refund", json!({"order_id": "A", "amount": amount}))
}

/// It tries the refund too early, looks the order up when refused, and then refunds.
fn careless(asked: &Asked) -> Say {
    match asked.history.iter().filter(|said| said.role == "tool").count() {
        1 => Say::call("get_order", json!({"order_id": "A"})),
        0 | 2 => refund(10),
        _ => Say::text("Done."),
    }
}

/// One conversation in each protocol, of four model requests each.
async fn used(provider: &Provider) -> Project {
    let project = Project::new(&example("refunds/rules.sprout"));
    let server = project.serve(&["--upstream", &provider.url]);
    for (api, streamed) in MODES {
        let tools = ["get_order", "refund"].map(|tool| (tool, json!({"type": "object"})));
        let mut agent = Agent::new(&server, api, streamed).tools(tools);
        assert_eq!(agent.say(&format!("Refund A, {api:?} {streamed}")).await.tools(), ["get_order"]);
        assert_eq!(agent.answer(&[r#"{"id":"A","status":"delivered","total":100}"#]).await.tools(), ["refund"]);
        assert_eq!(agent.answer(&["{}"]).await.text, "Done.");
    }
    project
}

/// The mock provider needs this thread while the command runs.
async fn run(project: &Project, arguments: String) -> Ran {
    let project = project.clone();
    tokio::task::spawn_blocking(move || project.run(&Vec::from_iter(arguments.split(' ')))).await.unwrap()
}

#[tokio::test]
async fn diverge_asks_what_was_asked_and_finds_where_another_model_parts() {
    let first = Provider::with(careless).await;
    let project = used(&first).await;
    let words = |asked: Vec<Asked>| {
        let said = |asked: Asked| {
            Vec::from_iter(asked.history.into_iter().map(|said| (said.role, said.text, said.calls.len())))
        };
        std::collections::BTreeSet::from_iter(asked.into_iter().map(said))
    };
    let (recorded, events) = (words(first.asked()), project.assert_replays()["events"].clone());

    let same = run(&project, format!("diverge --json --requests 99 --samples 1 --model-url {}", first.url)).await;
    assert_eq!((same.status, &same.json()["tools"]["other"]), (0, &json!(0.0)));
    assert_eq!(words(first.asked()), recorded);

    // Only the limit, as it stood at each request, makes 65 too much: from the fifth conversation on.
    let generous = |asked: &Asked| match asked.history.iter().filter(|said| said.role == "tool").count() {
        2 if asked.body["instructions"] == "Be generous." => refund(65),
        _ => careless(asked),
    };
    let other = Provider::with(generous).await;
    project.write("prompt.txt", "\u{feff}Be generous.");
    let command = format!(
        "diverge --requests 99 --samples 2 --system prompt.txt --model-api responses --first-url {} --model-url {}",
        first.url, other.url
    );
    let ran = run(&project, format!("{command} --json")).await;
    let found = ran.json();
    let shares = ["tools", "arguments", "verdicts"]
        .map(|respect| ["first", "other"].map(|model| found[respect][model].as_f64().unwrap()));
    assert_eq!((ran.status, shares), (1, [[0.0, 0.0], [0.0, 6.0 / 24.0], [0.0, 2.0 / 24.0]]));
    assert_eq!(found["first_influence"]["changed"], 0.25);
    assert!(run(&project, command).await.out.contains("other ×2"));
    assert_eq!(project.assert_replays()["events"], events);

    project.write("samples.json", ran.out);
    assert!(project.run(&["report", "--samples", "samples.json"]).out.contains("Repair rate    100.0%"));
    let page = std::fs::read_to_string(project.path("seamgate-report.html")).unwrap();
    assert!(
        page.contains("How far the gates narrow")
            && page.contains("<svg")
            && !page.contains("<script")
            && !page.contains("src=")
    );
}

#[tokio::test]
async fn report_counts_calls_repairs_and_tokens_by_model() {
    let project = used(&Provider::with(careless).await).await;
    let report = project.run(&["report", "--json"]).json();
    let counts =
        |of: &Value| ["calls", "refused", "repaired_turns", "model_requests"].map(|count| of[count].as_u64().unwrap());
    assert_eq!([counts(&report), counts(&report["models"]["mock"])], [[18, 6, 6, 24]; 2]);
    assert!(report["input_tokens"].as_u64().unwrap() > 0);
    assert_eq!(
        Vec::from_iter(report["marks"].as_array().unwrap().iter().map(|mark| &mark["kind"])),
        ["rules", "model"]
    );
    assert_eq!(project.run(&["report", "--caller", "nobody"]).status, 2);

    let refusing = Provider::with(|_| Say::raw(401, r#"{"error":{"message":"bad key"}}"#)).await;
    let ran = run(&project, format!("diverge --model-url {}", refusing.url)).await;
    assert!(ran.status == 2 && ran.err.contains("first model") && ran.err.contains("bad key"), "{}", ran.err);
}
