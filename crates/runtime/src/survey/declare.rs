//! Writes a survey's types and tools as Sprout. Names and descriptions come from outside, and stay text.

use super::shape::{Kind, Shape};
use super::{Survey, Surveyed};
use sprout::syntax::{self, lex};
use sprout::{Polarity, Tool};
use std::collections::BTreeMap;

const WIDTH: usize = 116;
/// The most parameters that a declaration may have.
const MOST_PARAMS: usize = 128;

impl Survey {
    /// A `tool` for each tool, after the types of their results.
    pub fn declarations(&self) -> String {
        let mut types = Types::default();
        let tools: Vec<String> = self.tools.iter().map(|(name, tool)| tool.declaration(name, &mut types)).collect();
        let types = types.declared.iter().map(|(name, fields)| listed(&format!("type {name} = {{ "), fields, " }\n"));
        [types.collect(), tools.join("\n")].join("\n").trim_start().to_owned()
    }
}

/// The tool `name` as the rules declare it, with the arguments that they leave open taken from its schema.
pub fn declaration(declared: &Tool, name: &str, description: &str, schema: serde_json::Value) -> String {
    let (mut offered, may_grow) = Surveyed { schema: Some(schema), ..Surveyed::default() }.parameters();
    offered.retain(|name, _| declared.open && declared.params.iter().all(|param| param.name != *name));
    let own = declared.params.iter().map(|param| format!("{}: {}", label(&param.name), param.ty));
    let others = offered.iter().map(|(name, shape)| format!("{}: {}", label(name), type_of(shape, &mut |_| None)));
    let parameters: Vec<String> = own.chain(others).chain((declared.open && may_grow).then(|| "..".into())).collect();
    let ending = format!(") -> {} : {}\n", declared.returns, declared.polarity);
    comment(description) + &listed(&format!("tool {} (", label(name)), &parameters, &ending)
}

impl Surveyed {
    /// The arguments, and whether others may come. A schema is believed over samples, which may have missed some.
    pub(super) fn parameters(&self) -> (BTreeMap<String, Shape>, bool) {
        let may_grow = |schema: &serde_json::Value| {
            schema.get("additionalProperties").is_some_and(|more| *more != false)
                || ["patternProperties", "allOf", "anyOf", "oneOf", "$ref"].iter().any(|key| schema.get(key).is_some())
        };
        let (shape, open) = match &self.schema {
            Some(schema) => (Shape::of_schema(schema), may_grow(schema)),
            None => (self.arguments.clone(), true),
        };
        match shape.kind {
            Kind::Record(fields) if fields.len() <= MOST_PARAMS => (fields, open),
            _ => (BTreeMap::new(), true),
        }
    }

    pub(super) fn assumed_polarity(&self) -> Polarity {
        self.polarity.unwrap_or(Polarity::Destructive)
    }

    fn declaration(&self, name: &str, types: &mut Types) -> String {
        let (parameters, open) = self.parameters();
        let parameter = |(name, shape): (&String, _)| format!("{}: {}", label(name), type_of(shape, &mut |_| None));
        let parameters: Vec<String> = parameters.iter().map(parameter).chain(open.then(|| "..".to_owned())).collect();
        let ending = format!(") -> {} : {}\n", types.of(&self.result, name), self.assumed_polarity());
        comment(&self.description) + &listed(&format!("tool {} (", label(name)), &parameters, &ending)
    }
}

/// Records by name, each before those that use it.
#[derive(Default)]
struct Types {
    declared: Vec<(String, Vec<String>)>,
}

impl Types {
    fn of(&mut self, shape: &Shape, context: &str) -> String {
        type_of(shape, &mut |fields| {
            let fields = fields.iter().map(|(name, shape)| format!("{}: {}", label(name), self.of(shape, name)));
            let fields: Vec<String> = fields.collect();
            (1..=MOST_PARAMS).contains(&fields.len()).then(|| self.name(context, fields))
        })
    }

    fn name(&mut self, context: &str, fields: Vec<String>) -> String {
        if let Some((name, _)) = self.declared.iter().find(|(_, known)| *known == fields) {
            return name.clone();
        }
        let words = context.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        // The suffix keeps it apart from the library's own types.
        let stem = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect::<String>() + "Data";
        let earlier = self.declared.iter().filter(|(name, _)| name.trim_end_matches(char::is_numeric) == stem).count();
        let name = if earlier == 0 { stem } else { format!("{stem}{}", earlier + 1) };
        self.declared.push((name.clone(), fields));
        name
    }
}

/// `record` names a record's type, or leaves it as `json`.
pub(super) fn type_of(shape: &Shape, record: &mut dyn FnMut(&BTreeMap<String, Shape>) -> Option<String>) -> String {
    let required = match &shape.kind {
        Kind::Bool => "bool".to_owned(),
        Kind::Int => "int".to_owned(),
        Kind::Dec => "dec".to_owned(),
        Kind::Str => "str".to_owned(),
        Kind::List(item) => format!("list[{}]", type_of(item, record)),
        Kind::Table(entry) => format!("map[str, {}]", type_of(entry, record)),
        Kind::Record(fields) => record(fields).unwrap_or_else(|| "json".to_owned()),
        Kind::Unseen | Kind::Json => "json".to_owned(),
    };
    if shape.optional { required + "?" } else { required }
}

/// Whether it is one name that no part of the grammar could take for a word of its own.
pub(super) fn is_plain(name: &str) -> bool {
    const TAKEN: &str = "and or not in if then else while for true false none refuse hold spend upto by per on needs \
                         reply model try defer quote splice enact checkpoint restore all any count sum filter each";
    let whole = |token: &syntax::Token| token.kind == syntax::Kind::Name && token.span.range() == (0..name.len());
    lex(name, 0).first().is_some_and(whole) && !TAKEN.split(' ').any(|word| word == name)
}

pub(super) fn label(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { quoted(name) }
}

pub(super) fn quoted(text: &str) -> String {
    let escaped = |c: char| {
        if c == '{' {
            "\\{".to_owned()
        } else if c == '\'' || c == '\0' {
            c.to_string()
        } else {
            c.escape_debug().collect()
        }
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

/// A description's first sentence, on one line.
fn comment(description: &str) -> String {
    let sentence = description.trim().split_inclusive(". ").next().unwrap_or_default();
    let printable =
        sentence.chars().filter(|&c| "'\"\\".contains(c) || c.is_whitespace() || c.escape_debug().len() == 1);
    let line = printable.take(WIDTH).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() { line } else { format!(";; {line}\n") }
}

/// Items between an opening and an ending, on as few lines as they fit.
pub(super) fn listed(opening: &str, items: &[String], ending: &str) -> String {
    let (mut text, mut column) = (opening.to_owned(), opening.len());
    for (nth, item) in items.iter().enumerate() {
        let separator = match nth {
            0 => "",
            _ if column + item.len() + ending.len() > WIDTH => ",\n    ",
            _ => ", ",
        };
        column = if separator.contains('\n') { 4 } else { column + separator.len() } + item.len();
        text.extend([separator, item]);
    }
    text + ending
}
