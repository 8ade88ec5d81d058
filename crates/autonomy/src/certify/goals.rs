//! Stage 1.

use super::Scenario;
use super::bench::{Rig, goal, occasion, run};
use crate::dispatch::Status;
use crate::goals::Goal;
use crate::mechanism::Mechanism as M;
use crate::orders::Order;
use crate::percept::{Percept, Retry, Task};
use crate::settings::{HOUR, MINUTE};
use kernel::Outcome;
use wire::question::Said;

pub(super) const SCENARIOS: &[(M, Scenario)] = &[
    (M::EventBuffer, buffer),
    (M::Entities, entities),
    (M::GoalGenerator, generator),
    (M::Priority, priority),
    (M::EpisodicMemory, episodes),
];

const URL: &str = "https://shop.example/health";

fn buffer(rig: &Rig) -> Option<bool> {
    let goals = |between: usize| {
        let bench = rig.bench()?;
        bench.gives("status", Outcome::Failed, &["no"]);
        (0..3).try_for_each(|_| bench.calls(between, "drain", "other").and(bench.calls(1, "status", URL)))?;
        Some(bench.mind(|mind| mind.has_goal("check-on")))
    };
    Some(goals(0)? == 1 && goals(60)? == 0)
}

fn entities(rig: &Rig) -> Option<bool> {
    let bench = rig.bench_with("set context-tokens = 20")?;
    bench.calls(10, "drain", "often")?;
    bench.world.script.lock().now = HOUR;
    bench.call("drain", "fresh")?;
    Some(bench.mind(|mind| {
        let importance = |name| mind.entities.get("", name).map(|entity| entity.importance(HOUR));
        let context = mind.context(&Task::default(), "", HOUR);
        (importance("often"), importance("fresh")) == (Some(0.8), Some(0.46))
            && context.contains("often")
            && !context.contains("fresh")
    }))
}

fn generator(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    bench.gives("status", Outcome::Failed, &["no"]);
    let after = |more| {
        bench
            .calls(more, "status", URL)
            .map(|()| bench.mind(|mind| (mind.has_goal("check-on"), mind.entities.get("", URL).map(|it| it.health))))
    };
    Some(after(2)?.0 == 0 && after(1)? == (1, Some(-0.657)) && after(1)?.0 == 1)
}

fn priority(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    let priorities: Vec<_> = bench.mind(|mind| {
        mind.raise(&occasion(), goal("undated", 0.7));
        mind.raise(&occasion(), Goal { due: Some(30 * MINUTE), ..goal("soon", 0.6) });
        mind.goals(0).iter().map(|goal| goal.priority(0)).collect()
    });
    run(bench.agent.order(Order::Assign { goal: "assigned".to_owned(), due: None }, "olga"))?;
    (0..3).try_for_each(|_| run(bench.agent.pursue()).map(drop))?;
    let script = bench.world.script.lock();
    let attempted = script.asked.iter().filter_map(|question| question.messages.last().cloned());
    let in_order = ["assigned", "soon", "undated"].map(|text| Said::User(text.to_owned()));
    Some(priorities == [0.67, 0.6] && attempted.eq(in_order))
}

fn episodes(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    let irrelevant = (0..1000).map(|nth| format!("lunch {nth}"));
    let ended = |episode| Percept::Ended { status: Status::Done, episode, retry: Retry::Later };
    let percepts: Vec<_> =
        ["the billing certificate was renewed".to_owned()].into_iter().chain(irrelevant).map(ended).collect();
    run(bench.agent.commit(&bench.agent.home(), |desk| {
        desk.percepts.extend(percepts.iter().cloned());
        Ok(())
    }))?;
    let context =
        bench.reopen()?.read(|journal| journal.mind.context(&Task::default(), "renew the billing certificate", 0));
    Some(context.contains("was renewed"))
}
