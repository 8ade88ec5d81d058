//! The grammar of expressions.

use super::ast::*;
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::source::Span;

/// How tightly each operator binds, from loosest to tightest.
const OR: u8 = 1;
const AND: u8 = 2;
const NOT: u8 = 3;
const COMPARE: u8 = 4;
const DEFAULT: u8 = 5;
const SUM: u8 = 6;
const PRODUCT: u8 = 7;
const SIGN: u8 = 8;

const DEFER_CLAUSES: [&str; 4] = ["when", "strength", "threshold", "expires"];

impl<'a> Parser<'a> {
    fn node(&self, start: Span, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, span: start.to(self.last_span()) }
    }

    /// A binding or an expression.
    pub(super) fn statement(&mut self) -> Parsed<Expr<'a>> {
        if self.peek() != Kind::Name || self.ahead(1) != Kind::Colon {
            return self.expression();
        }
        let binding = self.typed()?;
        self.expect(Kind::Define, "`=`")?;
        let (start, value) = (binding.name.span, self.expression()?);
        Ok(self.node(start, ExprKind::Bind(Box::new(binding), Box::new(value))))
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr<'a>> {
        let target = self.binding_at(OR)?;
        if !self.eat(Kind::Assign) {
            return Ok(target);
        }
        let (start, value) = (target.span, self.nested(Self::expression)?);
        Ok(self.node(start, ExprKind::Assign(Box::new(target), Box::new(value))))
    }

    fn child(&mut self) -> Parsed<Box<Expr<'a>>> {
        self.expression().map(Box::new)
    }

    /// An expression whose operators all bind at least as tightly as `floor`.
    fn binding_at(&mut self, floor: u8) -> Parsed<Expr<'a>> {
        self.nested(|parser| {
            let mut left = parser.prefixed()?;
            while let Some((power, operator)) = parser.operator().filter(|(power, _)| *power >= floor) {
                parser.deepen()?;
                left = match operator {
                    Some(operator) => parser.binary(left, operator, power)?,
                    None => parser.logical(left, power)?,
                };
            }
            Ok(left)
        })
    }

    fn binary(&mut self, left: Expr<'a>, operator: Operator, power: u8) -> Parsed<Expr<'a>> {
        self.bump();
        if operator == Operator::NotIn {
            self.bump();
        }
        let right = self.binding_at(if power == DEFAULT { power } else { power + 1 })?;
        if power == COMPARE && self.operator().is_some_and(|(next, _)| next == COMPARE) {
            return Err(self.expected("`and` or `or` between two comparisons"));
        }
        Ok(self.node(left.span, ExprKind::Binary(operator, Box::new(left), Box::new(right))))
    }

    fn logical(&mut self, first: Expr<'a>, power: u8) -> Parsed<Expr<'a>> {
        let (start, mut operands) = (first.span, vec![first]);
        while self.eat_word(if power == OR { "or" } else { "and" }) {
            operands.push(self.binding_at(power + 1)?);
        }
        Ok(self.node(start, if power == OR { ExprKind::Or(operands) } else { ExprKind::And(operands) }))
    }

    /// The infix operator at the cursor and its power. `and` and `or` have only a power.
    fn operator(&self) -> Option<(u8, Option<Operator>)> {
        let compare = |comparison| (COMPARE, Some(Operator::Compare(comparison)));
        let arithmetic = |power, operator| (power, Some(Operator::Arithmetic(operator)));
        Some(match self.peek() {
            Kind::Equal => compare(Comparison::Equal),
            Kind::NotEqual => compare(Comparison::NotEqual),
            Kind::Less => compare(Comparison::Less),
            Kind::LessOrEqual => compare(Comparison::LessOrEqual),
            Kind::Greater => compare(Comparison::Greater),
            Kind::GreaterOrEqual => compare(Comparison::GreaterOrEqual),
            Kind::Default => (DEFAULT, Some(Operator::Default)),
            Kind::Plus => arithmetic(SUM, Arithmetic::Add),
            Kind::Minus => arithmetic(SUM, Arithmetic::Subtract),
            Kind::Star => arithmetic(PRODUCT, Arithmetic::Multiply),
            Kind::Slash => arithmetic(PRODUCT, Arithmetic::Divide),
            Kind::Percent => arithmetic(PRODUCT, Arithmetic::Remainder),
            Kind::Name => match self.word(0) {
                "or" => (OR, None),
                "and" => (AND, None),
                "in" => (COMPARE, Some(Operator::In)),
                "not" if self.word(1) == "in" => (COMPARE, Some(Operator::NotIn)),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn prefixed(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let kind = match (self.peek(), self.keyword()) {
            (Kind::Minus, _) => self.negation()?,
            (Kind::Verb, _) => self.effect()?,
            (_, "not") => {
                self.bump();
                ExprKind::Not(Box::new(self.binding_at(NOT)?))
            }
            (_, "if") => self.conditional()?,
            (_, "while" | "for") => self.repetition()?,
            (_, word) if word.starts_with("cap-") => self.effect()?,
            _ => return self.postfixed(),
        };
        self.suffixes(self.node(start, kind))
    }

    fn negation(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        let operand = self.binding_at(SIGN)?;
        Ok(match operand.kind {
            ExprKind::Number { digits, negative: false } => ExprKind::Number { digits, negative: true },
            _ => ExprKind::Negate(Box::new(operand)),
        })
    }

    fn conditional(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        let condition = self.child()?;
        self.expect_word("then")?;
        let then = self.child()?;
        let has_else = !matches!(self.word(1), "refuse" | "hold") && self.eat_word("else");
        Ok(ExprKind::If(condition, then, if has_else { Some(self.child()?) } else { None }))
    }

    fn repetition(&mut self) -> Parsed<ExprKind<'a>> {
        let is_for = self.word(0) == "for";
        self.bump();
        let item = if is_for { Some(self.loop_item()?) } else { None };
        let outer = self.loop_head.replace(self.brackets());
        let head = self.expression()?;
        self.loop_head = outer;
        if self.peek() != Kind::OpenParen {
            return Err(self.expected("a space and the loop's body in parentheses"));
        }
        let body = self.atom()?;
        Ok(match item {
            Some(item) => ExprKind::Loop(Box::new(Loop { kind: LoopKind::For, item, over: head, body })),
            None => ExprKind::While(Box::new(head), Box::new(body)),
        })
    }

    fn loop_item(&mut self) -> Parsed<Typed<'a>> {
        let item = self.typed()?;
        self.expect_word("in").map(|()| item)
    }

    /// A verb or capability and the atoms after it. A lone `cap-…` may just be a variable.
    fn effect(&mut self) -> Parsed<ExprKind<'a>> {
        let kind = self.peek();
        let name = self.name(kind, "an effect")?;
        if kind == Kind::Name && self.touches(Kind::OpenParen) {
            return self.call(name);
        }
        let mut arguments = Vec::new();
        while self.at_argument() {
            arguments.push(self.nested(Self::postfixed)?);
        }
        let is_name = kind == Kind::Name && arguments.is_empty();
        Ok(if is_name { ExprKind::Name(self.slice(name.span)) } else { ExprKind::Effect(name, arguments) })
    }

    fn at_argument(&self) -> bool {
        match self.peek() {
            Kind::Number | Kind::Duration | Kind::Text | Kind::RawText | Kind::OpenBrace => true,
            Kind::OpenBracket => !self.touches(Kind::OpenBracket),
            Kind::OpenParen => self.loop_head != Some(self.brackets()),
            Kind::Name => !is_reserved(self.word(0)) && !matches!(self.word(0), "upto" | "by" | "per"),
            _ => false,
        }
    }

    fn postfixed(&mut self) -> Parsed<Expr<'a>> {
        let atom = self.atom()?;
        self.suffixes(atom)
    }

    fn suffixes(&mut self, mut expr: Expr<'a>) -> Parsed<Expr<'a>> {
        loop {
            let start = expr.span;
            let kind = if self.eat(Kind::Dot) {
                ExprKind::Field(Box::new(expr), self.label("a field's name")?)
            } else if self.touches(Kind::OpenBracket) {
                self.bump();
                let index = self.child()?;
                self.expect(Kind::CloseBracket, "`]`")?;
                ExprKind::Index(Box::new(expr), index)
            } else {
                return Ok(expr);
            };
            self.deepen()?;
            expr = self.node(start, kind);
        }
    }

    fn atom(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let kind = match self.peek() {
            Kind::Text => self.string()?,
            Kind::Name if !is_reserved(self.word(0)) => self.named()?,
            Kind::OpenParen => self.sequence()?,
            Kind::OpenBracket => {
                self.bump();
                ExprKind::List(self.listed(Kind::CloseBracket, Self::expression)?)
            }
            Kind::OpenBrace => {
                self.bump();
                ExprKind::Braces(self.listed(Kind::CloseBrace, Self::member)?)
            }
            _ => self.single_token()?,
        };
        Ok(self.node(start, kind))
    }

    fn single_token(&mut self) -> Parsed<ExprKind<'a>> {
        let text = self.slice(self.span());
        let kind = match self.peek() {
            Kind::Number => ExprKind::Number { digits: text, negative: false },
            Kind::Duration => {
                ExprKind::Duration(crate::time::parse_span(text).ok_or_else(|| self.expected("a shorter span"))?)
            }
            Kind::RawText => ExprKind::Text(text[2..text.len() - 1].into()),
            Kind::Bang => ExprKind::Close,
            _ => return Err(self.expected("an expression")),
        };
        self.bump();
        Ok(kind)
    }

    fn member(&mut self) -> Parsed<(Expr<'a>, Option<Expr<'a>>)> {
        let key = self.expression()?;
        Ok((key, if self.eat(Kind::Colon) { Some(self.expression()?) } else { None }))
    }

    fn sequence(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        let mut steps = Vec::new();
        while !self.eat(Kind::CloseParen) {
            if self.at_definition() && self.word(0) != "proven" {
                return Err(self.expected("`)`"));
            }
            steps.push(self.statement()?);
            if self.peek() != Kind::CloseParen {
                self.expect(Kind::Semicolon, "`;` or `)`")?;
            }
        }
        Ok(ExprKind::Sequence(steps))
    }

    fn named(&mut self) -> Parsed<ExprKind<'a>> {
        let name = self.name(Kind::Name, "a name")?;
        Ok(match self.slice(name.span) {
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            "none" => ExprKind::None,
            "nil" => ExprKind::Nil,
            _ if self.touches(Kind::OpenParen) => self.call(name)?,
            word => ExprKind::Name(word),
        })
    }

    fn call(&mut self, name: Name<'a>) -> Parsed<ExprKind<'a>> {
        let comprehension = match &*name.text {
            "quote" => return self.quotation(),
            "try" => return Ok(ExprKind::Call(name, vec![self.atom()?])),
            "defer" => return self.deferral(),
            "splice" => return self.splice(),
            "all" => Some(LoopKind::All),
            "any" => Some(LoopKind::Any),
            "count" => Some(LoopKind::Count),
            "sum" => Some(LoopKind::Sum),
            "filter" => Some(LoopKind::Filter),
            "each" => Some(LoopKind::Each),
            _ => None,
        };
        self.bump();
        let Some(kind) = comprehension.filter(|_| self.ahead(1) == Kind::Colon || self.word(1) == "in") else {
            return Ok(ExprKind::Call(name, self.listed(Kind::CloseParen, Self::expression)?));
        };
        let (item, over) = (self.loop_item()?, self.expression()?);
        self.expect(Kind::Comma, "`,` and an expression")?;
        let body = self.expression()?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(ExprKind::Loop(Box::new(Loop { kind, item, over, body })))
    }

    /// Quoted tokens need only balance. Their grammar is checked when they are spliced or enacted.
    fn quotation(&mut self) -> Parsed<ExprKind<'a>> {
        let (outside, open) = (self.brackets(), self.bump());
        while self.brackets() > outside + 1 || !self.peek().closes() {
            if matches!(self.peek(), Kind::End | Kind::Invalid) {
                return Err(self.expected("`)`"));
            }
            self.bump();
        }
        let close = self.expect(Kind::CloseParen, "`)`")?;
        Ok(ExprKind::Quote(Span { start: open.end, end: close.start, ..open }))
    }

    fn deferral(&mut self) -> Parsed<ExprKind<'a>> {
        let (batch, mut clauses) = (self.atom()?, Vec::new());
        while DEFER_CLAUSES.contains(&self.keyword()) {
            clauses.push((self.name(Kind::Name, "a clause")?, self.nested(Self::postfixed)?));
        }
        Ok(ExprKind::Defer(Box::new(Defer { batch, clauses })))
    }

    fn splice(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        let code = self.child()?;
        self.expect(Kind::Comma, "`,` and an edit")?;
        let edits = self.listed(Kind::CloseParen, |parser| {
            let action = parser.name(Kind::Name, "an edit, such as `replace(#OLD, #NEW)`")?;
            parser.expect(Kind::OpenParen, "`(`")?;
            Ok(Edit { action, operands: parser.listed(Kind::CloseParen, Self::expression)? })
        })?;
        Ok(ExprKind::Splice(code, edits))
    }
}

/// Words that can never start an operand.
pub(super) fn is_reserved(word: &str) -> bool {
    matches!(word, "if" | "then" | "else" | "while" | "for" | "and" | "or" | "not" | "in")
}
