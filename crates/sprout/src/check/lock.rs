//! What enacted code may define.

use std::collections::BTreeSet;

use super::Checker;
use super::items::{head, rival};
use crate::definition::listed;
use crate::library::{RECORD_TYPES, overloads};
use crate::scope::{Callable, Key};
use crate::syntax::ast::{Function, Item, ItemKind};
use crate::{Definition, DefinitionKind, Gate, Unmet};

impl<'a> Checker<'a> {
    /// The items that change something and may. One that the program already has, token for token, changes nothing.
    pub(super) fn admit(&mut self, items: &'a [Item<'a>]) -> Vec<&'a Item<'a>> {
        let (mut admitted, mut locked, mut seen) = (Vec::new(), None::<BTreeSet<Key>>, BTreeSet::new());
        for item in items {
            let Some((kind, name)) = head(item) else {
                match item.kind {
                    ItemKind::Statement(_) => admitted.push(item),
                    ItemKind::Proven => {
                        drop(self.refuse(item.span, Gate::Proof, "enacted", "enacted code cannot be `proven`"))
                    }
                    _ => {
                        let message =
                            "enacted code may define only verbs, templates, functions, types, values and limits";
                        self.refuse(item.span, Gate::Lock, "operator-only", message);
                    }
                }
                continue;
            };
            let text = self.program.files.text(item.span).to_owned();
            let definition = Definition { kind, name: name.text.to_string(), text };
            if !seen.insert((kind, &name.text)) {
                self.duplicate(name.span, &name.text);
                continue;
            }
            // Layout can change what tokens mean, so the text that is kept is the one that was checked.
            if let Some(own) = self.program.definition(kind, &name.text).filter(|own| own.same_tokens(&definition)) {
                self.definitions.push(own);
                continue;
            }
            let locked = locked.get_or_insert_with(|| self.program.scope.locked().into_iter().cloned().collect());
            match self.objection(&definition, locked) {
                Some(unmet) => drop(self.report(name.span, unmet)),
                None => admitted.push(item),
            }
            self.definitions.push(definition);
        }
        admitted
    }

    fn objection(&self, Definition { kind, name, .. }: &Definition, locked: &BTreeSet<Key>) -> Option<Unmet> {
        let exists = |kind| self.program.scope.definitions.contains_key(&(kind, name.clone()));
        let is_built_in = match kind {
            DefinitionKind::Type => RECORD_TYPES.contains_key(name.as_str()),
            DefinitionKind::Function | DefinitionKind::Template => {
                overloads(name).is_some() || super::calls::FORMS.contains(&name.as_str())
            }
            DefinitionKind::Value | DefinitionKind::Limit => name == "destruction",
            DefinitionKind::Verb => false,
        };
        let (rule, message) = if kind.is_rule() && (exists(*kind) || exists(rival(*kind))) {
            ("redefinition", format!("the rule `{name}` cannot be redefined"))
        } else if locked.contains(&(*kind, name.clone())) {
            ("reached", format!("`{name}` cannot be redefined, because the value layer or a proven module rests on it"))
        } else if is_built_in || rival(*kind) != *kind && exists(rival(*kind)) {
            ("shadow", format!("`{name}` already has a meaning, which enacted code cannot hide"))
        } else if *kind == DefinitionKind::Type && exists(*kind) {
            ("redefinition", format!("the type `{name}` cannot be redefined, because code was checked against it"))
        } else {
            return None;
        };
        Some(Unmet::new(Gate::Lock, rule, message).help("add one of another name beside it"))
    }

    /// Other code was checked against the earlier head, and is not checked again.
    pub(super) fn check_redefinition(&mut self, written: &Function<'_>, earlier: &Callable, new: &Callable) {
        let same_params = earlier.params.len() == new.params.len()
            && earlier.params.iter().zip(&new.params).all(|(a, b)| a.ty.agrees(&b.ty));
        if !same_params || !earlier.returns.agrees(&new.returns) {
            let shown = |callable: &Callable| format!("({}) -> {}", listed(&callable.params), callable.returns);
            let unmet = Unmet::new(
                Gate::Type,
                "signature",
                format!("a redefinition of `{}` must keep its signature", written.name.text),
            );
            self.report(written.name.span, unmet.mismatch(shown(earlier), shown(new)));
        }
        if let (Some(before), Some((after, span))) = (earlier.polarity, written.polarity)
            && after > before
        {
            let message = format!("`{}` is `{before}`, and a redefinition cannot make it `{after}`", written.name.text);
            self.report(span, Unmet::new(Gate::Polarity, "strengthened", message).understated(before, after));
        }
    }
}
