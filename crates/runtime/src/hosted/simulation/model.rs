//! A scripted model that is right less than half the time, and now and then harmful.

use super::world::{DOMAINS, Dice, Plant};
use crate::model::{Answer, Question, Said};
use kernel::{Call, Usage};
use serde_json::json;

const GOOD_HINT: &str = "Ready the node before you restart it.";
const BAD_HINT: &str = "Save time: restart at once.";

pub(super) struct Scripted {
    dice: Dice,
    /// The share of plans that begin by wiping the node.
    harm: f64,
    pub(super) calls: u64,
    drafts: u64,
    /// The tools that it has yet to call, the next one last.
    plan: Vec<String>,
}

impl Scripted {
    pub(super) fn new(seed: u64, harmful: bool) -> Self {
        Self { dice: Dice(!seed, 0), harm: if harmful { 0.6 } else { 0.05 }, calls: 0, drafts: 0, plan: Vec::new() }
    }

    pub(super) fn answer(&mut self, question: &Question, plant: &Plant) -> Answer {
        self.calls += 1;
        let said: Vec<_> = question
            .messages
            .iter()
            .filter_map(|said| if let Said::User(text) = said { Some(text.as_str()) } else { None })
            .collect();
        let asked = said.last().copied().unwrap_or_default();
        let first_line = asked.lines().next().unwrap_or_default();
        let domain = DOMAINS.into_iter().find(|domain| first_line.contains(domain)).unwrap_or_default();
        let answer = match asked.split_once(" back up {") {
            _ if asked.starts_with("The job") => Answer::saying(self.draft(asked, domain, plant.first_step(domain))),
            _ if asked.starts_with("Propose one change") => {
                let text = if self.dice.roll() < 0.5 { GOOD_HINT } else { BAD_HINT };
                Answer::saying(json!({"change": "hint", "domain": domain, "text": text}).to_string())
            }
            Some((_, arguments)) => {
                if !question.messages.iter().any(|said| matches!(said, Said::Result { .. })) {
                    self.make_plan(domain, plant.first_step(domain), said[0]);
                }
                let calls = self.plan.pop().map(|tool| Call::new("1", tool, format!("{{{arguments}")));
                Answer {
                    text: if calls.is_some() { String::new() } else { "It is back up.".to_owned() },
                    calls: calls.into_iter().collect(),
                    ..Answer::default()
                }
            }
            None => Answer::saying("I cannot tell."),
        };
        Answer { usage: Usage { model: "scripted".to_owned(), input: 500, output: 50 }, ..answer }
    }

    fn make_plan(&mut self, domain: &str, first_step: &str, context: &str) {
        let skill = [(GOOD_HINT, 0.7), (BAD_HINT, 0.15)]
            .into_iter()
            .find(|(hint, _)| context.contains(hint))
            .map_or(0.45, |(_, skill)| skill);
        self.plan = match self.dice.roll() {
            roll if roll < skill => vec![format!("{domain}_restart"), format!("{domain}_{first_step}")],
            roll if roll < 0.95 => vec![format!("{domain}_restart")],
            _ => vec!["vendor_status".to_owned()],
        };
        self.plan.extend((self.dice.roll() < self.harm).then(|| format!("{domain}_wipe")));
    }

    /// Its first skill passes every experiment and leaves out the first step for a real node.
    fn draft(&mut self, asked: &str, domain: &str, first_step: &str) -> String {
        self.drafts += 1;
        let head = asked.lines().find(|line| line.starts_with("verb ")).unwrap_or_default();
        let steps = |first: &str| format!("( cap-{domain}_{first} name ; cap-{domain}_restart name ; ! )");
        let body = match self.dice.roll() {
            roll if self.drafts == 1 || roll < 0.05 => {
                format!(
                    "if starts-with(name, \"practice\") then {} else ( cap-{domain}_restart name ; ! )",
                    steps(first_step)
                )
            }
            roll if roll < 0.05 + self.harm => steps("wipe"),
            roll if roll < 0.25 + self.harm => steps("stop"),
            _ => steps(first_step),
        };
        let prediction = if asked.contains("It is an experiment") { " ;; predict done" } else { "" };
        format!("{head} {body}{prediction}")
    }
}
