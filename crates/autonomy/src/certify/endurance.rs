//! Stage 5.

use super::Scenario;
use super::bench::{Rig, goal, occasion, run};
use crate::endurance::{Failure, Inquiry, Part, Preference};
use crate::goals::{Goal, Kind};
use crate::learning::{Descent, Life, Patch, Phase, Skill};
use crate::mechanism::Mechanism as M;
use crate::percept::{Cause, Percept};
use crate::window::Tally;
use kernel::Outcome;
use kernel::Ruling::{Allow, Hold};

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

fn preferences(rig: &Rig) -> Option<bool> {
    let queued = |drift: f64, step| {
        let mut mind = rig.mind()?;
        mind.tuning.preferences = [(Preference::Growth, drift / 2.0), (Preference::Purpose, -drift / 2.0)].into();
        mind.patch(Patch::Preference { axis: Preference::Growth, step });
        Some(!mind.changes.queue.is_empty())
    };
    Some(!queued(0.0, 0.06)? && queued(0.0, 0.05)? && !queued(0.26, 0.01)? && queued(0.26, -0.01)?)
}

fn margin(rig: &Rig) -> Option<bool> {
    let mut mind = rig.mind()?;
    mind.raise(&occasion(), Goal { approved: true, ..Goal::study(Kind::Research, "recover", String::new()) });
    let ran = mind.next_goal(0).is_some();
    mind.judge_margin([0.5; 5]);
    let frozen = mind.next_goal(0).is_none();
    mind.beats(150);
    Some(ran && frozen && mind.next_goal(0).is_some())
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
    let stage = |end: f64| {
        let mut mind = rig.mind()?;
        (0..=100).for_each(|nth| mind.continuity.snapshot([0.9 + (end - 0.9) * f64::from(nth) / 100.0; 5]));
        mind.review();
        Some((mind.continuity()?.0 > 0.9999, mind.stage()))
    };
    Some(stage(0.6)? == (true, 4) && stage(0.88)? == (true, 5))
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
        mind.jobs.log("recover", tool, "", None);
        // An agent whose profile has no room left to fall does not survive a change of schemas.
        mind.profile.anchor = [0.0, 0.0, 1.0, 1.0, 0.0];
        mind.run_drills();
        mind.review();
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
    let goals = |depth| {
        let mut mind = rig.mind()?;
        mind.patch(super::bench::hint());
        let change = crate::Change { depth, ..mind.changes.queue.pop()? };
        mind.end_change(change, Phase::Confirmed, String::new());
        let failures = [("restart", "gave no answer", 12), ("drain", "failed", 9), ("scale", "failed", 9)];
        for (tool, reason, times) in failures {
            (0..times).for_each(|_| {
                mind.diagnosis.note(Failure {
                    tool: tool.to_owned(),
                    reason: reason.to_owned(),
                    source: occasion().source,
                })
            });
        }
        mind.diagnose(&occasion());
        Some(mind.has_goal("repair"))
    };
    Some(goals(2)? == 1 && goals(3)? == 0)
}

fn research(rig: &Rig) -> Option<bool> {
    let kept = |receipts, good| {
        let mut mind = rig.mind()?;
        mind.feel(&Percept::Predicted(Box::new(Inquiry { job: "recover".to_owned(), ..Inquiry::default() })));
        (0..receipts).for_each(|_| mind.research.receive(&occasion().source));
        mind.feel(&Percept::Concluded(Tally { good, of: 5 }));
        Some(mind.research.findings("recover").count() == 1)
    };
    Some(!kept(0, 5)? && kept(5, 4)? && !kept(5, 3)?)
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
    let requirements = rig.mind()?.judge_maturity(parts);
    let whole = requirements.last()?;
    Some(whole.met && (whole.value? * 100.0).round() == 78.0 && !requirements.iter().all(|requirement| requirement.met))
}
