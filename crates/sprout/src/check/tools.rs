//! Tools, groups, and the selectors that name them.

use std::collections::BTreeSet;

use super::Checker;
use crate::source::Span;
use crate::syntax::ast::{Name, Selector, ToolDecl};
use crate::{Gate, Param, Place, Polarity, Tool, Type};

pub(crate) const PREDECLARED_TOOLS: usize = 4;
const FLAGS: [&str; 5] = ["atomic", "idempotent", "polls", "trusted", "undo"];

impl<'a> Checker<'a> {
    pub(super) fn predeclare_tools(&mut self) {
        let param = |name: &str, ty| Param { name: name.to_owned(), ty };
        let (key, maybe_text) = (|| param("key", Type::Str), Type::optional(Type::Str));
        let tools: [_; PREDECLARED_TOOLS] = [
            ("cap-store-get", vec![key()], maybe_text.clone(), Polarity::Neutral),
            ("cap-store-put", vec![key(), param("value", Type::Str)], Type::Nil, Polarity::Constructive),
            ("cap-store-delete", vec![key()], Type::Nil, Polarity::Destructive),
            ("cap-restore", vec![param("name", maybe_text)], Type::Json, Polarity::Destructive),
        ];
        for (name, params, returns, polarity) in tools {
            let at = Place { file: "(built in)".to_owned(), ..Place::default() };
            self.add_tool(Tool { hosted: true, ..Tool::new(name, at, params, returns, polarity) });
        }
    }

    pub(super) fn add_tool(&mut self, tool: Tool) {
        self.program.scope.tools.insert(tool.name.clone(), self.program.tools.len());
        self.program.tools.push(tool);
    }

    pub(super) fn declare_tool(&mut self, declared: &'a ToolDecl<'a>, span: Span) {
        let (params, returns) = (self.params(&declared.params), self.ty(&declared.returns));
        let mut tool = Tool::new("", self.program.files.place(span), params, returns, declared.polarity);
        tool.open = declared.open;
        tool.undo = declared.undo.as_ref().map(|undo| undo.text.to_string());
        for flag in &declared.flags {
            match &*flag.text {
                "atomic" => tool.atomic = true,
                "idempotent" => tool.idempotent = true,
                "polls" => tool.polls = true,
                "trusted" => tool.trusted = true,
                "hosted" if self.program.files.source(span).is_standard() => tool.hosted = true,
                other => drop(self.report(flag.span, self.unknown("attribute", other, FLAGS))),
            }
        }
        for name in &declared.names {
            if self.program.scope.tools.contains_key(&*name.text) {
                self.duplicate(name.span, &name.text);
            } else {
                self.add_tool(Tool { name: name.text.to_string(), ..tool.clone() });
            }
        }
    }

    /// A compensation is called with the arguments of the call that it undoes, so it can need no others.
    pub(super) fn check_undo(&mut self, declared: &'a ToolDecl<'a>) {
        let Some(name) = &declared.undo else { return };
        let own = self.program.scope.tools.get(&*declared.names[0].text).copied();
        let (Some(own), Some(undo)) = (own, self.tool_named(name)) else { return };
        let (own, undo) = (&self.program.tools[own], &self.program.tools[undo]);
        let is_given = |wanted: &&Param| match own.slot(&wanted.name) {
            Some(slot) => own.params[slot].ty.fits(&wanted.ty),
            None => wanted.ty.is_optional(),
        };
        if let Some(Param { name: param, ty }) = undo.params.iter().find(|wanted| !is_given(wanted)) {
            let message = format!("`{}` takes `{param}: {ty}`, which `{}` does not declare", undo.name, own.name);
            self.refuse(name.span, Gate::Type, "undo", message);
        }
    }

    pub(super) fn declare_group(&mut self, name: &Name<'_>, members: &[Selector<'_>]) {
        let members = self.select(members);
        let is_tool = self.program.scope.tools.contains_key(&*name.text);
        if self.program.scope.groups.insert(name.text.to_string(), members).is_some() || is_tool {
            self.duplicate(name.span, &name.text);
        }
    }

    pub(super) fn select(&mut self, selectors: &[Selector<'_>]) -> BTreeSet<usize> {
        let mut selected = BTreeSet::new();
        for selector in selectors {
            let tools = self.program.tools.iter().enumerate();
            match selector {
                Selector::Every => selected.extend(0..tools.len()),
                Selector::Polarity(polarity) => {
                    selected.extend(tools.filter(|(_, tool)| tool.polarity == *polarity).map(|(index, _)| index));
                }
                Selector::Named(name) => match self.program.scope.groups.get(&*name.text) {
                    Some(members) => selected.extend(members),
                    None => selected.extend(self.tool_named(name)),
                },
            }
        }
        selected
    }

    pub(super) fn tool_named(&mut self, name: &Name<'_>) -> Option<usize> {
        let scope = &self.program.scope;
        let found = scope.tools.get(&*name.text).copied();
        if found.is_none() {
            let mut unmet =
                self.unknown("tool", &name.text, scope.tools.keys().chain(scope.groups.keys()).map(String::as_str));
            unmet.help.get_or_insert_with(|| format!("declare it: `tool {} (..) -> json : -`", name.text));
            self.report(name.span, unmet);
        }
        found
    }
}
