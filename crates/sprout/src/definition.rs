//! Definitions as text, which is how an agent's own code is kept and laid over its operator's.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::scope::Key;
use crate::syntax::spelling;
use crate::{Param, Polarity, Program, Unmet, check};

/// All that enacted code may define.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DefinitionKind {
    Type,
    Function,
    Verb,
    Template,
    Value,
    Limit,
}

impl DefinitionKind {
    pub fn is_rule(self) -> bool {
        matches!(self, Self::Value | Self::Limit)
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Function => "fn",
            Self::Verb => "verb",
            Self::Template => "template",
            Self::Value => "value",
            Self::Limit => "limit",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: String,
    pub text: String,
}

impl Definition {
    pub fn same_tokens(&self, other: &Self) -> bool {
        spelling(&self.text) == spelling(&other.text)
    }

    /// Whether `text` holds it, as code or inside a quotation, however either is laid out.
    pub fn stands_in(&self, text: &str) -> bool {
        let bare = |text: &str| text.replace("\\n", "").replace(|c: char| c.is_whitespace() || c == '\\', "");
        let own = spelling(&self.text);
        spelling(text).contains(&own) || bare(text).contains(&bare(&own))
    }

    fn key(&self) -> Key {
        (self.kind, self.name.clone())
    }
}

impl Program {
    pub fn definition(&self, kind: DefinitionKind, name: &str) -> Option<Definition> {
        let defined = self.scope.definitions.get(&(kind, name.to_owned()))?;
        Some(Definition { kind, name: name.to_owned(), text: self.files.text(defined.span).to_owned() })
    }

    /// The definitions that this one rests on, at any remove, in the order in which they were made.
    pub fn used_by(&self, definition: &Definition) -> Vec<Definition> {
        let key = definition.key();
        self.in_order(self.scope.reach([&key]).into_iter().filter(|used| **used != key))
    }

    pub(crate) fn enacted_definitions(&self) -> Vec<Definition> {
        let enacted = self.scope.definitions.iter().filter(|(_, defined)| self.is_enacted(defined.span));
        self.in_order(enacted.map(|(key, _)| key))
    }

    /// A value must come after those that it needs.
    fn in_order<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> Vec<Definition> {
        let mut keys: Vec<&Key> = keys.collect();
        keys.sort_by_key(|key| self.scope.definitions.get(key).map(|defined| (defined.span.file, defined.span.start)));
        keys.into_iter().filter_map(|(kind, name)| self.definition(*kind, name)).collect()
    }

    /// Whether it has this definition, token for token.
    pub fn defines(&self, definition: &Definition) -> bool {
        self.definition(definition.kind, &definition.name).is_some_and(|own| own.same_tokens(definition))
    }

    /// Whether the definition stands in the sources, outside their comments.
    pub fn operator_wrote(&self, definition: &Definition) -> bool {
        self.sources.iter().any(|source| definition.stands_in(&spelling(&source.text)))
    }

    /// The operator's program with these definitions over it, and those left out because they do not check.
    pub fn with_installed(&self, definitions: &[Definition]) -> (Program, Vec<(Definition, Vec<Unmet>)>) {
        self.ground().install(definitions)
    }

    /// The same, keeping this program's instructions, in which a run may have frames.
    pub(crate) fn relaid(&self, definitions: &[Definition]) -> Program {
        let mut ground = Program { files: self.files.clone(), ..self.ground() };
        let functions = std::mem::replace(&mut ground.code, self.code.clone()).functions;
        ground.code.functions[..functions.len()].copy_from_slice(&functions);
        ground.install(definitions).0
    }

    fn ground(&self) -> Program {
        let beneath = self.beneath.clone().unwrap_or_else(|| Arc::new(self.clone()));
        Program { beneath: Some(beneath.clone()), ..Program::clone(&beneath) }
    }

    fn install(self, definitions: &[Definition]) -> (Program, Vec<(Definition, Vec<Unmet>)>) {
        let (mut kept, mut left_out) = (definitions.to_vec(), Vec::new());
        // Leaving one out may break another that uses it.
        while !kept.is_empty() {
            let mut program = self.clone();
            let texts: Vec<&str> = kept.iter().map(|definition| definition.text.as_str()).collect();
            let Err(problems) = check::enacted(&mut program, &texts, Polarity::Destructive) else {
                return (program, left_out);
            };
            let mut by_text: BTreeMap<usize, Vec<Unmet>> = BTreeMap::new();
            for (text, unmet) in problems {
                by_text.entry(text).or_default().push(unmet);
            }
            left_out.extend(by_text.into_iter().rev().map(|(text, unmet)| (kept.remove(text), unmet)));
        }
        (self, left_out)
    }

    /// The definitions of an earlier time, except that whatever is locked stays as it is now.
    pub fn restored(&self, then: &[Definition]) -> Vec<Definition> {
        let locked = self.scope.locked();
        let kept = self.enacted_definitions().into_iter().filter(|enacted| locked.contains(&enacted.key()));
        then.iter().filter(|old| !locked.contains(&old.key())).cloned().chain(kept).collect()
    }

    /// What code that joins this program can use, for a model's prompt.
    /// An enacted rule is only named, since a model that is shown its text cannot confirm it.
    pub fn outline(&self) -> String {
        let mut out = String::new();
        for tool in self.tools() {
            let params = listed(&tool.params);
            let rest = match (tool.open, params.is_empty()) {
                (false, _) => "",
                (true, true) => "..",
                (true, false) => ", ..",
            };
            let _ = writeln!(out, "tool {} ({params}{rest}) -> {} : {}", tool.name, tool.returns, tool.polarity);
        }
        for fact in &self.facts {
            let _ = writeln!(out, "fact {}: {}", fact.name, fact.ty);
        }
        for (name, (_, ty)) in &self.scope.globals {
            let _ = writeln!(out, "{name}: {ty}");
        }
        for ((kind, name), defined) in &self.scope.definitions {
            let (keyword, is_standard) = (kind.keyword(), self.files.source(defined.span).is_standard());
            let _ = match self.scope.callables.get(name) {
                _ if kind.is_rule() && (is_standard || self.is_enacted(defined.span)) => {
                    writeln!(out, "{keyword} {name} …")
                }
                Some(callable) if is_standard && matches!(kind, DefinitionKind::Function | DefinitionKind::Verb) => {
                    let polarity = callable.polarity.map(|polarity| format!(" : {polarity}")).unwrap_or_default();
                    writeln!(out, "{keyword} {name} ({}) -> {}{polarity}", listed(&callable.params), callable.returns)
                }
                _ => writeln!(out, "{}", self.files.text(defined.span)),
            };
        }
        out
    }
}

/// Parameters as they are written.
pub(crate) fn listed(params: &[Param]) -> String {
    params.iter().map(|param| format!("{}: {}", param.name, param.ty)).collect::<Vec<_>>().join(", ")
}
