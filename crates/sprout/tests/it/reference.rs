//! A part of Sprout as a tree, with its text and the plainest evaluator for it.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value as Json, json};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Datum {
    Absent,
    Bool(bool),
    Int(i64),
    /// A `dec`, in tenths.
    Tenths(i64),
    Str(String),
    List(Vec<Datum>),
    Map(BTreeMap<i64, Datum>),
    /// The record `R`, whose fields are `n` and `xs`.
    Record(Vec<Datum>),
}

use Datum::{Absent, Bool, Int, List, Map, Record, Str, Tenths};

#[derive(Debug, Clone)]
pub(crate) enum Expr {
    /// Its text and value.
    Literal(String, Datum),
    Variable(String),
    /// Text in which each `$` stands for an operand.
    Form(&'static str, Vec<Expr>),
    /// The same, with `@` for a name that it binds or assigns.
    Named(&'static str, String, Vec<Expr>),
    /// A name, its type, and its value.
    Bind(String, &'static str, Box<Expr>),
    Block(Vec<Expr>),
    Call(usize, Vec<Expr>),
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |parts: &[Expr], between| parts.iter().map(Expr::to_string).collect::<Vec<_>>().join(between);
        let filled = |form: &str, operands: &[Expr]| {
            let operands = operands.iter().map(Expr::to_string).chain([String::new()]);
            form.split('$').zip(operands).map(|(text, operand)| text.to_owned() + &operand).collect::<String>()
        };
        match self {
            Expr::Literal(text, _) | Expr::Variable(text) => f.write_str(text),
            Expr::Form(form, operands) => write!(f, "({})", filled(form, operands)),
            Expr::Named(form, name, operands) => write!(f, "({})", filled(&form.replace('@', name), operands)),
            Expr::Bind(name, ty, value) => write!(f, "{name}: {ty} = {value}"),
            Expr::Block(steps) => write!(f, "( {} )", joined(steps, " ; ")),
            Expr::Call(function, arguments) => write!(f, "f{function}({})", joined(arguments, ", ")),
        }
    }
}

impl Datum {
    pub(crate) fn json(&self) -> Json {
        match self {
            Absent => Json::Null,
            Bool(truth) => json!(truth),
            Int(number) => json!(number),
            Tenths(tenths) if tenths % 10 == 0 => json!(tenths / 10),
            Tenths(tenths) => json!(*tenths as f64 / 10.0),
            Str(text) => json!(text),
            List(items) => items.iter().map(Datum::json).collect(),
            Map(entries) => entries.iter().map(|(key, value)| (key.to_string(), value.json())).collect(),
            Record(fields) => json!({"n": fields[0].json(), "xs": fields[1].json()}),
        }
    }
}

/// A value, or the name of a fault.
pub(crate) type Outcome = Result<Datum, &'static str>;

/// No two variables share a name, so one table holds them all.
pub(crate) struct Evaluator<'e> {
    pub(crate) functions: &'e [(Vec<String>, Expr)],
    pub(crate) variables: BTreeMap<String, Datum>,
}

impl Evaluator<'_> {
    pub(crate) fn eval(&mut self, expr: &Expr) -> Outcome {
        match expr {
            Expr::Literal(_, datum) => Ok(datum.clone()),
            Expr::Variable(name) => Ok(self.variables[name].clone()),
            Expr::Bind(name, _, value) => self.eval(value).map(|value| self.set(name, value)),
            Expr::Block(steps) => steps.iter().try_fold(Absent, |_, step| self.eval(step)),
            Expr::Call(function, arguments) => {
                let (params, body) = &self.functions[*function];
                let variables = params.iter().cloned().zip(self.all(arguments)?).collect();
                Evaluator { functions: self.functions, variables }.eval(body)
            }
            Expr::Form(form, operands) => self.form(form, operands),
            Expr::Named(form, name, operands) => self.named(form, name, operands),
        }
    }

