//! Random well-typed programs, run by the VM and by the reference evaluator.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::reference::{Datum, Evaluator, Expr};
use crate::support::outcome;

type Type = &'static str;

const INT: Type = "int";
const BOOL: Type = "bool";
const DEC: Type = "dec";
const STR: Type = "str";
const MAYBE: Type = "int?";
const LIST: Type = "list[int]";
const MAP: Type = "map[int, int]";
const RECORD: Type = "R";
const NIL: Type = "nil";
const TYPES: [Type; 10] = [INT, INT, INT, BOOL, DEC, STR, MAYBE, LIST, MAP, RECORD];

/// The type that each form gives, its text, and the types of its operands. `T` is any one type.
#[rustfmt::skip]
const FORMS: &[(Type, &str, &[Type])] = &[
    (INT, "$ + $", &[INT, INT]), (INT, "$ - $", &[INT, INT]), (INT, "$ * $", &[INT, INT]), (INT, "$ / $", &[INT, INT]),
    (INT, "$ % $", &[INT, INT]), (INT, "0 - $", &[INT]), (INT, "floor($)", &[DEC]), (INT, "len($)", &[STR]),
    (INT, "len($)", &[LIST]), (INT, "$[$]", &[LIST, INT]), (INT, "$[$]", &[MAP, INT]), (INT, "$ ?? $", &[MAYBE, INT]),
    (INT, "$.n", &[RECORD]), (INT, "sum(@: int in $, $)", &[LIST, INT]), (INT, "count(@: int in $, $)", &[LIST, BOOL]),
    (BOOL, "$ == $", &["T", "T"]), (BOOL, "$ != $", &["T", "T"]), (BOOL, "$ < $", &[INT, INT]),
    (BOOL, "$ <= $", &[INT, INT]), (BOOL, "$ > $", &[INT, INT]), (BOOL, "$ >= $", &[INT, INT]),
    (BOOL, "$ < $", &[DEC, DEC]), (BOOL, "$ >= $", &[STR, STR]), (BOOL, "not $", &[BOOL]),
    (BOOL, "$ and $", &[BOOL, BOOL]), (BOOL, "$ or $", &[BOOL, BOOL]), (BOOL, "$ in $", &[INT, LIST]),
    (BOOL, "$ not in $", &[INT, MAP]), (BOOL, "all(@: int in $, $)", &[LIST, BOOL]),
    (BOOL, "any(@: int in $, $)", &[LIST, BOOL]), (BOOL, "refused(try( $ ))", &[INT]),
    (DEC, "$ + $", &[DEC, DEC]), (DEC, "$ - $", &[DEC, DEC]), (DEC, "to-dec($ % 9)", &[INT]),
    (STR, "$ + $", &[STR, STR]), (STR, "\"{$}:{$}\"", &[INT, BOOL]),
    (MAYBE, "get($, $)", &[MAP, INT]), (MAYBE, "first($)", &[LIST]),
    (LIST, "[$, $]", &[INT, INT]), (LIST, "push($, $)", &[LIST, INT]), (LIST, "take($ + $, 6)", &[LIST, LIST]),
    (LIST, "range($ % 3, 3)", &[INT]), (LIST, "values($)", &[MAP]), (LIST, "$.xs", &[RECORD]),
    (LIST, "filter(@: int in $, $)", &[LIST, BOOL]), (LIST, "each(@: int in $, $)", &[LIST, INT]),
    (MAP, "{$: $}", &[INT, INT]), (RECORD, "r: R = { xs: $, n: $ } ; r", &[LIST, INT]),
    (NIL, "if $ then $", &[BOOL, NIL]), (NIL, "for @: int in $ ( $ )", &[LIST, NIL]),
    (NIL, "@: int = 0 ; while @ < 3 and $ ( @ := @ + 1 ; $ )", &[BOOL, NIL]),
    (NIL, "@: int = 0 ; while @ < 3 ( @ := @ + 1 ; $ )", &[NIL]),
];

