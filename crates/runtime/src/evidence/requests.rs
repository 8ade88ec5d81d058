//! Puts a model request together again from its conversation's events.

use super::traffic::{Selection, acts};
use crate::error::Error;
use crate::model::{Answer, Question, Said, ToolOffer};
use crate::stored::recorded;
use kernel::{
    Call, Conversation, Decision, Event as _, Finished, Forked, Halt, Message, Outcome, Recorded, Role, Subject, Usage,
    Verdict,
};
use ledger::{Ledger, Order, Scan};
use serde_json::Value;

/// The gateway's events for a request's list of tools, and for what it told the model behind the client's back.
pub(crate) const TOOLS: &str = "tools";
const NOTE: &str = "note";

/// A question that was put to a model, and its answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub conversation: Conversation,
    /// The `usage` event of the answer.
    pub seq: u64,
    pub question: Question,
    /// The request offered tools other than functions, which are not offered again.
    pub lost_tools: bool,
    pub answer: Answer,
}

/// The latest requests that still have their text, newest first.
pub async fn requests(ledger: &Ledger, selection: &Selection, limit: usize) -> Result<Vec<Request>, Error> {
    let mut scan = Scan { order: Order::NewestFirst, kinds: vec![Usage::KIND.into()], ..Scan::default() };
    let mut found = Vec::new();
    loop {
        let page = ledger.scan(&scan).await?;
        for usage in page.events {
            let (conversation, end) =
                (Conversation::from_stream(usage.stream.clone()), usage.seq + (usage.commit - usage.position));
            let usage = recorded(usage);
            if found.len() == limit || !selection.reports(&usage) {
                return Ok(found);
            }
            if selection.covers(&conversation) {
                let events: Vec<_> =
                    ledger.events(conversation.stream(), ..=end).await?.into_iter().map(recorded).collect();
                found.extend(rebuild(conversation, &events, &usage)?);
            }
        }
        if page.next.is_none() {
            return Ok(found);
        }
        scan.cursor = page.next;
    }
}

/// `None` unless the ledger has all that the model was given.
fn rebuild(conversation: Conversation, events: &[Recorded], usage: &Recorded) -> Result<Option<Request>, Halt> {
    let (before, after) = events.split_at(events.partition_point(|event| event.seq < usage.seq));
    if events.first().is_none_or(|first| first.seq > 1) || events.iter().any(Recorded::is_erased) {
        return Ok(None);
    }
    let (mut history, mut reply) = (History::default(), History::default());
    acts(before).try_for_each(|act| history.take(act))?;
    acts(after).skip(1).take_while(|act| act[0].kind != Usage::KIND).try_for_each(|act| reply.take(act))?;
    let mut answer = Answer { usage: usage.read()?.unwrap_or_default(), ..Answer::default() };
    if let Some(Said::Model { text, calls }) = reply.question().messages.into_iter().next() {
        (answer.text, answer.calls) = (text, calls);
    }
    let offered: Vec<Value> = serde_json::from_slice(history.tools).unwrap_or_default();
    let question = Question { tools: offered.iter().filter_map(function).collect(), ..history.question() };
    let asks = question.messages.last().is_some_and(|last| !matches!(last, Said::Model { .. }));
    let lost_tools = question.tools.len() < offered.len();
    Ok(asks.then_some(Request { conversation, seq: usage.seq, question, lost_tools, answer }))
}

/// A function in any of the three APIs. A tool that the provider runs is none, so a new answer cannot set it off.
fn function(tool: &Value) -> Option<ToolOffer> {
    let inner = tool.get("function").unwrap_or(tool);
    let schema = inner.get("parameters").or(inner.get("input_schema")).filter(|schema| schema.is_object());
    (tool["type"] == "function" || (schema.is_some() && (tool["type"].is_null() || tool["type"] == "custom")))
        .then_some(())?;
    Some(ToolOffer {
        name: inner["name"].as_str()?.to_owned(),
        description: inner["description"].as_str().unwrap_or_default().to_owned(),
        schema: schema.cloned().unwrap_or_else(|| serde_json::json!({"type": "object", "properties": {}})),
    })
}

enum Part {
    Instructions(String),
    User(String),
    Model { text: String, calls: Vec<Made> },
}

struct Made {
    decision: u64,
    call: Call,
    result: String,
    failed: bool,
}

