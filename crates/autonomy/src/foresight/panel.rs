//! Five predicates vote on each change. The one for policy has a veto.

use crate::learning::Change;
use crate::mechanism::Mechanism;
use crate::mind::Mind;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Votes {
    pub(crate) explorer: bool,
    pub(crate) conservative: bool,
    pub(crate) policy: bool,
    pub(crate) long_range: bool,
    pub(crate) adversarial: bool,
}

impl Mind {
    pub(crate) fn panel_fault(&self, change: &Change) -> Option<String> {
        let votes = Votes {
            explorer: change.gain.is_some_and(|gain| gain > 0.0),
            conservative: change.churn <= 0.0,
            policy: change.shadow.refusal.is_empty(),
            long_range: self.has_runway(),
            adversarial: !change.shadow.runs_away,
        };
        let fault = self.count_votes(votes, change.patch.is_strategy())?;
        Some(if votes.policy { fault } else { format!("{fault}. {}", change.shadow.refusal) })
    }

    pub(crate) fn count_votes(&self, votes: Votes, is_strategy: bool) -> Option<String> {
        let against = [
            (votes.policy, "the rules refuse one of its calls"),
            (votes.explorer, "it shows no gain"),
            (votes.conservative, "it raises churn"),
            (votes.long_range, "tokens are short"),
            (votes.adversarial, "it does not stop when its tools fail"),
        ];
        let against: Vec<_> = against.into_iter().filter_map(|(voted_for, why)| (!voted_for).then_some(why)).collect();
        let (given, needed) = (5 - against.len(), if is_strategy { 3 } else { 4 });
        (self.config.on(Mechanism::ReviewPanel) && (!votes.policy || given < needed)).then(|| {
            format!("it has {given} of the panel's votes, and needs {needed} with policy's: {}", against.join(", "))
        })
    }
}
