//! The compiled half of the Python package. `python/seamgate/_native.pyi` declares it.

mod conversation;
mod executor;
mod guard;
mod json;
mod verdict;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use std::ffi::OsString;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::create_exception!(seamgate, Error, PyException, "There is no verdict, so the call must not run.");

fn failed(cause: impl ToString) -> PyErr {
    Error::new_err(cause.to_string())
}

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| seamgate::run_command(arguments))
}

#[pyfunction]
fn default_ledger() -> PyResult<String> {
    seamgate::default_ledger().map_err(|cause| failed(format!("{cause:#}")))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Error,
        conversation::Conversation,
        default_ledger,
        executor::forked,
        guard::{Guard, Rules},
        run_command,
        verdict::Verdict,
    };
}
