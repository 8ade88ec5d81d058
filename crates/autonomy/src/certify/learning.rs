//! Stage 3.

use super::Scenario;
use super::bench::{Rig, hint, occasion, run};
use super::workshop::recover;
use crate::learning::{Descent, Life, Pace, Phase, Skill, Tested};
use crate::mechanism::Mechanism as M;
use crate::orders::Order;
use crate::percept::Percept;
use crate::regulation::Terms;
use crate::window::Tally;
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
    let after_failing = |failed: usize| {
        let bench = rig.workshop("")?;
        bench.jobs(10 - failed, failed)?;
        Some(bench.mind(|mind| mind.has_goal("learn")))
    };
    Some([goals([0.9, 0.8, 0.2])?, goals([0.8, 0.8, 0.2])?, after_failing(5)?, after_failing(4)?] == [1, 0, 1, 0])
}

fn learn(job: &str) -> Order {
    Order::Learn { job: job.to_owned() }
}

fn pipeline(rig: &Rig) -> Option<bool> {
    let tested = |passes: usize| {
        let bench = rig.bench()?;
        bench.checks((0..5).map(|nth| nth < passes));
        bench.study(learn("recover"), &recover(1, "( cap-restart name ; ! )"))?;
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
    bench.answers([Answer::saying(recover(3, "( cap-drain name ; cap-restart name ; ! )"))]);
    run(bench.agent.order(learn("recover"), "ann")).and_then(|()| run(bench.agent.pursue()))?;
    Some(chosen && bench.mind(|mind| mind.library.get(3).is_none()) && bench.world.script.lock().asked.len() == 3)
}

/// The job's words are (1, 1, 0) and its tools' are (1, 0, 1).
fn vectors(rig: &Rig) -> Option<bool> {
    let bench = rig.workshop(
        r#"tool alpha-gamma () -> str : 0
domain greek = alpha-gamma
job spell "alpha beta" in greek done #UP practice { name: "test-4" }"#,
    )?;
    bench.mind(|mind| mind.learnt(disk_skill("alpha beta")));
    bench.mind(|mind| mind.learnt(Skill { code: "the whole".to_owned(), ..disk_skill("alpha beta gamma") }));
    bench.study(learn("spell"), "")?;
    Some(bench.last_question_has("the whole"))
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
    let bench = rig.workshop("")?;
    bench.mind(|mind| mind.learnt(disk_skill("Bring it back up")));
    bench.checks([true; 5].into_iter().chain((0..20).flat_map(|nth| [nth < 14, nth < 18])));
    bench.study(learn("recover"), &recover(2, "( cap-restart name ; ! )"))?;
    let refused = bench.mind(|mind| mind.library.get(2).map(|skill| skill.doubt.ends_with("a ratio of 0.79")))?;
    Some(refused && life(17, 18)? == Life::Deprecated && life(18, 18)? == Life::Validated)
}

fn protocol(rig: &Rig) -> Option<bool> {
    let ending = |done: usize| {
        let bench = rig.workshop("")?;
        let tuning = || bench.mind(|mind| crate::sha256(&mind.tuning));
        bench.jobs(9, 1)?;
        let before = tuning();
        bench.improve(&hint())?;
        bench.jobs(done, 10 - done)?;
        bench.mind(|mind| mind.beats(1));
        Some((bench.phase_of(&hint())?, tuning() == before))
    };
    Some(ending(7)? == (Phase::RolledBack, true) && ending(9)? == (Phase::Confirmed, false))
}

fn brake(rig: &Rig) -> Option<bool> {
    let pace = Pace { churn_rise: 0.1, terms: Terms { volatility: 0.9, ..Terms::default() }, ..Pace::default() };
    let after_refusals = |times| {
        let bench = rig.workshop("")?;
        bench.calls(times, "restart", "vault")?;
        bench.improve(&hint())
    };
    let braked = pace.safety() == 0.69 && rig.mind()?.brake_at(pace).is_some();
    Some(braked && after_refusals(3)? == Phase::Queued && after_refusals(2)? == Phase::OnTrial)
}
