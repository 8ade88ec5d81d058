//! One visit to each door. Each gives the least number of decisions that it caused.

use super::RULES;
use crate::agent::{Agent, MODES};
use crate::hooks;
use crate::mcp::client::Client;
use crate::mcp::mock::{CURRENT, Mock};
use crate::provider::{Asked, Provider, Say};
use crate::support::{OPERATOR_TOKEN, Project, Server};
use serde_json::{Value, json};

pub(super) struct Doors {
    project: Project,
    provider: Provider,
    tools: Mock,
    /// Two processes, so that neither's cache can be trusted.
    servers: [Server; 2],
}

/// It tries a refund too early, looks the order up, and then asks for two at once.
fn model(asked: &Asked) -> Say {
    let refund = |amount: u32| json!({"order_id": "A", "amount": amount});
    match asked.history.iter().filter(|said| said.role == "tool").count() {
        0 => Say::call("refund", refund(10)),
        1 => Say::call("get_order", json!({"order_id": "A"})),
        2 => Say::call("refund", refund(10)).and_call("refund", refund(20)),
        _ => Say::text("Done."),
    }
}

fn order() -> String {
    json!({"id": "A", "status": "delivered", "total": 100}).to_string()
}

impl Doors {
    pub(super) async fn open(project: &Project) -> Self {
        project.write("program.sprout", include_str!("program.sprout"));
        project.write("app/README.md", "");
        let provider = Provider::with(model).await;
        let servers = [(); 2].map(|()| project.serve(&["--upstream", &provider.url]));
        Self { project: project.clone(), provider, tools: Mock::start(CURRENT).await, servers }
    }

    /// The same rules in other words, which makes every conversation derive its facts again.
    pub(super) fn redeploy(&self) {
        self.project.write("next.sprout", RULES.replace("orders", "known").replace("Slow down", "Wait"));
        std::fs::rename(self.project.path("next.sprout"), self.project.path("rules.sprout")).unwrap();
    }

    pub(super) async fn rules_in_force(&self) -> String {
        let request = self.servers[0].client.get(format!("{}/operator/rules", self.servers[0].url));
        request.bearer_auth(OPERATOR_TOKEN).send().await.unwrap().text().await.unwrap()
    }

    pub(super) async fn operate(&self, act: &str, body: Value) {
        let (status, answer) = self.servers[0].post(&format!("/operator/{act}"), OPERATOR_TOKEN, body).await;
        assert_eq!(status, 200, "{answer}");
    }

    pub(super) async fn http(&self, visit: usize) -> usize {
        let (name, server) = (format!("http-{visit}"), |turn: usize| &self.servers[(visit + turn) % 2]);
        let refund = async |id: usize, amount: u32| {
            server(id).decide(&name, &id.to_string(), "refund", json!({"order_id": "A", "amount": amount})).await
        };
        refund(0, 10).await;
        server(1).decide(&name, "look", "get_order", json!({"order_id": "A"})).await;
        server(0).result(&name, "look", order()).await;
        refund(1, 30).await;
        server(0).result(&name, "1", if visit.is_multiple_of(2) { "Error: declined" } else { "{}" }).await;
        refund(1, 30).await;
        if let Some(ticket) = refund(2, 60).await["ticket"].as_str() {
            let answer = if visit % 3 == 2 { "deny" } else { "approve" };
            self.operate(&format!("approvals/{ticket}/{answer}"), json!({"reason": "Checked."})).await;
        }
        refund(2, 60).await;
        refund(3, 30).await;
        7
    }

    fn agent(&self, visit: usize) -> Agent {
        let (api, streamed) = MODES[visit % MODES.len()];
        let tools = ["get_order", "refund"].map(|tool| (tool, json!({"type": "object"})));
        Agent::new(&self.servers[visit / MODES.len() % 2], api, streamed).tools(tools)
    }

    pub(super) async fn gateway(&self, visit: usize) -> usize {
        let (mut agent, order) = (self.agent(visit), order());
        let (mut heard, mut calls) = (agent.say(&format!("Refund A, please. I am customer {visit}.")).await, 0);
        while !heard.calls.is_empty() {
            calls += heard.calls.len();
            heard = agent.answer(&vec![order.as_str(); heard.calls.len()]).await;
        }
        self.provider.asked();
        calls
    }

    pub(super) async fn mcp(&self) -> usize {
        let mut client = Client::start(&self.project, CURRENT, &["--url", &self.tools.url]).await;
        for amount in 30..55 {
            client.call("pay", json!({"amount": amount})).await;
        }
        client.finish().await;
        25
    }

    pub(super) async fn hook(&self, visit: usize) -> usize {
        let project = self.project.clone();
        let run = move || {
            let host = ["claude", "codex", "cursor", "gemini"][visit % 4];
            let before = hooks::before(&project, host, &format!("echo {visit}"));
            hooks::hook(&project, &[host, "rules.sprout"], &before);
            hooks::hook(&project, &[host, "rules.sprout"], &hooks::after(before, &visit.to_string()));
        };
        tokio::task::spawn_blocking(run).await.unwrap();
        1
    }

    pub(super) async fn program(&self, visit: usize) -> usize {
        let (project, name) = (self.project.clone(), visit.to_string());
        let run = move || project.run(&["run", "program.sprout", "--agent", &name, "--input", &name]);
        let ran = tokio::task::spawn_blocking(run).await.unwrap();
        assert_eq!(ran.out.trim(), "[true,true]", "{}", ran.err);
        12
    }
}
