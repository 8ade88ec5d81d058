//! Judges a client's calls, and fires through the outbox those that are allowed.

use super::catalog::{Catalog, fired, withheld_note};
use super::plans::{ENACT, Plans};
use futures_util::future::BoxFuture;
use kernel::{Call, Conversation, Event, Outcome, Proposal, TicketState};
use mcp::{Definition, Guard, Line, Reply, Request, Session};
use parking_lot::Mutex;
use runtime::Runtime;
use runtime::agent::InvalidInput;
use runtime::outbox::{Binding, Called, Fired, Firing, Outbox};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

const CALLER: &str = "mcp";

pub struct Settings {
    /// The conversation of clients that name none. Without it, each gateway begins its own.
    pub conversation: Option<String>,
    /// How long a held call waits for its answer before the model is told.
    pub hold_wait: Duration,
    /// Whether to offer `enact`.
    pub code_mode: bool,
    /// The most destructive calls that a conversation's plans may make in an hour.
    pub destruction_limit: u32,
}

pub struct Gateway {
    outbox: Outbox,
    catalog: Arc<Catalog>,
    instructions: Option<String>,
    own_conversation: Conversation,
    plans: Option<Arc<Plans>>,
    hold_wait: Duration,
}

/// A JSON-RPC batch was turned away, and nothing in it was forwarded.
#[derive(Serialize, Deserialize)]
struct BatchRejected {}

impl Event for BatchRejected {
    const KIND: &'static str = "mcp-batch-rejected";
}

/// Fires one client's call, and keeps the server's whole answer for that client.
struct Relay<'a> {
    catalog: &'a Catalog,
    line: &'a Line,
    reply: Mutex<Option<Reply>>,
}

impl Binding for Relay<'_> {
    fn timeout(&self) -> Duration {
        self.catalog.timeout()
    }

    fn fire<'a>(&'a self, Firing { call, .. }: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(async move {
            let reply = self.catalog.servers.call(&call.tool, &call.arguments, self.line).await;
            fired(self.reply.lock().insert(reply))
        })
    }
}

impl Gateway {
    /// Lists the servers' tools, which pins them if this is the first time.
    pub async fn open(outbox: Outbox, catalog: Arc<Catalog>, settings: Settings) -> Result<Self, String> {
        let own_conversation = match &settings.conversation {
            Some(name) => named(name)?,
            None => outbox.runtime().begin(CALLER).map_err(|error| error.to_string())?,
        };
        let listing = catalog.list().await?;
        let plans = settings.code_mode.then(|| Plans::new(outbox.clone(), catalog.clone(), settings.destruction_limit));
        plans.iter().for_each(|plans| plans.watch(&own_conversation, &listing));
        let instructions = catalog.instructions(&listing);
        Ok(Self { outbox, catalog, instructions, own_conversation, plans, hold_wait: settings.hold_wait })
    }

    fn runtime(&self) -> &Runtime {
        self.outbox.runtime()
    }

    fn conversation(&self, session: &Session) -> Result<Conversation, String> {
        session.as_deref().map_or_else(|| Ok(self.own_conversation.clone()), named)
    }

