//! The built-in functions. Each is a row in a table: its signature in Sprout, a line of documentation, and its code.

mod address;
mod collections;
mod commands;
mod data;
pub(crate) mod forms;
mod numbers;
mod origin;
pub(crate) mod patterns;
mod text;
mod times;
mod urls;
mod workspace;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use rust_decimal::Decimal;

use crate::bytecode::Site;
use crate::fault::OrFault;
use crate::syntax::ast::{TypeExpr, Typed};
use crate::syntax::{Parser, lex};
use crate::types::{CALL, TASK, UNMET};
use crate::{Budget, Fault, Host, Param, Type, Value};

pub use workspace::Workspace;

/// Each table of built-ins, under its heading in the reference.
static TABLES: &[(&str, &[BuiltIn])] = &[
    ("Lists, maps and sets", collections::BUILT_INS),
    ("Numbers", numbers::BUILT_INS),
    ("Text", text::BUILT_INS),
    ("Regular expressions", patterns::BUILT_INS),
    ("JSON, results and code", data::BUILT_INS),
    ("Time", times::BUILT_INS),
    ("E-mail addresses", address::BUILT_INS),
    ("URLs", urls::BUILT_INS),
    ("Paths", workspace::BUILT_INS),
    ("Shell commands", commands::BUILT_INS),
    ("Origin", origin::BUILT_INS),
];

/// The record types that built-ins give, with their fields. One may use those above it.
const RECORDS: &[(&str, &str)] = &[
    ("Email", "(local: str, domain: str, address: str)"),
    ("State", "(machine: str, key: str, name: str, version: int)"),
    ("Url", "(scheme: str, user: str, host: str, port: int?, path: str, query: str, fragment: str)"),
    ("Workspace", "(directory: str, project: str, home: str, links: map[str, str], guarded: list[str])"),
    (
        "ShellCommand",
        "(program: str, words: list[str], options: list[str], operands: list[str], directory: str, \
         fed_by: list[str], runs_output_of: list[str], code: str, interactive: bool)",
    ),
    ("FileAccess", "(action: str, path: str, written: str, recursive: bool, by: str)"),
    ("Activity", "(commands: list[ShellCommand], files: list[FileAccess], shown: list[str], unclear: list[str])"),
];

/// A call takes about as long as this many instructions, whatever its arguments.
const CALL_FUEL: usize = 8;

type Body = fn(&mut Call<'_>) -> Result<Value, Fault>;

/// How a call is charged, besides what its code asks for.
#[derive(Debug, Clone, Copy)]
enum Charge {
    /// For everything that its arguments and result hold.
    Deep,
    /// For the length of its result, whose items are shared with the arguments.
    Shallow,
    Nothing,
}

#[derive(Debug)]
pub struct BuiltIn {
    /// As a function's head is written. A single capital stands for any type.
    pub signature: &'static str,
    pub doc: &'static str,
    body: Body,
    charge: Charge,
    pub(crate) reads_conversation: bool,
}

impl BuiltIn {
    pub(crate) const fn new(signature: &'static str, doc: &'static str, body: Body) -> Self {
        Self { signature, doc, body, charge: Charge::Deep, reads_conversation: false }
    }

    const fn shallow(self) -> Self {
        Self { charge: Charge::Shallow, ..self }
    }

    /// For one that takes constant time, or charges for itself.
    const fn uncharged(self) -> Self {
        Self { charge: Charge::Nothing, ..self }
    }

    const fn of_conversation(self) -> Self {
        Self { reads_conversation: true, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.signature.split_once('(').map_or(self.signature, |(name, _)| name)
    }

    pub(crate) fn call(
        &self,
        arguments: &[&Value],
        site: &Site,
        meter: &mut Budget,
        host: &mut dyn Host,
    ) -> Result<Value, Fault> {
        meter.burn(CALL_FUEL)?;
        if let Charge::Deep = self.charge {
            arguments.iter().try_for_each(|argument| meter.weigh(argument).map(drop))?;
        }
        let value = (self.body)(&mut Call { arguments, site, meter, host })?;
        match (self.charge, &value) {
            (Charge::Deep, Value::Str(_) | Value::List(_) | Value::Map(_) | Value::Record(_) | Value::Refused(_)) => {
                meter.reproduce(&value)?;
            }
            (Charge::Shallow, Value::List(items)) => meter.burn(items.len()).and(meter.allocate_slots(items.len()))?,
            (Charge::Shallow, Value::Map(map)) => meter.burn(4 * map.len()).and(meter.allocate_map(map.len()))?,
            _ => {}
        }
        Ok(value)
    }
}

/// One call of a built-in.
pub(crate) struct Call<'c> {
    arguments: &'c [&'c Value],
    site: &'c Site,
    meter: &'c mut Budget,
    host: &'c mut dyn Host,
}

