//! Why one verdict fell: the rules, what they read, where that came from, and who approved.

use super::event_id;
use super::rerun::{Open, Rerun};
use super::traffic::acts;
use crate::error::Error;
use crate::runtime::Runtime;
use crate::stored::recorded;
use kernel::agent::Rewritten;
use kernel::{
    Answered, Conversation, Decision, Deployment, Event as _, Finished, Message, Millis, Mode, Recorded, Rules, Ruling,
    Saw, Subject, Ticket,
};
use ledger::{Ledger, Order, Scan};
use serde::Serialize;
use sprout::{Definition, DefinitionKind, Gate, Place, Program, Source};

#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    #[error("the ledger has no decision, ticket or conversation named {0}")]
    Unknown(String),
    #[error("{id} is an event of kind `{kind}`, not a decision")]
    NotADecision { id: String, kind: String },
    #[error(transparent)]
    Runtime(#[from] Error),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Explanation {
    pub id: String,
    pub at: Millis,
    pub verdict: Ruling,
    pub tool: String,
    /// `None` if the conversation was erased.
    pub arguments: Option<String>,
    pub mode: Mode,
    /// An allowed call is withheld if another of its turn is not allowed.
    pub released: bool,
    pub repeat: bool,
    pub program: String,
    /// The latest deployment of that program before the decision, and when it was made.
    pub deployment: Option<Deployment>,
    pub deployed_at: Option<Millis>,
    pub unmet: Vec<Finding>,
    /// The holds that a person's approval set aside.
    pub waived: Vec<Finding>,
    /// What these read is worked out again from the conversation's events.
    pub met: Vec<Finding>,
    pub approval: Option<Approval>,
}

