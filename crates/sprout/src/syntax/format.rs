//! The standard layout. It sets spaces and indentation, and leaves lines broken where the author broke them.
//!
//! Layout has meaning in three places: column one, a bracket that touches what it follows, and the inside of `quote`.

use std::collections::BTreeMap;

use super::ast::ItemKind;
use super::{Kind, Token, lex, parse, placed};
use crate::load::{MAX_SOURCE_BYTES, too_large};
use crate::{Source, Unmet};

const STEP: usize = 2;
/// Lines are not aligned with a bracket further right than this.
const FURTHEST_COLUMN: usize = 60;
/// The items whose first parenthesis holds parameters.
const HEADED: [&str; 9] = ["fn", "verb", "template", "tool", "failure", "value", "limit", "on-allow", "on-result"];

/// The text in the standard layout, with its line ends and byte-order mark, or the ways in which it breaks the grammar.
pub fn format(name: &str, text: &str) -> Result<String, Vec<Unmet>> {
    let source = Source::cleaned(name, text);
    if source.text.len() > MAX_SOURCE_BYTES {
        return Err(vec![too_large()]);
    }
    let tokens = lex(&source.text, 0);
    let (items, problems) = parse(&source.text, &tokens);
    if !problems.is_empty() {
        return Err(placed(source.clone(), problems));
    }
    let starts = items.iter().map(|item| (item.span.start, matches!(item.kind, ItemKind::Statement(_)))).collect();
    let laid_out = Printer { text: &source.text, tokens: &tokens, starts, ..Printer::default() }.print();
    let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    Ok(mark.to_owned() + &if text.contains("\r\n") { laid_out.replace('\n', "\r\n") } else { laid_out })
}

/// An open bracket, or the item itself.
#[derive(Default)]
struct Level {
    /// The indentation of the line that opened it.
    indent: usize,
    /// Where its first item stands, if that is on the same line.
    column: Option<usize>,
    /// Whether a space stands inside each end.
    is_padded: bool,
    /// The indentation of each line with an `if` that may yet have an `else`.
    conditions: Vec<usize>,
}

#[derive(Default)]
struct Printer<'p> {
    text: &'p str,
    tokens: &'p [Token],
    /// Where each item starts, and whether it is a statement.
    starts: BTreeMap<u32, bool>,
    out: String,
    item: Level,
    brackets: Vec<Level>,
    /// Of the latest line that holds code.
    indent: usize,
    /// The tokens before and after the latest line break, leaving out comments.
    last: usize,
    next_code: usize,
    /// The word that starts the definition at hand.
    keyword: &'p str,
    is_before_params: bool,
    is_before_body: bool,
}

impl<'p> Printer<'p> {
    fn print(mut self) -> String {
        let (mut at, mut copied) = (0, 0);
        while let Some(token) = self.tokens.get(at) {
            let gap = &self.text[copied..token.span.start as usize];
            if let Some(is_statement) = self.starts.get(&token.span.start) {
                self.keyword = if *is_statement { "" } else { self.word(at) };
                (self.item, self.is_before_body) = (Level::default(), !is_statement);
                self.is_before_params = HEADED.contains(&self.keyword);
            }
            match gap.matches('\n').count() {
                _ if at == 0 => {}
                0 if token.kind == Kind::Comment => self.out.push_str(&" ".repeat(gap.chars().count().max(1))),
                0 => self.out.push_str(if self.is_spaced(at) { " " } else { "" }),
                breaks => {
                    self.next_code = self.next_code.max(at);
                    while self.kind(self.next_code) == Kind::Comment {
                        self.next_code += 1;
                    }
                    let indent = self.indentation(at);
                    self.indent = if token.kind == Kind::Comment { self.indent } else { indent };
                    self.out.extend(["\n".repeat(breaks.min(2)), " ".repeat(indent)]);
                }
            }
            let end = if self.opens_quote(at) { at + self.inside(at).count() + 1 } else { at };
            copied = self.tokens[end].span.end as usize;
            self.out.push_str(self.text[token.span.start as usize..copied].trim_end());
            if end == at {
                self.pass(at);
            }
            self.last = if token.kind == Kind::Comment { self.last } else { end };
            at = end + 1;
        }
        if self.out.is_empty() { self.out } else { self.out + "\n" }
    }

