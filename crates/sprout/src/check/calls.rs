//! Calls: to functions, and to the forms that look like them.

use super::Checker;
use super::control::action;
use crate::bytecode::Action;
use crate::definition::listed;
use crate::ir::{self, Node};
use crate::library::{built_ins, forms, overloads};
use crate::scope::Callable;
use crate::source::Span;
use crate::syntax::ast::{Edit, Expr, ExprKind, Name};
use crate::{DefinitionKind, Gate, Param, Type, Unmet, Value, code};

/// Names that are called like functions, and that the checker or the parser knows.
pub(super) const FORMS: [&str; 15] = [
    "checkpoint",
    "restore",
    "enact",
    "parse",
    "task",
    "try",
    "defer",
    "quote",
    "splice",
    "all",
    "any",
    "count",
    "sum",
    "filter",
    "each",
];

impl<'a> Checker<'a> {
    pub(super) fn call(
        &mut self,
        name: &'a Name<'a>,
        arguments: &'a [Expr<'a>],
        hint: Option<&Type>,
        span: Span,
    ) -> ir::Expr {
        let text = &*name.text;
        // An operator's function may hide a built-in, though not from the standard modules.
        let declared = self.program.scope.callables.get(text).filter(|_| text != "try");
        let declared =
            declared.filter(|_| !self.program.files.source(span).is_standard() || overloads(text).is_none()).cloned();
        if let Some(function) = declared {
            self.uses.insert((DefinitionKind::Function, text.to_owned()));
            return self.apply(text, &function, arguments, span);
        }
        match overloads(text) {
            Some(signatures) => self.built_in(signatures, arguments, hint, span),
            None if FORMS.contains(&text) => self.form(text, arguments, hint, span),
            None => self.report(name.span, self.unknown_function(text)),
        }
    }

    fn unknown_function(&self, name: &str) -> Unmet {
        let scope = &self.program.scope;
        let known = scope
            .callables
            .keys()
            .map(String::as_str)
            .chain(built_ins().map(|(_, built_in)| built_in.name()))
            .chain(FORMS);
        let unmet = self.unknown("function", name, known);
        let tool = name.strip_prefix("cap-").unwrap_or(name);
        if scope.templates.contains_key(name) {
            unmet.help("a template expands only inside `quote`")
        } else if name.starts_with("cap-") || scope.tools.contains_key(tool) {
            unmet.help(format!("an effect takes its arguments after a space: `cap-{tool} {{ name: value }}`"))
        } else {
            unmet
        }
    }

    pub(super) fn apply(&mut self, name: &str, callable: &Callable, arguments: &'a [Expr<'a>], span: Span) -> ir::Expr {
        let arguments = self.positional(name, &callable.params, arguments, span);
        ir::Expr::new(
            Node::Call { slot: callable.slot, is_verb: callable.polarity.is_some() },
            arguments,
            callable.returns.clone(),
            span,
        )
    }

    pub(super) fn positional(
        &mut self,
        name: &str,
        params: &[Param],
        arguments: &'a [Expr<'a>],
        span: Span,
    ) -> Vec<ir::Expr> {
        if arguments.len() != params.len() {
            let unmet = Unmet::new(Gate::Type, "arity", format!("`{name}` takes ({})", listed(params)));
            self.report(span, unmet.mismatch(params.len(), arguments.len()));
        }
        arguments.iter().zip(params).map(|(argument, param)| self.check(argument, &param.ty)).collect()
    }

    pub(super) fn form(&mut self, name: &str, arguments: &'a [Expr<'a>], hint: Option<&Type>, span: Span) -> ir::Expr {
        match (name, arguments) {
            ("checkpoint", [] | [_]) => self.checkpoint(arguments.first(), span),
            ("restore", [] | [_]) => self.effect("cap-restore", arguments, hint, span),
            ("enact", [code]) => self.enact(code, span),
            ("try", [body]) => self.attempt(body, hint, span),
            ("task", [call]) => self.task(call, span),
            ("parse", [text]) => {
                self.require_policy("`parse`", span);
                // As plain `code` it is checked when it is enacted.
                let ty = hint
                    .filter(|hint| matches!(hint, Type::Result(_)))
                    .map_or(Type::Code, |_| Type::result(Type::Code));
                action(Action::Parse, vec![self.check(text, &Type::Str)], ty, span)
            }
            ("checkpoint" | "restore" | "enact" | "task" | "parse", _) => {
                self.refuse(span, Gate::Type, "arity", format!("`{name}` takes one argument"))
            }
            _ => {
                self.refuse(span, Gate::Grammar, "unexpected-token", format!("this is written `{name}(x: T in xs, e)`"))
            }
        }
    }

    pub(super) fn quote(&mut self, inside: Span, span: Span) -> ir::Expr {
        self.require_policy("`quote`", span);
        let text = code::dedented(self.program.files.text(inside));
        action(Action::Quote, vec![ir::Expr::constant(text.into(), Type::Code, span)], Type::Code, span)
    }

    pub(super) fn splice(&mut self, code: &'a Expr<'a>, edits: &'a [Edit<'a>], span: Span) -> ir::Expr {
        let mut operands = vec![self.check(code, &Type::Code)];
        let text = |text: &str| ir::Expr::constant(Value::text(text), Type::Str, span);
        for Edit { action, operands: given } in edits {
            let name = if action.text == "insert" { "insert-before" } else { &action.text };
            match (name, &given[..]) {
                ("replace" | "insert-before" | "insert-after", [target, new]) => {
                    operands.extend([text(name), self.tokens(target, true), self.tokens(new, false)])
                }
                ("delete", [target]) => operands.extend([text(name), self.tokens(target, true), text("")]),
                _ => {
                    let message = "an edit is `replace(old, new)`, `insert-before(old, new)`, `insert-after(old, new)` or `delete(old)`";
                    self.refuse(action.span, Gate::Grammar, "edit", message);
                }
            }
        }
        forms::call(&forms::SPLICE, operands, Type::result(Type::Code), span)
    }

    /// An operand of an edit. Text that a program computed becomes code only through `parse` or `to-code`.
    fn tokens(&mut self, expr: &'a Expr<'a>, is_target: bool) -> ir::Expr {
        match &expr.kind {
            ExprKind::Effect(Name { text, .. }, arguments) if arguments.is_empty() => {
                ir::Expr::constant(Value::text(text), Type::Code, expr.span)
            }
            ExprKind::Text(text) => ir::Expr::constant(Value::text(text), Type::Code, expr.span),
            _ => match self.infer(expr, None) {
                target if is_target && matches!(target.ty, Type::Int | Type::Str) => target,
                other => self.fit(other, &Type::Code),
            },
        }
    }
}
