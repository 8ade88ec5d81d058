//! Tells what a message asks for, from the tools' names, descriptions and examples. No model has a say in it.

use crate::vector::Vector;
use serde::{Deserialize, Serialize};
use sprout::Program;
use std::collections::BTreeMap;

/// A lead of this much similarity makes one class e times as likely as another.
const TEMPERATURE: f64 = 0.06;
/// A message that is less like every tool than this needs none.
const CHAT_FLOOR: f64 = 0.12;
const CHOICES: usize = 3;
const CHAT: &[&str] = &["hello", "hi there", "good morning", "thanks", "goodbye", "well done"];
const STATUS: &[&str] = &[
    "how are you",
    "how are you doing",
    "what are you doing",
    "what are you working on",
    "how good are you",
    "what are your goals",
];
/// A message must be nearly one of those. Scored like a tool, they took any request that had "how" or "what" in it.
const STATUS_FLOOR: f64 = 0.8;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    /// No tool.
    Chat,
    /// A question about the agent itself.
    Status,
    Tool(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Route {
    Go(Intent),
    /// The likeliest tools, for the person to choose from.
    Ask(Vec<String>),
}

impl Route {
    /// `scores` are in falling order.
    pub fn of(scores: &[(Intent, f64)], threshold: f64) -> Self {
        let tool = |(intent, _): &(Intent, f64)| match intent {
            Intent::Tool(name) => Some(name.clone()),
            Intent::Chat | Intent::Status => None,
        };
        match scores.first() {
            Some((intent, score)) if *score >= threshold => Self::Go(intent.clone()),
            _ => Self::Ask(scores.iter().filter_map(tool).take(CHOICES).collect()),
        }
    }
}

struct Class {
    intent: Intent,
    examples: Vec<Vector>,
    centre: Vector,
}

pub struct Classifier {
    classes: Vec<Class>,
    /// How many classes have each feature.
    spread: BTreeMap<u64, usize>,
}

impl Classifier {
    pub fn of(program: &Program) -> Self {
        let chat = CHAT.iter().copied().chain(program.conduct().chat.iter().map(String::as_str));
        let mut texts = vec![(Intent::Chat, chat.collect::<Vec<_>>())];
        texts.extend(program.own_tools().map(|tool| {
            (Intent::Tool(tool.name.clone()), [&tool.name].into_iter().chain(&tool.about).map(String::as_str).collect())
        }));
        let embedded: Vec<(Intent, Vec<Vector>)> =
            texts.into_iter().map(|(intent, texts)| (intent, texts.into_iter().map(Vector::embed).collect())).collect();
        let mut spread = BTreeMap::new();
        for (_, examples) in &embedded {
            Vector::centroid(examples).features().for_each(|feature| *spread.entry(feature).or_default() += 1);
        }
        let classes = embedded.into_iter().map(|(intent, examples)| {
            let examples: Vec<_> = examples.iter().map(|example| weigh(&spread, example)).collect();
            Class { intent, centre: Vector::centroid(&examples), examples }
        });
        Self { classes: classes.collect(), spread }
    }

    /// A share of 1 for each class, the likeliest first.
    pub fn scores(&self, text: &str) -> Vec<(Intent, f64)> {
        let words = Vector::embed(text);
        if STATUS.iter().any(|question| words.similarity(&Vector::embed(question)) >= STATUS_FLOOR) {
            return vec![(Intent::Status, 1.0)];
        }
        let message = weigh(&self.spread, &words);
        let odds = self.classes.iter().map(|class| {
            let nearest = class.examples.iter().map(|example| message.similarity(example)).fold(0.0, f64::max);
            let floor = if class.intent == Intent::Chat { CHAT_FLOOR } else { 0.0 };
            let similarity = f64::midpoint(nearest, message.similarity(&class.centre)).max(floor);
            // A class with nothing in common takes no share, or many tools together would outweigh the right one.
            (class.intent.clone(), libm::exp(similarity / TEMPERATURE) - 1.0)
        });
        let mut scores: Vec<_> = odds.collect();
        let total: f64 = scores.iter().map(|(_, odds)| odds).sum();
        scores.iter_mut().for_each(|(_, odds)| *odds /= total);
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        scores
    }
}

/// A word counts for less the more classes use it. One that none uses, such as a name, only dilutes the rest a little.
fn weigh(spread: &BTreeMap<u64, usize>, vector: &Vector) -> Vector {
    vector.weighed(|feature| spread.get(&feature).map_or(0.3, |&classes| 1.0 / (classes as f64).sqrt()))
}
