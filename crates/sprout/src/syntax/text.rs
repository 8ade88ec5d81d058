//! String literals: escapes and `{…}`.

use std::borrow::Cow;

use super::ast::{Expr, ExprKind, Name};
use super::lexer::{Kind, Token, closing, lex_part};
use super::parser::{Parsed, Parser, short_name};
use crate::source::Span;
use crate::unmet::Problem;
use crate::{Gate, Unmet};

/// What a string token says, if it is well formed and has no `{…}`.
pub(crate) fn plain_text(text: &str, token: Token) -> Option<Cow<'_, str>> {
    Parser::new(text, &[token]).label("").ok().map(|name| name.text)
}

impl<'a> Parser<'a> {
    /// A name, or a string that stands for one.
    pub(super) fn label(&mut self, wanted: &str) -> Parsed<Name<'a>> {
        if self.peek() != Kind::Text {
            return self.name(Kind::Name, wanted);
        }
        let span = self.span();
        match self.string()? {
            ExprKind::Text(text) => short_name(text, span),
            _ => Err(problem(span, "a name cannot hold `{…}`")),
        }
    }

    pub(super) fn string(&mut self) -> Parsed<ExprKind<'a>> {
        let span = self.bump();
        let mut rest = Span { start: span.start + 1, end: span.end - 1, ..span };
        let (mut parts, mut literal) = (Vec::new(), String::new());
        while let Some(at) = self.slice(rest).find(['\\', '{']) {
            literal.push_str(&self.slice(rest)[..at]);
            rest.start += at as u32;
            if self.slice(rest).starts_with('\\') {
                let (character, length) = escape(self.slice(rest)).ok_or_else(|| bad_escape(rest))?;
                literal.push(character);
                rest.start += length as u32;
            } else {
                parts.push(Expr { kind: ExprKind::Text(std::mem::take(&mut literal).into()), span });
                parts.push(self.hole(&mut rest)?);
            }
        }
        let tail = if literal.is_empty() { self.slice(rest).into() } else { (literal + self.slice(rest)).into() };
        if parts.is_empty() {
            return Ok(ExprKind::Text(tail));
        }
        parts.push(Expr { kind: ExprKind::Text(tail), span });
        Ok(ExprKind::Interpolation(parts))
    }

    /// Parses the `{…}` at the start of `rest`, and moves `rest` past it.
    fn hole(&mut self, rest: &mut Span) -> Parsed<Expr<'a>> {
        let length = closing(&self.slice(*rest)[1..], b'}').ok_or_else(|| problem(*rest, "this `{` is not closed"))?;
        let hole = Span { end: rest.start + length as u32 + 2, ..*rest };
        rest.start = hole.end;
        let parsed = self.within(lex_part(self.text, hole), |parser| {
            parser.bump();
            let expr = parser.expression()?;
            parser.expect(Kind::CloseBrace, "`}`").map(|_| expr)
        });
        match parsed {
            // Nobody interpolates a literal number; this is a pattern's `{3}`, which would silently become `3`.
            Ok(Expr { kind: ExprKind::Number { .. }, .. }) => Err(problem(hole, "a `{…}` in text holds only a number")),
            other => other,
        }
        .map_err(|mut problem| {
            problem.unmet.help = Some(r#"write `\{` for a brace, or raw text: r"…""#.to_owned());
            problem
        })
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let character = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        literal @ (b'\\' | b'"' | b'{' | b'}') => char::from(*literal),
        b'u' => {
            let (digits, _) = text[2..].strip_prefix('{')?.split_once('}')?;
            return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, digits.len() + 4));
        }
        _ => return None,
    };
    Some((character, 2))
}

fn bad_escape(rest: Span) -> Problem {
    let mut problem = problem(Span { end: rest.start + 1, ..rest }, "this is not an escape");
    problem.unmet.help =
        Some(r#"the escapes are \n \r \t \\ \" \{ \} \u{…}; write a pattern as raw text: r"\d+""#.into());
    problem
}

fn problem(span: Span, message: &str) -> Problem {
    Problem::new(span, Unmet::new(Gate::Grammar, "malformed-text", message))
}
