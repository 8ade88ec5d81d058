//! Tokens and syntax trees, for the checker and for tools such as a formatter.

pub mod ast;
mod conduct;
mod expression;
mod item;
mod lexer;
mod parser;
mod text;

pub use conduct::{ConductItem, JobDecl};
pub use lexer::{Kind, Token, lex};
pub(crate) use parser::Parser;
pub use parser::parse;
pub(crate) use text::plain_text;

pub use crate::source::Span;
pub use crate::unmet::Problem;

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
