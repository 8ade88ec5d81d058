//! The servers' tools that may be used: those whose definitions are as they were pinned.

use super::pins::{Pins, Sighting, review};
use futures_util::future::BoxFuture;
use kernel::{Call, Conversation, Offer, Outcome, Schema};
use mcp::{Definition, Ending, Line, Reply, Servers};
use runtime::Runtime;
use runtime::outbox::{Binding, Bindings, Fired, Firing};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub struct Catalog {
    runtime: Runtime,
    pub(super) servers: Arc<Servers>,
    timeout: Duration,
    latest: Mutex<Option<Arc<Listing>>>,
}

pub(super) struct Listing {
    edition: u64,
    pub(super) tools: Vec<Definition>,
    pub(super) withheld: BTreeSet<String>,
    schemas: BTreeMap<String, Arc<Schema>>,
}

impl Listing {
    pub(super) fn offer(&self, tool: &str) -> Offer {
        self.schemas.get(tool).cloned().map_or(Offer::Absent, Offer::Schema)
    }

    /// Binds each tool that has no binding of its own. A withheld one fails, saying so, until it is accepted.
    pub(super) fn bind(&self, bindings: Bindings, binding: &Arc<dyn Binding>) -> Bindings {
        self.schemas.keys().chain(&self.withheld).fold(bindings, |bindings, tool| {
            let is_bound = tool == "*" || bindings.tools().any(|bound| bound == tool);
            if is_bound { bindings } else { bindings.bind(tool, binding.clone()) }
        })
    }
}

/// A server's instructions reach the model too, so they are pinned, under a name that no tool has.
fn instructions_name(server: &str) -> String {
    format!("instructions of {server}")
}

impl Catalog {
    /// Pins are kept with the rules that `runtime` has deployed. A call is given up after `timeout`.
    pub fn new(runtime: Runtime, servers: Servers, timeout: Duration) -> Self {
        Self { runtime, servers: Arc::new(servers), timeout, latest: Mutex::default() }
    }

    pub fn servers(&self) -> &Arc<Servers> {
        &self.servers
    }

    /// Lets a Sprout program call the servers' tools.
    pub async fn bind(self: Arc<Self>, bindings: Bindings) -> Result<Bindings, String> {
        let listing = self.list().await?;
        Ok(listing.bind(bindings, &(self as Arc<dyn Binding>)))
    }

    /// Sends a call that has been judged, unless its tool's definition has changed since.
    pub(super) async fn send(&self, call: &Call, line: &Line) -> Fired {
        match self.listing_for(&call.tool).await {
            Ok(listing) if listing.withheld.contains(&call.tool) => Fired::failed(withheld_note(&call.tool)),
            Ok(listing) if !listing.schemas.contains_key(&call.tool) => Fired::failed("No MCP server has this tool."),
            Ok(_) => fired(&self.servers.call(&call.tool, &call.arguments, line).await),
            Err(failure) => Fired::failed(failure),
        }
    }

    fn scope(&self) -> String {
        self.runtime.rules().deployment().unwrap_or("undeployed").to_owned()
    }

    /// The listing by which to judge a call to `tool`. The servers are asked again only if it may be out of date.
    pub(super) async fn listing_for(&self, tool: &str) -> Result<Arc<Listing>, String> {
        let latest = self.latest.lock().await.clone();
        match latest.filter(|listing| listing.edition == self.servers.edition() && listing.schemas.contains_key(tool)) {
            Some(listing) => Ok(listing),
            None => self.list().await,
        }
    }

    /// Asks the servers. One that does not answer is left out, unless none answers.
    pub(super) async fn list(&self) -> Result<Arc<Listing>, String> {
        let edition = self.servers.edition();
        let (mut tools, mut sightings, mut failure) = (Vec::new(), Vec::new(), None);
        for ((launch, listed), (_, instructions)) in
            self.servers.tools().await.into_iter().zip(self.servers.instructions())
        {
            match listed {
                Ok(listed) => {
                    let mut definitions: Vec<_> =
                        listed.iter().map(|tool| (tool.name().to_owned(), tool.json())).collect();
                    definitions.extend(instructions.map(|text| (instructions_name(&launch.name), text.to_owned())));
                    sightings.push(Sighting { address: launch.route.address(), definitions });
                    tools.extend(listed);
                }
                Err(error) => tracing::error!("{}", failure.insert(error.to_string())),
            }
        }
        if let Some(failure) = failure.filter(|_| sightings.is_empty()) {
            return Err(failure);
        }
        let scope = self.scope();
        let reviewed = self.runtime.transact(&Conversation::control(), |step| review(step, &scope, &sightings)).await;
        let withheld = reviewed.map_err(|error| error.to_string())?;
        tools.retain(|tool| !withheld.contains(tool.name()));
        let schema =
            |tool: &Definition| self.runtime.schema(&serde_json::Value::from(tool.input_schema().clone()).to_string());
        let schemas = tools.iter().map(|tool| (tool.name().to_owned(), schema(tool))).collect();
        let listing = Arc::new(Listing { edition, tools, withheld, schemas });
        let earlier = self.latest.lock().await.replace(listing.clone());
        for tool in listing
            .withheld
            .iter()
            .filter(|tool| earlier.as_ref().is_none_or(|earlier| !earlier.withheld.contains(*tool)))
        {
            tracing::warn!(?tool, "withheld, because its definition is new or has changed; see `seamgate pins list`");
        }
        Ok(listing)
    }

    pub(super) fn instructions(&self, listing: &Listing) -> Option<String> {
        let accepted = self
            .servers
            .instructions()
            .filter(|(launch, _)| !listing.withheld.contains(&instructions_name(&launch.name)));
        Some(accepted.filter_map(|(_, text)| text).collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
    }

    /// Tells clients to list the tools again once an operator accepts one, or other rules are deployed. Runs until dropped.
    pub async fn announce_changes(self: Arc<Self>) {
        let mut rules = self.runtime.rules();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let earlier = std::mem::replace(&mut rules, self.runtime.rules());
            if self.was_accepted().await || !Arc::ptr_eq(&earlier, &rules) {
                self.latest.lock().await.take();
                self.servers.announce_tools();
            }
        }
    }

    async fn was_accepted(&self) -> bool {
        let Some(listing) = self.latest.lock().await.clone().filter(|listing| !listing.withheld.is_empty()) else {
            return false;
        };
        let pins = self.runtime.shared::<Pins>(&self.scope()).await.unwrap_or_default();
        pins.is_some_and(|pins| listing.withheld.iter().any(|tool| !pins.withholds(tool)))
    }
}

pub(super) fn fired(reply: &Reply) -> Fired {
    let outcome = match reply.ending {
        Ending::Done => Outcome::Ok,
        Ending::Failed => Outcome::Failed,
        Ending::Unknown => Outcome::Unknown,
    };
    Fired { outcome, text: reply.text() }
}

pub(super) fn withheld_note(tool: &str) -> String {
    format!("The definition of {tool} is new or has changed, and it is withheld until an operator accepts it.")
}

/// How a Sprout program calls the tools.
impl Binding for Catalog {
    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn fire<'a>(&'a self, Firing { call, .. }: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(async move { self.send(call, &Line::default()).await })
    }
}
