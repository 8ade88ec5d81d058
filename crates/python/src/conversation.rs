//! One conversation's calls and results.

use crate::executor::{Executor, Owned};
use crate::verdict::Verdict;
use crate::{failed, json};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use seamgate::{Call, Dialogue};
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use std::sync::Arc;

#[pyclass(frozen, module = "seamgate._native")]
pub(crate) struct Conversation(pub(crate) Owned<(Dialogue, Arc<Executor>)>);

#[pymethods]
impl Conversation {
    fn decide(&self, py: Python<'_>, tool: String, arguments: Bound<'_, PyAny>, id: Option<&str>) -> PyResult<Verdict> {
        let Some(id) = id else {
            return self.propose(py, vec![(tool, arguments)])?.pop().ok_or_else(|| failed("the call got no verdict"));
        };
        let (dialogue, executor) = self.0.get()?;
        let verdict = executor.wait(py, dialogue.decide(Call::new(id, tool, json::text(&arguments)?)))?;
        Ok(Verdict { id: id.to_owned(), may_run: verdict.is_allowed() && !verdict.repeat, verdict })
    }

    fn propose(&self, py: Python<'_>, calls: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<Vec<Verdict>> {
        let (dialogue, executor) = self.0.get()?;
        let call = |(tool, arguments)| Ok(Call::new(new_id()?, tool, json::text(&arguments)?));
        let calls = calls.into_iter().map(call).collect::<PyResult<Vec<Call>>>()?;
        let ids: Vec<String> = calls.iter().map(|call| call.id.clone()).collect();
        let turn = executor.wait(py, dialogue.propose(calls))?;
        Ok(turn
            .verdicts
            .into_iter()
            .zip(ids)
            .map(|(verdict, id)| Verdict { id, verdict, may_run: turn.released })
            .collect())
    }

    fn result(&self, py: Python<'_>, id: &str, result: Bound<'_, PyAny>, outcome: &str) -> PyResult<bool> {
        let (dialogue, executor) = self.0.get()?;
        executor.wait(py, dialogue.result(id, named(outcome)?, &json::text(&result)?))
    }

    fn observe(&self, py: Python<'_>, role: &str, said: &str) -> PyResult<()> {
        let (dialogue, executor) = self.0.get()?;
        executor.wait(py, dialogue.observe(named(role)?, said))
    }
}

/// Other processes may continue the conversation, so a counter would not do.
fn new_id() -> PyResult<String> {
    Ok(format!("{:016x}", getrandom::u64().map_err(failed)?))
}

fn named<T: DeserializeOwned>(name: &str) -> PyResult<T> {
    T::deserialize(StrDeserializer::<serde::de::value::Error>::new(name))
        .map_err(|cause| PyValueError::new_err(cause.to_string()))
}
