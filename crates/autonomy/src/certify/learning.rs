//! Stage 3.

use super::Scenario;
use super::bench::{Bench, Rig, hint, occasion, run};
use crate::learning::{Descent, Life, Pace, Phase, Skill, Tested};
use crate::mechanism::Mechanism as M;
use crate::orders::Order;
use crate::percept::Percept;
use crate::regulation::Terms;
use crate::window::Tally;
use kernel::Outcome;
use wire::question::Answer;

pub(super) const SCENARIOS: &[(M, Scenario)] = &[
    (M::GapScore, gap),
    (M::SkillPipeline, pipeline),
    (M::StrategyLibrary, library),
    (M::VectorOperations, vectors),
    (M::TransferScore, transfer),
    (M::ChangeProtocol, protocol),
    (M::GrowthBrake, brake),
];

fn gap(rig: &Rig) -> Option<bool> {
    let goals = |terms| {
        let mut mind = rig.mind()?;
        mind.judge_gap(&occasion(), "recover", terms);
        Some(mind.has_goal("learn"))
    };
    Some(goals([0.9, 0.8, 0.2])? == 1 && goals([0.8, 0.8, 0.2])? == 0)
}

fn learn(bench: &Bench, code: &str) -> Option<()> {
    bench.answers([Answer::saying(code)]);
    run(bench.agent.order(Order::Learn { job: "recover".to_owned() }, "ann"))?;
    run(bench.agent.pursue()).map(drop)
}

fn pipeline(rig: &Rig) -> Option<bool> {
    let tested = |passes: usize| {
        let bench = rig.bench()?;
        let checks: Vec<_> = (0..5).flat_map(|nth| ["down", if nth < passes { "up" } else { "down" }]).collect();
        bench.gives("status", Outcome::Ok, &checks);
        learn(&bench, "verb #RECOVER-1 (name: str) -> nil : + = ( cap-restart name ; ! )")?;
        bench.mind(|mind| mind.library.get(1).map(|skill| (skill.life, (skill.confidence * 100.0).round())))
    };
    Some(tested(4)? == (Life::Validated, 71.0) && tested(3)? == (Life::Deprecated, 57.0))
}

fn disk_skill(about: &str) -> Skill {
    let code = "verb #MOUNT-1 (name: str) -> nil : + = ( cap-remount name ; ! )".to_owned();
    Skill { job: "mount".to_owned(), domain: "disks".to_owned(), about: about.to_owned(), code, ..Skill::default() }
}

fn library(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    let chosen = bench.mind(|mind| {
        let close = disk_skill("Bring it back up: status mirror vendor restart drain scale");
        mind.learnt(Skill { failures: [("services".to_owned(), 3)].into(), ..close });
        let further = mind.learnt(disk_skill("Bring it back up"));
        mind.source_for("recover").is_some_and(|skill| skill.id == further)
    });
    learn(&bench, "verb #RECOVER-3 (name: str) -> nil : + = ( cap-drain name ; cap-restart name ; ! )")?;
    Some(chosen && bench.mind(|mind| mind.library.get(3).is_none()) && bench.world.script.lock().asked.len() == 3)
}

/// The job's words are (1, 1, 0) and its tools' are (1, 0, 1).
fn vectors(rig: &Rig) -> Option<bool> {
    let more = "tool alpha-gamma () -> str : 0\ndomain greek = alpha-gamma\njob spell \"alpha beta\" in greek done #UP";
    let mut mind = rig.bench_with(more)?.mind(crate::mind::Mind::snapshot);
    mind.learnt(disk_skill("alpha beta"));
    let whole = mind.learnt(disk_skill("alpha beta gamma"));
    Some(mind.source_for("spell")?.id == whole)
}

fn transfer(rig: &Rig) -> Option<bool> {
    let life = |with, without| {
        let mut mind = rig.mind()?;
        let source = mind.learnt(disk_skill(""));
        mind.feel(&Percept::Drafted(Box::new(Skill {
            id: 2,
            descent: Some(Descent::Adapts(source)),
            ..Skill::default()
        })));
        let pairs = Some((Tally { good: with, of: 20 }, Tally { good: without, of: 20 }));
        mind.feel(&Percept::Tested(Tested { skill: 2, experiments: Tally { good: 5, of: 5 }, pairs }));
        Some(mind.library.get(2)?.life)
    };
    Some(life(14, 18)? == Life::Deprecated && life(18, 14)? == Life::Validated)
}

fn protocol(rig: &Rig) -> Option<bool> {
    let ending = |done: usize| {
        let mut mind = rig.mind()?;
        mind.jobs(None, 18, 2);
        let before = crate::sha256(&mind.tuning);
        mind.patch(hint());
        mind.beats(1);
        mind.jobs(None, done, 10 - done);
        mind.beats(20);
        Some((mind.changes.ended.back()?.phase, crate::sha256(&mind.tuning) == before))
    };
    Some(ending(7)? == (Phase::RolledBack, true) && ending(9)? == (Phase::Confirmed, false))
}

fn brake(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    let pace = Pace { churn_rise: 0.1, terms: Terms { volatility: 0.9, ..Terms::default() }, ..Pace::default() };
    let (braked, was_free) = (pace.safety() == 0.69 && mind.brake_at(pace).is_some(), mind.takes_a_patch());
    (0..3).for_each(|_| mind.growth.refused());
    mind.beats(1);
    Some(braked && was_free && !mind.takes_a_patch())
}
