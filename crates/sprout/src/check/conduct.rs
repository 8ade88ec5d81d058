//! The items that describe a hosted agent.

use std::sync::Arc;

use super::Checker;
use super::body::{Body, Layer};
use crate::conduct::CHAT;
use crate::scope::Callable;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Item, ItemKind, Name, Selector, Subject};
use crate::syntax::{ConductItem, JobDecl, spelling};
use crate::{Clause, ClauseKind, Conduct, DefinitionKind, Gate, Job, Polarity, Setting, Tool, Type, Unmet, Watch};

impl<'a> Checker<'a> {
    fn conduct(&mut self) -> &mut Conduct {
        Arc::make_mut(&mut self.program.conduct)
    }

    pub(super) fn define_conduct(&mut self, item: &'a ConductItem<'a>, span: Span) {
        let strings = |texts: &[Name<'_>]| texts.iter().map(|text| text.text.to_string()).collect::<Vec<_>>();
        match item {
            ConductItem::Instructions(texts) => {
                let all = &mut self.conduct().instructions;
                *all = format!("{all}\n\n{}", strings(texts).join(" ")).trim().to_owned();
            }
            ConductItem::Set { name, .. } if self.program.setting(&name.text).is_some() => {
                self.duplicate(name.span, &name.text);
            }
            ConductItem::Set { name, value } => {
                let setting =
                    Setting { name: name.text.to_string(), value: *value, at: self.program.files.place(span) };
                self.conduct().settings.push(setting);
            }
            ConductItem::Describe { tool, texts } if self.program.files.text(tool.span) == CHAT => {
                self.conduct().chat.extend(strings(texts));
            }
            ConductItem::Describe { tool, texts } => {
                if let Some(tool) = self.tool_named(tool) {
                    self.program.tools[tool].about.extend(strings(texts));
                }
            }
            ConductItem::Domain { name, members } => self.enrol(name, members, |tool| &mut tool.domain),
            ConductItem::Peer { name, members } => self.enrol(name, members, |tool| &mut tool.peer),
            ConductItem::Watch { tool, arguments, every } => self.define_watch(tool, arguments.as_ref(), *every),
            ConductItem::Implies(implication) => self.conduct().implications.push(implication.clone()),
            ConductItem::Clause { kind, subject, parts } => self.define_clause(kind, subject, parts, span),
            ConductItem::Job(job) => self.define_job(job, span),
        }
    }

    fn enrol(&mut self, name: &Name<'_>, members: &[Selector<'_>], place: fn(&mut Tool) -> &mut Option<String>) {
        for index in self.select(members) {
            let tool = &mut self.program.tools[index];
            if let Some(earlier) = place(tool).replace(name.text.to_string()) {
                let message = format!("`{}` already belongs to `{earlier}`", tool.name);
                self.refuse(name.span, Gate::Name, "duplicate", message);
            }
        }
    }

    fn define_watch(&mut self, name: &Name<'_>, arguments: Option<&Expr<'_>>, every: i64) {
        let Some(tool) = self.tool_named(name).map(|index| self.program.tools[index].clone()) else { return };
        if tool.polarity != Polarity::Neutral || tool.hosted {
            self.refuse(name.span, Gate::Polarity, "watch", "a watch calls one of your tools that only reads");
        }
        let arguments = self.constant_arguments(&tool, arguments, name.span);
        self.conduct().watches.push(Watch { tool: tool.name, arguments, every });
    }

    fn constant_arguments(&mut self, tool: &Tool, written: Option<&Expr<'_>>, otherwise: Span) -> String {
        let span = written.map_or(otherwise, |expr| expr.span);
        let Some(json) = written.map_or_else(|| Some("{}".to_owned()), constant) else {
            self.refuse(span, Gate::Type, "constant", "these arguments must be written out: text, numbers and lists");
            return String::new();
        };
        for unmet in tool.arguments(&json).err().unwrap_or_default() {
            self.report(span, Unmet { gate: Gate::Type, ..unmet });
        }
        json
    }

