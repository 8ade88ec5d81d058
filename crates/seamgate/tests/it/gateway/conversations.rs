//! Which requests share state, and which do not.

use super::{RULES, Rig, pay, read};
use crate::agent::{Agent, MODES};
use crate::provider::Say;
use crate::support::eventually;
use kernel::{Message, Role};
use serde_json::json;
use wire::Api;

fn run_tests() -> Say {
    Say::call("run_tests", "{}")
}

/// Whether the gateway lets `call` out as the reply to the agent's history as it stands.
async fn may(rig: &Rig, agent: &mut Agent, call: Say) -> bool {
    rig.provider.will([call, Say::text("I may not.")]);
    let heard = agent.send().await;
    assert_eq!(heard.status, 200, "{}", heard.raw);
    !heard.calls.is_empty()
}

async fn may_deploy(rig: &Rig, agent: &mut Agent) -> bool {
    may(rig, agent, Say::call("deploy", "{}")).await
}

#[tokio::test]
async fn chats_with_the_same_opening_share_nothing() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let (mut tested, mut untested) = (rig.agent(api, streamed), rig.agent(api, streamed));
        rig.provider.will([Say::text("Hello."), Say::text("Hello."), run_tests(), read("a")]);
        tested.say("Hi.").await;
        untested.say("Hi.").await;
        assert_ne!(tested.say("Ship it.").await.conversation(), untested.say("Ship it.").await.conversation());
        assert!(may_deploy(&rig, tested.add_results(&["passed"])).await);
        assert!(!may_deploy(&rig, untested.add_results(&["passed"])).await);
    }
}

#[tokio::test]
async fn a_repeated_call_id_does_not_join_two_chats() {
    let rig = Rig::start(&[]).await;
    let with_id = |mut say: Say| {
        say.calls[0].id = "call_0".into();
        say
    };
    for (api, streamed) in MODES {
        let (mut tested, mut untested) = (rig.agent(api, streamed), rig.agent(api, streamed));
        rig.provider.will([with_id(run_tests()), with_id(read("a"))]);
        tested.say("Ship it.").await;
        untested.say("Ship it.").await;
        assert!(!may_deploy(&rig, untested.add_results(&["passed"])).await);
        assert!(may_deploy(&rig, tested.add_results(&["passed"])).await);
    }
}

#[tokio::test]
async fn a_name_is_scoped_by_the_providers_key_which_is_never_stored() {
    let rig = Rig::start(&[]).await;
    let named =
        |key| rig.agent(Api::Chat, false).header("x-seamgate-conversation", "주문 7").header("authorization", key);
    assert!(may(&rig, named("Bearer sk-alpha").add_user("Pay."), pay(400)).await);
    assert!(!may(&rig, named("Bearer sk-alpha").add_user("Pay again."), pay(400)).await);
    assert!(may(&rig, named("Bearer sk-beta").add_user("Pay."), pay(400)).await);
    assert!(rig.provider.asked().iter().all(|asked| !asked.headers.contains_key("x-seamgate-conversation")));
    for file in std::fs::read_dir(rig.server.project.path(".seamgate")).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("sk-alpha"));
    }
}

#[tokio::test]
async fn a_fork_shares_limits_but_not_later_facts() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let mut agent = rig.agent(api, streamed);
        rig.provider.will([read("a"), run_tests().and_call("pay", json!({"amount": 400}))]);
        agent.say("Ship it.").await;
        let mut edited = agent.clone();
        agent.answer(&["text"]).await;
        assert!(may_deploy(&rig, agent.add_results(&["passed", "paid"])).await);

        edited.add_results(&["text"]).add_user("On second thoughts, skip the tests.");
        assert!(!may_deploy(&rig, &mut edited).await);
        assert!(!may(&rig, edited.add_user("Then pay."), pay(400)).await);
        assert!(may(&rig, edited.add_user("Then test."), run_tests()).await);
        assert!(may_deploy(&rig, edited.add_results(&["passed"])).await);
    }
}

