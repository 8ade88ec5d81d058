//! Lowers commands and control flow.

use std::rc::Rc;

use tree_sitter::Node;

use super::{Lowering, Parsed, field, unsupported};
use crate::UNKNOWN;
use crate::syntax::{Assignment, Edit, Part, Statement, Value};

impl Lowering<'_> {
    pub(super) fn statement(self, node: Node) -> Parsed<Statement> {
        let this = self.deeper()?;
        Ok(match node.kind() {
            "compound_statement" if this.text(node).starts_with("((") => Statement::Expand(this.substitutions(node)?),
            "test_command" => Statement::Expand(this.substitutions(node)?),
            "program" | "compound_statement" | "do_group" | "else_clause" => this.block(node)?,
            "subshell" => Statement::Subshell(this.block(node)?.into()),
            "negated_command" => Statement::Not(this.block(node)?.into()),
            "while_statement" => Statement::Loop(this.block(node)?.into()),
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                this.command(&this.children(node)?)?
            }
            "variable_assignment" | "file_redirect" => this.command(&[node])?,
            "redirected_statement" => this.redirected(node)?,
            "pipeline" => this.pipeline(node)?,
            "list" => this.chain(node)?,
            "if_statement" | "elif_clause" => this.conditional(node)?,
            "case_statement" => this.case(node)?,
            "for_statement" => this.for_each(node)?,
            "c_style_for_statement" => this.counted_loop(node)?,
            "function_definition" if node.child_by_field_name("redirect").is_none() => Statement::Function(
                this.text(field(node, "name")?).into(),
                Rc::new(this.statement(field(node, "body")?)?),
            ),
            _ => return Err(unsupported(node)),
        })
    }

    pub(super) fn block(self, node: Node) -> Parsed<Statement> {
        self.sequence(&self.children(node)?)
    }

    fn sequence(self, nodes: &[Node]) -> Parsed<Statement> {
        self.statements(nodes).map(Statement::Sequence)
    }

    fn statements(self, nodes: &[Node]) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        for node in nodes {
            if node.is_named() {
                statements.push(self.statement(*node)?);
            } else if node.kind() == "&" {
                let background = statements.pop().map(|last| Statement::Subshell(last.into()));
                statements.extend(background);
            }
        }
        Ok(statements)
    }

    fn pipeline(self, node: Node) -> Parsed<Statement> {
        let mut stages = self.statements(&self.children(node)?)?;
        let last = stages.pop().ok_or_else(|| unsupported(node))?;
        Ok(stages.into_iter().rev().fold(last, |reader, writer| piped(writer, reader)))
    }

    /// A long `&&` chain nests to the left, so it is walked in a loop and does not count as depth.
    fn chain(self, mut node: Node) -> Parsed<Statement> {
        let mut links = Vec::new();
        while node.kind() == "list" {
            let [left, operator, right] = self.children(node)?[..] else { return Err(unsupported(node)) };
            links.push((operator.kind() == "&&", self.statement(right)?));
            node = left;
        }
        links.reverse();
        Ok(joined(self.statement(node)?, links))
    }

    fn conditional(self, node: Node) -> Parsed<Statement> {
        let children = self.children(node)?;
        let clauses = children.iter().position(|child| child.kind().ends_with("_clause")).unwrap_or(children.len());
        let (own, clauses) = children.split_at(clauses);
        let mut rest = Statement::Sequence(Vec::new());
        let mut this = self;
        for clause in clauses.iter().rev().filter(|clause| clause.is_named()) {
            this = this.deeper()?;
            rest = match this.statement(*clause)? {
                Statement::If { condition, then, .. } => Statement::If { condition, then, otherwise: rest.into() },
                otherwise => otherwise,
            };
        }
        let then = own.iter().position(|child| child.kind() == "then").ok_or_else(|| unsupported(node))?;
        let (condition, then) = own.split_at(then);
        Ok(Statement::If {
            condition: self.sequence(condition)?.into(),
            then: self.sequence(then)?.into(),
            otherwise: rest.into(),
        })
    }

    /// Any of the arms may run, since an arm can fall through to the next.
    fn case(self, node: Node) -> Parsed<Statement> {
        let mut arms = vec![Statement::Expand(self.word(field(node, "value")?)?)];
        for arm in self.children(node)?.into_iter().filter(|child| child.kind() == "case_item") {
            let children = self.children(arm)?;
            let body = children.iter().position(|child| child.kind() == ")").ok_or_else(|| unsupported(arm))?;
            let (patterns, body) = children.split_at(body);
            let test = patterns.iter().map(|pattern| self.substitutions(*pattern)).collect::<Parsed<Vec<_>>>()?;
            arms.push(joined(Statement::Expand(test.concat()), vec![(true, self.sequence(body)?)]));
        }
        Ok(Statement::Sequence(arms))
    }

    fn for_each(self, node: Node) -> Parsed<Statement> {
        let listed: Vec<Node> = node.children_by_field_name("value", &mut node.walk()).collect();
        let arguments = || vec![vec![Part::Variable { name: "@".into(), edit: Edit::None, quoted: true }]];
        Ok(Statement::For {
            variable: self.text(field(node, "variable")?).into(),
            values: if listed.is_empty() { arguments() } else { self.words(&listed)? },
            body: self.statement(field(node, "body")?)?.into(),
        })
    }

    fn counted_loop(self, node: Node) -> Parsed<Statement> {
        let body = field(node, "body")?;
        let mut steps = Vec::new();
        for part in self.children(node)?.into_iter().filter(|part| *part != body) {
            let inside = self.substitutions(part)?;
            steps.push(match part.child_by_field_name("name") {
                Some(name) => {
                    let value = Value::One(vec![Part::Computed { inside, gives: '*' }]);
                    let counter = Assignment { name: self.text(name).into(), value, appends: false };
                    Statement::Simple { assignments: vec![counter], words: Vec::new() }
                }
                None => Statement::Expand(inside),
            });
        }
        steps.push(self.statement(body)?);
        Ok(Statement::Loop(Statement::Sequence(steps).into()))
    }

    /// A simple command. `export A=1` and its kin become a command followed by the assignments.
    pub(super) fn command(self, children: &[Node]) -> Parsed<Statement> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let mut declares = false;
        for child in children {
            match child.kind() {
                "variable_assignment" => {
                    declares |= !words.is_empty();
                    assignments.push(self.assignment(*child)?);
                }
                "file_redirect" | "herestring_redirect" => words.extend(self.redirect(*child, &mut redirects)?),
                // The grammar reads `time (…)` as a command with a subshell for its argument.
                "subshell" if children.len() == 2 && self.text(children[0]) == "time" => return self.statement(*child),
                _ => words.push(*child),
            }
        }
        if children.windows(2).any(|pair| self.breaks_line(pair[0], pair[1])) {
            return Err("shells disagree about where one of its lines ends".into());
        }
        let mut words = self.words(&words)?;
        let command = if declares {
            // Without its names, the declaration would read as one that lists every variable.
            words.extend(assignments.iter().map(|Assignment { name, .. }| vec![Part::Quoted(name.clone())]));
            let declaration = Statement::Simple { assignments: Vec::new(), words };
            Statement::Sequence(vec![declaration, Statement::Simple { assignments, words: Vec::new() }])
        } else {
            Statement::Simple { assignments, words }
        };
        Ok(if redirects.is_empty() { command } else { Statement::Redirected(command.into(), redirects) })
    }

    pub(super) fn breaks_line(self, left: Node, right: Node) -> bool {
        self.between(left.end_byte(), right.start_byte()).replace("\\\n", "").contains('\n')
    }

    fn assignment(self, node: Node) -> Parsed<Assignment> {
        let target = field(node, "name")?;
        let appends = self.children(node)?.iter().any(|child| child.kind() == "+=");
        if let Some(array) = target.child_by_field_name("name") {
            let value = Value::One(vec![Part::Computed { inside: self.substitutions(node)?, gives: UNKNOWN }]);
            return Ok(Assignment { name: self.text(array).into(), value, appends: false });
        }
        let value = match node.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => {
                let items: Vec<Node> = self.children(array)?.into_iter().filter(Node::is_named).collect();
                Value::Array(self.words(&items)?)
            }
            Some(value) => Value::One(self.word(value)?),
            None => Value::One(Vec::new()),
        };
        Ok(Assignment { name: self.text(target).into(), value, appends })
    }
}

