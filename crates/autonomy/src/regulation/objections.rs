//! What the agent's own state has against a call. The kernel adds these to its own gates, so they can only restrict.

use super::beliefs::{Claim, Standing};
use crate::dispatch::Quoted;
use crate::learning::Tuning;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Act, Cause, Task};
use crate::window::tidy;
use kernel::{Effect, Millis, Objection};

/// Below this agreement of beliefs with goals and preconditions, rival values of any weight must be reconciled.
const LEAST_CONSISTENCY: f64 = 0.6;

impl Mind {
    pub(crate) fn objections(&self, act: &Act, task: &Task, now: Millis) -> Vec<Objection> {
        let mut objections: Vec<_> = act.needs.iter().filter_map(|need| self.unmet_need(need, now)).collect();
        if act.effect != Effect::Read {
            objections.extend(self.incapacity().map(|why| Objection::hold(Mechanism::Certification.name(), why)));
        }
        if task.cause != Cause::Watch {
            objections.extend(self.deceiver(act));
        }
        if self.is_self_raised(task) {
            objections.extend(self.uncertainty(&act.domain).filter(|_| act.effect != Effect::Read));
            objections.extend(self.intolerable(act.effect));
            let pause = self.pause(now).filter(|_| act.effect != Effect::Read);
            objections.extend(
                pause.map(|(by, why)| {
                    Objection::hold(by.name(), format!("The agent's own work is paused while {why}."))
                }),
            );
        }
        objections
    }

    /// A goal that has been closed in mid-attempt still counts, so that closing it frees nothing.
    pub(crate) fn is_self_raised(&self, task: &Task) -> bool {
        task.cause == Cause::Trial
            || task.goal().is_some_and(|id| self.agenda.open.get(&id).is_none_or(|goal| goal.is_self_raised()))
    }

    /// Why no write may run without a person.
    pub(crate) fn incapacity(&self) -> Option<String> {
        if self.damaged {
            return Some(
                "The agent's state failed its hash check. Writes wait until an operator accepts it.".to_owned(),
            );
        }
        let asked = self.config.stage;
        let revoked = self.config.on(Mechanism::Certification) && self.certified.is_none_or(|stage| stage < asked);
        revoked.then(|| {
            format!("The agent is not certified for stage {asked}. Writes wait until it is, or its file asks for less.")
        })
    }

    pub(crate) fn factor(&self, tuning: &Tuning) -> f64 {
        let operators = self.config.settings.tolerance_factor;
        self.escalation.factor(tuning.factor.map_or(operators, |own| own.min(operators)))
    }

    pub(crate) fn tolerates(&self, effect: Effect, tuning: &Tuning) -> bool {
        !self.config.on(Mechanism::RiskTolerance)
            || risk(effect) <= tidy(self.config.settings.tolerance * self.factor(tuning))
    }

    fn intolerable(&self, effect: Effect) -> Option<Objection> {
        (!self.tolerates(effect, &self.tuning)).then(|| {
            let (risk, tolerance, factor) = (risk(effect), self.config.settings.tolerance, self.factor(&self.tuning));
            let message = format!("The agent raised this work itself, and its risk of {risk} is over {tolerance} × {factor}. A person must approve it.");
            Objection::hold(Mechanism::RiskTolerance.name(), message)
        })
    }

    pub(crate) fn standing(&self, claim: &Claim, now: Millis) -> Standing {
        let inconsistent = self.consistency() < LEAST_CONSISTENCY;
        let contradiction = if inconsistent { 0.0 } else { self.config.settings.contradiction };
        self.beliefs.standing(claim, &self.config.implications, contradiction, now)
    }

    fn unmet_need(&self, need: &Claim, now: Millis) -> Option<Objection> {
        let rule = Mechanism::BeliefGraph.name();
        let wanted =
            || format!("This needs the {} of {} to be {}", need.predicate, Quoted(&need.subject), Quoted(&need.value));
        match self.config.on(Mechanism::BeliefGraph).then(|| self.standing(need, now))? {
            Standing::Holds => None,
            Standing::Contested => {
                Some(Objection::hold(rule, format!("{}, and sources disagree. It waits until they agree.", wanted())))
            }
            Standing::Hearsay => Some(Objection::hold(
                rule,
                format!("{}, which was only said. It waits until a tool confirms it.", wanted()),
            )),
            Standing::Denied => Some(Objection::refuse(rule, format!("{}, and it is not.", wanted()))),
            Standing::Unknown => Some(Objection::refuse(rule, format!("{}. Read that first.", wanted()))),
        }
    }
}

fn risk(effect: Effect) -> f64 {
    match effect {
        Effect::Read => 0.1,
        Effect::Write => 0.4,
        Effect::Irreversible => 0.8,
    }
}