/// The type of variable that each assignment changes a part of.
const UPDATES: &[(Type, &str, &[Type])] = &[
    (LIST, "@ := push(@, $)", &[INT]),
    (LIST, "@[$] := $", &[INT, INT]),
    (MAP, "@[$] := $", &[INT, INT]),
    (RECORD, "@.n := $", &[INT]),
    (RECORD, "@.xs[$] := $", &[INT, INT]),
];

#[derive(Default)]
struct Generator {
    state: u64,
    names: usize,
    /// With whether each may be assigned.
    scope: Vec<(String, Type, bool)>,
    signatures: Vec<(Vec<Type>, Type)>,
    is_pure: bool,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Clone>(&mut self, among: impl IntoIterator<Item = T>) -> Option<T> {
        let among: Vec<T> = among.into_iter().collect();
        (!among.is_empty()).then(|| among[self.below(among.len())].clone())
    }

    fn any_type(&mut self) -> Type {
        TYPES[self.below(TYPES.len())]
    }

    fn declare(&mut self, ty: Type, is_assignable: bool) -> String {
        self.names += 1;
        self.scope.push((format!("v{}", self.names), ty, is_assignable));
        format!("v{}", self.names)
    }

    fn leaf(&mut self, ty: Type) -> Expr {
        let variable = self.pick(self.scope.clone().into_iter().filter(|(_, own, _)| *own == ty));
        let n = [0, 1, 1, 2, 2, 3, 7, -1, -4][self.below(9)];
        let int = if self.below(40) == 0 { [i64::MAX, i64::MIN, 1 << 32][self.below(3)] } else { n };
        match (variable, ty) {
            (Some((name, ..)), _) if self.below(4) > 0 => Expr::Variable(name),
            (_, INT) => Expr::Literal(format!("({int})"), Datum::Int(int)),
            (_, BOOL) => Expr::Literal((n > 1).to_string(), Datum::Bool(n > 1)),
            (_, DEC) => Expr::Literal(format!("{}.5", n.abs()), Datum::Tenths(n.abs() * 10 + 5)),
            (_, STR) => Expr::Literal(format!("\"{n}\""), Datum::Str(n.to_string())),
            (_, LIST) => Expr::Literal(format!("[{n}, 0, 2, 1]"), Datum::List([n, 0, 2, 1].map(Datum::Int).into())),
            (_, NIL) => Expr::Literal("nil".to_owned(), Datum::Absent),
            _ => self.form(ty, 1),
        }
    }

    fn expr(&mut self, ty: Type, depth: usize) -> Expr {
        match self.below(10) {
            _ if depth == 0 => self.leaf(ty),
            0..=5 if ty == NIL => self.assignment(depth),
            0 => self.leaf(ty),
            1 => Expr::Form("if $ then $ else $", self.all(&[BOOL, ty, ty], depth)),
            2 | 3 | 6 => {
                let outer = self.scope.len();
                let mut steps = self.statements(2, depth - 1);
                steps.push(self.expr(ty, depth - 1));
                self.scope.truncate(outer);
                Expr::Block(steps)
            }
            4 => match self.pick(self.signatures.clone().into_iter().enumerate().filter(|(_, it)| it.1 == ty)) {
                Some((function, (params, _))) => Expr::Call(function, self.all(&params, depth)),
                None => self.form(ty, depth),
            },
            _ => self.form(ty, depth),
        }
    }

    fn all(&mut self, types: &[Type], depth: usize) -> Vec<Expr> {
        types.iter().map(|ty| self.expr(ty, depth - 1)).collect()
    }

