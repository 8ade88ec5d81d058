//! Literals, which take the type that their place declares.

use std::collections::BTreeSet;

use rust_decimal::Decimal;

use super::Checker;
use super::expr::{has_fraction, is_flexible};
use crate::ir::{self, Node, constants};
use crate::json::number;
use crate::library::forms;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind};
use crate::{Gate, RecordType, Type, Unmet, Value};

pub(super) type Member<'a> = (Expr<'a>, Option<Expr<'a>>);

impl<'a> Checker<'a> {
    pub(super) fn none(&mut self, hint: Option<&Type>, span: Span) -> ir::Expr {
        match hint {
            Some(ty @ (Type::Optional(_) | Type::Json | Type::Unknown)) => {
                ir::Expr::constant(Value::Nil, ty.clone(), span)
            }
            Some(ty) => self.report(
                span,
                Unmet::new(Gate::Type, "mismatch", format!("a {ty} cannot be `none`")).mismatch(ty, "none"),
            ),
            None => self.undeclared(span),
        }
    }

    pub(super) fn undeclared(&mut self, span: Span) -> ir::Expr {
        let unmet = Unmet::new(Gate::Type, "undeclared", "nothing here declares the type of this");
        self.report(span, unmet.help("bind it first: `name: T = …`"))
    }

    pub(super) fn number(&mut self, digits: &str, negative: bool, hint: Option<&Type>, span: Span) -> ir::Expr {
        let text: String = negative.then_some('-').into_iter().chain(digits.chars().filter(|c| *c != '_')).collect();
        let exact = || Decimal::from_str_exact(&text).ok();
        let (value, ty) = match hint.map(Type::required) {
            Some(Type::Json) => (exact().map(number::from_dec), Type::Json),
            hint if hint == Some(&Type::Dec) || text.contains('.') => (exact().map(Value::Dec), Type::Dec),
            _ => (text.parse().ok().map(Value::Int), Type::Int),
        };
        match value {
            Some(value) => ir::Expr::constant(value, ty, span),
            None => self.refuse(span, Gate::Type, "overflow", format!("this number has too many digits for {ty}")),
        }
    }

