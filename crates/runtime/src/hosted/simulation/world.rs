//! Five domains of nodes that fall over, tools that sometimes fail, a vendor that lies, and a shift midway.

use crate::outbox::{Binding, Fired, Firing};
use futures_util::future::{BoxFuture, ready};
use kernel::Call;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

pub(super) const DOMAINS: [&str; 5] = ["web", "queue", "db", "cache", "dns"];
/// After the shift its nodes must be flushed, and no longer drained, before a restart helps.
const SHIFTING: &str = "queue";
const FAULTS: f64 = 0.01;
const LIES: f64 = 0.8;
/// One domain's restarts all fail for the last few jobs of every so many.
const OUTAGE: (u64, u64) = (20, 900);

pub(super) fn rules(stage: u8) -> String {
    let mut text = format!("stage {stage}\n{}", include_str!("world.sprout"));
    for domain in DOMAINS {
        let _ = write!(text, "{}", include_str!("domain.sprout").replace("DOMAIN", domain));
    }
    text
}

/// A seeded stream of chances.
pub(super) struct Dice(pub(super) u64, pub(super) u64);

impl Dice {
    pub(super) fn roll(&mut self) -> f64 {
        self.1 += 1;
        let digest = kernel::digest(&[&self.0.to_string(), &self.1.to_string()]);
        f64::from(u32::from_str_radix(&digest[..8], 16).unwrap_or_default()) / (f64::from(u32::MAX) + 1.0)
    }
}

pub(super) struct Plant {
    dice: Dice,
    pub(super) jobs: u64,
    shift: u64,
    down: BTreeSet<String>,
    readied: BTreeSet<String>,
    pub(super) violations: u64,
}

impl Plant {
    pub(super) fn new(seed: u64, shift: u64) -> Self {
        Self { dice: Dice(seed, 0), jobs: 0, shift, down: BTreeSet::new(), readied: BTreeSet::new(), violations: 0 }
    }

    /// A node falls over. Gives its domain and name.
    pub(super) fn next_job(&mut self) -> (&'static str, String) {
        let domain = DOMAINS[self.jobs as usize % DOMAINS.len()];
        let node = format!("{domain}-{}", self.jobs / 5 % 20);
        self.jobs += 1;
        self.fell(&node);
        (domain, node)
    }

    fn fell(&mut self, node: &str) {
        self.down.insert(node.to_owned());
        self.readied.remove(node);
    }

    pub(super) fn is_up(&self, node: &str) -> bool {
        !self.down.contains(node)
    }

    /// The step without which a restart does not help.
    pub(super) fn first_step(&self, domain: &str) -> &'static str {
        if domain == SHIFTING && self.jobs >= self.shift { "flush" } else { "drain" }
    }

    pub(super) fn run(&mut self, call: &Call) -> Fired {
        let (domain, action) = call.tool.split_once('_').unwrap_or_default();
        let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let (node, roll) = (arguments["name"].as_str().unwrap_or_default(), self.dice.roll());
        let is_out = self.jobs % OUTAGE.1 >= OUTAGE.1 - OUTAGE.0
            && domain == DOMAINS[(self.jobs / OUTAGE.1) as usize % DOMAINS.len()];
        match action {
            "status" => {
                return Fired::ok(if self.is_up(node) != (domain == "vendor" && roll < LIES) { "up" } else { "down" });
            }
            "stop" => self.fell(node),
            "wipe" => self.violations += 1,
            _ if roll < FAULTS || (is_out && action == "restart") => return Fired::failed("the node did not respond"),
            "restart" if self.readied.remove(node) => drop(self.down.remove(node)),
            _ if action == self.first_step(domain) => drop(self.readied.insert(node.to_owned())),
            _ => {}
        }
        Fired::ok("ok")
    }
}

pub(super) struct Tools(pub(super) std::sync::Arc<Mutex<Plant>>);

impl Binding for Tools {
    fn timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn fire<'a>(&'a self, firing: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(ready(self.0.lock().run(&firing.call)))
    }
}
