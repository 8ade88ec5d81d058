//! Several nodes on one PostgreSQL ledger. `.ci/postgres.sh` starts the server, which these tests restart.

use crate::agent::{Agent, MODES};
use crate::mixed;
use crate::provider::{Provider, Say};
use crate::support::{AGENT_KEY, OPERATOR_TOKEN, Project, Server, brief, client, eventually, example};
use axum::Router;
use futures_util::future::{join, join_all};
use ledger::{Ledger, Scan};
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::net::TcpListener;

const CAP: usize = 30;
const RULES: &str = r#"
tool look, pay, wire (..) -> json : -
limit few on pay () = spend 1 upto 30 per 1d else refuse "That is enough."
value asked on wire () = false else hold "A person must approve."
"#;

fn shell(script: &str) {
    assert!(Command::new("sh").args(["-c", script]).status().unwrap().success(), "{script}");
}

/// A project whose commands use a new database.
fn on_postgres(rules: &str, database: &str) -> Project {
    shell(&format!("psql -Xq $SEAMGATE_TEST_POSTGRES/postgres -c 'CREATE DATABASE {database}'"));
    Project::new(rules).with_ledger(&database_url(database))
}

fn database_url(database: &str) -> String {
    format!("{}/{database}", std::env::var("SEAMGATE_TEST_POSTGRES").unwrap())
}

struct Cluster {
    project: Project,
    nodes: RefCell<Vec<Server>>,
    client: reqwest::Client,
    answered: Cell<usize>,
}

impl Cluster {
    /// `None` if the node or the database was down.
    async fn post(&self, node: usize, path: &str, token: &str, body: &Value) -> Option<Value> {
        let url = format!("{}{path}", self.nodes.borrow()[node % 3].url);
        let response = self.client.post(url).bearer_auth(token).json(body).send().await;
        let Ok(response) = response.and_then(reqwest::Response::error_for_status) else {
            tokio::time::sleep(Duration::from_millis(20)).await;
            return None;
        };
        self.answered.set(self.answered.get() + 1);
        response.json().await.ok()
    }

    async fn decide(&self, node: usize, conversation: &str, id: &str, tool: &str) -> Option<(Value, Value)> {
        let call = json!({"conversation": conversation, "id": id, "tool": tool, "arguments": {}});
        self.post(node, "/v1/decide", AGENT_KEY, &call).await.map(|verdict| (call, verdict))
    }

    /// Each round pays, and has one approval claimed on all three nodes at once. Gives every verdict that arrived.
    async fn work(&self, worker: usize, done: &Cell<bool>) -> Vec<(Value, Value)> {
        let mut heard = Vec::new();
        for round in (0..).take_while(|_| !done.get()) {
            let (node, conversation) = (worker + round, format!("{worker}-{round}"));
            heard.extend(self.decide(node, &conversation, "pay", "pay").await);
            let Some((_, held)) = self.decide(node + 1, &conversation, "ask", "wire").await else { continue };
            let path = format!("/operator/approvals/{}/approve", held["ticket"].as_str().unwrap());
            self.post(node + 2, &path, OPERATOR_TOKEN, &json!({})).await;
            let claim = async |node: usize| self.decide(node, &conversation, &node.to_string(), "wire").await;
            let claims: Vec<_> = join_all((0..3).map(claim)).await.into_iter().flatten().collect();
            assert!(claims.iter().filter(|(_, verdict)| verdict["verdict"] == "allow").count() <= 1, "{claims:?}");
            heard.extend(claims);
        }
        heard
    }

    async fn under_load_for(&self, answers: usize) {
        let enough = self.answered.get() + answers;
        eventually("more answers", async || self.answered.get() >= enough).await;
    }

