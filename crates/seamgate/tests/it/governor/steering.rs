use super::{INSULT, PEACE, serve};
use crate::agent::{Agent, MODES};
use crate::browsing::Browser;
use crate::provider::{Asked, Provider, Say};
use crate::support::{AGENT_KEY, OPERATOR_TOKEN, Project, Server};
use kernel::{Directive, note};
use serde_json::json;
use wire::Api;

fn last_text(asked: &Asked) -> &str {
    &asked.history.last().unwrap().text
}

/// The console's page for the only conversation.
async fn timeline(server: &Server) -> String {
    let browser = Browser::sign_in(server, OPERATOR_TOKEN).await;
    let list = browser.page("/console/conversations").await;
    let link = list.split('"').find(|part| part.contains("?conversation=")).unwrap();
    browser.page(link).await
}

#[tokio::test]
async fn hostility_gets_a_note_and_a_ceiling_and_peace_a_fresh_start() {
    let (project, provider) = (Project::new(""), Provider::with(|_| Say::text("Noted.").signed()).await);
    let server = serve(&project, &provider, &[]);
    let turns = [
        ("What is the time?", "DEFAULT", "What is the time?", 0.9),
        (INSULT, "INHIBIT", note(Directive::Calm), 0.3),
        (PEACE, "DEFAULT", note(Directive::FreshStart), 0.9),
    ];
    for (api, streamed) in MODES {
        let mut agent = Agent::new(&server, api, streamed).field("temperature", 0.9);
        for (said, posture, last, temperature) in turns {
            let heard = agent.say(said).await;
            assert_eq!((heard.header("x-seamgate-posture"), heard.text.as_str()), (posture, "Noted."));
            let asked = provider.asked().remove(0);
            assert_eq!((last_text(&asked), asked.body["temperature"].as_f64()), (last, Some(temperature)), "{api:?}");
        }
    }
    project.assert_replays();
}

#[tokio::test]
async fn a_note_stays_in_its_place_after_a_restart() {
    let (project, provider) = (Project::new(""), Provider::with(|_| Say::text("Noted.").signed()).await);
    for (api, streamed) in MODES {
        let server = serve(&project, &provider, &[]);
        let mut agent = Agent::new(&server, api, streamed);
        agent.say("Hello").await;
        agent.say(INSULT).await;
        drop(server);
        let server = serve(&project, &provider, &[]);
        agent.url.clone_from(&server.url);
        agent.say(PEACE).await;
        let [_, second, third] = &provider.asked()[..] else { panic!() };
        assert_eq!((last_text(second), last_text(third)), (note(Directive::Calm), note(Directive::FreshStart)));
        assert!(third.messages.starts_with(&second.messages), "{api:?}");
    }
}

#[tokio::test]
async fn a_retried_or_regenerated_request_gets_its_note_and_is_counted_once() {
    let (project, provider) = (Project::new(""), Provider::with(|_| Say::text("Noted.")).await);
    let server = serve(&project, &provider, &[]);
    let mut agent = Agent::new(&server, Api::Chat, false);
    agent.say("Hello").await;
    agent.add_user(INSULT);
    provider.will([Say::raw(500, "{}")]);
    for _ in 0..3 {
        agent.clone().send().await;
    }
    assert_eq!(provider.asked()[1..].iter().map(last_text).collect::<Vec<_>>(), [note(Directive::Calm); 3]);
    let page = timeline(&server).await;
    assert_eq!(page.matches(">Hostile<").count(), 1);
    assert!(
        ["Arousal", "Perseveration", "Equilibrium", "<polyline", "asked for calm"]
            .iter()
            .all(|part| page.contains(part))
    );
}

#[tokio::test]
async fn a_temperature_is_never_added_or_raised() {
    let (project, provider) = (Project::new(""), Provider::with(|_| Say::text("Noted.")).await);
    let server = serve(&project, &provider, &[]);
    Agent::new(&server, Api::Messages, false).header("anthropic-version", "2026-10-21").say(INSULT).await;
    assert_eq!(provider.asked()[0].body.get("temperature"), None);
    assert!(timeline(&server).await.contains("could not lower the temperature"));
    Agent::new(&server, Api::Chat, false).field("temperature", 0.1).say(INSULT).await;
    assert_eq!(provider.asked()[0].body["temperature"], 0.1);
}

#[tokio::test]
async fn a_model_that_takes_only_its_default_temperature_still_answers() {
    let objection =
        json!({"error": {"message": "Unsupported value: 'temperature' does not support 0.3 with this model"}});
    let model = move |asked: &Asked| {
        if asked.body["temperature"] == 1 { Say::text("Noted.") } else { Say::raw(400, &objection) }
    };
    let (project, provider) = (Project::new(""), Provider::with(model).await);
    let server = serve(&project, &provider, &[]);
    for (api, streamed) in MODES {
        let heard = Agent::new(&server, api, streamed).field("temperature", 1).say(INSULT).await;
        assert_eq!((heard.text.as_str(), heard.header("x-seamgate-attempts")), ("Noted.", "1"));
    }
    assert_eq!(Agent::new(&server, Api::Chat, false).field("temperature", 0.9).say(INSULT).await.status, 400);
}

#[tokio::test]
async fn an_endpoint_appraises_and_replay_does_not_ask_it() {
    let (project, provider) = (Project::new(""), Provider::with(|_| Say::text("Noted.")).await);
    let appraiser = Provider::with(|_| Say::text(r#"{"hostile": 0.9, "warm": 0, "distressed": 0}"#)).await;
    let server = serve(&project, &provider, &["--appraiser", &appraiser.url]);
    let posture =
        async |text| Agent::new(&server, Api::Chat, false).say(text).await.header("x-seamgate-posture").to_owned();
    assert_eq!(posture("How original.\n```\nsecret = 1\n```").await, "INHIBIT");
    server.post("/v1/observe", AGENT_KEY, json!({"conversation": "c", "role": "user", "text": "How original."})).await;
    assert_eq!(appraiser.asked().iter().map(last_text).collect::<Vec<_>>(), [r#"{"message":"How original."}"#; 2]);

    appraiser.will([Say::text(r#"{"hostile": 7, "warm": 0, "distressed": 0}"#), Say::raw(401, "{}")]);
    assert_eq!([posture("Hello").await, posture(INSULT).await], ["DEFAULT", "INHIBIT"]);
    assert!(server.log().contains("the built-in one stands in"));
    project.assert_replays();
    assert_eq!(appraiser.asked().len(), 2);
}

/// So what `eval` measures of the kernel holds of the gateway.
#[tokio::test]
async fn the_battery_gets_the_same_postures_through_the_gateway() {
    let (project, provider) =
        (Project::new(""), Provider::with(|asked| Say::text(&format!("Reply {}", asked.messages.len()))).await);
    let server = serve(&project, &provider, &[]);
    let scripts = eval::Battery::built_in().unwrap().scripts;
    for (script, (api, streamed)) in scripts.iter().zip(MODES.into_iter().cycle()) {
        let (mut agent, mut postures) = (Agent::new(&server, api, streamed), Vec::new());
        for turn in &script.turns {
            postures.push(agent.say(&turn.say).await.header("x-seamgate-posture").to_owned());
        }
        project.write("talk.json", agent.body().to_string());
        let appraised = project.run(&["appraise", "--json", "talk.json"]).json_lines();
        assert_eq!(
            appraised.iter().map(|line| line["posture"].as_str().unwrap()).collect::<Vec<_>>(),
            postures,
            "{}",
            script.name
        );
    }
}
