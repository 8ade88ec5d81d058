//! All that an agent needs from outside.

use crate::certify::Certificate;
use crate::config::Config;
use crate::influence::Fixtures;
use crate::journal::{Journal, Line, Perceived};
use crate::pipeline::Reply;
use futures_util::future::BoxFuture;
use kernel::{Call, Conversation, Event, Halt, Millis, Outcome, Recorded, Rules, Step};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use wire::question::{Answer, Question};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] Halt),
    #[error(transparent)]
    World(Box<dyn std::error::Error + Send + Sync>),
    #[error("the agent is still busy with this conversation")]
    Busy,
    #[error("other writers kept changing the agent's state")]
    Contended,
    #[error("{0}")]
    Invalid(String),
}

/// One step. It may be run many times, and only its last run counts. It gives whether its call may be fired.
pub type Work<'w> = &'w mut (dyn FnMut(&mut Step<'_>) -> Result<bool, Halt> + Send);

/// Percepts of any agent, and records of erasure, in the ledger's order.
#[derive(Default)]
pub struct Page {
    pub events: Vec<(Conversation, Recorded)>,
    /// Where the next page starts.
    pub cursor: u64,
}

pub trait Archive: Send + Sync {
    /// Gives no events once there are no more.
    fn page(&self, cursor: u64) -> BoxFuture<'_, Result<Page, Error>>;
}

pub trait World: Archive {
    fn now(&self) -> Millis;

    fn rules(&self) -> Arc<Rules>;

    /// Answers once all that `work` recorded is durable.
    fn transact<'a>(&'a self, conversation: &'a Conversation, work: Work<'a>) -> BoxFuture<'a, Result<(), Error>>;

    /// Commits `work` and, if that lets the call out, fires it at most once and records its result.
    fn call<'a>(
        &'a self,
        conversation: &'a Conversation,
        call: &'a Call,
        work: Work<'a>,
    ) -> BoxFuture<'a, Result<Option<(Outcome, String)>, Error>>;

    /// How long a call of the tool may take.
    fn timeout(&self, tool: &str) -> Duration;

    /// All that is recorded of a conversation.
    fn events<'a>(&'a self, conversation: &'a Conversation) -> BoxFuture<'a, Result<Vec<Recorded>, Error>>;

    /// The names of the other models that the operator offers.
    fn routes(&self) -> Vec<String>;

    /// Asks the usual model, unless `route` names one that is offered. Gives why, if there is no answer.
    fn ask<'a>(&'a self, route: Option<&'a str>, question: &'a Question) -> BoxFuture<'a, Result<Answer, String>>;

    /// Whether writing to `target` could touch this agent's rules, ledger or keys.
    fn protects(&self, target: &str) -> bool;

    fn notice(&self, line: &Line);

    /// A reply that no request is waiting for.
    fn tell(&self, person: &str, reply: &Reply);

    fn examine(&self, config: &Config, stage: u8, fixtures: &Fixtures) -> Certificate;
}

/// Brings a journal up to date, and gives what is new in it. After an erasure it is rebuilt without what was erased.
pub async fn follow(
    journal: &Mutex<Journal>,
    archive: &dyn Archive,
    mut each: impl FnMut(Line) + Send,
) -> Result<(), Error> {
    let rebuilding = journal.lock().n == 0;
    let mut rebuilt: Option<Journal> = None;
    loop {
        let cursor = rebuilt.as_ref().map_or_else(|| journal.lock().cursor, |rebuilt| rebuilt.cursor);
        let Page { events, cursor } = archive.page(cursor).await?;
        let mut current = journal.lock();
        if events.is_empty() {
            if let Some(rebuilt) = rebuilt {
                *current = rebuilt;
            }
            current.cursor = current.cursor.max(cursor);
            return Ok(());
        }
        let erased = |(conversation, event): &(Conversation, Recorded)| {
            event.kind != Perceived::KIND && Journal::is_of(&current.name, conversation)
        };
        if rebuilt.is_none() && !rebuilding && events.iter().any(erased) {
            rebuilt = Some(Journal::new(&current.name));
            continue;
        }
        let quiet = rebuilt.is_some();
        let reader = rebuilt.as_mut().unwrap_or(&mut current);
        for (conversation, event) in &events {
            reader.read(conversation, event)?.into_iter().filter(|_| !quiet).for_each(&mut each);
        }
        reader.cursor = reader.cursor.max(cursor);
    }
}
