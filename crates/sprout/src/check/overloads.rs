//! Calls to built-ins, which alone are generic and may share a name.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Checker;
use super::expr::{has_fraction, is_flexible, keyed_fact};
use crate::bytecode::{Access, Callee};
use crate::library::Signature;
use crate::library::patterns::{self, Pattern};
use crate::source::Span;
use crate::syntax::ast::Expr;
use crate::{Gate, Type, Unmet, Value, ir};

/// What each capital in a signature stands for.
#[derive(Clone, Default)]
struct Generics(SmallVec<(char, Type), 2>);

impl Generics {
    fn get(&self, name: char) -> Option<&Type> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, ty)| ty)
    }

    /// Whether `actual` has the shape of `pattern`, binding the capitals that are still free.
    fn unify(&mut self, pattern: &Type, actual: &Type) -> bool {
        match (pattern, actual) {
            (Type::Generic(name), _) => match self.get(*name) {
                Some(bound) => bound.agrees(actual),
                None => {
                    self.0.push((*name, actual.clone()));
                    true
                }
            },
            (Type::List(a), Type::List(b))
            | (Type::Set(a), Type::Set(b))
            | (Type::Optional(a), Type::Optional(b))
            | (Type::Result(a), Type::Result(b)) => self.unify(a, b),
            (Type::Map(a), Type::Map(b)) => self.unify(&a.0, &b.0) && self.unify(&a.1, &b.1),
            _ => pattern.agrees(actual),
        }
    }

    /// The same for an argument, where a `T` may stand for a `T?`.
    fn accept(&mut self, pattern: &Type, actual: &Type) -> bool {
        match self.filled(pattern) {
            Some(place) => actual.fits(&place),
            None => self.unify(if actual.is_optional() { pattern } else { pattern.required() }, actual),
        }
    }

    /// Binds what it can from the type that the call's place declares.
    fn expecting(&self, returns: &Type, hint: Option<&Type>) -> Option<Self> {
        let hint = match hint? {
            Type::Result(inner) if returns.is_optional() => inner,
            hint => hint,
        };
        [(returns, hint), (returns.required(), hint.required())].into_iter().find_map(|(returns, hint)| {
            let mut generics = self.clone();
            generics.unify(returns, hint).then_some(generics)
        })
    }

    fn filled(&self, pattern: &Type) -> Option<Type> {
        Some(match pattern {
            Type::Generic(name) => self.get(*name)?.clone(),
            Type::List(item) => Type::list(self.filled(item)?),
            Type::Set(item) => Type::set(self.filled(item)?),
            Type::Optional(inner) => Type::optional(self.filled(inner)?),
            Type::Result(inner) => Type::result(self.filled(inner)?),
            Type::Map(entry) => Type::map(self.filled(&entry.0)?, self.filled(&entry.1)?),
            other => other.clone(),
        })
    }
}

