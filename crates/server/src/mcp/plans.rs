//! Code mode: a model sends a whole Sprout plan, which is checked first and then run as a cycle of its conversation.

use super::catalog::{Catalog, Listing};
use futures_util::future::BoxFuture;
use kernel::{Conversation, Event, Outcome};
use mcp::{Definition, Line, Reply};
use parking_lot::Mutex;
use runtime::agent::{Ended, Host};
use runtime::outbox::{Binding, Bindings, Fired, Firing, Outbox};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sprout::{Budget, DefinitionKind, GUIDE, Polarity, Program, Progress, Run, Unmet};
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub(super) const ENACT: &str = "enact";

/// Clients cut a long description short, so the language and the tools are described with the argument.
const DESCRIPTION: &str = "Runs a whole plan over the other tools, written in Sprout, and gives its last value. Use it \
    for loops, for passing one tool's result to another, and for changes that must be allowed together or not at all. \
    The plan is checked before any of it runs.";
const USAGE: &str = "The plan is an expression, after any definitions that it needs. It can use these tools, with \
    their arguments in braces:";

pub(super) struct Plans {
    outbox: Outbox,
    catalog: Arc<Catalog>,
    destruction_limit: u32,
    /// The conversations whose parked batches this process is waiting to fire.
    watched: Mutex<BTreeSet<Conversation>>,
}

#[derive(Deserialize)]
struct Arguments {
    code: String,
}

/// A plan did not check, so none of it ran.
#[derive(Serialize, Deserialize)]
struct PlanRefused {
    problems: usize,
    #[serde(skip)]
    code: String,
    #[serde(skip)]
    unmet: String,
}

impl Event for PlanRefused {
    const KIND: &'static str = "mcp-plan-refused";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.code, &mut self.unmet]
    }
}

/// Fires a plan's calls, and notes them so that a plan which ends early can say how far it got.
struct Noting {
    catalog: Arc<Catalog>,
    line: Line,
    sent: Mutex<Vec<Sent>>,
}

#[derive(Clone, Serialize)]
struct Sent {
    tool: String,
    outcome: Outcome,
}

impl Binding for Noting {
    fn timeout(&self) -> Duration {
        self.catalog.timeout()
    }

    fn fire<'a>(&'a self, Firing { call, .. }: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(async move {
            // A call that times out is dropped here, so it is noted first.
            let nth = {
                let mut sent = self.sent.lock();
                sent.push(Sent { tool: call.tool.clone(), outcome: Outcome::Unknown });
                sent.len() - 1
            };
            let fired = self.catalog.send(call, &self.line).await;
            self.sent.lock()[nth].outcome = fired.outcome;
            fired
        })
    }
}

impl Plans {
    pub(super) fn new(outbox: Outbox, catalog: Arc<Catalog>, destruction_limit: u32) -> Arc<Self> {
        Arc::new(Self { outbox, catalog, destruction_limit, watched: Mutex::default() })
    }

    pub(super) fn definition(&self, listing: &Listing) -> Definition {
        let code =
            json!({"type": "string", "description": format!("{USAGE}\n\n{}\n{GUIDE}", self.declarations(listing))});
        let schema = [("type", json!("object")), ("properties", json!({"code": code})), ("required", json!(["code"]))];
        let schema = schema.into_iter().map(|(key, value)| (key.to_owned(), value));
        Definition::new(ENACT, DESCRIPTION.to_owned(), schema.collect())
    }

    /// A program of the tools on offer, and of the types that they name.
    fn declarations(&self, listing: &Listing) -> String {
        let rules = self.outbox.runtime().rules();
        let (program, mut types, mut tools) = (rules.program(), BTreeMap::new(), BTreeMap::new());
        for offered in listing.tools.iter().filter(|tool| tool.name() != ENACT) {
            let Some(declared) = program.tool(offered.name()).filter(|tool| !tool.hosted) else { continue };
            let named = declared.params.iter().map(|param| &param.ty).chain([&declared.returns]);
            types.extend(named.flat_map(|ty| types_in(program, &ty.to_string())).map(|it| (it.name, it.text + "\n")));
            let schema = Value::from(offered.input_schema().clone());
            tools.insert(offered.name(), runtime::declaration(declared, offered.name(), offered.description(), schema));
        }
        types.into_values().chain(tools.into_values()).collect()
    }

    fn host(&self, listing: &Listing, binding: Arc<dyn Binding>) -> Host {
        Host::new(self.outbox.clone(), listing.bind(Bindings::default(), &binding), None)
            .with_destruction_limit(self.destruction_limit)
    }

