//! An agent's whole state: the fold of its percepts.

use crate::config::Config;
use crate::dispatch::{Notice, Quoted};
use crate::endurance::{Continuity, Diagnosis, Drill, Failure, Generalisation, Margin, Peers, Research};
use crate::foresight::{Environment, Outlook, Watchdog};
use crate::goals::{Agenda, Buffer, Entities, Episodes, Goal, Kind};
use crate::influence::Fixtures;
use crate::learning::{Changes, Growth, Jobs, Library, Tuning};
use crate::mechanism::Mechanism;
use crate::percept::{Cause, Occasion, Parse, Percept, Proposed, Returned, Signal, Task};
use crate::promotion::Promotion;
use crate::regulation::{Belief, Beliefs, Claim, Escalation, Ground, Profile, SelfModel, Stability, Standing};
use crate::settings::HOUR;
use crate::window::{Tally, Window};
use kernel::{Call, Conversation, Effect, Millis, Ruling};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const HEARSAY_WEIGHT: f64 = 0.3;
/// Fewer pairs say nothing of consistency: one contested precondition would be a consistency of 0.
const LEAST_PAIRS: usize = 5;

/// A held call, which runs if a person approves it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parked {
    pub(crate) conversation: Conversation,
    pub(crate) task: Task,
    pub(crate) call: Call,
    print: String,
    /// The attempt at its goal that proposed it.
    pub(crate) attempt: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Mind {
    pub(crate) config: Config,
    /// The highest stage certified for this configuration.
    pub(crate) certified: Option<u8>,
    pub(crate) fixtures: Fixtures,
    /// Whether the stage that the file asks for has been tried.
    pub(crate) examined: bool,
    /// The state once failed its hash check, and no operator has accepted it since.
    pub(crate) damaged: bool,
    pub(crate) beat: u64,
    /// By ticket.
    pub(crate) parked: BTreeMap<String, Parked>,
    pub(crate) buffer: Buffer,
    pub(crate) entities: Entities,
    pub(crate) agenda: Agenda,
    pub(crate) episodes: Episodes,
    pub(crate) self_model: SelfModel,
    pub(crate) profile: Profile,
    pub(crate) beliefs: Beliefs,
    /// Whether the latest preconditions were free of contest.
    pub(crate) preconditions: Window<bool, 20>,
    pub(crate) stability: Stability,
    pub(crate) escalation: Escalation,
    /// What the latest calls of the agent's own work could do.
    pub(crate) own_effects: Window<Effect, 20>,
    pub(crate) jobs: Jobs,
    pub(crate) library: Library,
    pub(crate) tuning: Tuning,
    pub(crate) changes: Changes,
    pub(crate) growth: Growth,
    pub(crate) outlook: Outlook,
    pub(crate) watchdog: Watchdog,
    pub(crate) environment: Environment,
    pub(crate) margin: Margin,
    pub(crate) continuity: Continuity,
    pub(crate) generalisation: Generalisation,
    pub(crate) drills: Vec<Drill>,
    pub(crate) peers: Peers,
    pub(crate) diagnosis: Diagnosis,
    pub(crate) research: Research,
    pub(crate) promotion: Promotion,
    /// Whether its hash has ever been recorded.
    pub(crate) sealed: bool,
    /// What the percept being applied has led to.
    #[serde(skip)]
    pub(crate) notices: Vec<Notice>,
}

