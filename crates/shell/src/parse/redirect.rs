//! Lowers redirections. The grammar hangs them on a whole list or pipeline, and hangs later arguments and even
//! later commands on them, so each piece is moved back to where a shell reads it.

use tree_sitter::Node;

use super::statement::{joined, piped};
use super::word::Quoting;
use super::{Lowering, Parsed, field, unsupported};
use crate::syntax::{Part, Redirect, Statement, Word};

impl Lowering<'_> {
    pub(super) fn redirected(self, node: Node) -> Parsed<Statement> {
        let body = node.child_by_field_name("body");
        let (mut redirects, mut arguments, mut heredoc) = (Vec::new(), Vec::new(), None);
        for child in self.children(node)?.into_iter().filter(|child| Some(*child) != body) {
            arguments.extend(self.redirect(child, &mut redirects)?);
            if child.kind() == "heredoc_redirect" && heredoc.replace(child).is_some() {
                return Err(unsupported(child));
            }
        }
        let mut statement = match body {
            Some(body) => self.statement(body)?,
            None => self.command(&[])?,
        };
        let last = last_command(&mut statement);
        if !arguments.is_empty() {
            words_of(last).ok_or_else(|| unsupported(node))?.extend(self.words(&arguments)?);
        }
        // The grammar drops a lone `-` that stands before `<<`.
        let before_heredoc = heredoc
            .and_then(|heredoc| self.between(heredoc.prev_sibling()?.end_byte(), heredoc.end_byte()).split_once("<<"));
        if before_heredoc.is_some_and(|(dropped, _)| dropped.trim() == "-") {
            words_of(last).ok_or_else(|| unsupported(node))?.push(vec![Part::Quoted("-".into())]);
        }
        *last = Statement::Redirected(std::mem::replace(last, Statement::Sequence(Vec::new())).into(), redirects);
        match heredoc {
            Some(heredoc) => self.rest_of_line(statement, heredoc),
            None => Ok(statement),
        }
    }

    /// Adds what `node` redirects to `redirects`, and gives the arguments that were written after it.
    pub(super) fn redirect<'t>(self, node: Node<'t>, redirects: &mut Vec<Redirect>) -> Parsed<Vec<Node<'t>>> {
        let all = |name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
        match node.kind() {
            "file_redirect" => self.file_redirect(node, all("destination"), redirects),
            "herestring_redirect" => {
                let text = self.children(node)?.pop().ok_or_else(|| unsupported(node))?;
                redirects.push(Redirect::Feed([self.word(text)?, vec![Part::Quoted("\n".into())]].concat()));
                Ok(Vec::new())
            }
            "heredoc_redirect" => {
                redirects.push(Redirect::Feed(self.heredoc(node)?));
                let mut arguments = all("argument");
                for inner in all("redirect") {
                    arguments.extend(self.redirect(inner, redirects)?);
                }
                Ok(arguments)
            }
            _ => Err(unsupported(node)),
        }
    }

    fn file_redirect<'t>(
        self,
        node: Node<'t>,
        mut words: Vec<Node<'t>>,
        redirects: &mut Vec<Redirect>,
    ) -> Parsed<Vec<Node<'t>>> {
        let children = self.children(node)?;
        if children.windows(2).any(|pair| self.breaks_line(pair[0], pair[1])) {
            return Err(unsupported(node));
        }
        let operator = children.iter().find(|child| !child.is_named()).map_or("", |operator| operator.kind());
        if operator.ends_with('-') {
            return Ok(words);
        }
        let length = 1 + words.windows(2).take_while(|pair| self.touches(pair[0], pair[1])).count();
        let arguments = words.split_off(length.min(words.len()));
        let copies_descriptor = operator.ends_with('&')
            && words.iter().all(|word| self.text(*word).bytes().all(|byte| byte.is_ascii_digit()));
        if !copies_descriptor {
            let takes_output = node.child_by_field_name("descriptor").is_none_or(|number| self.text(number) == "1");
            redirects.extend(self.words(&words)?.into_iter().map(|target| match operator {
                "<" | "<&" => Redirect::Read(target),
                _ => Redirect::Write { target, takes_output, appends: operator.ends_with(">>") },
            }));
        }
        Ok(arguments)
    }

    fn heredoc(self, node: Node) -> Parsed<Word> {
        let part = |kind| node.children(&mut node.walk()).find(|child| child.kind() == kind);
        let (Some(start), Some(body), Some(end)) = (part("heredoc_start"), part("heredoc_body"), part("heredoc_end"))
        else {
            return Err(unsupported(node));
        };
        let delimiter = self.text(start).replace(['\'', '"', '\\'], "");
        let indent: &[char] = if part("<<-").is_some() { &['\t'] } else { &[] };
        let ends_here = |line: &str| line.trim_start_matches(indent) == delimiter;
        // The grammar also ends the text at an indented delimiter, or one with more after it. A shell does not.
        let line_start = self.between(0, end.start_byte()).rfind('\n').map_or(0, |at| at + 1);
        let last_line = self.between(line_start, self.source.len()).split('\n').next().unwrap_or_default();
        if !ends_here(last_line.trim_end_matches(')')) || self.text(body).split('\n').any(ends_here) {
            return Err("shells disagree about where its here-document ends".into());
        }
        if delimiter == self.text(start) {
            self.interpolated(body, body.byte_range(), Quoting::Heredoc)
        } else {
            Ok(vec![Part::Quoted(self.text(body).into())])
        }
    }

    /// What follows `<<END` on its line: `| next`, `&& next` or `|| next`.
    fn rest_of_line(self, statement: Statement, heredoc: Node) -> Parsed<Statement> {
        if let Some(operator) = heredoc.child_by_field_name("operator") {
            return Ok(joined(statement, vec![(operator.kind() == "&&", self.statement(field(heredoc, "right")?)?)]));
        }
        let Some(pipe) = heredoc.children(&mut heredoc.walk()).find(|child| child.kind() == "pipeline") else {
            return Ok(statement);
        };
        let next = self.children(pipe)?.pop().ok_or_else(|| unsupported(pipe))?;
        Ok(piped(statement, self.statement(next)?))
    }
}

fn last_command(statement: &mut Statement) -> &mut Statement {
    match statement {
        Statement::Chain(first, links) => last_command(links.last_mut().map_or(first, |(_, last)| last)),
        Statement::Pipeline(_, last) => last_command(last),
        other => other,
    }
}

fn words_of(statement: &mut Statement) -> Option<&mut Vec<Word>> {
    match statement {
        Statement::Simple { words, .. } => Some(words),
        Statement::Redirected(inner, _) => words_of(inner),
        _ => None,
    }
}
