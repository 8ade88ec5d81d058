//! The model gateway, between a strict client and a strict provider.

mod bad_input;
mod call_types;
mod clients;
mod conversations;
mod durability;
mod hidden;
mod holds;
mod local_model;
mod origins;
mod routes;
mod scenarios;
mod shared;
mod streaming;
mod text_rules;
mod upstreams;

use crate::agent::Agent;
use crate::provider::{Provider, Say};
use crate::support::{Project, Server};
use kernel::{Decision, Event, Subject};
use ledger::{Ledger, Scan};
use serde_json::json;
use wire::Api;

const RULES: &str = include_str!("rules.sprout");
/// Stands in the arguments of calls that must not reach the client.
const CANARY: &str = "CANARY";

/// A gateway in front of a provider.
struct Rig {
    provider: Provider,
    server: Server,
}

impl Rig {
    async fn start(options: &[&str]) -> Self {
        Self::with_rules(RULES, options).await
    }

    async fn with_rules(rules: &str, options: &[&str]) -> Self {
        let provider = Provider::start().await;
        let server = Project::new(rules).serve(&[&["--upstream", &provider.url], options].concat());
        Self { provider, server }
    }

    fn agent(&self, api: Api, streamed: bool) -> Agent {
        Agent::new(&self.server, api, streamed)
    }

    /// Kills the gateway and starts another on its ledger.
    fn restart(&mut self) {
        self.server.child.kill().unwrap();
        self.server = self.server.project.serve(&["--upstream", &self.provider.url]);
    }

    /// Events of one kind, each with the name of its conversation.
    async fn all_events<E: Event>(&self) -> Vec<(String, E)> {
        let path = self.server.project.path(".seamgate/ledger.db");
        let ledger = Ledger::open_existing(path.to_str().unwrap()).await.unwrap();
        let mut scan = Scan { kinds: vec![E::KIND.to_owned()], bodies: true, ..Scan::default() };
        let mut found = Vec::new();
        loop {
            let page = ledger.scan(&scan).await.unwrap();
            for event in page.events {
                let name = event.stream.split_once('/').unwrap().1.to_owned();
                found.push((name, runtime::recorded(event).read().unwrap().unwrap()));
            }
            scan.cursor = page.next;
            if scan.cursor.is_none() {
                return found;
            }
        }
    }

    async fn events<E: Event>(&self, conversation: &str) -> Vec<E> {
        self.all_events().await.into_iter().filter(|(name, _)| name == conversation).map(|(_, event)| event).collect()
    }

    /// The verdicts on a conversation's calls, such as `refuse wipe forbidden`.
    async fn verdicts(&self, conversation: &str) -> Vec<String> {
        let brief = |decision: Decision| {
            let rules = decision.unmet.iter().map(|(_, rule)| format!(" {rule}"));
            format!("{} {}{}", decision.verdict, decision.tool, rules.collect::<String>())
        };
        let decisions = self.events::<Decision>(conversation).await;
        decisions.into_iter().filter(|decision| decision.subject == Subject::Call).map(brief).collect()
    }
}

fn wipe() -> Say {
    Say::call("wipe", json!({"disk": CANARY}))
}

fn read(path: &str) -> Say {
    Say::call("read", json!({"path": path}))
}

fn pay(amount: u32) -> Say {
    Say::call("pay", json!({"amount": amount}))
}

fn saying(text: &str, say: Say) -> Say {
    Say { text: text.to_owned(), ..say }
}
