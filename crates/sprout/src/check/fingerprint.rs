//! Names for what the value layer does, which change when its code does and not when its layout does.

use std::collections::{BTreeMap, BTreeSet};

use super::Checker;
use super::items::head;
use crate::Program;
use crate::definition::listed;
use crate::program::digest;
use crate::scope::Key;
use crate::syntax::ast::{Item, ItemKind};
use crate::syntax::spelling;

/// For each definition, a hash of its tokens and those of all that it reaches.
struct Reaches<'p>(BTreeMap<&'p Key, String>);

impl<'p> Reaches<'p> {
    /// Definitions that reach each other share one hash, so each is read once however many rules rest on it.
    fn new(program: &'p Program, roots: impl IntoIterator<Item = &'p Key>) -> Self {
        let mut reaches = Self(BTreeMap::new());
        for circle in program.scope.circles(roots) {
            let members = circle.iter().filter_map(|key| program.scope.definitions.get(*key));
            let beyond = reaches.of(members.clone().flat_map(|member| &member.uses));
            let hash = digest(members.map(|member| spelling(program.files.text(member.span))).chain([beyond]));
            reaches.0.extend(circle.into_iter().map(|key| (key, hash.clone())));
        }
        reaches
    }

    fn of<'k>(&self, keys: impl IntoIterator<Item = &'k Key>) -> String {
        digest(keys.into_iter().filter_map(|key| self.0.get(key)).collect::<BTreeSet<_>>())
    }
}

impl Checker<'_> {
    /// `uses` holds, for each item in turn, what it uses if it has no name of its own.
    pub(super) fn fingerprint(&mut self, items: &[&Item<'_>], uses: &[Vec<Key>]) {
        let is_value_layer = |item: &&Item<'_>| {
            matches!(item.kind, ItemKind::Handler { .. } | ItemKind::Fact { .. } | ItemKind::Rule(_))
        };
        if !self.problems.is_empty() || !items.iter().any(is_value_layer) {
            return;
        }
        let program = &*self.program;
        let rule_keys = program.scope.definitions.keys().filter(|(kind, _)| kind.is_rule());
        let reaches = Reaches::new(program, rule_keys.chain(uses.iter().flatten()));
        let (mut rules, mut handlers, mut facts) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (item, uses) in items.iter().zip(uses) {
            let own = || digest([spelling(program.files.text(item.span)), reaches.of(uses)]);
            match (&item.kind, head(item)) {
                (ItemKind::Handler { .. }, _) => handlers.push(own()),
                (ItemKind::Fact { .. } | ItemKind::Failure { .. }, _) => facts.push(own()),
                (ItemKind::Rule(_), Some((kind, name))) => {
                    rules.insert(&*name.text, reaches.of([&(kind, name.text.to_string())]));
                }
                _ => {}
            }
        }
        if self.enacted.is_none() && !program.facts.is_empty() {
            for tool in program.tools.iter().filter(|tool| !tool.on_allow.is_empty() || !tool.on_result.is_empty()) {
                let handlers: Vec<usize> =
                    tool.on_allow.iter().chain(&tool.on_result).map(|bound| bound.index).collect();
                let schemas: Vec<String> = tool.params.iter().map(|param| param.ty.schema().to_string()).collect();
                facts.push(format!("{} ({}) {} {schemas:?} {handlers:?}", tool.name, listed(&tool.params), tool.open));
            }
            self.program.facts_hash = digest(facts.iter().chain(&handlers));
        }
        let Program { values, limits, handlers: defined, .. } = &mut *self.program;
        let values = values.iter_mut().map(|value| (&value.name, &mut value.fingerprint));
        for (name, fingerprint) in values.chain(limits.iter_mut().map(|limit| (&limit.name, &mut limit.fingerprint))) {
            if let Some(new) = rules.remove(name.as_str()) {
                *fingerprint = new;
            }
        }
        defined.iter_mut().zip(handlers).for_each(|(handler, fingerprint)| handler.fingerprint = fingerprint);
    }
}
