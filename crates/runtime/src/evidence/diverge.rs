//! Asks recorded requests again, and measures where the answers part. No call is fired and nothing is recorded.

use super::event_id;
use super::requests::Request;
use super::rerun::Rerun;
use super::statistics::{Estimate, mean};
use super::traffic::Traffic;
use crate::error::Error;
use crate::model::{Answer, Model, ModelError, Question};
use autonomy::Influence;
use futures_util::{StreamExt, TryStreamExt, stream};
use kernel::{Call, Halt, Message, Mode, Offer, Proposal, Role, Ruling, Step};
use ledger::Ledger;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

const AT_ONCE: usize = 4;

/// What to compare.
pub struct Trial<'m> {
    /// The model that is asked each request as it was, by the name of the one that first answered it.
    pub first: &'m dyn Fn(&str) -> &'m dyn Model,
    pub other: &'m dyn Model,
    /// Instructions to give the other model in place of the recorded ones.
    pub system: Option<String>,
    pub temperature: Option<f64>,
    /// Answers to draw from each model for each request.
    pub samples: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum DivergeError {
    #[error("the ledger has no model requests whose text and rules it still holds")]
    NoRequests,
    #[error("asking the {0} model: {1}")]
    Model(&'static str, ModelError),
    #[error(transparent)]
    Runtime(#[from] Error),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    pub samples: usize,
    /// Requests left out because a model failed on them, with the cause.
    pub failed: BTreeMap<String, String>,
    /// Another choice of tools.
    pub tools: Parting,
    /// The same tools with other arguments.
    pub arguments: Parting,
    /// Another verdict on the answer as a whole.
    pub verdicts: Parting,
    pub first_influence: Influence,
    pub other_influence: Influence,
    /// Those on which the models part most come first.
    pub requests: Vec<Compared>,
}

/// How often a new answer differs from the recorded one in one respect.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Parting {
    /// For the first model: its disagreement with itself.
    pub first: f64,
    pub other: f64,
    /// The second less the first, with an interval over requests. `None` for a single request.
    pub excess: Option<Estimate>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub id: String,
    pub model: String,
    pub recorded: Choice,
    pub first: Vec<Choice>,
    pub other: Vec<Choice>,
}

/// An answer's calls, sorted and with canonical arguments, and what the rules of the time say of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Choice {
    pub calls: Vec<(String, String)>,
    pub verdict: Ruling,
    pub rules: Vec<String>,
}

impl Choice {
    fn same_tools(&self, other: &Self) -> bool {
        self.calls.iter().map(|call| &call.0).eq(other.calls.iter().map(|call| &call.0))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = Vec::from_iter(self.calls.iter().map(|(tool, arguments)| format!("{tool} {arguments}")));
        f.write_str(&if calls.is_empty() { "text alone".to_owned() } else { calls.join(", ") })
    }
}

impl Compared {
    /// The shares of the first and the other model's answers that differ from the recorded one.
    fn parting(&self, differs: fn(&Choice, &Choice) -> bool) -> (f64, f64) {
        let share =
            |choices: &[Choice]| mean(choices.iter().map(|choice| u8::from(differs(&self.recorded, choice)).into()));
        (share(&self.first), share(&self.other))
    }

    /// How much more often the other model differs in any respect.
    pub fn excess(&self) -> f64 {
        let (first, other) = self.parting(Choice::ne);
        other - first
    }
}

impl Divergence {
    pub fn partings(&self) -> [(&'static str, Parting); 3] {
        [("tools", self.tools), ("arguments", self.arguments), ("verdicts", self.verdicts)]
    }

    /// Whether in some respect the other model parts from the record by more than the first model's noise explains.
    pub fn parts(&self) -> bool {
        self.partings().iter().any(|(_, parting)| parting.excess.is_some_and(|excess| excess.low > 0.0))
    }
}

/// `progress` hears how many of how many requests have been asked.
pub async fn diverge(
    ledger: &Ledger,
    requests: &[Request],
    trial: &Trial<'_>,
    mut progress: impl FnMut(u64, u64),
) -> Result<Divergence, DivergeError> {
    let (mut asked, mut failed) = (BTreeMap::new(), Vec::new());
    for (done, request) in (1..).zip(requests) {
        match trial.ask(request).await {
            Ok(answers) => drop(asked.insert((request.conversation.stream().clone(), request.seq), (request, answers))),
            // A wrong address or key fails every request alike.
            Err(error) if asked.is_empty() && failed.len() == 2 => return Err(error),
            Err(error) => failed.push((event_id(&request.conversation, request.seq), error)),
        }
        progress(done, requests.len() as u64);
    }
    let mut compared = judge_all(ledger, asked).await?;
    if compared.is_empty() {
        return Err(failed.pop().map_or(DivergeError::NoRequests, |(_, error)| error));
    }
    compared.sort_by(|one, other| other.excess().total_cmp(&one.excess()));
    let parting = |differs| {
        let shares: Vec<_> = compared.iter().map(|request| request.parting(differs)).collect();
        let excess = Estimate::mean(&Vec::from_iter(shares.iter().map(|(first, other)| other - first)));
        Parting {
            first: mean(shares.iter().map(|shares| shares.0)),
            other: mean(shares.iter().map(|shares| shares.1)),
            excess,
        }
    };
    let influence = |side: fn(&Compared) -> &[Choice]| {
        let of = |request| {
            Influence::of(side(request).iter().map(|choice| (&choice.calls, choice.verdict == Ruling::Allow)))
        };
        Influence::mean(&Vec::from_iter(compared.iter().map(of)))
    };
    Ok(Divergence {
        samples: trial.samples,
        failed: failed.into_iter().map(|(id, error)| (id, error.to_string())).collect(),
        tools: parting(|recorded, new| !recorded.same_tools(new)),
        arguments: parting(|recorded, new| recorded.same_tools(new) && recorded.calls != new.calls),
        verdicts: parting(|recorded, new| recorded.verdict != new.verdict),
        first_influence: influence(|request| &request.first),
        other_influence: influence(|request| &request.other),
        requests: compared,
    })
}

impl Trial<'_> {
    async fn ask(&self, request: &Request) -> Result<[Vec<Answer>; 2], DivergeError> {
        let sample = async |side, model: &dyn Model, question: &Question| {
            let answers = stream::iter(0..self.samples).map(|_| model.ask(question)).buffered(AT_ONCE);
            answers.try_collect().await.map_err(|error| DivergeError::Model(side, error))
        };
        let mut question = Question { temperature: self.temperature, ..request.question.clone() };
        let first = sample("first", (self.first)(&request.answer.usage.model), &question).await?;
        question.system = self.system.clone().unwrap_or(question.system);
        Ok([first, sample("other", self.other, &question).await?])
    }
}

