//! Lowers words: quoting, variables and substitutions.

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::Node;

use super::{Lowering, Parsed, braces, parse_at, unsupported};
use crate::UNKNOWN;
use crate::syntax::{Edit, Part, Word};
use crate::text::unescape;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    None,
    Double,
    Heredoc,
}

const EXPANSIONS: [&str; 5] =
    ["simple_expansion", "expansion", "command_substitution", "process_substitution", "arithmetic_expansion"];

impl Lowering<'_> {
    /// The words that a run of nodes spells, after brace expansion.
    pub(super) fn words(self, nodes: &[Node]) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        for pieces in nodes.chunk_by(|left, right| self.touches(*left, *right)) {
            words.extend(braces::expand(self.concatenation(pieces, Quoting::None)?)?);
        }
        Ok(words)
    }

    /// The grammar splits some words that a shell does not, as at a backslash that ends a line.
    pub(super) fn touches(self, left: Node, right: Node) -> bool {
        self.between(left.end_byte(), right.start_byte()).trim_start_matches("\\\n").is_empty()
    }

    pub(super) fn word(self, node: Node) -> Parsed<Word> {
        self.parts(node, Quoting::None)
    }

    fn concatenation(self, pieces: &[Node], quoting: Quoting) -> Parsed<Word> {
        let mut word = Word::new();
        for piece in pieces {
            // `$"text"` is a string, and a lone `$` before a name is a variable that the grammar cut in two.
            let after_dollar = matches!(word.last(), Some(Part::Bare(text)) if text == "$");
            if after_dollar && piece.kind() == "string" {
                word.pop();
            } else if after_dollar && self.text(*piece).starts_with(|next: char| next.is_alphabetic() || next == '_') {
                word.pop();
                word.extend(self.literal(&format!("${}", self.text(*piece)), quoting)?);
                continue;
            }
            word.extend(self.parts(*piece, quoting)?);
        }
        Ok(word)
    }

    fn parts(self, node: Node, quoting: Quoting) -> Parsed<Word> {
        let this = self.deeper()?;
        // Inside a string the grammar counts the blanks before an expansion as part of it.
        let whole = this.text(node);
        let text = if EXPANSIONS.contains(&node.kind()) { whole.trim_start() } else { whole };
        let inner = |opening: usize| text.get(opening..text.len().saturating_sub(1)).unwrap_or_default();
        let quoted = quoting != Quoting::None;
        let part = match node.kind() {
            "command_name" | "concatenation" | "translated_string" => {
                return this.concatenation(&this.children(node)?, quoting);
            }
            "string" => {
                let opening = node.start_byte() + whole.find('"').unwrap_or(0) + 1;
                return this.interpolated(node, opening..node.end_byte().saturating_sub(1), Quoting::Double);
            }
            "raw_string" if quoted => return this.literal(text, quoting),
            "raw_string" => Part::Quoted(inner(1).into()),
            "ansi_c_string" if inner(2).contains(r"\\'") => return Err(unsupported(node)),
            "ansi_c_string" => Part::Quoted(unescape(inner(2))),
            "command_substitution" if text.ends_with('`') => return this.literal(text, quoting),
            "command_substitution" => Part::Output { of: Rc::new(this.block(node)?), quoted },
            "process_substitution" => Part::Pipe { to: Rc::new(this.block(node)?), reads: text.starts_with('>') },
            "expansion" => this.expansion(node, quoting)?,
            "simple_expansion" => return this.literal(text, quoting),
            "arithmetic_expansion" | "brace_expression" => {
                Part::Computed { inside: this.substitutions(node)?, gives: '*' }
            }
            _ if node.child_count() == 0 || node.kind() == "word" => return this.literal(text, quoting),
            _ => return Err(unsupported(node)),
        };
        Ok(vec![part])
    }

    /// The text of a string or here-document in `range`, with the expansions that the grammar found in it.
    pub(super) fn interpolated(self, node: Node, range: Range<usize>, quoting: Quoting) -> Parsed<Word> {
        let mut word = vec![Part::Quoted(String::new())];
        let mut end = range.start;
        for child in node.children(&mut node.walk()).filter(|child| EXPANSIONS.contains(&child.kind())) {
            if child.kind() != "simple_expansion" {
                let start = child.end_byte() - self.text(child).trim_start().len();
                word.extend(self.literal(self.between(end, start), quoting)?);
                word.extend(self.parts(child, quoting)?);
                end = child.end_byte();
            }
        }
        word.extend(self.literal(self.between(end, range.end), quoting)?);
        Ok(word)
    }

    /// Every substitution below a node whose own value does not matter, such as a test.
    pub(super) fn substitutions(self, node: Node) -> Parsed<Word> {
        let this = self.deeper()?;
        let mut found = Word::new();
        if node.child_count() == 0 && node.is_named() && node.kind() != "raw_string" {
            found = this.literal(this.text(node), Quoting::Double)?;
        }
        for child in node.children(&mut node.walk()) {
            found.extend(match child.kind() {
                "command_substitution" | "process_substitution" | "string" => this.word(child)?,
                "redirected_statement" => vec![Part::Output { of: Rc::new(this.statement(child)?), quoted: true }],
                _ => this.substitutions(child)?,
            });
        }
        Ok(found)
    }

    fn expansion(self, node: Node, quoting: Quoting) -> Parsed<Part> {
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        let computed = |gives| Ok(Part::Computed { inside: self.substitutions(node)?, gives });
        let [_, subject, rest @ .., _] = &children[..] else { return computed(UNKNOWN) };
        let name = self.text(*subject).trim_end_matches("[@]").trim_end_matches("[*]");
        if !subject.is_named() || name.contains(['[', '$', '`']) {
            return computed(if subject.kind() == "#" { '*' } else { UNKNOWN });
        }
        let (operator, operand) =
            rest.split_first().map_or(("", rest), |(operator, operand)| (operator.kind(), operand));
        let word = |nodes: &[Node]| {
            self.concatenation(nodes, if quoting == Quoting::None { quoting } else { Quoting::Double })
        };
        let edit = match operator {
            "" => Edit::None,
            ":-" | "-" | ":?" | "?" => Edit::Default(word(operand)?),
            "#" | "##" | "%" | "%%" => Edit::Trim {
                pattern: word(operand)?,
                from_end: operator.starts_with('%'),
                longest: operator.len() == 2,
            },
            "/" | "//" => {
                let (pattern, with) = operand.split_at(operand.iter().take_while(|node| node.kind() != "/").count());
                let with = word(with.get(1..).unwrap_or_default())?;
                Edit::Replace { pattern: word(pattern)?, with, everywhere: operator == "//" }
            }
            "@" => return Err(unsupported(node)),
            // Any other edit may leave most of the value, but these give none of it.
            "+" | ":+" => return computed(UNKNOWN),
            _ => {
                let value = Part::Variable { name: name.into(), edit: Edit::None, quoted: true };
                let inside = self.substitutions(node)?.into_iter().chain([value]).collect();
                return Ok(Part::Computed { inside, gives: UNKNOWN });
            }
        };
        let name = if self.text(*subject).ends_with(']') { format!("{name}[@]") } else { name.into() };
        Ok(Part::Variable { name, edit, quoted: quoting != Quoting::None })
    }

    /// Text in which the grammar marked nothing. Backslashes, `$name` and backquotes still act there.
    fn literal(self, mut text: &str, quoting: Quoting) -> Parsed<Word> {
        let quoted = quoting != Quoting::None;
        let plain = |text: &str| if quoted { Part::Quoted(text.into()) } else { Part::Bare(text.into()) };
        let mut word = Word::new();
        while let Some(at) = text.find(|next| matches!(next, '\\' | '$' | '`') || next == '\n' && !quoted) {
            let (before, special) = text.split_at(at);
            word.extend((!before.is_empty()).then(|| plain(before)));
            let after = &special[1..];
            let (part, rest) = match &special[..1] {
                "\\" => escaped(after, quoting),
                "$" if after.starts_with(['(', '{', '[']) => {
                    return Err("it has a substitution that does not parse".into());
                }
                "$" => variable(after, quoted).unwrap_or((plain("$"), after)),
                "`" => self.backquoted(after, quoted)?,
                _ => return Err("shells disagree about where one of its lines ends".into()),
            };
            word.push(part);
            text = rest;
        }
        word.extend((!text.is_empty()).then(|| plain(text)));
        Ok(word)
    }

    fn backquoted(self, text: &str, quoted: bool) -> Parsed<(Part, &str)> {
        let mut script = String::new();
        let mut chars = text.chars();
        while let Some(character) = chars.next() {
            match character {
                '`' => {
                    let of = Rc::new(parse_at(&script, self.deeper()?.depth)?);
                    return Ok((Part::Output { of, quoted }, chars.as_str()));
                }
                '\\' if chars.as_str().starts_with(['`', '$', '\\']) => script.extend(chars.next()),
                other => script.push(other),
            }
        }
        Err("a backquote in it is not closed".into())
    }
}

fn escaped(after: &str, quoting: Quoting) -> (Part, &str) {
    let mut chars = after.chars();
    match (chars.next(), quoting) {
        (Some('\n'), _) => (Part::Bare(String::new()), chars.as_str()),
        (Some(kept @ ('$' | '`' | '\\')), _) | (Some(kept @ '"'), Quoting::Double) | (Some(kept), Quoting::None) => {
            (Part::Quoted(kept.into()), chars.as_str())
        }
        _ => (Part::Quoted("\\".into()), after),
    }
}

fn variable(after: &str, quoted: bool) -> Option<(Part, &str)> {
    let is_special = after.starts_with(|first: char| first.is_ascii_digit() || "@*#?$!-".contains(first));
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (name, rest) = after.split_at(if is_special { 1 } else { after.bytes().take_while(in_name).count() });
    (!name.is_empty()).then(|| (Part::Variable { name: name.into(), edit: Edit::None, quoted }, rest))
}
