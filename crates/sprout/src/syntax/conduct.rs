//! The grammar of the items that describe a hosted agent.

use rust_decimal::Decimal;

use super::ast::{Expr, Name, Selector, Subject};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::conduct::float;
use crate::{ClauseKind, Implication, SettingValue};

const DEFAULT_WEIGHT: f64 = 0.9;
const DEFAULT_LIFETIME: i64 = 60 * 60 * 1000;
const DEFAULT_PRIORITY: f64 = 0.7;
const MOST_TIMES: usize = 10;

#[derive(Debug)]
pub enum ConductItem<'a> {
    Instructions(Vec<Name<'a>>),
    Set { name: Name<'a>, value: SettingValue },
    Describe { tool: Name<'a>, texts: Vec<Name<'a>> },
    Domain { name: Name<'a>, members: Vec<Selector<'a>> },
    Peer { name: Name<'a>, members: Vec<Selector<'a>> },
    Watch { tool: Name<'a>, arguments: Option<Expr<'a>>, every: i64 },
    Implies(Implication),
    Clause { kind: ClauseKind, subject: Subject<'a>, parts: Vec<Expr<'a>> },
    Job(JobDecl<'a>),
}

#[derive(Debug)]
pub struct JobDecl<'a> {
    pub name: Name<'a>,
    pub about: Name<'a>,
    pub domain: Option<Name<'a>>,
    pub done: Name<'a>,
    pub prepare: Option<Name<'a>>,
    pub practice: Vec<Expr<'a>>,
}

pub(super) fn starts_conduct(word: &str) -> bool {
    matches!(word, "instructions" | "set" | "describe" | "domain" | "peer" | "watch" | "implies" | "job")
        || matches!(word, "targets" | "requires" | "ensures" | "believes" | "detector")
}

impl<'a> Parser<'a> {
    pub(super) fn conduct(&mut self, keyword: &str) -> Parsed<ConductItem<'a>> {
        Ok(match keyword {
            "instructions" => ConductItem::Instructions(self.texts()?),
            "set" => {
                let name = self.name(Kind::Name, "the setting's name")?;
                self.expect(Kind::Define, "`=`")?;
                ConductItem::Set { name, value: self.setting()? }
            }
            "describe" => ConductItem::Describe { tool: self.label("a tool's name")?, texts: self.texts()? },
            "domain" | "peer" => {
                let name = self.name(Kind::Name, "a name")?;
                self.expect(Kind::Define, "`=`")?;
                let members = self.separated(Self::selector)?;
                if keyword == "peer" {
                    ConductItem::Peer { name, members }
                } else {
                    ConductItem::Domain { name, members }
                }
            }
            "watch" => {
                let tool = self.label("a tool's name")?;
                let arguments = (self.peek() == Kind::OpenBrace).then(|| self.expression()).transpose()?;
                self.expect_word("every")?;
                ConductItem::Watch { tool, arguments, every: self.duration()? }
            }
            "implies" => {
                let from = self.claim()?;
                self.expect(Kind::Arrow, "`->`")?;
                ConductItem::Implies(Implication {
                    from,
                    to: self.claim()?,
                    weight: self.share("weight", DEFAULT_WEIGHT)?,
                })
            }
            "job" => ConductItem::Job(self.job()?),
            _ => self.clause(keyword)?,
        })
    }

    fn clause(&mut self, keyword: &str) -> Parsed<ConductItem<'a>> {
        let name = match keyword {
            "targets" | "ensures" => String::new(),
            _ => self.label("a name")?.text.into_owned(),
        };
        self.expect_word("on")?;
        let subject = self.subject()?;
        self.expect(Kind::Define, "`=`")?;
        let mut parts = vec![self.expression()?];
        if !matches!(keyword, "targets" | "ensures") {
            self.expect_word(if keyword == "detector" { "raise" } else { "is" })?;
            parts.push(self.expression()?);
        }
        let kind = match keyword {
            "targets" => ClauseKind::Targets,
            "ensures" => ClauseKind::Ensures,
            "requires" => ClauseKind::Requires { predicate: name },
            "believes" => {
                let weight = self.share("weight", DEFAULT_WEIGHT)?;
                let lasts = if self.eat_word("lasts") { self.duration()? } else { DEFAULT_LIFETIME };
                ClauseKind::Believes { predicate: name, weight, lasts }
            }
            _ => {
                let few =
                    |number| SettingValue::Number(number).count().filter(|times| (1..=MOST_TIMES).contains(times));
                let times = if self.eat_word("after") { self.figure("a count from 1 to 10", few)? } else { 1 };
                let priority = self.share("priority", DEFAULT_PRIORITY)?;
                let job = self.eat_word("doing").then(|| self.name(Kind::Name, "a job's name")).transpose()?;
                ClauseKind::Detector { name, times, priority, job: job.map(|job| job.text.into_owned()) }
            }
        };
        Ok(ConductItem::Clause { kind, subject, parts })
    }

    fn job(&mut self) -> Parsed<JobDecl<'a>> {
        let (name, about) = (self.name(Kind::Name, "the job's name")?, self.quoted()?);
        let domain = self.eat_word("in").then(|| self.name(Kind::Name, "a domain")).transpose()?;
        self.expect_word("done")?;
        let done = self.name(Kind::Verb, "the verb that tells whether it is done")?;
        let prepare = self.eat_word("prepare").then(|| self.name(Kind::Verb, "a verb")).transpose()?;
        let practice = if self.eat_word("practice") { self.separated(Self::expression)? } else { Vec::new() };
        Ok(JobDecl { name, about, domain, done, prepare, practice })
    }

    fn claim(&mut self) -> Parsed<(String, String)> {
        let predicate = self.label("a predicate")?.text.into_owned();
        self.expect_word("is")?;
        Ok((predicate, self.quoted()?.text.into_owned()))
    }

    fn setting(&mut self) -> Parsed<SettingValue> {
        match (self.peek(), self.keyword()) {
            (_, word @ ("on" | "off")) => self.expect_word(word).map(|()| SettingValue::Switch(word == "on")),
            (Kind::Duration, _) => self.duration().map(SettingValue::Span),
            _ => {
                let sign = if self.eat(Kind::Minus) { Decimal::NEGATIVE_ONE } else { Decimal::ONE };
                self.figure("`on`, `off`, a number or a span", |number| Some(SettingValue::Number(sign * number)))
            }
        }
    }

    /// `word` and a number from 0 to 1, if they are there.
    fn share(&mut self, word: &str, default: f64) -> Parsed<f64> {
        if !self.eat_word(word) {
            return Ok(default);
        }
        self.figure("a number from 0 to 1", |number| (number <= Decimal::ONE).then(|| float(number)))
    }

    fn figure<T>(&mut self, wanted: &str, fit: impl FnOnce(Decimal) -> Option<T>) -> Parsed<T> {
        let number = self.slice(self.span()).parse().ok().filter(|_| self.peek() == Kind::Number);
        let figure = number.and_then(fit).ok_or_else(|| self.expected(wanted))?;
        self.bump();
        Ok(figure)
    }

    fn duration(&mut self) -> Parsed<i64> {
        let millis = crate::time::parse_span(self.slice(self.span())).filter(|millis| *millis > 0);
        let millis = millis.ok_or_else(|| self.expected("a span such as `30s`"))?;
        self.bump();
        Ok(millis)
    }

    fn quoted(&mut self) -> Parsed<Name<'a>> {
        if self.peek() == Kind::Text { self.label("text") } else { Err(self.expected("text in quotes")) }
    }

    fn texts(&mut self) -> Parsed<Vec<Name<'a>>> {
        let mut texts = vec![self.quoted()?];
        while self.peek() == Kind::Text {
            texts.push(self.quoted()?);
        }
        Ok(texts)
    }
}
