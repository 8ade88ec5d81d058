//! A person's message: its intent decides whether the agent asks back, reports on itself, or sets to work.

use super::dialogue::{Dialogue, Reach, Reply};
use crate::agent::{Agent, Desk, Kit, Scene};
use crate::dispatch::{Intent, Quoted, Route, Status};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Cause, Task};
use crate::settings::HOUR;
use crate::world::Error;
use kernel::{Effect, Message, Millis, Role};
use wire::question::Said;

const MESSAGE_BYTES: usize = 32 << 10;
const NAME_BYTES: usize = 128;
/// Of a message's scores. Less is a stray word, as when "is the api up" shares `api` with an example of a restart.
const LEAST_WRITE_SHARE: f64 = 0.1;
/// After so long a silence, what was asked for opens nothing any more.
const REACH_LASTS: Millis = HOUR;
const YES: &[&str] = &["yes", "y", "yes please", "yes, please", "ok", "okay", "go ahead"];

impl Agent {
    /// Answers a message in one of a person's conversations.
    pub async fn hear(&self, person: &str, conversation: &str, text: &str) -> Result<Reply, Error> {
        if text.trim().is_empty() || text.len() > MESSAGE_BYTES {
            return Err(Error::Invalid(format!("a message has 1 to {MESSAGE_BYTES} bytes")));
        }
        let scene = self.talk(person, conversation)?;
        let _floor = self.take_floor(&scene.conversation).ok_or(Error::Busy)?;
        let route = |desk: &mut Desk<'_, '_>| {
            let mut dialogue = Dialogue::of(desk.step)?;
            if dialogue.said.is_empty() && !desk.kit.program.conduct().instructions.is_empty() {
                desk.step.observe(Message::new(Role::Operator, desk.kit.program.conduct().instructions.as_str()))?;
            }
            desk.step.observe(Message::new(Role::User, text))?;
            dialogue.said.push(Said::User(text.to_owned()));
            let route = route(desk.kit, &mut dialogue, text, desk.step.now());
            let wants_a_tool = matches!(route, Route::Go(Intent::Tool(_)));
            let reply = match route {
                Route::Go(Intent::Status) => {
                    Some(Reply::new(Status::Answered, desk.mind.status(&scene.task, desk.step.now())))
                }
                Route::Go(_) => None,
                Route::Ask(choices) => Some(Reply::new(Status::Asked, question(desk.kit, &choices))),
            };
            if let Some(reply) = &reply {
                desk.step.observe(Message::new(Role::Model, &reply.text))?;
                dialogue.said.push(Said::Model { text: reply.text.clone(), calls: Vec::new() });
            }
            dialogue.keep(desk.step);
            Ok((reply, wants_a_tool))
        };
        let (reply, wants_a_tool) = self.commit(&scene, route).await?;
        if let Some(reply) = reply {
            return Ok(reply);
        }
        if self.kit().config.stage >= 1 {
            self.understand(&scene, text).await?;
        }
        let mut reply = self.work(&scene, None).await?;
        // A model may say that it did what it never tried.
        if wants_a_tool && reply.status == Status::Answered {
            reply.steps.push("no tool was called".to_owned());
        }
        Ok(reply)
    }

    /// The latest replies in a conversation that no request was waiting for: reminders, and what followed approvals.
    pub async fn later(&self, person: &str, conversation: &str) -> Result<Vec<Reply>, Error> {
        self.commit(&self.talk(person, conversation)?, |desk| {
            Ok(Dialogue::of(desk.step)?.later.iter().cloned().collect())
        })
        .await
    }

    pub(crate) fn talk(&self, person: &str, conversation: &str) -> Result<Scene, Error> {
        let fits =
            |name: &str| (1..=NAME_BYTES).contains(&name.len()) && !name.contains(|c: char| c == '/' || c.is_control());
        if !(fits(person) && fits(conversation)) {
            return Err(Error::Invalid(format!(
                "the name of a person or a conversation has 1 to {NAME_BYTES} bytes, and no `/`"
            )));
        }
        Ok(self.scene(&format!("{person}/{conversation}"), Task { owner: person.to_owned(), cause: Cause::Person }))
    }
}

