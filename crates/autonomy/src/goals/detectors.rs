//! Raises goals from the buffer's evidence, and closes them when their tests are met.

use super::buffer::{Due, Seen, Sign};
use super::goal::{Goal, Kind, Progress};
use crate::dispatch::{Notice, Quoted, Status};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Cause, Occasion, Parse, Retry, Returned, Signal};
use crate::settings::MINUTE;
use kernel::Millis;

/// The wait before a goal's next attempt doubles this many times.
const DOUBLINGS: usize = 5;

impl Mind {
    pub(crate) fn detect_in_result(&mut self, at: &Occasion, returned: &Returned) {
        let Returned { act, worked, signals, .. } = returned;
        let troubles = act.names.iter().map(|name| Sign::Trouble { name: name.clone() });
        let of_failure: Vec<_> = troubles.chain([Sign::Failure { print: act.print.clone() }]).collect();
        let mut signs: Vec<_> = signals.iter().filter(|signal| signal.present).map(sign_of).collect();
        match worked {
            Some(false) => signs.extend(of_failure),
            Some(true) => {
                of_failure.iter().for_each(|sign| self.buffer.spend(&at.task.owner, sign));
                self.achieve(|goal| {
                    act.names.contains(&goal.subject)
                        && matches!(&goal.kind, Kind::CheckOn { tool } if *tool == act.tool)
                });
            }
            None => {}
        }
        // A watch that finds nothing is no event: twenty healthy services must not crowd out the one that is not.
        if !signs.is_empty() || at.task.cause != Cause::Watch {
            self.see(at, signs);
        }
        signals.iter().for_each(|signal| self.detect_signal(at, signal, &act.names));
        if *worked == Some(false) {
            self.detect_trouble(at, returned);
        }
    }

    fn detect_signal(&mut self, at: &Occasion, signal: &Signal, names: &[String]) {
        let (kind, sign) = (Kind::Custom { name: signal.detector.clone() }, sign_of(signal));
        if !signal.present {
            self.buffer.spend(&at.task.owner, &sign);
            return self.achieve(|goal| goal.kind == kind && goal.subject == signal.goal);
        }
        let why = format!("{} results set off {}", signal.times, signal.detector);
        let goal = Goal::new(kind, &signal.goal, signal.priority, signal.goal.clone(), why);
        self.raise_on(at, &sign, signal.times, Goal { names: names.to_vec(), job: signal.job.clone(), ..goal });
    }

    fn detect_trouble(&mut self, at: &Occasion, Returned { act, .. }: &Returned) {
        let (repeats, poor, tool) = (self.config.settings.repeats, self.config.settings.poor_health, &act.tool);
        // One cause gives one goal: a call names several things, and work on a goal fails on that goal's own subject.
        let mut mine = self.agenda.open.values().filter(|goal| goal.owner == at.task.owner);
        let covered = mine.any(|goal| goal.names.iter().any(|name| act.names.contains(name)));
        let entities = act.names.iter().filter_map(|name| self.entities.get(&at.task.owner, name));
        let ailing = entities.filter(|entity| !covered && entity.health < poor && entity.mentions >= repeats);
        if let Some(entity) = ailing.min_by(|a, b| a.health.total_cmp(&b.health)) {
            let name = Quoted(&entity.name);
            let text = format!("Find out why {tool} keeps failing on {name}, and put it right if you can.");
            let why = format!("calls on {name} failed {repeats} times, and its health is {:.3}", entity.health);
            let goal = Goal::new(Kind::CheckOn { tool: tool.clone() }, &entity.name, 0.8, text, why);
            self.raise_on(
                at,
                &Sign::Trouble { name: entity.name.clone() },
                repeats,
                Goal { names: act.names.clone(), ..goal },
            );
        }
        if at.task.cause == Cause::Person {
            let text = format!(
                "The same call to {tool} has failed {repeats} times. Is something in the request wrong or missing?"
            );
            let goal =
                Goal::new(Kind::Clarify, &act.print, 0.7, text, format!("one call to {tool} failed {repeats} times"));
            self.raise_on(at, &Sign::Failure { print: act.print.clone() }, repeats, goal);
        }
    }

