//! The grammar of top-level items and types.

use super::ast::*;
use super::conduct::starts_conduct;
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::source::Span;
use crate::{Otherwise, Polarity, Window};

const HIGHEST_STAGE: u8 = 5;

impl<'a> Parser<'a> {
    /// Whether a keyword here starts a definition. Otherwise it is an ordinary name, as in `value: int = 1`.
    pub(super) fn at_definition(&self) -> bool {
        let named = match self.ahead(1) {
            // What starts in column one is the next item, and so no name for this one.
            _ if self.starts_line(1) => false,
            Kind::Name => !matches!(self.word(1), "and" | "or" | "not" | "in" | "then" | "else"),
            Kind::Text => true,
            _ => false,
        };
        match self.word(0) {
            "use" | "type" | "group" | "fact" | "value" | "limit" | "fn" | "template" | "machine" => named,
            "tool" => named || self.ahead(1) == Kind::Star,
            "on-allow" | "on-result" => true,
            "verb" => named || self.ahead(1) == Kind::Verb,
            "failure" => self.ahead(1) == Kind::OpenParen && self.ahead(3) == Kind::Colon,
            "stage" => self.ahead(1) == Kind::Number,
            "proven" => !matches!(self.ahead(1), Kind::Colon | Kind::Assign),
            word => named && starts_conduct(word),
        }
    }

