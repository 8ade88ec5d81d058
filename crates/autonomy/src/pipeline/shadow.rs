//! Runs a skill with no tools: on the recorded results of its job's latest attempt, and on faults.

use super::jobs::task;
use super::running::{MOST_REQUESTS, answer, calls_of, failure, is_passing};
use crate::agent::{Agent, Desk, Scene};
use crate::learning::{Shadow, Skill};
use crate::world::Error;
use kernel::{Halt, Mode, Outcome, Step};
use sprout::{Answer, Budget, Job, Progress, Request, Run};
use std::collections::BTreeMap;

impl Agent {
    pub(super) async fn shadow(&self, scene: &Scene, skill: &Skill, job: &Job) -> Result<Shadow, Error> {
        let log =
            self.read(|journal| journal.mind.jobs.get(job.name()).map(|record| record.log.clone())).unwrap_or_default();
        let arguments = Some(&log.arguments).filter(|arguments| !arguments.is_empty()).or(job.practice.first());
        let (program, task) =
            (self.program_with(skill), arguments.and_then(|arguments| task(job, &skill.verb, arguments, true)));
        let start = || Run::task(program.clone(), task.as_ref()?, Budget::RULE).ok();
        let faults: [fn(&Request) -> Answer; 2] = [
            |_| failure("the tool failed"),
            |request| answer(request, vec!["?".to_owned(); calls_of(request, 0).len()], 0),
        ];
        let runs_away = faults.into_iter().any(|fault| start().is_none_or(|run| runs_away(run, fault)));
        let backtest = |desk: &mut Desk<'_, '_>| {
            desk.step.rehearse(|step| start().map_or(Ok(Shadow::default()), |run| replay(step, run, &log.results)))
        };
        Ok(Shadow { runs_away, ..self.commit(scene, backtest).await? })
    }
}

fn runs_away(mut run: Run, fault: fn(&Request) -> Answer) -> bool {
    let mut progress = run.start();
    for _ in 0..MOST_REQUESTS {
        let Progress::Asks(request) = progress else { return false };
        progress = run.resume(fault(&request));
    }
    true
}

fn replay(step: &mut Step<'_>, mut run: Run, results: &BTreeMap<String, String>) -> Result<Shadow, Halt> {
    let (mut shadow, mut progress) = (Shadow::default(), run.start());
    for id in 0..MOST_REQUESTS as u64 {
        let Progress::Asks(request) = progress else { break };
        let calls = calls_of(&request, id);
        let turn = step.propose(&calls.iter().cloned().map(Into::into).collect::<Vec<_>>(), Mode::Enforce)?;
        for verdict in &turn.verdicts {
            shadow.calls.push(is_passing(verdict));
            if !is_passing(verdict) {
                shadow.refusal = verdict.reasons();
            }
        }
        let recorded: Option<Vec<String>> =
            calls.iter().map(|call| results.get(&kernel::fingerprint(call)).cloned()).collect();
        let Some(recorded) = recorded.filter(|_| turn.released) else { break };
        for (call, text) in calls.iter().zip(&recorded) {
            step.result(&call.id, Outcome::Ok, text)?;
        }
        progress = run.resume(answer(&request, recorded, step.now()));
    }
    Ok(shadow)
}
