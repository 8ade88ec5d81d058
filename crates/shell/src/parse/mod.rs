//! Text to [`Statement`], on tree-sitter's Bash grammar.
//!
//! That grammar was made for editors and is lenient where a guard cannot be. So only known nodes are accepted, and
//! wherever it is known to read text differently from a shell, the line is corrected or reported as unclear.

mod braces;
mod redirect;
mod statement;
mod word;

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::syntax::Statement;

const DEEPEST: usize = 48;
/// tree-sitter reports progress every hundred operations, so this bounds its work without a clock.
const MOST_PROGRESS_REPORTS: usize = 2_000;

/// Why text could not be read, as a clause that follows "cannot tell what this does:".
pub(crate) type Unclear = String;
type Parsed<T> = Result<T, Unclear>;

pub(crate) fn parse(source: &str) -> Parsed<Statement> {
    parse_at(source, 0)
}

fn parse_at(source: &str, depth: usize) -> Parsed<Statement> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|error| error.to_string())?;
    let mut reports = 0;
    let mut watch = |_: &ParseState| {
        reports += 1;
        if reports > MOST_PROGRESS_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut watch);
    let tree = parser.parse_with_options(&mut read, None, Some(options)).ok_or("it is too long to parse")?;
    if tree.root_node().has_error() {
        return Err("it does not parse as a Bash command".into());
    }
    Lowering { source, depth }.statement(tree.root_node())
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    source: &'a str,
    depth: usize,
}

impl<'a> Lowering<'a> {
    fn deeper(self) -> Parsed<Self> {
        if self.depth >= DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn text(self, node: Node) -> &'a str {
        self.between(node.start_byte(), node.end_byte())
    }

    fn between(self, start: usize, end: usize) -> &'a str {
        self.source.get(start..end).unwrap_or_default()
    }

    /// The children of a node, without comments, once the text skipped between them is known to be blank.
    fn children<'t>(self, node: Node<'t>) -> Parsed<Vec<Node<'t>>> {
        let mut children = Vec::new();
        let mut end = node.start_byte();
        for child in node.children(&mut node.walk()) {
            let skipped = self.between(end, child.start_byte()).replace("\\\n", "");
            end = child.end_byte();
            let is_comment = child.kind() == "comment";
            if skipped.contains('\\') || is_comment && !self.starts_word(child.start_byte()) {
                return Err("shells disagree about one of its backslashes or comments".into());
            }
            if !is_comment {
                children.push(child);
            }
        }
        Ok(children)
    }

    fn starts_word(self, at: usize) -> bool {
        let before = self.between(0, at).trim_end_matches("\\\n");
        let escaped = before.strip_suffix(' ').is_some_and(|before| before.ends_with('\\'));
        before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']) && !escaped
    }
}

fn field<'t>(node: Node<'t>, name: &str) -> Parsed<Node<'t>> {
    node.child_by_field_name(name).ok_or_else(|| unsupported(node))
}

fn unsupported(node: Node) -> Unclear {
    format!("it uses shell syntax that is not followed ({})", node.kind().replace('_', " "))
}
