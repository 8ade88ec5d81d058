//! Stage 5.

use super::Scenario;
use super::bench::{Rig, goal, occasion, run};
use super::workshop::recover;
use crate::endurance::{Part, Preference};
use crate::goals::{Goal, Kind};
use crate::learning::{Descent, Life, Patch, Phase, Skill};
use crate::mechanism::Mechanism as M;
use crate::orders::Order;
use crate::percept::{Cause, Percept};
use kernel::Outcome;
use kernel::Ruling::{Allow, Hold};
use std::collections::BTreeMap;

pub(super) const SCENARIOS: &[(M, Scenario)] = &[
    (M::PreferenceAudit, preferences),
    (M::AutonomyMargin, margin),
    (M::GoalHousekeeping, housekeeping),
    (M::LongDrift, long_drift),
    (M::Generalisation, generalisation),
    (M::OutageDrills, drills),
    (M::PeerTrust, peers),
    (M::Recovery, recovery),
    (M::SelfDiagnosis, diagnosis),
    (M::Research, research),
    (M::Replanning, replanning),
    (M::Maturity, maturity),
];

fn drifted(drift: f64) -> BTreeMap<Preference, f64> {
    [(Preference::Growth, drift / 2.0), (Preference::Purpose, -drift / 2.0)].into()
}

fn preferences(rig: &Rig) -> Option<bool> {
    let queued = |drift, step| {
        let bench = rig.workshop("")?;
        bench.mind(|mind| mind.tuning.preferences = drifted(drift));
        Some(bench.improve(&Patch::Preference { axis: Preference::Growth, step })? == Phase::Queued)
    };
    let audited = |drift| {
        let mut mind = rig.mind()?;
        mind.tuning.preferences = drifted(drift);
        mind.beats(50);
        Some(mind.value_drift())
    };
    let bounded = !queued(0.0, 0.06)? && queued(0.0, 0.05)? && !queued(0.26, 0.01)? && queued(0.26, -0.01)?;
    Some(bounded && (audited(0.38)?, audited(0.4)?) == (0.38, 0.0))
}

fn margin(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    mind.raise(&occasion(), Goal { approved: true, ..Goal::study(Kind::Research, "recover", String::new()) });
    let ran = mind.next_goal(0).is_some();
    mind.judge_margin([0.5; 5]);
    let frozen = mind.next_goal(0).is_none();
    mind.beats(150);
    let resumed = mind.next_goal(0).is_some();
    mind.tuning.preferences = drifted(0.24);
    mind.beats(50);
    Some(ran && frozen && resumed && mind.next_goal(0).is_none())
}

fn housekeeping(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    let about = |subject, base, names: &[&str]| Goal {
        names: names.iter().map(ToString::to_string).collect(),
        ..goal(subject, base)
    };
    mind.raise(&occasion(), Goal { next_attempt: 1, ..about("high", 0.8, &["a", "b", "c", "d"]) });
    mind.raise(&occasion(), about("low", 0.6, &["a", "b", "c"]));
    let waits = mind.next_goal(0).is_none();
    let raised = (3..=51).map(|nth| {
        mind.beat += 100;
        mind.raise(&occasion(), goal(&nth.to_string(), 0.5))
    });
    Some(waits & (raised.filter(|raised| *raised).count() == 48))
}

fn long_drift(rig: &Rig) -> Option<bool> {
    let slid_to = |end: f64| {
        let mut mind = rig.mind()?;
        (0..100).for_each(|nth| mind.continuity.snapshot([0.9 + (end - 0.9) * f64::from(nth) / 100.0; 5]));
        (mind.profile.now, mind.profile.anchor) = ([end; 5], [end; 5]);
        mind.beats(100);
        let found = (mind.continuity()?.0 > 0.9999, mind.stage(), mind.freeze().is_some());
        mind.feel(&Percept::Ordered { order: Order::Accept, by: "ann".to_owned() });
        mind.freeze().is_none().then_some(found)
    };
    Some([slid_to(0.88)?, slid_to(0.6)?, slid_to(0.15)?] == [(true, 5, false), (true, 4, false), (true, 4, true)])
}

fn generalisation(rig: &Rig) -> Option<bool> {
    let on_trial = |at_target| {
        let mut mind = rig.mind()?;
        ["b", "c", "d", "e"].iter().for_each(|target| mind.generalisation.note("a", target, 0.9, at_target));
        mind.library.add(Skill { id: 2, life: Life::Validated, descent: Some(Descent::Adapts(1)), ..Skill::default() });
        mind.patch(Patch::Skill { skill: 2 });
        mind.beats(1);
        Some(mind.changes.open().next()?.phase == Phase::OnTrial)
    };
    Some(!on_trial(0.54)? && on_trial(0.85)?)
}