/// Joins statements left to right, as a shell does, however the grammar grouped them.
pub(super) fn joined(first: Statement, later: Vec<(bool, Statement)>) -> Statement {
    let (first, mut links) = match first {
        Statement::Chain(first, links) => (first, links),
        single => (single.into(), Vec::new()),
    };
    for (on_success, statement) in later {
        match statement {
            Statement::Chain(head, tail) => links.extend([(on_success, *head)].into_iter().chain(tail)),
            single => links.push((on_success, single)),
        }
    }
    Statement::Chain(first, links)
}

/// Pipes one statement into another. A pipe binds tighter than `&&`, however the grammar grouped them.
pub(super) fn piped(writer: Statement, reader: Statement) -> Statement {
    match (writer, reader) {
        (writer, Statement::Chain(reader, later)) => joined(piped(writer, *reader), later),
        (Statement::Chain(first, mut links), reader) => match links.pop() {
            Some((on_success, writer)) => {
                joined(Statement::Chain(first, links), vec![(on_success, piped(writer, reader))])
            }
            None => piped(*first, reader),
        },
        (writer, Statement::Pipeline(mut stages, last)) => {
            stages.insert(0, writer);
            Statement::Pipeline(stages, last)
        }
        (writer, reader) => Statement::Pipeline(vec![writer], reader.into()),
    }
}
