//! Verdicts as an operator sees them: with the arguments, and with what the rules read.

use super::{Operator, Result, page_size, schema};
use crate::recorded;
use kernel::{Conversation, Decision, Details, Event, Halt, Millis, Mode, Recorded, Ruling, Saw, Subject};
use ledger::{Order, Scan};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use sprout::Unmet;
use utoipa::ToSchema;

/// One page looks through this many decisions, so that a filter that matches nothing still answers quickly.
const MOST_LOOKED_AT: usize = 4000;

/// One decision. Once its conversation is erased, only the tool, the verdict and the names of the rules remain.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Judged {
    #[schema(value_type = String)]
    pub conversation: Conversation,
    /// The number of its event in the conversation.
    pub event: u64,
    #[schema(value_type = i64)]
    pub at: Millis,
    /// The hash of the rules that judged it.
    pub program: String,
    /// `call`, `reply` (the model's text) or `model` (a request to the model).
    #[schema(value_type = String)]
    pub subject: Subject,
    /// `enforce`, `observe` (it left whatever the verdict) or `recorded` (it had already run).
    #[schema(value_type = String)]
    pub mode: Mode,
    pub tool: String,
    /// Exactly as proposed. A string if that was not JSON.
    #[schema(value_type = serde_json::Value)]
    pub arguments: Box<RawValue>,
    #[schema(value_type = schema::Ruling)]
    pub verdict: Ruling,
    pub released: bool,
    pub repeat: bool,
    #[schema(value_type = Vec<schema::Unmet>)]
    pub unmet: Vec<Unmet>,
    #[schema(value_type = Vec<schema::Saw>)]
    pub saw: Vec<Saw>,
    /// The ticket that holds it or, if it was allowed, the one that it spent.
    pub ticket: Option<String>,
    pub erased: bool,
}

impl Judged {
    /// `None` for an event of another kind.
    pub fn read(conversation: &Conversation, event: &Recorded) -> std::result::Result<Option<Self>, Halt> {
        let Some(decision) = event.read::<Decision>()? else { return Ok(None) };
        let erased = event.is_erased();
        let details = if erased { remains(&decision) } else { decision.details()? };
        let json = (decision.subject == Subject::Call).then(|| serde_json::from_str(&decision.arguments).ok());
        let arguments = json.flatten().map_or_else(|| to_raw_value(&decision.arguments), Ok);
        Ok(Some(Self {
            conversation: conversation.clone(),
            event: event.seq,
            at: event.at,
            program: decision.program,
            subject: decision.subject,
            mode: decision.mode,
            tool: details.tool,
            arguments: arguments.map_err(|cause| Halt::corrupt(Decision::KIND, cause))?,
            verdict: decision.verdict,
            released: decision.released,
            repeat: decision.repeat,
            unmet: details.unmet,
            saw: details.saw,
            ticket: decision.ticket.filter(|_| decision.mode == Mode::Enforce),
            erased,
        }))
    }
}

fn remains(decision: &Decision) -> Details {
    let unmet = decision.unmet.iter().map(|(gate, rule)| Unmet::new(*gate, rule, "")).collect();
    Details { tool: decision.tool.clone(), unmet, ..Details::default() }
}

/// Each field that is given must match.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct DecisionFilter {
    pub verdict: Option<Ruling>,
    pub rule: Option<String>,
    pub tool: Option<String>,
}

impl DecisionFilter {
    fn admits(&self, decision: &Decision) -> bool {
        is_notable(decision)
            && self.verdict.is_none_or(|verdict| verdict == decision.verdict)
            && self.tool.as_ref().is_none_or(|tool| *tool == decision.tool)
            && self.rule.as_ref().is_none_or(|rule| decision.unmet.iter().any(|(_, unmet)| unmet == rule))
    }
}

/// Whether it counts as a verdict: repeats, and model requests and replies that passed, do not.
pub(super) fn is_notable(decision: &Decision) -> bool {
    !decision.repeat && (decision.subject == Subject::Call || decision.verdict != Ruling::Allow)
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Decisions {
    pub decisions: Vec<Judged>,
    /// The cursor for older ones. A short page is not the end; a null cursor is.
    pub next: Option<u64>,
}

impl Operator {
    /// Decisions of all conversations, newest first.
    pub async fn decisions(&self, filter: &DecisionFilter, cursor: Option<u64>, limit: usize) -> Result<Decisions> {
        let kinds = vec![Decision::KIND.to_owned()];
        let mut scan = Scan { order: Order::NewestFirst, cursor, kinds, limit: 500, ..Scan::default() };
        let mut decisions = Vec::new();
        for _ in 0..MOST_LOOKED_AT / scan.limit {
            let page = self.runtime.ledger().scan(&scan).await?;
            for event in page.events {
                let (conversation, position) = (Conversation::from_stream(event.stream.clone()), event.position);
                let event = recorded(event);
                if event.read()?.is_some_and(|decision| filter.admits(&decision)) {
                    decisions.push(self.decision(&conversation, event.seq).await?);
                }
                if decisions.len() == page_size(limit) {
                    return Ok(Decisions { decisions, next: Some(position) });
                }
            }
            scan.cursor = page.next;
            if page.next.is_none() {
                break;
            }
        }
        Ok(Decisions { decisions, next: scan.cursor })
    }

    pub(super) async fn decision(&self, conversation: &Conversation, seq: u64) -> Result<Judged> {
        let judged = Judged::read(conversation, &self.event(conversation, seq).await?)?;
        Ok(judged.ok_or_else(|| Halt::corrupt(Decision::KIND, "another kind of event is in its place"))?)
    }

    pub(super) async fn event(&self, conversation: &Conversation, seq: u64) -> Result<Recorded> {
        let event = self.runtime.ledger().events(conversation.stream(), seq..=seq).await?.pop();
        event.map(recorded).ok_or_else(|| super::OperatorError::unknown("event", format!("{conversation}#{seq}")))
    }
}
