//! One task's VM, brought up to date from its journal and run until it ends or must wait.

use super::driver::Driver;
use crate::error::Error;
use kernel::agent::{Answered, Deed, Ended, MOST_STEPS, Next, Slot, Start, TaskStart};
use sprout::{Budget, Gate, Polarity, Program, Progress, Request, Run, Unmet};
use std::sync::Arc;

pub(super) struct Task {
    run: Run,
    progress: Progress,
    step: u64,
    /// Of the agent's own code.
    version: u64,
}

impl Task {
    fn start(operators: Arc<Program>, TaskStart { start, installed, version }: &TaskStart) -> Result<Self, Vec<Unmet>> {
        let program = if installed.is_empty() { operators } else { Arc::new(operators.with_installed(installed).0) };
        let mut run = match start {
            Start::TopLevel => Run::cycle(program, Budget::CYCLE),
            Start::Plan(code) => Run::enact(program, code, Polarity::Destructive, Budget::CYCLE),
            Start::Verb(task) => Run::task(program, task, Budget::CYCLE)?,
        };
        Ok(Self { progress: run.start(), run, step: 0, version: *version })
    }

    fn take(&mut self, answered: Answered) {
        if let Some(definitions) = &answered.reinstall {
            self.run.reinstall(definitions);
        }
        (self.step, self.version) = (self.step + 1, answered.version);
        self.progress = self.run.resume(answered.answer);
    }

    fn catch_up(mut self, journal: Vec<Arc<Answered>>) -> Result<Self, Vec<Unmet>> {
        for answered in journal {
            match &self.progress {
                Progress::Asks(request) if Slot::new(self.step, request, self.version).request == answered.request => {
                    self.take(Arc::unwrap_or_clone(answered));
                }
                _ => {
                    let message = format!("The code did not repeat its step {} when it was resumed", self.step + 1);
                    return Err(vec![Unmet::new(Gate::Fault, "resume", message)]);
                }
            }
        }
        Ok(self)
    }
}

impl Driver<'_> {
    /// Gives the task back if it only waits.
    pub(super) async fn run_task(&self, id: &str, waiting: Option<Box<Task>>) -> Result<Option<Box<Task>>, Error> {
        let mut task = match waiting {
            Some(task) => task,
            None => {
                let stored =
                    self.host.runtime().transact(self.agent, |step| Ok(step.task(id)?.zip(step.cycle()?))).await?;
                let Some(((start, journal), cycle)) = stored else { return Ok(None) };
                match Task::start(self.host.program_of(&cycle).await?, &start).and_then(|task| task.catch_up(journal)) {
                    Ok(task) => Box::new(task),
                    Err(unmet) => return self.end(id, Ended::Unmet(unmet)).await,
                }
            }
        };
        while !self.is_quitting() {
            let request = match &task.progress {
                Progress::Done(value) => return self.end(id, Ended::Value(value.clone())).await,
                Progress::Refused(unmet) => return self.end(id, Ended::Unmet(unmet.clone())).await,
                Progress::Asks(_) if task.step >= MOST_STEPS => {
                    let unmet = Unmet::new(Gate::Limit, "steps", format!("A task may take {MOST_STEPS} steps"));
                    return self
                        .end(id, Ended::Unmet(vec![unmet.help("let the cycle end, and go on in the next")]))
                        .await;
                }
                Progress::Asks(request) => request.clone(),
            };
            let slot = Slot::new(task.step, &request, task.version);
            let mut next = self.work(id, Deed::Request(slot.clone(), request.clone())).await?;
            let answered = loop {
                next = match (next, &request) {
                    (Next::Answer(answered), _) => break answered,
                    (Next::Fire(firing), _) => self.fire(id, Some(&slot), firing).await?,
                    (Next::Ask(rejected), Request::Ask(question)) => {
                        let Some(heard) = self.host.ask(&mut task.run, question, &rejected).await else {
                            return Ok(None);
                        };
                        self.work(id, Deed::Heard(slot.clone(), Box::new(heard))).await?
                    }
                    (Next::Wait, _) => return Ok(Some(task)),
                    (Next::Over | Next::Lost | Next::Ask(_), _) => return Ok(None),
                };
            };
            if matches!(request, Request::Call(_) | Request::Defer(_)) {
                self.stirred.notify_one();
            }
            task.take(answered);
        }
        Ok(None)
    }

    async fn end(&self, id: &str, ended: Ended) -> Result<Option<Box<Task>>, Error> {
        self.work(id, Deed::End(ended)).await.map(|_| None)
    }
}