    fn word(&self, at: usize) -> &'p str {
        self.tokens.get(at).map_or("", |token| &self.text[token.span.range()])
    }

    fn kind(&self, at: usize) -> Kind {
        self.tokens.get(at).map_or(Kind::End, |token| token.kind)
    }

    fn touches(&self, at: usize) -> bool {
        at > 0 && self.tokens[at - 1].span.end == self.tokens[at].span.start
    }

    fn opens_quote(&self, at: usize) -> bool {
        self.kind(at) == Kind::OpenParen && self.touches(at) && self.word(at - 1) == "quote" && !self.is_before_params
    }

    /// The tokens between this bracket and its match.
    fn inside(&self, open: usize) -> impl Iterator<Item = usize> {
        let mut depth = 1;
        (open + 1..self.tokens.len()).take_while(move |at| {
            depth = depth + usize::from(self.kind(*at).opens()) - usize::from(self.kind(*at).closes());
            depth > 0
        })
    }

    fn level(&self) -> &Level {
        self.brackets.last().unwrap_or(&self.item)
    }

    /// Notes what a token opens or ends.
    fn pass(&mut self, at: usize) {
        let (kind, indent, word) = (self.kind(at), self.indent, self.word(at));
        if kind.opens() {
            let is_padded = self.is_padded(at);
            let column = self.column_after(at).map(|column| column + usize::from(is_padded));
            self.brackets.push(Level { indent, column, is_padded, conditions: Vec::new() });
            self.is_before_params = false;
        } else if kind.closes() {
            self.brackets.pop();
        }
        self.is_before_body &= kind != Kind::Define || self.keyword == "group";
        let conditions = &mut self.brackets.last_mut().unwrap_or(&mut self.item).conditions;
        match word {
            "if" => conditions.push(indent),
            "else" => drop(conditions.pop()),
            ";" | "," => conditions.clear(),
            _ => {}
        }
    }

    /// For the token just printed, if code follows it on its line.
    fn column_after(&self, at: usize) -> Option<usize> {
        let next = self.tokens.get(at + 1).filter(|next| next.kind != Kind::Comment)?;
        let is_on_its_line = !self.text[self.tokens[at].span.end as usize..next.span.start as usize].contains('\n');
        let column = self.out.chars().rev().take(FURTHEST_COLUMN).take_while(|c| *c != '\n').count();
        (is_on_its_line && column < FURTHEST_COLUMN).then_some(column)
    }

    /// Sequences and records are padded. A lone expression in parentheses is if its author padded it.
    fn is_padded(&self, open: usize) -> bool {
        match self.kind(open) {
            Kind::OpenBrace => true,
            Kind::OpenBracket => false,
            _ if self.is_before_params => false,
            _ if self.touches(open) && self.ends_operand(open - 1) => matches!(self.word(open - 1), "try" | "defer"),
            _ => !self.touches(open + 1) || self.holds_steps(open),
        }
    }

    fn holds_steps(&self, open: usize) -> bool {
        let mut depth = 0;
        self.inside(open).map(|at| self.kind(at)).any(|kind| {
            depth = depth + usize::from(kind.opens()) - usize::from(kind.closes());
            depth == 0 && kind == Kind::Semicolon
        })
    }

    fn ends_operand(&self, at: usize) -> bool {
        let is_field = at > 0 && self.kind(at - 1) == Kind::Dot;
        match self.kind(at) {
            Kind::Name => is_field || !super::expression::is_reserved(self.word(at)),
            Kind::Verb | Kind::Number | Kind::Duration | Kind::Text | Kind::RawText | Kind::Bang => true,
            kind => kind.closes(),
        }
    }

    /// Whether a space stands between this token and the one before it on its line.
    fn is_spaced(&self, at: usize) -> bool {
        let (before, kind, is_in_head) =
            (self.kind(at - 1), self.kind(at), self.is_before_body && self.brackets.is_empty());
        match (before, kind) {
            _ if before.opens() && kind.closes() => false,
            _ if before.opens() || kind.closes() => self.level().is_padded,
            (_, Kind::Comma | Kind::Dot | Kind::Question) | (Kind::Dot, _) => false,
            (_, Kind::Colon) => is_in_head && matches!(self.keyword, "tool" | "verb") && !self.is_before_params,
            (_, Kind::OpenParen) if self.is_before_params => true,
            (_, Kind::OpenParen | Kind::OpenBracket) if self.ends_operand(at - 1) => !self.touches(at),
            (Kind::Slash, _) | (_, Kind::Slash) => self.keyword != "use",
            (Kind::Minus, _) => is_in_head || self.is_binary(at - 1),
            _ => true,
        }
    }

    fn is_binary(&self, minus: usize) -> bool {
        let before = (0..minus).rfind(|at| self.kind(*at) != Kind::Comment);
        before.is_some_and(|at| self.ends_operand(at)) && !self.starts.contains_key(&self.tokens[minus].span.start)
    }

    /// For a token that starts a line. A comment stands as the code after it does.
    fn indentation(&self, at: usize) -> usize {
        let next = self.next_code;
        if self.tokens.get(next).is_none_or(|token| self.starts.contains_key(&token.span.start)) {
            return 0;
        }
        let (level, last) = (self.level(), self.word(self.last));
        let (base, condition) = (level.column.unwrap_or(level.indent + STEP), level.conditions.last().copied());
        match self.word(next) {
            _ if self.kind(next).closes() => {
                if next == at {
                    level.indent
                } else {
                    base
                }
            }
            "else" if matches!(self.word(next + 1), "refuse" | "hold") => base,
            "then" | "else" => condition.unwrap_or(0).max(base),
            _ if matches!(last, "then" | "else") => {
                self.indent.max(if self.brackets.is_empty() { 0 } else { base }) + STEP
            }
            _ if self.brackets.is_empty() || matches!(last, "(" | "[" | "{" | ";" | ",") => base,
            _ => base + STEP,
        }
    }
}