    pub(super) fn item(&mut self) -> Parsed<Item<'a>> {
        let start = self.span();
        let kind = if self.at_definition() { self.definition()? } else { ItemKind::Statement(self.steps()?) };
        Ok(Item { kind, span: start.to(self.last_span()) })
    }

    /// A statement or, in quoted code, several with `;` between them.
    fn steps(&mut self) -> Parsed<Expr<'a>> {
        let first = self.statement()?;
        if !self.is_quoted || self.peek() != Kind::Semicolon {
            return Ok(first);
        }
        let (start, mut steps) = (first.span, vec![first]);
        while self.eat(Kind::Semicolon) && self.peek() != Kind::End {
            steps.push(self.statement()?);
        }
        Ok(Expr { kind: ExprKind::Sequence(steps), span: start.to(self.last_span()) })
    }

    fn definition(&mut self) -> Parsed<ItemKind<'a>> {
        let keyword = self.word(0);
        self.bump();
        Ok(match keyword {
            "use" => self.import()?,
            "proven" => ItemKind::Proven,
            "stage" => self.stage()?,
            "type" => self.record()?,
            "tool" => ItemKind::Tool(self.tool()?),
            "machine" => ItemKind::Machine(self.machine()?),
            "group" => {
                let name = self.name(Kind::Name, "the group's name")?;
                self.expect(Kind::Define, "`=`")?;
                ItemKind::Group { name, members: self.separated(Self::selector)? }
            }
            "failure" => ItemKind::Failure { params: self.params()?, body: self.body()? },
            "fact" => ItemKind::Fact { binding: self.typed()?, initial: self.body()? },
            "on-allow" | "on-result" => {
                ItemKind::Handler { on_result: keyword == "on-result", subject: self.subject()?, body: self.body()? }
            }
            "value" | "limit" => ItemKind::Rule(Box::new(self.rule(keyword == "limit")?)),
            "template" => {
                let name = self.name(Kind::Name, "the template's name")?;
                ItemKind::Template { name, params: self.params()?, body: self.body()? }
            }
            _ if starts_conduct(keyword) => ItemKind::Conduct(Box::new(self.conduct(keyword)?)),
            _ => ItemKind::Function(self.function(keyword == "verb")?),
        })
    }

    fn import(&mut self) -> Parsed<ItemKind<'a>> {
        if self.peek() == Kind::Text {
            return self.label("a file's name").map(|_| ItemKind::UseFile);
        }
        if !(self.eat_word("std") && self.eat(Kind::Slash)) {
            return Err(self.expected("a file's name in quotes, or `std/NAME`"));
        }
        self.name(Kind::Name, "a module's name").map(ItemKind::UseStd)
    }

    fn stage(&mut self) -> Parsed<ItemKind<'a>> {
        let stage = self.slice(self.span()).parse().ok().filter(|stage| *stage <= HIGHEST_STAGE);
        let stage = stage.ok_or_else(|| self.expected("a stage from 0 to 5"))?;
        self.bump();
        Ok(ItemKind::Stage(stage))
    }

    fn record(&mut self) -> Parsed<ItemKind<'a>> {
        let name = self.name(Kind::Name, "the type's name")?;
        self.expect(Kind::Define, "`=`")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        Ok(ItemKind::Type { name, fields: self.listed(Kind::CloseBrace, Self::typed)? })
    }

    fn tool(&mut self) -> Parsed<ToolDecl<'a>> {
        let names = self.separated(|parser| match parser.peek() {
            Kind::Star => parser.name(Kind::Star, "`*`"),
            _ => parser.label("a tool's name"),
        })?;
        self.expect(Kind::OpenParen, "`(` and the tool's arguments")?;
        let params =
            self.listed(Kind::CloseParen, |p| if p.eat(Kind::Rest) { Ok(None) } else { p.typed().map(Some) })?;
        let open = params.iter().any(Option::is_none);
        let returns = self.returns()?;
        let (polarity, _) = self.declared_polarity()?;
        let (mut flags, mut undo) = (Vec::new(), None);
        while self.peek() == Kind::Name {
            if undo.is_none() && self.eat_word("undo") {
                undo = Some(self.label("the tool that undoes this one")?);
            } else {
                flags.push(self.name(Kind::Name, "an attribute")?);
            }
            self.eat(Kind::Comma);
        }
        Ok(ToolDecl { names, params: params.into_iter().flatten().collect(), open, returns, polarity, flags, undo })
    }

    fn machine(&mut self) -> Parsed<MachineDecl<'a>> {
        let (name, state) =
            (self.name(Kind::Name, "the machine's name")?, |p: &mut Self| p.name(Kind::Name, "a state"));
        self.expect(Kind::Define, "`=`")?;
        self.expect(Kind::OpenBrace, "`{` and the states")?;
        let (states, mut transitions) = (self.listed(Kind::CloseBrace, state)?, Vec::new());
        while self.peek() == Kind::Name {
            let name = self.name(Kind::Name, "a transition's name")?;
            self.expect(Kind::Colon, "`:` and the states that it leads out of")?;
            let from = self.separated(state)?;
            self.expect(Kind::Arrow, "`->` and the state that it leads to")?;
            transitions.push(TransitionDecl { name, from, to: state(self)? });
        }
        Ok(MachineDecl { name, states, transitions })
    }

    fn function(&mut self, is_verb: bool) -> Parsed<Function<'a>> {
        let (kind, wanted) =
            if is_verb { (Kind::Verb, "a verb's name, such as `#SEND`") } else { (Kind::Name, "the function's name") };
        let (name, params, returns) = (self.name(kind, wanted)?, self.params()?, self.returns()?);
        let polarity = if is_verb { Some(self.declared_polarity()?) } else { None };
        Ok(Function { name, params, returns, polarity, body: self.body()? })
    }

    /// `= e`. A broken body is reported here and the head is kept, so its users are not reported as well.
    fn body(&mut self) -> Parsed<Expr<'a>> {
        let span = self.expect(Kind::Define, "`=`")?;
        Ok(self.expression().unwrap_or_else(|problem| {
            self.recover(problem);
            Expr { kind: ExprKind::Invalid, span }
        }))
    }

    fn rule(&mut self, is_limit: bool) -> Parsed<Rule<'a>> {
        let name = self.name(Kind::Name, "the rule's name")?;
        let needs = match !is_limit && self.eat_word("needs") {
            true => self.separated(|parser| parser.name(Kind::Name, "a value's name"))?,
            false => Vec::new(),
        };
        self.expect_word("on")?;
        let subject = self.subject()?;
        self.expect(Kind::Define, "`=`")?;
        let demand = if is_limit { self.budget()? } else { Demand::Value(self.expression()?) };
        let otherwise = match (self.keyword(), self.word(1)) {
            ("else", "refuse") => Otherwise::Refuse,
            ("else", "hold") => Otherwise::Hold,
            _ => return Err(self.expected("`else refuse \"…\"` or `else hold \"…\"`")),
        };
        self.bump();
        self.bump();
        Ok(Rule { name, needs, subject, demand, otherwise, message: self.expression()? })
    }

    fn budget(&mut self) -> Parsed<Demand<'a>> {
        self.expect_word("spend")?;
        let amount = self.expression()?;
        self.expect_word("upto")?;
        let cap = self.expression()?;
        let key = if self.eat_word("by") { Some(self.expression()?) } else { None };
        self.expect_word("per")?;
        let window = match (self.keyword(), crate::time::parse_span(self.slice(self.span()))) {
            ("conversation", _) => Window::Conversation,
            ("ever", _) => Window::Ever,
            (_, Some(millis)) if millis > 0 => Window::Sliding(millis),
            _ => return Err(self.expected("`conversation`, `ever` or a span such as `1d`")),
        };
        self.bump();
        Ok(Demand::Limit { amount, cap, key, window })
    }

    pub(super) fn subject(&mut self) -> Parsed<Subject<'a>> {
        let start = self.span();
        let selectors = self.separated(Self::selector)?;
        let span = start.to(self.last_span());
        Ok(Subject { selectors, params: self.params()?, span })
    }

    pub(super) fn selector(&mut self) -> Parsed<Selector<'a>> {
        if self.eat(Kind::Star) {
            return Ok(Selector::Every);
        }
        match self.polarity() {
            Some(polarity) => Ok(Selector::Polarity(polarity)),
            None => self.label("a tool, a group, a polarity or `*`").map(Selector::Named),
        }
    }

    fn polarity(&mut self) -> Option<Polarity> {
        let polarity = match self.peek() {
            Kind::Number if self.slice(self.span()) == "0" => Polarity::Neutral,
            Kind::Plus => Polarity::Constructive,
            Kind::Minus => Polarity::Destructive,
            _ => return None,
        };
        self.bump();
        Some(polarity)
    }

    fn declared_polarity(&mut self) -> Parsed<(Polarity, Span)> {
        self.expect(Kind::Colon, "`:` and a polarity (`0`, `+` or `-`)")?;
        let polarity = self.polarity().ok_or_else(|| self.expected("a polarity (`0`, `+` or `-`)"))?;
        Ok((polarity, self.last_span()))
    }

    pub(crate) fn params(&mut self) -> Parsed<Vec<Typed<'a>>> {
        self.expect(Kind::OpenParen, "`(` and the parameters")?;
        self.listed(Kind::CloseParen, Self::typed)
    }

    pub(crate) fn returns(&mut self) -> Parsed<TypeExpr<'a>> {
        self.expect(Kind::Arrow, "`->` and the result's type")?;
        self.type_expr()
    }

    pub(super) fn typed(&mut self) -> Parsed<Typed<'a>> {
        let name = self.label("a name")?;
        self.expect(Kind::Colon, "`:` and a type")?;
        Ok(Typed { name, ty: self.type_expr()? })
    }

    fn type_expr(&mut self) -> Parsed<TypeExpr<'a>> {
        let name = self.name(Kind::Name, "a type")?;
        let arguments = match self.eat(Kind::OpenBracket) {
            true => self.nested(|parser| parser.listed(Kind::CloseBracket, Self::type_expr))?,
            false => Vec::new(),
        };
        let optional = self.eat(Kind::Question);
        Ok(TypeExpr { span: name.span.to(self.last_span()), name, arguments, optional })
    }
}