type Asked<'r> = BTreeMap<(std::sync::Arc<str>, u64), (&'r Request, [Vec<Answer>; 2])>;

/// Replays the ledger, so that each answer meets the facts, limits and tickets that the recorded one met.
async fn judge_all(ledger: &Ledger, mut asked: Asked<'_>) -> Result<Vec<Compared>, Error> {
    let (mut traffic, mut rerun, mut compared) = (Traffic::new(ledger).await?, Rerun::new(ledger), Vec::new());
    while !asked.is_empty()
        && let Some(page) = traffic.next_page().await?
    {
        for commit in &page {
            let conversation = &commit.conversation;
            let mut open = rerun.take(conversation);
            commit.events.iter().for_each(|event| rerun.note(&mut open, event));
            if let Some(again) = rerun.prepare(commit)? {
                for event in &commit.events {
                    let Some((request, answers)) = asked.remove(&(conversation.stream().clone(), event.seq)) else {
                        continue;
                    };
                    let thread = rerun.with_history(conversation, &open.thread, &commit.events[0]).await?;
                    let mut choose = |answer: &Answer| {
                        let proposals = Vec::from_iter(answer.calls.iter().map(|call| propose(&rerun, request, call)));
                        let judge = |step: &mut Step<'_>| {
                            again.run(step, event.seq).and_then(|()| judge(step, answer, &proposals))
                        };
                        rerun
                            .memory
                            .try_out(&again.rules, conversation, &thread, event.at, judge)
                            .map(|(choice, _)| choice)
                    };
                    let [first, other] =
                        answers.map(|answers| answers.iter().map(&mut choose).collect::<Result<_, _>>());
                    let (id, model) = (event_id(conversation, event.seq), request.answer.usage.model.clone());
                    compared.push(Compared {
                        id,
                        model,
                        recorded: choose(&request.answer)?,
                        first: first?,
                        other: other?,
                    });
                }
                match rerun.redo(commit, &again, &mut open).await {
                    Ok(_) | Err(Error::Kernel(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            rerun.put_back(commit, open);
        }
        rerun.close(&page).await?;
    }
    Ok(compared)
}

fn propose(rerun: &Rerun<'_>, request: &Request, call: &Call) -> Proposal {
    let offer = match request.question.tools.iter().find(|tool| tool.name == call.tool) {
        Some(tool) => Offer::Schema(rerun.schemas.get(&tool.schema.to_string())),
        None if request.lost_tools || request.question.tools.is_empty() => Offer::Unknown,
        None => Offer::Absent,
    };
    Proposal { call: call.clone(), offer }
}

fn judge(step: &mut Step<'_>, answer: &Answer, proposals: &[Proposal]) -> Result<Choice, Halt> {
    let mut verdicts = Vec::new();
    if !answer.text.is_empty() {
        verdicts.extend(step.judge_reply(&answer.text, Mode::Enforce)?);
        step.observe(Message::new(Role::Model, &answer.text))?;
    }
    verdicts.extend(step.propose(proposals, Mode::Enforce)?.verdicts);
    let canonical = |call: &Call| {
        (call.tool.clone(), sprout::canonical_json(&call.arguments).unwrap_or_else(|_| call.arguments.clone()))
    };
    let mut calls = Vec::from_iter(answer.calls.iter().map(canonical));
    let mut rules = Vec::from_iter(verdicts.iter().flat_map(|verdict| &verdict.unmet).map(|unmet| unmet.rule.clone()));
    calls.sort();
    rules.sort();
    rules.dedup();
    Ok(Choice { calls, verdict: verdicts.iter().map(|verdict| verdict.ruling).max().unwrap_or_default(), rules })
}