    fn all(&mut self, exprs: &[Expr]) -> Result<Vec<Datum>, &'static str> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn holds(&mut self, expr: &Expr) -> Result<bool, &'static str> {
        Ok(self.eval(expr)? == Bool(true))
    }

    fn set(&mut self, name: &str, value: Datum) -> Datum {
        self.variables.insert(name.to_owned(), value);
        Absent
    }

    fn form(&mut self, form: &str, operands: &[Expr]) -> Outcome {
        match (form, operands) {
            ("$ and $", [a, b]) => Ok(Bool(self.holds(a)? && self.holds(b)?)),
            ("$ or $", [a, b]) => Ok(Bool(self.holds(a)? || self.holds(b)?)),
            ("$ ?? $", [a, b]) => self.eval(a).and_then(|a| if a == Absent { self.eval(b) } else { Ok(a) }),
            ("if $ then $ else $", [c, a, b]) => self.holds(c).and_then(|c| self.eval(if c { a } else { b })),
            ("if $ then $", [c, a]) => self.holds(c).and_then(|c| if c { self.eval(a) } else { Ok(Absent) }),
            ("refused(try( $ ))", [a]) => Ok(Bool(self.eval(a).is_err())),
            _ => strict(form, &self.all(operands)?),
        }
    }

    fn named(&mut self, form: &str, name: &str, operands: &[Expr]) -> Outcome {
        if let (
            "@: int = 0 ; while @ < 3 and $ ( @ := @ + 1 ; $ )" | "@: int = 0 ; while @ < 3 ( @ := @ + 1 ; $ )",
            [condition @ .., body],
        ) = (form, operands)
        {
            self.set(name, Int(0));
            for turn in 1..=3 {
                if !condition.first().map_or(Ok(true), |condition| self.holds(condition))? {
                    break;
                }
                self.set(name, Int(turn));
                self.eval(body)?;
            }
            return Ok(Absent);
        }
        if let (true, [over, body]) = (form.contains(" in "), operands) {
            let List(items) = self.eval(over)? else { panic!("{form}") };
            return self.repeat(&form[..3], name, items, body);
        }
        let before = self.variables[name].clone();
        let given = self.all(operands)?;
        let mut value = self.variables[name].clone();
        match (form, &mut value, &given[..]) {
            ("@ := $", value, [new]) => *value = new.clone(),
            ("@ := push(@, $)", value, [item]) => *value = strict("push($, $)", &[before, item.clone()])?,
            ("@[$] := $", List(items), [index, new]) => *item(items, index)? = new.clone(),
            ("@[$] := $", Map(entries), [Int(key), new]) => drop(entries.insert(*key, new.clone())),
            ("@.n := $", Record(fields), [new]) => fields[0] = new.clone(),
            ("@.xs[$] := $", Record(fields), [index, new]) => {
                let List(items) = &mut fields[1] else { panic!("{form}") };
                *item(items, index)? = new.clone();
            }
            _ => panic!("{form}"),
        }
        Ok(self.set(name, value))
    }

    fn repeat(&mut self, kind: &str, name: &str, items: Vec<Datum>, body: &Expr) -> Outcome {
        let (mut total, mut kept) = (Int(0), Vec::new());
        for item in items {
            self.set(name, item.clone());
            match (kind, self.eval(body)?) {
                ("all", Bool(false)) | ("any", Bool(true)) => return Ok(Bool(kind == "any")),
                ("sum", term) => total = strict("$ + $", &[total, term])?,
                ("fil" | "cou", Bool(true)) => kept.push(item),
                ("eac", value) => kept.push(value),
                _ => {}
            }
        }
        Ok(match kind {
            "all" | "any" => Bool(kind == "all"),
            "sum" => total,
            "cou" => Int(kept.len() as i64),
            _ => List(kept),
        })
    }
}

