//! Judges recorded conversations with the same kernel as live ones, and no ledger.

use crate::schemas::Schemas;
use kernel::{Call, Conversation, Halt, Memory, Millis, Mode, Offer, Proposal, Rules, Ruling, Step, Thread, Verdict};
use serde::Serialize;
use sprout::Gate;
use std::collections::BTreeMap;
use wire::{Message, Transcript};

const EXAMPLES: usize = 3;

/// The verdict on one recorded call. Conversations and their calls are both counted from 0.
#[derive(Debug, Clone, Serialize)]
pub struct Audited {
    pub conversation: usize,
    pub call: usize,
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip)]
    pub arguments: String,
}

/// What one rule did over a whole audit.
#[derive(Debug, Clone, Default)]
pub struct RuleSummary {
    pub refused: usize,
    /// The approvals that it would have cost.
    pub held: usize,
    pub examples: Vec<Audited>,
}

#[derive(Debug, Clone, Default)]
pub struct AuditSummary {
    pub conversations: usize,
    pub calls: BTreeMap<Ruling, usize>,
    pub rules: BTreeMap<(Gate, String), RuleSummary>,
}

pub struct Audit {
    rules: Rules,
    now: Millis,
    joined: bool,
    memory: Memory,
    schemas: Schemas,
    summary: AuditSummary,
}

impl Audit {
    /// With `joined`, limits that count across conversations carry over from one to the next.
    pub fn new(rules: Rules, now: Millis, joined: bool) -> Self {
        Self {
            rules,
            now,
            joined,
            memory: Memory::for_verdicts(),
            schemas: Schemas::default(),
            summary: AuditSummary::default(),
        }
    }

    /// Judges each call and then follows the recording, since the call did run.
    pub fn judge(&mut self, transcript: Transcript) -> Result<Vec<Audited>, Halt> {
        if !self.joined {
            self.memory.shared.clear();
        }
        let number = self.summary.conversations;
        let (conversation, mut thread) = (Conversation::new("audit", &number.to_string()), Thread::default());
        let offer = |call: &Call| {
            transcript.schemas.get(&call.tool).map_or(Offer::Unknown, |text| Offer::Schema(self.schemas.get(text)))
        };
        let mut audited = Vec::new();
        for message in &transcript.messages {
            let (verdicts, _) = self
                .memory
                .run(&self.rules, &conversation, &mut thread, self.now, |step| follow(step, message, offer))?;
            for (verdict, call) in verdicts.into_iter().zip(&message.calls) {
                audited.push(Audited {
                    conversation: number,
                    call: audited.len(),
                    verdict,
                    arguments: call.arguments.clone(),
                });
            }
        }
        self.summary.conversations += 1;
        audited.iter().for_each(|call| self.summary.count(call));
        Ok(audited)
    }

    pub fn summary(&self) -> &AuditSummary {
        &self.summary
    }
}

/// Takes in a message whose calls have already run, and gives what their verdicts would have been.
pub fn follow(step: &mut Step<'_>, message: &Message, offer: impl Fn(&Call) -> Offer) -> Result<Vec<Verdict>, Halt> {
    for result in &message.results {
        step.overhear(&result.id, result.outcome, &result.text)?;
    }
    if !message.text.is_empty() {
        step.observe(kernel::Message::new(message.role, &message.text))?;
    }
    let turn: Vec<Proposal> =
        message.calls.iter().map(|call| Proposal { offer: offer(call), call: call.clone() }).collect();
    Ok(step.propose(&turn, Mode::Recorded)?.verdicts)
}

impl AuditSummary {
    pub fn total(&self, ruling: Ruling) -> usize {
        self.calls.get(&ruling).copied().unwrap_or(0)
    }

    fn count(&mut self, call: &Audited) {
        *self.calls.entry(call.verdict.ruling).or_default() += 1;
        let rules: std::collections::BTreeSet<_> =
            call.verdict.unmet.iter().map(|unmet| (unmet.gate, unmet.rule.clone())).collect();
        for rule in rules {
            let rule = self.rules.entry(rule).or_default();
            *(if call.verdict.ruling == Ruling::Hold { &mut rule.held } else { &mut rule.refused }) += 1;
            if rule.examples.len() < EXAMPLES {
                rule.examples.push(call.clone());
            }
        }
    }
}