    /// An error means that nothing was sent.
    pub(super) async fn enact(
        self: &Arc<Self>,
        conversation: &Conversation,
        arguments: &str,
        line: Line,
    ) -> Result<Reply, String> {
        let Arguments { code } = serde_json::from_str(arguments).map_err(|cause| cause.to_string())?;
        let (code, listing) = (sprout::unfenced(&code), self.catalog.list().await?);
        if let Some(unmet) = problems(&self.declarations(&listing), code)? {
            let refused =
                || PlanRefused { problems: unmet.len(), code: code.to_owned(), unmet: json!(unmet).to_string() };
            let recorded = self.outbox.runtime().transact(conversation, |step| step.record(refused())).await;
            return recorded.map(|_| unfinished(&unmet, &[])).map_err(|error| error.to_string());
        }

        let noting = Arc::new(Noting { catalog: self.catalog.clone(), line, sent: Mutex::default() });
        let host = self.host(&listing, noting.clone());
        let mut running = pin!(host.plan(conversation, code));
        let ended = tokio::select! {
            ended = &mut running => ended,
            () = noting.line.abandoned() => {
                host.closing().cancel();
                running.await
            }
        };
        self.watch(conversation, &listing);
        let sent = noting.sent.lock().clone();
        match ended {
            Ok(Ended::Value(value)) => Ok(Reply::done(format!(r#"{{"value":{value}}}"#))),
            Ok(Ended::Unmet(unmet)) => Ok(unfinished(&unmet, &sent)),
            Err(error) if sent.is_empty() => Err(error.to_string()),
            Err(error) => Ok(Reply::unknown(format!(
                "The plan was cut short after some of its calls, so do not repeat it: {error}.\n{}",
                json!({"sent": sent})
            ))),
        }
    }

    /// Fires the batches that plans have left parked, as they are approved.
    pub(super) fn watch(self: &Arc<Self>, conversation: &Conversation, listing: &Listing) {
        if !self.watched.lock().insert(conversation.clone()) {
            return;
        }
        let (plans, conversation, host) =
            (self.clone(), conversation.clone(), self.host(listing, self.catalog.clone()));
        tokio::spawn(async move {
            if let Err(error) = see_through(&host, &conversation).await {
                tracing::error!(%error, "a held batch is no longer watched; the next plan takes it up");
            }
            plans.watched.lock().remove(&conversation);
        });
    }
}

async fn see_through(host: &Host, conversation: &Conversation) -> Result<(), runtime::Error> {
    let runtime = host.runtime();
    while let Some(due) = runtime.transact(conversation, |step| step.due()).await? {
        if due <= runtime.now() {
            host.attend(conversation).await?;
        }
        runtime.until_tickets_may_move().await;
    }
    Ok(())
}

/// The program's own types that a written type rests on.
fn types_in(program: &Program, written: &str) -> Vec<sprout::Definition> {
    let named =
        written.split(['[', ']', ',', ' ', '?']).filter_map(|name| program.definition(DefinitionKind::Type, name));
    named.flat_map(|ty| program.used_by(&ty).into_iter().chain([ty])).collect()
}

/// The rules may cover a tool with `*` or `..`, under which a misspelt name would be found only once the plan had begun.
fn problems(declarations: &str, code: &str) -> Result<Option<Vec<Unmet>>, String> {
    let tools = runtime::parse_program(declarations).map_err(|error| error.to_string())?;
    Ok(match Run::enact(Arc::new(tools), code, Polarity::Destructive, Budget::CYCLE).start() {
        Progress::Refused(unmet) => Some(unmet),
        Progress::Done(_) | Progress::Asks(_) => None,
    })
}

fn unfinished(unmet: &[Unmet], sent: &[Sent]) -> Reply {
    let held = unmet.iter().find(|unmet| unmet.expected.as_deref() == Some("approval"));
    let state = match sent.len() {
        0 => "The plan was not run.",
        _ => "The plan ended early. Only the calls under `sent` were made, so do not repeat those.",
    };
    let next = match held {
        Some(_) => {
            "A batch awaits a person's approval, and will then run by itself; the rest of the plan will not. Tell \
                    the user so, and do not say that it was done."
        }
        None => "Fix each cause, or tell the user what was not done.",
    };
    let record = json!({"unmet": unmet, "sent": sent, "ticket": held.and_then(|held| held.actual.as_deref())});
    Reply::failed(format!("{state} {next}\n{record}"))
}
