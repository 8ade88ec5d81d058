//! Names for what the value layer does, which change when its code does and not when its layout does.

use std::collections::BTreeMap;

use super::Checker;
use super::items::head;
use crate::Program;
use crate::definition::listed;
use crate::program::digest;
use crate::scope::Key;
use crate::syntax::ast::{Item, ItemKind};
use crate::syntax::spelling;

/// Many rules reach the same definitions, so each is spelled once.
struct Spellings<'p>(&'p Program, BTreeMap<&'p Key, String>);

impl<'p> Spellings<'p> {
    fn of_reach(&mut self, from: impl IntoIterator<Item = &'p Key>) -> String {
        let Self(program, known) = self;
        let reached = program.scope.reach(from);
        for key in &reached {
            let text = program.scope.definitions.get(*key).map_or("", |defined| program.files.text(defined.span));
            known.entry(key).or_insert_with(|| digest([spelling(text)]));
        }
        digest(reached.iter().map(|key| &known[key]))
    }
}

impl Checker<'_> {
    /// `uses` holds, for each item in turn, what it uses if it has no name of its own.
    pub(super) fn fingerprint(&mut self, items: &[&Item<'_>], uses: &[Vec<Key>]) {
        if !self.problems.is_empty() {
            return;
        }
        let program = &*self.program;
        let mut spellings = Spellings(program, BTreeMap::new());
        let (mut rules, mut handlers, mut facts) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (item, uses) in items.iter().zip(uses) {
            let mut own = || digest([spelling(program.files.text(item.span)), spellings.of_reach(uses)]);
            match (&item.kind, head(item)) {
                (ItemKind::Handler { .. }, _) => handlers.push(own()),
                (ItemKind::Fact { .. } | ItemKind::Failure { .. }, _) => facts.push(own()),
                (ItemKind::Rule(_), Some((kind, name))) => {
                    let key =
                        program.scope.definitions.get_key_value(&(kind, name.text.to_string())).map(|(key, _)| key);
                    rules.insert(&*name.text, spellings.of_reach(key));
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