impl<'c> Call<'c> {
    fn value(&self, at: usize) -> &'c Value {
        self.arguments[at]
    }

    fn text(&self, at: usize) -> Result<&'c str, Fault> {
        self.value(at).as_str().or_ill_typed()
    }

    /// An `int`, or a `time` or `span` in milliseconds.
    fn int(&self, at: usize) -> Result<i64, Fault> {
        self.value(at).bits().or_ill_typed()
    }

    /// An `int` that counts something; below zero it counts nothing.
    fn count(&self, at: usize) -> Result<usize, Fault> {
        Ok(usize::try_from(self.int(at)?).unwrap_or(0))
    }

    fn dec(&self, at: usize) -> Result<Decimal, Fault> {
        self.value(at).as_dec().or_ill_typed()
    }

    fn list(&self, at: usize) -> Result<&'c [Value], Fault> {
        self.value(at).as_list().or_ill_typed()
    }

    fn map(&self, at: usize) -> Result<&'c BTreeMap<Value, Value>, Fault> {
        self.value(at).as_map().or_ill_typed()
    }

    /// Fails before a result of this many bytes is built, if the run could not pay for it.
    fn afford(&self, bytes: usize) -> Result<(), Fault> {
        Budget { ..*self.meter }.allocate(bytes)
    }

    /// The same for the text of the first argument.
    fn afford_text(&self) -> Result<(), Fault> {
        Budget { ..*self.meter }.write_out(self.value(0), &self.site.types[0])
    }

    /// A list of pieces of text, of which there may be far more than the run can pay for.
    fn pieces<'t>(&self, pieces: impl Iterator<Item = &'t str>) -> Result<Value, Fault> {
        let mut left = *self.meter;
        let pieces = pieces.map(|piece| left.allocate_slots(1).map(|()| Value::text(piece)));
        Ok(Value::list(pieces.collect::<Result<Vec<_>, _>>()?))
    }
}

/// Every built-in, under its heading.
pub fn built_ins() -> impl Iterator<Item = (&'static str, &'static BuiltIn)> {
    TABLES.iter().flat_map(|(heading, table)| table.iter().map(move |built_in| (*heading, built_in)))
}

pub(crate) struct Signature {
    pub(crate) built_in: &'static BuiltIn,
    pub(crate) params: Vec<Param>,
    pub(crate) returns: Type,
}

/// The built-ins of this name. Their signatures are read when first needed, which keeps a process's start short.
pub(crate) fn overloads(name: &str) -> Option<&'static [Signature]> {
    static NAMES: LazyLock<BTreeMap<&str, OnceLock<Vec<Signature>>>> =
        LazyLock::new(|| built_ins().map(|(_, built_in)| (built_in.name(), OnceLock::new())).collect());
    let named = || built_ins().filter(|(_, built_in)| built_in.name() == name);
    Some(NAMES.get(name)?.get_or_init(|| named().filter_map(|(_, built_in)| signature(built_in)).collect()))
}

fn signature(built_in: &'static BuiltIn) -> Option<Signature> {
    let head = &built_in.signature[built_in.name().len()..];
    let mut parser = Parser::new(head, &lex(head, 0));
    let params = fields(&parser.params().ok()?, &RECORD_TYPES).into_iter().map(|(name, ty)| Param { name, ty });
    Some(Signature { built_in, params: params.collect(), returns: resolve(&parser.returns().ok()?, &RECORD_TYPES) })
}

/// The record types that every program knows.
pub(crate) static RECORD_TYPES: LazyLock<BTreeMap<&str, Type>> = LazyLock::new(|| {
    let mut known = BTreeMap::from([("Call", CALL.clone()), ("Task", TASK.clone()), ("Unmet", UNMET.clone())]);
    for (name, written) in RECORDS {
        let written = Parser::new(written, &lex(written, 0)).params().unwrap_or_default();
        known.insert(name, Type::record(name, fields(&written, &known)));
    }
    known
});

fn fields(written: &[Typed<'_>], records: &BTreeMap<&str, Type>) -> Vec<(String, Type)> {
    written.iter().map(|field| (field.name.text.to_string(), resolve(&field.ty, records))).collect()
}

fn resolve(written: &TypeExpr<'_>, records: &BTreeMap<&str, Type>) -> Type {
    let (name, arguments) = (&*written.name.text, written.arguments.iter().map(|argument| resolve(argument, records)));
    let named = Type::built_in(name, &arguments.collect::<Vec<_>>()).or_else(|| records.get(name).cloned());
    let ty = named.unwrap_or_else(|| name.parse().map_or(Type::Unknown, Type::Generic));
    if written.optional { Type::optional(ty) } else { ty }
}
