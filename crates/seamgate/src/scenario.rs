//! Scenarios: calls written beside the rules, with the verdicts that they should get.

use anyhow::{Context, Result, bail, ensure};
use kernel::{
    Answered, Call, Conversation, Halt, Memory, Message, Millis, Mode, Outcome, Role, Rules, Ruling, Thread, Verdict,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Noon UTC on Monday 4 January 2027. Scenarios start here, so that they pass or fail alike on any day.
const START: Millis = 1_799_064_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    scenario: Vec<Scenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    steps: Vec<Spanned<Step>>,
}

/// Its parts happen in this order.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    conversation: Option<String>,
    at: Option<toml::Value>,
    wait: Option<String>,
    approve: Option<bool>,
    operator: Option<String>,
    user: Option<String>,
    reply: Option<String>,
    call: Option<String>,
    with: Option<toml::Value>,
    expect: Option<Ruling>,
    rules: Option<BTreeSet<String>>,
    result: Option<toml::Value>,
    #[serde(default)]
    failed: bool,
}

#[derive(Serialize)]
pub(crate) struct Tried {
    pub(crate) name: String,
    pub(crate) passed: bool,
    /// The line of the first step that got another verdict, and how it differed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) difference: Option<String>,
}

/// Where the first number stands that a float cannot hold exactly.
fn rounded(value: &Spanned<DeValue<'_>>) -> Option<usize> {
    match value.get_ref() {
        DeValue::Array(items) => items.iter().find_map(rounded),
        DeValue::Table(fields) => fields.values().find_map(rounded),
        DeValue::Float(number) => {
            let written = number.as_str().trim_start_matches('+');
            let held = format!("{:e}", written.parse::<f64>().ok()?);
            (sprout::canonical_json(written) != sprout::canonical_json(&held)).then_some(value.span().start)
        }
        _ => None,
    }
}

/// Plays each scenario of `text` on fresh state, and adds the rules that were unmet to `triggered`.
pub(crate) fn try_all(rules: &Rules, text: &str, triggered: &mut BTreeSet<String>) -> Result<Vec<Tried>> {
    let mut tried = Vec::new();
    if let Some(at) = DeTable::parse(text)?.get_ref().values().find_map(rounded) {
        let line = text[..at].split('\n').count();
        anyhow::bail!("line {line}: TOML would round this number; give the JSON that holds it as a string");
    }
    for Scenario { name, steps } in toml::from_str::<File>(text)?.scenario {
        let judges = |step: &Spanned<Step>| step.get_ref().call.is_some() || step.get_ref().reply.is_some();
        ensure!(steps.iter().any(judges), "the scenario `{name}` has no `call` or `reply`, so it tests nothing");
        let mut play = Play::new(rules, triggered);
        let (mut line, mut difference) = (None, None);
        for step in steps {
            let number = text[..step.span().start].matches('\n').count() + 1;
            difference = play.take(step.into_inner()).with_context(|| format!("line {number}"))?;
            if difference.is_some() {
                line = Some(number);
                break;
            }
        }
        tried.push(Tried { name, passed: difference.is_none(), line, difference });
    }
    Ok(tried)
}

struct Play<'p> {
    rules: &'p Rules,
    triggered: &'p mut BTreeSet<String>,
    memory: Memory,
    threads: BTreeMap<Conversation, Thread>,
    conversation: Conversation,
    now: Millis,
    ticket: Option<String>,
}

impl<'p> Play<'p> {
    fn new(rules: &'p Rules, triggered: &'p mut BTreeSet<String>) -> Self {
        let (memory, threads) = Default::default();
        Self {
            rules,
            triggered,
            memory,
            threads,
            conversation: Conversation::new("test", "first"),
            now: START,
            ticket: None,
        }
    }

