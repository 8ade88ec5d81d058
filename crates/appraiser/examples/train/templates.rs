//! Our training lines are templates: `{a|b}` is one of its choices, and `$name` is one of a named list.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

/// A fixed stream of numbers (SplitMix64), so that no library's upgrade changes the model.
#[derive(Default)]
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}

/// The `name = list` lines of a file.
pub(crate) fn definitions(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" = "))
}

pub(crate) struct Templates<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> Templates<'a> {
    /// A list is split at `|` if it has one, and otherwise into words.
    pub(crate) fn new(text: &'a str) -> Self {
        let split = |list: &'a str| list.split(if list.contains('|') { '|' } else { ' ' }).collect();
        Self(definitions(text).map(|(name, list)| (name, split(list))).collect())
    }

    pub(crate) fn expand(&self, template: &str, random: &mut Random) -> Result<String> {
        let Some(at) = template.find(['{', '$']) else { return Ok(template.to_owned()) };
        let (before, marked) = template.split_at(at);
        let (choice, after) = if let Some(open) = marked.strip_prefix('{') {
            let (choices, after) = open.split_once('}').with_context(|| format!("unclosed choice in `{template}`"))?;
            let choices: Vec<_> = choices.split('|').collect();
            (choices[random.below(choices.len())], after)
        } else {
            let named = &marked[1..];
            let (name, after) = named.split_at(named.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(named.len()));
            let choices = self.0.get(name).with_context(|| format!("no list is named `{name}`"))?;
            (choices[random.below(choices.len())], after)
        };
        Ok([before, &self.expand(choice, random)?, &self.expand(after, random)?].concat())
    }
}
