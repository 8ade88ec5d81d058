//! Runs the clauses that say what a call, or its result, means.

use crate::handlers::decode_result;
use crate::input::{Call, Outcome};
use crate::reader::Occasion;
use crate::rows::Halt;
use crate::step::Step;
use sprout::{Clause, ClauseKind, Inputs, Value};

/// The values of a clause's parts, or why it could not be run.
type Parts = Result<Vec<Value>, String>;

impl<'a> Step<'a> {
    /// The `wanted` clauses of the call's tool. There are none for arguments that do not fit it.
    pub fn clauses(
        &mut self,
        call: &Call,
        result: Option<&str>,
        wanted: impl Fn(&ClauseKind) -> bool,
    ) -> Result<Vec<(&'a Clause, Parts)>, Halt> {
        let program = self.rules.program();
        let Some(tool) = program.tool(&call.tool) else { return Ok(Vec::new()) };
        let bound = tool.clauses.iter().map(|bound| (bound, &program.conduct().clauses[bound.index]));
        let mut bound = bound.filter(|(_, clause)| wanted(&clause.kind)).peekable();
        let Some(Ok(arguments)) = bound.peek().map(|_| tool.arguments(&call.arguments)) else { return Ok(Vec::new()) };
        self.catch_up()?;
        let occasion = Occasion { tool: &call.tool, turn: None, now: self.now, seq: self.seq() + 1 };
        self.evaluate(occasion, |vm, reader| {
            let mut run = |bound, clause: &Clause| -> Parts {
                let result = decode_result(clause.result.as_ref(), result.unwrap_or_default())?;
                let inputs = Inputs::call(bound, &arguments);
                let inputs = result.as_ref().map_or(inputs, |result| inputs.with_result(result));
                let parts = clause.parts.iter().map(|&part| vm.run(program, part, inputs, reader));
                parts.collect::<Result<_, _>>().map_err(|fault| fault.to_string())
            };
            bound.map(|(bound, clause)| (clause, run(bound, clause))).collect()
        })
    }

    /// What the call would change, or why that cannot be worked out.
    pub fn targets(&mut self, call: &Call) -> Result<Result<Vec<String>, String>, Halt> {
        let clauses = self.clauses(call, None, |kind| *kind == ClauseKind::Targets)?;
        let lists: Result<Vec<_>, _> = clauses.into_iter().map(|(_, parts)| parts).collect();
        Ok(lists
            .map(|lists| lists.iter().flatten().filter_map(Value::as_list).flatten().map(Value::to_string).collect()))
    }

    /// Whether the tool ran and its postconditions hold. An unknown outcome is neither.
    pub fn worked(&mut self, call: &Call, outcome: Outcome, text: &str) -> Result<Option<bool>, Halt> {
        if outcome != Outcome::Ok {
            return Ok((outcome == Outcome::Failed).then_some(false));
        }
        let holds =
            |parts: &Parts| parts.as_ref().is_ok_and(|parts| parts.iter().all(|part| part.as_bool() == Some(true)));
        Ok(Some(
            self.clauses(call, Some(text), |kind| *kind == ClauseKind::Ensures)?.iter().all(|(_, parts)| holds(parts)),
        ))
    }
}
