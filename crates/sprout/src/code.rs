//! Code as a value. It is kept as text, because layout separates items, and is edited by its tokens.

use std::ops::Range;

use crate::scope::Template;
use crate::syntax::{Kind, Token, lex, parse_quoted, placed, significant, words};
use crate::{Budget, Fault, FaultKind, Gate, Program, Source, Type, Unmet, Value};

/// The file that places in enacted code name.
pub(crate) const FILE: &str = "(enacted)";
const MAX_EXPANSION_DEPTH: usize = 16;
/// Lexing and parsing a byte takes about as long as this many instructions.
const FUEL_PER_BYTE: usize = 8;

/// What stands inside a model's first code fence, or else all that it said.
pub fn unfenced(answer: &str) -> &str {
    let opened = answer.trim_start().strip_prefix("```").or_else(|| Some(answer.split_once("\n```")?.1));
    let inside = opened.and_then(|rest| Some(rest.split_once('\n')?.1));
    inside
        .map_or(answer, |inside| {
            inside.split_once("\n```").map_or(inside.trim_end().trim_end_matches('`'), |split| split.0)
        })
        .trim()
}

/// Moves text left until its first line is in column one.
pub(crate) fn dedented(text: &str) -> String {
    let start = text.len() - text.trim_start().len();
    let margin = text[..start].rsplit_once('\n').map_or("", |(_, margin)| margin);
    text.trim().lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

fn pay(meter: &mut Budget, text: &str) -> Result<(), Fault> {
    meter.burn(text.len().saturating_mul(FUEL_PER_BYTE))?;
    // Its tokens are held only while they are read.
    Budget { ..*meter }.allocate(text.len().saturating_mul(4 * size_of::<Token>()))
}

/// Replaces each use of a template by its body, with its arguments bound to its parameters.
pub(crate) fn expanded(program: &Program, text: &str, meter: &mut Budget) -> Result<String, Fault> {
    let mut text = text.to_owned();
    for _ in 0..=MAX_EXPANSION_DEPTH {
        meter.allocate(text.len())?;
        match expanded_once(program, &text, meter)? {
            Some(longer) => text = longer,
            None => return Ok(text),
        }
    }
    Err(refusal("too-deep", format!("templates expand more than {MAX_EXPANSION_DEPTH} levels deep")))
}

fn expanded_once(program: &Program, text: &str, meter: &mut Budget) -> Result<Option<String>, Fault> {
    if program.scope.templates.is_empty() {
        return Ok(None);
    }
    pay(meter, text)?;
    let (tokens, mut out, mut copied, mut at) = (significant(text), String::new(), 0, 0);
    let word = |at: usize| &text[tokens[at].span.range()];
    while at + 1 < tokens.len() {
        let is_call = tokens[at + 1].kind == Kind::OpenParen && tokens[at].span.end == tokens[at + 1].span.start;
        let is_head = at > 0 && matches!(word(at - 1), "template" | "fn" | "on" | ".");
        let template = program.scope.templates.get(word(at)).filter(|_| is_call && !is_head);
        let Some(template) = template else {
            at += 1;
            continue;
        };
        let Some((arguments, length)) = arguments(text, &tokens[at + 1..]) else { break };
        if arguments.len() != template.params.len() {
            let message = format!("the template `{}` takes {} arguments", word(at), template.params.len());
            return Err(refusal("arity", message));
        }
        let instance = instance(program, template, &arguments);
        meter.allocate(instance.len())?;
        out.extend([&text[copied..tokens[at].span.start as usize], &instance]);
        copied = tokens[at + length].span.end as usize;
        at += length + 1;
    }
    Ok((copied > 0).then(|| out + &text[copied..]))
}

/// The arguments in the parentheses that `tokens` start with, and how many tokens those span.
fn arguments<'t>(text: &'t str, tokens: &[Token]) -> Option<(Vec<&'t str>, usize)> {
    let (mut arguments, mut depth, mut first) = (Vec::new(), 0, 1);
    for (at, token) in tokens.iter().enumerate() {
        depth = depth + usize::from(token.kind.opens()) - usize::from(token.kind.closes());
        if depth == 0 || depth == 1 && token.kind == Kind::Comma {
            arguments.extend((at > first).then(|| &text[tokens[first].span.to(tokens[at - 1].span).range()]));
            first = at + 1;
        }
        if depth == 0 {
            return Some((arguments, at + 1));
        }
    }
    None
}

fn instance(program: &Program, template: &Template, arguments: &[&str]) -> String {
    let (params, mut steps) = (&template.params, Vec::new());
    // An argument that names an earlier parameter means the caller's variable, so all are read before any is bound.
    let is_captured =
        arguments.iter().enumerate().any(|(at, given)| params[..at].iter().any(|param| given.contains(&param.name)));
    let suffix = if is_captured { "-as-given" } else { "" };
    steps.extend(
        params.iter().zip(arguments).map(|(param, given)| format!("{}{suffix}: {} = {given}", param.name, param.ty)),
    );
    steps.extend(
        params.iter().filter(|_| is_captured).map(|param| format!("{0}: {1} = {0}{suffix}", param.name, param.ty)),
    );
    steps.push(program.files.text(template.body).to_owned());
    format!("( {} )", steps.join(" ; "))
}