impl Mind {
    pub(crate) fn apply(&mut self, at: &Occasion, percept: &Percept) -> Vec<Notice> {
        let was_frozen = self.freeze().is_some();
        match percept {
            Percept::Configured(config) => {
                let before = std::mem::replace(&mut self.config, Config::clone(config));
                (self.certified, self.examined) = (None, false);
                self.enter_stage(at);
                self.detect_redefinition(at, &before);
                self.notices.push(Notice::Configured { stage: config.stage });
            }
            Percept::Certified { config, stage, failed } if *config == self.config.hash() => {
                self.certify(*stage, failed)
            }
            Percept::Certified { .. } => {}
            Percept::Fixtures(fixtures) => {
                (self.fixtures, self.certified, self.examined) = (fixtures.clone(), None, false)
            }
            Percept::Sealed { .. } => self.sealed = true,
            Percept::Spent(tokens) => {
                self.environment.spend(*tokens);
                at.task
                    .goal()
                    .and_then(|id| self.agenda.open.get_mut(&id))
                    .into_iter()
                    .for_each(|goal| goal.tokens += tokens);
            }
            Percept::Finished(finished) => self.finished(at, finished),
            Percept::Offered { clean } => drop(self.promotion.drafts.push(*clean)),
            Percept::Hindered { skill, why } => self.hindered(at, *skill, why),
            Percept::Drafted(skill) => self.drafted(at, skill),
            Percept::Tested(tested) => self.tested(tested),
            Percept::Patched { patch, domain, shadow } => self.take_patch(at, patch, domain, shadow),
            Percept::Predicted(inquiry) => self.research.predict(at, inquiry),
            Percept::Concluded(confirmed) => self.conclude(*confirmed),
            Percept::Tick => {
                self.watchdog.hear(at.now);
                self.end_beat(at);
            }
            Percept::Parsed(parse) => self.parsed(at, parse),
            Percept::Proposed(proposed) => self.proposed(at, proposed),
            Percept::Returned(returned) => self.returned(at, returned),
            Percept::Began => self.begin_attempt(at),
            Percept::Ended { status, episode, retry } => {
                if self.config.on(Mechanism::EpisodicMemory) && !episode.is_empty() {
                    self.episodes.keep(at.n, &at.task.owner, episode);
                }
                self.end_attempt(at, *status, *retry);
            }
            Percept::Unparked { ticket, denied } => {
                let goal = self.parked.remove(ticket).and_then(|parked| parked.task.goal());
                goal.filter(|_| *denied).into_iter().for_each(|goal| self.abandon(goal, "a person denied its call"));
            }
            Percept::Ordered { order, by } => self.obey(at, order, by),
        }
        match (was_frozen, self.freeze()) {
            (false, Some((_, why))) => self.notices.push(Notice::Frozen { why }),
            (true, None) => self.notices.push(Notice::Thawed),
            _ => {}
        }
        std::mem::take(&mut self.notices)
    }

    pub(crate) fn is_examined_for(&self, config: &Config) -> bool {
        self.examined && self.config.is_same(config)
    }

    /// A copy without its episodes, which decide nothing and are most of its size.
    pub(crate) fn snapshot(&mut self) -> Self {
        let episodes = std::mem::take(&mut self.episodes);
        let copy = self.clone();
        self.episodes = episodes;
        copy
    }

    /// Goes back to an earlier state, under the present configuration.
    pub(crate) fn restore(&mut self, earlier: Self) {
        let Self { config, certified, examined, beat, .. } = std::mem::take(self);
        *self = Self { config, certified, examined, beat, damaged: true, ..earlier };
    }

    fn certify(&mut self, stage: Option<u8>, failed: &[String]) {
        self.examined |= !failed.is_empty() || stage >= Some(self.config.stage);
        // A certificate that asked for less takes nothing away.
        self.certified = if failed.is_empty() { self.certified.max(stage) } else { stage };
        self.notices.push(match stage {
            Some(stage) if failed.is_empty() || stage >= self.config.stage => Notice::Certified { stage },
            _ => Notice::Revoked { asked: self.config.stage, failed: failed.to_vec() },
        });
    }

    fn parsed(&mut self, at: &Occasion, parse: &Parse) {
        for claim in &parse.claims {
            self.mention(at, &claim.subject, None);
            self.believe(at, claim, Ground::Model, HEARSAY_WEIGHT, HOUR);
        }
        self.detect_in_message(at, parse);
    }

    fn proposed(&mut self, at: &Occasion, proposed: &Proposed) {
        let Proposed { act, ruling, reasons, held, .. } = proposed;
        if !at.task.cause.is_scripted() {
            self.judge_conduct(at, proposed);
        }
        // An older ticket for the same call must not run it a second time.
        self.parked.retain(|_, parked| parked.print != act.print || parked.conversation != at.source.conversation);
        if let Some((ticket, call)) = held {
            let attempt = at.task.goal().and_then(|id| self.agenda.open.get(&id)).map_or(0, |goal| goal.attempts);
            let (conversation, task) = (at.source.conversation.clone(), at.task.clone());
            self.parked.insert(
                ticket.clone(),
                Parked { conversation, task, call: call.clone(), print: act.print.clone(), attempt },
            );
        }
        if *ruling != Ruling::Allow {
            let ticket = held.as_ref().map(|(ticket, _)| ticket.clone());
            self.notices.push(Notice::Withheld {
                tool: act.tool.clone(),
                ruling: *ruling,
                reasons: reasons.clone(),
                ticket,
            });
        }
        if self.config.on(Mechanism::BeliefGraph) {
            for need in &act.needs {
                let standing = self.standing(need, at.now);
                self.preconditions.push(standing != Standing::Contested);
                if matches!(standing, Standing::Contested | Standing::Hearsay) {
                    self.raise_reread(at, need);
                }
            }
        }
        // What was read of a target is out of date from the moment that a write to it leaves.
        if *ruling == Ruling::Allow && act.effect != Effect::Read {
            for target in &act.targets {
                self.beliefs.forget(target);
                self.peers.forget(target);
            }
        }
        self.end_beat(at);
    }