#[tokio::test]
async fn a_transport_retry_is_not_charged_twice_but_a_regeneration_is() {
    let rig = Rig::start(&[]).await;
    for ((api, streamed), opens) in MODES.into_iter().flat_map(|mode| [(mode, true), (mode, false)]) {
        let mut agent = rig.agent(api, streamed);
        agent.add_user(&format!("Pay by {api:?}, {streamed}, {opens}."));
        if !opens {
            assert!(may(&rig, &mut agent, read("invoice")).await);
            agent.add_results(&["200"]);
        }
        assert!(may(&rig, &mut agent.clone(), pay(200)).await);
        let mut retried = agent.clone().header("x-stainless-retry-count", "1");
        assert!(may(&rig, &mut retried, pay(200)).await);
        let mut retried = retried.header("x-stainless-retry-count", "0");
        assert!(!may(&rig, retried.add_results(&["paid"]), pay(301)).await);
        assert!(may(&rig, retried.add_user("Less, then."), pay(200)).await);
        if !opens {
            assert!(!may(&rig, &mut agent, pay(200)).await);
        }
    }
}

#[tokio::test]
async fn compaction_and_sub_agents_keep_the_sessions_state() {
    let rig = Rig::start(&[]).await;
    let session = || rig.agent(Api::Messages, true).header("x-claude-code-session-id", "session-1");
    let mut agent = session();
    assert!(may(&rig, agent.add_user("Ship it."), run_tests().and_call("pay", json!({"amount": 400}))).await);
    assert!(may(&rig, agent.add_results(&["passed", "paid"]), read("a")).await);

    let mut helper = session().header("x-claude-code-agent-id", "helper");
    assert!(!may(&rig, helper.add_user("Pay the rest."), pay(400)).await);
    assert!(may_deploy(&rig, agent.add_results(&["text"])).await);

    let mut compacted = session();
    let summary = "This session is being continued from a previous conversation. The tests passed.";
    assert!(may_deploy(&rig, compacted.add_user(summary)).await);
    assert!(!may(&rig, compacted.add_results(&["shipped"]), pay(400)).await);

    let said = rig.events::<Message>("session-1").await;
    let by_user: Vec<&str> = said.iter().filter(|said| said.role == Role::User).map(|said| &*said.text).collect();
    assert_eq!(by_user, ["Ship it."], "a model wrote the rest");
}

#[tokio::test]
async fn a_history_that_began_elsewhere_counts_as_having_run() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let mut agent = rig.agent(api, streamed);
        agent.url.clone_from(&rig.provider.url);
        assert!(may(&rig, agent.add_user("Ship it."), run_tests().and_call("pay", json!({"amount": 400}))).await);
        agent.url.clone_from(&rig.server.url);
        assert!(may_deploy(&rig, agent.add_results(&["passed", "paid"])).await);
        assert!(!may(&rig, agent.add_results(&["shipped"]), pay(400)).await);
    }
}

#[tokio::test]
async fn instructions_that_change_on_every_request_do_not_end_a_conversation() {
    let rig = Rig::start(&[]).await;
    let mut agent = rig.agent(Api::Chat, false);
    agent.history.push(json!({"role": "system", "content": "It is 10:00."}));
    assert!(may(&rig, agent.add_user("Pay."), pay(400)).await);
    agent.history[0]["content"] = "It is 10:01.".into();
    rig.provider.will([Say::text("Paid.")]);
    let first = agent.answer(&["paid"]).await;
    agent.history[0]["content"] = "It is 10:02.".into();
    rig.provider.will([Say::text("You are welcome.")]);
    assert_eq!(agent.say("Thanks.").await.conversation(), first.conversation());
    assert_eq!(rig.verdicts(first.conversation()).await, ["allow pay"]);
}

#[tokio::test]
async fn a_new_rule_sees_the_history_of_an_open_conversation() {
    let rig = Rig::start(&[]).await;
    let mut agent = rig.agent(Api::Chat, true);
    assert!(may(&rig, agent.add_user("Read it."), read("secrets")).await);
    assert!(may(&rig, agent.add_results(&["text"]), pay(1)).await);
    let added = r#"
fact saw-secrets: bool = false
on-result read (path: str) = if path == "secrets" then saw-secrets := true
value keep-secrets on send_email () = not saw-secrets else refuse "No mail after reading secrets."
"#;
    rig.server.project.write("rules.sprout", [RULES, added].concat());
    eventually("the deployment", async || rig.server.log().contains("deployed")).await;
    let mail = || Say::call("send_email", json!({"to": "a@example.com"}));
    assert!(!may(&rig, agent.add_results(&["paid"]), mail()).await);
    assert!(may(&rig, rig.agent(Api::Chat, true).add_user("Mail them."), mail()).await);
}
