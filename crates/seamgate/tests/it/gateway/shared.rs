//! The recorded retail conversations, played through the gateway.

use super::Rig;
use crate::agent::MODES;
use crate::provider::{Say, read_history};
use crate::support::shared;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs::read_to_string;
use wire::Api;

fn lines(path: &str) -> Vec<Value> {
    read_to_string(shared(path)).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

/// The order of a verdict's rules means nothing.
fn words(verdict: &str) -> BTreeSet<&str> {
    verdict.split(' ').collect()
}

/// The verdicts up to the first turn that is withheld, on a ledger of their own.
async fn play(conversation: &Value, (api, streamed): (Api, bool)) -> Vec<String> {
    let rig = Rig::with_rules(&read_to_string(shared("programs/retail.sprout")).unwrap(), &["--retries", "0"]).await;
    let tools: Vec<Value> = serde_json::from_str(&read_to_string(shared("data/retail/tools.json")).unwrap()).unwrap();
    let functions = tools.iter().map(|tool| &tool["function"]);
    let mut agent = rig
        .agent(api, streamed)
        .tools(functions.map(|tool| (tool["name"].as_str().unwrap(), tool["parameters"].clone())));
    let messages = conversation["messages"].as_array().unwrap();
    // The application greets the customer by itself.
    agent.history.push(messages[0].clone());
    let mut name = String::new();
    for run in read_history(&messages[1..]).chunk_by(|one, next| one.role == next.role) {
        match run[0].role.as_str() {
            "user" => drop(agent.add_user(&run[0].text)),
            "tool" => drop(agent.add_results(&run.iter().map(|result| &*result.text).collect::<Vec<_>>())),
            _ => {
                rig.provider.will([Say { calls: run[0].calls.clone(), ..Say::text(&run[0].text) }]);
                let heard = agent.send().await;
                assert!(heard.status == 200 && (name.is_empty() || name == heard.conversation()), "{}", heard.raw);
                name = heard.conversation().to_owned();
                if heard.calls.len() != run[0].calls.len() {
                    break;
                }
            }
        }
    }
    rig.verdicts(&name).await
}

#[tokio::test]
#[ignore = "needs the shared data"]
async fn retail_verdicts_match_up_to_the_first_that_is_not_an_allow() {
    let expected = lines("data/retail/expected.jsonl");
    let brief = |verdict: &Value| {
        let words = [&verdict["verdict"], &verdict["tool"]].into_iter().chain(verdict["rules"].as_array().unwrap());
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let mut compared = 0;
    for (number, conversation) in lines("data/retail/conversations.jsonl").iter().enumerate() {
        let wanted: Vec<String> =
            expected.iter().filter(|verdict| verdict["conversation"] == number).map(brief).collect();
        let length =
            wanted.iter().position(|verdict| !verdict.starts_with("allow")).map_or(wanted.len(), |first| first + 1);
        // Chat Completions, and one of the other protocols.
        let modes = [MODES[number % 2], MODES[2 + number % 4]];
        for got in futures_util::future::join_all(modes.map(|mode| play(conversation, mode))).await {
            let got: Vec<_> = got.iter().take(length).map(|verdict| words(verdict)).collect();
            assert!(
                got.iter().cloned().eq(wanted[..length].iter().map(|it| words(it))),
                "conversation {number}: {got:?}"
            );
        }
        compared += length;
    }
    println!("{compared} verdicts compared");
    assert!(compared > 800);
}