    pub(crate) fn detect_in_message(&mut self, at: &Occasion, parse: &Parse) {
        for deadline in &parse.deadlines {
            let due = at.now + Millis::from(deadline.in_minutes) * MINUTE;
            self.buffer.expect(Due {
                owner: at.task.owner.clone(),
                source: at.source.clone(),
                what: deadline.what.clone(),
                at: due,
            });
        }
        if !parse.topic.is_empty() {
            let (topic, turns) = (parse.topic.to_lowercase(), self.config.settings.topic_turns);
            let (text, why) = (
                format!("Read up on {} and sum up what you find.", Quoted(&topic)),
                format!("it came up in {turns} turns"),
            );
            self.see(at, vec![Sign::Topic(topic.clone())]);
            self.raise_on(at, &Sign::Topic(topic.clone()), turns, Goal::new(Kind::Gather, &topic, 0.6, text, why));
        }
        self.detect_deadlines(at);
    }

    pub(crate) fn detect_deadlines(&mut self, at: &Occasion) {
        while let Some(due) =
            self.buffer.deadlines.first().filter(|due| due.at <= at.now + self.config.settings.remind_within)
        {
            let text = format!("Reminder: {} is due at {}.", Quoted(&due.what), sprout::Value::Time(due.at));
            let goal = Goal::new(Kind::Remind, &due.what, 0.5, text, "its deadline is near".to_owned());
            let goal = Goal { owner: due.owner.clone(), due: Some(due.at), evidence: vec![due.source.clone()], ..goal };
            if !self.agenda.has(&goal, at.now) && !self.raise(at, goal) {
                return;
            }
            self.buffer.deadlines.remove(0);
        }
    }

    fn see(&mut self, at: &Occasion, signs: Vec<Sign>) {
        let capacity =
            if self.config.on(Mechanism::EventBuffer) { self.config.settings.buffer_events } else { usize::MAX };
        let seen =
            Seen { owner: at.task.owner.clone(), source: at.source.clone(), own: self.is_self_raised(&at.task), signs };
        self.buffer.push(seen, capacity);
    }

    fn raise_on(&mut self, at: &Occasion, sign: &Sign, times: usize, goal: Goal) {
        let owner = &at.task.owner;
        let seen: Vec<_> = self.buffer.evidence(owner, sign).collect();
        let evidence: Vec<_> = seen.iter().map(|seen| seen.source.clone()).collect();
        let own_evidence = seen.iter().filter(|seen| seen.own).count();
        if evidence.len() >= times && self.raise(at, Goal { owner: owner.clone(), evidence, own_evidence, ..goal }) {
            self.buffer.spend(owner, sign);
        }
    }

    /// Gives false if the goal may not be raised now. Its evidence then stays, and can raise it later.
    pub(crate) fn raise(&mut self, at: &Occasion, mut goal: Goal) -> bool {
        let parent = at.task.goal().and_then(|id| self.agenda.open.get(&id)).filter(|parent| parent.is_self_raised());
        goal.ancestors =
            parent.iter().flat_map(|parent| parent.ancestors.iter().cloned().chain([parent.label()])).collect();
        let settings = &self.config.settings;
        let barred = !self.config.on(Mechanism::GoalGenerator)
            || self.agenda.raised_lately(self.beat) >= settings.goal_rate
            || self.is_excess(&goal)
            || self.pause(at.now).is_some();
        if goal.is_self_raised() && (self.agenda.has(&goal, at.now) || barred && !goal.approved) {
            return false;
        }
        let expires = goal.due.unwrap_or(at.now).max(at.now).saturating_add(settings.goal_lifetime);
        // A study waits for an operator for as long as it takes.
        let expires = if goal.kind.is_study() && self.approval_of(&goal).is_some() { Millis::MAX } else { expires };
        let goal = self.agenda.add(Goal { raised: at.now, expires, touched: self.beat, ..goal }, at.n, self.beat);
        // An operator's goals are work, and no change in the agent: a busy day must not freeze it.
        if goal.is_self_raised() {
            self.stability.goal_changed();
            self.growth.added();
            self.watchdog.raised_on(goal.evidence.len(), goal.own_evidence);
        }
        let Goal { id, text, why, evidence, .. } = goal.clone();
        self.notices.push(Notice::Raised { goal: id, aim: text, why, evidence });
        self.weigh_feasibility(at, id);
        let awaited = self.agenda.open.get(&id).and_then(|goal| self.approval_of(goal));
        self.notices.extend(awaited.map(|why| Notice::Awaits { what: format!("Goal {id}"), why }));
        true
    }

