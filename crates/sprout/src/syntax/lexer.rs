//! Text to tokens. Every byte that is not white space is in some token, so the text can be rebuilt from them.

use logos::{Lexer, Logos};

use crate::source::Span;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{a0}\u{3000}\u{feff}]+")]
// Letters of every script, leaving out the blocks that hold spaces, quotation marks and direction controls.
#[logos(subpattern letter = r"[a-zA-Z_\u{c0}-\u{61b}\u{61d}-\u{1fff}\u{3040}-\u{d7ff}\u{f900}-\u{fdff}\u{10000}-\u{3ffff}]")]
#[logos(subpattern name = r"(?&letter)((?&letter)|[0-9])*(-((?&letter)|[0-9])+)*")]
pub enum Kind {
    #[token(";;", rest_of_line)]
    Comment,
    /// A name or a keyword; keywords are contextual.
    #[regex("(?&name)")]
    Name,
    #[regex("#(?&name)")]
    Verb,
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?")]
    Number,
    #[regex("[0-9]+(ms|s|m|h|d|w)")]
    Duration,
    #[token("\"", text)]
    Text,
    #[regex(r#"r"[^"\n]*""#)]
    RawText,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("..")]
    Rest,
    #[token("->")]
    Arrow,
    #[token("=")]
    Define,
    #[token(":=")]
    Assign,
    #[token("!")]
    Bang,
    #[token("?")]
    Question,
    #[token("??")]
    Default,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("%")]
    Percent,
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessOrEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterOrEqual,
    /// A stray character, or text that is never closed.
    Invalid,
    /// What the parser sees at the end of an item. The lexer never gives it.
    End,
}

impl Kind {
    pub fn opens(self) -> bool {
        matches!(self, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace)
    }

    pub fn closes(self) -> bool {
        matches!(self, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    pub in_column_one: bool,
}

/// Every token of `text`, comments included, with spans in `file`.
pub fn lex(text: &str, file: u32) -> Vec<Token> {
    lex_part(text, Span { file, start: 0, end: text.len() as u32 })
}

pub(super) fn lex_part(text: &str, part: Span) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(part.range().len() / 3);
    for (kind, range) in Kind::lexer(&text[part.range()]).spanned() {
        let span = Span { start: part.start + range.start as u32, end: part.start + range.end as u32, ..part };
        let in_column_one = span.start == 0 || text.as_bytes()[span.start as usize - 1] == b'\n';
        tokens.push(Token { kind: kind.unwrap_or(Kind::Invalid), span, in_column_one });
    }
    tokens
}

fn rest_of_line(lexer: &mut Lexer<Kind>) {
    lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len()));
}

fn text(lexer: &mut Lexer<Kind>) -> bool {
    let length = closing(lexer.remainder(), b'"');
    match length {
        Some(length) => lexer.bump(length + 1),
        None => rest_of_line(lexer),
    }
    length.is_some()
}

/// Where on this line `closer` ends the text or `{…}` that `rest` is inside. Each can hold the other.
pub(super) fn closing(rest: &str, closer: u8) -> Option<usize> {
    let mut awaited = smallvec::SmallVec::<u8, 8>::from([closer]);
    let mut bytes = rest.bytes().enumerate().take_while(|(_, byte)| *byte != b'\n');
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            _ if awaited.last() == Some(&byte) => drop(awaited.pop()),
            b'{' => awaited.push(b'}'),
            b'"' => awaited.push(b'"'),
            _ => {}
        }
        if awaited.is_empty() {
            return Some(at);
        }
    }
    None
}
