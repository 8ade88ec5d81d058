//! A prediction is recorded, then tried, and becomes a finding only on the strength of tool results.

use crate::dispatch::Notice;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Occasion, Source};
use crate::window::{Tally, Window};
use serde::{Deserialize, Serialize};

const LEAST_CONFIDENCE: f64 = 0.6;
const MOST_RECEIPTS: usize = 50;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inquiry {
    pub job: String,
    /// The verb that each experiment runs.
    pub code: String,
    pub tools: Vec<String>,
    /// Whether the job's check is predicted to pass afterwards.
    pub expects: bool,
    pub predicted: Option<Source>,
    /// The calls of its experiments that a tool answered.
    pub receipts: Vec<Source>,
    pub confirmed: Tally,
    pub is_finding: bool,
}

impl Inquiry {
    /// From a template, so that none of a model's words come back as fact.
    pub fn claim(&self) -> String {
        let (calls, does) = (self.tools.join(", then "), if self.expects { "does" } else { "does not do" });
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

    pub(crate) fn receive(&mut self, receipt: &Source) {
        if let Some(open) = self.open.as_mut().filter(|open| open.receipts.len() < MOST_RECEIPTS) {
            open.receipts.push(receipt.clone());
        }
    }

    /// The latest finding on each sequence of calls, newest first.
    pub(crate) fn findings<'r>(&'r self, job: &'r str) -> impl Iterator<Item = String> {
        let mut seen = std::collections::BTreeSet::new();
        let findings = self
            .closed
            .iter()
            .rev()
            .filter(move |inquiry| inquiry.is_finding && inquiry.job == job && seen.insert(&inquiry.tools));
        findings.map(Inquiry::claim)
    }
}

impl Mind {
    pub(crate) fn conclude(&mut self, confirmed: Tally) {
        let Some(inquiry) = self.research.open.take() else { return };
        let grounded = !inquiry.receipts.is_empty() && confirmed.smoothed() > LEAST_CONFIDENCE;
        let inquiry = Inquiry { confirmed, is_finding: grounded || !self.config.on(Mechanism::Research), ..inquiry };
        self.notices.push(Notice::Concluded { claim: inquiry.claim(), kept: inquiry.is_finding });
        self.research.closed.push(inquiry);
    }
}
