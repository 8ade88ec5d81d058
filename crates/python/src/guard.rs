//! Rules, and a guard that judges by them.

use crate::conversation::Conversation;
use crate::executor::{Executor, Owned};
use crate::{failed, json};
use pyo3::prelude::*;
use seamgate::Target;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "seamgate")]
pub(crate) struct Rules(seamgate::Rules);

#[pymethods]
impl Rules {
    /// Checks a rule file, and the files that it uses.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| seamgate::Rules::load(path)).map(Self).map_err(failed)
    }

    /// Checks text, which may use the standard modules but no file.
    #[staticmethod]
    fn parse(py: Python<'_>, text: &str) -> PyResult<Self> {
        py.detach(|| seamgate::Rules::parse(text)).map(Self).map_err(failed)
    }

    fn _audit<'py>(&self, py: Python<'py>, path: PathBuf, now: i64) -> PyResult<Bound<'py, PyAny>> {
        let named = |cause: &dyn std::fmt::Display| failed(format!("{}: {cause}", path.display()));
        let file = File::open(&path).map_err(|cause| named(&cause))?;
        let calls = py.detach(|| self.0.audit(file, now).collect::<Result<Vec<_>, _>>());
        json::to_python(py, &calls.map_err(|cause| named(&cause))?)
    }
}

#[pyclass(frozen, module = "seamgate._native")]
pub(crate) struct Guard(Owned<(seamgate::Guard, Arc<Executor>)>);

#[pymethods]
impl Guard {
    #[new]
    fn new(py: Python<'_>, rules: &Rules, ledger: Option<&str>) -> PyResult<Self> {
        let (executor, rules) = (Executor::new()?, rules.0.clone());
        let guard = match ledger {
            Some(ledger) => executor.wait(py, seamgate::Guard::open(rules, ledger))?,
            None => executor.wait(py, seamgate::Guard::in_memory(rules))?,
        };
        Ok(Self(Owned::new((guard, Arc::new(executor)))))
    }

    fn conversation(&self, name: &str) -> PyResult<Conversation> {
        let (guard, executor) = self.0.get()?;
        Ok(Conversation(Owned::new((guard.conversation(name).map_err(failed)?, executor.clone()))))
    }

    fn deploy(&self, py: Python<'_>, rules: &Rules) -> PyResult<()> {
        let (guard, executor) = self.0.get()?;
        executor.wait(py, guard.deploy(rules.0.clone()))
    }

    fn approvals<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (guard, executor) = self.0.get()?;
        json::to_python(py, &executor.wait(py, guard.approvals())?)
    }

    fn answer(&self, py: Python<'_>, ticket: &str, approved: bool, by: &str, reason: &str) -> PyResult<()> {
        let (guard, executor) = self.0.get()?;
        let operator = guard.operator(by);
        let answer = async {
            if approved { operator.approve(ticket, reason).await } else { operator.deny(ticket, reason).await }
        };
        executor.wait(py, answer).map(drop)
    }

    /// Without a reason, it lifts the stop.
    fn stop(
        &self,
        py: Python<'_>,
        conversation: Option<String>,
        tool: Option<String>,
        by: &str,
        reason: Option<&str>,
    ) -> PyResult<bool> {
        let (guard, executor) = self.0.get()?;
        let target = match (conversation, tool) {
            (Some(_), Some(_)) => return Err(failed("give a conversation or a tool, not both")),
            (Some(name), None) => Target::Conversation(name),
            (None, Some(tool)) => Target::Tool(tool),
            (None, None) => Target::Everything,
        };
        let operator = guard.operator(by);
        executor.wait(py, async {
            match reason {
                Some(reason) => operator.stop(&target, reason).await,
                None => operator.resume(&target).await,
            }
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let (guard, executor) = self.0.get()?;
        executor.wait(py, guard.close())
    }
}
