//! Two nodes, a sender and an operator share a ledger while processes die, commits stall or fail, events repeat and
//! tools misbehave. `SEEDS=17` reruns one run, and `SEEDS=0..10000` is the long form.

use super::rig::{Rig, brief, commit, compile, outcome};
use super::world::{HOUR, SECOND, START, World, at_once};
use futures_util::FutureExt;
use futures_util::future::{pending, select};
use kernel::{Answered, EffectStarted, Event as _, OpenEffect, Resumed, Row, Stop, Target, Ticket};
use ledger::{Ledger, LedgerError, Scan};
use parking_lot::Mutex;
use runtime::agent::{Delivery, Event, named};
use runtime::outbox::Fired;
use serde_json::json;
use sprout::Program;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use tokio::sync::Notify;

const PROGRAM: &str = r#"use std/workflow
tool pay (who: str, amount: int) -> json : -
tool note (who: str) -> json : + idempotent
tool award (who: str) -> json : +
tool book (who: str, what: str) -> json : + undo unbook
tool unbook (who: str, what: str) -> json : -
machine prize = { open, taken }
  take: open -> taken
value small on pay (amount: int) = amount < 90 else refuse "Never."
value large needs small on pay (amount: int) = amount <= 50 else hold "Sure?"
limit purse on pay (amount: int) = spend to-dec(amount) upto 120 per ever else refuse "Empty."
verb #BOOK (who: str, what: str) -> nil : + = ( cap-book who what ; ! )

