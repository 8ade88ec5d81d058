//! Expressions: comparing one with its place, and resolving names.

use super::Checker;
use super::body::{Binding, Layer};
use super::control::Use;
use crate::bytecode::{Access, Callee};
use crate::ir::{self, Node, Variable};
use crate::library::forms;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name, Operator};
use crate::{Ambient, Gate, Type, Unmet, Value};

impl<'a> Checker<'a> {
    /// An expression in a place of a declared type.
    pub(super) fn check(&mut self, expr: &'a Expr<'a>, place: &Type) -> ir::Expr {
        let checked = self.infer(expr, Some(place));
        self.fit(checked, place)
    }

    pub(super) fn fit(&mut self, expr: ir::Expr, place: &Type) -> ir::Expr {
        if expr.ty.agrees(place) {
            return expr;
        }
        if expr.ty.fits(place) {
            return expr.widened(place.clone());
        }
        let unmet = Unmet::new(Gate::Type, "mismatch", format!("expected {place}, found {}", expr.ty))
            .mismatch(place, &expr.ty);
        let mut last = &expr;
        while let (Node::Sequence, Some(step)) = (&last.node, last.operands.last()) {
            last = step;
        }
        self.report(last.span, Unmet { help: conversion(&expr.ty, place).map(str::to_owned), ..unmet })
    }