    fn form(&mut self, ty: Type, depth: usize) -> Expr {
        let is_pure = self.is_pure;
        let suits = |(gives, form, _): &&(Type, &str, &[Type])| *gives == ty && !(is_pure && form.contains("try"));
        let (&(_, form, operands), any) = (self.pick(FORMS.iter().filter(suits)).unwrap(), self.any_type());
        let operands: Vec<Type> = operands.iter().map(|ty| if *ty == "T" { any } else { ty }).collect();
        if !form.contains('@') {
            return Expr::Form(form, self.all(&operands, depth));
        }
        let (head, body) = operands.split_at(operands.len() - 1);
        let (head, name) = (self.all(head, depth), self.declare(INT, false));
        let operands = [head, self.all(body, depth)].concat();
        self.scope.pop();
        Expr::Named(form, name, operands)
    }

    fn assignment(&mut self, depth: usize) -> Expr {
        let Some((name, ty, _)) =
            self.pick(self.scope.clone().into_iter().filter(|(.., is_assignable)| *is_assignable))
        else {
            return self.leaf(NIL);
        };
        match self.pick(UPDATES.iter().filter(|(changes, ..)| *changes == ty)) {
            Some((_, form, operands)) if self.below(4) > 0 => Expr::Named(form, name, self.all(operands, depth)),
            _ => Expr::Named("@ := $", name, self.all(&[ty], depth)),
        }
    }

    fn statements(&mut self, count: usize, depth: usize) -> Vec<Expr> {
        let statement = |_| {
            if self.below(2) == 0 {
                return self.expr(NIL, depth.max(1));
            }
            let ty = self.any_type();
            let value = self.expr(ty, depth);
            Expr::Bind(self.declare(ty, true), ty, Box::new(value))
        };
        (0..count).map(statement).collect()
    }
}

/// A program's text, and what the reference evaluator makes of it.
fn program(seed: u64) -> (String, Result<Json, &'static str>) {
    let mut generator = Generator { state: seed, is_pure: true, ..Generator::default() };
    let (mut text, mut functions) = ("type R = { n: int, xs: list[int] }\n".to_owned(), Vec::new());
    for function in 0..3 {
        let (params, returns): (Vec<Type>, _) = ((0..3).map(|_| generator.any_type()).collect(), generator.any_type());
        let names: Vec<String> = params.iter().map(|ty| generator.declare(ty, true)).collect();
        let listed: Vec<String> = names.iter().zip(&params).map(|(name, ty)| format!("{name}: {ty}")).collect();
        let body = generator.expr(returns, 3);
        text += &format!("fn f{function} ({}) -> {returns} = {body}\n", listed.join(", "));
        generator.scope.clear();
        generator.signatures.push((params, returns));
        functions.push((names, body));
    }
    generator.is_pure = false;
    let statements = generator.statements(8, 3);
    let shown: Vec<String> = generator.scope.iter().map(|(name, ..)| format!("to-json({name})")).collect();
    let lines = statements.iter().map(Expr::to_string).chain([format!("[to-json(0), {}]", shown.join(", "))]);
    // Top-level names and local ones are kept in different ways.
    let between = if seed.is_multiple_of(2) { "\n" } else { " ; " };
    let lines = lines.collect::<Vec<_>>().join(between);
    text += &if seed.is_multiple_of(2) { lines } else { format!("( {lines} )") };

    let mut evaluator = Evaluator { functions: &functions, variables: BTreeMap::new() };
    let expected = evaluator.eval(&Expr::Block(statements)).map(|_| {
        let values = generator.scope.iter().map(|(name, ..)| evaluator.variables[name].json());
        std::iter::once(0.into()).chain(values).collect()
    });
    (text, expected)
}

pub(crate) fn programs(count: u64) -> impl Iterator<Item = String> {
    (0..count).map(|seed| program(seed).0)
}

#[test]
fn the_vm_agrees_with_the_reference_evaluator() {
    let mut finished = 0;
    for seed in 0..1000 {
        let (text, expected) = program(seed);
        let actual = outcome(&text);
        finished += usize::from(expected.is_ok());
        let expected = expected.map_err(|fault| format!("fault {fault}"));
        assert_eq!(serde_json::from_str(&actual).map_err(|_| actual), expected, "seed {seed}:\n{text}");
    }
    assert!(finished > 300, "only {finished} programs ran to their end");
}