fn item<'i>(items: &'i mut [Datum], index: &Datum) -> Result<&'i mut Datum, &'static str> {
    let Int(index) = index else { panic!("{index:?}") };
    usize::try_from(*index).ok().and_then(|index| items.get_mut(index)).ok_or("out-of-range")
}

/// A form whose operands are all evaluated first.
fn strict(form: &str, given: &[Datum]) -> Outcome {
    let exact = |wide: i128| i64::try_from(wide).map(Int).map_err(|_| "overflow");
    Ok(match (form, given) {
        ("$ / $" | "$ % $", [_, Int(0)]) => return Err("division-by-zero"),
        ("$ + $", [Int(a), Int(b)]) => exact(i128::from(*a) + i128::from(*b))?,
        ("$ - $", [Int(a), Int(b)]) => exact(i128::from(*a) - i128::from(*b))?,
        ("$ * $", [Int(a), Int(b)]) => exact(i128::from(*a) * i128::from(*b))?,
        ("$ / $", [Int(a), Int(b)]) => exact(i128::from(*a) / i128::from(*b))?,
        ("$ % $", [Int(a), Int(b)]) => exact(i128::from(*a) % i128::from(*b))?,
        ("0 - $", [Int(a)]) => exact(-i128::from(*a))?,
        ("$ + $", [Tenths(a), Tenths(b)]) => Tenths(a + b),
        ("$ - $", [Tenths(a), Tenths(b)]) => Tenths(a - b),
        ("to-dec($ % 9)", [Int(a)]) => Tenths(a % 9 * 10),
        ("floor($)", [Tenths(a)]) => Int(a.div_euclid(10)),
        ("$ + $", [Str(a), Str(b)]) => Str(format!("{a}{b}")),
        ("\"{$}:{$}\"", [Int(a), Bool(b)]) => Str(format!("{a}:{b}")),
        ("take($ + $, 6)", [List(a), List(b)]) => List(a.iter().chain(b).take(6).cloned().collect()),
        ("$ == $", [a, b]) => Bool(a == b),
        ("$ != $", [a, b]) => Bool(a != b),
        ("$ < $", [a, b]) => Bool(a < b),
        ("$ <= $", [a, b]) => Bool(a <= b),
        ("$ > $", [a, b]) => Bool(a > b),
        ("$ >= $", [a, b]) => Bool(a >= b),
        ("not $", [Bool(a)]) => Bool(!a),
        ("$ in $", [a, List(items)]) => Bool(items.contains(a)),
        ("$ not in $", [Int(a), Map(entries)]) => Bool(!entries.contains_key(a)),
        ("len($)", [Str(text)]) => Int(text.len() as i64),
        ("len($)", [List(items)]) => Int(items.len() as i64),
        ("$[$]", [List(items), index]) => item(&mut items.clone(), index)?.clone(),
        ("$[$]", [Map(entries), Int(key)]) => entries.get(key).ok_or("missing-key")?.clone(),
        ("get($, $)", [Map(entries), Int(key)]) => entries.get(key).cloned().unwrap_or(Absent),
        ("first($)", [List(items)]) => items.first().cloned().unwrap_or(Absent),
        ("[$, $]", items) => List(items.to_vec()),
        ("push($, $)", [List(items), item]) => List(items.iter().chain([item]).cloned().collect()),
        ("range($ % 3, 3)", [Int(from)]) => List((from % 3..3).map(Int).collect()),
        ("values($)", [Map(entries)]) => List(entries.values().cloned().collect()),
        ("{$: $}", [Int(key), value]) => Map([(*key, value.clone())].into()),
        ("r: R = { xs: $, n: $ } ; r", [xs, n]) => Record(vec![n.clone(), xs.clone()]),
        ("$.n", [Record(fields)]) => fields[0].clone(),
        ("$.xs", [Record(fields)]) => fields[1].clone(),
        _ => panic!("{form} of {given:?}"),
    })
}
