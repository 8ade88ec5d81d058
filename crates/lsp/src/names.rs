//! What the names in a file stand for. It reads syntax alone, so it works while the file does not check.

use std::ops::Range;

use gen_lsp_types::CompletionItemKind as Sort;
use sprout::syntax::ast::{Expr, ExprKind, Item, ItemKind, Name};
use sprout::syntax::{Kind, Token, lex, parse};

use crate::document::Document;

#[derive(Clone)]
pub(crate) struct Symbol<'d> {
    /// As it is written where it is used.
    pub(crate) name: String,
    pub(crate) sort: Sort,
    pub(crate) declaration: String,
    pub(crate) comment: String,
    pub(crate) at: Option<(&'d Document, Range<usize>)>,
}

impl Symbol<'_> {
    pub(crate) fn placeless(name: &str, sort: Sort, declaration: &str, comment: &str) -> Self {
        Self { name: name.into(), sort, declaration: declaration.into(), comment: comment.into(), at: None }
    }
}

/// What the file's items define, with the fields of its records.
pub(crate) fn defined(document: &Document) -> Vec<Symbol<'_>> {
    let text = &document.text;
    parse(text, &lex(text, 0)).0.iter().flat_map(|item| of_item(document, item)).collect()
}

fn of_item<'d>(document: &'d Document, item: &Item<'_>) -> Vec<Symbol<'d>> {
    let (text, start) = (&document.text, item.span.start as usize);
    let above = text[..start].lines().rev().map_while(|line| line.strip_prefix(";;"));
    let comment = above.map(str::trim).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n");
    let symbol = |name: &Name<'_>, sort, shown: Range<usize>| Symbol {
        name: name.text.to_string(),
        sort,
        declaration: text[shown].to_owned(),
        comment: comment.clone(),
        at: Some((document, name.span.range())),
    };
    let whole = |name, sort| symbol(name, sort, item.span.range());
    match &item.kind {
        ItemKind::Type { name, fields } => {
            let fields = fields.iter().map(|it| symbol(&it.name, Sort::Field, it.name.span.to(it.ty.span).range()));
            fields.chain([whole(name, Sort::Struct)]).collect()
        }
        ItemKind::Tool(tool) => {
            let tools = tool.names.iter().map(|name| whole(name, Sort::Interface));
            tools.flat_map(|tool| [Symbol { name: format!("cap-{}", tool.name), ..tool.clone() }, tool]).collect()
        }
        ItemKind::Function(function) => {
            let end = function.polarity.map_or(function.returns.span, |(_, span)| span).end as usize;
            vec![symbol(&function.name, Sort::Function, start..end)]
        }
        ItemKind::Group { name, .. } => vec![whole(name, Sort::Enum)],
        ItemKind::Fact { binding, .. } => vec![whole(&binding.name, Sort::Property)],
        ItemKind::Rule(rule) => vec![whole(&rule.name, Sort::Event)],
        ItemKind::Machine(machine) => vec![whole(&machine.name, Sort::Enum)],
        ItemKind::Template { name, .. } => vec![whole(name, Sort::Method)],
        ItemKind::Statement(Expr { kind: ExprKind::Bind(binding, _), .. }) => {
            vec![symbol(&binding.name, Sort::Variable, start..binding.ty.span.end as usize)]
        }
        _ => Vec::new(),
    }
}

/// A place in a file, with the tokens of its item up to there.
pub(crate) struct Cursor<'d> {
    document: &'d Document,
    before: Vec<Token>,
    /// The name that it is on or at the end of. It may be empty.
    pub(crate) word: Range<usize>,
}

impl<'d> Cursor<'d> {
    /// There is none in a comment or in the plain part of a text.
    pub(crate) fn new(document: &'d Document, offset: usize) -> Option<Self> {
        let text = &document.text;
        let mut before: Vec<Token> =
            lex(text, 0).into_iter().take_while(|it| it.span.start as usize <= offset).collect();
        // Inside `"{…}"` the tokens go on.
        while let Some(last) = before.last().map(|last| last.span.range()).filter(|last| last.contains(&offset)) {
            if !text[last.clone()].starts_with('"') || last.start == offset {
                break;
            }
            let hole = last.start + text[last.start..offset].rfind(['{', '}'])? + 1;
            if text[..hole].ends_with('}') {
                return None;
            }
            before.pop();
            let inside = lex(&text[hole..last.end], 0).into_iter().map(|mut token| {
                (token.span.start, token.span.end) = (token.span.start + hole as u32, token.span.end + hole as u32);
                Token { in_column_one: false, ..token }
            });
            before.extend(inside.take_while(|it| it.span.start as usize <= offset));
        }
        let is_word = |it: &Token| matches!(it.kind, Kind::Name | Kind::Verb) || &text[it.span.range()] == "#";
        before.pop_if(|last| last.span.start as usize == offset && !is_word(last));
        if before.last().is_some_and(|last| last.kind == Kind::Comment && offset <= last.span.end as usize) {
            return None;
        }
        let word = before.pop_if(|last| is_word(last) && offset <= last.span.end as usize);
        before.retain(|token| token.kind != Kind::Comment);
        let item = before.iter().rposition(|token| token.in_column_one && &text[token.span.range()] != "else");
        let item = if word.is_some_and(|word| word.in_column_one) { before.len() } else { item.unwrap_or(0) };
        Some(Self { document, before: before.split_off(item), word: word.map_or(offset..offset, |it| it.span.range()) })
    }

    pub(crate) fn text(&self) -> &'d str {
        &self.document.text[self.word.clone()]
    }

    pub(crate) fn is_after_dot(&self) -> bool {
        self.before.last().is_some_and(|last| last.kind == Kind::Dot)
    }

    /// The parameters and variables in reach, innermost first.
    pub(crate) fn locals(&self) -> Vec<Symbol<'d>> {
        let (text, tokens) = (&self.document.text, &self.before);
        // Each open bracket, with how many names were in reach before it.
        let (mut found, mut open, mut has_params) = (Vec::new(), Vec::new(), false);
        for (at, token) in tokens.iter().enumerate() {
            if token.kind.opens() {
                open.push((token.kind, found.len()));
            } else if token.kind.closes() {
                let (_, outer) = open.pop().unwrap_or((token.kind, found.len()));
                // The parameters outlive their parentheses.
                if !open.is_empty() || std::mem::replace(&mut has_params, true) {
                    found.truncate(outer);
                }
            } else if let [name, Token { kind: Kind::Colon, .. }, ty @ ..] = &tokens[at..]
                && name.kind == Kind::Name
                && (matches!(open.last(), Some((Kind::OpenParen, _)))
                    || at > 0 && &text[tokens[at - 1].span.range()] == "for")
            {
                let declaration = &text[name.span.to(type_end(ty).unwrap_or(name).span).range()];
                let symbol = Symbol::placeless(&text[name.span.range()], Sort::Variable, declaration, "");
                found.push(Symbol { at: Some((self.document, name.span.range())), ..symbol });
            }
        }
        found.reverse();
        found
    }
}

/// The last token of the type that these start with.
fn type_end(tokens: &[Token]) -> Option<&Token> {
    let mut depth = 0;
    let goes_on = |(at, token): &(usize, &Token)| {
        let is_inside = depth > 0 || *at == 0 || matches!(token.kind, Kind::OpenBracket | Kind::Question);
        depth += i32::from(token.kind.opens()) - i32::from(token.kind.closes());
        is_inside
    };
    tokens.iter().enumerate().take_while(goes_on).last().map(|(_, token)| token)
}