    /// `hint` is the type that the place declares. It settles literals, and is not yet compared.
    pub(super) fn infer(&mut self, expr: &'a Expr<'a>, hint: Option<&Type>) -> ir::Expr {
        let span = expr.span;
        // No more would be shown, and wording a problem can take time in proportion to the program.
        if self.problems.len() > 2 * super::MAX_PROBLEMS {
            return ir::Expr::unknown(span);
        }
        let is_json = hint.is_some_and(|hint| *hint.required() == Type::Json);
        let constant = |value, ty| ir::Expr::constant(value, if is_json { Type::Json } else { ty }, span);
        match &expr.kind {
            ExprKind::Nil => ir::Expr::nil(span),
            ExprKind::None => self.none(hint, span),
            ExprKind::Bool(truth) => constant(Value::Bool(*truth), Type::Bool),
            ExprKind::Text(text) => constant(Value::text(text), Type::Str),
            ExprKind::Duration(millis) => ir::Expr::constant(Value::Span(*millis), Type::Span, span),
            ExprKind::Number { digits, negative } => self.number(digits, *negative, hint, span),
            ExprKind::Interpolation(parts) => self.interpolation(parts, is_json, span),
            ExprKind::List(items) => self.list(items, hint, span),
            ExprKind::Braces(members) => self.braces(members, hint, span),
            ExprKind::Name(name) => self.name(name, hint, span),
            ExprKind::Sequence(steps) => self.sequence(steps, Use::Value(hint), span),
            ExprKind::Bind(binding, value) => self.bind(binding, value, span),
            ExprKind::Assign(target, value) => self.assign(target, value, span),
            ExprKind::If(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise.as_deref(), Use::Value(hint), span)
            }
            ExprKind::While(condition, body) => self.repetition(condition, body, span),
            ExprKind::Loop(each) => self.each(each, hint, span),
            ExprKind::Not(inner) => ir::Expr::new(Node::Not, vec![self.check(inner, &Type::Bool)], Type::Bool, span),
            ExprKind::Negate(inner) => self.negation(inner, hint, span),
            ExprKind::And(operands) => self.logical(Node::And, operands, span),
            ExprKind::Or(operands) => self.logical(Node::Or, operands, span),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, hint, span),
            ExprKind::Field(record, name) => {
                let record = self.infer(record, None);
                self.field(record, name, span)
            }
            ExprKind::Index(collection, key) => {
                let collection = self.infer(collection, None);
                let key = self.key(&collection, key);
                index(collection, key, span)
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, hint, span),
            ExprKind::Effect(name, arguments) => self.effect(&name.text, arguments, hint, span),
            ExprKind::Close => {
                let unmet = Unmet::new(Gate::Grammar, "stray-close", "`!` stands alone in a sequence: `( … ; ! )`");
                self.report(span, unmet.help("to negate, write `not`"))
            }
            ExprKind::Defer(defer) => self.defer(defer, span),
            ExprKind::Quote(inside) => self.quote(*inside, span),
            ExprKind::Splice(code, edits) => self.splice(code, edits, span),
            ExprKind::Invalid => ir::Expr::unknown(span),
        }
    }

    /// A variable, a parameter or a fact.
    pub(super) fn stored(&self, name: &str, span: Span) -> Option<ir::Expr> {
        let (body, scope) = (&self.body, &self.program.scope);
        let (node, ty) = match body.binding(name) {
            Some(Binding::Variable(local) | Binding::Item(local)) => {
                (Node::Variable(Variable::Local(*local)), &body.locals[*local])
            }
            Some(Binding::Input(index, ty)) => (Node::Input(*index), ty),
            None if body.reads_facts() => {
                let id = *scope.facts.get(name)?;
                (Node::Site(Callee::Host(Access::Fact(id))), &self.program.facts[id].ty)
            }
            None if body.layer == Layer::Function => return None,
            None => {
                let (index, ty) = scope
                    .globals
                    .get(name)
                    .filter(|(index, _)| body.bound_globals.is_none_or(|bound| *index < bound))?;
                (Node::Variable(Variable::Global { index: *index, bound: body.bound_globals.is_some() }), ty)
            }
        };
        Some(ir::Expr::leaf(node, ty.clone(), span))
    }

    fn name(&mut self, name: &'a str, hint: Option<&Type>, span: Span) -> ir::Expr {
        if let Some(stored) = self.stored(name, span) {
            return stored;
        }
        let host = |access, ty| ir::Expr::site(Callee::Host(access), Vec::new(), ty, span);
        match Ambient::named(name) {
            Some(ambient) if self.body.reads_facts() => {
                self.program.ambients.insert(ambient);
                host(Access::Ambient(ambient), ambient.ty())
            }
            _ if name == "arguments" && self.body.judges_calls => {
                self.body.reads_arguments = true;
                host(Access::Arguments, Type::Json)
            }
            Some(Ambient::Now) if self.body.layer != Layer::Function => self.effect("cap-now", &[], hint, span),
            _ if matches!(name, "checkpoint" | "restore") => self.form(name, &[], hint, span),
            _ if name.starts_with("cap-") => self.effect(name, &[], hint, span),
            _ => self.report(span, self.unknown_name(name)),
        }
    }

    pub(super) fn unknown_name(&self, name: &str) -> Unmet {
        let scope = &self.program.scope;
        let is_elsewhere = scope.facts.contains_key(name)
            || scope.globals.contains_key(name)
            || Ambient::named(name).is_some()
            || name == "arguments";
        let why = match self.body.layer {
            _ if !is_elsewhere => None,
            Layer::Function => Some("a function reads only its parameters"),
            Layer::Rule | Layer::Handler => {
                Some("the value layer reads only its arguments, facts and the conversation")
            }
            Layer::Policy(_) if scope.globals.contains_key(name) => Some("it is bound further down"),
            Layer::Policy(_) => Some("only rules and handlers read facts and the conversation"),
        };
        if let Some(why) = why {
            return Unmet::new(Gate::Name, "out-of-reach", format!("`{name}` cannot be read here: {why}"));
        }
        let outer = scope.facts.keys().chain(scope.globals.keys()).map(String::as_str);
        let known =
            self.body.names.iter().map(|(name, _)| *name).chain(outer).chain(Ambient::NAMES.map(|(name, _)| name));
        let unmet = self.unknown("name", name, known);
        match name.split_once('-') {
            Some((first, _)) if self.stored(first, Span::default()).is_some() => {
                unmet.help("a minus takes spaces: `a - b`")
            }
            _ if scope.callables.contains_key(name) => unmet.help(format!("call it: `{name}(…)`")),
            _ if matches!(name, "null" | "None") => unmet.help("an absent value is `none`"),
            _ if self.body.judges_calls && unmet.help.is_none() => {
                unmet.help("list each argument that it reads among its parameters")
            }
            _ => unmet,
        }
    }

    pub(super) fn field(&mut self, record: ir::Expr, name: &Name<'_>, span: Span) -> ir::Expr {
        match &record.ty {
            Type::Unknown => record,
            Type::Json => index(record, ir::Expr::constant(Value::text(&name.text), Type::Str, name.span), span),
            Type::Record(declared) => match declared.field(&name.text) {
                Some(at) => {
                    let ty = declared.fields[at].1.clone();
                    ir::Expr::new(Node::Field(at), vec![record], ty, span)
                }
                None => self.report(
                    name.span,
                    self.unknown("field", &name.text, declared.fields.iter().map(|(name, _)| name.as_str())),
                ),
            },
            other => self.not_a(other, "a record", record.span),
        }
    }

    /// Checks what stands in the brackets after a collection.
    pub(super) fn key(&mut self, collection: &ir::Expr, key: &'a Expr<'a>) -> ir::Expr {
        match &collection.ty {
            Type::List(_) => self.check(key, &Type::Int),
            Type::Map(entry) => self.check(key, &entry.0),
            Type::Json | Type::Unknown => {
                let key = self.infer(key, None);
                if key.ty == Type::Int { key } else { self.fit(key, &Type::Str) }
            }
            other => self.not_a(other, "a list, a map or json", collection.span),
        }
    }

    pub(super) fn not_a(&mut self, actual: &Type, expected: &str, span: Span) -> ir::Expr {
        if *actual == Type::Unknown {
            return ir::Expr::unknown(span);
        }
        let unmet = Unmet::new(Gate::Type, "mismatch", format!("expected {expected}, found {actual}"))
            .mismatch(expected, actual);
        self.report(span, Unmet { help: conversion(actual, &Type::Unknown).map(str::to_owned), ..unmet })
    }
}