    pub(crate) fn achieve(&mut self, met: impl Fn(&Goal) -> bool) {
        let achieved: Vec<_> =
            self.agenda.open.values().filter(|goal| met(goal)).map(|goal| (goal.id, goal.test())).collect();
        for (goal, test) in achieved {
            self.close(goal, Progress::Achieved, &test);
            self.notices.push(Notice::Achieved { goal, test });
        }
    }

    pub(crate) fn abandon(&mut self, goal: u64, why: &str) {
        if self.close(goal, Progress::Abandoned, why) {
            self.notices.push(Notice::Abandoned { goal, why: why.to_owned() });
        }
    }

    fn close(&mut self, goal: u64, progress: Progress, ending: &str) -> bool {
        let Some(goal) = self.agenda.close(goal, progress, ending, self.beat) else { return false };
        if goal.is_self_raised() {
            self.stability.goal_changed();
            self.profile.goal_closed(progress == Progress::Achieved);
        }
        true
    }

    pub(crate) fn expire_goals(&mut self, now: Millis) {
        let expired: Vec<_> =
            self.agenda.open.values().filter(|goal| goal.expires <= now).map(|goal| goal.id).collect();
        expired.into_iter().for_each(|goal| self.abandon(goal, "it expired"));
    }

    /// The next attempt is put off at once, so that an attempt that never ends is not repeated without a pause.
    pub(crate) fn begin_attempt(&mut self, at: &Occasion) {
        let Some(goal) = at.task.goal().and_then(|id| self.agenda.open.get_mut(&id)) else { return };
        goal.next_attempt = at.now + (self.config.settings.goal_retry << goal.attempts.min(DOUBLINGS));
        (goal.attempts, goal.touched) = (goal.attempts + 1, self.beat);
        self.notices.push(Notice::Attempt { goal: goal.id, attempt: goal.attempts });
        self.begin_job(at);
    }

    pub(crate) fn end_attempt(&mut self, at: &Occasion, status: Status, retry: Retry) {
        let Some(goal) = at.task.goal().and_then(|id| self.agenda.open.get_mut(&id)) else { return };
        let (id, spent) = (goal.id, goal.attempts >= self.config.settings.goal_attempts);
        let (has_job, unlearnt) =
            (goal.job.is_some(), matches!(goal.kind, Kind::Learn | Kind::Replan).then(|| goal.subject.clone()));
        match (retry, status, &goal.kind) {
            (_, Status::Done, kind) if has_job || kind.is_study() => self.achieve(|goal| goal.id == id),
            (Retry::OnApproval, ..) => goal.next_attempt = goal.expires,
            (_, Status::Done, Kind::Assigned | Kind::Gather) | (_, Status::Answered, Kind::Clarify | Kind::Remind) => {
                self.achieve(|goal| goal.id == id);
            }
            // What the last attempt did may yet show in a watch.
            (_, Status::Done, _) if spent => goal.next_attempt = goal.expires,
            _ if spent => {
                self.abandon(id, "its attempts are used up");
                if let Some(job) = unlearnt.filter(|_| self.config.on(Mechanism::Research)) {
                    self.study(at, Goal::study(Kind::Research, &job, format!("goal {id} found no skill for it")));
                }
            }
            (Retry::At(time), ..) => goal.next_attempt = time,
            (Retry::Later, ..) => {
                goal.next_attempt = goal.next_attempt.min(goal.expires).max(at.now + self.config.settings.goal_retry)
            }
        }
    }
}

fn sign_of(signal: &Signal) -> Sign {
    Sign::Signal { detector: signal.detector.clone(), goal: signal.goal.clone() }
}