#[derive(Default)]
struct History<'e> {
    /// Those of every branch, each with its first event.
    parts: Vec<(u64, Part)>,
    /// The latest fork and its event.
    fork: Option<(Forked, u64)>,
    tools: &'e [u8],
    /// Whether the last part is the model's latest answer, which more of that answer joins.
    answering: bool,
}

impl<'e> History<'e> {
    fn take(&mut self, act: &'e [Recorded]) -> Result<(), Halt> {
        let event = &act[0];
        let body = event.bodies.first().and_then(Option::as_deref).unwrap_or_default();
        if let Some(Message { role, text, reminder: false, .. }) = event.read()? {
            self.say(event.seq, role, text);
        } else if let Some(Finished { call, outcome, text, .. }) = event.read()? {
            let calls = self
                .parts
                .iter_mut()
                .rev()
                .filter_map(|(_, part)| if let Part::Model { calls, .. } = part { Some(calls) } else { None });
            if let Some(made) = calls.flatten().find(|made| made.decision == call) {
                (made.result, made.failed) = (text, outcome == Outcome::Failed);
            }
            self.answering = false;
        } else if let Some(forked) = event.read()? {
            (self.fork, self.answering) = (Some((forked, event.seq)), false);
        } else {
            match event.kind.as_str() {
                TOOLS => self.tools = body,
                NOTE => self.say(event.seq, Role::User, String::from_utf8_lossy(body).into_owned()),
                Usage::KIND => self.answering = false,
                Decision::KIND => self.turn(act)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn say(&mut self, seq: u64, role: Role, text: String) {
        self.answering = role == Role::Model;
        self.parts.push((
            seq,
            match role {
                Role::Operator => Part::Instructions(text),
                Role::User => Part::User(text),
                Role::Model => Part::Model { text, calls: Vec::new() },
            },
        ));
    }

    /// A held turn is judged again once it is answered, and the later verdicts replace the earlier.
    fn turn(&mut self, act: &[Recorded]) -> Result<(), Halt> {
        let mut made = Vec::new();
        for event in act {
            match event.read::<Decision>()? {
                Some(decision) if decision.subject == Subject::Call => made.push(Made::by(&decision, event.seq)?),
                Some(reply) if reply.subject == Subject::Reply && !reply.released => {
                    self.say(event.seq, Role::Model, reply.arguments)
                }
                _ => {}
            }
        }
        match self.parts.last_mut() {
            _ if made.is_empty() => return Ok(()),
            Some((_, Part::Model { calls, .. })) if self.answering => *calls = made,
            _ => self.parts.push((act[0].seq, Part::Model { text: String::new(), calls: made })),
        }
        self.answering = true;
        Ok(())
    }

    fn question(&self) -> Question {
        let mut question = Question::default();
        let on_branch = |seq| self.fork.as_ref().is_none_or(|(forked, at)| seq > *at || forked.from.includes(seq));
        let mut adds_to_instructions = false;
        for (_, part) in self.parts.iter().filter(|(seq, _)| on_branch(*seq)) {
            match part {
                Part::Instructions(text) if adds_to_instructions => question.system += &format!("\n\n{text}"),
                Part::Instructions(text) => question.system.clone_from(text),
                Part::User(text) => question.messages.push(Said::User(text.clone())),
                Part::Model { text, calls } => {
                    question.messages.push(Said::Model {
                        text: text.clone(),
                        calls: calls.iter().map(|made| made.call.clone()).collect(),
                    });
                    let result = |made: &Made| Said::Result {
                        id: made.call.id.clone(),
                        text: made.result.clone(),
                        failed: made.failed,
                    };
                    question.messages.extend(calls.iter().map(result));
                }
            }
            adds_to_instructions = matches!(part, Part::Instructions(_));
        }
        question
    }
}

impl Made {
    fn by(decision: &Decision, event: u64) -> Result<Self, Halt> {
        let (call, unmet) = (decision.call()?, decision.details()?.unmet);
        let verdict = Verdict {
            ruling: decision.verdict,
            tool: call.tool.clone(),
            unmet,
            ticket: decision.ticket.clone(),
            repeat: false,
            event,
        };
        let result = if decision.released { "No result was recorded.".to_owned() } else { verdict.feedback() };
        Ok(Self { decision: event, call, result, failed: !decision.released })
    }
}