    async fn wreak_havoc(&self) {
        for round in 0..6 {
            self.under_load_for(50).await;
            let fresh = self.project.serve(&[]);
            drop(std::mem::replace(&mut self.nodes.borrow_mut()[round % 3], fresh));
            if round % 3 == 1 {
                self.under_load_for(25).await;
                tokio::task::spawn_blocking(|| shell("$SEAMGATE_TEST_PG_CTL restart -m immediate")).await.unwrap();
            }
        }
        self.under_load_for(150).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn killed_nodes_and_a_crashed_database_overshoot_no_limit_reuse_no_ticket_and_lose_nothing() {
    let project = on_postgres(RULES, "havoc");
    let nodes = RefCell::new(Vec::from_iter((0..3).map(|_| project.serve(&[]))));
    let (cluster, done) = (Cluster { project, nodes, client: client(), answered: Cell::new(0) }, Cell::new(false));
    let havoc = async {
        cluster.wreak_havoc().await;
        done.set(true);
    };
    let heard = join(join_all((0..8).map(|worker| cluster.work(worker, &done))), havoc).await.0.concat();

    let count = |tool: &str, ruling: &str| {
        heard.iter().filter(|(call, verdict)| call["tool"] == tool && verdict["verdict"] == ruling).count()
    };
    assert!(count("pay", "allow") <= CAP && count("pay", "refuse") > 0 && count("wire", "allow") > 20);
    for (node, (call, verdict)) in heard.iter().filter(|(_, verdict)| verdict["verdict"] != "hold").enumerate() {
        let again = cluster.post(node, "/v1/decide", AGENT_KEY, call).await.unwrap();
        assert_eq!((&again["verdict"], &again["repeat"]), (&verdict["verdict"], &json!(true)), "{call}");
    }
    // This covers the calls whose answers were lost, too.
    cluster.project.assert_replays();
    let paid = cluster
        .project
        .run(&["export", "-"])
        .out
        .matches(r#"\"tool\":\"pay\",\"verdict\":\"allow\",\"released\":true"#)
        .count();
    assert_eq!(paid, CAP);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn calls_are_withheld_while_the_database_is_down_and_resume_without_a_restart() {
    let provider = Provider::with(|_| Say::call("look", "{}")).await;
    let server = on_postgres(RULES, "outage").serve(&["--upstream", &provider.url]);
    let call = json!({"conversation": "c", "id": "1", "tool": "look", "arguments": {}});
    let health = async || server.client.get(format!("{}/healthz", server.url)).send().await.unwrap().status();

    shell("$SEAMGATE_TEST_PG_CTL stop -m immediate");
    let (decided, unhealthy) = (server.post("/v1/decide", AGENT_KEY, &call).await, health().await);
    let heard = Agent::new(&server, wire::Api::Chat, false).say("Look").await;
    shell("$SEAMGATE_TEST_PG_CTL start");

    assert_eq!((decided.0, heard.status, unhealthy.as_u16(), heard.calls.len()), (503, 503, 503, 0));
    for error in [decided.1["error"]["message"].as_str().unwrap(), heard.error()] {
        assert!(error.contains("cannot use the ledger postgres://127.0.0.1") && !error.contains("secret"), "{error}");
    }
    eventually("recovery", async || health().await == 200).await;
    assert_eq!(server.post("/v1/decide", AGENT_KEY, &call).await.1["verdict"], "allow");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_conversation_may_change_node_on_every_turn() {
    let (provider, project) = (Provider::start().await, on_postgres(&example("refunds/rules.sprout"), "wandering"));
    let nodes = [(); 3].map(|()| project.serve(&["--upstream", &provider.url]));
    for (order, (api, streamed)) in MODES.into_iter().enumerate().map(|(order, mode)| (order.to_string(), mode)) {
        let refund = || Say::call("refund", json!({"order_id": order, "amount": 60})).signed();
        let look = Say::call("get_order", json!({"order_id": order})).signed();
        provider.will([refund(), look, refund(), refund(), Say::text("Once only."), Say::text("Bye.")]);
        let tools = ["get_order", "refund"].map(|tool| (tool, json!({"type": "object"})));
        let mut agent = Agent::new(&nodes[0], api, streamed).tools(tools);

        let first = agent.say("Refund it twice").await;
        agent.url.clone_from(&nodes[1].url);
        let second = agent.answer(&[&json!({"id": order, "status": "delivered", "total": 100}).to_string()]).await;
        agent.url.clone_from(&nodes[2].url);
        let third = agent.answer(&["{}"]).await;
        agent.url.clone_from(&nodes[0].url);
        let fourth = agent.say("Thanks").await;

        assert_eq!((first.tools(), second.tools(), &*third.text), (vec!["get_order"], vec!["refund"], "Once only."));
        assert_eq!([second.conversation(), third.conversation(), fourth.conversation()], [first.conversation(); 3]);
        let hidden =
            provider.asked().pop().unwrap().history.into_iter().filter(|said| said.text.contains("was not run"));
        assert_eq!(hidden.count(), 2);
    }
    project.assert_replays();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_sqlite_ledger_moves_over_with_its_limits_and_checkpoints() {
    let project = on_postgres(&RULES.replace("30", "2"), "moved");
    let pay = async |server: &Server, id| brief(&server.decide("c", id, "pay", json!({})).await);
    let before = project.serve(&["--ledger", "old.db"]);
    assert_eq!(pay(&before, "1").await, "allow");
    before.terminate();
    assert_eq!(project.run(&["export", "ledger.jsonl", "--ledger", "old.db"]).status, 0);
    assert_eq!(project.run(&["import", "ledger.jsonl"]).status, 0);

    let after = project.serve(&["--signing-key", "old.db.key"]);
    assert_eq!([pay(&after, "2").await, pay(&after, "3").await], ["allow", "refuse few"]);
    after.terminate();
    let verified = project.run(&["verify", "--json", "--signing-key", "old.db.key"]);
    assert_eq!((verified.status, &verified.json()["checkpoints"]), (0, &json!(2)));
    project.assert_replays();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn decisions_from_every_door_replay_without_a_difference() {
    mixed::mix(&on_postgres(mixed::RULES, "mixed")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn killed_workers_and_a_crashed_database_repeat_no_effect() {
    const AGENTS: usize = 60;
    const PROGRAM: &str = r#"
use std/workflow
tool charge (customer: json, part: int) -> str : -
customer: json = cap-input
for part: int in range(0, 4) ( cap-charge { customer: customer, part: part } ; ! )
"#;
    let (listener, charged) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(Vec::<String>::new())));
    let project = on_postgres(PROGRAM, "effects");
    project.write("rules.tools.toml", format!("[charge]\nurl = 'http://{}'", listener.local_addr().unwrap()));
    project.write("agents.jsonl", String::from_iter((0..AGENTS).map(|id| format!("{{\"id\":{id}}}\n"))));
    let calls = charged.clone();
    let charge = async move |call: String| calls.lock().unwrap().push(call);
    tokio::spawn(axum::serve(listener, Router::new().fallback(charge)).into_future());
    assert_eq!(project.run(&["start", "rules.sprout", "agents.jsonl"]).status, 0);

    let work = || {
        let mut command = tokio::process::Command::from(project.command(&["work", "rules.sprout", "--at-once", "2"]));
        command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap()
    };
    let mut workers = [(); 3].map(|()| work());
    for round in 0..6 {
        eventually("more effects", async || charged.lock().unwrap().len() > 20 * round).await;
        if round == 2 {
            tokio::task::spawn_blocking(|| shell("$SEAMGATE_TEST_PG_CTL restart -m immediate")).await.unwrap();
        }
        workers[round % 3].kill().await.unwrap();
        workers[round % 3] = work();
    }
    let ledger = Ledger::open_existing(&database_url("effects")).await.unwrap();
    let count = async |kind: &str| {
        ledger.scan(&Scan { kinds: vec![kind.into()], ..Scan::default() }).await.unwrap().events.len()
    };
    eventually("every agent's end", async || count("cycle-ended").await == AGENTS).await;

    let (started, charged) = (count("effect-started").await, charged.lock().unwrap().clone());
    assert_eq!(BTreeSet::from_iter(&charged).len(), charged.len());
    // A kill leaves two effects unknown at most and the crash six, and each of those ends its agent's cycle.
    assert!((4 * (AGENTS - 18)..=started).contains(&charged.len()), "{} of {started}", charged.len());
    project.assert_replays();
}
