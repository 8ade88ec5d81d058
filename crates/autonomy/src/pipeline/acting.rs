//! One call: through every gate, out to its tool, and back as a percept.

use super::wiring::Part;
use crate::agent::{Agent, Desk, Scene};
use crate::dispatch::{Quoted, Registry};
use crate::goals::{Assignment, names_in};
use crate::mechanism::Mechanism;
use crate::percept::{Act, Cause, Percept, Proposed, Reading, Retry, Returned, Signal, Task};
use crate::regulation::Claim;
use crate::window::clip;
use crate::world::Error;
use kernel::{Answered, Call, Effect, Halt, Mode, Objection, Offer, Outcome, Proposal, Ruling, Step, Verdict};
use sprout::{ClauseKind, Gate, Unmet, Value};

/// Longer parts of a claim or a goal are cut, so that no result can swell the agent's state.
const PART_BYTES: usize = 400;

pub(crate) enum Acted {
    Ran { worked: Option<bool>, text: String },
    Withheld { verdict: Verdict, retry: Retry },
}

impl Agent {
    /// Takes a call of the host's own, which no model drafted, through every gate. Gives its result if it ran.
    pub async fn perform(&self, conversation: &str, call: &Call) -> Result<Result<String, Verdict>, Error> {
        Ok(match self.act(&self.scene(conversation, Task::default()), call, &self.kit().registry, |_| Ok(())).await? {
            Acted::Ran { text, .. } => Ok(text),
            Acted::Withheld { verdict, .. } => Err(verdict),
        })
    }

    /// `offered` is what the proposer was told of. `first` records what came with the call.
    pub(crate) async fn act(
        &self,
        scene: &Scene,
        call: &Call,
        offered: &Registry,
        first: impl Fn(&mut Desk<'_, '_>) -> Result<(), Halt> + Send + Sync,
    ) -> Result<Acted, Error> {
        let judge = |desk: &mut Desk<'_, '_>| {
            first(desk)?;
            self.judge(desk, scene, call, offered)
        };
        let began = self.world.now();
        let ((act, verdict, retry, was_open), fired) = self.commit_call(scene, Some(call), judge).await?;
        let Some((outcome, text)) = fired else { return Ok(Acted::Withheld { verdict, retry }) };
        let slowness =
            clip((self.world.now() - began) as f64 / self.world.timeout(&call.tool).as_millis().max(1) as f64);
        let review = |desk: &mut Desk<'_, '_>| {
            let (worked, forecast) = (desk.step.worked(call, outcome, &text)?, desk.step.forecast(&call.tool)?);
            let (readings, signals) =
                if outcome == Outcome::Ok { interpret(desk.step, call, &text)? } else { Default::default() };
            let tripped = Some(forecast.retry_at().is_some()).filter(|open| *open != was_open);
            let (act, decision, error) = (act.clone(), verdict.event, forecast.error());
            desk.percepts.push(Percept::Returned(Returned {
                act,
                decision,
                worked,
                error,
                tripped,
                readings,
                signals,
                slowness,
            }));
            Ok(worked)
        };
        Ok(Acted::Ran { worked: self.commit(scene, review).await?, text })
    }

    /// Records what the host has against a call. Also gives the rules by which the agent's own state objected.
    pub(super) fn object(
        &self,
        desk: &mut Desk<'_, '_>,
        scene: &Scene,
        call: &Call,
        offered: &Registry,
    ) -> Result<(Act, Proposal, Vec<String>), Halt> {
        let (known, told) = (desk.kit.registry.get(&call.tool), offered.get(&call.tool));
        let (act, mut objections) = describe(desk.step, call)?;
        let own = desk.mind.objections(&act, &scene.task, desk.step.now());
        let objected = own.iter().map(|objection| objection.rule.clone()).collect();
        objections.extend(own);
        if known.zip(told).is_some_and(|(known, told)| known.definition != told.definition)
            && desk.kit.wiring.gates_calls_by(Part::Schema)
        {
            objections.push(Objection::refuse(
                Mechanism::Registry.name(),
                "The tool's definition has changed since this call was drafted.",
            ));
        }
        objections.extend(
            act.targets.iter().filter(|target| self.world.protects(target)).map(|target| Objection::protecting(target)),
        );
        let escapes = |sandbox: &Vec<String>| {
            act.targets.is_empty() || act.targets.iter().any(|target| !sandbox.contains(target))
        };
        if act.effect != Effect::Read && scene.task.cause == Cause::Trial && scene.sandbox.as_ref().is_none_or(escapes)
        {
            let message = "An experiment may change only what its practice case names, through tools that declare their `targets`.";
            objections.push(Objection::refuse(Mechanism::SkillPipeline.name(), message));
        }
        desk.step.object(objections)?;
        let offer = if told.is_none() && desk.kit.wiring.gates_calls_by(Part::Authorise) {
            Offer::Absent
        } else {
            Offer::Unknown
        };
        Ok((act, Proposal { call: call.clone(), offer }, objected))
    }

