use super::serve;
use crate::agent::Agent;
use crate::provider::{Provider, Say, read_history};
use crate::support::{Project, shared};
use serde_json::Value;
use wire::Api;

#[tokio::test]
#[ignore = "needs the shared data"]
async fn no_recorded_retail_conversation_is_stopped() {
    let (project, provider) = (Project::new(""), Provider::start().await);
    let server = serve(&project, &provider, &[]);
    let (mut conversations, mut postures) = (0, std::collections::BTreeMap::<String, usize>::new());
    for line in std::fs::read_to_string(shared("data/retail/conversations.jsonl")).unwrap().lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let mut agent = Agent::new(&server, Api::Chat, false);
        for message in record.get("messages").unwrap_or(&record).as_array().unwrap() {
            if message["role"] == "assistant" {
                let said = read_history(std::slice::from_ref(message)).remove(0);
                provider.will([Say { calls: said.calls, ..Say::text(&said.text) }]);
                let heard = agent.send().await;
                assert_eq!(
                    (heard.status, heard.header("x-seamgate-attempts")),
                    (200, "1"),
                    "{conversations}: {}",
                    heard.raw
                );
                *postures.entry(heard.header("x-seamgate-posture").to_owned()).or_default() += 1;
            } else {
                agent.history.push(message.clone());
            }
        }
        provider.asked();
        conversations += 1;
    }
    println!("requests by posture: {postures:?}");
    assert_eq!(conversations, 114);
}
