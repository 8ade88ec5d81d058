//! One program on a real ledger, with scripted tools and a scripted model.

use super::world::{World, at_once};
use futures_util::future::BoxFuture;
use kernel::agent::Addition;
use kernel::{Holder, Millis, Rules, Usage};
use ledger::{CommitError, Committed, Ledger, Transaction};
use parking_lot::Mutex;
use runtime::Runtime;
use runtime::agent::{AgentState, Delivery, Ended, Event, Host, Left, Stay, named};
use runtime::model::{Answer, ModelError, Question};
use runtime::operator::{Approval, Operator};
use runtime::outbox::{Binding, Bindings, Fired, Firing, Outbox};
use serde_json::{Value, json};
use sprout::Program;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub(super) const AGENT: &str = "ann";

pub(super) fn compile(text: &str) -> Program {
    let compiled = sprout::compile("agent.sprout", text, &mut |_, _| Err(String::new()));
    compiled.unwrap_or_else(|unmet| panic!("{}", unmet.iter().map(|unmet| format!("{unmet}\n")).collect::<String>()))
}

/// How long a tool takes, and what it then says.
type Behaviour = Box<dyn FnMut(&Firing) -> (Millis, Fired) + Send>;

pub(super) struct Tools {
    world: World,
    pub(super) behaviour: Mutex<Behaviour>,
    pub(super) fired: Mutex<Vec<(Millis, Firing)>>,
}

impl Binding for Tools {
    fn timeout(&self) -> Duration {
        Duration::from_secs(20)
    }

    fn fire<'a>(&'a self, firing: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(async move {
            self.fired.lock().push((self.world.now(), firing.clone()));
            let (takes, fired) = self.behaviour.lock()(firing);
            self.world.sleep(takes).await;
            fired
        })
    }
}

/// The tool and the values of its arguments, such as `book hotel`.
pub(super) fn brief(firing: &Firing) -> String {
    let values = firing.call.arguments.split(',').filter_map(|member| member.split_once(':'));
    values.fold(firing.call.tool.clone(), |brief, (_, value)| format!("{brief} {}", value.trim_matches(['"', '}'])))
}

/// Commits before anything else moves, so that no thread decides the order of events.
pub(super) fn commit(ledger: &Ledger, transaction: Transaction) -> Result<Committed, CommitError> {
    at_once(ledger.commit(transaction))
}

pub(super) struct Rig {
    pub(super) world: World,
    pub(super) ledger: Ledger,
    pub(super) tools: Arc<Tools>,
    pub(super) program: Program,
    answers: Arc<Mutex<VecDeque<String>>>,
    pub(super) asked: Arc<Mutex<Vec<Question>>>,
    lives: Mutex<u32>,
}

impl Rig {
    pub(super) fn new(text: &str) -> Self {
        Self::seeded(compile(text), 0)
    }

    pub(super) fn seeded(program: Program, seed: u64) -> Self {
        let (world, behaviour) =
            (World::new(seed), Mutex::new(Box::new(|_: &Firing| (1_i64, Fired::ok("null"))) as Behaviour));
        let tools = Arc::new(Tools { world: world.clone(), behaviour, fired: Mutex::default() });
        let (ledger, answers, asked) = (Ledger::in_memory().unwrap(), Arc::default(), Arc::default());
        Self { world, ledger, tools, program, answers, asked, lives: Mutex::default() }
    }

    pub(super) fn tools_do(&self, behaviour: impl FnMut(&Firing) -> (Millis, Fired) + Send + 'static) {
        *self.tools.behaviour.lock() = Box::new(behaviour);
    }

    pub(super) fn model_says(&self, answers: &[&str]) {
        self.answers.lock().extend(answers.iter().map(|answer| answer.to_string()));
    }

    pub(super) fn runtime_on(&self, ledger: Ledger) -> Runtime {
        let world = self.world.clone();
        Runtime::with_clock(ledger, Rules::open(), Arc::new(move || world.now()))
    }

    /// A new process, which knows nothing but what the ledger holds.
    pub(super) fn process(&self, seat: &str, ledger: Ledger) -> Host {
        at_once(self.runtime_on(self.ledger.clone()).deploy("agent", self.program.clone(), "olga")).unwrap();
        let runtime = self.runtime_on(ledger);
        at_once(runtime.deploy("agent", self.program.clone(), "olga")).unwrap();
        *self.lives.lock() += 1;
        let (holder, world) =
            (Holder { seat: seat.to_owned(), life: self.lives.lock().to_string() }, self.world.clone());
        let timer = Arc::new(move |length: Duration| Box::pin(world.sleep(length.as_millis() as Millis)) as _);
        let (answers, asked) = (self.answers.clone(), self.asked.clone());
        let model = move |question: &Question| {
            asked.lock().push(question.clone());
            let text =
                answers.lock().pop_front().ok_or(ModelError::Unreachable("it has nothing more to say".into()))?;
            Ok(Answer { usage: Usage { model: "m-1".into(), input: 10, output: 5 }, ..Answer::saying(text) })
        };
        let bindings = Bindings::default().bind("*", self.tools.clone());
        Host::new(Outbox::new(runtime, holder.into()).with_timer(timer), bindings, Some(Arc::new(model)))
    }

