//! Runs `on-allow` and `on-result` handlers. Each is atomic: if it cannot finish, the facts that it writes go stale.

use crate::input::{Call, Outcome};
use crate::reader::Occasion;
use crate::rows::Halt;
use crate::step::Step;
use crate::verdict::shorten;
use sprout::{Arguments, Bound, Inputs, Type, Value};

const CAUSE_BYTES: usize = 400;

impl Step<'_> {
    pub(crate) fn run_on_allow(&mut self, occasion: Occasion<'_>, call: &Call) -> Result<(), Halt> {
        let Some(tool) = self.rules.program().tool(&call.tool).filter(|tool| !tool.on_allow.is_empty()) else {
            return Ok(());
        };
        let arguments = tool.arguments(&call.arguments).ok();
        tool.on_allow.iter().try_for_each(|bound| self.run_handler(occasion, bound, arguments.as_ref(), Ok("")))
    }

    /// How a call really ended: the program's `failure` may find one that the protocol did not flag.
    pub(crate) fn classify(&mut self, occasion: Occasion<'_>, reported: Outcome, text: &str) -> Result<Outcome, Halt> {
        let program = self.rules.program();
        let Some(failure) = program.failure().filter(|_| reported == Outcome::Ok) else { return Ok(reported) };
        let text = [Value::text(text)];
        Ok(match self.evaluate(occasion, |vm, reader| vm.test(program, failure, Inputs::values(&text), reader))? {
            Ok(false) => Outcome::Ok,
            Ok(true) => Outcome::Failed,
            Err(_) => Outcome::Unknown,
        })
    }

    pub(crate) fn learn_from(
        &mut self,
        occasion: Occasion<'_>,
        call: &Call,
        outcome: Outcome,
        text: &str,
    ) -> Result<(), Halt> {
        let Some(tool) = self.rules.program().tool(&call.tool).filter(|tool| !tool.on_result.is_empty()) else {
            return Ok(());
        };
        let result = match outcome {
            Outcome::Failed => return Ok(()),
            Outcome::Ok => Ok(text),
            Outcome::Unknown => Err("its outcome is unknown"),
        };
        let arguments = tool.arguments(&call.arguments).ok();
        tool.on_result.iter().try_for_each(|bound| self.run_handler(occasion, bound, arguments.as_ref(), result))
    }

    pub(crate) fn spoil_all(&mut self, seq: u64, cause: &str) -> Result<(), Halt> {
        let occasion = Occasion { tool: "", turn: None, now: self.now, seq };
        self.spoil(occasion, 0..self.rules.program().facts().len(), cause)
    }

    fn spoil(
        &mut self,
        occasion: Occasion<'_>,
        mut facts: impl Iterator<Item = usize>,
        cause: &str,
    ) -> Result<(), Halt> {
        self.evaluate(occasion, |_, reader| facts.try_for_each(|fact| reader.spoil(fact, cause)))?
    }

    fn run_handler(
        &mut self,
        occasion: Occasion<'_>,
        bound: &Bound,
        arguments: Option<&Arguments>,
        result: Result<&str, &str>,
    ) -> Result<(), Halt> {
        let program = self.rules.program();
        let handler = &program.handlers()[bound.index];
        let mark = self.rows.mark();
        let ran = self.evaluate(occasion, |vm, reader| {
            let arguments = arguments.ok_or("its arguments do not fit the declaration")?;
            let result = decode_result(handler.result.as_ref(), result?)?;
            let inputs = Inputs::call(bound, arguments);
            let inputs = result.as_ref().map_or(inputs, |result| inputs.with_result(result));
            vm.run(program, handler.body, inputs, reader).map_err(|fault| format!("its handler faulted: {fault}"))
        })?;
        let Err(cause) = ran else { return Ok(()) };
        self.rows.roll_back(mark);
        let cause = shorten(format!("after a call to `{}`, {cause}", occasion.tool), CAUSE_BYTES);
        self.spoil(occasion, handler.writes.iter().copied(), &cause)
    }
}

pub(crate) fn decode_result(ty: Option<&Type>, text: &str) -> Result<Option<Value>, String> {
    let decode = |ty: &Type| match ty {
        Type::Str => Ok(Value::text(text)),
        _ => Value::decode(ty, text).map_err(|cause| format!("its result did not decode: {cause}")),
    };
    ty.map(decode).transpose()
}
