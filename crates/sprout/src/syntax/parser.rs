//! The parser's cursor: layout, depth and recovery. The grammar is in `item`, `expression` and `text`.

use std::borrow::Cow;

use super::ast::{Item, Name};
use super::lexer::{Kind, Token};
use crate::source::Span;
use crate::unmet::Problem;
use crate::value::excerpt;
use crate::{Gate, Unmet};

/// How deeply syntax may nest. Every later pass recurses over the tree, so this bounds their stacks too.
const MAX_DEPTH: usize = 100;

/// Names are copied into messages and compared with each other, and neither is metered.
const MAX_NAME_BYTES: usize = 256;

pub(super) type Parsed<T> = Result<T, Problem>;

pub(super) fn short_name(text: Cow<'_, str>, span: Span) -> Parsed<Name<'_>> {
    if text.len() <= MAX_NAME_BYTES {
        return Ok(Name { text, span });
    }
    Err(Problem::new(span, Unmet::new(Gate::Grammar, "too-large", format!("a name may have {MAX_NAME_BYTES} bytes"))))
}

/// Parses a file's tokens. A broken item is reported and skipped, so there is always a tree.
pub fn parse<'a>(text: &'a str, tokens: &[Token]) -> (Vec<Item<'a>>, Vec<Problem>) {
    items(Parser::new(text, tokens))
}

/// The same for quoted code, in which a sequence needs no parentheses of its own: `quote( a ; b ; ! )`.
pub(crate) fn parse_quoted<'a>(text: &'a str, tokens: &[Token]) -> (Vec<Item<'a>>, Vec<Problem>) {
    items(Parser { is_quoted: true, ..Parser::new(text, tokens) })
}

fn items(mut parser: Parser<'_>) -> (Vec<Item<'_>>, Vec<Problem>) {
    let mut items = Vec::new();
    while parser.at < parser.tokens.len() {
        parser.start_item();
        match parser.item() {
            Ok(item) => items.push(item),
            Err(problem) => parser.recover(problem),
        }
        if parser.peek() != Kind::End && parser.at != parser.item_start {
            let problem = parser.expected("the end of this item");
            parser.recover(problem);
        }
    }
    (items, parser.problems)
}