fn refusal(rule: &str, message: String) -> Fault {
    FaultKind::Refused(vec![Unmet::new(Gate::Grammar, rule, message)]).into()
}

/// The code, or the ways in which it breaks the grammar.
pub(crate) fn grammatical(text: String, meter: &mut Budget) -> Result<Value, Fault> {
    pay(meter, &text)?;
    let problems = parse_quoted(&text, &lex(&text, 0)).1;
    if problems.is_empty() {
        return Ok(text.into());
    }
    Ok(Value::refused(placed(Source { name: FILE.to_owned(), text }, problems)))
}

pub(crate) struct Edit<'e> {
    pub(crate) action: &'e str,
    /// A token's position, or tokens to find wherever they stand.
    pub(crate) target: &'e Value,
    pub(crate) new: &'e str,
}

pub(crate) fn splice<'e>(
    code: &str,
    edits: impl Iterator<Item = Edit<'e>>,
    meter: &mut Budget,
) -> Result<Value, Fault> {
    let mut text = code.to_owned();
    for Edit { action, target, new } in edits {
        pay(meter, &text)?;
        let found = occurrences(&text, target, meter)?;
        if found.is_empty() {
            let message = format!("the code has no `{}` to {action}", target.excerpt());
            return Ok(Value::refused(vec![Unmet::new(Gate::Grammar, "no-target", message)]));
        }
        // A comment at the end of the new code would swallow what follows it.
        let new = &new[..significant(new).last().map_or(0, |last| last.span.end as usize)];
        meter.allocate(text.len().saturating_add(found.len().saturating_mul(new.len() + 3)))?;
        let (mut edited, mut copied) = (String::new(), 0);
        for range in found {
            let old = &text[range.clone()];
            let pieces = match action {
                "insert-before" => [new, " ", old],
                "insert-after" => [old, " ", new],
                _ => [new, "", ""],
            };
            [&text[copied..range.start]].into_iter().chain(pieces).for_each(|piece| append(&mut edited, piece));
            copied = range.end;
        }
        append(&mut edited, &text[copied..]);
        text = edited;
    }
    grammatical(text, meter)
}

/// Keeps two tokens from running into one, as `;` and `;` would into a comment.
fn append(text: &mut String, piece: &str) {
    let joins = |c: char| !c.is_whitespace() && !"()[]{},".contains(c);
    if text.ends_with(joins) && piece.starts_with(joins) {
        text.push(' ');
    }
    text.push_str(piece);
}

fn occurrences(text: &str, target: &Value, meter: &mut Budget) -> Result<Vec<Range<usize>>, Fault> {
    let tokens = significant(text);
    if let Value::Int(position) = target {
        let token = usize::try_from(*position).ok().and_then(|position| tokens.get(position));
        return Ok(token.map(|token| token.span.range()).into_iter().collect());
    }
    let wanted = words(target.as_str().unwrap_or_default());
    meter.burn(tokens.len().saturating_mul(wanted.len()))?;
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(run @ ([first, .., last] | [first @ last])) = tokens.get(at..at + wanted.len()) {
        let matches = run.iter().zip(&wanted).all(|(token, word)| text[token.span.range()] == **word);
        found.extend(matches.then(|| first.span.to(last.span).range()));
        at += if matches { wanted.len() } else { 1 };
    }
    Ok(found)
}

/// Code that gives this value in a place of its type. Text in it stays text.
pub(crate) fn literal(value: &Value, ty: &Type) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    let text = |text: &str| format!("\"{}\"", text.chars().map(escaped).collect::<String>());
    match (value, ty.required()) {
        (Value::Nil, Type::Nil) => "nil".to_owned(),
        (Value::Nil, _) if ty.is_optional() || *ty == Type::Json => "none".to_owned(),
        (Value::Str(string), Type::Str) => text(string),
        (
            Value::Bool(_) | Value::Int(_) | Value::Dec(_) | Value::Span(_),
            Type::Bool | Type::Int | Type::Dec | Type::Span,
        ) => {
            let spelled = value.to_string();
            if spelled.starts_with('-') { format!("({spelled})") } else { spelled }
        }
        (Value::List(items), Type::List(item)) => {
            format!("[{}]", joined(items.iter().map(|it| literal(it, item)).collect()))
        }
        (Value::Map(members), Type::Set(member)) => {
            format!("{{{}}}", joined(members.keys().map(|it| literal(it, member)).collect()))
        }
        (Value::Map(entries), Type::Map(entry)) => {
            let pair = |(key, value)| format!("{}: {}", literal(key, &entry.0), literal(value, &entry.1));
            format!("{{{}}}", joined(entries.iter().map(pair).collect()))
        }
        (Value::Record(values), Type::Record(record)) => {
            let field =
                |((name, ty), value): (&(String, Type), &Value)| format!("{}: {}", text(name), literal(value, ty));
            format!("{{{}}}", joined(record.fields.iter().zip(values.iter()).map(field).collect()))
        }
        (_, ty) => format!("( it: {ty}? = parse-json({}) ; must(it) )", text(&value.to_json(ty))),
    }
}

fn escaped(character: char) -> String {
    match character {
        '\\' | '"' | '{' | '}' => format!("\\{character}"),
        _ if character.is_control() => character.escape_unicode().to_string(),
        _ => character.to_string(),
    }
}
