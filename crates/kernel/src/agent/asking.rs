//! A program's questions to a model. Each answer is recorded, and a refused one goes back a bounded number of times.

use super::batch::Advanced;
use super::refusal;
use crate::decision::Mode;
use crate::input::Role;
use crate::messages::Message;
use crate::model::Usage;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Gate, Unmet};
use std::sync::Arc;

/// The first answer and its repairs.
pub(crate) const MOST_ANSWERS: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Heard {
    Answer {
        /// All that the model was shown, apart from the language guide.
        prompt: String,
        text: String,
        usage: Usage,
        /// Why it is not what the program asked for.
        unmet: Vec<Unmet>,
    },
    /// Why there is none.
    Nothing(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    pub text: String,
    pub unmet: Vec<Unmet>,
}

/// The rejected answers to a task's open question.
#[derive(Default, Serialize, Deserialize)]
struct Asking(Vec<Rejected>);

impl Row for Asking {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "asking";
}

/// The latest answer that a task accepted.
#[derive(Serialize, Deserialize)]
pub(super) struct Accepted {
    pub(super) event: u64,
    pub(super) model: String,
}

impl Row for Accepted {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "accepted";
}

impl Step<'_> {
    pub(super) fn ask(&mut self, task: &str) -> Result<Advanced, Halt> {
        if self.stopped(None)?.is_some() {
            return Ok(Advanced::Wait);
        }
        match self.admit_model(Mode::Enforce)? {
            Some(withheld) => self.conclude(task, Err(withheld.unmet)),
            None => Ok(Advanced::Ask(self.rejected(task)?)),
        }
    }

    pub(super) fn hear(&mut self, task: &str, heard: &Heard) -> Result<Advanced, Halt> {
        let (prompt, text, usage, mut unmet) = match heard {
            Heard::Answer { prompt, text, usage, unmet } => (prompt, text, usage, unmet.clone()),
            Heard::Nothing(cause) => return self.conclude(task, refusal(Gate::Fault, "model", cause)),
        };
        self.charge_usage(usage.clone())?;
        self.observe(Message::new(Role::Model, text))?;
        if !self.is_live(task)? {
            return Ok(Advanced::Done(Ok(Vec::new())));
        }
        self.witness(prompt, text)?;
        if self.stopped(None)?.is_some() {
            return Ok(Advanced::Wait);
        }
        unmet.extend(self.judge_reply(text, Mode::Enforce)?.into_iter().flat_map(|withheld| withheld.unmet));
        let mut rejected = self.rejected(task)?;
        if unmet.is_empty() {
            self.rows.put(task, Accepted { event: self.seq(), model: usage.model.clone() });
            self.conclude(task, Ok(vec![text.clone()]))
        } else if rejected.len() + 1 < MOST_ANSWERS {
            rejected.push(Rejected { text: text.clone(), unmet });
            self.rows.put(task, Asking(rejected));
            self.ask(task)
        } else {
            self.conclude(task, Err(unmet))
        }
    }

    fn rejected(&mut self, task: &str) -> Result<Vec<Rejected>, Halt> {
        Ok(self.rows.get::<Asking>(task)?.unwrap_or_default().0.clone())
    }

    fn conclude(&mut self, task: &str, answer: super::Met<Vec<String>>) -> Result<Advanced, Halt> {
        self.rows.remove::<Asking>(task);
        Ok(Advanced::Done(answer))
    }

    pub(super) fn latest_answer(&mut self, task: &str) -> Result<Option<Arc<Accepted>>, Halt> {
        self.rows.get(task)
    }

    pub(super) fn forget_answers(&mut self, task: &str) -> Result<(), Halt> {
        self.rows.remove::<Asking>(task);
        self.rows.remove::<Accepted>(task);
        Ok(())
    }
}
