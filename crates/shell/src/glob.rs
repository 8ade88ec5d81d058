//! Shell wildcards. Matching errs towards yes: a bracket stands for any one character.

use crate::UNKNOWN;

pub(crate) const WILDCARDS: [char; 4] = ['*', '?', '[', UNKNOWN];

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Many,
    One,
    Exactly(char),
}

fn tokens(pattern: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let last_bracket = pattern.rfind(']');
    let mut chars = pattern.char_indices();
    while let Some((at, character)) = chars.next() {
        tokens.push(match character {
            '*' | UNKNOWN => Token::Many,
            '?' => Token::One,
            '[' if last_bracket > Some(at + 1) => {
                chars.next();
                chars.find(|(_, closing)| *closing == ']');
                Token::One
            }
            other => Token::Exactly(other),
        });
    }
    tokens
}

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    let step = |token: &Token, character: &char| *token == Token::One || *token == Token::Exactly(*character);
    sequence_matches(
        &tokens(pattern),
        &text,
        |token| *token == Token::Many,
        |pattern, at, item| step(&pattern[at], item),
    )
}

/// Matches `items` against a pattern in which `is_gap` marks the parts that stand for any run of items.
pub(crate) fn sequence_matches<P, T>(
    pattern: &[P],
    items: &[T],
    is_gap: impl Fn(&P) -> bool,
    fits: impl Fn(&[P], usize, &T) -> bool,
) -> bool {
    let (mut at, mut item) = (0, 0);
    let mut last_gap = None;
    while item < items.len() {
        if pattern.get(at).is_some_and(&is_gap) {
            at += 1;
            last_gap = Some((at, item));
        } else if at < pattern.len() && fits(pattern, at, &items[item]) {
            at += 1;
            item += 1;
        } else if let Some((after_gap, swallowed)) = last_gap {
            (at, item) = (after_gap, swallowed + 1);
            last_gap = Some((at, item));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(is_gap)
}