/// Also sets the dialogue's reach. A message that asks for no write, such as an id, carries on with the last that did.
fn route(kit: &Kit, dialogue: &mut Dialogue, text: &str, now: Millis) -> Route {
    if now > std::mem::replace(&mut dialogue.heard, now) + REACH_LASTS {
        (dialogue.reach, dialogue.agreed) = Default::default();
    }
    let (choices, unasked) = (std::mem::take(&mut dialogue.choices), dialogue.unasked.take());
    let answer = text.trim().trim_end_matches(['.', '!']).to_lowercase();
    if let Some(tool) = unasked.filter(|_| YES.contains(&answer.as_str())) {
        dialogue.agreed.insert(tool);
        return Route::Go(Intent::Chat);
    }
    let chosen = answer.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    let scores = chosen.map_or_else(|| kit.classifier.scores(text), |tool| vec![(Intent::Tool(tool.clone()), 1.0)]);
    let threshold = if kit.config.on(Mechanism::IntentThreshold) { kit.config.settings.intent_score } else { 0.0 };
    match (Route::of(&scores, threshold), writes_asked(kit, &scores).filter(|reach| *reach != dialogue.reach)) {
        // Whatever the person answered, the model could do the same.
        (Route::Ask(_), None) => Route::Go(Intent::Chat),
        (Route::Ask(tools), Some(_)) => {
            dialogue.choices.clone_from(&tools);
            Route::Ask(tools)
        }
        (route, reach) => {
            dialogue.reach = reach.unwrap_or_else(|| dialogue.reach.clone());
            route
        }
    }
}

/// The domain of the likeliest write, if the message is enough like that domain's writes.
fn writes_asked(kit: &Kit, scores: &[(Intent, f64)]) -> Option<Reach> {
    let writes = scores.iter().filter_map(|(intent, score)| match intent {
        Intent::Tool(name) => kit.registry.get(name).filter(|tool| tool.effect != Effect::Read).zip(Some(*score)),
        Intent::Chat | Intent::Status => None,
    });
    let domain = &writes.clone().next()?.0.domain;
    let share: f64 = writes.filter(|(tool, _)| tool.domain == *domain).map(|(_, score)| score).sum();
    (share >= LEAST_WRITE_SHARE).then(|| Reach::Domain(domain.clone()))
}

fn question(kit: &Kit, choices: &[String]) -> String {
    let lines = (1..).zip(choices).map(|(number, name): (usize, _)| {
        let description = kit.registry.get(name).map_or("", |tool| &tool.offer.description);
        let first_sentence = description.split(". ").next().filter(|sentence| !sentence.is_empty());
        format!("\n{number}. {}", first_sentence.unwrap_or(name))
    });
    format!("Which of these do you mean? Give its number, or say more.{}", lines.collect::<String>())
}

impl Mind {
    /// The agent's account of itself. No model writes it.
    pub(crate) fn status(&self, task: &Task, now: Millis) -> String {
        let standing = match self.certified {
            Some(stage) if stage >= self.config.stage => format!("I run at stage {}.", self.stage()),
            _ => format!("I am not certified for stage {}, so my writes are held.", self.config.stage),
        };
        let pause = self.pause(now).map(|(_, why)| format!("My own work is paused while {why}."));
        let goals = self.goals(now).into_iter().filter(|goal| task.may_see(&goal.owner));
        let goals = goals.map(|goal| format!("Goal {}: {}", goal.id, Quoted(&goal.text)));
        [standing].into_iter().chain(pause).chain(self.self_model.account()).chain(goals).collect::<Vec<_>>().join("\n")
    }
}
