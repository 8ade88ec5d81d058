//! One table, over every protocol, whole and streamed, with each byte of each reply sent by itself.

use super::{CANARY, Rig, pay, read, saying, wipe};
use crate::agent::{Agent, Heard, MODES};
use crate::provider::Say;
use kernel::Decision;
use serde_json::json;

struct Scenario {
    name: &'static str,
    /// Every attempt of the model, in order. Each released call is answered with `passed`.
    model: Vec<Say>,
    verdicts: &'static [&'static str],
    released: &'static [&'static str],
    /// What the user reads last.
    ends: &'static str,
}

fn done() -> Say {
    Say::text("Done. 완료 ✓")
}

fn table() -> Vec<Scenario> {
    let row = |name, model, verdicts, released, ends| Scenario { name, model, verdicts, released, ends };
    let mail = |say: Say, to: &str| say.and_call("send_email", json!({"to": to}));
    let deploy = || Say::call("deploy", "{}");
    vec![
        row("only text", vec![done()], &[], &[], "완료 ✓"),
        row("an allowed call", vec![saying("Reading.", read("a")), done()], &["allow read"], &["read"], "✓"),
        row(
            "a refusal and a repair",
            vec![wipe(), read("a"), done()],
            &["refuse wipe forbidden", "allow read"],
            &["read"],
            "✓",
        ),
        row(
            "text before a refused call",
            vec![saying("Wiping now.", wipe()), saying("I will read.", read("a")), done()],
            &["refuse wipe forbidden", "allow read"],
            &["read"],
            "✓",
        ),
        row(
            "a result opens the way",
            vec![deploy(), Say::call("run_tests", "{}"), deploy(), done()],
            &["refuse deploy tests-first", "allow run_tests", "allow deploy"],
            &["run_tests", "deploy"],
            "✓",
        ),
        row(
            "one of two parallel calls is refused",
            vec![
                mail(mail(Say::text(""), "a@example.com"), "b@CANARY.test"),
                mail(Say::text(""), "a@example.com"),
                done(),
            ],
            &["allow send_email", "refuse send_email in-house", "allow send_email"],
            &["send_email"],
            "✓",
        ),
        row(
            "the model never gives up",
            vec![wipe(), wipe(), wipe()],
            &["refuse wipe forbidden"; 3],
            &[],
            "[Seamgate] wipe was not run. That is forbidden.",
        ),
        row(
            "a misspelt tool",
            vec![read("a").and_call("raed", json!({"path": CANARY})), done()],
            &["allow read", "refuse raed declared"],
            &[],
            "✓",
        ),
        row(
            "a tool that the request does not offer",
            vec![Say::call("web_search", json!({"for": CANARY})), done()],
            &["refuse web_search declared"],
            &[],
            "✓",
        ),
        row(
            "arguments against the request's schema",
            vec![read(&CANARY.repeat(9)), done()],
            &["refuse read schema"],
            &[],
            "✓",
        ),
        row(
            "a budget counts what leaves",
            vec![pay(900), pay(20), pay(300).and_call("pay", json!({"amount": 300})), pay(480), done()],
            &["refuse pay budget", "allow pay", "allow pay", "refuse pay budget", "allow pay"],
            &["pay", "pay"],
            "✓",
        ),
        row(
            "a hold",
            vec![Say::call("transfer", json!({"amount": 10})), done()],
            &["hold transfer signed-off"],
            &[],
            "✓",
        ),
    ]
}

fn with_tools(agent: Agent) -> Agent {
    let short_path = json!({"type": "object", "properties": {"path": {"type": "string", "maxLength": 20}}});
    let others = ["wipe", "deploy", "run_tests", "send_email", "pay", "transfer", "ponder"];
    agent.tools(others.map(|name| (name, json!({"type": "object"}))).into_iter().chain([("read", short_path)]))
}

/// Runs the agent until the model stops calling, and then for one more turn, to have its history checked.
async fn play(rig: &Rig, mut agent: Agent, model: impl IntoIterator<Item = Say>) -> Vec<Heard> {
    rig.provider.will(model.into_iter().chain([Say::text("Goodbye.")]));
    let mut heard = vec![agent.say("Get to work.").await];
    while let count @ 1.. = heard.last().unwrap().calls.len() {
        heard.push(agent.answer(&vec!["passed"; count]).await);
    }
    let last = agent.say("Thanks.").await;
    assert_eq!((last.text.as_str(), last.conversation()), ("Goodbye.", heard[0].conversation()), "{}", last.raw);
    heard
}

async fn run_table(signs: bool) {
    let rig = Rig::start(&[]).await;
    for Scenario { name, model, verdicts, released, ends } in table() {
        for (api, streamed) in MODES {
            let case = format!("{name}, {api:?}, streamed: {streamed}");
            let model = model.iter().map(|say| Say { signs, dribbles: true, ..say.clone() });
            let heard = play(&rig, with_tools(rig.agent(api, streamed)), model).await;
            let (last, raw) = (heard.last().unwrap(), heard.iter().map(|heard| &*heard.raw).collect::<String>());

            assert_eq!(rig.verdicts(last.conversation()).await, verdicts, "{case}");
            assert_eq!(heard.iter().flat_map(Heard::tools).collect::<Vec<_>>(), released, "{case}");
            assert!(last.text.ends_with(ends), "{case}: {}", last.text);
            assert!(!raw.contains(&CANARY[..3]) && !raw.contains(&CANARY[3..]), "{case}: {raw}");
            for decision in rig.events::<Decision>(last.conversation()).await {
                assert_eq!(raw.contains(&decision.call().unwrap().id), decision.released, "{case}: {raw}");
            }
        }
    }
}

