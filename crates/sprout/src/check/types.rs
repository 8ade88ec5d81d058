//! Written types to types.

use super::Checker;
use crate::library::RECORD_TYPES;
use crate::source::Span;
use crate::syntax::ast::{TypeExpr, Typed};
use crate::tool::MAX_PARAMS;
use crate::types::MAX_TYPE_DEPTH;
use crate::{DefinitionKind, Gate, Param, Type, Unmet};

/// Records that hold each other twice over would otherwise stand for a type too vast to print.
const MAX_TYPE_SIZE: usize = 10_000;
const PLAIN: [&str; 9] = ["nil", "bool", "int", "dec", "str", "time", "span", "json", "code"];
const SHAPES: [(&str, &str); 4] =
    [("list", "list[T]"), ("set", "set[T]"), ("map", "map[K, V]"), ("result", "result[T]")];

impl<'a> Checker<'a> {
    pub(super) fn ty(&mut self, written: &'a TypeExpr<'a>) -> Type {
        if self.type_depth > MAX_TYPE_DEPTH {
            return self.too_deep(written.span);
        }
        self.type_depth += 1;
        let arguments: Vec<Type> = written.arguments.iter().map(|argument| self.ty(argument)).collect();
        let ty = Type::built_in(&written.name.text, &arguments).unwrap_or_else(|| self.named_type(written));
        self.type_depth -= 1;
        if let Some((key, _)) = ty.as_map() {
            self.check_key(key, written.span);
        }
        self.bounded(if written.optional { Type::optional(ty) } else { ty }, written.span)
    }

    pub(super) fn check_key(&mut self, key: &Type, span: Span) {
        if !key.is_key() {
            let unmet = Unmet::new(Gate::Type, "key", format!("a {key} cannot be a map's key or a set's member"));
            self.report(span, unmet.mismatch("bool, int, dec, str, time or span", key));
        }
    }

    fn bounded(&mut self, ty: Type, span: Span) -> Type {
        if ty.depth() <= MAX_TYPE_DEPTH && ty.size() <= MAX_TYPE_SIZE {
            return ty;
        }
        self.too_deep(span)
    }

    fn too_deep(&mut self, span: Span) -> Type {
        let message = format!("a type may nest {MAX_TYPE_DEPTH} levels deep and have {MAX_TYPE_SIZE} parts");
        self.refuse(span, Gate::Type, "too-deep", message).ty
    }

    fn named_type(&mut self, written: &'a TypeExpr<'a>) -> Type {
        let (name, span) = (&*written.name.text, written.span);
        let shape = SHAPES.iter().find(|(known, _)| *known == name).map(|(_, shape)| *shape);
        if let Some(shape) = shape.or((!written.arguments.is_empty()).then_some(name)) {
            return self.refuse(span, Gate::Type, "arity", format!("this type is written `{shape}`")).ty;
        }
        if self.resolving.contains(&name) {
            let unmet = Unmet::new(Gate::Type, "recursive", format!("the record `{name}` holds itself"));
            return self.report(span, unmet.help("use `json` for data that nests without bound")).ty;
        }
        self.declare_record(name);
        if let Some(ty) = self.program.scope.types.get(name) {
            self.uses.insert((DefinitionKind::Type, name.to_owned()));
            return ty.clone();
        }
        RECORD_TYPES.get(name).cloned().unwrap_or_else(|| {
            let declared = self.program.scope.types.keys().map(String::as_str).chain(self.unresolved.keys().copied());
            let unmet = self.unknown("type", name, declared.chain(PLAIN).chain(RECORD_TYPES.keys().copied()));
            let unmet = match name {
                "string" | "String" | "text" => unmet.help("text is `str`"),
                "float" | "number" | "double" | "decimal" => unmet.help("a number is an `int` or a `dec`"),
                _ => unmet,
            };
            self.report(span, unmet).ty
        })
    }

    /// Resolves a declared record, unless that is done already.
    pub(super) fn declare_record(&mut self, name: &'a str) {
        let Some((span, fields)) = self.unresolved.remove(name) else { return };
        if PLAIN.contains(&name) || SHAPES.iter().any(|(known, _)| *known == name) {
            return self.duplicate(span, name);
        }
        let outer = std::mem::take(&mut self.uses);
        self.resolving.push(name);
        let fields = self.params(fields).into_iter().map(|Param { name, ty }| (name, ty)).collect();
        self.resolving.pop();
        let uses = std::mem::replace(&mut self.uses, outer);
        if let Some(defined) = self.program.scope.definitions.get_mut(&(DefinitionKind::Type, name.to_owned())) {
            defined.uses = uses;
        }
        let ty = self.bounded(Type::declared_record(name, fields), span);
        self.program.scope.types.insert(name.to_owned(), ty);
    }

    pub(super) fn params(&mut self, written: &'a [Typed<'a>]) -> Vec<Param> {
        if let Some(extra) = written.get(MAX_PARAMS) {
            self.refuse(extra.name.span, Gate::Grammar, "too-large", format!("at most {MAX_PARAMS} may be listed"));
        }
        let mut params: Vec<Param> = Vec::new();
        for Typed { name, ty } in written.iter().take(MAX_PARAMS) {
            if params.iter().any(|earlier| earlier.name == name.text) {
                self.duplicate(name.span, &name.text);
            }
            params.push(Param { name: name.text.to_string(), ty: self.ty(ty) });
        }
        params
    }
}