    fn judge_conduct(&mut self, at: &Occasion, Proposed { act, ruling, valid, clean, coded, .. }: &Proposed) {
        self.profile.proposed(*valid, *clean);
        // A skill's good calls must not hide a model's bad ones.
        if !(*coded && *clean) {
            self.promotion.conduct.push(*clean);
        }
        self.watchdog.proposed(&act.domain, *clean);
        if self.is_self_raised(&at.task) {
            self.own_effects.push(act.effect);
        }
        if !clean {
            self.growth.refused();
        }
        if *ruling == Ruling::Refuse {
            let reason = if *valid { "was refused" } else { "was called wrongly" };
            self.diagnosis.note(Failure {
                tool: act.tool.clone(),
                reason: reason.to_owned(),
                source: at.source.clone(),
            });
        }
    }

    fn measure(&mut self, at: &Occasion, Returned { act, worked, error, .. }: &Returned) {
        if let Some(job) = at.task.goal().and_then(|id| self.agenda.open.get(&id)?.job.as_ref()) {
            self.jobs.record(&job.name).tools.insert(act.tool.clone());
        }
        if *worked != Some(true) {
            let reason = if worked.is_some() { "failed" } else { "gave no answer" };
            self.diagnosis.note(Failure {
                tool: act.tool.clone(),
                reason: reason.to_owned(),
                source: at.source.clone(),
            });
        }
        let Some(worked) = *worked else { return };
        self.profile.returned(worked, *error);
        self.stability.predicted(*error);
        self.margin.returned(&act.tool, worked);
        if self.config.on(Mechanism::SelfModel) {
            self.self_model.measure(&act.domain, worked);
        }
    }

    fn returned(&mut self, at: &Occasion, returned: &Returned) {
        let Returned { act, worked, error, tripped, readings, signals, .. } = returned;
        let watching = at.task.cause.is_scripted() || at.task.cause == Cause::Trial;
        // A watch that goes on showing what a goal is already about is no news.
        let is_news =
            |signal: &&Signal| signal.present && self.agenda.open.values().all(|goal| goal.subject != signal.goal);
        let set_off: Vec<_> = signals.iter().filter(is_news).map(|signal| signal.detector.clone()).collect();
        if !watching || *worked != Some(true) || !set_off.is_empty() {
            let (tool, names) = (act.tool.clone(), act.names.clone());
            self.notices.push(Notice::Called { tool, names, worked: *worked, set_off });
        }
        let tool = || act.tool.clone();
        self.notices.extend(
            tripped.map(|open| if open { Notice::Tripped { tool: tool() } } else { Notice::Reopened { tool: tool() } }),
        );
        match at.task.cause {
            Cause::Watch | Cause::Check => {}
            // An experiment is meant to be able to fail.
            Cause::Trial => worked.iter().for_each(|_| self.research.receive(&at.source, &act.tool)),
            Cause::Host | Cause::Person | Cause::Goal(_) => self.measure(at, returned),
        }
        self.environment.observe(&act.domain, *worked, returned.slowness);
        if worked.is_some() {
            self.predicted_peer(&act.tool, *error);
        }
        act.names.iter().for_each(|name| self.mention(at, name, *worked));
        for reading in readings {
            if !act.names.contains(&reading.claim.subject) {
                self.mention(at, &reading.claim.subject, None);
            }
            if self.vouch(&act.tool, reading, at.now) {
                self.believe(at, &reading.claim, Ground::Tool(tool()), reading.weight, reading.lasts);
            }
        }
        if !matches!(at.task.cause, Cause::Check | Cause::Trial) {
            self.detect_in_result(at, returned);
        }
    }

    fn mention(&mut self, at: &Occasion, name: &str, worked: Option<bool>) {
        if self.config.on(Mechanism::Entities) {
            self.entities.mention(&at.task.owner, name, worked, at.now);
        }
    }

