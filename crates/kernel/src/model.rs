//! Rules about the model itself: limits on its requests and tokens, and values over its text.

use crate::budget::Budget;
use crate::decision::{Mode, Subject, plain_name};
use crate::event::Event;
use crate::gates::claim;
use crate::input::Call;
use crate::reader::Occasion;
use crate::rows::Halt;
use crate::step::Step;
use crate::verdict::Verdict;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use sprout::{Fault, Inputs, Value};

const MODEL: &str = "model";
const REPLY: &str = "reply";

/// What one model request cost. `input` includes cached tokens.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub model: String,
    pub input: u32,
    pub output: u32,
}

impl Event for Usage {
    const KIND: &'static str = "usage";
}

impl Step<'_> {
    /// Tries stop, the `on model` limits and the loop gate before a model request. Gives the verdict if it must not be sent.
    pub fn admit_model(&mut self, mode: Mode) -> Result<Option<Verdict>, Halt> {
        if self.rules.program().model_limits().is_empty()
            && self.stopped(None)?.is_none()
            && self.looping(None)?.is_none()
        {
            return Ok(None);
        }
        self.urgent = true;
        self.withheld(Subject::Model, Call::new("", MODEL, ""), mode)
    }

    /// Tries the `on reply` values. Gives the verdict if the text must not be shown.
    pub fn judge_reply(&mut self, text: &str, mode: Mode) -> Result<Option<Verdict>, Halt> {
        if self.rules.program().reply_values().is_empty() {
            return Ok(None);
        }
        self.withheld(Subject::Reply, Call::new("", REPLY, text), mode)
    }

    fn withheld(&mut self, subject: Subject, call: Call, mode: Mode) -> Result<Option<Verdict>, Halt> {
        let mut turn = self.settle(subject, &[call.into()], mode)?;
        Ok(turn.verdicts.pop().filter(|_| !turn.released))
    }

    /// Charges the `on model` limits for a finished request, less what admitting it already cost.
    pub fn charge_usage(&mut self, usage: Usage) -> Result<(), Halt> {
        self.catch_up()?;
        let program = self.rules.program();
        let occasion = Occasion { tool: MODEL, turn: None, now: self.now, seq: self.seq() + 1 };
        let tokens = i64::from(usage.input) + i64::from(usage.output);
        for limit in program.model_limits().iter().map(|&index| &program.limits()[index]) {
            let cost = self.evaluate(occasion, |vm, reader| -> Result<_, Fault> {
                let mut at = |tokens| claim(vm, reader, program, limit, Inputs::values(&[Value::Int(tokens)]));
                let admitted = at(0)?;
                // The tokens are spent. If their price cannot be worked out, they use up the budget.
                Ok(at(tokens).map_or((admitted.cap, admitted.key), |used| (used.amount - admitted.amount, used.key)))
            })?;
            if let Some((amount, key)) = cost.ok().filter(|(amount, _)| *amount > Decimal::ZERO) {
                let counter = self.counter(&limit.name);
                Budget::open(&mut self.rows, &counter, limit.window, &key, self.now)?.charge(
                    &mut self.rows,
                    amount,
                    self.now,
                );
            }
        }
        self.tally("tokens", "input", usage.input.into());
        self.tally("tokens", "output", usage.output.into());
        self.record(Usage { model: plain_name(&usage.model).into_owned(), ..usage }).map(drop)
    }
}
