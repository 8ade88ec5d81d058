//! Judges stored traffic by other rules.

use super::event_id;
use super::rerun::{Open, Rerun};
use super::traffic::{Commit, Selection, Traffic, acts};
use crate::error::Error;
use kernel::agent::Acted;
use kernel::{
    Call, Conversation, Decision, Deployment, Event as _, Halt, Message, Mode, Recorded, RecordedTurn, Role, Rules,
    Ruling, Step, Usage, Verdict,
};
use ledger::Ledger;
use serde::Serialize;
use sprout::{Gate, Program, Unmet};
use std::collections::{BTreeMap, BTreeSet};

const EXAMPLES: usize = 3;

/// A verdict that the other rules change.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Changed {
    pub id: String,
    pub tool: String,
    pub arguments: String,
    pub before: Ruling,
    pub after: Ruling,
    /// The rules that are unmet on one side only.
    pub rules: Vec<String>,
    /// What the other rules find unmet.
    pub unmet: Vec<Unmet>,
    /// It follows an earlier change in its conversation, after which the model might have done something else.
    pub hypothetical: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct RuleChanges {
    /// By `before->after`.
    pub changes: BTreeMap<String, u64>,
    pub hypothetical: u64,
    pub examples: Vec<Changed>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Backtest {
    pub decisions: u64,
    /// Decisions of erased conversations, which cannot be judged.
    pub unverifiable: u64,
    pub changed: u64,
    pub hypothetical: u64,
    /// Calls that were refused and would be allowed.
    pub loosened: u64,
    pub added_approvals: u64,
    pub removed_approvals: u64,
    pub rules: BTreeMap<String, RuleChanges>,
}

struct Tester<'l> {
    rerun: Rerun<'l>,
    rules: &'l Rules,
    selection: &'l Selection,
    replacing: Option<&'l str>,
    /// For each program deployed so far, whether it ever had that name.
    replaced: BTreeMap<String, bool>,
    report: Backtest,
    changes: Vec<Changed>,
}

/// Writes nothing. Calls from before the selection began still build facts and count against limits.
/// With `replacing`, a deployment's name, the traffic of other deployments is left out.
/// `page` is given the changes of each page, and how many of how many events are done.
pub async fn backtest(
    ledger: &Ledger,
    rules: &Rules,
    replacing: Option<&str>,
    selection: &Selection,
    mut page: impl FnMut(Vec<Changed>, u64, u64),
) -> Result<Backtest, Error> {
    let mut traffic = Traffic::new(ledger).await?;
    let mut tester = Tester {
        rerun: Rerun::new(ledger),
        rules,
        selection,
        replacing,
        replaced: BTreeMap::new(),
        report: Backtest::default(),
        changes: Vec::new(),
    };
    while let Some(commits) = traffic.next_page().await? {
        for commit in commits.iter().filter(|commit| selection.covers(&commit.conversation)) {
            tester.commit(commit).await?;
        }
        tester.rerun.close(&commits).await?;
        page(std::mem::take(&mut tester.changes), traffic.read, traffic.until);
    }
    Ok(tester.report)
}

/// A recorded verdict in brief.
#[derive(Default)]
struct Before<'d> {
    ruling: Ruling,
    unmet: &'d [(Gate, String)],
}

