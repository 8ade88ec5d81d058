//! The record of one verdict.

use crate::event::{Event, Recorded};
use crate::gates::Findings;
use crate::input::{Call, Millis};
use crate::rows::{Halt, Key};
use crate::schema::Proposal;
use crate::step::Step;
use crate::verdict::{Ruling, Saw, Verdict};
use serde::{Deserialize, Serialize};
use sprout::{Gate, Unmet};
use std::borrow::Cow;

const LONGEST_PLAIN_NAME: usize = 128;

/// What is judged. A reply stands as a call to `reply` with its text for arguments, and a model request as a call to
/// `model`, so that holds, tickets and records work alike for all three.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    #[default]
    Call,
    Reply,
    Model,
}

/// What a verdict does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Only a turn whose every call is allowed leaves.
    #[default]
    Enforce,
    /// Verdicts are recorded and the calls leave anyway. Only a stop binds.
    Observe,
    /// The calls have already run, so handlers run and limits are charged whatever the verdict.
    Recorded,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub program: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Subject,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// Its place among the `of` calls of its turn, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nth: usize,
    pub of: usize,
    /// `?` if the model wrote something other than a plain name. [`Details`] has it whole.
    pub tool: String,
    pub verdict: Ruling,
    pub released: bool,
    /// Its id names one execution.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_id: bool,
    /// An id that was already settled was sent again. No gate but stop ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<(Gate, String)>,
    /// The ticket that holds it or, if it was allowed, the one that it used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// For a hold, how long a new ticket would last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket_lifetime: Option<Millis>,
    /// From stage 2, the chance that a call which was let out was given of working.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
    /// Shared rows that the commit validated, with their versions: the deployment, and those that no earlier decision
    /// of the commit lists.
    pub reads: Vec<(Key, u64)>,
    #[serde(skip)]
    pub arguments: String,
    #[serde(skip)]
    details: String,
    /// See [`Offer::from_text`](crate::Offer::from_text).
    #[serde(skip)]
    pub offer: String,
}

/// The part of a decision that may hold user or model text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub id: String,
    pub tool: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<Unmet>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub saw: Vec<Saw>,
}

impl Event for Decision {
    const KIND: &'static str = "decision";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.arguments, &mut self.details, &mut self.offer]
    }
}

impl Decision {
    /// Empty if the conversation was erased.
    pub fn details(&self) -> Result<Details, Halt> {
        if self.details.is_empty() {
            return Ok(Details::default());
        }
        serde_json::from_str(&self.details).map_err(|cause| Halt::corrupt(Self::KIND, cause))
    }

    pub fn call(&self) -> Result<Call, Halt> {
        let Details { id, tool, .. } = self.details()?;
        Ok(Call { id, tool, arguments: self.arguments.clone() })
    }

    /// Whether `event` is a decision in the same turn as the event before it.
    pub fn continues_turn(event: &Recorded) -> bool {
        #[derive(Deserialize)]
        struct Place {
            #[serde(default)]
            nth: usize,
        }
        event.kind == Self::KIND && serde_json::from_str(&event.data).is_ok_and(|Place { nth }| nth > 0)
    }
}

/// A model can write anything for a tool's name, and only a name belongs in the chain.
pub(crate) fn plain_name(name: &str) -> Cow<'_, str> {
    let plain = name.len() <= LONGEST_PLAIN_NAME && name.chars().all(|c| c.is_alphanumeric() || "_-.:/".contains(c));
    Cow::Borrowed(if plain { name } else { "?" })
}

/// What the decisions of one turn have in common.
#[derive(Clone, Copy)]
pub(crate) struct Settled {
    pub(crate) subject: Subject,
    pub(crate) mode: Mode,
    pub(crate) of: usize,
    pub(crate) released: bool,
    pub(crate) by_id: bool,
    pub(crate) repeat: bool,
}

impl Step<'_> {
    pub(crate) fn record_decision(
        &mut self,
        turn: Settled,
        nth: usize,
        proposal: &Proposal,
        found: Findings,
    ) -> Result<Verdict, Halt> {
        let Settled { subject, mode, of, released, by_id, repeat } = turn;
        let Proposal { call, offer } = proposal;
        let details = Details { id: call.id.clone(), tool: call.tool.clone(), unmet: found.unmet, saw: found.saw };
        if !repeat && (subject == Subject::Call || found.ruling != Ruling::Allow) {
            self.tally(if mode == Mode::Enforce { "verdict" } else { "observed" }, found.ruling.as_str(), 1);
            details.unmet.iter().for_each(|unmet| self.tally("rule", unmet.rule.as_str(), 1));
        }
        let reads = if self.is_kept { self.rows.list_reads() } else { Vec::new() };
        let event = self.record_with(|step| {
            Ok(Decision {
                program: step.rules.operators().hash().to_owned(),
                subject,
                mode,
                nth,
                of,
                tool: plain_name(&call.tool).into_owned(),
                verdict: found.ruling,
                released,
                by_id,
                repeat,
                unmet: details.unmet.iter().map(|unmet| (unmet.gate, unmet.rule.clone())).collect(),
                ticket: found.ticket.clone(),
                ticket_lifetime: (found.ruling == Ruling::Hold).then_some(step.rules.ticket_lifetime),
                chance: found.chance.filter(|_| released),
                reads,
                arguments: call.arguments.clone(),
                details: serde_json::to_string(&details).map_err(|cause| Halt::corrupt(Decision::KIND, cause))?,
                offer: offer.as_text().to_owned(),
            })
        })?;
        let ticket = found.ticket.filter(|_| found.ruling == Ruling::Hold);
        Ok(Verdict { ruling: found.ruling, tool: details.tool, unmet: details.unmet, ticket, repeat, event })
    }
}
