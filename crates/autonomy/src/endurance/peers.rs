//! Checks what another party's tools claim against what the agent's own tools later read.

use crate::dispatch::Notice;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Act, Reading};
use crate::regulation::Claim;
use crate::window::{Window, mean, tidy};
use kernel::{Millis, Objection};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const UP: f64 = 0.03;
const DOWN: f64 = 0.08;
const LEAST_TRUST: f64 = 0.4;
const LEAST_CHECKS: usize = 5;
const DECEPTION: f64 = 0.6;
const UNCHECKED: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub trust: f64,
    /// Whether each of its latest checked claims was true.
    pub(crate) checks: Window<bool, 20>,
    /// The prediction error of its calls.
    error: Option<f64>,
    /// With when each expires.
    claims: Vec<(Claim, Millis)>,
}

impl Default for Peer {
    fn default() -> Self {
        Self { trust: 0.5, checks: Window::default(), error: None, claims: Vec::new() }
    }
}

impl Peer {
    /// The share of its checked claims that were false.
    pub fn deception(&self) -> Option<f64> {
        self.checks.tally().rate(LEAST_CHECKS).map(|truthful| tidy(1.0 - truthful))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Peers(pub(crate) BTreeMap<String, Peer>);

impl Peers {
    /// A write may have made a true claim false.
    pub(crate) fn forget(&mut self, subject: &str) {
        self.0.values_mut().for_each(|peer| peer.claims.retain(|(claim, _)| claim.subject != subject));
    }
}

impl Mind {
    fn peer_of(&self, tool: &str) -> Option<&String> {
        self.config.tools.get(tool)?.peer.as_ref().filter(|_| self.config.on(Mechanism::PeerTrust))
    }

    pub(crate) fn predicted_peer(&mut self, tool: &str, error: f64) {
        if let Some(name) = self.peer_of(tool).cloned() {
            self.peers.0.entry(name).or_default().error = Some(error);
        }
    }

    /// Gives whether the reading may be believed. A barred claim is still checked, so that trust can return.
    pub(crate) fn vouch(&mut self, tool: &str, Reading { claim, lasts, .. }: &Reading, now: Millis) -> bool {
        let rivals = |other: &Claim| other.subject == claim.subject && other.predicate == claim.predicate;
        if let Some(name) = self.peer_of(tool).cloned() {
            let peer = self.peers.0.entry(name).or_default();
            peer.claims.retain(|(old, _)| !rivals(old));
            peer.claims.push((claim.clone(), now.saturating_add(*lasts)));
            peer.claims.drain(..peer.claims.len().saturating_sub(UNCHECKED));
            return peer.trust >= LEAST_TRUST;
        }
        for (name, peer) in &mut self.peers.0 {
            let said = peer.claims.extract_if(.., |(said, _)| rivals(said)).last();
            let Some((said, _)) = said.filter(|(_, expires)| now < *expires) else { continue };
            let (truthful, before) = (said.value == claim.value, peer.trust);
            peer.checks.push(truthful);
            peer.trust = tidy(before + if truthful { UP * (1.0 - before) } else { -DOWN * before }).clamp(0.05, 0.95);
            if before >= LEAST_TRUST && peer.trust < LEAST_TRUST {
                self.notices.push(Notice::Alert {
                    why: format!("trust in {name} fell to {:.3}, so its claims are not believed", peer.trust),
                });
            }
        }
        true
    }

    pub(crate) fn deceiver(&self, act: &Act) -> Option<Objection> {
        let name = self.peer_of(&act.tool)?;
        let deception = self.peers.0.get(name)?.deception().filter(|share| *share >= DECEPTION)?;
        let message = format!(
            "{deception:.2} of the checked claims of {name} were false. Calls to it wait until its watches show otherwise."
        );
        Some(Objection::hold(Mechanism::PeerTrust.name(), message))
    }

    /// An agent with no peers has none to mispredict.
    pub(super) fn peer_prediction(&self) -> Option<f64> {
        let alone = self.config.tools.values().all(|tool| tool.peer.is_none());
        if alone { Some(1.0) } else { mean(self.peers.0.values().filter_map(|peer| Some(1.0 - peer.error?))) }
    }
}