impl Tester<'_> {
    async fn commit(&mut self, commit: &Commit) -> Result<(), Error> {
        if !self.is_replaced(commit)? {
            return Ok(());
        }
        let conversation = &commit.conversation;
        let mut open = self.rerun.take(conversation);
        for act in acts(&commit.events) {
            self.rerun.note(&mut open, &act[0]);
            open.thread.erased |= act.iter().any(Recorded::is_erased);
            match self.rerun.turn(act)? {
                Some(_) if open.thread.erased => self.report.unverifiable += act.len() as u64,
                Some(turn) if !turn.first().repeat => self.turn(commit, &mut open, act, &turn).await?,
                None if !open.thread.erased => {
                    self.judge_unjudged(conversation, &mut open, &act[0]).await?;
                    self.rerun.follow(self.rules, conversation, &mut open.thread, &act[0]).await?;
                }
                _ => {}
            }
        }
        self.rerun.put_back(commit, open);
        Ok(())
    }

    /// What ran under no rules at all belongs to any deployment.
    fn is_replaced(&mut self, Commit { events, .. }: &Commit) -> Result<bool, Halt> {
        let Some(name) = self.replacing else { return Ok(true) };
        for event in events {
            if let Some(deployment) = event.read::<Deployment>()? {
                *self.replaced.entry(deployment.program).or_default() |= deployment.name == name;
            }
        }
        Ok(events.iter().find_map(Recorded::program).and_then(|program| self.replaced.get(program)) != Some(&false))
    }

    async fn turn(
        &mut self,
        Commit { conversation, events }: &Commit,
        open: &mut Open,
        act: &[Recorded],
        turn: &RecordedTurn,
    ) -> Result<(), Error> {
        let by_program = events.iter().any(|event| event.kind == Acted::KIND);
        let retried =
            self.rerun.follow_turn(self.rules, conversation, &mut open.thread, &act[0], turn, by_program).await?;
        // The calls of one turn were all proposed before any was answered.
        let hypothetical = open.changed;
        let old = self.rerun.rules(&turn.first().program);
        for (((event, decision), proposal), mut after) in
            act.iter().zip(turn.decisions()).zip(turn.proposals()).zip(retried.verdicts)
        {
            if let Some(old) = &old {
                keep_what_no_file_decides(decision, old.program(), &mut after)?;
            }
            let before = Before { ruling: decision.verdict, unmet: &decision.unmet };
            open.changed |= self.compare(conversation, event, &proposal.call, before, after, hypothetical);
        }
        Ok(())
    }

    /// Replies and model requests are recorded as decisions only by rules that judge them. The others let them pass.
    async fn judge_unjudged(
        &mut self,
        conversation: &Conversation,
        open: &mut Open,
        event: &Recorded,
    ) -> Result<(), Error> {
        let Some(old) = self.rerun.rules(&open.program) else { return Ok(()) };
        let (old, new) = (old.program(), self.rules.program());
        let reply = if old.reply_values().is_empty() && !new.reply_values().is_empty() {
            event.read::<Message>()?
        } else {
            None
        };
        let (subject, call) = match reply.filter(|message| message.role == Role::Model) {
            Some(reply) => (kernel::Subject::Reply, Call::new("", "reply", reply.text)),
            None if old.model_limits().is_empty()
                && !new.model_limits().is_empty()
                && event.read::<Usage>()?.is_some() =>
            {
                (kernel::Subject::Model, Call::new("", "model", ""))
            }
            None => return Ok(()),
        };
        let judge = |step: &mut Step<'_>| step.settle(subject, &[call.clone().into()], Mode::Recorded);
        for after in self.rerun.step_on(self.rules, conversation, &mut open.thread, event, judge).await?.verdicts {
            open.changed |= self.compare(conversation, event, &call, Before::default(), after, open.changed);
        }
        Ok(())
    }

    /// Gives whether the verdict changed.
    fn compare(
        &mut self,
        conversation: &Conversation,
        event: &Recorded,
        call: &Call,
        before: Before<'_>,
        after: Verdict,
        hypothetical: bool,
    ) -> bool {
        let (changed, reported) = (before.ruling != after.ruling, self.selection.reports(event));
        self.report.decisions += u64::from(reported);
        if changed && reported {
            let old: BTreeSet<_> = before.unmet.iter().map(|(_, rule)| rule).collect();
            let new: BTreeSet<_> = after.unmet.iter().map(|unmet| &unmet.rule).collect();
            // A rule that went from holding to refusing, or back, is unmet on both sides.
            let rules = if old == new { new } else { &old ^ &new };
            let change = Changed {
                id: event_id(conversation, event.seq),
                tool: call.tool.clone(),
                arguments: call.arguments.clone(),
                before: before.ruling,
                after: after.ruling,
                rules: rules.into_iter().cloned().collect(),
                unmet: after.unmet,
                hypothetical,
            };
            self.report.count(&change);
            self.changes.push(change);
        }
        changed
    }
}

/// An agent's regulation, its own added rules, and its want of a binding or of `destruction` outlast a deployment.
fn keep_what_no_file_decides(decision: &Decision, old: &Program, after: &mut Verdict) -> Result<(), Halt> {
    let outlasts = |gate: Gate, rule: &str| match gate {
        Gate::Regulation => true,
        Gate::Declared => rule == "unbound",
        Gate::Value | Gate::Limit | Gate::Fault => {
            old.values().iter().all(|value| value.name != rule) && old.limits().iter().all(|limit| limit.name != rule)
        }
        _ => false,
    };
    if decision.unmet.iter().any(|(gate, rule)| outlasts(*gate, rule)) {
        let mut kept = decision.details()?.unmet;
        kept.retain(|unmet| outlasts(unmet.gate, &unmet.rule) && !after.unmet.contains(unmet));
        after.unmet.extend(kept);
        after.ruling = after.ruling.max(decision.verdict);
    }
    Ok(())
}

impl RuleChanges {
    /// Such as `2 refuse to allow, 1 allow to hold`.
    pub fn summary(&self) -> String {
        Vec::from_iter(self.changes.iter().map(|(change, count)| format!("{count} {}", change.replace("->", " to "))))
            .join(", ")
    }
}

impl Backtest {
    fn count(&mut self, change: &Changed) {
        let &Changed { before, after, hypothetical, .. } = change;
        self.changed += 1;
        self.hypothetical += u64::from(hypothetical);
        self.loosened += u64::from((before, after) == (Ruling::Refuse, Ruling::Allow));
        self.added_approvals += u64::from(after == Ruling::Hold);
        self.removed_approvals += u64::from(before == Ruling::Hold);
        for rule in &change.rules {
            let rule = self.rules.entry(rule.clone()).or_default();
            *rule.changes.entry(format!("{before}->{after}")).or_default() += 1;
            rule.hypothetical += u64::from(hypothetical);
            if rule.examples.len() < EXAMPLES {
                rule.examples.push(change.clone());
            }
        }
    }
}
