//! The things that calls are about, and how calls on each have fared.

use crate::settings::HOUR;
use crate::window::tidy;
use kernel::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

const MOST_ENTITIES: usize = 1000;
const NAMES_IN_A_CALL: usize = 8;
const NAME_BYTES: usize = 300;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    pub name: String,
    pub owner: String,
    /// From -1, if calls on it always fail, to 1.
    pub health: f64,
    pub mentions: usize,
    pub seen: Millis,
}

impl Entity {
    pub fn importance(&self, now: Millis) -> f64 {
        let age = (now - self.seen).max(0) as f64 / HOUR as f64;
        tidy(0.4 / (1.0 + age) + 0.6 * (self.mentions as f64 / 10.0).min(1.0))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entities(BTreeMap<String, Entity>);

fn key(owner: &str, name: &str) -> String {
    [owner, "\n", name].concat()
}

impl Entities {
    pub(crate) fn mention(&mut self, owner: &str, name: &str, worked: Option<bool>, now: Millis) {
        if self.0.len() >= MOST_ENTITIES {
            self.drop_least_important(now);
        }
        let new = || Entity { name: name.to_owned(), owner: owner.to_owned(), health: 0.0, mentions: 0, seen: now };
        let entity = self.0.entry(key(owner, name)).or_insert_with(new);
        (entity.mentions, entity.seen) = (entity.mentions + 1, now);
        if let Some(worked) = worked {
            entity.health = tidy(0.7 * entity.health + if worked { 0.3 } else { -0.3 });
        }
    }

    pub(crate) fn get(&self, owner: &str, name: &str) -> Option<&Entity> {
        self.0.get(&key(owner, name))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Entity> {
        self.0.values()
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Entity) -> bool) {
        self.0.retain(|_, entity| keep(entity));
    }

    /// A tenth go at once, so that the search is rare.
    fn drop_least_important(&mut self, now: Millis) {
        let mut ranked: Vec<_> = self.0.iter().map(|(key, entity)| (entity.importance(now), key.clone())).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.iter().take(MOST_ENTITIES / 10).for_each(|(_, key)| drop(self.0.remove(key)));
    }
}

/// The paths, URLs and ids in a call's arguments: strings that are one word, and whole numbers under a name like `id`.
pub(crate) fn names_in(arguments: &str) -> Vec<String> {
    fn collect(key: &str, value: &Value, names: &mut Vec<String>) {
        let name = match value {
            Value::Object(fields) => return fields.iter().for_each(|(key, value)| collect(key, value, names)),
            Value::Array(items) => return items.iter().for_each(|item| collect(key, item, names)),
            Value::String(text) if (1..=NAME_BYTES).contains(&text.len()) && !text.contains(char::is_whitespace) => {
                text.clone()
            }
            Value::Number(number) if number.is_u64() && (key == "id" || key.ends_with("_id")) => number.to_string(),
            _ => return,
        };
        if names.len() < NAMES_IN_A_CALL && !names.contains(&name) {
            names.push(name);
        }
    }
    let mut names = Vec::new();
    collect("", &serde_json::from_str(arguments).unwrap_or_default(), &mut names);
    names
}