    /// Gives how the verdict differs from the one expected, if it does.
    fn take(&mut self, step: Step) -> Result<Option<String>> {
        self.set_scene(&step)?;
        let has_result = step.result.is_some() || step.failed;
        let verdict = match (&step.call, &step.reply) {
            (Some(tool), None) => self.call(tool, &step)?,
            (None, _) if step.with.is_some() || has_result => bail!("`with`, `result` and `failed` need a `call`"),
            (None, Some(text)) => self.reply(text)?,
            (None, None) if step.expect.is_none() && step.rules.is_none() => return Ok(None),
            _ => bail!("a step judges either one `call` or one `reply`"),
        };
        let unmet: BTreeSet<String> =
            verdict.iter().flat_map(|verdict| &verdict.unmet).map(|unmet| unmet.rule.clone()).collect();
        let (ruling, expected) =
            (verdict.as_ref().map_or(Ruling::Allow, |verdict| verdict.ruling), step.expect.unwrap_or_default());
        let agrees = ruling == expected && step.rules.as_ref().is_none_or(|rules| *rules == unmet);
        let difference = (!agrees).then(|| {
            let reasons = verdict.as_ref().map(Verdict::reasons).unwrap_or_default();
            let (expected, got) = (described(expected, &step.rules.unwrap_or_default()), described(ruling, &unmet));
            format!("expected {expected}, got {got}. {reasons}").trim_end().to_owned()
        });
        self.triggered.extend(unmet);
        self.ticket = verdict.and_then(|verdict| verdict.ticket).or(self.ticket.take());
        Ok(difference)
    }

    fn set_scene(&mut self, step: &Step) -> Result<()> {
        if let Some(name) = &step.conversation {
            self.conversation = Conversation::new("test", name);
        }
        if let Some(at) = &step.at {
            let at: jiff::Timestamp = as_text(at).parse().context("`at` takes a time such as 2027-03-01T09:00:00Z")?;
            self.now = at.as_millisecond();
        }
        if let Some(span) = &step.wait {
            let waited = sprout::Value::decode(&sprout::Type::Span, &serde_json::to_string(span)?);
            let Ok(sprout::Value::Span(millis)) = waited else {
                bail!("`wait` takes a span such as \"90m\" or \"1d\"")
            };
            self.now = self.now.saturating_add(millis);
        }
        if let Some(approved) = step.approve {
            let ticket = self.ticket.take().context("no call has been held, so there is nothing to answer")?;
            self.run(|step| step.answer(Answered { ticket, approved, by: "test".to_owned(), reason: String::new() }))??;
        }
        for (role, text) in [(Role::Operator, &step.operator), (Role::User, &step.user)] {
            text.as_ref().map(|text| self.run(|step| step.observe(Message::new(role, text)))).transpose()?;
        }
        Ok(())
    }

    fn call(&mut self, tool: &str, step: &Step) -> Result<Option<Verdict>, Halt> {
        let call = Call::new("call", tool, step.with.as_ref().map_or("{}".to_owned(), as_text));
        let verdict = self.run(|step| step.propose(&[call.into()], Mode::Enforce))?.verdicts.pop();
        if verdict.as_ref().is_some_and(Verdict::is_allowed) && (step.result.is_some() || step.failed) {
            let outcome = if step.failed { Outcome::Failed } else { Outcome::Ok };
            let text = step.result.as_ref().map(as_text).unwrap_or_default();
            self.run(|step| step.result("call", outcome, &text))?;
        }
        Ok(verdict)
    }

    fn reply(&mut self, text: &str) -> Result<Option<Verdict>, Halt> {
        self.run(|step| match step.judge_reply(text, Mode::Enforce)? {
            None => step.observe(Message::new(Role::Model, text)).map(|_| None),
            withheld => Ok(withheld),
        })
    }

    fn run<T>(&mut self, work: impl FnOnce(&mut kernel::Step<'_>) -> Result<T, Halt>) -> Result<T, Halt> {
        let thread = self.threads.entry(self.conversation.clone()).or_default();
        Ok(self.memory.run(self.rules, &self.conversation, thread, self.now, work)?.0)
    }
}

/// A string is taken as it stands, so that a scenario can give raw text, or numbers that TOML would round.
fn as_text(value: &toml::Value) -> String {
    match as_json(value) {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    }
}

/// TOML's own dates and times become the strings that JSON would hold.
fn as_json(value: &toml::Value) -> serde_json::Value {
    match value {
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.iter().map(as_json).collect(),
        toml::Value::Table(fields) => fields.iter().map(|(name, field)| (name.clone(), as_json(field))).collect(),
        scalar => serde_json::json!(scalar),
    }
}

fn described(ruling: Ruling, rules: &BTreeSet<String>) -> String {
    let rules: Vec<&str> = rules.iter().map(String::as_str).collect();
    if rules.is_empty() { ruling.to_string() } else { format!("{ruling} by {}", rules.join(", ")) }
}
