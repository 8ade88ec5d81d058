//! Tokens and syntax trees, for the checker and for tools such as a formatter.

pub mod ast;
mod conduct;
mod expression;
mod format;
mod item;
mod lexer;
mod parser;
mod text;

pub use conduct::{ConductItem, JobDecl};
pub use format::format;
pub use lexer::{Kind, Token, lex};
pub use parser::parse;
pub(crate) use parser::{Parser, parse_quoted};
pub(crate) use text::plain_text;

use crate::check::MAX_PROBLEMS;
use crate::source::Files;
pub use crate::source::Span;
pub use crate::unmet::Problem;
use crate::{Source, Unmet};

/// The first problems of a file that was parsed alone.
pub(crate) fn placed(source: Source, problems: Vec<Problem>) -> Vec<Unmet> {
    let mut files = Files::default();
    files.add(source);
    problems.into_iter().take(MAX_PROBLEMS).map(|problem| problem.unmet.at(files.place(problem.span))).collect()
}

/// The text's tokens with one space between them, so that layout and comments do not count.
pub fn spelling(text: &str) -> String {
    words(text).join(" ")
}

/// The text of each token that is not a comment.
pub(crate) fn words(text: &str) -> Vec<&str> {
    significant(text).iter().map(|token| &text[token.span.range()]).collect()
}

pub(crate) fn significant(text: &str) -> Vec<Token> {
    let mut tokens = lex(text, 0);
    tokens.retain(|token| token.kind != Kind::Comment);
    tokens
}
