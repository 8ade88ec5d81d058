//! Rules about the model itself: values over its text, and limits on its tokens.

use super::{CANARY, Rig, read, saying};
use crate::agent::MODES;
use crate::provider::Say;

const DISCREET: &str = r#"
tool read (path: str) -> str : 0
value discreet on reply (text: str) = not contains(text, "CANARY") else refuse "Do not say {text}"
"#;

#[tokio::test]
async fn refused_text_is_withheld_with_its_calls_and_written_again() {
    let rig = Rig::with_rules(DISCREET, &[]).await;
    for (api, streamed) in MODES {
        let leak = format!("The word is {CANARY}, and that is all that there is to it.");
        let attempts = [saying(&leak, read("a")), Say::text(&leak), saying("Reading.", read("b")), Say::text("Done.")];
        rig.provider.will(attempts.map(Say::signed));
        let mut agent = rig.agent(api, streamed);
        let heard = agent.say("Go.").await;
        assert!(heard.text == "Reading." && heard.calls.len() == 1 && !heard.raw.contains(CANARY), "{}", heard.raw);
        assert_eq!(agent.answer(&["text"]).await.text, "Done.");
        let told = rig.provider.asked().remove(2).history.pop().unwrap();
        assert!(told.text.contains("was not shown to the user. Do not say"), "{told:?}");
    }
}

#[tokio::test]
async fn giving_up_does_not_quote_the_refused_text() {
    let rig = Rig::with_rules(DISCREET, &["--retries", "0"]).await;
    for (api, streamed) in MODES {
        rig.provider.will([Say::text(CANARY)]);
        let heard = rig.agent(api, streamed).say("Go.").await;
        assert!(heard.text.contains("withheld (discreet)") && !heard.raw.contains("CAN"), "{}", heard.raw);
    }
}

#[tokio::test]
async fn a_token_limit_counts_hidden_attempts_and_streams_that_asked_for_no_usage() {
    let rules = r#"
tool read (path: str) -> str : 0
limit tokens on model (tokens: int) = spend tokens upto 2000 per conversation else refuse "The tokens are spent."
"#;
    let rig = Rig::with_rules(rules, &[]).await;
    for (api, streamed) in MODES {
        rig.provider.will([Say::call("raed", "{}"), read("a")]);
        let mut agent = rig.agent(api, streamed);
        let first = agent.say("Go.").await;
        assert_eq!(first.body["usage"].is_null(), streamed && api == wire::Api::Chat);
        let heard = agent.answer(&["text"]).await;
        assert!(heard.status == 403 && heard.error().contains("The tokens are spent."), "{}", heard.raw);
        assert_eq!(rig.provider.asked().len(), 2);
    }
}