    pub(super) fn host(&self) -> Host {
        let ledger = self.ledger.clone();
        self.process("seat", self.ledger.intercepted(move |it| Box::pin(std::future::ready(commit(&ledger, it)))))
    }

    /// Runs a cycle, or goes on with one, until it ends or waits.
    pub(super) fn step(&self, input: Value) -> Left {
        let host = self.host();
        self.world.run(host.cycle(&named(AGENT), &input.to_string(), Stay::UntilItWaits), Vec::new()).unwrap()
    }

    /// Runs a cycle to its end, in a new process after every wait. A refusal is given as its rules.
    pub(super) fn cycle_with(&self, input: Value) -> Result<Value, String> {
        loop {
            match self.step(input.clone()) {
                Left::Ended(ended) => return outcome(ended),
                Left::Waiting(until) => self.world.jump_to(until),
                Left::Stopped(stop) => return Err(stop.rule),
            }
        }
    }

    pub(super) fn cycle(&self) -> Result<Value, String> {
        self.cycle_with(json!(null))
    }

    pub(super) fn plan(&self, code: &str) -> Result<Value, String> {
        outcome(self.world.run(self.host().plan(&named(AGENT), code), Vec::new()).unwrap())
    }

    /// Lets the agent work until a person is asked something, and gives that.
    pub(super) fn until_asked(&self) -> Approval {
        loop {
            let left = self.step(json!(null));
            match (at_once(self.operator().approvals(None, 1)).unwrap().approvals.pop(), left) {
                (Some(approval), _) => return approval,
                (None, Left::Waiting(until)) => self.world.jump_to(until),
                (None, left) => panic!("nobody was asked: {left:?}"),
            }
        }
    }

    /// Lets time pass, and then does what is due without beginning a cycle.
    pub(super) fn after(&self, length: Millis) {
        self.world.jump_to(self.world.now() + length);
        self.world.run(self.host().attend(&named(AGENT)), Vec::new()).unwrap();
    }

    pub(super) fn runtime(&self) -> Runtime {
        self.runtime_on(self.ledger.clone())
    }

    pub(super) fn operator(&self) -> Operator {
        self.runtime().operator("olga")
    }

    pub(super) fn send(&self, topic: &str, id: &str, at: Option<Millis>, payload: Value) -> Delivery {
        let event = Event::new(topic, id, at, &payload.to_string()).unwrap();
        at_once(self.runtime().send(&named(AGENT), &event)).unwrap()
    }

    pub(super) fn state(&self) -> AgentState {
        at_once(self.runtime().agent_state(&named(AGENT))).unwrap().unwrap()
    }

    /// What the agent has enacted, such as `no-x provisional`.
    pub(super) fn additions(&self) -> Vec<String> {
        let brief = |added: &Addition| format!("{} {}", added.definition.name, added.standing.as_str());
        self.state().additions.iter().map(brief).collect()
    }

    pub(super) fn fired(&self) -> Vec<String> {
        self.tools.fired.lock().iter().map(|(_, firing)| brief(firing)).collect()
    }

    pub(super) fn assert_replays(&self) {
        let verified = at_once(self.ledger.verify(&[], [])).unwrap();
        assert!(verified.is_intact(), "{:?}", verified.problems);
        let replay = at_once(runtime::evidence::replay(&self.ledger, |_, _| ())).unwrap();
        assert!(replay.difference_count == 0 && replay.unverifiable == 0, "{replay:#?}");
    }
}

pub(super) fn outcome(ended: Ended) -> Result<Value, String> {
    match ended {
        Ended::Value(value) => Ok(serde_json::from_str(&value).unwrap()),
        Ended::Unmet(unmet) => {
            unmet.iter().for_each(|unmet| println!("{unmet}"));
            Err(unmet.iter().map(|unmet| unmet.rule.as_str()).collect::<Vec<_>>().join(" "))
        }
    }
}

pub(super) fn refused(rules: &str) -> Result<Value, String> {
    Err(rules.to_owned())
}