who: str = must(as-str(cap-input))
won: result[nil] = try( cap-prize-take (cap-prize "gold") ; cap-award who ; ! )
amounts: list[int] = []
while len(amounts) < 2 (
  amount: int = must(as-int(must(cap-next-event ["due"] (now + 9d)).payload)) ;
  amounts := push(amounts, amount) ;
  paid: result[nil] = try( cap-pay who amount ; cap-note who ; ! ) ;
  answer: Approval = #AWAIT (unmet(paid)) 1m )
trip: result[list[json]] = try( #SAGA [task(#BOOK who "car"), task(#BOOK who "room")] 1h )
[to-json(amounts), to-json(refused(trip))]
"#;
const AGENTS: [&str; 2] = ["ann", "bob"];
const PURSE: i64 = 120;
const CALM_FROM: i64 = START + 300 * SECOND;

/// What happened, counted, to show that the runs reach the cases that they are for.
type Tally = Arc<Mutex<BTreeMap<&'static str, u64>>>;

fn count(tally: &Tally, what: &'static str) {
    *tally.lock().entry(what).or_default() += 1;
}

struct Simulation {
    rig: Rig,
    tally: Tally,
    /// The calls that a tool carried out, whatever it then answered.
    applied: Arc<Mutex<Vec<String>>>,
    /// Each agent and hold that the operator has approved.
    approved: Mutex<BTreeSet<String>>,
}

/// Mostly a moment, and now and then longer than any lease.
fn delay(world: &World) -> i64 {
    if world.now() < CALM_FROM && world.one_in(120) { world.below(45 * SECOND) } else { world.below(20) }
}

impl Simulation {
    fn new(program: &Program, seed: u64, tally: &Tally) -> Self {
        let (rig, applied) = (Rig::seeded(program.clone(), seed), Arc::<Mutex<Vec<String>>>::default());
        let (world, ledger, log) = (rig.world.clone(), rig.ledger.clone(), applied.clone());
        rig.tools_do(move |firing| {
            let is_durable = at_once(ledger.shared(&OpenEffect::key(&firing.key))).unwrap().is_some();
            assert!(is_durable || firing.call.tool == "note", "{} left before it was recorded", brief(firing));
            let luck = if world.now() < CALM_FROM { world.below(12) } else { 11 };
            if luck > 1 {
                log.lock().push(brief(firing));
            }
            match luck {
                0 => (1, Fired::failed("no")),
                1 | 2 => (HOUR, Fired::ok("1")),
                _ => (world.below(500), Fired::ok("1")),
            }
        });
        Self { rig, tally: tally.clone(), applied, approved: Mutex::default() }
    }

    /// A commit may stall, fail before or after it is written, or be the last thing that its process does.
    fn faulty(&self, killed: Option<Arc<Notify>>) -> Ledger {
        let (world, ledger, tally) = (self.rig.world.clone(), self.rig.ledger.clone(), self.tally.clone());
        self.rig.ledger.intercepted(move |transaction| {
            let (world, ledger, tally, killed) = (world.clone(), ledger.clone(), tally.clone(), killed.clone());
            Box::pin(async move {
                world.sleep(delay(&world)).await;
                let luck = if world.now() < CALM_FROM { world.below(100) } else { 99 };
                let outcome = (luck > 1).then(|| commit(&ledger, transaction));
                match (luck, killed, outcome) {
                    (0 | 2, Some(killed), _) => {
                        count(&tally, "crashes");
                        killed.notify_one();
                        pending().await
                    }
                    (4.., _, Some(outcome)) => world.sleep(delay(&world)).map(|()| outcome).await,
                    _ => {
                        count(&tally, "store errors");
                        Err(LedgerError::Busy { location: "simulated".into() }.into())
                    }
                }
            })
        })
    }

    /// Attends to whichever agent is due. After a crash it comes back, in its old seat or in a new one.
    async fn node(&self, name: &str) {
        let (world, mut seat) = (&self.rig.world, 0);
        loop {
            let killed = Arc::new(Notify::new());
            let host = self.rig.process(&format!("{name}{seat}"), self.faulty(Some(killed.clone())));
            let work = async {
                loop {
                    world.sleep(world.below(4 * SECOND)).await;
                    let agent = named(AGENTS[world.below(2) as usize]);
                    let due = host.runtime().transact(&agent, |step| step.due()).await.unwrap();
                    if due.is_some_and(|due| due <= world.now()) {
                        let _tried_again_later = host.attend(&agent).await;
                    }
                }
            };
            select(pin!(work), pin!(killed.notified())).await;
            seat += world.below(2);
        }
    }

    /// Sends each event until it is acknowledged, and often again after that.
    async fn sender(&self, agent: &str, amounts: [i64; 2]) {
        let (world, runtime) = (&self.rig.world, self.rig.runtime_on(self.faulty(None)));
        for amount in amounts {
            let (event, mut acknowledged) =
                (Event::new("due", &amount.to_string(), None, &amount.to_string()).unwrap(), false);
            while !acknowledged || world.one_in(2) {
                world.sleep(world.below(5 * SECOND)).await;
                let Ok(delivery) = runtime.send(&named(agent), &event).await else { continue };
                if acknowledged {
                    assert_eq!(delivery, Delivery::Duplicate, "an acknowledged event was lost");
                    count(&self.tally, "duplicates");
                }
                acknowledged = true;
            }
        }
    }

    async fn operator(&self) {
        let (world, runtime) = (&self.rig.world, self.rig.runtime_on(self.faulty(None)));
        let operator = runtime.operator("olga");
        loop {
            world.sleep(world.below(30 * SECOND)).await;
            if world.now() < CALM_FROM && world.one_in(8) {
                let _may_have_bound = operator.stop(&Target::Everything, "").await;
                world.sleep(world.below(10 * SECOND)).await;
                while operator.resume(&Target::Everything).await.is_err() {}
            }
            for id in operator.waiting(None, 9).await.unwrap().0 {
                let (ticket, approved) = (runtime.shared::<Ticket>(&id).await.unwrap().unwrap(), !world.one_in(4));
                if approved {
                    self.approved.lock().insert(format!("{} {}", ticket.conversation.name(), ticket.holds[0]));
                }
                let answered = Answered { ticket: id, approved, by: "olga".into(), reason: String::new() };
                let _may_have_counted =
                    runtime.transact(&ticket.conversation, |step| step.answer(answered.clone())).await;
            }
        }
    }

    /// Gives every firing with its time.
    fn run(&self) -> Vec<(i64, String)> {
        let (world, host) = (&self.rig.world, self.rig.host());
        let amounts = AGENTS.map(|agent| {
            assert!(at_once(host.start(&named(agent), &json!(agent).to_string())).unwrap());
            [20 + world.below(31), 51 + world.below(50)]
        });
        let all_ended = async {
            let mut ended = Vec::new();
            while let Some(agent) = AGENTS.get(ended.len()) {
                assert!(
                    world.now() < CALM_FROM + HOUR,
                    "{agent} is stuck: {:#?}",
                    host.runtime().agent_state(&named(agent)).await
                );
                world.sleep(5 * SECOND).await;
                let cycle = host.runtime().transact(&named(agent), |step| step.cycle()).await.unwrap().unwrap();
                ended.extend(cycle.ended.clone());
            }
            // A node that was stalled may still be about to fire.
            world.sleep(45 * SECOND).await;
            ended
        };
        let senders = AGENTS.iter().zip(amounts).map(|(agent, amounts)| self.sender(agent, amounts).boxed_local());
        let others = [self.node("x").boxed_local(), self.node("y").boxed_local(), self.operator().boxed_local()];
        let ended = world.run(all_ended, senders.chain(others).collect());
        for ((agent, amounts), ended) in AGENTS.iter().zip(amounts).zip(ended) {
            let value = outcome(ended).unwrap();
            assert_eq!(value[0], json!(amounts), "{agent} did not read each event once, in order");
            self.check_saga(agent, value[1] == true);
        }
        self.check_effects();
        self.check_ledger();
        self.rig.assert_replays();
        self.rig.tools.fired.lock().iter().map(|(at, firing)| (*at, brief(firing))).collect()
    }

    fn check_effects(&self) {
        let (fired, mut keys, mut calls) = (self.rig.tools.fired.lock().clone(), BTreeSet::new(), BTreeSet::new());
        for (_, firing) in fired.iter().filter(|(_, firing)| firing.call.tool != "note") {
            let is_first = keys.insert(&firing.key) && (calls.insert(brief(firing)) || firing.call.tool == "unbook");
            assert!(is_first, "{} was fired twice", brief(firing));
        }
        assert!(calls.iter().filter(|call| call.starts_with("award")).count() <= 1, "both took the prize");
        let mut paid = 0;
        for payment in calls.iter().filter_map(|call| call.strip_prefix("pay ")) {
            let (who, amount) =
                payment.split_once(' ').map(|(who, amount)| (who, amount.parse::<i64>().unwrap())).unwrap();
            assert!(
                amount <= 50 || amount < 90 && self.approved.lock().contains(&format!("{who} large")),
                "paid {payment}"
            );
            if amount > 50 {
                count(&self.tally, "approved payments");
            }
            paid += amount;
        }
        assert!(paid <= PURSE, "paid {paid} in all");
    }

    /// A saga that failed leaves nothing booked, unless its outcome is listed as unknown or a person took it over.
    fn check_saga(&self, agent: &str, failed: bool) {
        let times = |call: String| self.applied.lock().iter().filter(|applied| **applied == call).count();
        let unsettled = at_once(self.rig.runtime().unsettled_effects(None, 99)).unwrap();
        for what in ["car", "room"] {
            let (booked, undone) = (times(format!("book {agent} {what}")), times(format!("unbook {what} {agent}")));
            let in_doubt =
                unsettled.iter().any(|effect| effect.conversation.name() == agent && effect.arguments.contains(what));
            let waived = self.approved.lock().contains(&format!("{agent} ask-a-person"));
            assert!(
                undone <= booked && (booked - undone == usize::from(!failed) || failed && (in_doubt || waived)),
                "{agent}'s {what}, after {:?}",
                self.applied.lock()
            );
            (0..undone).for_each(|_| count(&self.tally, "undone bookings"));
        }
    }

    /// No effect starts under a stop, and one that was started has either fired or is listed as unknown.
    fn check_ledger(&self) {
        let kinds = [Stop::KIND, Resumed::KIND, EffectStarted::KIND].map(String::from).into();
        let page = at_once(self.rig.ledger.scan(&Scan { kinds, ..Scan::default() })).unwrap();
        let unsettled = at_once(self.rig.runtime().unsettled_effects(None, 99)).unwrap();
        let mut stopped = false;
        for event in page.events {
            if event.kind == EffectStarted::KIND {
                let EffectStarted { key, tool, .. } = serde_json::from_str(&event.data).unwrap();
                let fired = self.rig.tools.fired.lock().iter().any(|(_, firing)| firing.key == key);
                assert!(!stopped, "{tool} started under a stop");
                assert!(fired || unsettled.iter().any(|effect| effect.key == key), "{tool} was lost");
            } else {
                stopped = event.kind == Stop::KIND;
                count(&self.tally, "stops and resumptions");
            }
        }
        unsettled.iter().for_each(|_| count(&self.tally, "unknown outcomes"));
    }
}

#[test]
fn the_invariants_hold_through_crashes_delays_duplicates_and_store_errors() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..20".to_owned());
    let bounds: Vec<u64> = seeds.split("..").map(|bound| bound.parse().unwrap()).collect();
    let (seeds, program, tally) =
        (bounds[0]..*bounds.get(1).unwrap_or(&(bounds[0] + 1)), compile(PROGRAM), Tally::default());
    let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| Simulation::new(&program, *seed, &tally).run())).is_err();
    let failed: Vec<u64> = seeds.clone().filter(fails).collect();
    assert!(failed.is_empty(), "rerun any of {failed:?} with SEEDS=N");
    println!("{seeds:?}: {:?}", tally.lock());
    assert!(seeds.count() < 20 || tally.lock().len() == 7, "some kind of trouble never came up");
}

#[test]
fn one_number_reproduces_a_run() {
    let program = compile(PROGRAM);
    let [first, again, other] = [7, 7, 8].map(|seed| Simulation::new(&program, seed, &Tally::default()).run());
    assert!(first == again && first != other, "{first:?}\n{again:?}");
}
