//! A program's question, as the model is shown it.

use super::Host;
use crate::model::{Question, Said};
use kernel::agent::{Heard, Rejected};
use serde_json::json;
use sprout::{Run, Wants};

const FOR_A_VALUE: &str = "Answer with JSON that fits this schema, and nothing else.";
const FOR_CODE: &str = "Answer with Sprout code, and nothing else. The program that it will join declares:";
const FOR_A_REPAIR: &str =
    "That answer was refused, and nothing in it was run. Meet every obligation below, and answer again in full.";

impl Host {
    /// Asks once, and tries the answer against what the program wants. Gives `None` if the host closes first.
    pub(super) async fn ask(&self, run: &mut Run, asked: &sprout::Question, rejected: &[Rejected]) -> Option<Heard> {
        let Some(model) = &self.model else {
            return Some(Heard::Nothing("The program asks a model, and none is set: give --model-url".to_owned()));
        };
        let (mut question, mut shown) = (Question::new("", &asked.prompt), asked.prompt.clone());
        match &asked.wants {
            Wants::Text => {}
            Wants::Value { schema } => {
                question.system = format!("{FOR_A_VALUE}\n{schema}");
                question.schema = serde_json::from_str(schema).ok();
            }
            Wants::Code => {
                let outline = run.program().outline();
                question.system = format!("{}\n\n{FOR_CODE}\n\n{outline}", sprout::GUIDE);
                shown = format!("{outline}\n\n{shown}");
            }
        }
        for Rejected { text, unmet } in rejected {
            let feedback = format!("{FOR_A_REPAIR}\n{}", json!({"unmet": unmet}));
            shown = format!("{shown}\n\n{feedback}");
            question.messages.extend([Said::Model { text: text.clone(), calls: Vec::new() }, Said::User(feedback)]);
        }
        Some(match self.closing.run_until_cancelled(model.ask(&question)).await? {
            Ok(answer) => {
                let unmet = run.vet(&answer.text).err().unwrap_or_default();
                Heard::Answer { prompt: shown, text: answer.text, usage: answer.usage, unmet }
            }
            Err(error) => Heard::Nothing(error.to_string()),
        })
    }
}