    /// An error means that nothing was sent.
    async fn judge_and_fire(&self, Request { session, tool, arguments, line }: Request) -> Result<Reply, String> {
        let conversation = self.conversation(&session)?;
        if let Some(plans) = self.plans.as_ref().filter(|_| tool == ENACT) {
            return plans.enact(&conversation, &arguments, line).await;
        }
        let listing = self.catalog.listing_for(&tool).await?;
        let id = format!("call_{:016x}", getrandom::u64().map_err(|error| error.to_string())?);
        let proposal = Proposal { offer: listing.offer(&tool), call: Call::new(id, &tool, arguments) };
        let relay = Relay { catalog: &self.catalog, line: &line, reply: Mutex::default() };
        let mut called = self.outbox.call(&conversation, &proposal, &relay).await;
        if let Ok(Called::Withheld(verdict)) = &called
            && let Some(ticket) = &verdict.ticket
            && self.is_answered_in_time(ticket, &line).await
        {
            called = self.outbox.call(&conversation, &proposal, &relay).await;
        }
        match (called, relay.reply.into_inner()) {
            (Ok(Called::Withheld(verdict)), _) if listing.withheld.contains(&tool) => {
                Ok(Reply::failed(format!("{}\n{}", verdict.feedback(), withheld_note(&tool))))
            }
            (Ok(Called::Withheld(verdict)), _) => Ok(Reply::failed(verdict.feedback())),
            (Ok(Called::Ran { fired, .. }), Some(reply)) if fired.outcome != Outcome::Unknown => Ok(reply),
            (Ok(Called::Ran { key, fired }), _) => Ok(unknown(&tool, &format!("{} ({key})", fired.text))),
            (Err(error), Some(_)) => Ok(unknown(&tool, &format!("its result could not be recorded: {error}"))),
            (Err(error), None) => Err(error.to_string()),
        }
    }

    async fn is_answered_in_time(&self, ticket: &str, line: &Line) -> bool {
        tokio::select! {
            () = tokio::time::sleep(self.hold_wait) => false,
            () = line.abandoned() => false,
            answered = self.runtime().until_answered(ticket) => answered.ok().flatten().is_some_and(|ticket| {
                matches!(ticket.state_at(self.runtime().now()), TicketState::Approved | TicketState::Denied)
            }),
        }
    }
}

fn named(name: &str) -> Result<Conversation, String> {
    InvalidInput::check_name("a conversation's name", name).map_err(|error| error.to_string())?;
    Ok(Conversation::new(CALLER, name))
}

fn unknown(tool: &str, cause: &str) -> Reply {
    Reply::unknown(format!(
        "The call to {tool} was sent, and its outcome is unknown: {cause}. It may have taken effect, so do not repeat it. \
         Tell the user that it needs checking."
    ))
}

impl Guard for Gateway {
    fn tools(&self) -> BoxFuture<'_, Result<Vec<Definition>, String>> {
        Box::pin(async {
            let (listing, rules) = (self.catalog.list().await?, self.runtime().rules());
            let is_offered = |name: &str| {
                rules.program().tool(name).is_some_and(|tool| !tool.hosted) && (name != ENACT || self.plans.is_none())
            };
            let offered = listing.tools.iter().filter(|tool| is_offered(tool.name())).cloned();
            Ok(offered.chain(self.plans.as_ref().map(|plans| plans.definition(&listing))).collect())
        })
    }

    fn instructions(&self) -> Option<String> {
        self.instructions.clone()
    }

    fn call(&self, request: Request) -> BoxFuture<'_, Reply> {
        Box::pin(async {
            let not_run = format!("The call to {} was not run, because it could not be checked", request.tool);
            self.judge_and_fire(request).await.unwrap_or_else(|cause| Reply::failed(format!("{not_run}: {cause}.")))
        })
    }

    fn proceed<'a>(&'a self, session: &'a Session, tool: Option<&'a str>) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            let stop = self.runtime().transact(&self.conversation(session)?, |step| step.stopped(tool)).await;
            stop.map_err(|error| error.to_string())?.map_or(Ok(()), |stop| Err(stop.message))
        })
    }

    fn received<'a>(&'a self, session: &'a Session, text: String) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            self.runtime()
                .transact(&self.conversation(session)?, |step| step.receive(&text))
                .await
                .map_err(|error| error.to_string())
        })
    }

    fn rejected_batch<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            tracing::warn!("rejected a JSON-RPC batch");
            let conversation = self.conversation(session).unwrap_or_else(|_| self.own_conversation.clone());
            if let Err(error) = self.runtime().transact(&conversation, |step| step.record(BatchRejected {})).await {
                tracing::error!(%error, "the rejection was not recorded");
            }
        })
    }
}
