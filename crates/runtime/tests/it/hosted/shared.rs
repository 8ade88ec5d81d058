//! The recorded retail conversations, run as one agent at stage 2.

use super::{Site, calling, settle};
use kernel::Call;
use ledger::Scan;
use parking_lot::Mutex;
use runtime::hosted::{Agent, Journal, Status};
use runtime::outbox::Fired;
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

const WRITE: &str = "return_delivered_order_items";

#[derive(Default)]
struct Shop {
    /// By the call's fingerprint.
    results: BTreeMap<String, VecDeque<String>>,
    broken: bool,
    recorded: usize,
    /// Recorded calls that the model never got to make.
    undrafted: usize,
    asked: Questions,
}

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", std::env::var("SHARED").unwrap())).unwrap()
}

async fn open() -> (Site, Arc<Mutex<Shop>>, Vec<Value>) {
    let shop = Arc::<Mutex<Shop>>::default();
    let tools = shop.clone();
    let tool = move |call: &Call| match &mut *tools.lock() {
        Shop { broken: true, .. } if call.tool == WRITE => Fired::failed("Error: the warehouse does not answer"),
        shop => Fired::ok(shop.results.get_mut(&kernel::fingerprint(call)).and_then(VecDeque::pop_front).unwrap()),
    };
    let all = read("data/retail/conversations.jsonl");
    let successful =
        all.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|it| it["reward"] == 1.0);
    (Site::new(&format!("stage 2\n{}", read("programs/retail.sprout")), tool).await, shop, successful.collect())
}

/// What the agent asked back, beyond the recordings.
#[derive(Debug, Default)]
struct Questions {
    messages: usize,
    which_tool: usize,
    may_i: usize,
}

/// The model makes the recorded calls after each message, and the tools give the recorded results. The customer
/// answers a question of the agent's with its first choice, or with yes.
async fn play(site: &Site, shop: &Mutex<Shop>, agent: &Agent, recorded: &Value) {
    let (messages, person) = (recorded["messages"].as_array().unwrap(), recorded["task_id"].as_str().unwrap());
    shop.lock().results.clear();
    for turn in messages.chunk_by(|_, next| next["role"] != "user").filter(|turn| turn[0]["role"] == "user") {
        let calls =
            turn.iter().filter_map(|message| message["tool_calls"].as_array()).flatten().map(|call| &call["function"]);
        let answers: Vec<_> =
            calls.map(|call| calling(call["name"].as_str().unwrap(), call["arguments"].as_str().unwrap())).collect();
        for (answer, result) in answers.iter().zip(turn.iter().filter(|message| message["role"] == "tool")) {
            let text = result["content"].as_str().unwrap_or_default().to_owned();
            shop.lock().results.entry(kernel::fingerprint(&answer.calls[0])).or_default().push_back(text);
        }
        shop.lock().recorded += answers.len();
        shop.lock().asked.messages += 1;
        site.will(answers.clone());
        site.wait(10_000);
        let mut reply = agent.hear(person, "chat", turn[0]["content"].as_str().unwrap()).await.unwrap();
        while reply.status == Status::Asked {
            let answer = if reply.steps.is_empty() {
                shop.lock().asked.which_tool += 1;
                "1"
            } else {
                shop.lock().asked.may_i += 1;
                let mut script = site.script.lock();
                let withheld = answers[answers.len() - script.answers.len() - 1].clone();
                script.answers.push_front(withheld);
                "yes"
            };
            reply = agent.hear(person, "chat", answer).await.unwrap();
        }
        shop.lock().undrafted += site.script.lock().answers.len();
    }
}

/// How many calls were decided, and how many of them regulation stopped.
async fn regulated(site: &Site) -> (usize, usize) {
    let scan = Scan { kinds: vec!["decision".to_owned()], limit: 10_000, ..Scan::default() };
    let decisions = site.runtime.ledger().scan(&scan).await.unwrap().events;
    (decisions.len(), decisions.iter().filter(|decision| decision.data.contains("\"regulation\"")).count())
}

#[tokio::test]
#[ignore = "needs $SHARED"]
async fn successful_conversations_have_no_call_held_by_regulation() {
    let (site, shop, conversations) = open().await;
    let agent = site.agent().await;
    for recorded in &conversations {
        play(&site, &shop, &agent, recorded).await;
    }
    let ((decided, stopped), report, fired) =
        (regulated(&site).await, site.report(&agent), site.script.lock().fired.len());
    let Shop { recorded, undrafted, asked, .. } = &*shop.lock();
    println!("{recorded} calls recorded, {undrafted} undrafted, {decided} decided, {fired} run; {asked:?}");
    assert_eq!((conversations.len(), stopped, report.paused), (96, 0, None));
    // The rest are refused or held by the shop's own rules, and a hold ends its turn.
    assert!(decided + undrafted == recorded + asked.may_i && fired >= 710);
    assert!(asked.which_tool + asked.may_i <= asked.messages / 10);
}

#[tokio::test]
#[ignore = "needs $SHARED"]
async fn a_write_that_fails_from_midway_is_held_within_five_calls_and_reopens() {
    let (site, shop, conversations) = open().await;
    let (agent, mut rest) = (site.agent().await, conversations.iter());
    for recorded in rest.by_ref().take(48) {
        play(&site, &shop, &agent, recorded).await;
    }
    let before = site.fired(WRITE);
    shop.lock().broken = true;
    while regulated(&site).await.1 == 0 {
        play(&site, &shop, &agent, rest.next().unwrap()).await;
    }
    println!("held after {} failures", site.fired(WRITE) - before);
    let is_held = |text: &str| text.starts_with(&format!("Held {WRITE}")) && text.contains("The tool is failing");
    assert!((1..5).contains(&(site.fired(WRITE) - before)));
    assert!(agent.read(|journal| journal.lines().any(|line| is_held(&line.text))));

    // The tool cannot be undone, so a person approves each probe.
    shop.lock().broken = false;
    while !agent.read(|journal| journal.lines().any(|line| line.text.contains("reopened"))) {
        for ticket in agent.read(Journal::tickets).into_iter() {
            let operator = site.runtime.operator("olga");
            let is_probe = operator
                .approval(&ticket)
                .await
                .is_ok_and(|approval| format!("{approval:?}").contains("circuit-breaker"));
            let _or_it_is_closed =
                if is_probe { operator.approve(&ticket, "").await } else { operator.deny(&ticket, "").await };
        }
        site.will([]);
        settle(&agent).await;
        play(&site, &shop, &agent, rest.next().unwrap()).await;
    }
    let (stopped, fired) = (regulated(&site).await.1, site.fired(WRITE));
    for recorded in rest {
        play(&site, &shop, &agent, recorded).await;
    }
    assert!(regulated(&site).await.1 == stopped && site.fired(WRITE) > fired);
}