pub(crate) struct Parser<'a> {
    pub(super) text: &'a str,
    tokens: Vec<Token>,
    at: usize,
    item_start: usize,
    /// Brackets open at the cursor. Inside them column one means nothing.
    brackets: usize,
    pub(super) depth: usize,
    /// The deepest level reached, which a chain of operators builds on.
    deepest: usize,
    /// The bracket level at which a spaced `(` starts a loop's body, and so is no argument.
    pub(super) loop_head: Option<usize>,
    pub(super) is_quoted: bool,
    problems: Vec<Problem>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(text: &'a str, tokens: &[Token]) -> Self {
        let mut kept = tokens.to_vec();
        kept.retain(|token| token.kind != Kind::Comment);
        Self {
            text,
            tokens: kept,
            at: 0,
            item_start: 0,
            brackets: 0,
            depth: 0,
            deepest: 0,
            loop_head: None,
            is_quoted: false,
            problems: Vec::new(),
        }
    }

    fn start_item(&mut self) {
        (self.item_start, self.brackets, self.depth, self.deepest, self.loop_head) = (self.at, 0, 0, 0, None);
    }

    /// Records the problem and moves to the next token that looks like the start of an item.
    pub(super) fn recover(&mut self, problem: Problem) {
        self.problems.push(problem);
        self.at = self.at.max(self.item_start + 1);
        while let Some(token) = self.tokens.get(self.at) {
            let starts = token.in_column_one && !token.kind.closes() && self.word(0) != "else";
            if starts && (self.at_definition() || !self.continues()) {
                break;
            }
            self.at += 1;
        }
        self.start_item();
    }

    #[inline]
    pub(super) fn peek(&self) -> Kind {
        match self.tokens.get(self.at) {
            Some(token) if !token.in_column_one || self.brackets > 0 || self.at == self.item_start => token.kind,
            Some(token) if self.continues() && !self.at_definition() => token.kind,
            _ => Kind::End,
        }
    }

    /// Whether the token in column one carries on the line before it.
    fn continues(&self) -> bool {
        let before = |back: usize| self.at.checked_sub(back).map(|at| self.tokens[at]);
        let Some(last) = before(1) else { return false };
        let dangling = match last.kind {
            // After one of these, the sign is a polarity or a selector.
            Kind::Plus | Kind::Minus | Kind::Star => {
                !before(2).is_some_and(|token| matches!(token.kind, Kind::Colon | Kind::Comma | Kind::Define))
            }
            Kind::Define | Kind::Assign | Kind::Comma | Kind::Arrow | Kind::Default | Kind::Slash | Kind::Percent => {
                true
            }
            Kind::Equal | Kind::NotEqual | Kind::Less | Kind::LessOrEqual | Kind::Greater | Kind::GreaterOrEqual => {
                true
            }
            Kind::Semicolon => self.is_quoted,
            Kind::Name => matches!(self.slice(last.span), "and" | "or" | "not" | "in" | "then" | "else"),
            _ => false,
        };
        dangling || self.word(0) == "else"
    }

    /// The kind of a token further on, whatever the layout.
    pub(super) fn ahead(&self, offset: usize) -> Kind {
        self.tokens.get(self.at + offset).map_or(Kind::End, |token| token.kind)
    }

    pub(super) fn starts_line(&self, offset: usize) -> bool {
        self.tokens.get(self.at + offset).is_some_and(|token| token.in_column_one)
    }

    /// The text of a name at or after the cursor, or nothing for another kind of token.
    #[inline]
    pub(super) fn word(&self, offset: usize) -> &'a str {
        match self.tokens.get(self.at + offset) {
            Some(token) if token.kind == Kind::Name => self.slice(token.span),
            _ => "",
        }
    }

    /// The name at the cursor, unless it starts the next item.
    #[inline]
    pub(super) fn keyword(&self) -> &'a str {
        if self.peek() == Kind::Name { self.word(0) } else { "" }
    }

    pub(super) fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    pub(super) fn span(&self) -> Span {
        self.tokens.get(self.at).map_or_else(|| self.after_last(), |token| token.span)
    }

    pub(super) fn last_span(&self) -> Span {
        self.at.checked_sub(1).map_or_else(Span::default, |at| self.tokens[at].span)
    }

    fn after_last(&self) -> Span {
        Span { start: self.last_span().end, ..self.last_span() }
    }

    /// Whether the cursor is on `kind`, with no space before it.
    pub(super) fn touches(&self, kind: Kind) -> bool {
        self.peek() == kind && self.last_span().end == self.span().start
    }

    pub(super) fn brackets(&self) -> usize {
        self.brackets
    }

    pub(super) fn bump(&mut self) -> Span {
        let Some(&token) = self.tokens.get(self.at) else { return self.after_last() };
        self.brackets = (self.brackets + usize::from(token.kind.opens())).saturating_sub(token.kind.closes().into());
        self.at += 1;
        token.span
    }

    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        (self.peek() == kind).then(|| self.bump()).is_some()
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        (self.keyword() == word).then(|| self.bump()).is_some()
    }

    pub(super) fn expect(&mut self, kind: Kind, wanted: &str) -> Parsed<Span> {
        if self.peek() == kind { Ok(self.bump()) } else { Err(self.expected(wanted)) }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub(super) fn name(&mut self, kind: Kind, wanted: &str) -> Parsed<Name<'a>> {
        let span = self.expect(kind, wanted)?;
        short_name(Cow::Borrowed(self.slice(span)), span)
    }

    #[cold]
    pub(super) fn expected(&self, wanted: &str) -> Problem {
        let found = self.slice(self.span());
        let (span, actual) = match self.peek() {
            Kind::End => (self.after_last(), "the end of the item".to_owned()),
            Kind::Invalid if found.starts_with('"') => {
                let unmet = Unmet::new(Gate::Grammar, "unclosed-text", "this text is not closed on its line");
                let help = r#"a `{` starts an expression; write `\{` for a brace, or raw text: r"…""#;
                return Problem::new(self.span(), if found.contains('{') { unmet.help(help) } else { unmet });
            }
            _ => (self.span(), format!("`{}`", excerpt(found))),
        };
        let unmet = Unmet::new(Gate::Grammar, "unexpected-token", format!("expected {wanted}, found {actual}"));
        let help = self.advice(found).map(str::to_owned);
        Problem::new(span, Unmet { help, ..unmet.mismatch(wanted, actual) })
    }

    /// Help for the habits of other languages.
    fn advice(&self, found: &str) -> Option<&'static str> {
        Some(match found {
            _ if self.peek() == Kind::End && self.at_definition() => return None,
            _ if self.peek() == Kind::End && self.at < self.tokens.len() => "indent a line that continues an item",
            "&" | "|" => "write `and`, `or` and `not`",
            "'" | "“" | "”" | "`" => "text stands between straight double quotes",
            "#" | "/" => "a comment starts with `;;`",
            "=" => "`==` compares, `:=` assigns, and `name: T = e` binds",
            "(" => "a call's parenthesis touches its name: `f(x)`",
            _ if self.brackets > 0 && self.at_definition() => "a bracket above is not closed",
            _ => return None,
        })
    }

    /// Items between brackets, separated by commas, of which the last may trail.
    pub(super) fn listed<T>(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != close {
                self.expect(Kind::Comma, "`,` or a closing bracket")?;
            }
        }
        Ok(items)
    }

    /// One or more items separated by commas.
    pub(super) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Kind::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses one level further down.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let beside = std::mem::replace(&mut self.deepest, self.depth - 1);
        self.deepen()?;
        let parsed = parse(self)?;
        self.depth -= 1;
        self.deepest = self.deepest.max(beside);
        Ok(parsed)
    }

    /// Counts a node put on top of everything parsed at this level, as each link of `a + b + c` is.
    pub(super) fn deepen(&mut self) -> Parsed<()> {
        self.deepest += 1;
        if self.deepest <= MAX_DEPTH {
            return Ok(());
        }
        let unmet = Unmet::new(Gate::Grammar, "too-deep", format!("this nests more than {MAX_DEPTH} levels deep"));
        Err(Problem::new(self.span(), unmet.help("give part of it a name")))
    }

    /// Parses other tokens of the same text, such as those of a `{…}` in a string, as if in brackets.
    pub(super) fn within<T>(&mut self, tokens: Vec<Token>, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = (std::mem::replace(&mut self.tokens, tokens), self.at, self.brackets);
        (self.at, self.brackets) = (0, self.brackets + 1);
        let parsed = parse(self);
        (self.tokens, self.at, self.brackets) = outer;
        parsed
    }
}