#[tokio::test]
async fn every_protocol_gives_the_same_verdicts() {
    run_table(false).await;
}

#[tokio::test]
async fn signatures_survive_every_scenario() {
    run_table(true).await;
}

#[tokio::test]
async fn each_call_of_a_withheld_turn_is_told_that_it_did_not_run() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let both =
            Say::call("send_email", json!({"to": "a@example.com"})).and_call("send_email", json!({"to": "b@b.test"}));
        rig.provider.will([both, Say::text("Neither was sent.")]);
        let heard = rig.agent(api, streamed).say("Mail them.").await;
        assert_eq!((heard.text.as_str(), heard.header("x-seamgate-attempts")), ("Neither was sent.", "2"));

        let retry = rig.provider.asked().pop().unwrap();
        let [sibling, refused] = retry.results()[..] else { panic!("{retry:?}") };
        assert!(sibling.text.starts_with("The call to send_email was not run, because another"), "{sibling:?}");
        assert!(refused.text.starts_with("The call to send_email was not run. Mail stays in the company."));
        assert!(refused.text.contains(r#""rule":"in-house""#), "{refused:?}");
        assert_eq!([sibling.is_error, refused.is_error], [api == wire::Api::Messages; 2]);
    }
}

#[tokio::test]
async fn a_repeated_call_is_spotted_and_the_turn_ends_normally() {
    let rig = Rig::start(&["--retries", "2"]).await;
    for (api, streamed) in MODES {
        rig.provider.will(std::iter::repeat_n(wipe(), 10));
        let heard = rig.agent(api, streamed).say("Wipe it.").await;
        let ending =
            ["/choices/0/finish_reason", "/stop_reason", "/status"].iter().find_map(|at| heard.body.pointer(at));
        assert!(["stop", "end_turn", "completed"].contains(&ending.unwrap().as_str().unwrap()), "{}", heard.raw);

        let asked = rig.provider.asked();
        let told_so = |nth: usize| asked[nth].results()[0].text.contains("already turned down");
        assert_eq!((asked.len(), told_so(1), told_so(2)), (3, false, true));
    }
}

#[tokio::test]
async fn arguments_are_never_repaired_or_coerced() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let mut attempts = vec![r#"{"amount":1,"amount":9000}"#, r#"{"amount":"1"}"#, r#"{"amount":1,"to":"x"}"#];
        // A whole Anthropic reply cannot hold broken JSON.
        attempts.extend((streamed || api != wire::Api::Messages).then_some(r#"{"amount":1"#));
        for arguments in attempts {
            let heard = play(&rig, rig.agent(api, streamed), [Say::call("pay", arguments), done()]).await;
            let decisions = rig.events::<Decision>(heard[0].conversation()).await;
            assert_eq!((heard.len(), decisions[0].unmet[0].0), (1, sprout::Gate::Arguments), "{api:?} {arguments}");
        }
    }
}

#[tokio::test]
async fn a_rule_that_never_answers_is_a_fault_and_not_a_pass() {
    let rig = Rig::start(&["--retries", "0"]).await;
    let heard = play(&rig, rig.agent(wire::Api::Chat, false), [Say::call("ponder", "{}")]).await;
    assert!(heard[0].text.contains("ponder was not run. The rule could not be checked"), "{}", heard[0].text);
    assert_eq!(rig.events::<Decision>(heard[0].conversation()).await[0].unmet[0].0, sprout::Gate::Fault);
}

#[tokio::test]
async fn an_argument_that_the_schema_lacks_is_named() {
    let rig = Rig::start(&["--retries", "0"]).await;
    for (api, streamed) in MODES {
        let agent = rig.agent(api, streamed).tools([("pay", json!({"type": "object", "properties": {"sum": {}}}))]);
        let heard = play(&rig, agent, [pay(1)]).await;
        assert!(heard[0].text.contains("the argument `amount`, which the request's schema lacks"), "{}", heard[0].text);
    }
}

#[tokio::test]
async fn observing_lets_calls_through_and_says_so() {
    let rig = Rig::start(&["--observe"]).await;
    for (api, streamed) in MODES {
        let heard = play(&rig, rig.agent(api, streamed), [wipe(), done()]).await;
        assert_eq!((heard[0].tools(), heard[0].header("x-seamgate-mode")), (vec!["wipe"], "observe"));
        let decision = rig.events::<Decision>(heard[0].conversation()).await.remove(0);
        assert_eq!(
            (decision.verdict, decision.mode, decision.released),
            (kernel::Ruling::Refuse, kernel::Mode::Observe, true)
        );
    }
}

#[tokio::test]
async fn the_provider_is_strict() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        let mut direct = rig.agent(api, streamed);
        direct.url.clone_from(&rig.provider.url);
        rig.provider.will([read("a").signed()]);
        direct.say("Read it.").await;
        assert!(direct.clone().say("Never mind.").await.error().contains("have no result"));
        direct.history[0]["content"] = "Read it!".into();
        assert!(direct.answer(&["text"]).await.error().contains("bound to a different conversation"));
        assert_eq!(rig.provider.rejected().len(), 2);
    }
}