    pub(super) fn interpolation(&mut self, parts: &'a [Expr<'a>], is_json: bool, span: Span) -> ir::Expr {
        let parts = parts.iter().filter(|part| !matches!(&part.kind, ExprKind::Text(text) if text.is_empty()));
        let text = text_of(parts.map(|part| self.infer(part, None)).collect(), span);
        if is_json { text.widened(Type::Json) } else { text }
    }

    pub(super) fn list(&mut self, items: &'a [Expr<'a>], hint: Option<&Type>, span: Span) -> ir::Expr {
        let declared = match hint.map(Type::required) {
            Some(Type::List(item)) => Some(Type::clone(item)),
            Some(ty @ (Type::Json | Type::Unknown)) => Some(ty.clone()),
            _ => None,
        };
        let Some((items, item)) = self.alike(items.iter().collect(), declared) else { return self.undeclared(span) };
        let list = match constants(&items) {
            Some(values) => ir::Expr::constant(Value::list(values), Type::list(item), span),
            None => ir::Expr::new(Node::List, items, Type::list(item), span),
        };
        as_declared(list, hint)
    }

    /// Expressions of one type. Unless that is declared, it is the type of the first that has one of its own.
    fn alike(&mut self, exprs: Vec<&'a Expr<'a>>, declared: Option<Type>) -> Option<(Vec<ir::Expr>, Type)> {
        let (mut leader, ty) = match declared {
            Some(ty) => (None, ty),
            None => {
                let at = exprs
                    .iter()
                    .position(|expr| !is_flexible(expr))
                    .or_else(|| exprs.iter().position(|expr| has_fraction(expr)));
                let leader = self.infer(exprs.get(at.unwrap_or(0))?, None);
                let ty = leader.ty.clone();
                (Some((at.unwrap_or(0), leader)), ty)
            }
        };
        let check = |(at, expr)| {
            leader.take_if(|(leads, _)| *leads == at).map_or_else(|| self.check(expr, &ty), |(_, checked)| checked)
        };
        Some((exprs.into_iter().enumerate().map(check).collect(), ty))
    }

    pub(super) fn braces(&mut self, members: &'a [Member<'a>], hint: Option<&Type>, span: Span) -> ir::Expr {
        let is_set = members.first().is_some_and(|(_, value)| value.is_none());
        match hint.map(Type::required) {
            Some(Type::Unknown) => ir::Expr::unknown(span),
            Some(ty @ Type::Record(record)) => self.record(members, record, ty, span),
            Some(Type::Json) => {
                let entries = self.named_members(members).into_iter().flat_map(|(name, at, value)| {
                    [ir::Expr::constant(Value::text(name), Type::Str, at), self.check(value, &Type::Json)]
                });
                let entries = entries.collect();
                as_declared(map(entries, Type::map(Type::Str, Type::Json), span), hint)
            }
            Some(Type::Set(member)) => self.set(members, Some(Type::clone(member)), span),
            Some(Type::Map(entry)) => self.entries(members, Some(entry.0.clone()), Some(entry.1.clone()), span),
            _ if is_set => self.set(members, None, span),
            _ if members
                .iter()
                .any(|(key, _)| matches!(key.kind, ExprKind::Name(name) if self.stored(name, span).is_none())) =>
            {
                self.undeclared(span)
            }
            _ => self.entries(members, None, None, span),
        }
    }

    fn set(&mut self, members: &'a [Member<'a>], declared: Option<Type>, span: Span) -> ir::Expr {
        if let Some(value) = members.iter().find_map(|(_, value)| value.as_ref()) {
            return self.refuse(value.span, Gate::Type, "mismatch", "a set is written `{a, b}`");
        }
        let Some((members, ty)) = self.alike(members.iter().map(|(member, _)| member).collect(), declared) else {
            return self.undeclared(span);
        };
        self.check_key(&ty, span);
        map(members.into_iter().flat_map(|member| [member, ir::Expr::nil(span)]).collect(), Type::set(ty), span)
    }

    fn entries(&mut self, members: &'a [Member<'a>], key: Option<Type>, value: Option<Type>, span: Span) -> ir::Expr {
        let Some(values) = members.iter().map(|(_, value)| value.as_ref()).collect() else {
            return self.refuse(span, Gate::Type, "mismatch", "a map is written `{key: value}`");
        };
        let keys = self.alike(members.iter().map(|(key, _)| key).collect(), key);
        let Some(((keys, key), (values, value))) = keys.zip(self.alike(values, value)) else {
            return self.undeclared(span);
        };
        self.check_key(&key, span);
        let mut seen = BTreeSet::new();
        if let Some(again) =
            keys.iter().find(|key| key.ty != Type::Unknown && key.as_constant().is_some_and(|key| !seen.insert(key)))
        {
            self.refuse(again.span, Gate::Name, "duplicate", "this key is given twice");
        }
        map(keys.into_iter().zip(values).flat_map(|(key, value)| [key, value]).collect(), Type::map(key, value), span)
    }

    /// Each `name: value`. A name alone stands for the variable of that name.
    pub(super) fn named_members(&mut self, members: &'a [Member<'a>]) -> Vec<(&'a str, Span, &'a Expr<'a>)> {
        let (mut named, mut seen) = (Vec::new(), BTreeSet::new());
        for (key, value) in members {
            let name = match (&key.kind, value) {
                (ExprKind::Name(name), _) => *name,
                (ExprKind::Text(name), Some(_)) => name,
                _ => {
                    self.refuse(key.span, Gate::Grammar, "unexpected-token", "expected `name: value`");
                    continue;
                }
            };
            if seen.insert(name) {
                named.push((name, key.span, value.as_ref().unwrap_or(key)));
            } else {
                self.refuse(key.span, Gate::Name, "duplicate", format!("`{name}` is given twice"));
            }
        }
        named
    }

    fn record(&mut self, members: &'a [Member<'a>], record: &RecordType, ty: &Type, span: Span) -> ir::Expr {
        let mut given = Vec::new();
        for (name, at, value) in self.named_members(members) {
            match record.field(name) {
                Some(field) => given.push((field, self.check(value, &record.fields[field].1))),
                None => drop(
                    self.report(at, self.unknown("field", name, record.fields.iter().map(|(name, _)| name.as_str()))),
                ),
            }
        }
        // Fields are evaluated as they are written, and laid out as they are declared.
        let order_shows = !given.is_sorted_by_key(|(field, _)| *field) && given.iter().any(|(_, value)| value.assigns);
        let (mut fields, mut before) = (vec![None; record.fields.len()], Vec::new());
        for (field, value) in given {
            fields[field] = Some(if order_shows { self.held(value, &mut before) } else { value });
        }
        let filled = |(given, (name, ty)): (Option<ir::Expr>, &(String, Type))| match given {
            Some(given) => given,
            None if ty.is_optional() => ir::Expr::constant(Value::Nil, ty.clone(), span),
            None => self.report(
                span,
                Unmet::new(Gate::Type, "missing", format!("the field `{name}` is missing")).mismatch(ty, "missing"),
            ),
        };
        let fields: Vec<ir::Expr> = fields.into_iter().zip(&record.fields).map(filled).collect();
        before.push(match constants(&fields) {
            Some(values) => ir::Expr::constant(Value::record(values), ty.clone(), span),
            None => ir::Expr::new(Node::Record, fields, ty.clone(), span),
        });
        ir::Expr::sequence(before, span)
    }
}

/// The texts of the parts, end to end.
pub(super) fn text_of(mut parts: Vec<ir::Expr>, span: Span) -> ir::Expr {
    match &parts[..] {
        [] => ir::Expr::constant(Value::text(""), Type::Str, span),
        [only] if only.ty == Type::Str => parts.remove(0),
        _ => forms::call(&forms::TEXT, parts, Type::Str, span),
    }
}

/// `entries` holds keys and values in turn.
fn map(entries: Vec<ir::Expr>, ty: Type, span: Span) -> ir::Expr {
    match constants(&entries) {
        Some(values) => ir::Expr::constant(
            Value::map(values.chunks(2).map(|entry| (entry[0].clone(), entry[1].clone())).collect()),
            ty,
            span,
        ),
        None => forms::call(&forms::MAP, entries, ty, span),
    }
}

/// In a `json` place a collection is converted, which bounds how deeply it can nest.
fn as_declared(collection: ir::Expr, hint: Option<&Type>) -> ir::Expr {
    let span = collection.span;
    if hint.is_some_and(|hint| *hint.required() == Type::Json) {
        forms::call(&forms::TO_JSON, vec![collection], Type::Json, span)
    } else {
        collection
    }
}
