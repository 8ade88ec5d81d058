//! A backtest of a skill: its job's latest attempts are taken in again, with the skill in their proposer's place.

use super::jobs::task;
use super::running::{MOST_REQUESTS, answer, calls_of, failure};
use crate::agent::Agent;
use crate::learning::{Shadow, Skill};
use crate::world::Error;
use kernel::{
    Call, Decision, Event, Finished, Halt, Input, Memory, Mode, Outcome, Proposal, Recorded, Retried, Rules, Ruling,
    Step, Subject, Thread, Turn, fingerprint,
};
use sprout::{Answer, Budget, Job, Progress, Request, Run};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// What one attempt's calls came to, by their fingerprints.
#[derive(Default)]
struct Recording {
    results: BTreeMap<String, VecDeque<(Outcome, String)>>,
    /// By the rules in force. A skill is not to blame for a job that they forbid whoever does it.
    refused: BTreeSet<String>,
}

impl Agent {
    pub(super) async fn shadow(&self, skill: &Skill, job: &Job) -> Result<Shadow, Error> {
        let (rules, program) = (Rules::new(self.kit().program.clone()), self.program_with(skill));
        let start = |verb: &str, arguments: &str| {
            Run::task(program.clone(), &task(job, verb, arguments, verb == skill.verb)?, Budget::RULE).ok()
        };
        let faults: [fn(&Request) -> Answer; 2] = [
            |_| failure("the tool failed"),
            |request| answer(request, vec!["?".to_owned(); calls_of(request, 0).len()], 0),
        ];
        let practice = || start(&skill.verb, job.practice.as_slice().first()?);
        let runs_away = faults.into_iter().any(|fault| practice().is_none_or(|run| runs_away(run, fault)));
        let mut shadow = Shadow { runs_away, ..Shadow::default() };

        let attempts = self.read(|journal| journal.mind.jobs.get(job.name()).map(|record| record.attempts.clone()));
        for attempt in attempts.unwrap_or_default().iter() {
            let events = self.world.events(&attempt.conversation).await?;
            let runs = start(&job.done, &attempt.arguments).zip(start(&skill.verb, &attempt.arguments));
            let is_whole = !events.is_empty() && !events.iter().any(Recorded::is_erased);
            let Some((check, plan)) = runs.filter(|_| is_whole) else { continue };
            let (mut memory, thread, at) = (Memory::default(), Thread::default(), events[0].at);
            let (mut recording, _) =
                memory.try_out(&rules, &attempt.conversation, &thread, at, |step| Recording::of(step, &events))?;
            memory.try_out(&rules, &attempt.conversation, &thread, at, |step| {
                events.iter().take_while(|event| event.kind != Decision::KIND).try_for_each(|it| follow(step, it))?;
                if recording.play(step, check, &mut Shadow::default())?.is_some_and(|done| done != "true") {
                    shadow.attempts += 1;
                    recording.play(step, plan, &mut shadow)?;
                }
                Ok(())
            })?;
        }
        Ok(shadow)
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

fn follow(step: &mut Step<'_>, event: &Recorded) -> Result<(), Halt> {
    Input::to_follow(event).map_or(Ok(()), |input| (input.redo)(step, event))
}

fn retry(step: &mut Step<'_>, calls: &[Call], ran: bool) -> Result<Turn, Halt> {
    let proposals = Vec::from_iter(calls.iter().cloned().map(Proposal::from));
    step.retry(Retried { subject: Subject::Call, proposals: &proposals, mode: Mode::Enforce, ran })
}

impl Recording {
    /// Backtests the attempt as it was made. A hosted agent's turn has one call.
    fn of(step: &mut Step<'_>, events: &[Recorded]) -> Result<Self, Halt> {
        let (mut recording, mut prints) = (Self::default(), BTreeMap::new());
        for event in events {
            if let Some(decision) = event.read::<Decision>()?.filter(|decision| decision.subject == Subject::Call) {
                let call = decision.call()?;
                let print = fingerprint(&call);
                if retry(step, &[call], decision.released)?.strictest() == Ruling::Refuse {
                    recording.refused.insert(print.clone());
                }
                prints.insert(event.seq, print);
            } else if let Some(Finished { call, reported, text, .. }) = event.read()?
                && let Some(print) = prints.remove(&call)
            {
                recording.results.entry(print).or_default().push_back((reported, text));
            }
            follow(step, event)?;
        }
        Ok(recording)
    }

    /// Gives the verb's value, unless it fails or makes a call whose result is unknown.
    fn play(&mut self, step: &mut Step<'_>, mut run: Run, shadow: &mut Shadow) -> Result<Option<String>, Halt> {
        let mut progress = run.start();
        for _ in 0..MOST_REQUESTS {
            let request = match progress {
                Progress::Asks(request) => request,
                Progress::Done(value) => return Ok(Some(value)),
                Progress::Refused(_) => break,
            };
            let calls = calls_of(&request, step.seq());
            let results: Option<Vec<_>> =
                calls.iter().map(|call| self.results.get_mut(&fingerprint(call))?.pop_front()).collect();
            for (call, verdict) in calls.iter().zip(retry(step, &calls, results.is_some())?.verdicts) {
                let is_new_refusal = verdict.ruling == Ruling::Refuse && !self.refused.contains(&fingerprint(call));
                shadow.calls.push(!is_new_refusal);
                if is_new_refusal {
                    shadow.refusal = verdict.reasons();
                }
            }
            let Some(results) = results else { break };
            let mut worked = true;
            for (call, (outcome, text)) in calls.iter().zip(&results) {
                step.result(&call.id, *outcome, text)?;
                worked &= step.worked(call, *outcome, text)? == Some(true);
            }
            let texts = results.into_iter().map(|(_, text)| text).collect();
            progress = run.resume(if worked { answer(&request, texts, step.now()) } else { failure("a call failed") });
        }
        Ok(None)
    }
}