impl<'a> Checker<'a> {
    pub(super) fn built_in(
        &mut self,
        signatures: &'static [Signature],
        arguments: &'a [Expr<'a>],
        hint: Option<&Type>,
        span: Span,
    ) -> ir::Expr {
        let of_arity = signatures.iter().filter(|signature| signature.params.len() == arguments.len());
        let mut candidates: SmallVec<_, 4> = of_arity.map(|signature| (signature, Generics::default())).collect();
        let mut checked = vec![ir::Expr::unknown(span); arguments.len()];
        // Literals come last, to take their types from the other arguments.
        let mut order: SmallVec<usize, 4> = (0..arguments.len()).collect();
        order.sort_by_cached_key(|at| (is_flexible(&arguments[*at]), !has_fraction(&arguments[*at])));
        for at in order {
            let expected = candidates
                .iter()
                .find_map(|(signature, generics)| Some((*signature, generics.expecting(&signature.returns, hint)?)));
            let place = expected
                .as_ref()
                .or(candidates.first())
                .and_then(|(signature, generics)| generics.filled(&signature.params[at].ty));
            checked[at] = self.infer(&arguments[at], place.as_ref());
            if let ([_], Some(place)) =
                (&candidates[..], candidates.first().and_then(|(only, generics)| generics.filled(&only.params[at].ty)))
            {
                checked[at] = self.fit(std::mem::replace(&mut checked[at], ir::Expr::unknown(span)), &place);
            }
            candidates.retain_mut(|(signature, generics)| generics.accept(&signature.params[at].ty, &checked[at].ty));
        }
        if checked.iter().any(|argument| argument.ty == Type::Unknown) {
            return ir::Expr::unknown(span);
        }
        let Some((signature, generics)) = candidates.into_iter().next() else {
            return self.report(span, no_overload(signatures, &checked));
        };
        let returns = generics
            .filled(&signature.returns)
            .or_else(|| generics.expecting(&signature.returns, hint)?.filled(&signature.returns));
        let returns = match returns {
            Some(returns) => returns,
            None if signature.built_in.name() == "fail" => Type::Nil,
            None => return self.undeclared(span),
        };
        if let Some((key, _)) = returns.as_map() {
            self.check_key(key, span);
        }
        let fitted = |(argument, param): (ir::Expr, &crate::Param)| match generics.filled(&param.ty) {
            Some(place) => self.fit(argument, &place),
            None => argument,
        };
        let checked = checked.into_iter().zip(&signature.params).map(fitted).collect();
        self.library_site(signature, checked, returns, span)
    }

    fn library_site(
        &mut self,
        signature: &'static Signature,
        mut arguments: Vec<ir::Expr>,
        returns: Type,
        span: Span,
    ) -> ir::Expr {
        let name = signature.built_in.name();
        if signature.built_in.reads_conversation && !self.body.reads_facts() {
            return self.refuse(
                span,
                Gate::Name,
                "out-of-reach",
                format!("`{name}` reads the conversation, as only rules and handlers may"),
            );
        }
        self.program.asks_origin |= signature.built_in.reads_conversation;
        if let (Some(id), "has" | "get") = (arguments.first().and_then(keyed_fact), name) {
            let access = if name == "has" { Access::HasEntry(id) } else { Access::OptionalEntry(id) };
            return ir::Expr::site(Callee::Host(access), arguments.split_off(1), returns, span);
        }
        let pattern = signature.params.iter().zip(&arguments).find(|(param, _)| param.name == patterns::PARAMETER);
        let pattern =
            pattern.and_then(|(_, argument)| Some((argument.as_constant().and_then(Value::as_str)?, argument.span)));
        let compiled = match pattern.map(|(pattern, at)| (self.pattern(pattern), at)) {
            Some((Err(cause), at)) => return self.refuse(at, Gate::Grammar, "pattern", cause),
            Some((Ok(compiled), _)) => Some(compiled),
            None => None,
        };
        ir::Expr::site(Callee::Library(signature.built_in, compiled), arguments, returns, span)
    }

    fn pattern(&mut self, written: &str) -> Result<Arc<Pattern>, String> {
        if let Some(compiled) = self.patterns.get(written) {
            return Ok(compiled.clone());
        }
        let size = patterns::Size::of(written)?;
        if self.program.code.pattern_weight + size.weight > patterns::MAX_PROGRAM_WEIGHT {
            return Err("this program's patterns are too large together".to_owned());
        }
        self.program.code.pattern_weight += size.weight;
        let compiled = Pattern::compile(written, size)?;
        self.patterns.insert(written.to_owned(), compiled.clone());
        Ok(compiled)
    }
}

fn no_overload(signatures: &[Signature], arguments: &[ir::Expr]) -> Unmet {
    let expected = signatures.iter().map(|signature| signature.built_in.signature).collect::<Vec<_>>().join(" or ");
    let actual =
        format!("({})", arguments.iter().map(|argument| argument.ty.to_string()).collect::<Vec<_>>().join(", "));
    let name = signatures.first().map_or("", |signature| signature.built_in.name());
    Unmet::new(Gate::Type, "mismatch", format!("`{name}` does not take {actual}")).mismatch(expected, actual)
}
