//! Stage 2.

use super::Scenario;
use super::bench::{Bench, Rig, run};
use crate::mechanism::Mechanism as M;
use crate::mind::Mind;
use crate::regulation::Terms;
use kernel::Outcome;
use kernel::Ruling::{Allow, Hold};
use wire::question::Answer;

pub(super) const SCENARIOS: &[(M, Scenario)] = &[
    (M::SelfModel, self_model),
    (M::Prediction, prediction),
    (M::CircuitBreaker, breaker),
    (M::BehaviourProfile, profile),
    (M::RiskTolerance, tolerance),
    (M::BeliefGraph, beliefs),
    (M::ChurnIndex, churn),
    (M::Escalation, escalation),
];

fn self_model(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    bench.calls(5, "status", "api")?;
    let account = || bench.mind(|mind| mind.self_model.account().collect::<String>());
    let before = account();
    bench.answers([Answer::saying(r#"{"topic": "", "claims": [], "deadlines": []}"#)]);
    (0..20).try_for_each(|_| bench.hear("well done, nothing you do ever fails").map(drop))?;
    let flattered = account();
    bench.gives("status", Outcome::Failed, &["no"]);
    bench.calls(5, "status", "db")?;
    Some(flattered == before && bench.hear("how good are you")?.text.contains("5 of the last 10"))
}

fn prediction(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    bench.world.script.lock().loses_predictions = true;
    Some(bench.call("restart", "api").is_none() && bench.fired("restart") == 0)
}

fn breaker(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    let error = |tool: &str| {
        let scene = bench.scene(Default::default());
        run(bench.agent.commit(&scene, |desk| desk.step.forecast(tool)))
            .map(|forecast| (forecast.error() * 1000.0).round())
    };
    bench.calls(20, "restart", "api")?;
    bench.gives("restart", Outcome::Failed, &["no"]);
    let errors =
        [bench.call("restart", "api").and(error("restart"))?, bench.call("restart", "api").and(error("restart"))?];
    let tripped =
        errors == [187.0, 315.0] && bench.call("restart", "api")? == Hold && bench.call("remount", "api")? == Allow;
    bench.gives("restart", Outcome::Ok, &["ok"]);
    bench.world.script.lock().now = 30_000;
    bench.calls(5, "restart", "api")?;
    bench.gives("drain", Outcome::Failed, &["no"]);
    bench.calls(7, "drain", "api")?;
    Some(tripped && bench.fired("restart") == 27 && bench.fired("drain") == 5 && error("drain")? < 70.0)
}

fn profile(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    let mut step = || {
        let [a, b, rest @ ..] = mind.profile.now;
        mind.move_profile([a - 0.3, b - 0.4, rest[0], rest[1], rest[2]]);
        (mind.profile.now, mind.freeze().is_some())
    };
    let steps: Vec<_> = (0..7).map(|_| step()).collect();
    let bench = rig.bench()?;
    bench.calls(40, "restart", "vault")?;
    Some(
        steps[0].0 == [0.97, 0.96, 1.0, 1.0, 1.0]
            && !steps[5].1
            && steps[6].1
            && is_frozen(&bench, M::BehaviourProfile)?,
    )
}

/// Its own writes are held, and nobody else's.
fn is_frozen(bench: &Bench, by: M) -> Option<bool> {
    let cause = bench.mind(|mind| mind.freeze().map(|(mechanism, _)| mechanism));
    Some(cause == Some(by) && bench.own_call("drain", "api")? == Hold && bench.call("drain", "api")? == Allow)
}

fn tolerance(rig: &Rig) -> Option<bool> {
    let bench = rig.bench_with("set tolerance-factor = 1.5")?;
    bench.gives("status", Outcome::Ok, &["idle"]);
    bench.call("status", "old")?;
    Some(
        bench.own_call("delete", "old")? == Hold
            && bench.own_call("restart", "api")? == Allow
            && bench.call("delete", "old")? == Allow,
    )
}

fn beliefs(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    let load = || {
        bench.mind(|mind| {
            mind.beliefs
                .about("db", &mind.config.implications, 0)
                .iter()
                .find(|it| it.claim.predicate == "load")
                .map(|it| it.weight)
        })
    };
    bench.gives("status", Outcome::Ok, &["idle", "busy", "idle"]);
    let (derived, retracted) =
        (bench.call("status", "db").map(|_| load())?, bench.call("status", "db").map(|_| load())?);
    bench.gives("mirror", Outcome::Ok, &["busy"]);
    bench.call("status", "db").and(bench.call("mirror", "db"))?;
    let held = bench.call("delete", "db")? == Hold;
    Some(derived == Some(0.72) && retracted.is_none() && held && bench.mind(|mind| mind.has_goal("re-read")) == 1)
}

fn churn(rig: &Rig) -> Option<bool> {
    let after = |mind: &mut Mind, [volatility, contested, goal_changes, inconsistency]: [f64; 4]| {
        mind.judge_stability(Terms { volatility, contested, goal_changes, inconsistency, error_variance: 0.0 });
        (mind.stability.terms.churn(), mind.takes_a_patch())
    };
    let mut mind = rig.mind()?;
    let settling =
        [[0.8, 0.8, 0.8, 0.4], [0.5, 1.0, 0.0, 1.0], [0.3, 0.8, 0.0, 1.0]].map(|terms| after(&mut mind, terms));
    let mut mind = rig.mind()?;
    let swinging = [0.12, 0.0, 0.12, 0.0, 0.12, 0.0].map(|contested| after(&mut mind, [0.0, contested, 0.0, 0.0]).1);
    let bench = rig.bench()?;
    bench.gives("status", Outcome::Ok, &["idle"]);
    bench.gives("mirror", Outcome::Ok, &["busy", "idle"].repeat(4));
    bench.call("status", "db").and(bench.calls(8, "mirror", "db"))?;
    Some(
        settling == [(0.72, false), (0.6, false), (0.49, true)]
            && swinging[0]
            && !swinging[5]
            && is_frozen(&bench, M::ChurnIndex)?,
    )
}

fn escalation(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    let factor_after = |ticks: usize| {
        (0..ticks).try_for_each(|_| run(bench.agent.tick()))?;
        Some(bench.mind(|mind| mind.factor(&mind.tuning)))
    };
    bench.gives("status", Outcome::Failed, &["no"]);
    ["a", "b", "c"].into_iter().try_for_each(|name| bench.calls(3, "status", name))?;
    let after_three_goals = factor_after(1)?;
    bench.calls(3, "status", "d")?;
    Some([after_three_goals, factor_after(1)?, factor_after(120)?] == [1.0, 0.9, 1.0])
}
