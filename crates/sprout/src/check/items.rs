//! Top-level items. Every head is declared before any body is checked, so their order does not matter.

use std::sync::Arc;

use super::Checker;
use super::body::{Binding, Body, Layer};
use crate::ir::{self, Node, Variable};
use crate::program::Script;
use crate::scope::{Callable, Defined, Key, Template};
use crate::source::Span;
use crate::syntax::ast::{Demand, Expr, ExprKind, Function, Item, ItemKind, Name};
use crate::{DefinitionKind, Gate, Polarity, Unmet};

/// The kind and name of an item that enacted code could have written.
pub(super) fn head<'a>(item: &'a Item<'a>) -> Option<(DefinitionKind, &'a Name<'a>)> {
    Some(match &item.kind {
        ItemKind::Type { name, .. } => (DefinitionKind::Type, name),
        ItemKind::Function(Function { name, polarity: None, .. }) => (DefinitionKind::Function, name),
        ItemKind::Function(Function { name, .. }) => (DefinitionKind::Verb, name),
        ItemKind::Template { name, .. } => (DefinitionKind::Template, name),
        ItemKind::Rule(rule) if matches!(rule.demand, Demand::Value(_)) => (DefinitionKind::Value, &rule.name),
        ItemKind::Rule(rule) => (DefinitionKind::Limit, &rule.name),
        _ => return None,
    })
}

