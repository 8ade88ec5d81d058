//! Weighted claims, each with its grounds. What follows from them is worked out when asked for, so a conclusion
//! never outlives a premise.

use crate::percept::Source;
use crate::window::tidy;
use kernel::Millis;
use serde::{Deserialize, Serialize};
use sprout::Implication;
use std::collections::{BTreeMap, BTreeSet};

const MOST_BELIEFS: usize = 2000;
const DEPTH: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub subject: String,
    pub predicate: String,
    pub value: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ground {
    /// A result of this tool.
    Tool(String),
    /// A model's parse of what someone said. It meets no precondition and contests nothing.
    Model,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Belief {
    #[serde(flatten)]
    pub claim: Claim,
    pub weight: f64,
    pub ground: Ground,
    pub source: Source,
    /// The premises that led from the reading to this claim. Empty for the reading itself.
    pub path: Vec<String>,
    pub owner: String,
    pub expires: Millis,
}

/// How a claim stands with what is believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Holds,
    Contested,
    Hearsay,
    Denied,
    Unknown,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Beliefs {
    by_subject: BTreeMap<String, Vec<Belief>>,
    /// Each subject's first expiry.
    #[serde(skip)]
    expiries: BTreeSet<(Millis, String)>,
    count: usize,
    /// For each subject whose readings are at odds, how many are.
    contested: BTreeMap<String, usize>,
}

impl Beliefs {
    /// A newer reading from the same ground supersedes the older at once.
    pub(crate) fn take(&mut self, belief: Belief, contradiction: f64) {
        if let Some((_, soonest)) = self.expiries.first().filter(|_| self.count >= MOST_BELIEFS) {
            self.forget(&soonest.clone());
        }
        self.revise(&belief.claim.subject.clone(), contradiction, |beliefs| {
            beliefs.retain(|old| old.claim.predicate != belief.claim.predicate || old.ground != belief.ground);
            beliefs.push(belief);
        });
    }

    pub(crate) fn forget(&mut self, subject: &str) {
        self.revise(subject, 1.0, Vec::clear);
    }

    pub(crate) fn expire(&mut self, now: Millis, contradiction: f64) {
        while let Some((_, subject)) = self.expiries.first().filter(|(expires, _)| *expires <= now) {
            self.revise(&subject.clone(), contradiction, |beliefs| beliefs.retain(|belief| belief.expires > now));
        }
    }

    fn revise(&mut self, subject: &str, contradiction: f64, change: impl FnOnce(&mut Vec<Belief>)) {
        let mut beliefs = self.by_subject.remove(subject).unwrap_or_default();
        if let Some(expiry) = first_expiry(&beliefs) {
            self.expiries.remove(&expiry);
        }
        self.contested.remove(subject);
        self.count -= beliefs.len();
        change(&mut beliefs);
        self.count += beliefs.len();
        let contested = beliefs.iter().filter(|belief| belief.is_contested_among(&beliefs, contradiction)).count();
        if contested > 0 {
            self.contested.insert(subject.to_owned(), contested);
        }
        if let Some(expiry) = first_expiry(&beliefs) {
            self.expiries.insert(expiry);
            self.by_subject.insert(subject.to_owned(), beliefs);
        }
    }

    /// For beliefs that were read from a snapshot.
    pub(crate) fn reindex(&mut self) {
        self.expiries = self.by_subject.values().filter_map(|beliefs| first_expiry(beliefs)).collect();
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    pub(crate) fn contested_share(&self) -> f64 {
        self.contested.values().sum::<usize>() as f64 / self.count.max(1) as f64
    }

    /// `None` if nothing is believed of it.
    pub(crate) fn is_settled(&self, subject: &str) -> Option<bool> {
        self.by_subject.contains_key(subject).then(|| !self.contested.contains_key(subject))
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = &str> {
        self.by_subject.keys().map(String::as_str)
    }

    /// The unexpired readings of a subject, and what follows from each by its strongest path.
    pub(crate) fn about(&self, subject: &str, implications: &[Implication], now: Millis) -> Vec<Belief> {
        let readings = self.by_subject.get(subject).into_iter().flatten();
        let mut beliefs: Vec<Belief> = readings.filter(|belief| belief.expires > now).cloned().collect();
        let mut fresh = 0;
        for _ in 0..DEPTH {
            let premises = beliefs[fresh..].iter();
            let derived: Vec<_> =
                premises.flat_map(|premise| implications.iter().filter_map(|rule| conclude(rule, premise))).collect();
            fresh = beliefs.len();
            for belief in derived {
                if !beliefs
                    .iter()
                    .any(|old| old.claim == belief.claim && old.ground == belief.ground && old.weight >= belief.weight)
                {
                    beliefs.push(belief);
                }
            }
        }
        beliefs
    }

    pub(crate) fn standing(
        &self,
        claim: &Claim,
        implications: &[Implication],
        contradiction: f64,
        now: Millis,
    ) -> Standing {
        let beliefs = self.about(&claim.subject, implications, now);
        let bearing = || beliefs.iter().filter(|belief| belief.claim.predicate == claim.predicate);
        let read = || bearing().filter(|belief| belief.ground != Ground::Model);
        // A conclusion is as doubtful as the reading that it rests on.
        let doubtful = |belief: &Belief| {
            let mut line =
                beliefs.iter().filter(|other| other.claim == belief.claim || belief.path.contains(&other.step()));
            line.any(|step| step.is_contested_among(&beliefs, contradiction))
        };
        let weight = |agrees: bool| {
            read().filter(|belief| (belief.claim == *claim) == agrees).map(|belief| belief.weight).fold(0.0, f64::max)
        };
        match (weight(true), weight(false)) {
            _ if read().any(doubtful) => Standing::Contested,
            (pro, contra) if pro > contra => Standing::Holds,
            (pro, contra) if pro < contra => Standing::Denied,
            (pro, _) if pro > 0.0 => Standing::Contested,
            _ if bearing().any(|belief| belief.claim == *claim) => Standing::Hearsay,
            _ => Standing::Unknown,
        }
    }
}

impl Belief {
    /// Two rival values contradict each other by the lower of their weights.
    pub fn is_contested_among(&self, beliefs: &[Belief], contradiction: f64) -> bool {
        let firm = |belief: &Belief| belief.ground != Ground::Model && belief.weight > contradiction;
        let (mine, rivals) = (&self.claim, beliefs.iter().filter(|other| firm(other)).map(|other| &other.claim));
        firm(self)
            && rivals.into_iter().any(|rival| {
                rival.subject == mine.subject && rival.predicate == mine.predicate && rival.value != mine.value
            })
    }

    fn step(&self) -> String {
        format!("{} is {}", self.claim.predicate, self.claim.value)
    }
}

/// Of one subject's beliefs.
fn first_expiry(beliefs: &[Belief]) -> Option<(Millis, String)> {
    beliefs.iter().min_by_key(|belief| belief.expires).map(|first| (first.expires, first.claim.subject.clone()))
}

fn conclude(rule: &Implication, premise: &Belief) -> Option<Belief> {
    let Claim { subject, predicate, value } = &premise.claim;
    ((predicate, value) == (&rule.from.0, &rule.from.1)).then(|| Belief {
        claim: Claim { subject: subject.clone(), predicate: rule.to.0.clone(), value: rule.to.1.clone() },
        weight: tidy(premise.weight * rule.weight),
        path: premise.path.iter().cloned().chain([premise.step()]).collect(),
        ..premise.clone()
    })
}
