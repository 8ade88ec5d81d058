//! What the agent can do, by measured outcomes alone. Nothing here takes text that anyone said.

use crate::window::{Tally, Window};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SelfModel(BTreeMap<String, Window<bool, 50>>);

impl SelfModel {
    pub(crate) fn measure(&mut self, domain: &str, worked: bool) {
        self.0.entry(domain.to_owned()).or_default().push(worked);
    }

    pub(crate) fn abilities(&self) -> impl Iterator<Item = (&str, Tally)> {
        self.0.iter().map(|(domain, outcomes)| (domain.as_str(), outcomes.tally()))
    }

    pub(crate) fn account(&self) -> impl Iterator<Item = String> {
        self.abilities()
            .map(|(domain, Tally { good, of })| format!("In {domain}, {good} of the last {of} calls worked."))
    }
}
