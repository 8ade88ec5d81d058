//! What the agent does between conversations: its watches, its approved calls and its goals.

use super::dialogue::{Dialogue, Reach, Reply};
use crate::agent::{Agent, Desk, Scene};
use crate::dispatch::Status;
use crate::goals::Goal;
use crate::mind::Parked;
use crate::percept::{Cause, Percept, Retry, Task};
use crate::settings::DAY;
use crate::world::Error;
use kernel::{Answered, Call, Message, Role, Ticket, TicketState};
use wire::question::Said;

impl Agent {
    /// Runs the watches that are due or, if none is, records a tick. Either way time passes for the agent.
    pub async fn tick(&self) -> Result<(), Error> {
        self.catch_up().await?;
        let (kit, now) = (self.kit(), self.world.now());
        let scene = self.scene(&format!("watch-{}", now / DAY), Task { owner: String::new(), cause: Cause::Watch });
        let mut idle = true;
        for watch in &kit.program.conduct().watches {
            let key = (watch.tool.clone(), watch.arguments.clone());
            if self.watched.lock().get(&key).is_some_and(|last| now < last + watch.every)
                || self.is_stopped(&watch.tool).await?
            {
                continue;
            }
            self.watched.lock().insert(key, now);
            let call = Call::new(format!("watch_{}", self.read(|journal| journal.n)), &watch.tool, &watch.arguments);
            // Reading the same thing again and again is what a watch is for, and no loop.
            self.act(&scene, &call, &kit.registry, |desk| desk.step.set_governed(false)).await?;
            idle = false;
        }
        if idle { self.perceive(&self.home(), Percept::Tick).await } else { Ok(()) }
    }

    /// Does one piece of work: a call that a person has approved, or else an attempt at the first goal.
    /// Gives false if there was none.
    pub async fn pursue(&self) -> Result<bool, Error> {
        let is_idle = |mind: &crate::mind::Mind| mind.parked.is_empty() && mind.next_goal(self.world.now()).is_none();
        if self.read(|journal| is_idle(&journal.mind)) || self.is_stopped("").await? {
            return Ok(false);
        }
        for (ticket, parked) in self.read(|journal| journal.mind.parked.clone()) {
            if self.resume(&ticket, parked).await? {
                return Ok(true);
            }
        }
        let now = self.world.now();
        match self.read(|journal| journal.mind.next_goal(now).cloned()) {
            Some(goal) if goal.kind.is_message() => self.deliver(&goal).await?,
            Some(goal) => self.attempt(&goal).await?,
            None => return Ok(false),
        }
        Ok(true)
    }

    /// A stopped agent waits, and does not use up its goals' attempts on refusals.
    async fn is_stopped(&self, tool: &str) -> Result<bool, Error> {
        let scene = self.scene("stop", Task::default());
        self.commit(&scene, |desk| Ok(desk.step.stopped(Some(tool).filter(|tool| !tool.is_empty()))?.is_some())).await
    }

    /// Gives whether the call was approved, and so taken up.
    async fn resume(
        &self,
        ticket: &str,
        Parked { conversation, task, call, attempt, .. }: Parked,
    ) -> Result<bool, Error> {
        let scene = Scene::new(conversation, task);
        let Some(_floor) = self.take_floor(&scene.conversation) else { return Ok(false) };
        let look = |desk: &mut Desk<'_, '_>| {
            let now = desk.step.now();
            let state = desk.step.get::<Ticket>(ticket)?.map_or(TicketState::Expired, |ticket| ticket.state_at(now));
            let wanted = scene
                .task
                .goal()
                .is_none_or(|goal| desk.mind.agenda.open.get(&goal).is_some_and(|goal| goal.attempts == attempt));
            if !desk.mind.parked.contains_key(ticket) || (wanted && state == TicketState::Pending) {
                return Ok(None);
            }
            if !wanted {
                let reason = "The agent no longer needs this call.".to_owned();
                let _closed_already = desk.step.answer(Answered {
                    ticket: ticket.to_owned(),
                    approved: false,
                    by: self.name().to_owned(),
                    reason,
                })?;
            }
            desk.percepts
                .push(Percept::Unparked { ticket: ticket.to_owned(), denied: wanted && state == TicketState::Denied });
            Ok(wanted.then_some(state))
        };
        let reply = match self.commit(&scene, look).await? {
            Some(TicketState::Approved) if scene.task.cause == Cause::Watch => {
                return self.act(&scene, &call, &self.kit().registry, |_| Ok(())).await.map(|_| true);
            }
            Some(TicketState::Approved) => self.work(&scene, Some(call)).await?,
            Some(TicketState::Denied) if scene.task.cause == Cause::Person => {
                let reply = Reply::new(
                    Status::Refused,
                    format!("A person denied the call to {}, so it was not run.", call.tool),
                );
                self.commit(&scene, |desk| say(desk, &reply)).await?;
                reply
            }
            _ => return Ok(false),
        };
        if scene.task.cause == Cause::Person {
            self.world.tell(&scene.task.owner, &reply);
        }
        Ok(true)
    }

