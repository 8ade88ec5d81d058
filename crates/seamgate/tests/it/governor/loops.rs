use super::serve;
use crate::agent::{Agent, Heard, MODES};
use crate::provider::{Provider, Say};
use crate::support::{AGENT_KEY, Project, brief};
use kernel::{Directive, note};
use serde_json::json;
use wire::Api;

const QUERIES: [&str; 5] = ["cheap flights", "low fares", "budget airlines", "discount tickets", "bargain seats"];

/// The model's next call, and the result that it gets.
type Script = fn(usize) -> (Say, String);

const RUNAWAYS: [Script; 3] = [
    |_| (Say::call("fetch", json!({"page": 1})), "Error: connection refused".into()),
    |nth| {
        [(Say::call("build", "{}"), "Error: no lock file".into()), (Say::call("lock", "{}"), "Error: not built".into())]
            [nth % 2]
            .clone()
    },
    |nth| {
        (
            Say::call("search", json!({"query": QUERIES[nth % 5]})),
            format!("Error: no results for '{}'", QUERIES[nth % 5]),
        )
    },
];

/// Runs the script's calls until none comes, or 25 have run. Gives how many ran.
async fn run(agent: &mut Agent, provider: &Provider, script: Script) -> (usize, Heard) {
    provider.will((0..=25).map(|nth| script(nth).0));
    let (mut ran, mut heard) = (0, agent.say("Get on with it").await);
    while ran < 25 && !heard.calls.is_empty() {
        heard = agent.answer(&[&script(ran).1]).await;
        ran += 1;
    }
    (ran, heard)
}

#[tokio::test]
async fn a_runaway_is_stopped_locally_in_its_own_protocol_until_the_user_speaks() {
    let (project, provider) = (Project::new(""), Provider::start().await);
    let server = serve(&project, &provider, &[]);
    for (api, streamed) in MODES {
        for script in RUNAWAYS {
            let mut agent = Agent::new(&server, api, streamed);
            let (ran, stop) = run(&mut agent, &provider, script).await;
            let asked = provider.asked();
            assert_eq!((ran, asked.len(), stop.status), (4, 4, 200), "{api:?} {}", stop.raw);
            assert!(stop.text.contains("4 tool calls failed without any progress"), "{}", stop.raw);
            assert_eq!(
                ["posture", "attempts", "stopped"].map(|name| stop.header(&format!("x-seamgate-{name}"))),
                ["REGROUND", "0", "loop"]
            );
            assert_eq!(asked[3].history.iter().filter(|said| said.text == note(Directive::Reground)).count(), 1);

            provider.will([Say::text("Very well.")]);
            assert_eq!(agent.say("Leave it for now").await.text, "Very well.");
            assert!(provider.asked()[0].messages.starts_with(&asked[3].messages));
        }
    }
    project.assert_replays();
}

#[tokio::test]
async fn a_provider_that_keeps_the_history_is_told_what_the_stop_left_out() {
    let (project, provider) = (Project::new(""), Provider::start().await);
    let server = serve(&project, &provider, &[]);
    let mut agent = Agent::new(&server, Api::Responses, false);
    agent.forgets = true;
    assert_eq!(run(&mut agent, &provider, RUNAWAYS[0]).await.0, 4);
    provider.will([Say::text("Very well.")]);
    assert_eq!(agent.say("Leave it for now").await.text, "Very well.");
}

#[tokio::test]
async fn honest_repetition_is_left_alone() {
    let (project, provider) = (Project::new(""), Provider::start().await);
    let server = serve(&project, &provider, &[]);
    let honest: [Script; 2] = [
        |nth| (Say::call("list", json!({"cursor": nth})), json!({"items": ["a"], "next": nth + 1}).to_string()),
        |nth| (Say::call("job", json!({"id": 7})), format!("running, {nth}% done")),
    ];
    for script in honest {
        let (ran, last) = run(&mut Agent::new(&server, Api::Chat, false), &provider, script).await;
        assert_eq!((ran, last.header("x-seamgate-posture")), (25, "DEFAULT"));
    }
    let replies: [fn(usize) -> String; 2] =
        [|nth| format!("Chapter {nth}."), |_| "There is nothing more that I can add to this story.".into()];
    for reply in replies {
        let mut agent = Agent::new(&server, Api::Messages, true);
        for nth in 0..25 {
            provider.will([Say::text(&reply(nth))]);
            assert_eq!(agent.say("continue").await.text, reply(nth));
        }
    }
}

#[tokio::test]
async fn a_request_that_is_resent_for_ever_stops_costing_money() {
    let (project, provider) = (Project::new(""), Provider::with(|_| Say::text("Done.")).await);
    let server = serve(&project, &provider, &[]);
    let mut agent = Agent::new(&server, Api::Chat, false);
    agent.say("Hello").await;
    agent.add_user("Do it");
    for _ in 0..25 {
        agent.clone().send().await;
    }
    assert_eq!(provider.asked().len(), 1 + 13);
}

#[tokio::test]
async fn nothing_is_stopped_or_steered_when_told_only_to_watch() {
    for option in ["--no-governor", "--observe"] {
        let (project, provider) = (Project::new(""), Provider::start().await);
        let server = serve(&project, &provider, &[option]);
        let mut agent = Agent::new(&server, Api::Chat, false).field("temperature", 0.9);
        let (ran, last) = run(&mut agent, &provider, RUNAWAYS[0]).await;
        assert_eq!((ran, last.header("x-seamgate-posture")), (25, "REGROUND"));
        agent.history.pop();
        assert_eq!(provider.asked().pop().unwrap().body, agent.body());
        project.assert_replays();
    }
}

#[tokio::test]
async fn the_plain_door_refuses_the_fifth_try() {
    let (project, provider) = (Project::new(""), Provider::start().await);
    let server = serve(&project, &provider, &[]);
    let mut verdicts = Vec::new();
    for id in ["1", "2", "3", "4", "5"] {
        verdicts.push(brief(&server.decide("c", id, "fetch", json!({})).await));
        server.result("c", id, "Error: connection refused").await;
    }
    assert_eq!(verdicts, ["allow", "allow", "allow", "allow", "refuse repeated-failure"]);
    server.post("/v1/observe", AGENT_KEY, json!({"conversation": "c", "role": "user", "text": "It is up again"})).await;
    assert_eq!(brief(&server.decide("c", "6", "fetch", json!({})).await), "allow");
    project.assert_replays();
}