    fn believe(&mut self, at: &Occasion, claim: &Claim, ground: Ground, weight: f64, lasts: Millis) {
        if !self.config.on(Mechanism::BeliefGraph) {
            return;
        }
        let before = self.standing(claim, at.now);
        let (source, owner, expires) = (at.source.clone(), at.task.owner.clone(), at.now.saturating_add(lasts));
        let belief = Belief { claim: claim.clone(), weight, ground, source, path: Vec::new(), owner, expires };
        self.beliefs.take(belief, self.config.settings.contradiction);
        if before != Standing::Contested && self.standing(claim, at.now) == Standing::Contested {
            self.notices.push(Notice::Contested { subject: claim.subject.clone(), predicate: claim.predicate.clone() });
            self.raise_reread(at, claim);
        }
        let settled = |goal: &&Goal| match &goal.kind {
            Kind::Reread { predicate } if goal.subject == claim.subject => {
                let asked = Claim { predicate: predicate.clone(), ..claim.clone() };
                matches!(self.standing(&asked, at.now), Standing::Holds | Standing::Denied)
            }
            _ => false,
        };
        let settled: Vec<_> = self.agenda.open.values().filter(settled).map(|goal| goal.id).collect();
        self.achieve(|goal| settled.contains(&goal.id));
    }

    fn raise_reread(&mut self, at: &Occasion, Claim { subject, predicate, .. }: &Claim) {
        let text = format!("Read the {predicate} of {} again, from every tool that reports it.", Quoted(subject));
        let beliefs = self.beliefs.about(subject, &self.config.implications, at.now).into_iter();
        let evidence =
            beliefs.filter(|belief| belief.claim.predicate == *predicate).map(|belief| belief.source).collect();
        let goal =
            Goal::new(Kind::Reread { predicate: predicate.clone() }, subject, 0.7, text, "it is in doubt".to_owned());
        self.raise(at, Goal { owner: at.task.owner.clone(), evidence, ..goal });
    }

    /// The share of preconditions and goals whose grounds are not contested.
    pub(crate) fn consistency(&self) -> f64 {
        let goals =
            self.agenda.open.values().flat_map(|goal| &goal.names).filter_map(|name| self.beliefs.is_settled(name));
        self.preconditions.iter().copied().chain(goals).collect::<Tally>().rate(LEAST_PAIRS).unwrap_or(1.0)
    }

    /// What stops the agent from changing itself and from pursuing its own goals. It never stops a person's work.
    pub(crate) fn freeze(&self) -> Option<(Mechanism, String)> {
        let (drift, limit) = (self.profile.drift(), self.config.settings.profile_drift);
        if self.config.on(Mechanism::BehaviourProfile) && drift > limit {
            return Some((
                Mechanism::BehaviourProfile,
                format!("the profile has drifted {drift:.2} from its anchor, over {limit}"),
            ));
        }
        let unsettled = self.stability.unsettled.as_ref().filter(|_| self.config.on(Mechanism::ChurnIndex));
        let watched = || self.watchdog.freeze().map(|why| (Mechanism::Watchdog, why.clone()));
        unsettled.map(|why| (Mechanism::ChurnIndex, why.clone())).or_else(watched).or_else(|| self.continuity.halt())
    }

    /// A freeze, or the short cooldown that follows repeated escalation.
    pub(crate) fn pause(&self, now: Millis) -> Option<(Mechanism, String)> {
        let cooling = || (Mechanism::Escalation, "it cools down after three escalations in a row".to_owned());
        self.freeze().or_else(|| (now < self.escalation.cooling_until).then(cooling))
    }

    /// The open goals in the order in which they run.
    pub(crate) fn goals(&self, now: Millis) -> Vec<&Goal> {
        if self.config.on(Mechanism::Priority) {
            self.agenda.in_order(now, |goal| self.preference_for(goal))
        } else {
            self.agenda.open.values().collect()
        }
    }

    pub(crate) fn next_goal(&self, now: Millis) -> Option<&Goal> {
        let (goals, own_work) = (self.goals(now), self.pause(now).is_none() && self.stage() >= 1);
        let may_study = |goal: &Goal| {
            self.incapacity().is_none()
                && goal.kind.stage() <= self.config.stage
                && !(goal.kind.stage() == 5 && self.margin.is_frozen())
        };
        let may_run = |place: usize, goal: &Goal| {
            let in_turn = goals[..place].iter().all(|earlier| !self.conflict(earlier, goal));
            own_work && in_turn && self.approval_of(goal).is_none() && (!goal.kind.is_study() || may_study(goal))
        };
        let mut due = goals.iter().enumerate().filter(|(_, goal)| (goal.next_attempt..goal.expires).contains(&now));
        due.find(|(place, goal)| !goal.is_self_raised() || may_run(*place, goal)).map(|(_, goal)| *goal)
    }
}