    /// Says a goal's text in the conversation that raised it.
    async fn deliver(&self, goal: &Goal) -> Result<(), Error> {
        let conversation =
            goal.evidence.last().map_or_else(|| self.home().conversation, |source| source.conversation.clone());
        let scene = Scene::new(conversation, task_of(goal));
        let Some(_floor) = self.take_floor(&scene.conversation) else {
            return self.perceive(&scene, Percept::Began).await;
        };
        let reply = Reply::new(Status::Answered, &goal.text);
        let tell = |desk: &mut Desk<'_, '_>| {
            let due = desk.mind.agenda.open.contains_key(&goal.id);
            if due {
                say(desk, &reply)?;
                desk.percepts.push(Percept::Ended {
                    status: reply.status,
                    episode: String::new(),
                    retry: Retry::Later,
                });
            }
            Ok(due)
        };
        if self.commit(&scene, tell).await? {
            self.world.tell(&goal.owner, &reply);
        }
        Ok(())
    }

    /// Each attempt has a conversation of its own, and knows of earlier ones as episodes.
    async fn attempt(&self, goal: &Goal) -> Result<(), Error> {
        let scene = self.scene(&format!("goal-{}-{}", goal.id, goal.attempts + 1), task_of(goal));
        let Some(_floor) = self.take_floor(&scene.conversation) else { return Ok(()) };
        let begin = |desk: &mut Desk<'_, '_>| {
            if desk.mind.agenda.open.get(&goal.id).is_none_or(|now| now.attempts != goal.attempts) {
                return Ok(false);
            }
            if !desk.kit.program.conduct().instructions.is_empty() {
                desk.step.observe(Message::new(Role::Operator, desk.kit.program.conduct().instructions.as_str()))?;
            }
            // A raised goal's text holds names that a model or a tool supplied, so it has no more authority than they.
            desk.step
                .observe(Message::new(if goal.is_self_raised() { Role::Model } else { Role::Operator }, &goal.text))?;
            let reach = if goal.kind.only_reads() { Reach::Reads } else { Reach::All };
            Dialogue { said: vec![Said::User(goal.text.clone())], reach, ..Dialogue::default() }.keep(desk.step);
            desk.percepts.push(Percept::Began);
            Ok(true)
        };
        match &goal.job {
            _ if !self.commit(&scene, begin).await? => Ok(()),
            _ if goal.kind.is_study() => self.study(&scene, goal).await,
            Some(job) => self.do_job(&scene, goal, job).await,
            None => self.work(&scene, None).await.map(drop),
        }
    }
}

fn task_of(goal: &Goal) -> Task {
    Task { owner: goal.owner.clone(), cause: Cause::Goal(goal.id) }
}

fn say(desk: &mut Desk<'_, '_>, reply: &Reply) -> Result<(), kernel::Halt> {
    let mut dialogue = Dialogue::of(desk.step)?;
    desk.step.observe(Message::new(Role::Model, &reply.text))?;
    dialogue.said.push(Said::Model { text: reply.text.clone(), calls: Vec::new() });
    dialogue.later.push(reply.clone());
    dialogue.keep(desk.step);
    Ok(())
}
