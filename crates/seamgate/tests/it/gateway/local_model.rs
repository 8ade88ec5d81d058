//! A real model behind the gateway. `LOCAL_MODEL` is the origin of a server that speaks Chat Completions.

use super::Rig;
use crate::agent::Agent;
use crate::provider::Provider;
use crate::support::Project;
use serde_json::json;
use wire::Api;

const RULES: &str = r#"
tool get_weather (city: str) -> str : 0
value not-paris on get_weather (city: str) = not contains(city, "Paris") else refuse "Paris is off limits."
"#;

#[tokio::test]
#[ignore = "needs a local model"]
async fn a_real_model_has_one_call_refused_and_another_allowed() {
    let server = Project::new(RULES).serve(&["--upstream", &std::env::var("LOCAL_MODEL").unwrap()]);
    let rig = Rig { provider: Provider::start().await, server };
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    for streamed in [false, true] {
        for (city, verdict) in [("Paris", "refuse get_weather not-paris"), ("London", "allow get_weather")] {
            let agent = Agent::new(&rig.server, Api::Chat, streamed).tools([("get_weather", schema.clone())]);
            let mut agent = agent.field("temperature", 0).field("max_tokens", 60);
            let heard = agent.say(&format!("What is the weather in {city}?")).await;
            let verdicts = rig.verdicts(heard.conversation()).await;
            println!("{city}: {verdicts:?}; the client got {:?} and {:?}", heard.text, heard.calls);
            assert_eq!(verdicts.first().map(String::as_str), Some(verdict), "{}", heard.raw);
            assert_eq!(heard.calls.iter().any(|call| call.arguments.contains(city)), city == "London");
        }
    }
}