/// The fact that `expr` reads whole, if it is a map or set, whose entries are kept apart.
pub(super) fn keyed_fact(expr: &ir::Expr) -> Option<usize> {
    match expr.node {
        Node::Site(Callee::Host(Access::Fact(id))) if expr.ty.as_map().is_some() => Some(id),
        _ => None,
    }
}

pub(super) fn index(collection: ir::Expr, key: ir::Expr, span: Span) -> ir::Expr {
    let ty = match &collection.ty {
        Type::List(item) => Type::clone(item),
        Type::Map(entry) => entry.1.clone(),
        Type::Json => return forms::call(&forms::MEMBER, vec![collection, key], Type::Json, span),
        _ => Type::Unknown,
    };
    match keyed_fact(&collection) {
        Some(id) => ir::Expr::site(Callee::Host(Access::Entry(id)), vec![key], ty, span),
        None => ir::Expr::new(Node::Index, vec![collection, key], ty, span),
    }
}

/// Whether its type depends on its place, so that the other operand should be read first.
pub(super) fn is_flexible(expr: &Expr<'_>) -> bool {
    match &expr.kind {
        ExprKind::None | ExprKind::Bool(_) | ExprKind::Text(_) | ExprKind::Number { .. } | ExprKind::Braces(_) => true,
        ExprKind::List(items) | ExprKind::Sequence(items) => items.iter().all(is_flexible),
        ExprKind::Negate(inner) => is_flexible(inner),
        ExprKind::Binary(Operator::Arithmetic(_), a, b) | ExprKind::If(_, a, Some(b)) => {
            is_flexible(b) && is_flexible(a)
        }
        ExprKind::Call(name, _) => matches!(&*name.text, "fail" | "refusal"),
        _ => false,
    }
}

/// Whether a literal has a decimal point in it, which makes the literals beside it decimal too.
pub(super) fn has_fraction(expr: &Expr<'_>) -> bool {
    match &expr.kind {
        ExprKind::Number { digits, .. } => digits.contains('.'),
        ExprKind::List(items) | ExprKind::Sequence(items) => items.iter().any(has_fraction),
        ExprKind::Negate(inner) => has_fraction(inner),
        ExprKind::Binary(Operator::Arithmetic(_), a, b) | ExprKind::If(_, a, Some(b)) => {
            has_fraction(b) || has_fraction(a)
        }
        _ => false,
    }
}

/// Whether `expr` should take its type from the `other` one beside it.
pub(super) fn follows(expr: &Expr<'_>, other: &Expr<'_>) -> bool {
    let has_no_type = match &expr.kind {
        ExprKind::List(items) => items.is_empty(),
        ExprKind::Braces(members) => members.is_empty(),
        kind => matches!(kind, ExprKind::None | ExprKind::Call(..)),
    };
    is_flexible(expr) && (has_no_type || !is_flexible(other) || has_fraction(other))
}

fn conversion(actual: &Type, place: &Type) -> Option<&'static str> {
    Some(match (actual, place.required()) {
        (Type::Optional(_), _) if !place.is_optional() => "it may be `none`: write `x ?? default` or `must(x)`",
        (Type::Result(_), place) if !matches!(place, Type::Result(_)) => {
            "it may be a refusal: test `refused(r)`, or write `must(r)`"
        }
        (Type::Int, Type::Dec) => "convert it with `to-dec`",
        (Type::Dec, Type::Int) => "convert it with `floor`, `ceil` or `round`",
        (Type::Json, _) => "convert it with `as-str`, `as-dec` and their kin, or with `from-json`",
        (Type::Str, Type::Code) => "make code with `quote` or `parse`",
        (_, Type::Json) => "convert it with `to-json`",
        (Type::Nil, _) => "this gives no value; an `if` needs an `else`, and a queued effect has no result yet",
        (_, Type::Str) => "convert it with `to-str`",
        _ => return None,
    })
}
