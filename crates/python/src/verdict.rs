//! A verdict as Python sees it.

use crate::json;
use pyo3::prelude::*;

/// The answer on one call. It is true only if the call may run now.
#[pyclass(frozen, module = "seamgate")]
pub(crate) struct Verdict {
    /// What to report the call's result under.
    #[pyo3(get)]
    pub(crate) id: String,
    pub(crate) verdict: seamgate::Verdict,
    pub(crate) may_run: bool,
}

#[pymethods]
impl Verdict {
    #[getter]
    fn verdict(&self) -> &'static str {
        self.verdict.ruling.as_str()
    }

    #[getter]
    fn tool(&self) -> &str {
        &self.verdict.tool
    }

    #[getter]
    fn unmet<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::to_python(py, &self.verdict.unmet)
    }

    #[getter]
    fn ticket(&self) -> Option<&str> {
        self.verdict.ticket.as_deref()
    }

    #[getter]
    fn repeat(&self) -> bool {
        self.verdict.repeat
    }

    /// What to tell the model in place of a result. It is empty if the call may run.
    #[getter]
    fn feedback(&self) -> String {
        match &self.verdict {
            _ if self.may_run => String::new(),
            verdict if verdict.is_allowed() && verdict.repeat => {
                format!("The call to {} was already made.", verdict.tool)
            }
            verdict => verdict.feedback(),
        }
    }

    fn __bool__(&self) -> bool {
        self.may_run
    }

    fn __repr__(&self) -> String {
        format!("<Verdict {} {}> {}", self.verdict.ruling, self.verdict.tool, self.verdict.reasons())
            .trim_end()
            .to_owned()
    }
}
