//! Python values to JSON text, with numbers kept exact, and JSON back to Python.

use crate::failed;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::ser::{Error as _, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// Deeper than any JSON that the kernel reads.
const MOST_DEPTH: usize = 200;

/// A string stands for itself: it is JSON text already, or a tool's plain answer.
pub(crate) fn text(value: &Bound<'_, PyAny>) -> PyResult<String> {
    match value.cast::<PyString>() {
        Ok(text) => Ok(text.to_cow()?.into_owned()),
        Err(_) => serde_json::to_string(&Written { value, depth: 0 })
            .map_err(|cause| PyValueError::new_err(cause.to_string())),
    }
}

pub(crate) fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    LOADS.import(py, "json", "loads")?.call1((serde_json::to_string(value).map_err(failed)?,))
}

struct Written<'a, 'py> {
    value: &'a Bound<'py, PyAny>,
    depth: usize,
}

impl Serialize for Written<'_, '_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        static SIMPLIFIED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (value, depth) = (self.value, self.depth + 1);
        if depth > MOST_DEPTH {
            return Err(S::Error::custom("this value nests too deeply, or holds itself"));
        }
        if let Ok(text) = value.cast::<PyString>() {
            out.serialize_str(&text.to_cow().map_err(S::Error::custom)?)
        } else if let Ok(members) = value.cast::<PyDict>() {
            let mut object = out.serialize_map(None)?;
            // A copy, since simplifying a member runs Python code, which may change the dict.
            for (key, member) in members.iter().collect::<Vec<_>>() {
                object.serialize_entry(&Written { value: &key, depth }, &Written { value: &member, depth })?;
            }
            object.end()
        } else if value.is_none() {
            out.serialize_unit()
        } else if let Ok(truth) = value.cast::<PyBool>() {
            out.serialize_bool(truth.is_true())
        } else if let Some(number) = value.cast_exact::<PyInt>().ok().and_then(|number| number.extract::<i64>().ok()) {
            out.serialize_i64(number)
        } else if let Some(number) =
            value.cast::<PyFloat>().ok().map(|number| number.value()).filter(|number| number.is_finite())
        {
            out.serialize_f64(number)
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            let items: Vec<Bound<'_, PyAny>> = value.extract().map_err(S::Error::custom)?;
            out.collect_seq(items.iter().map(|item| Written { value: item, depth }))
        } else {
            let simplified = SIMPLIFIED
                .import(value.py(), "seamgate._plain", "simplified")
                .and_then(|simplified| simplified.call1((value,)));
            let simpler = simplified.map_err(|cause| S::Error::custom(cause.value(value.py())))?;
            match simpler.cast::<PyBytes>() {
                Ok(digits) => {
                    serde_json::from_slice::<&RawValue>(digits.as_bytes()).map_err(S::Error::custom)?.serialize(out)
                }
                Err(_) => Written { value: &simpler, depth }.serialize(out),
            }
        }
    }
}
