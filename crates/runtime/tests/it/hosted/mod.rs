//! Hosted agents on a real ledger.

mod changes;
mod learning;
mod promotion;
mod research;
mod restarting;
mod shared;
mod talking;

use futures_util::future::{BoxFuture, ready};
use kernel::{Call, Rules};
use ledger::Ledger;
use parking_lot::Mutex;
use runtime::Runtime;
use runtime::hosted::{Agent, Report, Surroundings};
use runtime::model::{Answer, Question};
use runtime::outbox::{Binding, Bindings, Fired, Firing, Outbox, Seat};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

struct Tool<F>(F);

impl<F: Fn(&Call) -> Fired + Send + Sync> Binding for Tool<F> {
    fn timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn fire<'a>(&'a self, firing: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(ready(self.0(&firing.call)))
    }
}

/// A model that gives these answers in turn, and then says "Done.". It parses every message as holding nothing.
#[derive(Default)]
struct Script {
    answers: VecDeque<Answer>,
    asked: Vec<Question>,
    fired: Vec<Call>,
}

struct Site {
    runtime: Runtime,
    clock: Arc<AtomicI64>,
    script: Arc<Mutex<Script>>,
    bindings: Bindings,
}

impl Site {
    async fn new(rules: &str, tool: impl Fn(&Call) -> Fired + Send + Sync + 'static) -> Self {
        let (clock, script) = (Arc::new(AtomicI64::new(1_800_000_000_000)), Arc::<Mutex<Script>>::default());
        let (time, log) = (clock.clone(), script.clone());
        let runtime = Runtime::with_clock(
            Ledger::in_memory().unwrap(),
            Rules::open(),
            Arc::new(move || time.load(Ordering::Relaxed)),
        );
        let logged = Tool(move |call: &Call| {
            log.lock().fired.push(call.clone());
            tool(call)
        });
        let site = Self { runtime, clock, script, bindings: Bindings::default().bind("*", Arc::new(logged)) };
        site.deploy(rules).await;
        site
    }

    async fn deploy(&self, rules: &str) {
        self.runtime.deploy("agent", runtime::parse_program(rules).unwrap(), "olga").await.unwrap();
    }

    fn surroundings(&self) -> Surroundings {
        let script = self.script.clone();
        let model = move |question: &Question| {
            let mut script = script.lock();
            script.asked.push(question.clone());
            let parse =
                question.schema.as_ref().map(|_| Answer::saying(r#"{"topic": "", "claims": [], "deadlines": []}"#));
            Ok(parse.or_else(|| script.answers.pop_front()).unwrap_or_else(|| Answer::saying("Done.")))
        };
        let outbox = Outbox::new(self.runtime.clone(), Seat::anonymous().unwrap());
        Surroundings { bindings: self.bindings.clone(), model: Some(Arc::new(model)), ..Surroundings::new(outbox) }
    }

    async fn agent(&self) -> Arc<Agent> {
        self.runtime.host("ada", self.surroundings()).await.unwrap()
    }

    fn will(&self, answers: impl IntoIterator<Item = Answer>) {
        self.script.lock().answers = answers.into_iter().collect();
    }

    fn fired(&self, tool: &str) -> usize {
        self.script.lock().fired.iter().filter(|call| call.tool == tool).count()
    }

    fn wait(&self, millis: i64) {
        self.clock.fetch_add(millis, Ordering::Relaxed);
    }

    fn report(&self, agent: &Agent) -> Report {
        agent.read(|journal| journal.report(self.runtime.now()))
    }
}

fn calling(tool: &str, arguments: &str) -> Answer {
    Answer { calls: vec![Call::new("1", tool, arguments)], ..Answer::default() }
}

async fn settle(agent: &Agent) {
    while agent.pursue().await.unwrap() {}
}
