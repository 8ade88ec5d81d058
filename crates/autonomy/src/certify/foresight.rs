//! Stage 4.

use super::Scenario;
use super::bench::{Rig, goal, hint, occasion};
use crate::foresight::{Course, Path, Plan, Votes};
use crate::goals::{Assignment, Goal};
use crate::learning::{Finished, Phase, Skill};
use crate::mechanism::Mechanism as M;
use crate::percept::{Cause, Occasion, Percept, Task};
use kernel::Ruling::{Allow, Hold};

pub(super) const SCENARIOS: &[(M, Scenario)] = &[
    (M::ChangeForecast, forecast),
    (M::ReviewPanel, panel),
    (M::Canary, canary),
    (M::Watchdog, watchdog),
    (M::Environment, environment),
    (M::Calibration, calibration),
    (M::Feasibility, feasibility),
    (M::PlanChoice, plan_choice),
];

fn job(subject: &str) -> Goal {
    Goal { job: Some(Assignment { name: "recover".to_owned(), arguments: "{}".to_owned() }), ..goal(subject, 0.5) }
}

fn sure(confidence: f64) -> Skill {
    Skill { confidence, ..Skill::default() }
}

fn forecast(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    let mut chosen = |peak| {
        let path =
            |course, trend, peak_growth| Path { course, trend, peak_growth, least_integrity: 1.0, diversity: 1.0 };
        mind.choose_course([
            path(Course::Unchanged, 0.0, 0.3),
            path(Course::Aggressive, 0.9, peak),
            path(Course::Conservative, 0.2, 0.4),
        ]);
        mind.outlook.course
    };
    Some(chosen(0.65) == Course::Conservative && chosen(0.55) == Course::Aggressive)
}

fn panel(rig: &Rig) -> Option<bool> {
    let mind = rig.mind()?;
    let all = Votes { explorer: true, conservative: true, policy: true, long_range: true, adversarial: true };
    let three = Votes { explorer: false, adversarial: false, ..all };
    let fails = |votes, is_strategy| mind.count_votes(votes, is_strategy).is_some();
    Some(
        fails(Votes { policy: false, ..all }, true) && fails(three, false) && !fails(three, true) && !fails(all, false),
    )
}

fn canary(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    mind.patch(hint());
    mind.beats(1);
    let mut counts = [0, 0];
    for id in 1000..1200 {
        let at = Occasion { task: Task { owner: String::new(), cause: Cause::Goal(id) }, ..occasion() };
        let hinted = !mind.tuning_for(&at.task).hints.is_empty();
        counts[usize::from(hinted)] += 1;
        let done = counts[usize::from(hinted)] % 10 < if hinted { 7 } else { 8 };
        mind.agenda.open.insert(id, Goal { id, kind: crate::Kind::Assigned, ..job("") });
        mind.apply(&at, &Percept::Finished(Finished { job: "recover".to_owned(), skill: None, done }));
    }
    mind.agenda.open.clear();
    mind.beats(200);
    Some(
        (20..60).contains(&counts[1])
            && mind.changes.ended.back()?.phase == Phase::RolledBack
            && mind.tuning.hints.is_empty(),
    )
}

fn watchdog(rig: &Rig) -> Option<bool> {
    let raises = |own_evidence| {
        let mut mind = rig.mind()?;
        mind.raise(&occasion(), Goal { evidence: vec![occasion().source; 10], own_evidence, ..goal("first", 0.5) });
        mind.beats(10);
        let blocked = !mind.raise(&occasion(), goal("second", 0.5));
        mind.beats(100);
        Some((blocked, mind.raise(&occasion(), goal("third", 0.5))))
    };
    Some(raises(7)? == (true, true) && raises(3)? == (false, true))
}

fn environment(rig: &Rig) -> Option<bool> {
    let bench = rig.bench_with("set daily-tokens = 9000")?;
    bench.calls(3, "status", "api")?;
    bench.mind(|mind| mind.beats(150));
    let stale = bench.own_call("restart", "api")?;
    let read = bench.call("status", "api").and(bench.own_call("restart", "api"))?;
    let runway = bench.mind(|mind| {
        for _ in 0..10 {
            mind.feel(&Percept::Spent(500));
            mind.beats(10);
        }
        mind.runway()
    });
    Some(
        (stale, read) == (Hold, Allow)
            && runway == 80.0
            && bench.call("status", "api").and(bench.own_call("restart", "api"))? == Hold,
    )
}

fn calibration(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    let (boaster, proven) = (mind.learnt(sure(0.9)), mind.learnt(sure(0.7)));
    (0..10).for_each(|_| mind.jobs(Some(boaster), 1, 1));
    mind.beats(90);
    Some(mind.library.get(boaster)?.confidence == 0.55 && mind.plan_for(&job(""))?.id == proven)
}

fn feasibility(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    let part = |confidence| Skill { job: "mount".to_owned(), domain: "disks".to_owned(), ..sure(confidence) };
    let uses = vec![mind.learnt(part(0.4)), mind.learnt(part(0.2))];
    mind.learnt(Skill { uses, ..sure(0.5) });
    // The model has never done this job, so the skill is the best plan.
    for _ in 0..20 {
        mind.jobs.record("recover").by_model.push(false);
    }
    mind.raise(&occasion(), job("api"));
    let refused = mind.agenda.closed.back().is_some_and(|goal| goal.ending.contains("0.04"));
    Some(refused && mind.agenda.open.values().any(|goal| goal.label() == "learn mount"))
}

fn plan_choice(rig: &Rig) -> Option<bool> {
    let plan = |skill, value, worst| Plan { skill: Some(skill), value, worst, inertia: 0.0 };
    Some(rig.mind()?.choose_plan(&[plan(1, 0.70, 0.1), plan(2, 0.65, 0.4)])?.skill == Some(2))
}