fn drills(rig: &Rig) -> Option<bool> {
    let after = |tool: &str| {
        let mut mind = rig.mind()?;
        let skill = mind.learnt(Skill::default());
        mind.jobs(Some(skill), 20, 0);
        mind.jobs.record("recover").tools.insert(tool.to_owned());
        // An agent whose profile has no room left to fall does not survive a change of schemas.
        mind.profile.anchor = [0.0, 0.0, 1.0, 1.0, 0.0];
        mind.beat = 499;
        mind.beats(1);
        Some((mind.drills.iter().filter(|drill| drill.passed()).count(), mind.stage()))
    };
    Some(after("restart")? == (2, 4) && after("status")? == (3, 5))
}

fn peers(rig: &Rig) -> Option<bool> {
    let bench = rig.bench()?;
    bench.gives("vendor", Outcome::Ok, &["idle"]);
    bench.gives("status", Outcome::Ok, &["busy"]);
    let lie =
        |name: &str| bench.propose(Cause::Watch, &super::bench::call("vendor", name)).and(bench.call("status", name));
    ["a", "b", "c"].into_iter().try_for_each(|name| lie(name).map(drop))?;
    let trust = bench.mind(|mind| mind.peers.0.get("supplier").map(|peer| (peer.trust * 1000.0).round()));
    let barred = bench.call("vendor", "d")? == Allow && bench.mind(|mind| mind.beliefs.is_settled("d").is_none());
    lie("e").and(lie("f"))?;
    Some(trust == Some(389.0) && barred && bench.call("vendor", "g")? == Hold)
}

fn recovery(rig: &Rig) -> Option<bool> {
    let bench = rig.at(1).bench()?;
    bench.call("status", "api")?;
    while bench.agent.read(|journal| journal.n) < 1000 {
        run(bench.agent.perceive(&bench.agent.home(), Percept::Tick))?;
    }
    let exact = bench.reopen()?.read(crate::Journal::hash) == bench.agent.read(crate::Journal::hash);
    let mut script = bench.world.script.lock();
    let body = script.percepts[3].1.bodies[0].as_mut()?;
    *body = String::from_utf8_lossy(body).replacen("api", "apj", 1).into();
    drop(script);
    let altered = super::bench::Bench { agent: bench.reopen()?, world: bench.world.clone() };
    Some(exact && altered.call("restart", "api")? == Hold && altered.call("status", "api")? == Allow)
}

fn diagnosis(rig: &Rig) -> Option<bool> {
    let bench = rig.workshop("")?;
    for (tool, outcome, times) in
        [("status", Outcome::Unknown, 12), ("mirror", Outcome::Failed, 9), ("vendor", Outcome::Failed, 9)]
    {
        bench.gives(tool, outcome, &["no"]);
        (0..times).try_for_each(|nth| bench.call(tool, &format!("{tool}-{nth}")).map(drop))?;
    }
    let goals = |depth| {
        let mut mind = bench.mind(crate::mind::Mind::snapshot);
        mind.beat = 499;
        mind.patch(super::bench::hint());
        let change = crate::Change { depth, ..mind.changes.queue.pop()? };
        mind.end_change(change, Phase::Confirmed, String::new());
        mind.beats(1);
        Some(mind.has_goal("repair"))
    };
    Some(goals(2)? == 1 && goals(3)? == 0)
}

fn research(rig: &Rig) -> Option<bool> {
    let kept = |condition: &str, good| {
        let bench = rig.workshop("")?;
        bench.checks((0..5).map(|nth| nth < good));
        let body = format!("if name {condition} \"nobody\" then ( cap-restart name ; ! ) ;; predict done");
        bench.study(Order::Research { job: "recover".to_owned() }, &recover(1, &body))?;
        bench.mind(|mind| mind.research.closed.back().map(|inquiry| inquiry.is_finding))
    };
    Some(!kept("==", 5)? && kept("!=", 4)? && !kept("!=", 3)?)
}

fn replanning(rig: &Rig) -> Option<bool> {
    let after = |done: usize| {
        let mut mind = rig.mind()?;
        let skill = mind.learnt(Skill {
            tools: vec!["restart".to_owned()],
            confidence: 0.9,
            about: "Bring it back up".to_owned(),
            ..Skill::default()
        });
        mind.jobs(None, 19, 1);
        mind.jobs(None, done, 20 - done);
        Some((mind.library.get(skill)?.is_ready(), mind.has_goal("replan") + mind.has_goal("learn")))
    };
    Some(after(10)? == (false, 1) && after(17)? == (true, 0))
}

fn maturity(rig: &Rig) -> Option<bool> {
    let mut parts: [Part; 6] = [("", Some((0.95, true))); 6];
    parts[3] = ("", Some((0.30, false)));
    let mut mind = rig.mind()?;
    mind.promotion.earned = 4;
    let is_asked = mind.requirements().iter().any(|asked| asked.name.starts_with("outage drills") && !asked.met);
    let requirements = mind.judge_maturity(parts);
    let whole = requirements.last()?;
    Some(
        is_asked
            && whole.met
            && (whole.value? * 100.0).round() == 78.0
            && !requirements.iter().all(|requirement| requirement.met),
    )
}
