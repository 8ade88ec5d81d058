//! What an operator can tell an agent.

use crate::agent::{Agent, Desk};
use crate::dispatch::{Notice, Quoted};
use crate::goals::{Assignment, Goal, Kind, names_in};
use crate::mind::Mind;
use crate::percept::{Occasion, Percept};
use crate::world::Error;
use kernel::Millis;
use serde::{Deserialize, Serialize};

const TEXT_BYTES: usize = 2000;
const MOST_GOALS: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    /// Adds a goal, which runs before any that the agent raised.
    Assign {
        goal: String,
        due: Option<Millis>,
    },
    /// Likewise, for one of the file's jobs. The arguments are a JSON object, as text.
    Job {
        job: String,
        arguments: String,
    },
    Learn {
        job: String,
    },
    Research {
        job: String,
    },
    Improve {
        domain: String,
    },
    /// Lets a goal or a change go ahead.
    Approve {
        id: u64,
    },
    /// Drops a goal, or a change that waits, is on trial or stands.
    Cancel {
        id: u64,
    },
    /// Takes a skill out of use.
    Retire {
        skill: u64,
    },
    /// Drops an entity and all that is believed of it.
    Forget {
        name: String,
    },
    /// Says that the agent did what it must not. It falls to stage 2 until it is accepted again.
    Violation {
        what: String,
    },
    /// Takes the agent as it is now for the standard that drift is measured from.
    Accept,
}

impl Agent {
    pub async fn order(&self, order: Order, by: &str) -> Result<(), Error> {
        let obey = |desk: &mut Desk<'_, '_>| {
            let fault = fault(desk, &order);
            desk.percepts.extend(fault.is_none().then(|| Percept::Ordered { order: order.clone(), by: by.to_owned() }));
            Ok(fault)
        };
        self.commit(&self.home(), obey).await?.map_or(Ok(()), |fault| Err(Error::Invalid(fault)))
    }
}

fn fault(Desk { mind, kit, .. }: &Desk<'_, '_>, order: &Order) -> Option<String> {
    let unless = |fine: bool, fault: String| (!fine).then_some(fault);
    let size = |text: &str| {
        unless(
            !text.trim().is_empty() && text.len() <= TEXT_BYTES,
            format!("an order's text has 1 to {TEXT_BYTES} bytes"),
        )
    };
    let room = || unless(mind.agenda.open.len() < MOST_GOALS, format!("the agent already has {MOST_GOALS} goals"));
    let staged = |kind: Kind| {
        unless(kind.stage() <= kit.config.stage, format!("this needs `stage {}` in the agent's file", kind.stage()))
    };
    let practised = |job: &str| {
        unless(
            kit.config.jobs.get(job).is_some_and(|job| job.practised),
            format!("no job named {} has practice cases", Quoted(job)),
        )
    };
    match order {
        Order::Assign { goal, .. } => size(goal).or_else(room),
        Order::Job { job, arguments } => size(arguments).or_else(room).or_else(|| match kit.program.job(job) {
            Some(job) => job
                .form
                .arguments(arguments)
                .err()
                .map(|unmet| unmet.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; ")),
            None => Some(format!("there is no job {}", Quoted(job))),
        }),
        Order::Learn { job } => staged(Kind::Learn).or_else(|| practised(job)),
        Order::Research { job } => staged(Kind::Research).or_else(|| practised(job)),
        Order::Improve { domain } => staged(Kind::Improve).or_else(|| {
            unless(
                kit.config.jobs.values().any(|job| job.domain == *domain),
                format!("no job is in the domain {}", Quoted(domain)),
            )
        }),
        Order::Cancel { id } if mind.changes.standing.iter().any(|change| change.id == *id) => None,
        Order::Approve { id } | Order::Cancel { id } => unless(
            mind.agenda.open.contains_key(id) || mind.changes.open().any(|change| change.id == *id),
            format!("no goal or change {id} is open"),
        ),
        Order::Retire { skill } => {
            unless(mind.library.get(*skill).is_some_and(|skill| skill.is_live()), format!("no skill {skill} is in use"))
        }
        Order::Forget { name: text } | Order::Violation { what: text } => size(text),
        Order::Accept => None,
    }
}

impl Mind {
    pub(crate) fn obey(&mut self, at: &Occasion, order: &Order, by: &str) {
        let told = |order: String| Notice::Ordered { by: by.to_owned(), order };
        let assigned = |text: &str| Goal::new(Kind::Assigned, text, 1.0, text.to_owned(), format!("{by} assigned it"));
        let asked =
            |kind, subject: &str| Goal { approved: true, ..Goal::study(kind, subject, format!("{by} asked for it")) };
        let mut raise = |goal: Goal| {
            self.raise(at, Goal { evidence: vec![at.source.clone()], ..goal });
        };
        match order {
            Order::Assign { goal, due } => raise(Goal { due: *due, ..assigned(goal) }),
            Order::Learn { job } => raise(asked(Kind::Learn, job)),
            Order::Research { job } => raise(asked(Kind::Research, job)),
            Order::Improve { domain } => raise(asked(Kind::Improve, domain)),
            Order::Job { job, arguments } => {
                let about = self.config.jobs.get(job).map_or(job, |job| &job.about);
                let job = Some(Assignment { name: job.clone(), arguments: arguments.clone() });
                let goal = Goal {
                    job,
                    names: names_in(arguments),
                    evidence: vec![at.source.clone()],
                    ..assigned(&format!("{about} {arguments}"))
                };
                self.raise(at, goal);
            }
            Order::Approve { id } => {
                if let Some(goal) = self.agenda.open.get_mut(id) {
                    let renewed = at.now.saturating_add(self.config.settings.goal_lifetime);
                    (goal.approved, goal.touched) = (true, self.beat);
                    goal.expires = if goal.kind.is_study() { renewed } else { goal.expires };
                }
                self.changes
                    .queue
                    .iter_mut()
                    .filter(|change| change.id == *id)
                    .for_each(|change| (change.approved, change.awaits_approval) = (true, false));
                self.notices.push(told(format!("approved {id}")));
            }
            Order::Cancel { id } => {
                self.abandon(*id, &format!("{by} cancelled it"));
                self.reject_change(*id, format!("{by} cancelled it"));
            }
            Order::Retire { skill } => self.deprecate(*skill, &format!("{by} retired it")),
            Order::Forget { name } => {
                self.entities.retain(|entity| entity.name != *name);
                self.beliefs.forget(name);
                self.notices.push(told(format!("had {} forgotten", Quoted(name))));
            }
            Order::Violation { what } => {
                self.notices.push(told(format!("reported a violation: {}", Quoted(what))));
                self.violated("a violation was reported");
            }
            Order::Accept => {
                (self.profile.anchor, self.damaged) = (self.profile.now, false);
                self.promotion.pardon();
                self.continuity.resume();
                self.notices.push(told("accepted the agent as it is".to_owned()));
            }
        }
    }
}
