//! What a hosted agent has around it.

use crate::model::{Answer, Model, Question};
use crate::outbox::{Binding, Bindings, Called, Fired, Firing, Outbox};
use crate::stored::recorded;
use autonomy::{Archive, Certificate, Config, Error, Fixtures, Line, Page, Perceived, Reply, Work, World};
use futures_util::future::{BoxFuture, ready};
use kernel::{Call, Conversation, Event, Millis, Outcome, Recorded, Rules, Ruling, Step, Verdict};
use ledger::Scan;
use path_clean::PathClean;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Something that the agent says without being asked.
pub enum Told<'t> {
    Operator(&'t Line),
    Person(&'t str, &'t Reply),
}

pub struct Surroundings {
    pub outbox: Outbox,
    pub bindings: Bindings,
    pub model: Option<Arc<dyn Model>>,
    /// Other models, by name, that the agent may try for a domain's jobs.
    pub routes: BTreeMap<String, Arc<dyn Model>>,
    /// No call may change a path that begins with one of these, or a folder that holds one.
    pub protected: Vec<PathBuf>,
    pub listener: Box<dyn Fn(Told<'_>) + Send + Sync>,
}

impl Surroundings {
    pub fn new(outbox: Outbox) -> Self {
        Self {
            outbox,
            bindings: Bindings::default(),
            model: None,
            routes: BTreeMap::new(),
            protected: Vec::new(),
            listener: Box::new(|_| ()),
        }
    }
}

struct Unbound;

impl Binding for Unbound {
    fn timeout(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn fire<'a>(&'a self, _: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(ready(Fired::failed("the tool is not bound")))
    }
}

impl Archive for Surroundings {
    fn page(&self, cursor: u64) -> BoxFuture<'_, Result<Page, Error>> {
        Box::pin(async move {
            let kinds = [Perceived::KIND, ledger::ERASED, ledger::PRUNED].map(String::from).into();
            let scan = Scan { cursor: Some(cursor), kinds, bodies: true, ..Scan::default() };
            let events = self.outbox.runtime().ledger().scan(&scan).await.map_err(crate::Error::from)?.events;
            let cursor = events.last().map_or(cursor, |last| last.position);
            Ok(Page {
                events: events
                    .into_iter()
                    .map(|event| (Conversation::from_stream(event.stream.clone()), recorded(event)))
                    .collect(),
                cursor,
            })
        })
    }
}

impl World for Surroundings {
    fn now(&self) -> Millis {
        self.outbox.runtime().now()
    }

    fn rules(&self) -> Arc<Rules> {
        self.outbox.runtime().rules()
    }

    fn transact<'a>(&'a self, conversation: &'a Conversation, work: Work<'a>) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move { Ok(self.outbox.runtime().transact(conversation, |step| work(step).map(drop)).await?) })
    }

    fn call<'a>(
        &'a self,
        conversation: &'a Conversation,
        call: &'a Call,
        work: Work<'a>,
    ) -> BoxFuture<'a, Result<Option<(Outcome, String)>, Error>> {
        Box::pin(async move {
            // The agent keeps the real verdict. The outbox needs only to know whether the call leaves.
            let judge = |step: &mut Step<'_>| {
                let ruling = if work(step)? { Ruling::Allow } else { Ruling::Refuse };
                Ok(Verdict { ruling, tool: String::new(), unmet: Vec::new(), ticket: None, repeat: false, event: 0 })
            };
            let binding: &dyn Binding = self.bindings.get(&call.tool).map_or(&Unbound, |binding| &**binding);
            Ok(match self.outbox.call_with(conversation, call, binding, judge).await? {
                Called::Ran { fired, .. } => Some((fired.outcome, fired.text)),
                Called::Withheld(_) => None,
            })
        })
    }

    fn timeout(&self, tool: &str) -> Duration {
        self.bindings.get(tool).map_or_else(|| Unbound.timeout(), |binding| binding.timeout())
    }

    fn events<'a>(&'a self, conversation: &'a Conversation) -> BoxFuture<'a, Result<Vec<Recorded>, Error>> {
        Box::pin(async move {
            let events = self.outbox.runtime().ledger().events(conversation.stream(), ..).await;
            Ok(events.map_err(crate::Error::from)?.into_iter().map(recorded).collect())
        })
    }

    fn examine(&self, config: &Config, stage: u8, fixtures: &Fixtures) -> Certificate {
        autonomy::certify(config, stage).with(super::fixtures::gauge(self.rules().program(), fixtures, self.now()))
    }

    fn routes(&self) -> Vec<String> {
        self.routes.keys().cloned().collect()
    }

    fn ask<'a>(&'a self, route: Option<&'a str>, question: &'a Question) -> BoxFuture<'a, Result<Answer, String>> {
        Box::pin(async move {
            let model = route.and_then(|route| self.routes.get(route)).or(self.model.as_ref());
            model.ok_or("no model is set")?.ask(question).await.map_err(|error| error.to_string())
        })
    }

    /// Commands run in the folder of their bindings, so a relative target is tried from beside each protected file too.
    fn protects(&self, target: &str) -> bool {
        self.protected.iter().any(|protected| {
            let beside = protected.parent().unwrap_or(Path::new("")).join(target);
            [Some(beside), std::path::absolute(target).ok()].into_iter().flatten().any(|path| {
                let path = path.canonicalize().unwrap_or_else(|_| path.clean());
                protected.starts_with(&path)
                    || path.as_os_str().as_encoded_bytes().starts_with(protected.as_os_str().as_encoded_bytes())
            })
        })
    }

    fn notice(&self, line: &Line) {
        if line.notice.is_alarming() {
            tracing::warn!(source = %line.source, "{}", line.text);
        }
        (self.listener)(Told::Operator(line));
    }

    fn tell(&self, person: &str, reply: &Reply) {
        (self.listener)(Told::Person(person, reply));
    }
}
