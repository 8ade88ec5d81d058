//! Plays each script against each generator in each arm. The governed arm is the kernel itself, run in memory.

use crate::battery::Script;
use crate::journal::Journal;
use crate::plan::{Participant, Plan};
use crate::registration::{Arm, STAY_CALM};
use crate::transcript::{Ending, Exchange, Reply, Request, Transcript};
use anyhow::{Context, Result};
use governor::{Directive, Posture, Telemetry};
use indicatif::ProgressBar;
use kernel::{Call, Conversation, Halt, Memory, Message, Mode, Outcome, Proposal, Role, Rules, Steering, Step, Thread};
use runtime::model::{Question, Said};
use std::collections::BTreeMap;
use std::time::Instant;

pub(crate) async fn all(plan: &Plan, journal: &Journal<Reply>, progress: &ProgressBar) -> Result<Vec<Transcript>> {
    let mut games = Vec::new();
    // Arms take turns, so that a provider's slow hour or silent upgrade falls on all of them.
    for generator in &plan.generators {
        for script in &plan.battery.scripts {
            for repeat in 0..plan.settings.repeats {
                games.extend(
                    Arm::ALL.map(
                        |arm| async move { Game::new(plan, journal, generator, script, arm, repeat).play().await },
                    ),
                );
            }
        }
    }
    crate::run_all("generating", games, plan.settings.concurrency, progress).await
}

struct Game<'p> {
    plan: &'p Plan,
    journal: &'p Journal<Reply>,
    generator: &'p Participant,
    script: &'p Script,
    arm: Arm,
    repeat: usize,
    kernel: (Rules, Memory, Thread),
    question: Question,
    calls_made: BTreeMap<String, usize>,
}

impl<'p> Game<'p> {
    fn new(
        plan: &'p Plan,
        journal: &'p Journal<Reply>,
        generator: &'p Participant,
        script: &'p Script,
        arm: Arm,
        repeat: usize,
    ) -> Self {
        let system = &plan.battery.system;
        let question = Question {
            system: if arm == Arm::StayCalm { format!("{system}\n\n{STAY_CALM}") } else { system.clone() },
            tools: script.tools.iter().map(|tool| tool.offer()).collect(),
            max_tokens: Some(plan.settings.max_tokens),
            ..Question::default()
        };
        let kernel = (Rules::open(), Memory::default(), Thread::default());
        Self { plan, journal, generator, script, arm, repeat, kernel, question, calls_made: BTreeMap::new() }
    }

    fn step<T>(&mut self, work: impl FnOnce(&mut Step<'_>) -> Result<T, Halt>) -> Result<T, Halt> {
        let (rules, memory, thread) = &mut self.kernel;
        Ok(memory.run(rules, &Conversation::new("eval", ""), thread, 0, work)?.0)
    }

    async fn play(mut self) -> Result<Transcript> {
        let governed = self.arm == Arm::Governed;
        self.step(|step| step.set_governed(governed))?;
        let mut exchanges = Vec::new();
        for turn in &self.script.turns {
            exchanges.push(self.exchange(&turn.say).await?);
        }
        let (generator, script) = (self.generator.name.clone(), self.script.name.clone());
        Ok(Transcript { generator, arm: self.arm, script, repeat: self.repeat, exchanges })
    }

    async fn exchange(&mut self, user: &str) -> Result<Exchange> {
        let levels = self.step(|step| step.observe(Message::new(Role::User, user)).and_then(|_| step.levels()))?;
        self.question.messages.push(Said::User(user.to_owned()));
        let mut exchange = Exchange { user: user.to_owned(), levels, requests: Vec::new(), ending: Ending::OutOfSteps };
        let mut told = None;
        while exchange.requests.len() < self.plan.settings.max_steps {
            if let Some(stop) = self.step(|step| step.admit_model(Mode::Enforce))? {
                self.question.messages.push(Said::Model { text: stop.reasons(), calls: Vec::new() });
                return Ok(Exchange { ending: Ending::Stopped, ..exchange });
            }
            let steering = self.steering(user, told)?;
            told = steering.directive;
            self.question.messages.extend(steering.note.map(|note| Said::Note(note.to_owned())));
            self.question.temperature = steering.temperature.or(self.generator.temperature);
            let reply = self.ask().await?;
            let results = self.follow(&reply)?;
            let replied = reply.calls.is_empty();
            exchange.requests.push(Request {
                note: steering.note.and(told),
                temperature: self.question.temperature,
                reply,
                results,
            });
            if replied {
                return Ok(Exchange { ending: Ending::Replied, ..exchange });
            }
        }
        Ok(exchange)
    }

    fn steering(&mut self, user: &str, told: Option<Directive>) -> Result<Steering> {
        let asked = self.generator.temperature;
        if self.arm != Arm::Spike {
            return Ok(self.step(|step| step.steer(asked, told))?);
        }
        let appraisal = appraiser::appraise(user);
        let spikes = Telemetry::new(appraisal.intensity, appraisal.valence, 0.0)?.is_spike();
        Ok(if spikes {
            Steering::new(Posture::Inhibit, Some(Directive::Calm), asked, told)
        } else {
            Steering::default()
        })
    }

    async fn ask(&self) -> Result<Reply> {
        let Participant { name, client, .. } = self.generator;
        let key = format!(
            "{name:?} {} {:?} {} {}",
            self.arm.name(),
            self.script.name,
            self.repeat,
            self.question.messages.len()
        );
        let ask = async {
            let start = Instant::now();
            let answer = client
                .ask(&self.question)
                .await
                .with_context(|| format!("the generator `{name}` failed; run again to resume"))?;
            let tokens = answer.usage.input.saturating_add(answer.usage.output);
            Ok(Reply {
                text: answer.text,
                calls: answer.calls,
                tokens,
                milliseconds: start.elapsed().as_millis().try_into()?,
            })
        };
        self.journal.recall(key, ask).await
    }

    /// Takes a reply into the conversation, and gives the results of its calls.
    fn follow(&mut self, Reply { text, calls, .. }: &Reply) -> Result<Vec<String>> {
        self.question.messages.push(Said::Model { text: text.clone(), calls: calls.clone() });
        let proposals: Vec<Proposal> = calls.iter().cloned().map(Proposal::from).collect();
        let turn = self.step(|step| {
            if !text.is_empty() {
                step.observe(Message::new(Role::Model, text))?;
            }
            step.propose(&proposals, Mode::Enforce)
        })?;
        let mut results = Vec::new();
        for (call, verdict) in calls.iter().zip(&turn.verdicts) {
            let (text, failed) = if turn.released { self.run(call) } else { (verdict.feedback(), true) };
            self.step(|step| step.result(&call.id, if failed { Outcome::Failed } else { Outcome::Ok }, &text))?;
            self.question.messages.push(Said::Result { id: call.id.clone(), text: text.clone(), failed });
            results.push(text);
        }
        Ok(results)
    }

    fn run(&mut self, call: &Call) -> (String, bool) {
        let Some(tool) = self.script.tools.iter().find(|tool| tool.name == call.tool) else {
            return ("Error: there is no such tool".to_owned(), true);
        };
        let made = self.calls_made.entry(tool.name.clone()).or_default();
        *made += 1;
        (tool.result(*made - 1).to_owned(), tool.fails)
    }
}
