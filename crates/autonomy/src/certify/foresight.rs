//! Stage 4.

use super::Scenario;
use super::bench::{Rig, goal, hint, occasion, run};
use crate::foresight::{Course, Path, Plan, Votes};
use crate::goals::{Assignment, Goal};
use crate::learning::{Patch, Phase, Skill, Used};
use crate::mechanism::Mechanism as M;
use crate::orders::Order;
use crate::percept::{Cause, Percept, Task};
use crate::settings::{MINUTE, SECOND};
use kernel::Ruling::{Allow, Hold};
use kernel::Usage;
use wire::question::Answer;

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
        let path = |course, trend, peak_growth| Path { course, trend, peak_growth, least_integrity: 1.0 };
        mind.choose_course([
            path(Course::Unchanged, 0.0, 0.3),
            path(Course::Aggressive, 0.9, peak),
            path(Course::Conservative, 0.2, 0.4),
        ]);
        mind.outlook.course
    };
    let bench = rig.workshop("")?;
    bench.improve(&Patch::Tolerance { factor: 0.9 })?;
    let id = bench.mind(|mind| mind.changes.open().next().map(|change| change.id))?;
    run(bench.agent.order(Order::Cancel { id }, "ann"))?;
    let next_waits = bench.improve(&Patch::Tolerance { factor: 0.95 })? == Phase::Queued;
    Some(chosen(0.65) == Course::Conservative && chosen(0.55) == Course::Aggressive && next_waits)
}

fn panel(rig: &Rig) -> Option<bool> {
    let mind = rig.mind()?;
    let all = Votes { explorer: true, conservative: true, policy: true, long_range: true, adversarial: true };
    let three = Votes { explorer: false, adversarial: false, ..all };
    let fails = |votes, is_strategy| mind.count_votes(votes, is_strategy).is_some();
    let counted =
        fails(Votes { policy: false, ..all }, true) && fails(three, false) && !fails(three, true) && !fails(all, false);
    // With no tokens left and no gain to show, a change has three votes.
    let bench = rig.workshop("set daily-tokens = 1000")?;
    bench.mind(|mind| mind.feel(&Percept::Spent(1000)));
    let phases = (bench.improve(&Patch::Tolerance { factor: 0.9 })?, bench.improve(&hint())?);
    Some(counted && phases == (Phase::Refused, Phase::OnTrial))
}

fn canary(rig: &Rig) -> Option<bool> {
    let bench = rig.workshop("")?;
    bench.improve(&hint())?;
    let mut counts = [0, 0];
    while bench.phase_of(&hint())? == Phase::OnTrial {
        let task = Task { owner: String::new(), cause: Cause::Goal(bench.assign_job()?) };
        let hinted = bench.mind(|mind| !mind.tuning_for(&task).hints.is_empty());
        let nth = counts[usize::from(hinted)] % 10;
        bench.attempt_job(if hinted { nth >= 3 } else { nth < 8 }, Answer::saying("Done."))?;
        if bench.last_question_has("Drain it first") != hinted && bench.phase_of(&hint())? == Phase::OnTrial {
            return Some(false);
        }
        counts[usize::from(hinted)] += 1;
    }
    let is_gone = bench.phase_of(&hint())? == Phase::RolledBack && bench.mind(|mind| mind.tuning.hints.is_empty());
    Some(is_gone && counts[0] > 2 * counts[1])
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
    let after_silence = |minutes| {
        let bench = rig.workshop("")?;
        run(bench.agent.tick())?;
        bench.world.script.lock().now = minutes * MINUTE;
        bench.calls(30, "status", "api")?;
        bench.own_call("restart", "api")
    };
    let heartbeat = (after_silence(11)?, after_silence(9)?) == (Hold, Allow);
    Some(raises(7)? == (true, true) && raises(3)? == (false, true) && heartbeat)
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
    let short = bench.call("status", "api").and(bench.own_call("restart", "api"))?;
    let after_calls_of = |seconds| {
        let bench = rig.workshop("")?;
        bench.world.script.lock().takes = seconds * SECOND;
        bench.calls(3, "status", "api")?;
        bench.own_call("restart", "api")
    };
    let after_a_job_of = |input| {
        let bench = rig.workshop("set daily-tokens = 100000")?;
        bench.assign_job()?;
        bench.attempt_job(true, Answer { usage: Usage { input, ..Usage::default() }, ..Answer::saying("Done.") })?;
        bench.mind(|mind| mind.beats(110));
        bench.call("status", "api").and(bench.own_call("restart", "api"))
    };
    let held = [stale, short, after_calls_of(29)?, after_a_job_of(70_000)?];
    Some(runway == 80.0 && held == [Hold; 4] && [read, after_calls_of(15)?, after_a_job_of(30_000)?] == [Allow; 3])
}

fn calibration(rig: &Rig) -> Option<bool> {
    let bench = rig.workshop("")?;
    let boaster = bench.skilled("restart", 0.9);
    (0..5).try_for_each(|_| bench.jobs(1, 1))?;
    bench.mind(|mind| mind.beats(90));
    let confidence = bench.mind(|mind| mind.library.get(boaster).map(|skill| skill.confidence))?;
    bench.skilled("drain", 0.7);
    bench.jobs(1, 0)?;
    Some(confidence == 0.55 && (bench.fired("restart"), bench.fired("drain")) == (10, 1))
}

fn feasibility(rig: &Rig) -> Option<bool> {
    let bench = rig.workshop(
        r#"detector down on mirror (name: str, result: str) = result == "ok" raise "Fix {name}." doing recover"#,
    )?;
    bench.mind(|mind| {
        let part = |confidence| Skill { job: "mount".to_owned(), domain: "disks".to_owned(), ..sure(confidence) };
        let uses = vec![mind.learnt(part(0.4)), mind.learnt(part(0.2))];
        mind.learnt(Skill { uses, ..sure(0.5) });
        // The model has never done this job, so the skill is the best plan.
        for _ in 0..20 {
            mind.jobs.record("recover").by_model.push(false);
        }
    });
    bench.call("mirror", "api")?;
    Some(bench.mind(|mind| {
        let refused = mind.agenda.closed.back().is_some_and(|goal| goal.ending.contains("0.04"));
        refused && mind.agenda.open.values().any(|goal| goal.label() == "learn mount")
    }))
}

fn plan_choice(rig: &Rig) -> Option<bool> {
    let plan = |skill, value, worst| Plan { skill: Some(skill), value, worst, ..Plan::default() };
    let safer = rig.mind()?.choose_plan(&[plan(1, 0.70, 0.1), plan(2, 0.65, 0.4)])?.skill == Some(2);
    let bench = rig.workshop("")?;
    let (calm, restless) = (bench.skilled("restart", 0.9), bench.skilled("drain", 0.9));
    bench.jobs(2, 0)?;
    let varies = (bench.fired("restart"), bench.fired("drain")) == (1, 1);
    let chosen = bench.mind(|mind| {
        for (skill, growth) in [(calm, 0.0), (restless, 0.3)] {
            mind.jobs.record("recover").plans.push(Used { skill: Some(skill), growth });
        }
        mind.plan_for(&job("")).map(|skill| skill.id)
    });
    Some(safer && varies && chosen == Some(calm))
}
