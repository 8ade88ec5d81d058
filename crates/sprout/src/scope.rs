//! What a program's names mean, and which definitions rest on which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::source::Span;
use crate::{DefinitionKind, FactId, Param, Polarity, Type};

/// Names one definition.
pub(crate) type Key = (DefinitionKind, String);

#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    pub(crate) types: BTreeMap<String, Type>,
    /// Functions and verbs. A verb's name starts with `#`.
    pub(crate) callables: BTreeMap<String, Arc<Callable>>,
    pub(crate) templates: BTreeMap<String, Template>,
    pub(crate) tools: BTreeMap<String, usize>,
    pub(crate) groups: BTreeMap<String, BTreeSet<usize>>,
    pub(crate) facts: BTreeMap<String, FactId>,
    pub(crate) values: BTreeMap<String, usize>,
    /// Top-level names, numbered in the order in which they are bound.
    pub(crate) globals: BTreeMap<String, (usize, Type)>,
    pub(crate) definitions: BTreeMap<Key, Defined>,
    /// What tools, facts, handlers and proven modules use.
    pub(crate) anchored: BTreeSet<Key>,
}

#[derive(Debug)]
pub(crate) struct Callable {
    pub(crate) slot: u32,
    pub(crate) params: Vec<Param>,
    pub(crate) returns: Type,
    /// A function has none.
    pub(crate) polarity: Option<Polarity>,
}

#[derive(Debug, Clone)]
pub(crate) struct Template {
    pub(crate) params: Vec<Param>,
    pub(crate) body: Span,
}

#[derive(Debug, Clone)]
pub(crate) struct Defined {
    pub(crate) span: Span,
    pub(crate) uses: BTreeSet<Key>,
}

impl Scope {
    /// The definitions, and all that they use at any remove.
    pub(crate) fn reach<'s>(&'s self, from: impl IntoIterator<Item = &'s Key>) -> BTreeSet<&'s Key> {
        let (mut reached, mut waiting) = (BTreeSet::new(), Vec::from_iter(from));
        while let Some(key) = waiting.pop() {
            if reached.insert(key) {
                waiting.extend(self.definitions.get(key).into_iter().flat_map(|defined| &defined.uses));
            }
        }
        reached
    }

    /// The same in groups whose members reach each other, each after those that it uses (Kosaraju's algorithm).
    pub(crate) fn circles<'s>(&'s self, from: impl IntoIterator<Item = &'s Key>) -> Vec<BTreeSet<&'s Key>> {
        let (mut seen, mut finished, mut users) = (BTreeSet::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let mut waiting: Vec<(&Key, bool)> = from.into_iter().map(|key| (key, false)).collect();
        while let Some((key, is_done)) = waiting.pop() {
            if is_done {
                finished.push(key);
            } else if seen.insert(key) {
                waiting.push((key, true));
                for used in self.definitions.get(key).into_iter().flat_map(|defined| &defined.uses) {
                    users.entry(used).or_default().push(key);
                    waiting.push((used, false));
                }
            }
        }
        let mut circles = Vec::new();
        for key in finished.into_iter().rev() {
            let (mut circle, mut waiting) = (BTreeSet::new(), vec![key]);
            while let Some(key) = waiting.pop() {
                if seen.remove(key) {
                    circle.insert(key);
                    waiting.extend(users.get(key).into_iter().flatten());
                }
            }
            circles.extend((!circle.is_empty()).then_some(circle));
        }
        circles.reverse();
        circles
    }

    /// What enacted code may not change.
    pub(crate) fn locked(&self) -> BTreeSet<&Key> {
        self.reach(self.definitions.keys().filter(|(kind, _)| kind.is_rule()).chain(&self.anchored))
    }
}