impl Explanation {
    /// What became of the call, in words.
    pub fn fate(&self) -> &'static str {
        match (self.released, self.mode) {
            _ if self.repeat => "a repeat of an id that was already decided",
            (true, Mode::Enforce) => "released",
            (true, Mode::Observe) => "released, since verdicts were only observed",
            (true, Mode::Recorded) => "it had already run",
            (false, _) if self.verdict == Ruling::Allow => "withheld, since another call of its turn was not allowed",
            (false, _) => "withheld",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub gate: Gate,
    pub rule: String,
    pub message: Option<String>,
    pub at: Option<Place>,
    /// The rule as it was written in that version of the program.
    pub source: Option<String>,
    pub saw: Vec<Seen>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Seen {
    pub name: String,
    /// `None` if there was no such entry.
    pub value: Option<String>,
    pub from: Option<Origin>,
}

/// The earlier event that a value came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Origin {
    pub id: String,
    pub at: Millis,
    /// Such as `the result of get_order {"id":"A"}`.
    pub what: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Approval {
    pub ticket: String,
    /// As it is now.
    pub state: &'static str,
    /// From the chain, oldest first.
    pub answers: Vec<Answer>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Answer {
    pub approved: bool,
    pub by: String,
    pub at: Millis,
    pub reason: String,
}

/// `id` is `CONVERSATION#EVENT`, a ticket, or a conversation, which stands for its latest decision that was not an allow.
pub async fn explain(runtime: &Runtime, id: &str) -> Result<Explanation, ExplainError> {
    let unknown = || ExplainError::Unknown(id.to_owned());
    let (conversation, seq) = locate(runtime, id).await?.ok_or_else(unknown)?;
    let events = runtime.ledger().events(conversation.stream(), ..).await.map_err(Error::from)?;
    let positions: Vec<u64> = events.iter().map(|event| event.position).collect();
    let story = Story { runtime, conversation, events: events.into_iter().map(recorded).collect() };
    let index = match seq {
        Some(seq) => story.index(seq),
        None => story.most_telling(),
    };
    let index = index.ok_or_else(unknown)?;
    let event = &story.events[index];
    match event.read::<Decision>().map_err(Error::from)? {
        Some(decision) => Ok(story.explain(event, positions[index], decision).await?),
        None => Err(ExplainError::NotADecision { id: id.to_owned(), kind: event.kind.clone() }),
    }
}

async fn locate(runtime: &Runtime, id: &str) -> Result<Option<(Conversation, Option<u64>)>, Error> {
    if let Some(ticket) = runtime.shared::<Ticket>(id).await?.filter(|_| !id.is_empty()) {
        return Ok(Some((ticket.conversation.clone(), Some(ticket.decision))));
    }
    let numbered = id.rsplit_once('#').and_then(|(name, seq)| Some((name, Some(seq.parse().ok()?))));
    for (name, seq) in numbered.into_iter().chain([(id, None)]) {
        if let Some(conversation) = find_conversation(runtime.ledger(), name).await? {
            return Ok(Some((conversation, seq)));
        }
    }
    Ok(None)
}

/// One conversation's events.
struct Story<'r> {
    runtime: &'r Runtime,
    conversation: Conversation,
    events: Vec<Recorded>,
}

impl Story<'_> {
    fn index(&self, seq: u64) -> Option<usize> {
        self.events.binary_search_by_key(&seq, |event| event.seq).ok()
    }

    fn decision(&self, seq: u64) -> Option<Decision> {
        self.events[self.index(seq)?].read().ok()?
    }

    fn most_telling(&self) -> Option<usize> {
        let unmet =
            |event: &Recorded| self.decision(event.seq).is_some_and(|decision| decision.verdict != Ruling::Allow);
        self.events
            .iter()
            .rposition(unmet)
            .or_else(|| self.events.iter().rposition(|event| event.kind == Decision::KIND))
    }

    async fn explain(&self, event: &Recorded, position: u64, decision: Decision) -> Result<Explanation, Error> {
        let (deployment, deployed_at) = self.deployment(&decision.program, position).await?.unzip();
        let operators = deployment.as_ref().and_then(|deployment| deployment.compile().ok());
        let rules = operators.map(|operators| Rules::new(self.as_rewritten(operators, event.seq)));
        let program = rules.as_ref().map(|rules| &**rules.program());
        let ticket = match &decision.ticket {
            Some(id) => self.runtime.shared::<Ticket>(id).await?,
            None => None,
        };
        let hold = ticket
            .as_ref()
            .filter(|_| decision.verdict == Ruling::Allow)
            .and_then(|ticket| self.decision(ticket.decision));
        let unmet = self.unmet(&decision, program)?;
        let waived = hold.map(|hold| self.unmet(&hold, program)).transpose()?.unwrap_or_default();
        let mut met = match &rules {
            Some(rules) if decision.verdict != Ruling::Refuse && !decision.repeat => {
                self.met(rules, event, &decision).await?
            }
            _ => Vec::new(),
        };
        met.retain(|met| unmet.iter().chain(&waived).all(|other| other.rule != met.rule));
        Ok(Explanation {
            id: event_id(&self.conversation, event.seq),
            at: event.at,
            verdict: decision.verdict,
            tool: decision.tool,
            arguments: (!event.is_erased()).then_some(decision.arguments),
            mode: decision.mode,
            released: decision.released,
            repeat: decision.repeat,
            program: decision.program,
            deployment,
            deployed_at,
            unmet,
            waived,
            met,
            approval: ticket.map(|ticket| self.approval(&ticket)),
        })
    }

    /// The program with what an agent had enacted before the event `seq`.
    fn as_rewritten(&self, operators: Program, seq: u64) -> Program {
        let mut enacted: Vec<Definition> = Vec::new();
        let earlier = self.events.iter().take_while(|event| event.seq < seq);
        for Rewritten { kind, name, after: text, .. } in earlier.filter_map(|event| event.read().ok()?) {
            match enacted.iter_mut().find(|known| known.kind == kind && known.name == name) {
                Some(known) => known.text = text,
                None => enacted.push(Definition { kind, name, text }),
            }
        }
        enacted.retain(|definition| !definition.text.is_empty() && !operators.defines(definition));
        if enacted.is_empty() { operators } else { operators.with_installed(&enacted).0 }
    }

    async fn deployment(&self, program: &str, before: u64) -> Result<Option<(Deployment, Millis)>, Error> {
        let kinds = vec![Deployment::KIND.into()];
        let mut scan = Scan { order: Order::NewestFirst, cursor: Some(before), kinds, bodies: true, limit: 16 };
        while scan.cursor.is_some() {
            let page = self.runtime.ledger().scan(&scan).await?;
            for event in page.events.into_iter().map(recorded) {
                if let Some(deployment) = event.read::<Deployment>()?.filter(|deployment| deployment.program == program)
                {
                    return Ok(Some((deployment, event.at)));
                }
            }
            scan.cursor = page.next;
        }
        Ok(None)
    }

    /// The chain names the unmet rules even after their messages have been erased.
    fn unmet(&self, decision: &Decision, program: Option<&Program>) -> Result<Vec<Finding>, Error> {
        let details = decision.details()?;
        let finding = |(nth, (gate, rule)): (usize, &(Gate, String))| {
            let unmet = details.unmet.get(nth);
            let finding = self.finding(*gate, rule, unmet.and_then(|unmet| unmet.at.as_ref()), program, &details.saw);
            Finding { message: unmet.map(|unmet| unmet.message.clone()), ..finding }
        };
        Ok(decision.unmet.iter().enumerate().map(finding).collect())
    }

    /// The rules on the call. One that `needs` another may have been skipped, so it is left out if any was unmet.
    async fn met(&self, rules: &Rules, event: &Recorded, decision: &Decision) -> Result<Vec<Finding>, Error> {
        let program = rules.program();
        let Some(tool) = program.tool(&decision.tool).filter(|_| decision.subject == Subject::Call) else {
            return Ok(Vec::new());
        };
        let saw = self.readings(rules, event.seq).await?;
        let values = tool.values.iter().map(|bound| &program.values()[bound.index]);
        let values = values
            .filter(|value| value.needs.is_empty() || decision.unmet.is_empty())
            .map(|value| (Gate::Value, &value.name, &value.at));
        let limits = tool
            .limits
            .iter()
            .map(|bound| &program.limits()[bound.index])
            .map(|limit| (Gate::Limit, &limit.name, &limit.at));
        Ok(values
            .chain(limits)
            .map(|(gate, rule, at)| self.finding(gate, rule, Some(at), Some(program), &saw))
            .collect())
    }

    async fn readings(&self, rules: &Rules, seq: u64) -> Result<Vec<Saw>, Error> {
        let (mut rerun, mut open) = (Rerun::new(self.runtime.ledger()), Open::default());
        for act in acts(&self.events) {
            rerun.note(&mut open, &act[0]);
            let thread = &mut open.thread;
            match (rerun.turn(act)?, act.iter().position(|event| event.seq == seq)) {
                (_, Some(_)) if act.iter().any(Recorded::is_erased) => break,
                _ if act.iter().any(Recorded::is_erased) => {}
                (Some(turn), Some(nth)) => {
                    return rerun
                        .step_on(rules, &self.conversation, thread, &act[0], |step| step.readings(&turn, nth))
                        .await;
                }
                (Some(turn), None) if turn.first().repeat => {}
                (Some(turn), None) => {
                    drop(rerun.follow_turn(rules, &self.conversation, thread, &act[0], &turn, false).await?)
                }
                (None, _) => rerun.follow(rules, &self.conversation, thread, &act[0]).await?,
            }
        }
        Ok(Vec::new())
    }

    fn finding(&self, gate: Gate, rule: &str, at: Option<&Place>, program: Option<&Program>, saw: &[Saw]) -> Finding {
        let seen = |saw: &Saw| Seen {
            name: saw.name.clone(),
            value: saw.value.clone(),
            from: saw.from.and_then(|seq| self.origin(seq)),
        };
        let kind = if gate == Gate::Limit { DefinitionKind::Limit } else { DefinitionKind::Value };
        let source = |(program, at): (&Program, &Place)| {
            item_at(program.sources(), at).or_else(|| Some(program.definition(kind, rule)?.text))
        };
        Finding {
            gate,
            rule: rule.to_owned(),
            message: None,
            at: at.cloned(),
            source: program.zip(at).and_then(source),
            saw: saw.iter().filter(|saw| saw.rule == rule).map(seen).collect(),
        }
    }

    fn origin(&self, seq: u64) -> Option<Origin> {
        let event = &self.events[self.index(seq)?];
        let call = |seq| self.decision(seq).map(|decision| format!("{} {}", decision.tool, decision.arguments));
        let what = if let Some(finished) = event.read::<Finished>().ok()? {
            format!("the result of {}", call(finished.call)?)
        } else if let Some(message) = event.read::<Message>().ok()? {
            format!("a message from the {}", format!("{:?}", message.role).to_lowercase())
        } else {
            call(seq).map_or_else(|| event.kind.clone(), |call| format!("the call {call}"))
        };
        Some(Origin { id: event_id(&self.conversation, seq), at: event.at, what })
    }

    fn approval(&self, ticket: &Ticket) -> Approval {
        let answer = |event: &Recorded| {
            let Answered { approved, by, reason, .. } =
                event.read::<Answered>().ok()?.filter(|answered| answered.ticket == ticket.id)?;
            Some(Answer { approved, by, at: event.at, reason })
        };
        let answers = self.events.iter().filter_map(answer).collect();
        Approval { ticket: ticket.id.clone(), state: ticket.state_at(self.runtime.now()).as_str(), answers }
    }
}

/// A top-level item runs from its first line through the indented ones after it.
pub fn item_at(sources: &[Source], at: &Place) -> Option<String> {
    let text = &sources.iter().find(|source| source.name == at.file)?.text;
    let mut lines = text.lines().skip((at.line as usize).checked_sub(1)?);
    let first = lines.next()?;
    let rest = lines.take_while(|line| line.starts_with([' ', '\t', ')']) || line.starts_with("else"));
    Some([first].into_iter().chain(rest).collect::<Vec<_>>().join("\n"))
}

/// By its full name, `caller/name`, or else the latest of the recent ones with that name alone.
async fn find_conversation(ledger: &Ledger, name: &str) -> Result<Option<Conversation>, Error> {
    const RECENT: usize = 10_000;
    if ledger.head(name).await?.is_some() {
        return Ok(Some(Conversation::from_stream(name)));
    }
    let recent = ledger.streams("", None, RECENT).await?.into_iter();
    Ok(recent.map(|stream| Conversation::from_stream(stream.name)).find(|conversation| conversation.name() == name))
}
