//! A prediction is recorded, then tried, and becomes a finding only on the strength of tool results.

use crate::dispatch::Notice;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Occasion, Source};
use crate::window::{Tally, Window};
use serde::{Deserialize, Serialize};

const LEAST_CONFIDENCE: f64 = 0.6;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inquiry {
    pub job: String,
    /// The verb that each experiment runs.
    pub code: String,
    /// The tools that its last experiment called, in order. Its code may name others.
    pub tools: Vec<String>,
    /// Whether the job's check is predicted to pass afterwards.
    pub expects: bool,
    pub predicted: Option<Source>,
    /// The calls of its experiments that a tool answered.
    pub receipts: Vec<Source>,
    pub confirmed: Tally,
    pub is_finding: bool,
    /// Its tools have changed since, or what they do has.
    pub retracted: bool,
}

impl Inquiry {
    /// From a template, so that none of a model's words come back as fact.
    pub fn claim(&self) -> String {
        let calls = if self.tools.is_empty() { "nothing".to_owned() } else { self.tools.join(", then ") };
        let does = if self.expects { "does" } else { "does not do" };
        format!(
            "Calling {calls} {does} the job {}, by {} of {} experiments.",
            self.job, self.confirmed.good, self.confirmed.of
        )
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Research {
    open: Option<Inquiry>,
    pub(crate) closed: Window<Inquiry, 50>,
}

impl Research {
    pub(crate) fn predict(&mut self, at: &Occasion, inquiry: &Inquiry) {
        self.open = Some(Inquiry { predicted: Some(at.source.clone()), receipts: Vec::new(), ..inquiry.clone() });
    }

    /// Each experiment has a conversation of its own.
    pub(crate) fn receive(&mut self, receipt: &Source, tool: &str) {
        let Some(open) = &mut self.open else { return };
        if open.receipts.as_slice().last().is_none_or(|last| last.conversation != receipt.conversation) {
            open.tools.clear();
        }
        open.tools.push(tool.to_owned());
        open.receipts.push(receipt.clone());
    }

    pub(crate) fn give_up(&mut self) {
        self.open = None;
    }

    pub(crate) fn retract(&mut self, relies: impl Fn(&[String]) -> bool) {
        self.closed.edit_each(|inquiry| inquiry.retracted |= relies(&inquiry.tools));
    }

    /// The last word on each sequence of calls, newest first.
    pub(crate) fn latest<'r>(&'r self, job: &'r str) -> impl Iterator<Item = &'r Inquiry> {
        let mut seen = std::collections::BTreeSet::new();
        let inquiries = self.closed.iter().rev().filter(move |it| it.job == job && seen.insert(&it.tools));
        inquiries.filter(|inquiry| !inquiry.retracted)
    }
}

impl Mind {
    pub(crate) fn findings<'m>(&'m self, job: &'m str) -> impl Iterator<Item = String> {
        let is_shown = self.config.stage >= Mechanism::Research.stage();
        self.research.latest(job).filter(move |inquiry| is_shown && inquiry.is_finding).map(Inquiry::claim)
    }

    /// Whether the latest inquiry is a finding about a job that has no skill, in use or proposed.
    pub(crate) fn has_found_a_way(&self, job: &str) -> bool {
        let proposed = self.changes.open().filter_map(|change| self.library.get(change.patch.skill()?));
        let is_covered = self.library.ready_for(job).chain(proposed).any(|skill| skill.job == job);
        !is_covered && self.research.closed.back().is_some_and(|inquiry| inquiry.is_finding)
    }

    pub(crate) fn conclude(&mut self, confirmed: Tally) {
        let Some(inquiry) = self.research.open.take() else { return };
        let grounded = !inquiry.receipts.is_empty() && confirmed.smoothed() > LEAST_CONFIDENCE;
        let inquiry = Inquiry { confirmed, is_finding: grounded || !self.config.on(Mechanism::Research), ..inquiry };
        self.notices.push(Notice::Concluded { claim: inquiry.claim(), kept: inquiry.is_finding });
        self.research.closed.push(inquiry);
    }
}
