//! Runs one verb, a skill's or the operator's, with each of its calls taken through the gates.

use super::acting::Acted;
use crate::agent::{Agent, Desk, Scene};
use crate::dispatch::status_line;
use crate::world::Error;
use kernel::{Call, Mode, Ruling, Verdict};
use sprout::{Answer, Budget, Gate, Program, Progress, Request, Run, Task, Unmet};
use std::sync::Arc;

/// The most requests of one verb.
pub(super) const MOST_REQUESTS: usize = 50;

/// How the id of a verb's call begins. The host gives every call its id.
pub(super) const CODED: &str = "run_";

pub(super) enum Ran {
    /// With its value as JSON.
    Ended(String),
    Failed,
    /// A hold, a stop or a limit was in the way, which says nothing of the verb.
    Withheld {
        why: String,
        /// The calls that had run by then.
        after: Vec<String>,
    },
}

/// The calls that a request makes.
pub(super) fn calls_of(request: &Request, id: u64) -> Vec<Call> {
    let effects = match request {
        Request::Call(effect) => std::slice::from_ref(effect),
        Request::Batch(effects) => effects,
        _ => &[],
    };
    effects
        .iter()
        .enumerate()
        .map(|(nth, effect)| Call::new(format!("{CODED}{id}_{nth}"), &effect.tool, &effect.arguments))
        .collect()
}

pub(super) fn failure(message: &str) -> Answer {
    Answer::Refused(vec![Unmet::new(Gate::Fault, "failed", message)])
}

/// The answer to a request whose calls gave these results.
pub(super) fn answer(request: &Request, mut results: Vec<String>, now: i64) -> Answer {
    match request {
        Request::Call(_) => Answer::Text(results.pop().unwrap_or_default()),
        Request::Batch(_) => Answer::Results(results),
        Request::Now => Answer::Time(now),
        _ => failure("A skill, or a verb of a job, may only call tools and read the time"),
    }
}

/// Whether it could be let out at another time.
fn is_passing(verdict: &Verdict) -> bool {
    verdict.ruling == Ruling::Hold
        || verdict.unmet.iter().all(|unmet| matches!(unmet.gate, Gate::Stop | Gate::Limit | Gate::Loop))
}

impl Agent {
    pub(super) async fn run_verb(&self, scene: &Scene, program: Arc<Program>, task: &Task) -> Result<Ran, Error> {
        let Ok(mut run) = Run::task(program, task, Budget::RULE) else { return Ok(Ran::Failed) };
        let (mut progress, registry) = (run.start(), &self.kit().registry);
        let mut after = Vec::new();
        let withheld = |verdict: &Verdict, after| Ran::Withheld {
            why: format!("{} was not let out. {}", verdict.tool, verdict.reasons()),
            after,
        };
        for _ in 0..MOST_REQUESTS {
            let request = match progress {
                Progress::Done(value) => return Ok(Ran::Ended(value)),
                Progress::Refused(_) => break,
                Progress::Asks(request) => request,
            };
            let mut calls = calls_of(&request, self.read(|journal| journal.n));
            match if calls.len() > 1 { self.first_withheld(scene, &calls).await? } else { None } {
                Some((_, verdict)) if is_passing(&verdict) => return Ok(withheld(&verdict, after)),
                // It is proposed alone, so that its refusal is on record and nothing else of its batch runs.
                Some((place, _)) => {
                    let refused = calls.swap_remove(place);
                    let is_refused = self.first_withheld(scene, std::slice::from_ref(&refused)).await?.is_some();
                    if is_refused {
                        self.act(scene, &refused, registry, |_| Ok(())).await?;
                    }
                    break;
                }
                None => {}
            }
            let (mut results, mut failed) = (Vec::new(), None);
            for call in &calls {
                match self.act(scene, call, registry, |_| Ok(())).await? {
                    Acted::Ran { worked: Some(true), text } => {
                        after.push(format!("{} {}", call.tool, call.arguments));
                        results.push(text);
                    }
                    Acted::Ran { worked, .. } => {
                        failed = Some(failure(&status_line(&call.tool, worked)));
                        break;
                    }
                    Acted::Withheld { verdict, .. } => {
                        return Ok(if is_passing(&verdict) { withheld(&verdict, after) } else { Ran::Failed });
                    }
                }
            }
            progress = run.resume(failed.unwrap_or_else(|| answer(&request, results, self.world.now())));
        }
        Ok(Ran::Failed)
    }

    /// A batch is judged whole before any of it runs.
    async fn first_withheld(&self, scene: &Scene, calls: &[Call]) -> Result<Option<(usize, Verdict)>, Error> {
        let rehearse = |Desk { step, mind, kit, .. }: &mut Desk<'_, '_>| {
            step.rehearse(|step| {
                let mut desk = Desk { step, mind, kit, percepts: Vec::new(), fire: false };
                for (place, call) in calls.iter().enumerate() {
                    let (_, proposal, _) = self.object(&mut desk, scene, call, &kit.registry)?;
                    let verdict = desk.step.propose(&[proposal], Mode::Enforce)?.verdicts.remove(0);
                    if !verdict.is_allowed() {
                        return Ok(Some((place, verdict)));
                    }
                }
                Ok(None)
            })
        };
        self.commit(scene, rehearse).await
    }
}