    fn define_clause(&mut self, kind: &ClauseKind, subject: &'a Subject<'a>, parts: &'a [Expr<'a>], span: Span) {
        self.body = Body::new(Layer::Rule);
        let (tools, result) = self.bind_tools(subject, kind.reads_result());
        let part = |(place, expr): (usize, &'a Expr<'a>)| {
            let body = match (kind, place) {
                (ClauseKind::Targets, _) => self.check(expr, &Type::list(Type::Str)),
                (ClauseKind::Ensures | ClauseKind::Detector { .. }, 0) => self.check(expr, &Type::Bool),
                _ => super::literals::text_of(vec![self.infer(expr, None)], expr.span),
            };
            self.entry(body)
        };
        let parts = parts.iter().enumerate().map(part).collect();
        let (at, spelling) = (self.program.files.place(span), spelling(self.program.files.text(span)));
        self.attach(tools, self.program.conduct.clauses.len(), |tool| &mut tool.clauses);
        self.conduct().clauses.push(Clause { kind: kind.clone(), at, parts, result, spelling });
    }

    fn define_job(&mut self, declared: &JobDecl<'_>, span: Span) {
        let Some(done) = self.job_verb(&declared.done) else { return };
        if done.polarity != Some(Polarity::Neutral) || !done.returns.agrees(&Type::Bool) {
            self.refuse(declared.done.span, Gate::Type, "job", "the verb after `done` must be `-> bool : 0`");
        }
        if let Some(name) = &declared.prepare
            && self.job_verb(name).is_some_and(|prepare| prepare.params != done.params)
        {
            self.refuse(
                name.span,
                Gate::Type,
                "job",
                "the verbs after `prepare` and `done` must have the same parameters",
            );
        }
        if self.program.job(&declared.name.text).is_some() {
            self.duplicate(declared.name.span, &declared.name.text);
        }
        let at = self.program.files.place(span);
        let mut form = Tool::new(&declared.name.text, at, done.params.clone(), Type::Bool, Polarity::Neutral);
        form.domain = declared.domain.as_ref().map(|domain| domain.text.to_string());
        let practice = declared.practice.iter().map(|case| self.constant_arguments(&form, Some(case), span)).collect();
        self.conduct().jobs.push(Job {
            about: declared.about.text.to_string(),
            domain: form.domain().to_owned(),
            done: declared.done.text.to_string(),
            prepare: declared.prepare.as_ref().map(|verb| verb.text.to_string()),
            form,
            practice,
        });
    }

    /// It becomes locked, so that no learner can rewrite its own test.
    fn job_verb(&mut self, name: &Name<'_>) -> Option<Arc<Callable>> {
        let callables = &self.program.scope.callables;
        let verb = callables.get(&*name.text).cloned();
        match verb {
            Some(_) => drop(self.uses.insert((DefinitionKind::Verb, name.text.to_string()))),
            None => {
                drop(self.report(name.span, self.unknown("verb", &name.text, callables.keys().map(String::as_str))))
            }
        }
        verb
    }

    /// What can be checked only once every job and domain is known.
    pub(super) fn relate_conduct(&mut self, items: &[&'a Item<'a>]) {
        for item in items {
            let ItemKind::Conduct(conduct) = &item.kind else { continue };
            let unmet = match &**conduct {
                ConductItem::Job(job) => self.program.job(&job.name.text).and_then(|job| self.domain_problem(job)),
                ConductItem::Clause { kind: ClauseKind::Detector { job: Some(job), .. }, subject, .. } => {
                    self.job_problem(job, subject)
                }
                _ => None,
            };
            self.problems.extend(unmet.map(|unmet| crate::unmet::Problem::new(item.span, unmet)));
        }
    }

    fn domain_problem(&self, job: &Job) -> Option<Unmet> {
        let domains = || self.program.own_tools().map(Tool::domain);
        domains().all(|domain| domain != job.domain).then(|| self.unknown("domain", &job.domain, domains()))
    }

    /// A detector's job takes its arguments from the call that set the detector off.
    fn job_problem(&mut self, name: &str, subject: &Subject<'_>) -> Option<Unmet> {
        let tools = self.select(&subject.selectors);
        let Some(job) = self.program.job(name) else {
            return Some(self.unknown("job", name, self.program.conduct.jobs.iter().map(Job::name)));
        };
        tools.into_iter().map(|index| &self.program.tools[index]).find_map(|tool| {
            let lacking = job.form.params.iter().find(|param| !tool.params.contains(param))?;
            let message = format!("`{name}` takes `{}: {}`, which `{}` does not", lacking.name, lacking.ty, tool.name);
            Some(Unmet::new(Gate::Type, "job", message))
        })
    }
}

/// A literal, as JSON.
fn constant(expr: &Expr<'_>) -> Option<String> {
    let all = |parts: Vec<Option<String>>| Some(parts.into_iter().collect::<Option<Vec<_>>>()?.join(","));
    Some(match &expr.kind {
        ExprKind::None | ExprKind::Nil => "null".to_owned(),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Number { digits, negative } => [if *negative { "-" } else { "" }, &digits.replace('_', "")].concat(),
        ExprKind::Text(text) => serde_json::to_string(text).ok()?,
        ExprKind::List(items) => format!("[{}]", all(items.iter().map(constant).collect())?),
        ExprKind::Braces(members) => {
            let member = |(key, value): &(Expr<'_>, Option<Expr<'_>>)| {
                let key =
                    if let ExprKind::Name(name) = key.kind { serde_json::to_string(name).ok() } else { constant(key) };
                Some(format!("{}:{}", key?, constant(value.as_ref()?)?))
            };
            format!("{{{}}}", all(members.iter().map(member).collect())?)
        }
        _ => return None,
    })
}