/// The kind that shares this one's names.
pub(super) fn rival(kind: DefinitionKind) -> DefinitionKind {
    match kind {
        DefinitionKind::Value => DefinitionKind::Limit,
        DefinitionKind::Limit => DefinitionKind::Value,
        DefinitionKind::Function => DefinitionKind::Template,
        DefinitionKind::Template => DefinitionKind::Function,
        DefinitionKind::Type | DefinitionKind::Verb => kind,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn items(&mut self, items: &'a [Item<'a>]) {
        let admitted = if self.enacted.is_some() { self.admit(items) } else { items.iter().collect() };
        let first_file = items.iter().map(|item| item.span.file).min().unwrap_or(0);
        let items: Vec<&'a Item<'a>> = admitted.into_iter().filter(|item| self.register(item, first_file)).collect();
        if self.enacted.is_none() {
            self.predeclare_tools();
        }
        let mut anchors = vec![Vec::new(); items.len()];
        self.each_item(&items, &mut anchors, Self::declare);
        self.each_item(&items, &mut anchors, Self::relate);
        let statements = self.declare_globals(&items);
        self.each_item(&items, &mut anchors, Self::define);
        self.relate_conduct(&items);
        self.top_level(&statements);
        self.fingerprint(&items, &anchors);
        self.program.scope.anchored.extend(anchors.into_iter().flatten());
    }

    /// Notes what each item uses, under its name or, if it has none, in `anchors`.
    fn each_item(&mut self, items: &[&'a Item<'a>], anchors: &mut [Vec<Key>], step: fn(&mut Self, &'a Item<'a>)) {
        for (item, anchors) in items.iter().zip(anchors) {
            step(self, item);
            let uses = std::mem::take(&mut self.uses);
            let key = head(item).filter(|_| !uses.is_empty()).map(|(kind, name)| (kind, name.text.to_string()));
            match key.and_then(|key| self.program.scope.definitions.get_mut(&key)) {
                Some(defined) => defined.uses.extend(uses),
                None => anchors.extend(uses),
            }
        }
    }

    /// Takes the item's name, and tells whether it was free.
    fn register(&mut self, item: &'a Item<'a>, first_file: u32) -> bool {
        match item.kind {
            ItemKind::Proven => drop(self.proven_files.insert(item.span.file)),
            ItemKind::Stage(stage) => self.program.stage = self.program.stage.max(stage),
            _ => {}
        }
        let Some((kind, name)) = head(item) else { return true };
        let (definitions, mut key): (_, Key) = (&self.program.scope.definitions, (rival(kind), name.text.to_string()));
        let has_rival = rival(kind) != kind && definitions.contains_key(&key);
        key.0 = kind;
        if has_rival || definitions.get(&key).is_some_and(|earlier| earlier.span.file >= first_file) {
            self.duplicate(name.span, &name.text);
            return false;
        }
        if let ItemKind::Type { fields, .. } = &item.kind {
            self.unresolved.insert(&name.text, (name.span, fields));
        }
        self.program.scope.definitions.insert(key, Defined { span: item.span, uses: Default::default() });
        true
    }

    fn declare(&mut self, item: &'a Item<'a>) {
        match &item.kind {
            ItemKind::Type { name, .. } => self.declare_record(&name.text),
            ItemKind::Tool(tool) => self.declare_tool(tool, item.span),
            ItemKind::Machine(machine) => self.declare_machine(machine, item.span),
            ItemKind::Fact { binding, .. } => self.declare_fact(binding),
            ItemKind::Function(function) => self.declare_function(function),
            ItemKind::Template { name, params, body } => {
                let template = Template { params: self.params(params), body: body.span };
                self.program.scope.templates.insert(name.text.to_string(), template);
            }
            _ => {}
        }
    }

    fn relate(&mut self, item: &'a Item<'a>) {
        match &item.kind {
            ItemKind::Tool(tool) => self.check_undo(tool),
            ItemKind::Group { name, members } => self.declare_group(name, members),
            _ => {}
        }
    }

    fn define(&mut self, item: &'a Item<'a>) {
        match &item.kind {
            ItemKind::Function(function) => self.define_function(function),
            ItemKind::Fact { binding, initial } => self.define_fact(binding, initial),
            ItemKind::Failure { params, body } => self.define_failure(params, body, item.span),
            ItemKind::Handler { on_result, subject, body } => self.define_handler(*on_result, subject, body, item.span),
            ItemKind::Rule(rule) => self.define_rule(rule, item.span),
            ItemKind::Conduct(conduct) => self.define_conduct(conduct, item.span),
            _ => {}
        }
    }

    fn declare_function(&mut self, function: &'a Function<'a>) {
        let (params, returns) = (self.params(&function.params), self.ty(&function.returns));
        let mut callable =
            Callable { slot: 0, params, returns, polarity: function.polarity.map(|(polarity, _)| polarity) };
        callable.slot = match self.program.scope.callables.get(&*function.name.text).cloned() {
            Some(earlier) => {
                self.check_redefinition(function, &earlier, &callable);
                earlier.slot
            }
            None => self.new_slot(),
        };
        self.program.scope.callables.insert(function.name.text.to_string(), Arc::new(callable));
    }

    fn define_function(&mut self, function: &'a Function<'a>) {
        let Some(callable) = self.program.scope.callables.get(&*function.name.text).cloned() else { return };
        self.body = Body::new(callable.polarity.map_or(Layer::Function, Layer::Policy));
        for (written, param) in function.params.iter().zip(&callable.params) {
            let local = self.body.local(param.ty.clone());
            self.name_local(&written.name.text, Binding::Variable(local), written.name.span);
        }
        let body = self.check(&function.body, &callable.returns);
        if let Some((declared, span)) = function.polarity {
            let derived = self.body.derived.0;
            if derived > declared {
                let message = format!("`{}` is declared `{declared}`, but its body is `{derived}`", function.name.text);
                self.report(span, Unmet::new(Gate::Polarity, "understated", message).understated(declared, derived));
            }
            self.check_ceiling(declared, span);
        }
        self.function(callable.slot, callable.params.len(), body);
    }

    fn check_ceiling(&mut self, derived: Polarity, span: Span) {
        if let Some(ceiling) = self.enacted.filter(|ceiling| derived > *ceiling) {
            let message = format!("this is `{derived}`, but the verb that enacts it is declared `{ceiling}`");
            self.report(span, Unmet::new(Gate::Polarity, "exceeds-verb", message).understated(ceiling, derived));
        }
    }

    /// Gives the statements. An operator's bindings are top-level names; those of enacted code end with it.
    fn declare_globals(&mut self, items: &[&'a Item<'a>]) -> Vec<&'a Expr<'a>> {
        let mut statements = Vec::new();
        for item in items {
            let ItemKind::Statement(statement) = &item.kind else { continue };
            if self.proven_files.contains(&item.span.file) {
                self.refuse(item.span, Gate::Proof, "statement", "a proven module holds only definitions");
            } else if self.enacted.is_none() && item.span.file != 0 {
                self.refuse(item.span, Gate::Grammar, "statement", "a file that another uses holds only definitions");
            } else if let (ExprKind::Bind(binding, _), None) = (&statement.kind, self.enacted) {
                let global = (self.program.scope.globals.len(), self.ty(&binding.ty));
                if self.program.scope.globals.contains_key(&*binding.name.text) {
                    self.duplicate(binding.name.span, &binding.name.text);
                } else {
                    self.program.scope.globals.insert(binding.name.text.to_string(), global);
                    statements.push(statement);
                }
            } else {
                statements.push(statement);
            }
        }
        self.uses.clear();
        statements
    }

    fn top_level(&mut self, statements: &[&'a Expr<'a>]) {
        let Some(last) = statements.last() else { return };
        self.body = Body::new(Layer::Policy(self.enacted.unwrap_or(Polarity::Destructive)));
        self.body.bound_globals = self.enacted.is_none().then_some(0);
        let step = |statement: &&'a Expr<'a>| match (&statement.kind, self.body.bound_globals) {
            (ExprKind::Bind(binding, value), Some(index)) => {
                self.bind_global(&binding.name.text, index, value, statement.span)
            }
            _ if statement.span == last.span => self.infer(statement, None),
            _ => self.discard(statement),
        };
        let body = ir::Expr::sequence(statements.iter().map(step).collect(), last.span);
        self.check_ceiling(self.body.derived.0, self.body.derived.1);
        self.script = Some(Script { ty: body.ty.clone(), entry: self.entry(body) });
    }

    fn bind_global(&mut self, name: &str, index: usize, value: &'a Expr<'a>, span: Span) -> ir::Expr {
        let ty = self.program.scope.globals[name].1.clone();
        let value = self.check(value, &ty);
        self.body.bound_globals = Some(index + 1);
        ir::Expr::new(Node::Bind(Variable::Global { index, bound: true }), vec![value], crate::Type::Nil, span)
    }
}
