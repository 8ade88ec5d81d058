//! A model parses a person's message into a topic, claims and deadlines. Nothing of it is kept unless every gate passes.

use super::wiring::Part;
use crate::agent::{Agent, Desk, Scene};
use crate::dispatch::{Quoted, object_schema};
use crate::percept::{Parse, Percept};
use crate::world::Error;
use serde_json::{Value, json};
use sprout::unfenced;
use wire::question::{Question, Said};

const INSTRUCTIONS: &str = "Describe the user's message as JSON, and do not answer it. `topic` is the one or two words of \
    the message that say what it is about. `claims` are the statements of fact that it makes about named things. \
    `deadlines` are the things that it says are due, with the minutes from now. Copy each topic, subject, value and \
    `what` from the message, letter for letter. Most messages have no claims and no deadlines.";
const MOST_ITEMS: usize = 4;
const MOST_LETTERS: usize = 80;
const LETTERS_IN_A_CLAIM: usize = 16;
const MOST_TOKENS: u32 = 1024;
/// What the agent is and may do is measured or configured, and never a matter of what was said.
const SELF: &[&str] = &["you", "yourself", "self", "agent", "the agent", "assistant", "seamgate"];

impl Agent {
    /// A message that cannot be parsed teaches the agent nothing. It is still answered, from its own words.
    pub(crate) async fn understand(&self, scene: &Scene, message: &str) -> Result<(), Error> {
        let mut question = Question {
            schema: Some(schema(message)),
            max_tokens: Some(MOST_TOKENS),
            ..Question::new(INSTRUCTIONS, message)
        };
        for _ in 0..=self.reprompts() {
            let Ok((answer, _)) = self.consult(scene, &mut question, None).await? else { return Ok(()) };
            let take = |desk: &mut Desk<'_, '_>| {
                desk.charge(&answer.usage)?;
                let mut parse = Parse::default();
                let mut passed = desk.kit.wiring.inbound.iter().map(|part| match part {
                    Part::Model => serde_json::from_str(unfenced(&answer.text))
                        .map(|read| parse = read)
                        .map_err(|cause| cause.to_string()),
                    Part::Schema => check_size(&parse),
                    Part::Kernel => self.check_subjects(&parse),
                    Part::Authorise => check_quoted(&parse, message),
                    Part::Commit => {
                        desk.percepts.push(Percept::Parsed(parse.clone()));
                        Ok(())
                    }
                });
                Ok(passed.find_map(Result::err))
            };
            let Some(fault) = self.commit(scene, take).await? else { return Ok(()) };
            let said = Said::Model { text: answer.text, calls: Vec::new() };
            question.messages.extend([said, Said::Note(format!("That was not accepted: {fault}. Try again."))]);
        }
        Ok(())
    }

    fn check_subjects(&self, parse: &Parse) -> Result<(), String> {
        let is_own =
            |subject: &str| SELF.iter().copied().chain([self.name()]).any(|own| own.eq_ignore_ascii_case(subject));
        let barred = parse.claims.iter().find(|claim| is_own(&claim.subject) || kernel::is_protected(&claim.subject));
        barred.map_or(Ok(()), |claim| Err(format!("leave out claims about {}", Quoted(&claim.subject))))
    }
}

fn quotations(parse: &Parse) -> impl Iterator<Item = &String> {
    let claims = parse.claims.iter().flat_map(|claim| [&claim.subject, &claim.value]);
    claims.chain(parse.deadlines.iter().map(|deadline| &deadline.what))
}

fn check_size(parse: &Parse) -> Result<(), String> {
    let mut parts = quotations(parse).chain(parse.claims.iter().map(|claim| &claim.predicate));
    let fit = parts.all(|part| (1..=MOST_LETTERS).contains(&part.trim().chars().count()))
        && parse.topic.chars().count() <= MOST_LETTERS;
    let few = parse.claims.len().max(parse.deadlines.len()) <= MOST_ITEMS;
    if fit && few {
        Ok(())
    } else {
        Err(format!("a list has at most {MOST_ITEMS} items, and a text 1 to {MOST_LETTERS} letters"))
    }
}

/// The model has no authority of its own, so it may only point at what the person said.
fn check_quoted(parse: &Parse, message: &str) -> Result<(), String> {
    let message = message.to_lowercase();
    let invented = quotations(parse).chain([&parse.topic]).find(|part| !message.contains(&part.to_lowercase()));
    invented.map_or(Ok(()), |part| Err(format!("{} is not in the message", Quoted(part))))
}

/// A parse only copies from its message, so a short message leaves a model that rambles little room to.
fn schema(message: &str) -> Value {
    let letters = message.chars().count();
    let items = MOST_ITEMS.min(1 + letters / LETTERS_IN_A_CLAIM);
    let text = || json!({"type": "string", "maxLength": letters.clamp(20, MOST_LETTERS)});
    let list = |properties: Value| json!({"type": "array", "maxItems": items, "items": object_schema(properties)});
    object_schema(json!({
        "topic": text(),
        "claims": list(json!({"subject": text(), "predicate": text(), "value": text()})),
        "deadlines": list(json!({"what": text(), "in_minutes": {"type": "integer", "minimum": 0}})),
    }))
}