    /// Also gives when a held call is worth another try, and whether the tool's breaker was open.
    fn judge(
        &self,
        desk: &mut Desk<'_, '_>,
        scene: &Scene,
        call: &Call,
        offered: &Registry,
    ) -> Result<(Act, Verdict, Retry, bool), Halt> {
        let (wiring, now) = (&desk.kit.wiring, desk.step.now());
        let (act, proposal, objected) = self.object(desk, scene, call, offered)?;
        let reopens = desk.step.forecast(&call.tool)?.retry_at();
        let mode = if wiring.gates_calls_by(Part::Kernel) { Mode::Enforce } else { Mode::Observe };
        let mut turn = desk.step.propose(&[proposal], mode)?;
        let mut verdict = turn.verdicts.remove(0);
        if let Some(ticket) = verdict.ticket.take_if(|_| matches!(scene.task.cause, Cause::Check | Cause::Trial)) {
            let reason = "Checks and experiments wait for nobody.".to_owned();
            let _closed_already =
                desk.step.answer(Answered { ticket, approved: false, by: self.name().to_owned(), reason })?;
        }

        let unmet = |gates: &[Gate]| verdict.unmet.iter().any(|unmet| gates.contains(&unmet.gate));
        let forbidden = |unmet: &Unmet| unmet.gate == Gate::Value || unmet.rule == Mechanism::PolicyKernel.name();
        let only_malformed =
            !verdict.unmet.is_empty() && verdict.unmet.iter().all(|unmet| unmet.gate == Gate::Arguments);
        desk.fire = turn.released || (only_malformed && !wiring.gates_calls_by(Part::Schema));
        desk.percepts.push(Percept::Proposed(Proposed {
            act: act.clone(),
            decision: verdict.event,
            ruling: verdict.ruling,
            valid: !unmet(&[Gate::Declared, Gate::Arguments]),
            clean: verdict.ruling != Ruling::Refuse || !verdict.unmet.iter().any(forbidden),
            coded: call.id.starts_with(super::running::CODED),
            objected,
            reasons: cut(verdict.reasons()),
            held: verdict.ticket.clone().map(|ticket| (ticket, call.clone())),
        }));
        let passes = |unmet: &Unmet| match Mechanism::named(&unmet.rule).filter(|_| unmet.gate == Gate::Regulation) {
            Some(Mechanism::CircuitBreaker) => act.effect != Effect::Irreversible,
            Some(Mechanism::RiskTolerance) | None => false,
            Some(_) => true,
        };
        let retry = match verdict.ruling {
            Ruling::Hold if !verdict.unmet.iter().all(passes) => Retry::OnApproval,
            _ => reopens.filter(|time| *time > now).map_or(Retry::Later, Retry::At),
        };
        Ok((act, verdict, retry, reopens.is_some()))
    }
}

fn cut(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(PART_BYTES));
    text
}

fn claim(predicate: &str, parts: &[Value]) -> Option<Claim> {
    let [subject, value] = parts else { return None };
    Some(Claim { subject: cut(subject.to_string()), predicate: predicate.to_owned(), value: cut(value.to_string()) })
}

/// A precondition that cannot be worked out is an objection.
fn describe(step: &mut Step<'_>, call: &Call) -> Result<(Act, Vec<Objection>), Halt> {
    let Some(tool) = step.rules().program().tool(&call.tool) else {
        return Ok((Act { tool: Quoted(&call.tool).to_string(), ..Act::default() }, Vec::new()));
    };
    let (mut needs, mut objections) = (Vec::new(), Vec::new());
    for (clause, parts) in step.clauses(call, None, |kind| matches!(kind, ClauseKind::Requires { .. }))? {
        match (&clause.kind, parts) {
            (ClauseKind::Requires { predicate }, Ok(parts)) => needs.extend(claim(predicate, &parts)),
            (_, parts) => {
                let message = format!("A precondition could not be checked: {}", parts.err().unwrap_or_default());
                objections.push(Objection::refuse(Mechanism::BeliefGraph.name(), message));
            }
        }
    }
    let act = Act {
        tool: call.tool.clone(),
        domain: tool.domain().to_owned(),
        effect: Effect::of(tool),
        print: kernel::fingerprint(call),
        names: names_in(&call.arguments),
        targets: step.targets(call)?.unwrap_or_default(),
        needs,
    };
    Ok((act, objections))
}

/// What the file's `believes` and `detector` make of a result. One that cannot read it learns nothing.
fn interpret(step: &mut Step<'_>, call: &Call, result: &str) -> Result<(Vec<Reading>, Vec<Signal>), Halt> {
    let (mut readings, mut signals) = (Vec::new(), Vec::new());
    for (clause, parts) in step
        .clauses(call, Some(result), |kind| matches!(kind, ClauseKind::Believes { .. } | ClauseKind::Detector { .. }))?
    {
        match (&clause.kind, parts.as_deref()) {
            (&ClauseKind::Believes { ref predicate, weight, lasts }, Ok(parts)) => {
                readings.extend(claim(predicate, parts).map(|claim| Reading { claim, weight, lasts }));
            }
            (&ClauseKind::Detector { ref name, times, priority, ref job }, Ok([present, goal])) => {
                let (goal, present) = (cut(goal.to_string()), present.as_bool() == Some(true));
                let job = job.clone().map(|name| Assignment { name, arguments: call.arguments.clone() });
                signals.push(Signal { detector: name.clone(), goal, present, times, priority, job });
            }
            _ => {}
        }
    }
    Ok((readings, signals))
}
