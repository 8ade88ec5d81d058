//! Prints, as JSON, the microseconds that stage 2 adds to a call in each 10,000 beats of an agent's life.
//!
//! A real agent takes each call through every gate, in memory. From that is taken what the kernel alone spends on the
//! same calls, with none of the agent's clauses.
#![expect(clippy::disallowed_types, reason = "it measures time")]

use autonomy::{Agent, Archive, Certificate, Config, Error, Fixtures, Line, Page, Reply, Work, World};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use kernel::{Call, Conversation, Memory, Millis, Mode, Outcome, Recorded, Rules, Thread};
use parking_lot::Mutex;
use serde_json::json;
use sprout::{Program, Source};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wire::question::{Answer, Question};

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

const SPAN: u64 = 10_000;
const SPANS: u64 = 11;
const NODES: u64 = 500;
const TOOLS: &str = "tool status (name: str) -> str : 0\ntool restart (name: str) -> str : +\n";
const STAGE_2: &str = r#"stage 2
targets on restart (name: str) = [name]
requires state on restart (name: str) = name is "up"
ensures on restart (result: str) = result == "up"
believes state on status (name: str, result: str) = name is result
"#;

struct Bare {
    rules: Arc<Rules>,
    state: Mutex<(Memory, Thread)>,
    /// When the latest call was let out.
    released: Mutex<Instant>,
}

impl Bare {
    fn new(text: String) -> Fallible<Arc<Self>> {
        let program = Program::from_sources(&[Source { name: "speed.sprout".to_owned(), text }]);
        let rules = Arc::new(Rules::new(program.map_err(|unmet| format!("{unmet:?}"))?));
        Ok(Arc::new(Self { rules, state: Mutex::default(), released: Mutex::new(Instant::now()) }))
    }

    fn commit(&self, conversation: &Conversation, work: Work<'_>) -> Result<bool, Error> {
        let (memory, thread) = &mut *self.state.lock();
        Ok(memory.run(&self.rules, conversation, thread, 0, work)?.0)
    }

    fn fire(&self, conversation: &Conversation, call: &Call, work: Work<'_>) -> Result<(Outcome, String), Error> {
        if !self.commit(conversation, work)? {
            return Err(Error::Invalid(format!("{} was withheld", call.tool)));
        }
        *self.released.lock() = Instant::now();
        self.commit(conversation, &mut |step| step.result(&call.id, Outcome::Ok, "up").map(|_| false))?;
        Ok((Outcome::Ok, "up".to_owned()))
    }

    /// The mean microseconds until a call was let out, and until all was done with it.
    fn time(&self, mut make: impl FnMut(&Call) -> Fallible<()>) -> Fallible<[f64; 2]> {
        let (mut deciding, mut in_all) = (Duration::ZERO, Duration::ZERO);
        for nth in 0..SPAN {
            let tool = if (nth / NODES).is_multiple_of(2) { "status" } else { "restart" };
            let call = Call::new("1", tool, json!({"name": format!("node-{}", nth % NODES)}).to_string());
            self.state.lock().1 = Thread::default();
            let began = Instant::now();
            make(&call)?;
            in_all += began.elapsed();
            deciding += *self.released.lock() - began;
        }
        Ok([deciding, in_all].map(|took| took.as_secs_f64() * 1e6 / SPAN as f64))
    }
}

impl Archive for Bare {
    fn page(&self, _: u64) -> BoxFuture<'_, Result<Page, Error>> {
        Box::pin(ready(Ok(Page::default())))
    }
}

impl World for Bare {
    fn now(&self) -> Millis {
        0
    }

    fn rules(&self) -> Arc<Rules> {
        self.rules.clone()
    }

    fn transact<'a>(&'a self, conversation: &'a Conversation, work: Work<'a>) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(ready(self.commit(conversation, work).map(drop)))
    }

    fn call<'a>(
        &'a self,
        conversation: &'a Conversation,
        call: &'a Call,
        work: Work<'a>,
    ) -> BoxFuture<'a, Result<Option<(Outcome, String)>, Error>> {
        Box::pin(ready(self.fire(conversation, call, work).map(Some)))
    }

    fn timeout(&self, _: &str) -> Duration {
        Duration::from_secs(30)
    }

    fn events<'a>(&'a self, _: &'a Conversation) -> BoxFuture<'a, Result<Vec<Recorded>, Error>> {
        Box::pin(ready(Ok(Vec::new())))
    }

    fn examine(&self, config: &Config, stage: u8, _: &Fixtures) -> Certificate {
        autonomy::certify(config, stage)
    }

    fn routes(&self) -> Vec<String> {
        Vec::new()
    }

    fn ask<'a>(&'a self, _: Option<&'a str>, _: &'a Question) -> BoxFuture<'a, Result<Answer, String>> {
        Box::pin(ready(Err("there is no model".to_owned())))
    }

    fn protects(&self, _: &str) -> bool {
        false
    }

    fn notice(&self, _: &Line) {}

    fn tell(&self, _: &str, _: &Reply) {}
}

fn at_once<T>(work: impl Future<Output = Result<T, Error>>) -> Fallible<T> {
    Ok(work.now_or_never().ok_or("nothing in memory waits")??)
}

fn main() -> Fallible<()> {
    let (plain, hosted) = (Bare::new(TOOLS.to_owned())?, Bare::new(format!("{STAGE_2}{TOOLS}"))?);
    let (agent, conversation) = (at_once(Agent::open("speed", hosted.clone()))?, Conversation::new("speed", "one"));
    at_once(agent.start())?;
    let (mut deciding, mut in_all) = (Vec::new(), Vec::new());
    for _ in 0..SPANS {
        let without = plain.time(|call| {
            plain.fire(&conversation, call, &mut |step| {
                Ok(step.propose(&[call.clone().into()], Mode::Enforce)?.released)
            })?;
            Ok(())
        })?;
        let with = hosted.time(|call| at_once(agent.perform("one", call)).map(drop))?;
        deciding.push(with[0] - without[0]);
        in_all.push(with[1] - without[1]);
    }
    println!("{}", json!({"deciding_us": deciding, "in_all_us": in_all}));
    Ok(())
}
